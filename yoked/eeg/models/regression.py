"""How much held-out EEG some features explain, beyond the nuisance regressors."""

from collections.abc import Sequence

import numpy as np

from yoked.eeg.arrays import Array
from yoked.eeg.models.linear import whitened
from yoked.eeg.models.nuisance import Nuisance

LEAST_LEFT = 0.01
"""With less of its variance left, a feature is the nuisance again, and the random orders' noise."""
_PENALTIES = np.append(np.logspace(-3, 3, 13), np.inf)
_STEADYING = 0.1
"""A slight penalty on the nuisance, as some of its levels may occur in no training trial."""


def unique_part(features: Array, nuisance: Nuisance) -> Array:
    """Drop the drift, and mixtures of the components that the nuisance all but explains."""
    sizes = np.linalg.norm(features, axis=0)
    steady = nuisance.without_drift(features / sizes)
    left = steady - nuisance.regressors @ _weights(nuisance.regressors, steady)
    shares, mixtures = np.linalg.eigh(left.T @ left)
    kept = mixtures[:, shares > LEAST_LEFT]
    # The kept mixtures regain their sizes, so that the penalty falls most on the minor ones.
    axes, lengths, _ = np.linalg.svd(kept.T * sizes, full_matrices=False)
    return steady @ kept @ axes * lengths


def explained(uv: Array, models: Sequence[Array], nuisance: Nuisance) -> Array:
    """Return (models, times): by what share each lessens the nuisance's held-out squared error.

    `uv` has the shape (trials, channels, times), and each model is a `unique_part`. All weights
    and penalties come from the training trials. Fitting the nuisance to every trial first would
    tie the folds together, and noise would then seem to be explained.
    """
    steady = nuisance.without_drift(uv)
    joined = np.hstack([whitened(steady, steady).reshape(len(uv), -1), *models])
    ends = np.cumsum([uv[0].size, *(each.shape[1] for each in models)])
    gains, errors = np.zeros((len(models), uv.shape[2])), np.zeros(uv.shape[2])
    for fold, n_free in enumerate(nuisance.n_free):
        is_test, regressors = nuisance.fold == fold, nuisance.regressors
        left = joined - regressors @ _weights(regressors[~is_test], joined[~is_test])
        (train, *trains), (test, *tests) = (
            np.split(part, ends[:-1], axis=1) for part in (left[~is_test], left[is_test])
        )
        total, error = (_squares(part, uv.shape[2]) for part in (train, test))
        errors += error
        for gain, known, new in zip(gains, trains, tests, strict=True):
            if known.size:
                gain += error - _squares(
                    test - new @ _ridge(known, train, total, n_free), len(gain)
                )
    return gains / errors


def _weights(regressors: Array, values: Array) -> Array:
    gram = regressors.T @ regressors + _STEADYING * np.eye(regressors.shape[1])
    return np.linalg.solve(gram, regressors.T @ values)


def _squares(eeg: Array, n_times: int) -> Array:
    """Sum the squares of (trials, channels x times) at each time."""
    return np.einsum("ij,ij->j", eeg, eeg).reshape(-1, n_times).sum(axis=0)


def _ridge(features: Array, eeg: Array, total: Array, n_free: int) -> Array:
    """Return ridge weights, with each time's penalty chosen by generalised cross-validation."""
    sizes, axes = np.linalg.eigh(features.T @ features)
    sizes = np.maximum(sizes, 1e-12 * sizes[-1] + 1e-12)
    crossed = (axes.T @ (features.T @ eeg)).reshape(len(sizes), -1, len(total))
    shrunk = sizes / (sizes + sizes[-1] * _PENALTIES[:, None])
    errors = total - (shrunk * (2 - shrunk) / sizes) @ (crossed**2).sum(axis=1)
    best = (errors / np.maximum(n_free - shrunk.sum(axis=1), 1)[:, None] ** 2).argmin(axis=0)
    return axes @ (crossed * (shrunk[best] / sizes).T[:, None]).reshape(len(sizes), -1)
