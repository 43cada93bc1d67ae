"""How alike pairs of units are, and whether those of one module are more so."""

import numpy as np
from numpy.typing import NDArray

from yoked.stats.permutation import N_SHUFFLES, Array, Labels, Outcome, against, shuffles

NO_MODULE = -1
"""The module of a silent unit, which tests leave out."""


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
