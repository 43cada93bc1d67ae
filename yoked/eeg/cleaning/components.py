"""Independent components, by symmetric FastICA in single precision.

Users name components by number. Where the fit does not converge, scikit-learn's rounding leads it
to other components in another order, so it cannot take this one's place.
"""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace

import mne
import numpy as np

from yoked.core.jobs import Record, Workers
from yoked.eeg.arrays import Array
from yoked.support.errors import YokedError

_MOST_ITERATIONS = 200
_TOLERANCE = 1e-4
_SAMPLES_PER_WEIGHT = 8
_cache: ContextVar[Workers | None] = ContextVar("ica_cache", default=None)


@dataclass(frozen=True)
class Components:
    """An ICA solution, with its components in order of their variance at the scalp."""

    channels: list[str]
    unmixing: Array
    """Shape (components, channels): from referenced volts to sources of unit variance."""
    removed: tuple[int, ...] = ()

    @property
    def patterns(self) -> Array:
        """Shape (channels, components): what each source adds to each channel."""
        return np.linalg.pinv(self.unmixing)

    def without(self, removed: tuple[int, ...]) -> "Components":
        """Return the solution with other components marked for removal."""
        return replace(self, removed=removed)

    def removal(self) -> Array:
        """Return the matrix that takes the removed components out of the channels."""
        gone = list(self.removed)
        return np.eye(len(self.channels)) - self.patterns[:, gone] @ self.unmixing[gone]

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Components":
        """Read a saved ``*-ica.npz``."""
        with np.load(path, allow_pickle=False) as saved:
            return cls(saved["channels"].tolist(), saved["unmixing"], (*saved["removed"].tolist(),))

    def to_mne(self, info: mne.Info) -> "mne.preprocessing.ICA":
        """Return it as MNE's object, for its plots. `info` is the recording's."""
        n_components, n_channels = self.unmixing.shape
        left, sizes, right = np.linalg.svd(self.unmixing)
        ica = mne.preprocessing.ICA(n_components, verbose="error")
        ica.info = mne.pick_info(info, [info.ch_names.index(name) for name in self.channels])
        ica.current_fit, ica.ch_names, ica.n_components_ = "raw", self.channels, n_components
        ica.pre_whitener_, ica.pca_mean_ = np.ones((n_channels, 1)), np.zeros(n_channels)
        ica.pca_components_ = right
        ica.pca_explained_variance_ = np.pad(sizes**-2.0, (0, n_channels - n_components))
        ica.unmixing_matrix_, ica.mixing_matrix_ = left * sizes, np.linalg.inv(left * sizes)
        ica.exclude, ica.reject_ = list(self.removed), None
        ica._update_ica_names()
        return ica


def fit_components(data: Array, channels: list[str], *, n_components: int) -> Components:
    """Unmix (channels, samples) into no more components than its rank and length support."""
    mean = data.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(data @ data.T / data.shape[1] - mean @ mean.T)
    rank = int((variances > 1e-6 * variances[-1]).sum())
    if rank < 2:
        raise YokedError("All its channels carry the same signal. Check the reference electrode.")
    n = min(n_components, rank, max(2, math.isqrt(data.shape[1] // _SAMPLES_PER_WEIGHT)))
    whitening = (axes[:, ::-1][:, :n] / np.sqrt(variances[::-1][:n])).T
    white = (whitening @ data - whitening @ mean).astype(np.float32)
    unmixing = _kept_or_fitted(white)["rotation"] @ whitening
    order = np.argsort(-np.linalg.norm(np.linalg.pinv(unmixing), axis=0))
    return Components(channels, unmixing[order])


@contextmanager
def sharing_ica(cache: Workers | None) -> Iterator[None]:
    """Fit by way of a job map that keeps its results, so that the same samples are fitted once.

    The ICA is most of a cleaning, which measures, decoding, models and epochs each repeat.
    """
    token = _cache.set(cache)
    try:
        yield
    finally:
        _cache.reset(token)


def _kept_or_fitted(white: Array) -> Record:
    if cache := _cache.get():
        with suppress(OSError):  # a cache that cannot be written is no fault of the recording
            return dict(cache.finished(_fast_ica, [white]))[0]
    return _fast_ica(white)


def _fast_ica(white: Array) -> Record:
    """Return the `rotation` of whitened data that makes it least Gaussian (log cosh contrast).

    It starts from the principal components, so it needs no seed. Near-Gaussian sources may never
    converge. The eyes do within a few iterations, so reaching the limit is no fault.
    """
    rotation: Array = np.eye(len(white))
    n_samples = white.shape[1]
    for _ in range(_MOST_ITERATIONS):
        g = np.tanh(rotation.astype(np.float32) @ white)
        g_prime = 1 - np.vecdot(g, g)[:, None] / n_samples
        rotation, last = _orthogonal(g @ white.T / n_samples - g_prime * rotation), rotation
        if np.abs(np.abs(np.vecdot(rotation, last)) - 1).max() < _TOLERANCE:
            break
    return {"rotation": rotation}


def _orthogonal(matrix: Array) -> Array:
    left, _, right = np.linalg.svd(matrix)
    return left @ right
