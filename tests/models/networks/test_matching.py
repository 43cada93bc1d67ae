import numpy as np
import pytest
from scipy.special import ndtr

from yoked.models.networks.matching import MOST_NOISE, _search

CURVES = {
    "detection theory": (lambda noise: ndtr(0.9 / np.hypot(noise, 0.25)), 0.5),
    "ten choices": (lambda noise: 0.1 + 0.7 * np.exp(-noise / 2), 0.1),
    "a plateau, then a cliff": (lambda noise: 0.5 + 0.45 * ndtr(3 * (6 - noise)), 0.5),
    "coarse and uneven": (lambda n: round(0.9 - 0.025 * n + 0.02 * np.sin(9 * n), 2), 0.5),
}


def searched(curve, wanted, chance):
    tried = []
    return _search(lambda noise: tried.append(noise) or curve(noise), wanted, 0.005, chance), tried


@pytest.mark.parametrize(("curve", "chance"), CURVES.values(), ids=CURVES)
def test_the_search_ends_near_any_accuracy_that_a_curve_reaches(curve, chance):
    for wanted in np.linspace(curve(MOST_NOISE), curve(0), 40):
        (noise, reached, matched), tried = searched(curve, wanted, chance)
        assert matched
        assert reached == curve(noise) == pytest.approx(wanted, abs=0.011)
        assert len(tried) <= 15
    assert searched(curve, curve(0) + 0.03, chance)[0] == (0, curve(0), False)
    assert searched(curve, 0.01, chance)[0] == (MOST_NOISE, curve(MOST_NOISE), False)


def test_a_usual_curve_takes_three_tries_at_most():
    curve, chance = CURVES["detection theory"]
    assert max(len(searched(curve, p, chance)[1]) for p in np.linspace(0.6, 0.95, 30)) <= 3
