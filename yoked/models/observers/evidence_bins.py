"""Bins for the evidence of one tone and of two, as shares of the most that a tone can give.

Evidence piles up in two places: at its peak, and near zero, where every far-off tone lands. Even
bins blur both piles, and a choice can hang on either, so these bins shrink towards them. They do
not depend on the listener, which lets the rule for adding two tones be worked out just once.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Edges lie at exp(-y^2 / 2). That is about how evidence falls y SDs beyond its peak, so even steps
# in y give bins with about equal shares of a tone's percepts.
_STEP = 0.16
DEEPEST = 12
_STEP_OF_PAIRS = 0.125
_BEYOND_ANY_SUM = 1e6


class Bins(NamedTuple):
    """The bins, and the rule that adds two tones as a sparse list."""

    levels: NDArray[np.float64]
    """The positive edges short of the peak, falling."""
    edges: NDArray[np.float64]
    """From -1 to 1."""
    pair_edges: NDArray[np.float64]
    """From -2 to 2, and then an empty bin on each side."""
    starts: NDArray[np.intp]
    """Where the entries of each two bins, i <= j, start in `targets` and `shares`."""
    targets: NDArray[np.intp]
    shares: NDArray[np.float64]


def depth_for(criterion: float) -> float:
    """Return how far bins must shrink towards zero: evidence far below the criterion is moot."""
    smallest = min(0.02 * abs(criterion), 0.005)
    return min(math.ceil(2 * math.sqrt(-2 * math.log(max(smallest, 1e-99)))) / 2, DEEPEST)


@functools.cache
def make_bins(depth: float, refinement: int) -> Bins:
    """Return bins that reach down to evidence of exp(-depth^2 / 2)."""
    step = _STEP / refinement
    y = np.concatenate([[step / 2], np.arange(step, 6, step), np.arange(6, DEEPEST, 2 * step)])
    levels = np.exp(-0.5 * y[y <= depth] ** 2)
    rising = np.append(levels[::-1], 1)
    even_step = _STEP_OF_PAIRS / refinement
    graded = 2 - levels[levels > 1 - 2 * even_step]
    even = np.linspace(graded[-1], 2, round((2 - graded[-1]) / even_step) + 1)[1:]
    edges, pair_edges = _mirrored(rising), _mirrored([*rising, *graded, *even, _BEYOND_ANY_SUM])

    first, second = np.triu_indices(len(edges) - 1)
    widths = np.diff(edges)
    above_lowest = pair_edges - (edges[first] + edges[second])[:, None]
    shares = np.diff(_sum_of_two_uniform(above_lowest, widths[first], widths[second]))
    shares[first == second] /= 2  # the kernel counts both orders of each two bins
    rows, targets = np.nonzero(shares > 1e-15)
    starts = np.searchsorted(rows, np.arange(len(first) + 1))
    return Bins(levels, edges, pair_edges, starts, targets.copy(), shares[rows, targets])


def _mirrored(positive: NDArray[np.float64] | list[float]) -> NDArray[np.float64]:
    return np.concatenate([np.negative(positive)[::-1], [0], positive])


def _sum_of_two_uniform(
    x: NDArray[np.float64], width: NDArray[np.float64], other: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the distribution function of the sum, whose density is a trapezoid from zero."""
    narrow, wide = np.minimum(width, other)[:, None], np.maximum(width, other)[:, None]
    rise, fall = np.clip(x, 0, narrow), np.clip(x - wide, 0, narrow)
    level = np.clip(x, narrow, wide) - narrow
    return ((rise**2 - fall**2) / (2 * narrow) + fall + level) / wide
