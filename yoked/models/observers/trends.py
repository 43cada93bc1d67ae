"""Whether responses rise or fall along a column, judged with no model."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yoked.core.trials import Trials

PLAIN_Z = 4
"""Chance gives a trend this strong, in either direction, in under one table in 10,000."""


def trend_z(trials: Trials, column: str, outcome: ArrayLike, counted: NDArray[np.bool_]) -> float:
    """Return z for a linear trend of `outcome` within sessions, or 0 if nothing varies.

    This is Mantel's stratified test. In one session it is the correlation times the root of n.

    >>> trials = Trials({"level": np.arange(100.0)})
    >>> round(trend_z(trials, "level", trials["level"] < 50, np.ones(100, bool)), 1)
    -8.7
    """
    if column not in trials or trials[column].dtype.kind not in "fiu":
        return 0.0
    levels, outcomes = trials[column].astype(float), np.asarray(outcome, float)
    usable = counted & np.isfinite(levels)
    total = variance = 0.0
    for rows in trials.session_rows():
        x, y = levels[rows][usable[rows]], outcomes[rows][usable[rows]]
        if len(x) and np.ptp(x):
            total += (x - x.mean()) @ (y - y.mean())
            variance += len(x) * x.var() * y.var()
    return float(total / np.sqrt(variance)) if variance else 0.0
