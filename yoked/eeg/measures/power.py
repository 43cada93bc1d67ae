"""Band power of single trials and conditions, and whole-head time-frequency maps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import mne
import numpy as np
import pandas as pd

from yoked.eeg.arrays import Array, Mask
from yoked.eeg.cleaning.epochs import Measures, group_epochs, group_means, region_uv
from yoked.eeg.measures.definitions import HEMISPHERES, SIDES, BandPower
from yoked.eeg.measures.regions import Locked, by_lock, epochs_of, own_count, sides_of, voltages
from yoked.eeg.measures.wavelets import MAP_STEP_S, Wavelets, decibels, frequencies, time_grid
from yoked.eeg.settings import DEFAULTS, EegSettings
from yoked.support.results import shows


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
    locked: Locked | None = None,
) -> Measures:
    """Measure each band, total and induced, against the baseline pooled over all trials.

    Power is averaged over channels, frequencies, time and trials before it is turned into dB.

    Parameters
    ----------
    epochs
        Locked to the task's event.
    by
        Columns of the metadata. A single trial's induced power has the evoked potential of its
        level of the first one removed.
    at_response
        The same trials locked to the response, which adds the columns ``*_response*_db``.
    settings
        Bands, regions, windows and wavelets.
    locked
        The same trials cut at any other `locked_to`.

    Returns
    -------
    Measures
        Columns such as `alpha_db`, `alpha_induced_db` and `alpha_baseline_db`; conditions also
        have `alpha_pooled_db`, the baseline itself in dB re 1 µV²/Hz. Courses are ratios.
    """
    trials: dict[str, pd.Series] = {}
    conditions: dict[str, pd.Series] = {}
    counts: dict[str, pd.Series] = {}
    courses = {}

    def add_mean(
        column: str, locked: mne.BaseEpochs, power: _Power, base: float, n_times: int | None = None
    ) -> None:
        """Add the mean over the first `n_times`, as a multiple of the pooled baseline."""
        index = group_epochs(locked, by)[0]
        trials[column] = pd.Series(power.trials[:, :n_times].mean(1) / base, locked.selection)
        conditions[column] = pd.Series(power.conditions[:, :n_times].mean(1) / base, index)

    cuts = by_lock(epochs, at_response, locked)
    for name, band in settings.bands.items():
        if (found := epochs_of(band, cuts)) is None:
            continue
        own, before = found
        if band.side_column:
            powers = [_lateralised(before, by, band, time_grid(band.baseline_s), settings)]
        else:
            powers = [*_total_and_induced(before, by, band, time_grid(band.baseline_s), settings)]
        pooled = [
            float(np.nanmean(each.trials)) if np.isfinite(each.trials).any() else np.nan
            for each in powers
        ]
        if band.side_column:
            pooled = [1.0]
        add_mean(f"{name}_baseline_db", before, powers[0], pooled[0])
        if not band.side_column:
            conditions[f"{name}_pooled_db"] = pd.Series(pooled[0], group_epochs(before, by)[0])
        counts |= own_count(band, own, by)
        for pair in (band.courses[:2], band.courses[2:]):  # total, then induced
            if not pair or (cut := cuts.get(pair[0].locked_to)) is None:
                continue
            window, times_s = time_grid(pair[0].window_s), _map_times(cut, settings)
            at_s, index, n = np.append(window, times_s), group_epochs(cut, by)[0], len(window)
            if band.side_column:
                powers = [_lateralised(cut, by, band, at_s, settings, before, n)]
            else:
                powers = [*_total_and_induced(cut, by, band, at_s, settings)]
            for course, power, base in zip(pair, powers, pooled, strict=True):
                add_mean(f"{course.name}_db", cut, power, base, n)
                courses[course.name] = pd.DataFrame(power.conditions[:, n:] / base, index, times_s)
    table = decibels(pd.DataFrame(conditions)).assign(**counts)
    return Measures(decibels(pd.DataFrame(trials)), table, courses)


def _lateralised(
    epochs: mne.BaseEpochs,
    by: Sequence[str],
    band: BandPower,
    at_s: Array,
    settings: EegSettings,
    before: mne.BaseEpochs | None = None,
    n_window: int | None = None,
) -> _Power:
    """Return contralateral over ipsilateral power, with each hemisphere against its own baseline.

    The first `n_window` times are averaged before the ratio is taken.
    """

    def hemispheres(cut: mne.BaseEpochs, times_s: Array) -> list[Array]:
        data, wavelets = voltages(band, cut), _wavelets(cut, band.band_hz, settings)
        return [wavelets.trial_power(data[:, first::2], times_s) for first in (0, 1)]

    baselines = hemispheres(before or epochs, time_grid(band.baseline_s))
    left, right = (p / b.mean() for p, b in zip(hemispheres(epochs, at_s), baselines, strict=True))
    for power in (left, right):
        power[:, :n_window] = power[:, :n_window].mean(axis=1, keepdims=True)
    sides = sides_of(band, epochs, by)
    contra, ipsi = sides.contra_and_ipsi(left, right)
    ratios = np.where(sides.has_side[:, None], contra / ipsi, np.nan)
    return _Power(ratios, (sides.weights @ contra) / (sides.weights @ ipsi))


def _total_and_induced(
    epochs: mne.BaseEpochs, by: Sequence[str], band: BandPower, at_s: Array, settings: EegSettings
) -> tuple[_Power, _Power]:
    data, wavelets = voltages(band, epochs), _wavelets(epochs, band.band_hz, settings)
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


@shows("table")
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

    @property
    def table(self) -> pd.DataFrame:
        """A row a condition, with its number of trials."""
        return pd.DataFrame({"condition": self.conditions, "n_trials": self.n_trials})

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
    epochs: mne.BaseEpochs, band: BandPower, members: Mask, settings: EegSettings = DEFAULTS
) -> Array | None:
    """Return (groups, frequencies, times): a region's mean power in each group of epochs."""
    if (data := region_uv(epochs, band.channels)) is None:
        return None
    wavelets = _wavelets(epochs, settings.frequencies_hz, settings)
    return wavelets.mean_power(data, members, _map_times(epochs, settings)).mean(axis=1)


