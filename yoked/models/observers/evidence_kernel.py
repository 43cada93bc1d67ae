"""The steps of `evidence_sum`, compiled. Each has a partner that carries slopes back through it.

Percepts are in SDs from the midpoint, so the categories lie at -`mean` and +`mean`. Evidence is odd
in the percept: it rises from zero to one peak, and falls back towards zero. Within a bin it is
taken to be spread evenly, which is the only approximation.
"""

import math

import numpy as np
from numpy.typing import NDArray

from yoked.support.compiling import kernel

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
_compiled = kernel(nogil=True, error_model="numpy", fastmath={"contract", "reassoc"})
_FAR = 30.0


@_compiled
def _evidence(x: float, mean: float, height: float) -> tuple[float, float, float, float]:
    """Return the evidence at x > 0, and its slopes along x, the mean and the log height."""
    near, gap = math.exp(-0.5 * (x - mean) ** 2), -math.expm1(-2 * x * mean)
    far = math.exp(-0.5 * (x + mean) ** 2)
    as_near, as_far = near / (height + near), far / (height + far)
    return (
        math.log1p(near * gap / (height + far)),
        (x + mean) * as_far - (x - mean) * as_near,
        (x + mean) * as_far + (x - mean) * as_near,
        -as_near * gap * height / (height + far),
    )


@_compiled
def find_peak(mean: float, height: float) -> tuple[float, float, float, float]:
    """Return where evidence peaks, how high, and that height's slopes."""
    low, high = mean, mean + _FAR
    for _ in range(40):
        x = (low + high) / 2
        low, high = (x, high) if _evidence(x, mean, height)[1] > 0 else (low, x)
    peak, _, by_mean, by_height = _evidence(low, mean, height)
    return low, peak, by_mean, by_height


@_compiled
def find_crossings(levels: Floats, peak_at: float, mean: float, height: float) -> Floats:
    """Find the percepts, inside and outside the peak, whose evidence equals each falling level.

    The result's first axis holds those percepts, then their slopes along the log level, the mean
    and the log height.
    """
    found = np.empty((4, 2, len(levels)))
    for side in range(2):
        above, x = peak_at, peak_at + (0.1 if side else -0.1)
        for k in range(len(levels)):
            below, start = (peak_at + _FAR if side else 0.0), above
            for _ in range(200):  # Newton's method on the log, kept inside a bracket
                value, by_x, by_mean, by_height = _evidence(x, mean, height)
                if value > levels[k]:
                    above = x
                else:
                    below = x
                step = math.log(levels[k] / value) * value / by_x
                x += step
                if abs(step) < 1e-8 * x:
                    break
                if not min(above, below) < x < max(above, below):
                    x = (above + below) / 2
            found[0, side, k] = x
            found[1, side, k] = value / by_x
            found[2, side, k] = -by_mean / by_x
            found[3, side, k] = -by_height / by_x
            above = x
            x = x * x / start
    return found


@_compiled
def bin_masses(tones: Floats, noise: float, crossings: Floats) -> Floats:
    """Return the chance, by bin and tone, that the tone's evidence lands in the bin."""
    n_levels = crossings.shape[1]
    masses = np.empty((2 * n_levels + 2, len(tones)))
    scale = 1 / (noise * math.sqrt(2))
    for t in range(len(tones)):
        for sign in (-1, 1):
            tone, previous = sign * tones[t], 0.0
            for k in range(n_levels + 1):
                if k < n_levels:
                    beyond = math.erfc((crossings[0, k] - tone) * scale)
                    beyond -= math.erfc((crossings[1, k] - tone) * scale)
                else:
                    beyond = math.erfc(-tone * scale)
                masses[k if sign < 0 else -1 - k, t] = (beyond - previous) / 2
                previous = beyond
    return masses


