from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from yoked import Axis, Task, YokedError, fit, simulate
from yoked.experiments import Orientation, Tones
from yoked.models import Psychometric


@dataclass(frozen=True)
class Letters(Task):
    choices = keys = ("a", "b", "c", "d")
    psychometric = Axis("contrast", "Contrast")

    def schedule(self, rng, *, session, cell):
        contrast = rng.choice(np.linspace(0.01, 0.09, 9), 2000)
        return pd.DataFrame({"contrast": contrast, "answer": rng.choice(self.choices, 2000)})

    def timeline(self, trial):
        return []


@pytest.mark.filterwarnings("ignore:::psignifit")
@pytest.mark.parametrize("n_choices", [2, 4])
def test_thresholds_agree_with_psignifit(n_choices):
    import psignifit

    if n_choices == 2:
        task, true = Orientation(n_trials=2000, n_practice=0), Psychometric(2, 6, 0.04)
        trials = simulate(task, true, seed=1)
        trials = task.prepare(trials.assign(stimulus_deg=(trials["stimulus_deg"] / 4).round() * 4))
        level, hit = trials["evidence"], trials["choice"] == "B"
        design = {"experiment_type": "equal asymptote"}
    else:
        task, true = Letters(), Psychometric(0.04, 0.012, 0.04)
        trials = simulate(task, true, seed=1)
        level, hit = trials["contrast"], trials["choice"] == trials["answer"]
        design = {"experiment_type": "4AFC"}
    ours = fit(task, Psychometric(), trials, n_folds=0, warn=False).table.iloc[0]
    counts = hit.groupby(level).agg(["sum", "size"]).reset_index().to_numpy(float)
    theirs = psignifit.psignifit(counts, fixed_parameters={"eta": 0}, verbose=False, **design)
    estimates, spread = theirs.parameter_estimate, ours["spread"]
    assert ours["threshold"] == pytest.approx(estimates["threshold"], abs=0.02 * spread)
    assert spread == pytest.approx(estimates["width"] / (2 * norm.ppf(0.95)), rel=0.03)
    limits = ours[["threshold_lower", "threshold_upper"]].tolist()
    assert limits == pytest.approx(
        theirs.confidence_intervals["threshold"]["0.95"], abs=0.04 * spread
    )
    assert limits[0] < true.threshold < limits[1]


def test_it_finds_its_scale_on_any_axis():
    task = Tones(sessions=("unbiased",))
    trials = simulate(task, Psychometric(threshold=2.75, spread=0.1), seed=1)
    row = fit(task, Psychometric(), trials, warn=False).table.iloc[0]
    assert (row["threshold"], row["spread"]) == pytest.approx((2.75, 0.1), abs=0.02)
    assert row["slope"] == pytest.approx(norm.pdf(0, 0, row["spread"]))
    suited = Psychometric().for_task(task)
    assert suited.for_task(task).parameters() == suited.parameters()


def test_an_unknown_axis_is_named():
    with pytest.raises(YokedError, match="Did you mean 'stimulus_deg'"):
        Psychometric(axis="stimulus").for_task(Orientation())
