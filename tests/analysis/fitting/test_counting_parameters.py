from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import expit

from yoked import Observer, fit, parameter, simulate
from yoked.experiments import Orientation
from yoked.models import FixedCriterion

TASK = Orientation(n_trials=100)


def answering(p_second):
    return np.column_stack([1 - p_second, p_second])


@dataclass(frozen=True)
class ClippedSum(Observer):
    """At the centre of its ranges the sum is always clipped, at one end or the other."""

    gain: float = parameter(0.5, bounds=(0, 1))
    extra: float = parameter(0.5, bounds=(0, 1))

    def predict(self, trials):
        skill = np.clip(self.gain + 2 * self.extra * (trials["trial"] % 2), 0, 0.9)
        return answering(0.5 + 0.5 * skill * np.sign(trials["evidence"]))


@dataclass(frozen=True)
class CollapsingBound(Observer):
    """Its floor matters only if the bound falls that far."""

    drift: float = parameter(0.1, bounds=(0.01, 0.3))
    start: float = parameter(2, bounds=(1, 3))
    rate: float = parameter(1, bounds=(0, 2))
    floor: float = parameter(0.5, bounds=(0.1, 1))

    def predict(self, trials):
        bound = np.maximum(self.start - self.rate * trials["trial"] / 100, self.floor)
        return answering(expit(self.drift * bound * trials["evidence"] + 0.1 * bound**2))


@dataclass(frozen=True)
class Redundant(Observer):
    """Only the product counts, and one parameter does nothing."""

    gain: float = parameter(0.5, bounds=(0, 1))
    attention: float = parameter(0.5, bounds=(0, 1))
    idle: float = parameter(0.5, bounds=(0, 1))

    def predict(self, trials):
        return answering(expit(self.gain * self.attention * trials["evidence"]))


@pytest.mark.parametrize(
    ("observer", "count"), [(ClippedSum(), 2), (CollapsingBound(), 4), (Redundant(), 1)]
)
def test_a_parameter_counts_if_it_has_an_effect_of_its_own_anywhere(observer, count):
    trials = simulate(TASK, FixedCriterion(sigma=8), n_participants=4, seed=1)
    table = fit(TASK, observer, trials, n_starts=1, interval=None, n_folds=0, warn=False).table
    assert table["n_parameters"].tolist() == [count] * 4
