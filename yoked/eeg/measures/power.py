"""Alpha and theta of single trials and conditions, and whole-head time-frequency maps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import mne
import numpy as np
import pandas as pd

from yoked.eeg.arrays import Array, Mask
from yoked.eeg.cleaning.epochs import Measures, group_epochs, group_means, region_uv
from yoked.eeg.measures.wavelets import MAP_STEP_S, Wavelets, decibels, frequencies, time_grid
from yoked.eeg.settings import DEFAULTS, Band, EegSettings


class _Power(NamedTuple):
    """Power by trial and by condition, with one column for each time."""

    trials: Array
    conditions: Array


def band_power(
    epochs: mne.BaseEpochs,
    *,
    by: Sequence[str] = (),
    at_response: mne.BaseEpochs | None = None,
    settings: EegSettings = DEFAULTS,
) -> Measures:
    """Measure alpha and theta, total and induced, against the baseline pooled over all trials.

    Power is averaged over channels, frequencies, time and trials before it is turned into dB.

    Parameters
    ----------
    epochs
        Locked to the target.
    by
        Columns of the metadata. A single trial's induced power has the evoked potential of its
        level of the first one removed.
    at_response
        The same trials locked to the response, which adds the columns ``*_response*_db``.
    settings
        Bands, regions, windows and wavelets.

    Returns
    -------
    Measures
        Columns such as `alpha_db`, `alpha_induced_db` and `alpha_baseline_db`; conditions also
        have `alpha_pooled_db`, the baseline itself in dB re 1 µV²/Hz. Courses are ratios.
    """
    trials: dict[str, pd.Series] = {}
    conditions: dict[str, pd.Series] = {}
    courses = {}

    def add_mean(
        column: str, locked: mne.BaseEpochs, power: _Power, base: float, n_times: int | None = None
    ) -> None:
        """Add the mean over the first `n_times`, as a multiple of the pooled baseline."""
        index = group_epochs(locked, by)[0]
        trials[column] = pd.Series(power.trials[:, :n_times].mean(1) / base, locked.selection)
        conditions[column] = pd.Series(power.conditions[:, :n_times].mean(1) / base, index)

    for name, band in settings.bands.items():
        if region_uv(epochs[:1], band.channels) is None:
            continue
        baselines = _total_and_induced(epochs, by, band, time_grid(settings.baseline_s), settings)
        pooled = [
            float(np.nanmean(each.trials)) if np.isfinite(each.trials).any() else np.nan
            for each in baselines
        ]
        add_mean(f"{name}_baseline_db", epochs, baselines[0], pooled[0])
        conditions[f"{name}_pooled_db"] = pd.Series(pooled[0], group_epochs(epochs, by)[0])
        locks = {name: (epochs, band.window_s)}
        if at_response is not None:
            locks[f"{name}_response"] = (at_response, settings.response_s)
        for stem, (locked, window_s) in locks.items():
            window, course = time_grid(window_s), _map_times(locked, settings)
            found = _total_and_induced(locked, by, band, np.append(window, course), settings)
            index, n = group_epochs(locked, by)[0], len(window)
            for measure, power, base in zip((stem, f"{stem}_induced"), found, pooled, strict=True):
                add_mean(f"{measure}_db", locked, power, base, n)
                courses[measure] = pd.DataFrame(power.conditions[:, n:] / base, index, course)
    return Measures(decibels(pd.DataFrame(trials)), decibels(pd.DataFrame(conditions)), courses)


def _total_and_induced(
    epochs: mne.BaseEpochs, by: Sequence[str], band: Band, at_s: Array, settings: EegSettings
) -> tuple[_Power, _Power]:
    data = region_uv(epochs, band.channels)
    assert data is not None
    wavelets = _wavelets(epochs, band.hz, settings)
    index, members = group_epochs(epochs, by)
    evoked, counts = group_means(members, data), members.sum(axis=1)
    # Subtracting the mean of n trials also removes 1/n of their noise, so that is restored.
    correction = np.where(counts > 1, counts / np.maximum(counts - 1, 1), np.nan)
    own = members & (index.get_level_values(0) == (by or ["trials"])[0])[:, None]
    residuals = data - np.tensordot(own.T, evoked, 1)
    total, residual, locked = np.split(
        wavelets.trial_power(np.concatenate([data, residuals, evoked]), at_s),
        [len(data), 2 * len(data)],
    )
    means = group_means(members, total)
    own_correction = np.where(own, correction[:, None], 0).sum(axis=0) + ~own.any(axis=0)
    induced = _Power(residual * own_correction[:, None], (means - locked) * correction[:, None])
    return _Power(total, means), induced


@dataclass(frozen=True)
class Maps:
    """Mean power in µV²/Hz, shaped (conditions, channels, frequencies, times)."""

    power: Array
    baseline: Array
    """Shape (channels, frequencies): pooled over all trials."""
    conditions: list[str]
    n_trials: list[int]
    info: mne.Info
    frequencies_hz: Array
    times_s: Array

    def tfr(self, condition: str) -> "mne.time_frequency.AverageTFRArray":
        """Return one condition as MNE's object, in dB against the pooled baseline."""
        place = self.conditions.index(condition)
        db = decibels(self.power[place] / self.baseline[..., None])
        return mne.time_frequency.AverageTFRArray(
            self.info, db, self.times_s, self.frequencies_hz, nave=self.n_trials[place]
        )


def condition_maps(
    epochs: mne.BaseEpochs, *, by: str | None = None, settings: EegSettings = DEFAULTS
) -> Maps:
    """Map total power at every channel, for each level of one column of the metadata."""
    index, members = group_epochs(epochs, [by] if by else [])
    data = np.multiply(epochs.get_data(copy=False), 1e6, dtype=np.float32)
    times_s = _map_times(epochs, settings)
    wavelets = _wavelets(epochs, settings.frequencies_hz, settings)
    power = wavelets.mean_power(data, np.vstack([members, np.ones(len(data), bool)]), times_s)
    before = np.isin(times_s, time_grid(settings.baseline_s, MAP_STEP_S))
    return Maps(
        power[:-1],
        power[-1][..., before].mean(axis=-1),
        index.get_level_values(1).tolist(),
        members.sum(axis=1).tolist(),
        epochs.info,
        frequencies(settings.frequencies_hz),
        times_s,
    )


def region_maps(
    epochs: mne.BaseEpochs, band: Band, members: Mask, settings: EegSettings = DEFAULTS
) -> Array | None:
    """Return (groups, frequencies, times): a region's mean power in each group of epochs."""
    if (data := region_uv(epochs, band.channels)) is None:
        return None
    wavelets = _wavelets(epochs, settings.frequencies_hz, settings)
    return wavelets.mean_power(data, members, _map_times(epochs, settings)).mean(axis=1)


def _wavelets(epochs: mne.BaseEpochs, hz: tuple[float, float], settings: EegSettings) -> Wavelets:
    return Wavelets(hz, epochs.info["sfreq"], epochs.tmin, settings.cycles_per_hz)


def _map_times(epochs: mne.BaseEpochs, settings: EegSettings) -> Array:
    """Return the times that the wavelets can reach, alike for every sampling rate."""
    spans = (settings.epoch_s, settings.response_epoch_s, (epochs.tmin, epochs.tmax))
    slack = 1.001 / epochs.info["sfreq"]
    start, end = next(s for s in spans if np.allclose(s, spans[-1], rtol=0, atol=slack))
    return time_grid(
        (max(start, epochs.tmin) + settings.reach_s, min(end, epochs.tmax) - settings.reach_s),
        MAP_STEP_S,
    )