@_compiled
def bin_masses_slopes(
    tones: Floats, noise: float, crossings: Floats, by_masses: Floats
) -> tuple[Floats, float, Floats]:
    """Return slopes along the tones, the noise and the crossings."""
    n_levels = crossings.shape[1]
    by_tones, by_noise, by_crossings = np.zeros(len(tones)), 0.0, np.zeros((2, n_levels))
    for t in range(len(tones)):
        for sign in (-1, 1):
            for k in range(n_levels + 1):
                own = k if sign < 0 else -1 - k
                by_beyond = by_masses[t, own] - (by_masses[t, own - sign] if k < n_levels else 0)
                for side in range(2 if k < n_levels else 1):
                    z = ((crossings[side, k] if k < n_levels else 0) - sign * tones[t]) / noise
                    density = math.exp(-0.5 * z * z) / (noise * math.sqrt(2 * math.pi))
                    by_crossing = by_beyond * (2 * side - 1) * density
                    by_tones[t] -= sign * by_crossing
                    by_noise -= z * by_crossing
                    if k < n_levels:
                        by_crossings[side, k] += by_crossing
    return by_tones, by_noise, by_crossings


@_compiled
def add_two(
    first: Floats, second: Floats, starts: Indices, targets: Indices, shares: Floats, n_bins: int
) -> Floats:
    """Return the chance, by bin and pair, that the pair's summed evidence lands in the bin."""
    n_pairs = first.shape[1]
    pairs, both = np.zeros((n_bins, n_pairs)), np.empty(n_pairs)
    row = 0
    for i in range(len(first)):
        for j in range(i, len(first)):
            for p in range(n_pairs):
                both[p] = first[i, p] * second[j, p] + first[j, p] * second[i, p]
            for entry in range(starts[row], starts[row + 1]):
                target, share = pairs[targets[entry]], shares[entry]
                for p in range(n_pairs):
                    target[p] += share * both[p]
            row += 1
    return pairs


@_compiled
def add_two_slopes(
    first: Floats,
    second: Floats,
    starts: Indices,
    targets: Indices,
    shares: Floats,
    by_pairs: Floats,
    first_tone: Indices,
    second_tone: Indices,
    by_masses: Floats,
) -> None:
    """Add the slopes that come through the pairs to `by_masses`."""
    n_pairs = first.shape[1]
    by_first, by_second = np.zeros(first.shape), np.zeros(first.shape)
    by_both = np.empty(n_pairs)
    row = 0
    for i in range(len(first)):
        for j in range(i, len(first)):
            for p in range(n_pairs):
                by_both[p] = 0
            for entry in range(starts[row], starts[row + 1]):
                by_target, share = by_pairs[targets[entry]], shares[entry]
                for p in range(n_pairs):
                    by_both[p] += share * by_target[p]
            for p in range(n_pairs):
                by_first[i, p] += by_both[p] * second[j, p]
                by_second[i, p] += by_both[p] * first[j, p]
            for p in range(n_pairs):
                by_first[j, p] += by_both[p] * second[i, p]
                by_second[j, p] += by_both[p] * first[i, p]
            row += 1
    for p in range(n_pairs):
        for i in range(len(first)):
            by_masses[first_tone[p], i] += by_first[i, p]
            by_masses[second_tone[p], i] += by_second[i, p]


@_compiled
def _overlaps(
    criterion: float, edges: Floats, pair_edges: Floats
) -> tuple[NDArray[np.uintp], Floats]:
    """Cut the third tone's bins where the criterion less their evidence meets a pair's edge.

    Each piece has its two bins; its share of the third's bin; and that share times, first, the part
    of the pair's bin that is below the criterion and, second, that part's slope.
    """
    criterion = min(max(criterion, -4.0), 4.0)
    bins = np.empty((len(edges) + len(pair_edges), 2), np.uintp)
    parts = np.empty((len(bins), 3))
    n = m = 0
    for k in range(len(edges) - 2, -1, -1):
        low, high = criterion - edges[k + 1], criterion - edges[k]
        while True:
            while pair_edges[m + 1] <= low:
                m += 1
            start, end = max(low, pair_edges[m]), min(high, pair_edges[m + 1])
            share = (end - start) / (high - low) if high > low else 1.0
            slope = share / (pair_edges[m + 1] - pair_edges[m])
            bins[n, 0], bins[n, 1] = k, m
            parts[n, 0], parts[n, 2] = share, slope
            parts[n, 1] = slope * ((start + end) / 2 - pair_edges[m])
            n += 1
            if end == high:
                break
            m += 1
    return bins[:n], parts[:n]


