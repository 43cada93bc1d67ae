"""When each sample was taken, from time stamps that jitter and samples that were lost.

A stamp's lag is how far it lies behind a steady count of the samples. Jitter and late deliveries
raise the lag for a moment. Lost samples raise it for good, and that is how they are told apart.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.ndimage import grey_opening, minimum_filter1d

from yoked.eeg.arrays import Array, Indices, Mask

_SMALLEST_GAP = 2.5
"""In samples. The fitted times follow a smaller step, which leaves markers within two samples."""
_SHORTEST_PERIOD_S = 0.0005
"""Above 2 kHz, no more precision is asked of the stamps than at 2 kHz."""
_LONGEST_STALL_S = 5.0
_BLOCK_S = 0.5
_FEWEST_BLOCKS = 5
_STEP_WIDTHS = (6, 12, 24)
"""Blocks compared on each side of a step that jitter hides."""
_MAD_TO_SD = 1.4826


@dataclass(frozen=True)
class SampleTimes:
    """A stream's samples on the recorder's clock."""

    times_s: Array
    segments: list[tuple[int, int]]
    """The first and one past the last sample of each unbroken segment."""
    is_sure: Mask
    """False where the stamps leave a sample's time open by more than about two samples."""
    rate_hz: float

    def samples_at(self, times_s: Array) -> Array:
        """Return the sample taken at each time, or NaN where there is no single, sure one."""
        samples, n_found = np.zeros(len(times_s)), np.zeros(len(times_s), int)
        for start, stop in self.segments:
            own = self.times_s[start:stop]
            first_s, last_s = own[0] - 0.5 / self.rate_hz, own[-1] + 1.5 / self.rate_hz
            inside = (times_s > first_s) & (times_s < last_s)
            samples[inside] = np.interp(times_s[inside], own, np.arange(start, stop))
            n_found += inside
        is_sure = self.is_sure[np.rint(samples).astype(int)]
        return np.where((n_found == 1) & is_sure, samples, np.nan)


def fit_sample_times(stamps: Array, restarts: list[int]) -> SampleTimes:
    """Find the gaps in a stream's stamps, and take the jitter out of the segments between them.

    `restarts` are samples that are known to follow a break.

    >>> stamps = np.delete(np.arange(3000) / 100, range(1000, 1030))
    >>> fit_sample_times(stamps, []).segments
    [(0, 1000), (1000, 2970)]
    """
    counts, stamps = np.arange(len(stamps)), _unchunked(stamps)
    period_s = _typical_period_s(stamps)
    unit_s, block = max(period_s, _SHORTEST_PERIOD_S), max(1, round(_BLOCK_S / period_s))
    lags = stamps - period_s * counts
    jitter_s = _robust_sd(lags - np.repeat(_block_medians(lags, block), block)[: len(lags)])
    clear_s = max(_SMALLEST_GAP * unit_s, 6 * jitter_s)

    breaks, is_sure = set(restarts), np.ones(len(stamps), bool)
    for start, stop in _segments(breaks, len(stamps)):
        breaks.update((start + _clear_steps(lags[start:stop], clear_s, period_s)).tolist())
    for start, stop in _segments(breaks, len(stamps)):
        if (stop - start) * period_s < _LONGEST_STALL_S:  # it may be a stall that a gap cut short
            is_sure[start:stop] = np.ptp(lags[start:stop]) < 2 * clear_s
        lags[start:stop] = _without_stalls(lags[start:stop], clear_s, period_s)
    levels = [_block_medians(lags[a:b], block) for a, b in _segments(breaks, len(stamps))]
    noise_s = _robust_sd(np.concatenate([np.diff(each) for each in levels])) / np.sqrt(2)
    # Where blocks are too few to show it, their noise is no less than that of their samples' mean.
    noise_s = max(noise_s, jitter_s / np.sqrt(block))

    drift = _common_slope(levels) / block
    if clear_s > _SMALLEST_GAP * unit_s:
        waiting = _segments(breaks, len(stamps))
        while waiting:
            start, stop = waiting.pop()
            level = lags[start:stop] - drift * counts[start:stop]
            if step := _hidden_step(level, block, noise_s, _SMALLEST_GAP * unit_s):
                sample, margin = start + step[0], step[1]
                breaks.add(sample)
                is_sure[max(0, sample - margin) : sample + margin] = False
                waiting += [(start, sample), (sample, stop)]

    segments = _segments(breaks, len(stamps))
    drift = _common_slope([_block_medians(lags[a:b], block) for a, b in segments]) / block
    width = max(_FEWEST_BLOCKS, round((noise_s / (0.15 * unit_s)) ** 2) | 1)
    times_s = (period_s + drift) * counts
    for start, stop in segments:
        smooth = _smooth(lags[start:stop] - drift * counts[start:stop], block, width)
        times_s[start:stop] += smooth
        is_sure[start:stop] &= noise_s / np.sqrt((stop - start) / block) < 0.35 * unit_s
        is_sure[start + 1 : stop] &= np.abs(np.diff(smooth)) < period_s / 4
    # Many small losses look like a slow clock, except that most stamps still come at the full rate.
    intervals = np.diff(stamps) / period_s
    if np.median(intervals) < 0.99 and _robust_sd(intervals) < 0.1:
        is_sure &= np.abs(times_s - stamps) < 1.5 * unit_s
    return SampleTimes(times_s, segments, is_sure, _rate_hz(times_s, segments) or 1 / period_s)


