"""When the light or the sound began after each trigger, from a photodiode's or microphone's trace.

Each trial is timed where it is half-way up, which noise moves least. The mean of all trials then
shows how long before that the rise begins, so that slow pixels do not add to the delay.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.signal import filtfilt, iirnotch

from yoked.eeg.arrays import Array, Indices, Mask
from yoked.support.errors import YokedError

SEARCH_S = (-0.03, 0.25)
FEWEST_EDGES = 8
_BASELINE_S = 0.1
"""Whole cycles of every hum, so that each can be fitted apart from the others."""
_HUM_HZ = (50, 60, 100, 120, 150, 180)
_SMOOTHING_S = 0.002
"""An SD that hides a backlight pulsed at 200 Hz or more, or trials would line up on its pulses."""
_SLOPE_SDS_S = (0.0025, 0.007)
_EDGE_S = 0.016
_BLUR = 0.75
"""Samples of a rise that are due to sampling and the amplifier's filter, not to the stimulus."""
_LEAST_SNR = 6
_MOST_SPREAD_S = 0.025


class NoEdges(YokedError):
    """A channel does not follow the triggers. The message completes "The channel ..."."""


@dataclass(frozen=True)
class Edges:
    """What a sensor saw after each of some triggers."""

    delays_s: Array
    """From each trigger to the start of the rise. NaN where there was none."""
    delay_s: float
    """Their mean, leaving out any that lie far from the rest."""
    half_rise_s: float
    """From the start of the rise until it is half-way up."""
    oscillates: bool
    """Whether it is a waveform, as of a sound, and not a step."""
    sign: int
    times_s: Array
    traces: Array
    """(triggers, times), upright and with a usual height of 1."""

    @property
    def is_found(self) -> Mask:
        """Mark the triggers that have an edge."""
        return np.isfinite(self.delays_s)

    @property
    def jitter_s(self) -> float:
        """The SD of all the delays."""
        return float(np.nanstd(self.delays_s, ddof=1))


def find_edges(
    signal: Array, rate_hz: float, samples: Indices, *, others: Indices | None = None
) -> Edges:
    """Time the edge after each trigger's sample, or raise `NoEdges`.

    `others` are the recording's other triggers. A channel that moves at the very moment of those
    too is picking up the trigger cable.

    >>> samples = 1000 * np.arange(1, 11)
    >>> light = np.arange(12_000) % 1000 // 12 == 1
    >>> round(find_edges(light.astype(float), 1000, samples).delay_s, 3)
    0.012
    """
    if len(samples) < FEWEST_EDGES:
        raise NoEdges(f"cannot be judged on fewer than {FEWEST_EDGES} trials")
    signal = np.nan_to_num(signal, nan=0, posinf=0, neginf=0)
    edges = _edges(signal, rate_hz, samples)
    if others is not None and len(others) >= FEWEST_EDGES and abs(edges.delay_s) < 1.5 / rate_hz:
        try:
            lag_s = _edges(signal, rate_hz, others).delay_s
        except NoEdges:
            return edges
        if abs(lag_s) < 1.5 / rate_hz:
            raise NoEdges("moves with every trigger at once, so it only picks up the trigger cable")
    return edges


