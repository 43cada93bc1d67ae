"""Trials in bins, such as the points of a psychometric curve, and the mean of each bin."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def quantile_bins(
    values: pd.Series, n_bins: int, *, most_levels: int | None = None
) -> NDArray[np.intp]:
    """Return each value's bin, from 0 upwards, or -1 where it is missing.

    Up to `most_levels` distinct values (by default, `n_bins`) get a bin each. More are cut into
    `n_bins` of equal count, or fewer where values tie.

    >>> quantile_bins(pd.Series([0.4, 0.1, None, 0.3, 0.2]), 2).tolist()
    [1, 0, -1, 1, 0]
    """
    if values.nunique() > (most_levels or n_bins):
        values = pd.qcut(values, n_bins, labels=False, duplicates="drop")
    return pd.factorize(values, sort=True)[0]


def bin_means(bins: NDArray[np.intp], values: NDArray) -> tuple[NDArray[np.intp], NDArray]:
    """Return the bins that hold any value, and the mean of each.

    >>> bin_means(np.array([0, 2, 2]), np.array([True, True, False]))
    (array([0, 2]), array([1. , 0.5]))
    """
    counts = np.bincount(bins)
    filled = np.flatnonzero(counts)
    return filled, np.bincount(bins, values)[filled] / counts[filled]


def proportion(hits: NDArray[np.bool_], among: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Return each row's share of hits among the marked trials, or NaN if none is marked."""
    with np.errstate(invalid="ignore"):
        return (hits & among).sum(axis=-1) / among.sum(axis=-1)
