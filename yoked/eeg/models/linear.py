"""Principal components and whitening, for trials in rows."""

import numpy as np
from scipy import linalg

from yoked.eeg.arrays import Array

SHRINKAGE = 0.1


def leading_components(values: Array, most: int) -> Array:
    """Return the scores on at most so many principal components, largest first.

    >>> leading_components(np.array([[1.0, 2.0], [2.0, 4.0], [4.0, 8.0]]), 2).shape
    (3, 1)
    """
    centred = values - values.mean(axis=0, dtype=float)
    if not centred.size:
        return centred
    is_wide = centred.shape[1] > len(centred)
    gram = centred @ centred.T if is_wide else centred.T @ centred
    sizes, axes = linalg.eigh(gram, subset_by_index=(max(len(gram) - most, 0), len(gram) - 1))
    kept = np.flatnonzero(sizes > 1e-10 * sizes[-1])[::-1]
    return axes[:, kept] * np.sqrt(sizes[kept]) if is_wide else centred @ axes[:, kept]


def whitened(uv: Array, noise: Array) -> Array:
    """Mix channels so that `noise` is about equally large in all directions across them.

    Both have the shape (trials, channels, times). The covariance is pooled over times, and shrunk,
    since cleaned EEG has directions with nothing in them.
    """
    covariance = np.tensordot(noise, noise, axes=((0, 2), (0, 2))) / noise[:, 0].size
    sizes, axes = np.linalg.eigh(covariance)
    sizes = (1 - SHRINKAGE) * sizes + SHRINKAGE * sizes.mean()
    return (axes / np.sqrt(sizes)).T @ uv