@_compiled
def _accumulate(masses: Floats, below: Floats) -> None:
    total = 0.0
    for m in range(len(masses)):
        below[m] = total
        total += masses[m]


@_compiled
def add_third(
    pairs: Floats,
    masses: Floats,
    pair: Indices,
    third: Indices,
    criteria: Floats,
    edges: Floats,
    pair_edges: Floats,
) -> tuple[Floats, Floats]:
    """Return each trial's chance of a sum below its criterion, and the sum's density there."""
    p, density = np.zeros(len(pair)), np.zeros(len(pair))
    below, given = np.zeros(pairs.shape[1]), np.empty((2, masses.shape[1]))
    for t in range(len(pair)):
        new_pair = t == 0 or pair[t] != pair[t - 1]
        new_criterion = t == 0 or criteria[t] != criteria[t - 1]
        if new_pair:
            _accumulate(pairs[pair[t]], below)
        if new_criterion:
            bins, parts = _overlaps(criteria[t], edges, pair_edges)
        if new_pair or new_criterion:
            given.fill(0)
            for n in range(len(bins)):
                k, m = bins[n, 0], bins[n, 1]
                given[0, k] += parts[n, 0] * below[m] + parts[n, 1] * pairs[pair[t], m]
                given[1, k] += parts[n, 2] * pairs[pair[t], m]
        chance = slope = 0.0
        for k in range(masses.shape[1]):
            chance += masses[third[t], k] * given[0, k]
            slope += masses[third[t], k] * given[1, k]
        p[t], density[t] = chance, slope
    return p, density


@_compiled
def add_third_slopes(
    pairs: Floats,
    masses: Floats,
    pair: Indices,
    third: Indices,
    criteria: Floats,
    edges: Floats,
    pair_edges: Floats,
    by_p: Floats,
) -> tuple[Floats, Floats]:
    """Return slopes along the pairs' masses and the third tones' masses."""
    by_pairs, by_masses = np.zeros(pairs.shape), np.zeros(masses.shape)
    below, by_below = np.zeros(pairs.shape[1]), np.zeros(pairs.shape[1])
    given, by_given = np.empty(masses.shape[1]), np.empty(masses.shape[1])
    start = 0
    while start < len(pair):
        this, end = pair[start], start
        by_given.fill(0)
        while end < len(pair) and pair[end] == this and criteria[end] == criteria[start]:
            for k in range(len(given)):
                by_given[k] += by_p[end] * masses[third[end], k]
            end += 1
        if start == 0 or criteria[start] != criteria[start - 1]:
            bins, parts = _overlaps(criteria[start], edges, pair_edges)
        _accumulate(pairs[this], below)
        given.fill(0)
        by_below.fill(0)
        for n in range(len(bins)):
            k, m = bins[n, 0], bins[n, 1]
            given[k] += parts[n, 0] * below[m] + parts[n, 1] * pairs[this, m]
            by_below[m] += parts[n, 0] * by_given[k]
            by_pairs[this, m] += parts[n, 1] * by_given[k]
        carried = 0.0
        for m in range(pairs.shape[1] - 1, 0, -1):
            carried += by_below[m]
            by_pairs[this, m - 1] += carried
        for t in range(start, end):
            for k in range(len(given)):
                by_masses[third[t], k] += by_p[t] * given[k]
        start = end
    return by_pairs, by_masses
