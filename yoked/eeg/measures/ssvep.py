"""Steady-state responses to flicker, from data that no low-pass or notch has touched."""

from collections.abc import Sequence

import mne
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from yoked.eeg.cleaning.epochs import group_epochs, group_means, why_unusable
from yoked.eeg.cleaning.spatial import Cleaning
from yoked.eeg.io.channels import region
from yoked.eeg.measures.resting import hann, periodograms
from yoked.eeg.measures.wavelets import decibels
from yoked.eeg.settings import DEFAULTS, EegSettings

_NEIGHBOURS = np.array([-5, -4, -3, -2, 2, 3, 4, 5])


def whole_cycles_s(rates_hz: Sequence[float], longest_s: float) -> float:
    """Return the longest window that holds whole cycles of every rate, or else of the slowest.

    >>> round(whole_cycles_s([100 / 3, 50], 1.55), 6)
    1.5
    """
    slowest = min(rates_hz)
    n_most = max(1, int(longest_s * slowest + 0.05))
    lengths = np.arange(n_most, n_most // 2, -1) / slowest
    cycles = np.outer(lengths, rates_hz)
    return float(lengths[(np.abs(cycles - np.rint(cycles)) < 0.02).all(axis=1).argmax()])


def flicker_epochs(
    raw: mne.io.BaseRaw,
    cleaning: Cleaning,
    starts_s: ArrayLike,
    duration_s: float,
    *,
    trials: pd.DataFrame,
    settings: EegSettings = DEFAULTS,
) -> mne.EpochsArray | None:
    """Cut the SSVEP region, cleaned but unfiltered, from the recording at its own rate.

    It is None where no trial or no channel is left.
    """
    rate_hz, names = raw.info["sfreq"], region(cleaning.info.ch_names, settings.ssvep_channels)[0]
    starts, n_samples = np.rint(np.asarray(starts_s, float) * rate_hz), round(duration_s * rate_hz)
    rows = [row for row, why in enumerate(why_unusable(raw, starts, starts + n_samples)) if not why]
    if not (rows and names):
        return None
    weights = settings.scale * cleaning.matrix[[cleaning.info.ch_names.index(n) for n in names]]
    pieces = (
        raw.get_data(cleaning.inputs, start, start + n_samples, verbose="error")
        for start in starts[rows].astype(int).tolist()
    )
    data = np.array([weights @ np.nan_to_num(piece) for piece in pieces])
    info = mne.create_info(names, rate_hz, "eeg")
    return mne.EpochsArray(data, info, metadata=trials.iloc[rows], verbose="error")


def measure_ssvep(
    epochs: mne.BaseEpochs,
    rates_hz: Sequence[float],
    *,
    by: Sequence[str] = (),
    mains_hz: float | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Measure the response at each flicker rate, over all the channels and samples given.

    Returns
    -------
    table
        A row for each condition and rate. `snr_db` is power at the rate over the mean of the bins
        2 to 5 away, after averaging over trials and channels. `amplitude_uv` is of the part that
        keeps its phase, and `coherence` is across trials. `mains` marks a rate that mains
        confounds, and is missing where that depends on a `mains_hz` that was not given.
    spectra
        Each condition's power in µV²/Hz, with a column a frequency.
    """
    data, rate_hz = epochs.get_data(verbose="error") * 1e6, epochs.info["sfreq"]
    index, members = group_epochs(epochs, by)
    taper, times = hann(data.shape[-1]), np.arange(data.shape[-1]) / rate_hz
    bin_hz = rate_hz / len(times)
    tapered = (data - data.mean(axis=-1, keepdims=True)) * (2 * taper / taper.sum())
    tables = []
    for tag_hz in rates_hz:
        probes_hz = tag_hz + bin_hz * np.append(0, _NEIGHBOURS)
        waves = tapered @ np.exp(-2j * np.pi * np.outer(times, probes_hz))
        power, at_tag = group_means(members, np.abs(waves) ** 2).mean(axis=1), waves[..., 0]
        suspects = [mains_hz] if mains_hz else [50, 60]
        is_near = any(abs(tag_hz - hz) < 2 * bin_hz for hz in suspects)
        columns = {
            "rate_hz": tag_hz,
            "n_trials": members.sum(axis=1),
            "snr_db": decibels(power[:, 0] / power[:, 1:].mean(axis=1)),
            "amplitude_uv": np.abs(group_means(members, at_tag)).mean(axis=1),
            "coherence": np.abs(group_means(members, np.exp(1j * np.angle(at_tag)))).mean(axis=1),
            "mains": None if is_near and not mains_hz else is_near,
        }
        tables.append(pd.DataFrame(columns, index))
    bins_hz, density = periodograms(data, rate_hz)
    shown = (bins_hz >= 2) & (bins_hz <= max(65, max(rates_hz) + 10))
    spectra = group_means(members, density.mean(axis=1))[:, shown]
    return pd.concat(tables).reset_index(), pd.DataFrame(spectra, index, bins_hz[shown])
