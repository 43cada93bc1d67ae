"""Permutation tests. All are one-sided, and one that cannot be run says why."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Labels = NDArray[np.intp]

NO_MODULE = -1
"""The label of a unit that is left out."""
N_SHUFFLES = 500


class Outcome(NamedTuple):
    """A statistic, its mean under shuffling, and the share of shuffles that reach it."""

    observed: float = math.nan
    shuffled: float = math.nan
    p: float = math.nan
    untestable: str = ""
    """Why there are no numbers, if there are none."""


def against(observed: float, null: ArrayLike) -> Outcome:
    """Compare a statistic with its values under shuffling, among which it counts itself.

    >>> against(2.0, [0.0, 1.0, 2.0])
    Outcome(observed=2.0, shuffled=1.0, p=0.5, untestable='')
    >>> against(math.nan, [0.0, 1.0, 2.0]).p
    nan
    """
    values = np.asarray(null, float)
    if np.isnan(observed) or np.isnan(values).any():  # nothing reaches NaN, so p would be least
        return Outcome(untestable="the statistic is not a number")
    n_reaching = np.sum(values >= observed - 1e-9 * abs(observed))
    return Outcome(float(observed), float(values.mean()), float(1 + n_reaching) / (1 + len(values)))


def shuffles(n_items: int, rng: np.random.Generator, n_shuffles: int = N_SHUFFLES) -> Labels:
    """Return random orders of the items, one a row."""
    return rng.permuted(np.tile(np.arange(n_items), (n_shuffles, 1)), axis=1)


def within_and_between(similarity: Array, labels: Labels) -> tuple[Array, Array]:
    """Return the mean similarity of pairs in one module, and in two, for each row of labels."""
    rows, n = np.atleast_2d(labels), len(similarity)
    others = np.where(np.eye(n, dtype=bool), 0, similarity)
    total, n_pairs = np.zeros(len(rows)), np.zeros(len(rows))
    for module in np.unique(rows[0]):
        members = (rows == module).astype(float)
        total += np.einsum("ij,ij->i", members @ others, members)
        n_pairs += members.sum(axis=1) * (members.sum(axis=1) - 1)
    return total / n_pairs, (others.sum() - total) / (n * (n - 1) - n_pairs)


def comparable(similarity: Array, modules: Labels) -> NDArray[np.bool_]:
    """Mark the units that have a module, and a similarity: the others' diagonal is NaN."""
    return (modules != NO_MODULE) & np.isfinite(np.diagonal(similarity))


def module_test(
    similarity: Array, modules: Labels, rng: np.random.Generator, *, n_shuffles: int = N_SHUFFLES
) -> Outcome:
    """Test the mean similarity within modules less that between them, against shuffled labels.

    >>> modules = np.arange(20) // 10
    >>> alike = 1.0 * (modules == modules[:, None])
    >>> outcome = module_test(alike, modules, np.random.default_rng(0))
    >>> outcome.observed, outcome.p < 0.01
    (1.0, True)
    """
    kept = comparable(similarity, modules)
    labels, sizes = modules[kept], np.bincount(modules[kept])
    if len(labels) < 3:
        return Outcome(untestable="fewer than three units can be compared")
    if np.count_nonzero(sizes) < 2:
        return Outcome(untestable="there is only one module")
    if sizes.max() < 2:
        return Outcome(untestable="no module has two units")
    labellings = np.vstack([labels, labels[shuffles(len(labels), rng, n_shuffles)]])
    within, between = within_and_between(similarity[np.ix_(kept, kept)], labellings)
    observed, *null = within - between
    return against(observed, null)


def cosines(rows: NDArray[np.floating]) -> Array:
    """Return the cosine between each pair of rows; NaN for a row of zeros."""
    unit = unit_rows(rows)
    return unit @ unit.T


def correlations(rows: NDArray[np.floating]) -> Array:
    """Return the correlation between each pair of rows; NaN for a constant row."""
    return cosines(centred_rows(rows))


def centred_rows(rows: NDArray[np.floating]) -> Array:
    """Subtract each row's mean, leaving a constant row exactly zero."""
    return (rows - rows.mean(axis=1, keepdims=True, dtype=float)) * (np.ptp(rows, 1) > 0)[:, None]


def unit_rows(rows: NDArray[np.floating]) -> Array:
    """Scale each row to length 1; NaN for a row of zeros."""
    lengths = np.linalg.norm(wide := np.asarray(rows, float), axis=1, keepdims=True)
    return wide / np.where(lengths > 0, lengths, np.nan)
