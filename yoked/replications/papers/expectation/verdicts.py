"""Turning one number for each network or person into a claim's verdict."""

import numpy as np
from numpy.typing import ArrayLike

from yoked.replications.claims import Claim, judged
from yoked.stats.intervals import Interval, mean_interval


def directed(
    claim: str, published: str, values: ArrayLike, note: str, *, sign: int = 1, logs: bool = False
) -> Claim:
    """Judge a claim of direction: it holds if the mean's 95% interval is wholly on that side of 0.

    With `logs`, the values are log ratios, and are reported as ratios.
    """
    mean, low, high, n = mean_interval(values)
    if n < 2:
        return Claim(claim, published, "not testable", note=f"{note} Fewer than two gave a value.")
    agreeing = f"{np.sum(sign * np.asarray(values) > 0)} of {n} lie in the claimed direction."
    holds = min(sign * low, sign * high) > 0
    if logs:
        mean, low, high = np.exp([mean, low, high])
    return judged(claim, published, Interval(mean, low, high, n), holds, f"{note} {agreeing}")
