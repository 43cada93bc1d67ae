"""Bins for the evidence of one tone and of two, as shares of the most that a tone can give.

Evidence piles up in two places: at its peak, and near zero, where every far-off tone lands. Even
bins blur both piles, and either can decide a choice, so these bins shrink towards them. They do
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
_DEEPEST = 12
_DEPTH_FOR_ANY_CRITERION = 6.5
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


def bins_for(criterion: float | None, noise: float) -> Bins:
    """Return bins that suit a listener, whose criterion is None if it varies between trials.

    `noise` is in percept SDs. The less there is, the fewer bins a tone covers, so the finer they
    must be. The nearer the criterion is to a pile of evidence, the further they must shrink.
    """
    refinement = 1.0 if noise > 0.85 else 1.5 if noise > 0.55 else 2.5
    if criterion is None:
        return _make_bins(_DEPTH_FOR_ANY_CRITERION, refinement, fine_peak=True)
    from_peak = max(abs(abs(criterion) - 1), 1e-4)
    smallest = min(max(0.02 * min(abs(criterion), from_peak), 1e-99), 0.005)
    depth = math.ceil(2 * math.sqrt(-2 * math.log(smallest))) / 2
    return _make_bins(min(depth, _DEEPEST), refinement, fine_peak=from_peak < 0.15)


@functools.cache
def _make_bins(depth: float, refinement: float, *, fine_peak: bool) -> Bins:
    step = _STEP / refinement
    top = np.arange(2, 11) ** 2 / 20 if fine_peak else np.array([0.5])
    n_steps = np.append(top, np.arange(int(top[-1]) + 1, 6 / step))
    y = np.append(step * n_steps, np.arange(6 + step, _DEEPEST, 2 * step))
    levels = np.exp(-0.5 * y[y <= depth] ** 2)
    rising = np.append(levels[::-1], 1)
    even_step = _STEP_OF_PAIRS / refinement
    graded = 2 - levels[levels > 1 - 2 * even_step]
    even = np.linspace(graded[-1], 2, round((2 - graded[-1]) / even_step) + 1)[1:]
    edges, pair_edges = _mirrored(rising), _mirrored([*rising, *graded, *even, _BEYOND_ANY_SUM])

    widths, counts, targets, shares = np.diff(edges), [[0]], [], []
    for i in range(len(widths)):
        above_lowest = pair_edges - (edges[i] + edges[i:-1])[:, None]
        spread = np.diff(_sum_of_two_uniform(above_lowest, widths[i], widths[i:]))
        spread[0] /= 2  # the kernel counts both orders of each two bins, even of i with itself
        reached = spread > 1e-15
        counts.append(reached.sum(axis=1))
        targets.append(reached.nonzero()[1])
        shares.append(spread[reached])
    starts = np.concatenate(counts).cumsum()
    return Bins(levels, edges, pair_edges, starts, np.concatenate(targets), np.concatenate(shares))


def _mirrored(positive: NDArray[np.float64] | list[float]) -> NDArray[np.float64]:
    return np.concatenate([np.negative(positive)[::-1], [0], positive])


def _sum_of_two_uniform(
    x: NDArray[np.float64], width: float, other: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the distribution function of the sum, whose density is a trapezoid from zero."""
    narrow, wide = np.minimum(width, other)[:, None], np.maximum(width, other)[:, None]
    rise, fall = np.clip(x, 0, narrow), np.clip(x - wide, 0, narrow)
    level = np.clip(x, narrow, wide) - narrow
    return ((rise**2 - fall**2) / (2 * narrow) + fall + level) / wide
