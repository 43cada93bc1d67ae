"""The raw material of simulated recordings: coloured noise, slow changes and smooth bumps."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from yoked.eeg.arrays import Array


@dataclass(frozen=True)
class TimeAxis:
    """The sample times of a recording, on which signals are made."""

    n_samples: int
    rate_hz: float

    @cached_property
    def times_s(self) -> Array:
        return np.arange(self.n_samples) / self.rate_hz

    @cached_property
    def frequencies_hz(self) -> Array:
        """Those at which `noise` takes its amplitudes."""
        return fft.rfftfreq(
            2 * fft.next_fast_len(self.n_samples // 2 + 1, real=True), 1 / self.rate_hz
        )

    def noise(self, amplitudes: Array, n_signals: int, rng: np.random.Generator) -> Array:
        """Return Gaussian signals of unit variance with a given spectrum."""
        white = rng.standard_normal((n_signals, 2 * len(amplitudes)), np.float32).view(np.complex64)
        signals = fft.irfft(white * amplitudes.astype(np.float32))[:, : self.n_samples]
        return signals / signals.std(axis=1, keepdims=True)

    def slow(self, period_s: float, rng: np.random.Generator) -> Array:
        """Return a line through standard normal values that lie `period_s` apart."""
        knots_s = np.arange(-rng.random() * period_s, self.times_s[-1] + period_s, period_s)
        return np.interp(self.times_s, knots_s, rng.normal(size=len(knots_s)))

    def bumps(
        self, starts_s: ArrayLike, ends_s: ArrayLike, heights: ArrayLike, ramp_s: float
    ) -> Array:
        """Return the sum of plateaus that rise and fall along half a cosine."""
        signal = np.zeros(self.n_samples)
        for start, end, height in np.broadcast(starts_s, ends_s, heights):
            span = self.between(start, end)
            edge_s = np.minimum(self.times_s[span] - start, end - self.times_s[span])
            rise = np.minimum(edge_s / min(ramp_s, (end - start) / 2), 1)
            signal[span] += height * np.sin(np.pi / 2 * rise) ** 2
        return signal

    def between(self, start_s: float, end_s: float) -> slice:
        """Return the samples of a stretch."""
        return slice(*np.searchsorted(self.times_s, [start_s, end_s]))


def add_source(data: Array, pattern: Array, signal: Array) -> None:
    """Add a signal to every channel, in proportion to a pattern."""
    signal = signal.astype(np.float32)
    for channel, weight in zip(data, pattern.tolist(), strict=False):
        channel += weight * signal
