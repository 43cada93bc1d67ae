from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.analysis.fitting.hierarchical.predictive import (
    predictive_checks,
    replicate,
    with_previous,
)
from yoked.analysis.planning.power_section import assumed_of_behaviour, sections
from yoked.analysis.planning.sessions import answered, planned_sessions, shortened
from yoked.experiments import Bandit, ColorWheel, Confidence
from yoked.models import Guessing, MetaDetection, Mixture, QLearning, SignalDetection, Swap


@dataclass(frozen=True)
class Cued(ColorWheel):
    contrast = yk.Contrast("set_size", 6, 2)


@dataclass(frozen=True)
class Overloaded(Mixture):
    """Knows nothing of six items."""

    def predict(self, trials):
        recalled = super().predict(trials)
        return lambda report: np.where(trials["set_size"] == 6, 1 / (2 * np.pi), recalled(report))

    sample = yk.Observer.sample


@dataclass(frozen=True)
class Counted(yk.Task):
    choices, keys = ("a", "b"), ("f", "j")

    def schedule(self, rng, *, session, cell):
        return pd.DataFrame({"answer": rng.choice(self.choices, 30), "n_b": 0})

    def timeline(self, trial):
        return [yk.Event("ask", 1, opens_response=True)]

    def next_trial(self, scheduled, history):
        return {"n_b": sum(trial["choice"] == "b" for trial in history)}


def test_a_planned_session_adapts_to_the_responses_that_are_analysed():
    [session] = shortened(planned_sessions(Counted(), Guessing(), 1, seed=0), 20)
    done = answered(Counted(), Guessing(), session, np.random.default_rng(0))
    assert len(done) == 20
    assert done["n_b"][1:].tolist() == done.choice_index.cumsum()[:-1].tolist()


@pytest.mark.parametrize(
    ("task", "observer", "name"),
    [(ColorWheel(), Mixture(), "p_guess"), (Bandit(), QLearning().fixing(beta=8), "alpha")],
)
def test_recovery_of_reports_and_of_learning_from_outcomes(task, observer, name):
    recovered = yk.recover(task, observer, n_participants=4).parameters().set_index("parameter")
    assert recovered.loc[name, "rmse"] < 0.15


def test_the_power_of_a_contrast_of_errors():
    sharp = Overloaded(kappa=500, p_guess=0)
    options = {"n_participants": 4, "n_trials": 30, "n_virtual": 8}
    row = yk.power(Cued(n_practice=0), [sharp], null=Mixture(), **options).table.iloc[0]
    assert row["effect"] == pytest.approx(90 - 2, abs=6)  # a guess is off by 90 degrees
    assert row["null_effect"] == pytest.approx(0, abs=6)


def test_a_rating_with_no_right_answer_is_planned_by_its_mean():
    @dataclass(frozen=True)
    class Liked(Cued):
        responses = {"liking": yk.Rating(2)}  # noqa: RUF012

    @dataclass(frozen=True)
    class Greedy(yk.Observer):
        fitted_to, requires = "liking", ("set_size",)

        def predict(self, trials):
            return np.eye(2)[(trials["set_size"] == 6).astype(int)]

    result = yk.power(Liked(), Greedy(), null=Guessing(), n_participants=4, n_virtual=8)
    assert result.table["effect"].tolist() == [1, 1, 1]
    found = sections(result, assumed_of_behaviour(Liked(), [Greedy()]))[0].findings[0]
    assert "averages +1.00, and" in str(found)


def checks_of(task, truth, model, seed=0):
    trials = with_previous(task, task.as_trials(yk.simulate(task, truth, seed=seed)))
    replicates = replicate(task, [model] * 80, trials, np.random.default_rng(seed))
    return predictive_checks(task, trials, replicates).set_index(["check", "level"])["inside"]


@pytest.mark.parametrize(
    ("task", "truth", "wrong", "check"),
    [
        (
            Confidence(n_repeats=30),
            MetaDetection(m_ratio=0),
            SignalDetection(),
            "Mean confidence, by choice",
        ),
        (
            ColorWheel(),
            Swap(),
            Mixture(kappa=60, p_guess=0),
            "Mean absolute error of report_deg, by set_size",
        ),
        (
            Bandit(),
            QLearning(alpha=0.8, beta=8),
            QLearning(alpha=0.02),
            "P(repeat), by previous reward",
        ),
    ],
)
def test_predictive_checks_pass_the_truth_and_catch_a_wrong_observer(task, truth, wrong, check):
    passed = pd.concat([checks_of(task, truth, truth, seed) for seed in range(8)])
    assert passed.mean() > 0.8
    assert not checks_of(task, truth, wrong)[check].all()