def _segments(breaks: set[int], n_samples: int) -> list[tuple[int, int]]:
    return list(pairwise(sorted({0, *breaks, n_samples})))


def _robust_sd(values: Array) -> float:
    """Return an SD that outliers do not move."""
    return _MAD_TO_SD * float(np.median(np.abs(values - np.median(values)))) if len(values) else 0


def _unchunked(stamps: Array) -> Array:
    """Where a chunk's samples were all stamped on arrival, count back from the last of them."""
    intervals = np.diff(stamps)
    usual_s = np.percentile(intervals, 99.5)
    ends = np.append(np.flatnonzero(np.abs(intervals) > 0.005 * usual_s), len(intervals))
    if len(ends) > 0.6 * len(stamps) or len(ends) < 3:
        return stamps
    counts = np.arange(len(stamps))
    period_s = _typical_period_s(np.interp(counts, ends, stamps[ends]))
    last = ends[np.searchsorted(ends, counts)]
    return stamps[last] - period_s * (last - counts)


def _typical_period_s(stamps: Array) -> float:
    """Return the time between samples, judged over spans too short for most to hold a gap."""
    apart = min(len(stamps) // 2, 256)
    rough_s = max(float(np.median(stamps[apart:] - stamps[:-apart])) / apart, 1e-6)
    apart = int(np.clip(round(0.25 / rough_s), 1, len(stamps) // 2))
    return max(float(np.median(stamps[apart:] - stamps[:-apart])) / apart, 1e-6)


def _block_medians(lags: Array, block: int) -> Array:
    whole = len(lags) // block * block
    medians = np.median(lags[:whole].reshape(-1, block), axis=1)
    return medians if whole == len(lags) else np.append(medians, np.median(lags[whole:]))


def _clear_steps(lags: Array, smallest_s: float, period_s: float) -> Indices:
    """Return the samples from which the least lag is higher, or lower, than it was."""
    half = max(1, round(_LONGEST_STALL_S / 2 / period_s))
    ahead = minimum_filter1d(lags, 2 * half + 1, mode="nearest", origin=-half)
    behind = minimum_filter1d(lags, 2 * half + 1, mode="nearest", origin=half)
    rises, falls = np.diff(ahead), -np.diff(behind)
    # At the very ends, a late chunk has no neighbour to show it up.
    n_edge = max(1, round(_BLOCK_S / period_s))
    rises[-n_edge:][rises[-n_edge:] < _BLOCK_S] = 0
    falls[:n_edge][falls[:n_edge] < _BLOCK_S] = 0
    return np.flatnonzero(np.maximum(rises, falls) > smallest_s) + 1


def _without_stalls(lags: Array, longest_s: float, period_s: float) -> Array:
    """Give samples that were held up, and then caught up, the lag of those around them."""
    floor = grey_opening(lags, max(1, round(_LONGEST_STALL_S / period_s)) | 1, mode="nearest")
    return np.where(lags - floor > 2 * longest_s, floor + np.median(lags - floor), lags)


def _hidden_step(
    lags: Array, block: int, noise_s: float, smallest_s: float
) -> tuple[int, int] | None:
    """Return the sample of a step that only many stamps together show, and its margin of error."""
    levels = pd.Series(_block_medians(lags, block)[: len(lags) // block])
    for width in _STEP_WIDTHS:
        if len(levels) < 2 * width:
            break
        medians = levels.rolling(width).median()
        before, after = medians.shift(1), medians.shift(1 - width)
        steps = after - before
        if len(levels) > 6 * width:  # what is left of the clock's drift
            steps -= steps.median()
        place = int(steps.abs().idxmax())
        if abs(steps[place]) > max(smallest_s, 7 * noise_s * np.sqrt(np.pi / width)):
            first, middle = (place - width) * block, (before[place] + after[place]) / 2
            sides = np.sign((lags[first : (place + width) * block] - middle) * steps[place])
            return first + 1 + int(np.cumsum(sides)[:-1].argmin()), width * block // 6
    return None


def _common_slope(levels: list[Array]) -> float:
    """Return the slope of parallel lines through each segment's levels."""
    centred = [np.arange(len(each)) - (len(each) - 1) / 2 for each in levels]
    products = sum(x @ y for x, y in zip(centred, levels, strict=True))
    return float(products / max(sum(x @ x for x in centred), 1e-9))


def _smooth(lags: Array, block: int, width: int) -> Array:
    """Return a running median of `width` blocks, which keeps steps and follows slow changes."""
    n_blocks = max(1, len(lags) // block)
    levels = pd.Series(_block_medians(lags, block)[:n_blocks])
    smooth = levels.rolling(width, center=True, min_periods=1).median()
    return np.interp(np.arange(len(lags)), (np.arange(n_blocks) + 0.5) * block - 0.5, smooth)


def _rate_hz(times_s: Array, segments: list[tuple[int, int]]) -> float | None:
    intervals = [(b - a - 1, _common_slope([times_s[a:b] - times_s[a]])) for a, b in segments]
    duration_s = sum(n * period_s for n, period_s in intervals)
    return sum(n for n, _ in intervals) / duration_s if duration_s > 0 else None
