import numpy as np
import pytest

import yoked as yk
from yoked.core.folds import session_folds
from yoked.models import Diffusion
from yoked.steps.fit import Fit
from yoked.steps.scores import Scores
from yoked.steps.step import Analysis
from yoked.study.store import add_trials
from yoked.support.tsv import read_tsv


def cohort_of(tmp_path, **fit):
    study = yk.init(tmp_path / "s", task="orientation", fit=fit, networks={"n_networks": 0})
    trials = yk.simulate(study.task, Diffusion(drift=0.05), n_trials=80, seed=1)
    trials.loc[trials["trial"] % 10 == 0, "response_time"] = np.nan
    add_trials(study, trials)
    return yk.Cohort.load(study)


def test_an_observer_of_response_times_is_scored_on_the_same_choices(tmp_path):
    cohort = cohort_of(tmp_path, models=["fixed-criterion", "diffusion"], n_folds=2, n_starts=1)
    Analysis(cohort)[Scores]
    scores = read_tsv(cohort.results / "scores.tsv").set_index("model")
    assert list(scores) == ["participant", "n_trials", "held_out_log_likelihood"]
    session = yk.Trials.from_table(cohort.trials, cohort.task.choices)
    assert set(scores["n_trials"]) == {session.scored.sum()}

    folds, total = session_folds(session, 2, cohort.seed("fit")), 0
    for fold in range(2):
        training = cohort.trials.assign(excluded=(folds == fold) | ~session.scored)
        fits = yk.fit(cohort.task, Diffusion(), training, interval=None, n_folds=0, warn=False)
        predicted = fits.observer("sim001", 1, "diffusion").predict(session)
        total += np.log(predicted[folds == fold, session.choice_index[folds == fold]]).sum()
    assert scores["held_out_log_likelihood"]["diffusion"] == pytest.approx(total, abs=0.1)


def test_without_folds_nothing_is_scored_and_that_is_said(tmp_path):
    analysis = Analysis(cohort_of(tmp_path, models=["fixed-criterion"], n_folds=0))
    assert analysis[Fit]
    assert analysis[Scores] is None
    assert not (analysis.cohort.results / "scores.tsv").exists()
    assert "n_folds is 0" in next(Scores(analysis).omissions())
