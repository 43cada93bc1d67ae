"""Representational similarity: crossnobis distances between conditions, and a noise ceiling."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from yoked.core.labels import level_label
from yoked.core.table import is_scored
from yoked.eeg.arrays import Array, Indices
from yoked.eeg.models.linear import whitened
from yoked.eeg.models.nuisance import MOST_LEVELS
from yoked.support.errors import YokedError

_FEWEST_CONDITIONS, _MOST_CONDITIONS = 4, 64
FEWEST_PAIRS = 6
REMEDY = "Name other columns in eeg_models.similarity_by, or set it to []."
_QUARTERS = ("lowest", "low", "high", "highest")


def conditions_of(trials: pd.DataFrame, columns: Sequence[str]) -> tuple[Indices, list[str]]:
    """Return each trial's combination of some columns, or -1 if it has none, and their labels.

    A continuous column is cut at the quartiles of everybody's trials.
    """
    cells = trials.loc[is_scored(trials), list(dict.fromkeys(columns))].dropna()
    for name, values in cells.items():
        if pd.api.types.is_numeric_dtype(values) and values.nunique() > MOST_LEVELS:
            quarter = np.searchsorted(values.quantile([0.25, 0.5, 0.75]), values)
            cells[name] = pd.Categorical.from_codes(quarter, pd.Index(_QUARTERS))
    if not columns:
        raise YokedError(f"The task has neither conditions nor answers. {REMEDY}")
    groups = cells.groupby(list(cells), observed=True)
    if not _FEWEST_CONDITIONS <= groups.ngroups <= _MOST_CONDITIONS:
        raise YokedError(
            f"It takes {_FEWEST_CONDITIONS} to {_MOST_CONDITIONS} conditions, and there are "
            f"{groups.ngroups} of {' by '.join(columns)}. {REMEDY}"
        )
    labels = [", ".join(map(level_label, key)) for key in groups.size().index.to_frame().to_numpy()]
    return groups.ngroup().reindex(trials.index, fill_value=-1).to_numpy(np.intp), labels


def crossnobis(
    patterns: Array,
    conditions: ArrayLike,
    folds: ArrayLike,
    *,
    precision: Array | None = None,
    n_conditions: int | None = None,
) -> Array:
    """Return cross-validated squared Mahalanobis distances for each channel: (pairs, times).

    The difference between two conditions in one fold is multiplied by that in all other folds, so
    noise alone gives 0 on average. Pairs are in the order of ``numpy.triu_indices``. A pair is
    averaged over the folds that can test it, and is NaN if there is none.

    Parameters
    ----------
    patterns
        Shape (trials, channels, times).
    conditions, folds
        Each trial's, counted from 0. A trial of condition -1 is left out.
    precision
        The inverse of the noise's covariance across channels; by default, the identity.
    n_conditions
        By default, one more than the highest.

    Examples
    --------
    >>> patterns = np.array([0.0, 2.0, 0.0, 3.0]).reshape(4, 1, 1)
    >>> crossnobis(patterns, [0, 1, 0, 1], [0, 0, 1, 1]).tolist()
    [[6.0]]
    """
    from scipy import sparse

    condition, fold = np.asarray(conditions, np.intp), np.asarray(folds, np.intp)
    n_trials, n_channels, n_times = patterns.shape
    shape = (fold.max() + 1, n_conditions or condition.max() + 1)
    rows = np.flatnonzero(condition >= 0)
    cells = np.ravel_multi_index((fold[rows], condition[rows]), shape)
    members = sparse.csr_array((np.ones(len(rows)), (cells, rows)), (np.prod(shape), n_trials))
    sums = (members @ patterns.reshape(n_trials, -1)).reshape(*shape, n_channels, n_times)
    counts, all_sums = members.sum(axis=1).reshape(shape), sums.sum(axis=0)
    first, second = np.triu_indices(shape[1], 1)
    total, n_tests = np.zeros((n_times, len(first))), np.zeros(len(first))
    for own_sums, n_own in zip(sums, counts, strict=True):
        n_other = counts.sum(axis=0) - n_own
        own, other = (
            np.ascontiguousarray(np.moveaxis(each, 2, 0)) / np.maximum(n, 1)[:, None]
            for each, n in ((own_sums, n_own), (all_sums - own_sums, n_other))
        )
        gram = (own if precision is None else own @ precision) @ other.transpose(0, 2, 1)
        same, is_in_both = gram.diagonal(axis1=1, axis2=2), (n_own > 0) & (n_other > 0)
        distances = (
            same[:, first] + same[:, second] - gram[:, first, second] - gram[:, second, first]
        )
        total += distances * (is_tested := is_in_both[first] & is_in_both[second])
        n_tests += is_tested
    return (total / np.where(n_tests, n_tests * n_channels, np.nan)).T


def eeg_distances(uv: Array, conditions: Indices, folds: Indices, n_conditions: int) -> Array:
    """Return `crossnobis`, with the noise taken from the trials' spread within conditions."""
    noise = uv.copy()
    for each in np.unique(conditions):
        noise[conditions == each] -= uv[conditions == each].mean(axis=0)
    return crossnobis(whitened(uv, noise), conditions, folds, n_conditions=n_conditions)


def correlations(first: Array, second: Array) -> Array:
    """Correlate distances (participants, pairs, times) over the pairs that both have."""
    is_missing = np.isnan(first + second)
    first, second = (_z_scores(np.where(is_missing, np.nan, each)) for each in (first, second))
    return np.ma.filled((first * second).mean(axis=1), np.nan)


def noise_ceiling(distances: Array) -> tuple[Array, Array]:
    """Return each participant's correlation with the mean of the others, and with that of all.

    The best model that is the same for everybody would lie between the two.
    """
    known = _z_scores(distances)
    has, z = ~np.ma.getmaskarray(known), np.ma.filled(known, 0)
    total, count = z.sum(axis=0), has.sum(axis=0)
    others = (total - z) / np.where(count - has, count - has, np.nan)
    everybody = total / np.where(count, count, np.nan)
    return correlations(distances, others), correlations(distances, everybody[None])


def _z_scores(distances: Array) -> np.ma.MaskedArray:
    known = np.ma.masked_invalid(distances)
    sd = known.std(axis=1, keepdims=True)
    sd = np.ma.masked_where((sd < 1e-12) | (known.count(axis=1, keepdims=True) < FEWEST_PAIRS), sd)
    return (known - known.mean(axis=1, keepdims=True)) / sd
