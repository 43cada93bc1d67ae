"""Twins give their own ratings and reports, and never keep the person's."""

import numpy as np
import pandas as pd

import yoked as yk
from yoked.analysis.simulation.replaying import twin_responses
from yoked.analysis.simulation.saving import save_twins
from yoked.experiments import ColorWheel, Confidence
from yoked.models import Guessing, Mixture, SignalDetection


def test_a_twin_rates_for_itself_or_not_at_all(tmp_path):
    task, models = Confidence(), [SignalDetection(), Guessing()]
    people = yk.simulate(task, SignalDetection(), seed=1, n_trials=200)
    people = task.prepare(people.assign(confidence=1.0, confidence_time=0.4))
    twins = yk.replay(task, models, people)
    own = twins.groupby("source")["confidence"]
    assert own.nunique().to_dict() == {"guessing": 0, SignalDetection.name: 5}
    assert twins["confidence_time"].isna().all()

    runs = twin_responses(task, models, people, seed=0, n_repeats=1, jobs=1)
    save_twins(tmp_path / "twins.tsv.gz", task, people, runs)
    saved = pd.read_csv(tmp_path / "twins.tsv.gz", sep="\t")
    np.testing.assert_array_equal(saved["confidence"], twins["confidence"])


def test_a_twin_reports_for_itself_where_the_person_did_not():
    task = ColorWheel()
    people = yk.simulate(task, Mixture(), seed=1, n_trials=100)
    people.loc[:9, "report_deg"] = np.nan
    people.loc[10:, "report_deg"] = (people["target_deg"] + 180) % 360
    twins = yk.replay(task, Mixture(kappa=50, p_guess=0), people)
    assert "choice" not in twins
    assert twins["answered"].all()
    assert np.cos(np.radians(twins["report_deg"] - twins["target_deg"])).min() > 0.8
