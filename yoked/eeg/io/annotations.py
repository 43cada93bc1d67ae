"""The annotations that mark a recording's pauses, bad stretches and events."""

from itertools import pairwise

import mne
import numpy as np

BREAK = "EDGE boundary"
"""The annotation at which a recording was paused or restarted. MNE's filters stop there too."""


def segments(raw: mne.io.BaseRaw) -> list[tuple[int, int]]:
    """Return the first and one past the last sample of each segment between pauses."""
    breaks = annotation_samples(raw)[annotations_starting(raw, "edge")]
    limits = np.unique(np.clip([0, *breaks, raw.n_times], 0, raw.n_times)).tolist()
    return list(pairwise(limits))


def annotations_starting(raw: mne.io.BaseRaw, prefix: str) -> np.ndarray:
    """Mark the annotations that start with a lower-case prefix, whatever their own case."""
    return np.array([name.lower().startswith(prefix) for name in raw.annotations.description], bool)


def is_marker(annotation: str) -> bool:
    """Say whether an annotation marks an event, and not a pause or a bad stretch."""
    return not annotation.lower().startswith(("bad", "edge"))


def add_breaks(raw: mne.io.BaseRaw, times_s: np.ndarray) -> None:
    """Mark pauses, at times counted from the first sample stored."""
    raw.annotations.append(raw.first_time + times_s, np.zeros(len(times_s)), [BREAK] * len(times_s))


def annotation_samples(raw: mne.io.BaseRaw) -> np.ndarray:
    """Return the sample at which each annotation starts, counted from the first one stored."""
    return np.rint((raw.annotations.onset - raw.first_time) * raw.info["sfreq"]).astype(int)
