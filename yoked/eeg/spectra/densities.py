"""A recording's spectra in the region `spectra_channels`, over the frequencies that can be fitted.

They are tables with a row for each `factor`, `condition` and `frequency_hz`, which hold the
`density` in µV²/Hz and its `n_windows`.
"""

from collections.abc import Mapping, Sequence

import mne
import numpy as np
import pandas as pd

from yoked.eeg.arrays import Array
from yoked.eeg.cleaning.epochs import group_epochs, group_means, region_uv
from yoked.eeg.io.channels import region
from yoked.eeg.measures.resting import WINDOW_S, periodograms, rest_windows, window_densities
from yoked.eeg.result import ALL_TRIALS, REST, note
from yoked.eeg.settings import EegSettings
from yoked.eeg.spectra.fitting import fit_spectrum

Rests = Mapping[str, Sequence[tuple[float, float]]]
"""The stretches of each kind of rest, in seconds from the recording's start."""
_FEWEST_WINDOWS = 5
_FEWEST_CYCLES = 3
"""With fewer in a window, power leaks in from lower frequencies."""
_MAINS_REACH_HZ = 3


def usable_hz(recorded: mne.Info, rate_hz: float, settings: EegSettings) -> tuple[float, float]:
    """Return the part of `spectra_hz` that no filter is known to bend.

    yoked's filters are flat up to their edges. Those that a file states may not be. Near half the
    rate, the amplifier's filter against aliasing sets in.
    """
    (low, high), (start, end) = settings.spectra_hz, settings.filter_hz
    return (
        max(low, start, 2 * recorded["highpass"]),
        min(high, end, 0.75 * recorded["lowpass"], 0.375 * rate_hz),
    )


def rest_spectra(
    cleaned: mne.io.BaseRaw, rests: Rests, span_hz: tuple[float, float], settings: EegSettings
) -> list[pd.DataFrame]:
    """Return each kind of rest's spectrum, by Welch's method."""
    channels, rate_hz = (
        region(cleaned.ch_names, settings.spectra_channels)[0],
        cleaned.info["sfreq"],
    )
    tables = []
    for name, spans_s in rests.items():
        starts, reasons = rest_windows(cleaned, np.rint(np.multiply(spans_s, rate_hz)).astype(int))
        if len(starts := starts[reasons == ""]) < _FEWEST_WINDOWS:
            note(f"'{name}' has under {_FEWEST_WINDOWS} clean windows, too few for a spectrum.")
            continue
        bins_hz, density = window_densities(cleaned, channels, starts)
        table = _table(bins_hz, density.mean(axis=0), WINDOW_S, span_hz)
        tables.append(table.assign(factor=REST, condition=name, n_windows=len(starts)))
    return tables


def trial_spectra(
    epochs: mne.BaseEpochs, by: Sequence[str], span_hz: tuple[float, float], settings: EegSettings
) -> list[pd.DataFrame]:
    """Return the spectrum of all trials and of each condition, less its evoked potential.

    An evoked potential is slow, so it would steepen the slope most where it is largest.
    """
    (start_s, end_s), rate_hz = settings.spectra_window_s, epochs.info["sfreq"]
    data = region_uv(epochs, settings.spectra_channels)
    assert data is not None
    first = np.searchsorted(epochs.times, start_s - 0.5 / rate_hz)
    data = data[..., first : first + round((end_s - start_s) * rate_hz)]
    bins_hz, totals = periodograms(data, rate_hz)
    groups = {ALL_TRIALS: np.ones(len(data), bool)}
    groups |= dict(zip(*group_epochs(epochs, by), strict=True))
    tables = []
    for (factor, condition), members in groups.items():
        if (n := members.sum()) < _FEWEST_WINDOWS:
            note(f"'{condition}' has under {_FEWEST_WINDOWS} trials, too few for a spectrum.")
            continue
        evoked = periodograms(group_means(members[None], data)[0], rate_hz)[1]
        induced = (totals[members].mean(axis=0) - evoked).mean(axis=0) * n / (n - 1)
        table = _table(bins_hz, induced, end_s - start_s, span_hz)
        tables.append(table.assign(factor=factor, condition=condition, n_windows=n))
    return tables


def alpha_peak(spectra: pd.DataFrame, settings: EegSettings) -> tuple[float, str] | None:
    """Return a recording's alpha peak and where it was found: at rest, or else in all trials."""
    for factor in (REST, ALL_TRIALS[0]) if len(spectra) else ():
        peaks = {}
        for name, own in spectra[spectra["factor"] == factor].groupby("condition"):
            hz, density = own[["frequency_hz", "density"]].to_numpy().T
            fit = fit_spectrum(hz, density, own["n_windows"].iloc[0])
            if fit.problem:
                note(f"No alpha peak could be sought in '{name}'. {fit.problem}")
            elif peak := fit.tallest(settings.peak_search_hz):
                peaks[str(name) if factor == REST else "all trials"] = peak
        if peaks:
            source = max(peaks, key=lambda name: peaks[name].height_db)
            return peaks[source].frequency_hz, source
    return None


def _table(
    bins_hz: Array, density: Array, window_s: float, span_hz: tuple[float, float]
) -> pd.DataFrame:
    """Give a density at frequencies that are alike for every rate, and bridge the mains."""
    hz = np.round(np.arange(_FEWEST_CYCLES, span_hz[1] * window_s + 1e-6) / window_s, 6)
    hz = hz[hz >= span_hz[0]]
    is_clear = bins_hz > 0
    for mains_hz in (50, 60):
        nearest_hz = mains_hz * np.round(bins_hz / mains_hz).clip(1)
        is_clear &= np.abs(bins_hz - nearest_hz) > _MAINS_REACH_HZ
    logs = np.log(density[is_clear].clip(np.finfo(float).tiny))
    bridged = np.exp(np.interp(np.log(hz), np.log(bins_hz[is_clear]), logs))
    return pd.DataFrame({"frequency_hz": hz, "density": bridged})
