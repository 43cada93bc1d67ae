"""Twins give their own ratings and reports, and never keep the person's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import yoked as yk
from yoked.analysis.simulation.replaying import twin_responses
from yoked.analysis.simulation.saving import save_twins
from yoked.experiments import ColorWheel, Confidence
from yoked.models import Mixture, SignalDetection


@dataclass(frozen=True)
class Coin(yk.Observer):
    def predict(self, trials):
        return np.full((len(trials), 2), 0.5)


@dataclass(frozen=True)
class Sticky(yk.Observer):
    """Repeats the last rating on the side that the last trial's points suggest."""

    fitted_to, requires = "choice+confidence", ("choice", "confidence", "points")

    def predict(self, trials):
        joint = np.zeros((len(trials), 2, 5))
        side = np.r_[0, np.nan_to_num(trials["points"][:-1])].astype(int)
        rating = np.r_[1, np.nan_to_num(trials["confidence"][:-1], nan=1)].astype(int)
        joint[np.arange(len(trials)), side, rating - 1] = 1
        return 1e-10 + (1 - 1e-9) * joint


def test_one_step_ahead_a_twin_gives_every_response_from_the_persons_history():
    task = Confidence()
    people = yk.simulate(task, SignalDetection(), seed=1, n_trials=40)
    people["points"] = np.random.default_rng(0).integers(2, size=40)
    twins = yk.replay(task, Sticky(), people)
    assert (twins["one_step_ahead"] == "points").all()
    assert twins["confidence"][1:].tolist() == people["confidence"][:-1].tolist()
    assert (twins["choice"] == "vertical")[1:].tolist() == (people["points"] == 1)[:-1].tolist()


def test_a_twin_rates_for_itself_or_not_at_all(tmp_path):
    task, models = Confidence(), [SignalDetection(), Coin()]
    people = yk.simulate(task, SignalDetection(), seed=1, n_trials=200)
    people = task.prepare(people.assign(confidence=1.0, confidence_time=0.4))
    twins = yk.replay(task, models, people)
    own = twins.groupby("source")["confidence"]
    assert own.nunique().to_dict() == {"coin": 0, SignalDetection.name: 5}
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