def own_maps(
    band: BandPower, cuts: Locked, factor: str, settings: EegSettings = DEFAULTS
) -> dict[str, np.ndarray]:
    """Map a band that has its own event or sides, against its pooled baseline.

    Each kind of map gives the arrays ``NAME KIND``, with a map for each condition, ``NAME KIND
    conditions`` and ``NAME KIND n_trials``. With sides, the conditions are `HEMISPHERES` for the
    time-frequency map, and the trials' `SIDES` for the scalp.
    """
    if (found := epochs_of(band, cuts)) is None:
        return {}
    own, before = found
    index, members = group_epochs(own, [factor])
    names = index.get_level_values(1).tolist()
    if band.side_column:
        side = band.is_left(own.metadata).to_numpy()
        names, members = list(SIDES), np.array([side == 1, side == 0])
    if not len(members) or not members.any(axis=1).all():
        return {}
    counts, times_s = members.sum(axis=1), _map_times(own, settings)

    def powers(
        read: Callable[[mne.BaseEpochs], Array], hz: tuple[float, float], at_s: Array
    ) -> tuple[Array, Array]:
        """Return each condition's power, and the baseline by channel and frequency."""
        everything, baseline_s = (
            np.ones((1, len(before)), bool),
            time_grid(band.baseline_s, MAP_STEP_S),
        )
        baseline = _wavelets(before, hz, settings).mean_power(read(before), everything, baseline_s)
        power = _wavelets(own, hz, settings).mean_power(read(own), members, at_s)
        return power, baseline[0].mean(axis=-1)

    power, baseline = powers(
        lambda cut: cut.get_data(copy=False) * 1e6,
        band.band_hz,
        time_grid(band.window_s, MAP_STEP_S),
    )
    maps = {"scalp": (power.mean(axis=(2, 3)) / baseline.mean(axis=1), names, counts)}
    power, baseline = powers(partial(voltages, band), settings.frequencies_hz, times_s)
    if band.side_column:
        left, right = (
            power[:, first::2].mean(axis=1) / baseline[first::2].mean(axis=0)[:, None]
            for first in (0, 1)
        )
        halves = np.array([right[0] + left[1], left[0] + right[1]]) / 2
        maps["time-frequency"] = halves, list(HEMISPHERES), np.full(2, counts.sum())
    else:
        maps["time-frequency"] = power.mean(axis=1) / baseline.mean(axis=0)[:, None], names, counts
    return {f"{band.name} times_s": times_s} | {
        f"{band.name} {kind}{part}": np.asarray(values)
        for kind, parts in maps.items()
        for part, values in zip(("", " conditions", " n_trials"), parts, strict=True)
    }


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
