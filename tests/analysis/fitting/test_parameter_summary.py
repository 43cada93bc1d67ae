import pandas as pd
import pytest

from yoked import fit, simulate
from yoked.analysis.fitting.parameter_summary import parameter_summary, session_kinds
from yoked.experiments import Orientation, Tones
from yoked.models import FixedCriterion, RandomChoice


def test_oppositely_biased_sessions_are_summarised_apart():
    task = Tones()
    p_low = {"unbiased": 0.5, "biased-low": 0.7, "biased-high": 0.3}
    runs = {
        kind: task.prepare(simulate(task, RandomChoice(p_low=p), n_participants=4, seed=1))
        for kind, p in p_low.items()
    }
    trials = pd.concat(run[run["session_type"] == kind] for kind, run in runs.items())
    fits = fit(task, RandomChoice(), trials, n_folds=0, interval=None)
    summary = parameter_summary(fits, session_kinds(task, trials))
    medians = summary.set_index("Sessions")["Median"].astype(float).to_dict()
    assert medians == pytest.approx(p_low, abs=0.03)
    assert set(summary["Parameter"]) == {"p_low"}  # not the folded bias, which noise lifts


def test_sessions_that_are_alike_have_no_kinds():
    task = Orientation(n_trials=300)
    trials = task.prepare(simulate(task, FixedCriterion(), n_participants=2))
    assert session_kinds(task, trials) is None
