"""From a timeline's sounds to one buffer at the right level, which is never clipped."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from yoked.core.events import Event
from yoked.lab.rig import SoundSettings
from yoked.lab.settings import SessionSettings
from yoked.stimuli.tones import tone_sequence
from yoked.support.errors import YokedError

REFERENCE_HZ = 1000
REFERENCE_DBFS = -20.0
"""The peak level, against full scale, of the tone that a rig's `reference_db_spl` measures."""
STARTING_DBFS = -30.0

# ISO 226:2003, table 1: frequency, exponent of loudness, transfer function (dB), threshold (dB).
# Rows under 63 Hz are left out: their boost would lift a ramp's splatter above the tone itself.
_HZ, _EXPONENT, _TRANSFER_DB, _THRESHOLD_DB = np.array(
    [
        (63, 0.409, -13.0, 37.5), (80, 0.387, -10.3, 31.5), (100, 0.367, -8.1, 26.5),
        (125, 0.349, -6.2, 22.1), (160, 0.330, -4.5, 17.9), (200, 0.315, -3.1, 14.4),
        (250, 0.301, -2.0, 11.4), (315, 0.288, -1.1, 8.6), (400, 0.276, -0.4, 6.2),
        (500, 0.267, 0.0, 4.4), (630, 0.259, 0.3, 3.0), (800, 0.253, 0.5, 2.2),
        (1000, 0.250, 0.0, 2.4), (1250, 0.246, -2.7, 3.5), (1600, 0.244, -4.1, 1.7),
        (2000, 0.243, -1.0, -1.3), (2500, 0.243, 1.7, -4.2), (3150, 0.243, 2.5, -6.0),
        (4000, 0.242, 1.2, -5.4), (5000, 0.242, -2.1, -1.5), (6300, 0.245, -7.1, 6.0),
        (8000, 0.254, -11.2, 12.6), (10000, 0.271, -10.7, 13.9), (12500, 0.301, -3.1, 12.3),
    ]
).T  # fmt: skip


def equal_loudness_db(frequencies_hz: ArrayLike, phon: float) -> NDArray[np.float64]:
    """Return the level in dB SPL at which each tone is as loud as 1 kHz at `phon` dB SPL.

    >>> equal_loudness_db([100, 1000], 40).round(1).tolist()
    [64.4, 40.0]
    """
    at_threshold = (0.4 * 10 ** ((_THRESHOLD_DB + _TRANSFER_DB) / 10 - 9)) ** _EXPONENT
    loudness = 4.47e-3 * (10 ** (phon / 40) - 1.15) + at_threshold
    return _along_pitch(
        frequencies_hz, _HZ, 10 / _EXPONENT * np.log10(loudness) - _TRANSFER_DB + 94
    )


@dataclass
class Mixer:
    """Renders sounds for one rig and listener."""

    rig: SoundSettings
    settings: SessionSettings
    level_dbfs: float = STARTING_DBFS
    """The peak level of a full-scale 1 kHz tone. A calibrated rig fixes it."""

    def __post_init__(self) -> None:
        if self.rig.reference_db_spl is not None:
            above_reference = self.settings.level_db_spl - self.rig.reference_db_spl
            self.level_dbfs = REFERENCE_DBFS + above_reference

    @property
    def calibrated(self) -> bool:
        """Whether the level is known in dB SPL."""
        return self.rig.reference_db_spl is not None

    @property
    def reshapes(self) -> bool:
        """Whether pitches get different gains."""
        return self.settings.equal_loudness or bool(self.rig.response_hz)

    def mix(self, events: Sequence[Event], onsets: Sequence[float]) -> NDArray[np.float32] | None:
        """Return the events' sounds as one buffer at the listener's level; None if silent.

        It is one row, or if any of them is stereo has shape (samples, 2).
        """
        samples = self._unscaled(events, onsets)
        return None if samples is None else self.scaled(samples)

    def scaled(self, samples: NDArray[np.floating]) -> NDArray[np.float32]:
        """Bring full-scale samples to the listener's level."""
        self.refuse_clipping(-_decibels(np.abs(samples).max()))
        return (samples * 10 ** (self.level_dbfs / 20)).astype(np.float32)

    def headroom_db(self, events: Sequence[Event], onsets: Sequence[float]) -> float:
        """Return the highest `level_dbfs` at which these events do not clip."""
        samples = self._unscaled(events, onsets)
        return np.inf if samples is None else -_decibels(np.abs(samples).max())

    def refuse_clipping(self, headroom_db: float) -> None:
        """Raise if the level is above the headroom."""
        if (excess := self.level_dbfs - headroom_db) > 1e-6:
            raise YokedError(
                f"The sound would clip by {excess:.1f} dB. Lower level_db_spl in study.toml, or "
                "turn the amplifier up and measure the rig's reference_db_spl again."
            )

    def tone(self, frequency_hz: float, seconds: float) -> NDArray[np.float32]:
        """Return a full-scale tone."""
        rate = self.rig.rate_hz
        return tone_sequence([frequency_hz], rate, tone_s=seconds, gap_s=0, ramp_s=0.05)

    def describe(self) -> dict[str, object]:
        """Return what a journal records of the calibration."""
        return {
            "calibrated": self.calibrated,
            "measured": self.rig.measured,
            "level_db_spl": self.settings.level_db_spl if self.calibrated else None,
            "equal_loudness": self.settings.equal_loudness,
            "response_corrected": bool(self.rig.response_hz),
        }

    def _unscaled(
        self, events: Sequence[Event], onsets: Sequence[float]
    ) -> NDArray[np.float64] | None:
        rate = self.rig.rate_hz
        parts = [
            (round(onset * rate), part.reshape(len(part), -1))
            for event, onset in zip(events, onsets, strict=False)
            for stimulus in event.stimuli
            if (part := stimulus.samples(rate)) is not None
        ]
        if not parts:
            return None
        n_channels = max(part.shape[1] for _, part in parts)
        samples = np.zeros((max(start + len(part) for start, part in parts), n_channels))
        for start, part in parts:
            samples[start : start + len(part)] += part
        if self.reshapes:
            samples = np.column_stack([self._reshaped(channel) for channel in samples.T])
        return samples if n_channels == 2 else samples[:, 0]

    def _reshaped(self, samples: NDArray[np.float64]) -> NDArray[np.float64]:
        """Filter with zero phase, which moves no onset. Padding keeps the end from wrapping."""
        n_padded = fft.next_fast_len(len(samples) + self.rig.rate_hz // 10, real=True)
        frequencies = np.append(fft.rfftfreq(n_padded, 1 / self.rig.rate_hz), REFERENCE_HZ)
        gain_db = np.zeros(len(frequencies))
        if self.settings.equal_loudness:
            gain_db += equal_loudness_db(frequencies, self.settings.level_db_spl)
        if self.rig.response_hz:
            gain_db -= _along_pitch(frequencies, self.rig.response_hz, self.rig.response_db)
        gain = 10 ** ((gain_db[:-1] - gain_db[-1]) / 20)
        return fft.irfft(fft.rfft(samples, n_padded) * gain, n_padded)[: len(samples)]


def _along_pitch(hz: ArrayLike, known_hz: ArrayLike, known: ArrayLike) -> NDArray[np.float64]:
    return np.interp(np.log(np.maximum(hz, 1)), np.log(known_hz), np.asarray(known, float))


def _decibels(amplitude: float) -> float:
    return float(20 * np.log10(max(amplitude, 1e-12)))
