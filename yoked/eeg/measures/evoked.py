"""Evoked potentials: each trial's mean voltage in a window, and each condition's wave."""

from collections.abc import Sequence

import mne
import numpy as np
import pandas as pd

from yoked.eeg.arrays import Array
from yoked.eeg.cleaning.epochs import Measures, group_epochs, group_means
from yoked.eeg.measures.definitions import RESPONSE, Potential, is_response
from yoked.eeg.measures.regions import Locked, by_lock, epochs_of, own_count, sides_of, voltages
from yoked.eeg.measures.wavelets import time_grid
from yoked.eeg.settings import DEFAULTS, EegSettings


def evoked_potentials(
    epochs: mne.BaseEpochs,
    *,
    by: Sequence[str] = (),
    at_response: mne.BaseEpochs | None = None,
    settings: EegSettings = DEFAULTS,
    locked: Locked | None = None,
) -> Measures:
    """Measure each potential, such as `vn_uv`, against each trial's own voltage baseline.

    With the same trials locked to the response, it also gives slopes, as `cpp_slope_uv_per_s`.
    `locked` holds them cut at any other `locked_to`.
    """
    locked = by_lock(epochs, at_response, locked)
    trials: dict[str, pd.Series] = {}
    conditions: dict[str, pd.Series] = {}
    courses = {}

    def keep(
        measure: Potential, cut: mne.BaseEpochs, column: str, values: Array, waves: Array
    ) -> pd.DataFrame:
        """Store single trials and their means, and return each condition's wave."""
        index, members = group_epochs(cut, by)
        trials[column] = pd.Series(values, cut.selection)
        if measure.side_column:
            sides = sides_of(measure, cut, by)
            trials[column] = trials[column].where(sides.has_side)
            conditions[column] = pd.Series(sides.weights @ values, index)
            return pd.DataFrame(sides.weights @ waves, index)
        conditions[column] = pd.Series(group_means(members, values), index)
        return pd.DataFrame(group_means(members, waves), index)

    def shown(
        cut: mne.BaseEpochs, waves: pd.DataFrame, span_s: tuple[float, float]
    ) -> pd.DataFrame:
        at_s = time_grid(span_s)
        return pd.DataFrame(_at(cut, waves.to_numpy(), at_s), waves.index, at_s)

    for name, measure in settings.potentials.items():
        if (found := epochs_of(measure, locked)) is None:
            continue
        (own, before), (start_s, end_s) = found, measure.window_s
        baseline = _mean(before, _waves(measure, before), measure.baseline_s, measure.step_s)
        waves = _waves(measure, own) - baseline[np.searchsorted(before.selection, own.selection)]
        amplitudes = _mean(own, waves, measure.window_s, measure.step_s)[:, 0]
        span_s = min(measure.baseline_s[0], start_s), min(max(1.0, end_s), settings.epoch_s[1])
        if is_response(measure.locked_to):
            span_s = min(-0.6, start_s - 0.1), max(0.2, end_s + 0.1)
        courses[name] = shown(own, keep(measure, own, measure.column, amplitudes, waves), span_s)
        conditions |= own_count(measure, own, by)
        if measure.peak:
            peaks_s = [measure.find_peak(wave)[0] for _, wave in courses[name].iterrows()]
            conditions[measure.peak_column] = pd.Series(peaks_s, courses[name].index)
        if measure.has_response_window and measure.response_s and (cut := locked.get(RESPONSE)):
            rows = np.searchsorted(before.selection, cut.selection)
            waves, rise = _waves(measure, cut) - baseline[rows], time_grid(measure.response_s)
            slopes = np.polyfit(rise, _at(cut, waves, rise).T, 1)[0]
            means = keep(measure, cut, measure.slope_column, slopes, waves)
            courses[f"{name}_response"] = shown(
                cut, means, (min(-0.6, rise[0]), max(0.2, rise[-1]))
            )
    return Measures(pd.DataFrame(trials), pd.DataFrame(conditions), courses)


def _waves(measure: Potential, epochs: mne.BaseEpochs) -> Array:
    """Return (trials, times): the region's mean, or contralateral minus ipsilateral."""
    data = voltages(measure, epochs)
    if not measure.side_column:
        return data.mean(axis=1)
    halves = data[:, ::2].mean(axis=1), data[:, 1::2].mean(axis=1)
    return np.subtract(*sides_of(measure, epochs, ()).contra_and_ipsi(*halves))


def _mean(
    epochs: mne.BaseEpochs, waves: Array, span_s: tuple[float, float], step_s: float
) -> Array:
    return _at(epochs, waves, time_grid(span_s, step_s)).mean(axis=1, keepdims=True)


def _at(epochs: mne.BaseEpochs, waves: Array, at_s: Array) -> Array:
    """Interpolate waves at times that are the same for every sampling rate."""
    times = epochs.times
    return np.array([np.interp(at_s, times, wave) for wave in waves]).reshape(-1, len(at_s))
