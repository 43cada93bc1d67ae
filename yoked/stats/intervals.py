"""Means across participants, with their confidence intervals."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit


class Interval(NamedTuple):
    """A mean and its 95% limits, which are NaN with fewer than two values."""

    mean: Any
    low: Any
    high: Any
    n: Any


def mean_interval(values: ArrayLike) -> Interval:
    """Return the mean along the first axis with its 95% t interval, leaving out NaN.

    >>> [round(float(x), 2) for x in mean_interval([1.0, 2.0, 3.0])]
    [2.0, -0.48, 4.48, 3.0]
    """
    array = np.asarray(values, float)
    n = np.isfinite(array).sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.nansum(array, axis=0) / n
        variance = np.nansum((array - mean) ** 2, axis=0) / (n - 1)
        margin = stdtrit(n - 1, 0.975) * np.sqrt(variance / n)
    return Interval(mean, mean - margin, mean + margin, n)