def lit_durations(signal: Array, rate_hz: float, samples: Indices, edges: Edges) -> Array:
    """Return the time from each rise's steepest point to the next fall's; NaN if there is none."""
    signal = edges.sign * np.nan_to_num(signal - np.nanmedian(signal), posinf=0, neginf=0)
    for hz in (hz for hz in _HUM_HZ[:2] if hz < rate_hz / 2):
        signal = filtfilt(*iirnotch(hz, Q=hz, fs=rate_hz), signal)
    # The coarse slope finds the fall despite noise, and the fine one times it.
    fine, coarse = (
        gaussian_filter1d(signal, max(sd_s * rate_hz, 1), order=1) for sd_s in _SLOPE_SDS_S
    )
    reach = round(_EDGE_S * rate_hz)
    durations_s, ends = np.full(len(samples), np.nan), np.append(samples[1:], len(signal))
    for row in np.flatnonzero(edges.is_found):
        middle = samples[row] + round((edges.delays_s[row] + edges.half_rise_s) * rate_hz)
        start = max(0, middle - reach)
        rise = start + fine[start : middle + reach].argmax()
        after = coarse[rise : max(ends[row], rise + reach)]
        if after.min() < -0.3 * coarse[start : middle + reach].max():
            near = max(rise, rise + np.argmax(after < 0.7 * after.min()) - reach // 2)
            durations_s[row] = (near + fine[near : near + 2 * reach].argmin() - rise) / rate_hz
    return durations_s


def _edges(signal: Array, rate_hz: float, samples: Indices) -> Edges:
    start, stop = round((SEARCH_S[0] - _BASELINE_S) * rate_hz), round(SEARCH_S[1] * rate_hz)
    steps = np.arange(start, stop + round(0.04 * rate_hz))
    times_s, n_before = steps / rate_hz, round(_BASELINE_S * rate_hz)
    traces = signal.take(samples[:, None] + steps, mode="clip")
    if not np.ptp(traces):
        raise NoEdges("is flat")
    traces = _less_baseline(traces, times_s, n_before, rate_hz)
    if oscillates := _oscillates(traces, n_before, rate_hz):
        traces = np.abs(traces)
        traces -= traces[:, :n_before].mean(axis=1, keepdims=True)
    smooth = gaussian_filter1d(traces, max(_SMOOTHING_S * rate_hz, 0.7), axis=1)
    noise = np.median(smooth[:, :n_before].std(axis=1))
    smooth = smooth[:, n_before : stop - start]

    # An AC-coupled amplifier swings back as far, so it is the first swing that has the sign.
    heights = np.abs(smooth).max(axis=1)
    firsts = np.argmax(np.abs(smooth) > heights[:, None] / 2, axis=1)
    signs = np.sign(smooth[np.arange(len(smooth)), firsts])
    least = (0.05 if oscillates else 0.25) * np.quantile(heights, 0.9)  # sounds differ in level
    is_clear = heights > max(_LEAST_SNR * noise, least)
    sign = 1 if signs[is_clear].sum() >= 0 else -1
    heights = (sign * smooth).max(axis=1)
    is_found = is_clear & (signs == sign) & (firsts > 0)
    middles_s = np.full(len(samples), np.nan)
    for row in np.flatnonzero(is_found):
        middles_s[row] = times_s[n_before] + _half_way(sign * smooth[row] / heights[row]) / rate_hz
    is_found = np.isfinite(middles_s)
    if is_found.sum() < max(FEWEST_EDGES, 0.8 * is_clear.sum()):
        raise NoEdges(f"shows no clear edge within {SEARCH_S[1]:g} s of the triggers")
    offsets_s = np.abs(middles_s - np.median(middles_s[is_found]))
    if (spread_s := 1.48 * np.median(offsets_s[is_found])) > _MOST_SPREAD_S:
        raise NoEdges("changes at no steady time after the triggers")

    upright = sign * traces
    scaled = upright[is_found] / heights[is_found, None]
    foot_s, half_s = _mean_rise(scaled, times_s, middles_s[is_found])
    half_rise_s = max(0.0, half_s - foot_s - _BLUR / rate_hz)
    delays_s = middles_s + half_s - half_rise_s
    usual = delays_s[offsets_s <= max(4 * spread_s, 1.5 / rate_hz)]
    upright /= np.median(heights[is_found])
    return Edges(delays_s, float(usual.mean()), half_rise_s, oscillates, sign, times_s, upright)


def _less_baseline(traces: Array, times_s: Array, n_before: int, rate_hz: float) -> Array:
    """Take out the level and the hum that come before the edge. A filter would ring instead."""
    phases = 2 * np.pi * np.outer(times_s, [hz for hz in _HUM_HZ if hz < 0.48 * rate_hz])
    trend = np.minimum(times_s, times_s[n_before])
    design = np.column_stack([np.ones(len(times_s)), trend, np.cos(phases), np.sin(phases)])
    traces = traces - traces[:, :1]
    return traces - (design @ np.linalg.lstsq(design[:n_before], traces[:, :n_before].T)[0]).T


def _oscillates(traces: Array, n_before: int, rate_hz: float) -> bool:
    size, level = uniform_filter1d([np.abs(traces), traces], max(1, round(0.02 * rate_hz)))
    gains = size.max(axis=1) - size[:, :n_before].mean(axis=1)
    return bool(np.abs(level).max(axis=1).sum() < gains.sum() / 2)


def _half_way(trace: Array) -> float:
    """Return where a trace of height 1 passes a half on its first way up, in samples."""
    below = np.flatnonzero(trace[: np.argmax(trace > 0.7)] < 0.5)
    if not len(below):
        return np.nan
    last = below[-1]
    return float(last + (0.5 - trace[last]) / (trace[last + 1] - trace[last]))


def _mean_rise(traces: Array, times_s: Array, middles_s: Array) -> tuple[float, float]:
    """Return the mean rise's foot, on its line through 10% and 40%, and where it passes a half."""
    grid_s = np.arange(-0.06, 0.03, min(1e-4, (times_s[1] - times_s[0]) / 4))
    each = zip(traces, middles_s, strict=True)
    mean = np.mean([np.interp(grid_s + middle, times_s, trace) for trace, middle in each], axis=0)
    is_before = grid_s < -0.025
    mean -= np.polyval(np.polyfit(grid_s[is_before], mean[is_before], 1), np.minimum(grid_s, 0))
    levels = mean.max() * np.array([[0.1], [0.4], [0.5]])
    low_s, high_s, half_s = grid_s[np.argmax(~is_before & (mean > levels), axis=1)]
    return float(low_s - (high_s - low_s) / 3), float(half_s)
