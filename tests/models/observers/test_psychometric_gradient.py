from dataclasses import dataclass

import numpy as np
import pytest

from yoked.core.predictions import numeric_gradient
from yoked.core.trials import Trials
from yoked.models import Psychometric

NAMES = ["threshold", "spread", "p_lapse"]
VALUES = {"threshold": 0.3, "spread": 1.4, "p_lapse": 0.07}


@dataclass(frozen=True)
class Steeper(Psychometric):
    def predict(self, trials):
        return super().predict(trials.with_columns(evidence=3 * trials["evidence"]))


def session(choices):
    rng = np.random.default_rng(0)
    labels = {name: rng.choice([*choices, ""], 80) for name in ("choice", "answer")}
    return Trials({"evidence": rng.normal(0, 2, 80), **labels}, tuple(choices))


@pytest.mark.parametrize("kind", [Psychometric, Steeper])
@pytest.mark.parametrize(
    ("choices", "options"),
    [
        ("ab", {}),
        ("ab", {"falling": True, "distribution": "logistic"}),
        ("ab", {"chance": 0.25}),
        ("ab", {"chance": 0.0}),
        ("ab", {"of_accuracy": True, "distribution": "logistic"}),
        ("abc", {"of_accuracy": True}),
        ("abc", {"of_accuracy": True, "chance": 0.1, "falling": True}),
    ],
)
def test_the_gradient_is_that_of_the_likelihood(kind, choices, options):
    curve, trials, weights = kind(**VALUES, **options), session(choices), np.linspace(0, 2, 80)
    total, gradient = curve.gradient(trials, NAMES, weights)
    expected_total, expected = numeric_gradient(curve, trials, NAMES, weights)
    assert total == pytest.approx(expected_total, rel=1e-12)
    np.testing.assert_allclose(gradient, expected, rtol=1e-3, atol=1e-3)
