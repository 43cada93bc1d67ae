"""The steps of `evidence_sum`, compiled. Each has an adjoint, for reverse-mode differentiation.

Percepts are in SDs from the midpoint, so the categories lie at -`mean` and +`mean`. Evidence is odd
in the percept: it rises from zero to one peak, and falls back towards zero. Within a bin it is
taken to be spread evenly, which is the only approximation. A name such as ``d_mean`` is a
derivative with respect to the mean.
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
    """Return the evidence at x > 0, and its derivatives by x, the mean and the log height."""
    near, gap = math.exp(-0.5 * (x - mean) ** 2), -math.expm1(-2 * x * mean)
    far = math.exp(-0.5 * (x + mean) ** 2)
    p_near, p_far = near / (height + near), far / (height + far)
    return (
        math.log1p(near * gap / (height + far)),
        (x + mean) * p_far - (x - mean) * p_near,
        (x + mean) * p_far + (x - mean) * p_near,
        -p_near * gap * height / (height + far),
    )


@_compiled
def find_peak(mean: float, height: float) -> tuple[float, float, float, float]:
    """Return where evidence peaks, how high, and the peak's derivatives by mean and log height."""
    low, high = mean, mean + _FAR
    for _ in range(40):
        x = (low + high) / 2
        low, high = (x, high) if _evidence(x, mean, height)[1] > 0 else (low, x)
    peak, _, d_mean, d_height = _evidence(low, mean, height)
    return low, peak, d_mean, d_height


@_compiled
def find_crossings(levels: Floats, peak_at: float, mean: float, height: float) -> Floats:
    """Find the percepts, inside and outside the peak, whose evidence equals each falling level.

    The result's first axis holds those percepts, then their derivatives by the log level, the mean
    and the log height.
    """
    found = np.empty((4, 2, len(levels)))
    for side in range(2):
        above, x = peak_at, peak_at + (0.1 if side else -0.1)
        for k in range(len(levels)):
            below, start = (peak_at + _FAR if side else 0.0), above
            for _ in range(200):  # Newton's method on the log, kept inside a bracket
                value, d_x, d_mean, d_height = _evidence(x, mean, height)
                if value > levels[k]:
                    above = x
                else:
                    below = x
                step = math.log(levels[k] / value) * value / d_x
                x += step
                if abs(step) < 1e-8 * x:
                    break
                if not min(above, below) < x < max(above, below):
                    x = (above + below) / 2
            found[0, side, k] = x
            found[1, side, k] = value / d_x
            found[2, side, k] = -d_mean / d_x
            found[3, side, k] = -d_height / d_x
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
def bin_masses_adjoint(
    tones: Floats, noise: float, crossings: Floats, d_masses: Floats
) -> tuple[Floats, float, Floats]:
    """Return the gradient with respect to the tones, the noise and the crossings."""
    n_levels = crossings.shape[1]
    d_tones, d_noise, d_crossings = np.zeros(len(tones)), 0.0, np.zeros((2, n_levels))
    for t in range(len(tones)):
        for sign in (-1, 1):
            for k in range(n_levels + 1):
                own = k if sign < 0 else -1 - k
                d_beyond = d_masses[t, own] - (d_masses[t, own - sign] if k < n_levels else 0)
                for side in range(2 if k < n_levels else 1):
                    z = ((crossings[side, k] if k < n_levels else 0) - sign * tones[t]) / noise
                    density = math.exp(-0.5 * z * z) / (noise * math.sqrt(2 * math.pi))
                    d_crossing = d_beyond * (2 * side - 1) * density
                    d_tones[t] -= sign * d_crossing
                    d_noise -= z * d_crossing
                    if k < n_levels:
                        d_crossings[side, k] += d_crossing
    return d_tones, d_noise, d_crossings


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
def add_two_adjoint(
    first: Floats,
    second: Floats,
    starts: Indices,
    targets: Indices,
    shares: Floats,
    d_pairs: Floats,
    first_tone: Indices,
    second_tone: Indices,
    d_masses: Floats,
) -> None:
    """Add the gradient that comes through the pairs to `d_masses`."""
    n_pairs = first.shape[1]
    d_first, d_second = np.zeros(first.shape), np.zeros(first.shape)
    d_both = np.empty(n_pairs)
    row = 0
    for i in range(len(first)):
        for j in range(i, len(first)):
            for p in range(n_pairs):
                d_both[p] = 0
            for entry in range(starts[row], starts[row + 1]):
                d_target, share = d_pairs[targets[entry]], shares[entry]
                for p in range(n_pairs):
                    d_both[p] += share * d_target[p]
            for p in range(n_pairs):
                d_first[i, p] += d_both[p] * second[j, p]
                d_second[i, p] += d_both[p] * first[j, p]
            for p in range(n_pairs):
                d_first[j, p] += d_both[p] * second[i, p]
                d_second[j, p] += d_both[p] * first[i, p]
            row += 1
    for p in range(n_pairs):
        for i in range(len(first)):
            d_masses[first_tone[p], i] += d_first[i, p]
            d_masses[second_tone[p], i] += d_second[i, p]


