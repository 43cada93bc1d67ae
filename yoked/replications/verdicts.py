"""The one way in which a measured value, its rule and its controls become a verdict."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from yoked.replications.claims import Claim
from yoked.stats.intervals import Interval, mean_interval

_ROUNDING = 1e-9


class Rule(NamedTuple):
    """The open range in which a claim puts its value."""

    words: str
    low: float = -math.inf
    high: float = math.inf

    def margin(self, value: float) -> float:
        """Return how far inside the range a value lies; negative if it is outside."""
        return min(value - self.low, self.high - value)

    def least_margin(self, value: Interval) -> float:
        """Return the margin of an interval's worse end."""
        return min(self.margin(value.low), self.margin(value.high))

    def excludes(self, value: Interval) -> bool:
        """Say whether none of an interval is in the range."""
        return bool(value.high <= self.low or value.low >= self.high)


def above(limit: float) -> Rule:
    """Ask for more than a limit."""
    return Rule(f"above {limit:.3g}", low=limit)


def at_least(limit: float) -> Rule:
    """Ask for the limit or more."""
    return Rule(f"at least {limit:.3g}", low=limit - _ROUNDING)


def below(limit: float) -> Rule:
    """Ask for less than a limit."""
    return Rule(f"below {limit:.3g}", high=limit)


def at_most(limit: float) -> Rule:
    """Ask for the limit or less."""
    return Rule(f"at most {limit:.3g}", high=limit + _ROUNDING)


def between(low: float, high: float) -> Rule:
    """Ask for a value inside two limits."""
    return Rule(f"between {low:.3g} and {high:.3g}", low, high)


def judged(
    claim: str,
    published: str,
    rule: Rule | None,
    value: Interval | ArrayLike,
    controls: Mapping[str, Interval | ArrayLike],
    note: str,
) -> Claim:
    """Give a claim its verdict.

    Parameters
    ----------
    claim, published, note
        What the paper claims, what it found, and what was measured here.
    rule
        Where the value must lie. With None, the claim is not comparable.
    value
        An interval, or one number for each network or person, whose mean is then judged.
    controls
        The same measure, by name, of things of which the claim should not hold. The one that comes
        nearest to passing is reported.

    Examples
    --------
    >>> judged("", "", above(0), [4, 5, 6], {"untrained": [-1, 0, 1]}, "").verdict
    'reproduced'
    >>> judged("", "", above(0), [4, 5, 6], {"untrained": [2, 2, 3]}, "").verdict
    'inconclusive'
    """
    found = _as_interval(value)
    if not _is_known(found):
        reason = "Too few networks or people have what this needs."
        return Claim(claim, published, "not testable", note=f"{note} {reason}")
    rivals = {name: _as_interval(each) for name, each in controls.items()}
    name = next(iter(rivals))
    if rule is not None:
        name = max(rivals, key=lambda each: _threat(rule, found, rivals[each]))
    control = rivals[name]
    row = Claim(
        claim,
        published,
        "not comparable",
        *found[:3],
        control=name,
        control_measured=control.mean,
        control_low=control.low,
        control_high=control.high,
        note=note,
    )
    if rule is None:
        return row
    passes, is_unclear, _ = _threat(rule, found, control)
    row = replace(row, rule=rule.words, control_passes=passes)
    if rule.excludes(found):
        return replace(row, verdict="not reproduced")
    if rule.least_margin(found) <= 0:
        reason = "The interval spans the limit."
    elif passes:
        reason = "The control passes too."
    elif is_unclear:
        reason = "It cannot be told from the control."
    else:
        return replace(row, verdict="reproduced")
    return replace(row, verdict="inconclusive", note=f"{note} {reason}")


def ratio_interval(log_ratios: ArrayLike) -> Interval:
    """Return the geometric mean of ratios, with its 95% interval."""
    mean, low, high, n = mean_interval(log_ratios)
    return Interval(np.exp(mean), np.exp(low), np.exp(high), n)


def _threat(rule: Rule, found: Interval, control: Interval) -> tuple[bool, bool, float]:
    """Say whether a control passes, whether it is unknown or rivals the value, and its margin."""
    if not _is_known(control):
        return False, True, -math.inf
    margin = rule.margin(control.mean)
    return bool(rule.least_margin(control) > 0), bool(margin >= rule.least_margin(found)), margin


def _as_interval(value: Interval | ArrayLike) -> Interval:
    return value if isinstance(value, Interval) else mean_interval(value)


def _is_known(value: Interval) -> bool:
    return bool(np.isfinite(value[:3]).all())
