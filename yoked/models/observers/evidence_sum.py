"""How often three noisy tones' evidence falls short of a criterion, and the gradient of that.

The tones are heard independently, so each distinct tone's evidence is binned once, each distinct
pair is added once, and a trial only has to add its third tone. `evidence_kernel` does those steps.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from yoked.core.responses.kind import SMALLEST_PROBABILITY
from yoked.core.trials import NO_CHOICE, Trials
from yoked.models.observers.evidence_bins import bins_for
from yoked.support.errors import YokedError

Floats = NDArray[np.float64]
_TRIALS_AT_ONCE = 2000
_LEAST_LOG_HEIGHT = -30.0
_LEAST_DISTANCE = 1e-6


class Hearing(NamedTuple):
    """All that shapes a tone's evidence. Lengths are in log10 Hz."""

    midpoint: float
    half_distance: float
    percept_sd: float
    noise: float
    log_height: float
    """Of the distractors' density, relative to a category's peak."""


class _Triples(NamedTuple):
    """Some trials, sorted by the pair that their two nearest tones make."""

    rows: NDArray[np.intp]
    tones: Floats
    first: NDArray[np.intp]
    second: NDArray[np.intp]
    """The tones of each distinct pair."""
    pair: NDArray[np.intp]
    third: NDArray[np.intp]


_sorted_trials: WeakKeyDictionary[Trials, list[_Triples]] = WeakKeyDictionary()


def frequencies(trials: Trials, columns: Sequence[str]) -> Floats:
    """Return the tones in hertz, by trial and position."""
    hertz = np.column_stack([trials[name] for name in columns]).astype(float)
    if not (np.isfinite(hertz) & (hertz > 0)).all():
        raise YokedError("Every tone needs a frequency above 0, in hertz.")
    return hertz


def p_below(
    hearing: Hearing, criterion: float | Floats, trials: Trials, columns: Sequence[str]
) -> Floats:
    """Return each trial's probability that the summed evidence is below the criterion."""
    p = np.empty(len(trials))
    for triples in _triples(trials, columns):
        p[triples.rows] = _integrate(hearing, criterion, triples)[0]
    return p.clip(0, 1)


def score(
    hearing: Hearing,
    criterion: float | Floats,
    trials: Trials,
    columns: Sequence[str],
    weights: Floats,
) -> tuple[float, Hearing, Floats]:
    """Return the weighted log-likelihood, and its gradient by `hearing` and each criterion."""
    total, d_hearing, d_criterion = 0.0, np.zeros(len(hearing)), np.empty(len(trials))
    for triples in _triples(trials, columns):
        p, adjoint = _integrate(hearing, criterion, triples)
        choice = trials.choice_index[triples.rows]
        counted = weights[triples.rows] * (choice != NO_CHOICE)
        p_chosen = np.maximum(np.where(choice, 1 - p, p), SMALLEST_PROBABILITY)
        total += counted @ np.log(p_chosen)
        d_p = counted * (1 - 2 * choice) * (p_chosen > SMALLEST_PROBABILITY) / p_chosen
        part, d_criterion[triples.rows] = adjoint(d_p)
        d_hearing += part
    return float(total), Hearing(*d_hearing.tolist()), d_criterion


def _integrate(
    hearing: Hearing, criterion: float | Floats, triples: _Triples
) -> tuple[Floats, Callable[[Floats], tuple[Floats, Floats]]]:
    """Return `p_below`, and its adjoint, which carries a gradient back to the inputs."""
    from yoked.models.observers import evidence_kernel as kernel

    # In percept SDs from the midpoint, rising towards the high category.
    unit = math.copysign(hearing.percept_sd, hearing.half_distance)
    tones = (triples.tones - hearing.midpoint) / unit
    mean, noise = max(hearing.half_distance / unit, _LEAST_DISTANCE), hearing.noise / abs(unit)
    height = math.exp(max(hearing.log_height, _LEAST_LOG_HEIGHT))
    peak_at, peak, d_peak_d_mean, d_peak_d_height = kernel.find_peak(mean, height)
    if isinstance(criterion, float):
        bins, criteria = bins_for(criterion / peak, noise), np.full(len(triples.rows), criterion)
    else:
        bins, criteria = bins_for(None, noise), criterion[triples.rows]
    criteria /= peak
    rule = (bins.starts, bins.targets, bins.shares)
    third = (triples.pair, triples.third, criteria, bins.edges, bins.pair_edges)

    crossings = kernel.find_crossings(bins.levels * peak, peak_at, mean, height)
    masses = kernel.bin_masses(tones, noise, crossings[0])
    first, second = masses.take(triples.first, axis=1), masses.take(triples.second, axis=1)
    pairs = kernel.add_two(first, second, *rule, len(bins.pair_edges) - 1)
    added = (np.ascontiguousarray(pairs.T), np.ascontiguousarray(masses.T))
    p, density = kernel.add_third(*added, *third)

    def adjoint(d_p: Floats) -> tuple[Floats, Floats]:
        d_pairs, d_masses = kernel.add_third_adjoint(*added, *third, d_p)
        d_pairs = np.ascontiguousarray(d_pairs.T)
        kernel.add_two_adjoint(
            first, second, *rule, d_pairs, triples.first, triples.second, d_masses
        )
        d_tones, d_noise, d_crossings = kernel.bin_masses_adjoint(
            tones, noise, crossings[0], d_masses
        )
        d_criteria = d_p * density
        _, d_log_peak, d_mean, d_height = crossings.reshape(4, -1) @ d_crossings.ravel()
        d_peak = (d_log_peak - d_criteria @ criteria) / peak
        d_mean += d_peak * d_peak_d_mean
        if hearing.log_height > _LEAST_LOG_HEIGHT:
            d_height += d_peak * d_peak_d_height
        else:
            d_height = 0.0
        d_hearing = [
            -d_tones.sum() / unit,
            d_mean / unit,
            -(d_tones @ tones + d_mean * mean + d_noise * noise) / abs(unit),
            d_noise / abs(unit),
            d_height,
        ]
        return np.array(d_hearing), d_criteria / peak

    return p, adjoint


def _triples(trials: Trials, columns: Sequence[str]) -> list[_Triples]:
    if trials not in _sorted_trials:
        hertz = np.sort(frequencies(trials, columns), axis=1)
        _sorted_trials[trials] = list(_sort_by_pair(hertz))
    return _sorted_trials[trials]


def _sort_by_pair(hertz: Floats) -> Iterator[_Triples]:
    for start in range(0, len(hertz), _TRIALS_AT_ONCE):
        some = hertz[start : start + _TRIALS_AT_ONCE]
        distinct, index = np.unique(some, return_inverse=True)
        lowest, middle, highest = index.T
        # Any two would do, but pairs of near tones recur the most.
        is_lower_pair = some[:, 1] ** 2 <= some[:, 0] * some[:, 2]
        partner, third = np.where(is_lower_pair, [lowest, highest], [highest, lowest])
        codes = np.minimum(partner, middle) * len(distinct) + np.maximum(partner, middle)
        distinct_codes, pair = np.unique(codes, return_inverse=True)
        order = np.argsort(pair, kind="stable")
        first, second = np.divmod(distinct_codes, len(distinct))
        yield _Triples(start + order, np.log10(distinct), first, second, pair[order], third[order])
