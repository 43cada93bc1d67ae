"""Sequences of pure tones."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def tone_sequence(
    frequencies_hz: Sequence[float], rate_hz: int, *, tone_s: float, gap_s: float, ramp_s: float
) -> NDArray[np.float32]:
    """Render sine tones of amplitude 1, with raised-cosine ramps, as one buffer.

    >>> len(tone_sequence([440, 880], 1000, tone_s=0.3, gap_s=0.1, ramp_s=0.01))
    700
    """
    n_tone, n_gap = round(tone_s * rate_hz), round(gap_s * rate_hz)
    time = np.arange(n_tone) / rate_hz
    from_edge = np.minimum(time, time[::-1])
    envelope = np.sin(np.pi / 2 * np.minimum(from_edge / ramp_s, 1)) ** 2
    tones = envelope * np.sin(2 * np.pi * np.outer(frequencies_hz, time))
    samples = np.pad(tones, ((0, 0), (0, n_gap))).ravel()
    return samples[: len(samples) - n_gap].astype(np.float32)
