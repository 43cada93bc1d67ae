"""Sounds, from a function or a file. They start with their event."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from yoked.core.stimuli.files import FileStimulus
from yoked.core.stimuli.kind import Stimulus, require, require_numbers

CHECKED_RATE_HZ = 48_000


@dataclass(frozen=True)
class Sound(Stimulus):
    """A sound. ``render(rate_hz)`` gives samples within ±1: one row, or columns left and right."""

    render: Callable[[int], NDArray[np.floating]]

    hashed_fields = ()
    is_seen = False
    is_recorded = True

    def check(self) -> None:
        require(
            callable(self.render),
            "A Sound takes a function, as in lambda rate_hz: samples. For a file, use "
            "yk.SoundFile.",
        )

    def rendered(self, update: int) -> NDArray[np.float64]:
        samples = self.samples(CHECKED_RATE_HZ)
        peak = np.abs(samples).max()
        require(peak <= 1, f"The sound would clip: it reaches {peak:.4g}, and must stay within ±1.")
        return samples

    def samples(self, rate_hz: int) -> NDArray[np.float64]:
        samples = np.asarray(self.render(rate_hz), float)
        require(
            samples.ndim and samples.shape[1:] in ((), (2,)) and samples.size,
            f"A Sound must render one row of samples, not shape {samples.shape}. For stereo, give "
            "shape (samples, 2), as np.column_stack([left, right]) does.",
        )
        require(np.isfinite(samples).all(), "The sound has samples that are not numbers.")
        return samples


@dataclass(frozen=True)
class SoundFile(FileStimulus):
    """A mono or stereo recording, resampled to the rig's rate.

    Parameters
    ----------
    path
        From the folder of the task's own file, as in ``"words/cat.wav"``.
    gain_db
        Added to its level.
    """

    _: KW_ONLY
    gain_db: float = 0.0

    hashed_fields = ("path",)
    is_seen = False

    def check(self) -> None:
        require_numbers(self, "gain_db")

    def rendered(self, update: int) -> NDArray[np.float64]:
        # Decoding and resampling can overshoot ±1, which the mixer's headroom allows for.
        return self.samples(CHECKED_RATE_HZ)

    def samples(self, rate_hz: int) -> NDArray[np.float64]:
        samples = self._read(_read_sound, "a mono or stereo WAV", rate_hz)
        return samples * 10 ** (self.gain_db / 20)


def _read_sound(path: Path, rate_hz: int) -> NDArray[np.float64]:
    import soundfile
    from scipy.signal import resample_poly

    samples, stored_hz = soundfile.read(path)
    if samples.shape[1:] not in ((), (2,)):
        raise ValueError(f"it has {samples.shape[1]} channels")
    if not samples.size or not np.isfinite(samples).all():
        raise ValueError("it has no samples, or some that are not numbers")
    return resample_poly(samples, rate_hz, stored_hz, window=("kaiser", 9.0))
