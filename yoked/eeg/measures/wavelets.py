"""Morlet power of plain arrays, worked out only at the times that are asked for.

Each time point costs one matrix product for all trials, channels and frequencies. A wavelet is
centred exactly on its time, even between samples, so recordings at any sampling rate share one time
axis. Power is a density, in the data's unit squared per hertz, so it does not grow with the rate.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from yoked.eeg.arrays import Array, Mask
from yoked.eeg.settings import DEFAULTS, REACH_PER_CYCLE, EegSettings
from yoked.support.errors import YokedError

WINDOW_STEP_S = 1 / 128
MAP_STEP_S = 1 / 32
SPECTRUM_HZ = np.arange(1, 40.1, 0.5)
"""Where every spectrum is given, whatever the sampling rate."""


def time_grid(span_s: tuple[float, float], step_s: float = WINDOW_STEP_S) -> Array:
    """Return the multiples of a step that lie in a span, its ends included."""
    first, last = math.ceil(span_s[0] / step_s - 1e-9), math.floor(span_s[1] / step_s + 1e-9)
    return np.arange(first, last + 1) * step_s


def frequencies(span_hz: tuple[float, float]) -> Array:
    """Return a band's frequencies, in steps of 1 Hz."""
    return np.arange(span_hz[0], span_hz[1] + 1e-9)


def decibels(ratio: Any) -> Any:
    """Return power ratios in dB: a number, an array or a table."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return 10 * np.log10(ratio)


@dataclass(frozen=True)
class Wavelets:
    """Zero-mean Morlet wavelets for data whose first sample lies at `start_s`."""

    span_hz: tuple[float, float]
    rate_hz: float
    start_s: float
    cycles_per_hz: float = DEFAULTS.cycles_per_hz

    def power_at(self, data: Array, at_s: Array) -> Iterator[Array]:
        """Yield the power at each time, shaped as `data` with frequencies in place of time."""
        if self.span_hz[1] >= self.rate_hz / 2:
            raise YokedError(
                f"Power at {self.span_hz[1]:g} Hz needs more than {2 * self.span_hz[1]:g} samples "
                f"a second, and there are {self.rate_hz:g}."
            )
        rows = np.ascontiguousarray(data, np.float32).reshape(-1, data.shape[-1])
        for time_s in at_s:
            centre = round((time_s - self.start_s) * self.rate_hz, 6)
            first, kernel = _kernel(
                self.span_hz, self.rate_hz, self.cycles_per_hz, round(centre % 1, 6)
            )
            first += math.floor(centre)
            if first < 0 or first + len(kernel) > rows.shape[1]:
                reach = REACH_PER_CYCLE * self.cycles_per_hz
                raise YokedError(
                    f"Wavelets from {self.span_hz[0]:g} Hz up reach {reach:.2f} s each way, so the "
                    f"data must run from {at_s[0] - reach:.2f} to {at_s[-1] + reach:.2f} s."
                )
            parts = rows[:, first : first + len(kernel)] @ kernel
            np.square(parts, out=parts)
            yield (parts[:, ::2] + parts[:, 1::2]).reshape(*data.shape[:-1], parts.shape[1] // 2)

    def trial_power(self, data: Array, at_s: Array) -> Array:
        """Return (trials, times): the mean over frequencies and any channels."""
        means = [power.reshape(len(data), -1).mean(axis=1) for power in self.power_at(data, at_s)]
        return np.stack(means, axis=1, dtype=float)

    def mean_power(self, data: Array, groups: Mask, at_s: Array) -> Array:
        """Return (groups, channels, frequencies, times): the mean over each group's trials."""
        weights = (groups / groups.sum(axis=1, keepdims=True)).astype(np.float32)
        return np.stack([np.tensordot(weights, p, 1) for p in self.power_at(data, at_s)], axis=-1)


@lru_cache(maxsize=1024)
def _kernel(
    span_hz: tuple[float, float], rate_hz: float, cycles_per_hz: float, fraction: float
) -> tuple[int, Array]:
    """Return wavelets centred `fraction` of a sample after sample 0, and their first sample.

    Each frequency has two columns, real and imaginary, so that applying them is a real product.
    """
    reach = REACH_PER_CYCLE * cycles_per_hz * rate_hz
    samples = np.arange(math.ceil(fraction - reach), math.floor(fraction + reach) + 1)
    t, hz = (samples[:, None] - fraction) / rate_hz, frequencies(span_hz)
    sd_s = cycles_per_hz / (2 * np.pi)
    waves = np.exp(2j * np.pi * hz * t) - np.exp(-2 * (np.pi * hz * sd_s) ** 2)
    waves *= np.exp(-0.5 * (t / sd_s) ** 2)
    waves *= np.sqrt(2 / rate_hz) / np.linalg.norm(waves, axis=0)
    return int(samples[0]), waves.astype(np.complex64).view(np.float32)


def array_band_power(
    signal: Array,
    *,
    rate_hz: float,
    start_s: float,
    at_s: Array | None = None,
    settings: EegSettings = DEFAULTS,
) -> dict[str, Array]:
    """Return each trial's power in each band as a multiple of the pooled baseline.

    Average trials first, then take `decibels`. It needs no MNE, so it serves a network's field
    potential as it does a recording.

    Parameters
    ----------
    signal
        Shape (trials, times) or (trials, channels, times). It must extend `settings.reach_s`
        beyond the baseline and the windows.
    rate_hz, start_s
        The sampling rate, and the first sample's time from the target.
    at_s
        Gives time courses, (trials, times), in place of each band's mean over its window.
    settings
        The bands, windows, baseline and wavelets.

    Examples
    --------
    >>> times = np.arange(-100, 200) / 100
    >>> doubling = np.sin(2 * np.pi * 10 * times) * np.where(times < 0, 1, 2)
    >>> power = array_band_power(doubling[None], rate_hz=100, start_s=-1)
    >>> decibels(power["alpha"]).round(1)
    array([6.])
    """
    relative = {}
    for name, band in settings.mapped_bands.items():
        wavelets = Wavelets(band.band_hz, rate_hz, start_s, settings.cycles_per_hz)
        baseline = wavelets.trial_power(signal, time_grid(band.baseline_s)).mean()
        if at_s is None:
            relative[name] = (
                wavelets.trial_power(signal, time_grid(band.window_s)).mean(1) / baseline
            )
        else:
            relative[name] = wavelets.trial_power(signal, at_s) / baseline
    return relative
