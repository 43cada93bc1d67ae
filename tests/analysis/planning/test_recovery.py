from dataclasses import dataclass

import numpy as np
import pytest

import yoked as yk
from yoked.analysis.simulation.population import draw_observers
from yoked.experiments import Flicker, Orientation, Tones
from yoked.models import Diffusion, FixedCriterion, Probabilistic, RandomChoice, Signal

UNBIASED = Tones(sessions=("unbiased",))


@dataclass(frozen=True)
class Coin(yk.Observer):
    p_b: float = yk.parameter(0.5, bounds=(0.01, 0.99), plausible=(0.4, 0.6))

    def predict(self, trials):
        return np.tile([1 - self.p_b, self.p_b], (len(trials), 1))


def test_draws_fill_the_plausible_range_and_follow_from_the_number():
    drawn = draw_observers(Probabilistic().fixing(p_low=0.9), 300, seed=1)
    noise = [each.sigma_sensory for each in drawn]
    assert (min(noise), max(noise)) == pytest.approx((0.1, 0.35), abs=0.01)
    assert {(each.p_low, each.sigma) for each in drawn} == {(0.9, 0.1)}
    assert draw_observers(drawn[0], 1, seed=1, first_number=7) == [drawn[6]]


def test_recovery_of_a_coin_matches_binomial_theory():
    recovery = yk.recover(Orientation(), Coin(), n_participants=150, n_trials=100, seed=1)
    found = recovery.parameters().iloc[0]
    spread, noise = 0.2**2 / 12, 0.25 / 100
    assert found["r_low"] < np.sqrt(spread / (spread + noise)) < found["r_high"]
    assert found["rmse"] == pytest.approx(np.sqrt(noise), rel=0.15)
    assert found["coverage"] == recovery.coverage() == pytest.approx(0.9, abs=0.06)


def test_the_tone_observers_and_their_parameters_are_recovered():
    observers = [Probabilistic(), Signal(), RandomChoice()]
    recovery = yk.recover(UNBIASED, observers, n_participants=10, seed=1)
    r = recovery.parameters().set_index(["model", "parameter"])["r"]
    assert r["probabilistic", "sigma_sensory"] > 0.85
    assert r["probabilistic", "relevance_metric"] > 0.7
    assert np.trace(recovery.counts()) >= 28


def test_confusion_and_inversion_answer_different_questions():
    # A fair coin is nested in the other, and BIC prefers it unless the bias is clear.
    observers = [Coin(), Coin().fixing(p_b=0.5).named("fair")]
    recovery = yk.recover(Orientation(), observers, n_participants=40, n_trials=200, seed=1)
    confusion, inversion = recovery.confusion(), recovery.inversion()
    np.testing.assert_allclose(confusion.sum(axis=1), 1)
    np.testing.assert_allclose(inversion.sum(axis=0), 1)
    assert confusion.loc["coin", "coin"] < 0.5 < 0.8 < inversion.loc["coin", "coin"]
    assert inversion.loc["fair", "fair"] < 0.7 < 0.9 < confusion.loc["fair", "fair"]


def test_observers_of_response_times_do_not_compete_with_those_of_choices():
    observers = [Diffusion(), Coin(), FixedCriterion()]
    recovery = yk.recover(Flicker(n_staircase=0), observers, n_participants=4, n_trials=160)
    assert recovery.confusion().loc["diffusion"].isna().all()
    assert recovery.counts().sum(axis=1).tolist() == [0, 4, 4]
    assert "diffusion" in set(recovery.estimates["model"])


def test_a_shared_parameter_counts_once():
    task = Tones(n_unbiased_trials=60, n_biased_trials=60)
    recovery = yk.recover(task, Signal().sharing("sigma_sensory"), n_participants=4)
    n_fits = recovery.parameters().set_index("parameter")["n_fits"]
    assert (n_fits["sigma_sensory"], n_fits["p_low"]) == (4, 12)


@pytest.mark.parametrize(
    ("observers", "options", "message"),
    [
        (Signal(), {"n_participants": 2}, "4 to 100,000"),
        (Signal(), {"n_trials": 601}, "the design's 600"),
        ([Signal(), Signal()], {}, "given twice"),
        (FixedCriterion(), {}, "needs a column 'evidence'"),
    ],
)
def test_bad_options_are_refused(observers, options, message):
    with pytest.raises(yk.YokedError, match=message):
        yk.recover(UNBIASED, observers, **options)
