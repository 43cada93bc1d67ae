import pandas as pd
import pytest

import yoked as yk
from yoked.analysis.tiny_rnn import training
from yoked.models import FixedCriterion
from yoked.steps.scores import Scores
from yoked.steps.step import Analysis
from yoked.steps.tiny_rnn import TinyRnn
from yoked.study.store import add_trials
from yoked.support.tsv import read_tsv


def step_of(folder, n_trials, **tables):
    tables = {"fit": {"models": ["fixed-criterion"], "n_folds": 2}} | tables
    design, networks = {"n_trials": n_trials}, {"n_networks": 0}
    study = yk.init(folder / "s", task="orientation", design=design, networks=networks, **tables)
    add_trials(study, yk.simulate(study.task, FixedCriterion(), n_participants=2))
    return TinyRnn(Analysis(yk.Cohort.load(study)))


def test_it_is_scored_beside_the_observers_and_is_not_fitted_twice(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "N_UPDATES", 20)
    step = step_of(tmp_path, 1000)
    step.analysis[Scores]
    scores = read_tsv(step.cohort.results / "scores.tsv")
    counts = scores.groupby("model")["n_trials"].sum().to_dict()
    assert counts == {"fixed-criterion": 2000, "tiny-rnn": 2000}
    assert not list(step.omissions())
    assert "only the stimulus_deg and evidence." in step.methods(step.result)["Flexible benchmark"]
    monkeypatch.delattr(training, "fit_and_predict")
    pd.testing.assert_frame_equal(TinyRnn(Analysis(step.cohort)).scores(), step.scores())


def test_too_few_trials_are_named_as_not_done(tmp_path):
    step = step_of(tmp_path, 100)
    assert step.scores() is None
    (sentence,) = step.omissions()
    assert "needs at least 2,000 scored trials over all participants, and has 200" in sentence


@pytest.mark.parametrize("table", [{"tiny_rnn": {"n_averaged": 0}}, {"fit": {"n_folds": 0}}])
def test_a_study_can_leave_it_out(tmp_path, table):
    step = step_of(tmp_path, 1000, **table)
    assert step.scores() is None
    assert not list(step.omissions())
    assert not TinyRnn.preregistration(step.study)