@_compiled
def _overlaps(
    criterion: float, edges: Floats, pair_edges: Floats
) -> tuple[NDArray[np.uintp], Floats]:
    """Cut the third tone's bins where the criterion less their evidence meets a pair's edge.

    Each piece has its two bins; its share of the third's bin; and that share times, first, the part
    of the pair's bin that is below the criterion and, second, that part's derivative.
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
            derivative = share / (pair_edges[m + 1] - pair_edges[m])
            bins[n, 0], bins[n, 1] = k, m
            parts[n, 0], parts[n, 2] = share, derivative
            parts[n, 1] = derivative * ((start + end) / 2 - pair_edges[m])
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
        chance = at_criterion = 0.0
        for k in range(masses.shape[1]):
            chance += masses[third[t], k] * given[0, k]
            at_criterion += masses[third[t], k] * given[1, k]
        p[t], density[t] = chance, at_criterion
    return p, density


@_compiled
def add_third_adjoint(
    pairs: Floats,
    masses: Floats,
    pair: Indices,
    third: Indices,
    criteria: Floats,
    edges: Floats,
    pair_edges: Floats,
    d_p: Floats,
) -> tuple[Floats, Floats]:
    """Return the gradient with respect to the pairs' masses and the third tones' masses."""
    d_pairs, d_masses = np.zeros(pairs.shape), np.zeros(masses.shape)
    below, d_below = np.zeros(pairs.shape[1]), np.zeros(pairs.shape[1])
    given, d_given = np.empty(masses.shape[1]), np.empty(masses.shape[1])
    start = 0
    while start < len(pair):
        this, end = pair[start], start
        d_given.fill(0)
        while end < len(pair) and pair[end] == this and criteria[end] == criteria[start]:
            for k in range(len(given)):
                d_given[k] += d_p[end] * masses[third[end], k]
            end += 1
        if start == 0 or criteria[start] != criteria[start - 1]:
            bins, parts = _overlaps(criteria[start], edges, pair_edges)
        _accumulate(pairs[this], below)
        given.fill(0)
        d_below.fill(0)
        for n in range(len(bins)):
            k, m = bins[n, 0], bins[n, 1]
            given[k] += parts[n, 0] * below[m] + parts[n, 1] * pairs[this, m]
            d_below[m] += parts[n, 0] * d_given[k]
            d_pairs[this, m] += parts[n, 1] * d_given[k]
        carried = 0.0
        for m in range(pairs.shape[1] - 1, 0, -1):
            carried += d_below[m]
            d_pairs[this, m - 1] += carried
        for t in range(start, end):
            for k in range(len(given)):
                d_masses[third[t], k] += d_p[t] * given[k]
        start = end
    return d_pairs, d_masses
