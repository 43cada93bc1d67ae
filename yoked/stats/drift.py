"""Whether practice or fatigue could pass for a difference between conditions."""

import itertools
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.polynomial.legendre import legvander
from scipy.special import ndtri

_DEGREES = np.arange(1, 5)
"""Drifts are polynomials of these degrees, which take in a quick start and a late decline."""
_SPANS = (["participant", "session"], ["participant"])


class Drifts:
    """Smooth drifts that everybody shares, within each session and over all of them.

    Each has the SD of one trial's noise. They follow from the order of the table's rows alone.

    >>> trials = pd.DataFrame({"participant": np.repeat([1, 2], 40), "session": 1})
    >>> trials = trials.assign(fixed=np.repeat([0, 1, 0, 1], 20), mixed=np.repeat([0, 1, 1, 0], 20))
    >>> [Drifts(trials).could_pass_for(column, [0, 1]) for column in ("fixed", "mixed")]
    [True, False]
    """

    def __init__(self, trials: pd.DataFrame) -> None:
        self._trials = trials
        self._values = pd.DataFrame(np.hstack([_over(trials, x) for x in _SPANS]), trials.index)

    def could_pass_for(self, column: str, levels: Iterable[object]) -> bool:
        """Say whether a drift alone would make two of these levels differ, across participants.

        The test is a paired one, corrected for the number of drifts and of pairs.
        """
        trials = self._trials
        cells = self._values.groupby([trials[column], trials["participant"]], observed=True)
        means, noise = cells.mean(), 1 / cells.size()
        wanted = set(levels)
        pairs = list(itertools.combinations((x for x in noise.index.unique(0) if x in wanted), 2))
        for level, versus in pairs:
            shifts = (means.loc[level] - means.loc[versus]).dropna()
            variance = shifts.var().fillna(0) + (noise.loc[level] + noise.loc[versus]).mean()
            z = shifts.mean().abs() / np.sqrt(variance / len(shifts))
            if z.max() > -ndtri(0.025 / (len(pairs) * len(z))):
                return True
        return False


def _over(trials: pd.DataFrame, span: list[str]) -> np.ndarray:
    """Return a column for each drift, with a mean of 0 and an SD of 1 over each span of trials."""
    runs = trials.groupby(span)["participant"]
    time = (2 * runs.cumcount() + 1) / runs.transform("size") - 1
    return legvander(time, _DEGREES[-1])[:, 1:] * np.sqrt(2 * _DEGREES + 1)
