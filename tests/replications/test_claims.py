import numpy as np
import pytest

from yoked.replications.verdicts import above, at_least, at_most, below, between, judged
from yoked.stats.intervals import Interval

NULL = [-1, 0, 1]


def verdict(rule, values, control=NULL):
    return judged("", "", rule, values, {"null": control}, "").verdict


def test_a_verdict_needs_the_whole_interval_on_one_side_of_the_limit():
    assert verdict(above(0), [4, 5, 6]) == verdict(below(0), [-4, -5, -6]) == "reproduced"
    assert verdict(above(0), [-4, -5, -6]) == verdict(below(0), [4, 5, 6]) == "not reproduced"
    assert verdict(above(0), [0, 1, 9]) == verdict(above(0), [0, -1, -9]) == "inconclusive"
    assert verdict(above(0), [4, np.nan]) == "not testable"
    assert verdict(None, [4, 5, 6]) == "not comparable"


def test_a_value_at_its_limit_is_at_least_that_but_not_above_it():
    assert verdict(at_least(6), [6, 6, 6]) == "reproduced"
    assert verdict(at_most(6), [6, 6, 6], [8, 9, 10]) == "reproduced"
    assert verdict(above(6), [6, 6, 6]) == "not reproduced"


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (6, 7, "reproduced"),
        (6, 9, "inconclusive"),
        (4, 9, "inconclusive"),
        (9, 10, "not reproduced"),
    ],
)
def test_a_range_has_two_limits(low, high, expected):
    assert verdict(between(5, 8), Interval((low + high) / 2, low, high, 9)) == expected


@pytest.mark.parametrize(
    ("control", "passes"), [([1, 1.1, 1.2], True), ([-20, 5, 30], False), ([np.nan] * 3, False)]
)
def test_nothing_is_reproduced_whose_control_passes_does_as_well_or_is_unknown(control, passes):
    claim = judged("", "", above(0), [4, 5, 6], {"null": NULL, "untrained": control}, "")
    assert (claim.verdict, claim.control) == ("inconclusive", "untrained")
    assert claim.control_passes is passes


def test_a_control_that_passes_does_not_excuse_a_claim_that_fails():
    assert verdict(above(0), [-4, -5, -6], [4, 5, 6]) == "not reproduced"
