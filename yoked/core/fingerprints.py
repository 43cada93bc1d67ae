"""A fingerprint of images and sounds that is the same on any machine.

A hash would change with the last digit of a sine, in which machines differ. So the fingerprint is
a few weighted sums of all the values, and two are compared within a tolerance.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

Fingerprint = list[float]

_N_SUMS = 8
_ROW = 4093  # a prime, so that no image's width lines up with it
_TOLERANCE = 1e-3
"""About the root mean square change in one stimulus that is noticed: a quarter of a grey level."""


def project(values: NDArray[np.floating]) -> NDArray[np.float64]:
    """Return the weighted sums of one image or sound."""
    flat, weights = np.ravel(values), _row_weights()
    n_rows, n_left = divmod(len(flat), _ROW)
    rows = flat[n_left:].reshape(n_rows, _ROW) @ weights
    sums = flat[:n_left] @ weights[:n_left] + (rows * np.resize(weights[::-1], rows.shape)).sum(0)
    return sums / math.sqrt(max(len(flat), 1))


def combine(projections: Sequence[NDArray[np.float64]]) -> Fingerprint:
    """Return the fingerprint of stimuli in their order."""
    sums = (np.array(projections) * _weights(len(projections), seed=1)).sum(axis=0)
    return sums.round(6).tolist()


def is_same(first: Fingerprint | None, second: Fingerprint | None) -> bool:
    """Compare two fingerprints. None stands for a task with no image or sound.

    >>> ramp = np.linspace(0, 1, 10_000)
    >>> first, rounded, flipped = (combine([project(x)]) for x in (ramp, ramp.round(7), ramp[::-1]))
    >>> is_same(first, rounded), is_same(first, flipped)
    (True, False)
    """
    if first is None or second is None:
        return first is second
    return len(first) == len(second) and np.allclose(first, second, rtol=0, atol=_TOLERANCE)


@cache
def _row_weights() -> NDArray[np.float64]:
    return _weights(_ROW, seed=0)


def _weights(n: int, *, seed: int) -> NDArray[np.float64]:
    # Journals store the sums, and NumPy promises never to change what RandomState draws.
    draws = np.random.RandomState(seed).uniform(-1, 1, (n, _N_SUMS))
    return draws + np.copysign(0.5, draws)
