"""Cleaned epochs as a plain array, on times that are the same for every sampling rate."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from yoked.eeg.arrays import Array, Indices, Mask
from yoked.support.errors import YokedError

if TYPE_CHECKING:
    import mne


@dataclass(frozen=True)
class SingleTrials:
    """One recording's kept trials, in the order that they ran."""

    uv: Array
    """Shape (trials, channels, times)."""
    trials: pd.DataFrame
    """A row for each."""
    times_s: Array
    channels: list[str]

    def take(self, rows: Mask | Indices) -> "SingleTrials":
        """Return some of the trials."""
        trials = self.trials.iloc[rows].reset_index(drop=True)
        return SingleTrials(self.uv[rows], trials, self.times_s, self.channels)


def require_window(window_s: tuple[float, float], epoch_s: tuple[float, float], name: str) -> None:
    """Refuse a window that reaches outside the epoch. `name` is the setting's."""
    if window_s[0] < epoch_s[0] or window_s[1] > epoch_s[1]:
        raise YokedError(
            f"{name} runs from {window_s[0]:g} to {window_s[1]:g} s, and the epoch only from "
            f"{epoch_s[0]:g} to {epoch_s[1]:g} s. Shorten it, or lengthen epoch_s."
        )


def single_trials(
    epochs: "mne.BaseEpochs",
    *,
    window_s: tuple[float, float],
    rate_hz: float,
    baseline_s: tuple[float, float] | None,
) -> SingleTrials:
    """Return the EEG at the multiples of ``1 / rate_hz`` within a window.

    Each value is the mean over its own stretch of time, so a low rate smooths and does not alias
    much. Each trial's mean over `baseline_s` is subtracted, channel by channel.
    """
    sampled_s, step_s = epochs.times, 1 / epochs.info["sfreq"]
    require_window(window_s, (sampled_s[0] - 1e-6, sampled_s[-1] + 1e-6), "The window")
    first, last = math.ceil(window_s[0] * rate_hz - 1e-6), math.floor(window_s[1] * rate_hz + 1e-6)
    times_s, half_s = np.arange(first, last + 1) / rate_hz, max(1 / rate_hz, step_s) / 2
    if len(times_s) < 2:
        raise YokedError(f"At {rate_hz:g} Hz the window has under two points. Raise rate_hz.")
    weights = _overlaps(sampled_s, step_s, times_s - half_s, times_s + half_s)
    if baseline_s is not None:
        weights = weights - _overlaps(sampled_s, step_s, *np.array(baseline_s)[:, None])
    is_eeg = np.array(epochs.get_channel_types()) == "eeg"
    uv = (epochs.get_data(copy=False) @ (1e6 * weights))[:, is_eeg]
    trials = pd.DataFrame(index=range(len(uv))) if epochs.metadata is None else epochs.metadata
    channels = np.array(epochs.ch_names)[is_eeg].tolist()
    return SingleTrials(uv, trials.reset_index(drop=True), times_s, channels)


def _overlaps(sampled_s: Array, step_s: float, starts_s: Array, ends_s: Array) -> Array:
    """Return (samples, stretches): each sample's share in the mean over each stretch."""
    early, late = sampled_s[:, None] - step_s / 2, sampled_s[:, None] + step_s / 2
    overlaps = np.maximum(np.minimum(late, ends_s) - np.maximum(early, starts_s), 0)
    return overlaps / overlaps.sum(axis=0)
