"""Linear decoders for all times at once, from sums of products that the folds share."""

from collections.abc import Callable
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from yoked.eeg.arrays import Array
from yoked.eeg.folds import Folds

Shrinkage = Literal["auto"] | float
FEWEST_FOR_CORRELATION = 3
_LEAST_SHRINKAGE = 1e-10
"""A reference or an ICA leaves the covariance singular."""


class Decoded(NamedTuple):
    """Held-out scores: the AUC for classes, or the correlation for numbers."""

    scores: Array
    """One for each time."""
    generalisation: Array | None
    """Shape (training times, test times)."""


def decode(
    uv: Array,
    values: np.ndarray,
    folds: Folds,
    *,
    shrinkage: Shrinkage = "auto",
    generalisation: bool = False,
) -> Decoded:
    """Cross-validate a decoder at each time of (trials, channels, times).

    Integer `values` are classes, counted from 0, for linear discriminant analysis. With more than
    two, the AUC is the mean over all pairs. Floats are predicted by ridge regression.

    Only trials of one block are compared with each other, so no difference between blocks can
    raise a score. The blocks' scores are averaged by their numbers of trials.
    """
    is_classes = values.dtype.kind == "i"
    data = np.ascontiguousarray(uv.transpose(2, 0, 1), float)
    data = data - data.mean(axis=1, keepdims=True)
    design = np.eye(values.max() + 1)[values] if is_classes else values[:, None] - values.mean()
    products, n_times = data.mT @ data, len(data)
    n_scores = (design.shape[1] * (design.shape[1] - 1) // 2) if is_classes else 1
    totals = np.zeros((n_scores, n_times if generalisation else 1, n_times))
    n_trials = np.zeros(n_scores)
    for fold in np.unique(folds.fold):
        is_held_out = folds.fold == fold
        held_out = data[:, is_held_out]
        weights = (_discriminants if is_classes else _ridge)(
            data,
            products - held_out.mT @ held_out,
            design * ~is_held_out[:, None],
            ~is_held_out,
            shrinkage,
        )
        for block in np.unique(folds.block[is_held_out]):
            rows = np.flatnonzero(folds.block == block)
            comparisons = (
                _pairs(values[rows], design.shape[1]) if is_classes else _fit(values[rows])
            )
            tested = data[:, rows]
            for trained, each in enumerate(weights if generalisation else [weights]):
                outputs = tested @ each
                for number, (n, score) in comparisons.items():
                    totals[number, trained] += n * score(outputs)
            for number, (n, _) in comparisons.items():
                n_trials[number] += n
    means = (totals / n_trials[:, None, None]).mean(axis=0)
    return Decoded(means.diagonal().copy(), means) if generalisation else Decoded(means[0], None)


_Comparisons = dict[int, tuple[int, Callable[[Array], Array]]]
"""Those that a block allows: the number of trials, and what scores (times, trials, outputs)."""


def _pairs(classes: np.ndarray, n_classes: int) -> _Comparisons:
    def auc_of(first: int, second: int) -> tuple[int, Callable[[Array], Array]]:
        rows = np.flatnonzero((classes == first) | (classes == second))
        is_second = classes[rows] == second
        return len(rows), lambda out: _auc(out[:, rows, second] - out[:, rows, first], is_second)

    pairs, present = enumerate(combinations(range(n_classes), 2)), set(classes.tolist())
    return {number: auc_of(*pair) for number, pair in pairs if present.issuperset(pair)}


def _fit(values: np.ndarray) -> _Comparisons:
    if len(values) < FEWEST_FOR_CORRELATION or not np.ptp(values):
        return {}
    return {0: (len(values), lambda outputs: _correlation(outputs[..., 0], values))}


def _auc(outputs: Array, is_higher: np.ndarray) -> Array:
    """Return the share of pairs of trials that each row of outputs puts in the right order."""
    n_higher, n_lower = is_higher.sum(), (~is_higher).sum()
    rank_sums = is_higher[outputs.argsort()] @ np.arange(1.0, len(is_higher) + 1)
    auc = (rank_sums - n_higher * (n_higher + 1) / 2) / (n_higher * n_lower)
    return np.where(np.ptp(outputs, axis=1) > 0, auc, 0.5)


def _correlation(outputs: Array, values: Array) -> Array:
    outputs, values = outputs - outputs.mean(axis=1, keepdims=True), values - values.mean()
    sizes = np.linalg.norm(outputs, axis=1) * np.linalg.norm(values)
    return outputs @ values / np.maximum(sizes, 1e-300)


def _discriminants(
    data: Array, products: Array, members: Array, is_training: np.ndarray, shrinkage: Shrinkage
) -> Array:
    """Return (times, channels, classes). `products` and `members` are of the training trials."""
    sums = data.mT @ members
    means = sums / members.sum(axis=0)
    return _solve(products - means @ sums.mT, means, is_training.sum(), shrinkage)


def _ridge(
    data: Array, products: Array, values: Array, is_training: np.ndarray, shrinkage: Shrinkage
) -> Array:
    """Return (times, channels, 1). `values` is zero for the held-out trials."""
    n_trials, sums = is_training.sum(), data.mT @ is_training[:, None].astype(float)
    crossed = data.mT @ values - sums * values.sum() / n_trials
    return _solve(products - sums @ sums.mT / n_trials, crossed, n_trials, shrinkage)


def _solve(scatter: Array, right: Array, n_trials: int, shrinkage: Shrinkage) -> Array:
    """Divide by each time's scatter matrix, which is shrunk in place towards the identity."""
    n_channels = scatter.shape[1]
    diagonal = np.einsum("tii->ti", scatter)
    variance = np.maximum(diagonal.mean(axis=1), 1e-100)
    if shrinkage == "auto":  # oracle approximating shrinkage, by Chen and colleagues (2010)
        square = np.einsum("tij,tij->t", scatter, scatter) / n_channels**2
        spread = (n_trials + 1) * (square - variance**2 / n_channels)
        share = (square + variance**2) / np.maximum(spread, square + variance**2)
    else:
        share = np.full(len(scatter), shrinkage)
    share = np.maximum(share, _LEAST_SHRINKAGE)
    scatter *= (1 - share)[:, None, None]
    diagonal += (share * variance)[:, None]
    return np.linalg.solve(scatter, right)
