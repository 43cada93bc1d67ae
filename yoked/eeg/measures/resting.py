"""Spectra, and the band power of a recording with no events."""

from collections.abc import Iterable, Sequence

import mne
import numpy as np
import pandas as pd

from yoked.eeg.arrays import Array, Indices, Mask
from yoked.eeg.cleaning.epochs import Measures, count_reasons, why_unusable
from yoked.eeg.io.annotations import segments
from yoked.eeg.io.channels import region
from yoked.eeg.measures.wavelets import SPECTRUM_HZ, decibels
from yoked.eeg.settings import DEFAULTS, EegSettings
from yoked.eeg.spectra.fitting import PEAK_REACH_HZ, needed_height_db
from yoked.support.errors import YokedError

WINDOW_S = 2.0
_TIMES_THE_USUAL_RANGE = 3


def hann(n_samples: int) -> Array:
    """Return the periodic Hann window."""
    return np.hanning(n_samples + 1)[:-1]


def periodograms(data: Array, rate_hz: float) -> tuple[Array, Array]:
    """Return frequencies, and the one-sided Hann-windowed density along the last axis."""
    taper = hann(data.shape[-1])
    waves = np.fft.rfft((data - data.mean(axis=-1, keepdims=True)) * taper)
    density = (waves.real**2 + waves.imag**2) * (2 / (rate_hz * (taper @ taper)))
    return np.fft.rfftfreq(len(taper), 1 / rate_hz), density


def typical_spectrum(raw: mne.io.BaseRaw) -> Array:
    """Return the EEG's mean density at `SPECTRUM_HZ` in µV²/Hz, from up to 60 windows."""
    width = min(round(WINDOW_S * raw.info["sfreq"]), raw.n_times)
    starts = np.unique(np.linspace(0, raw.n_times - width, 60).astype(int))
    windows = np.array([raw.get_data("eeg", start, start + width) for start in starts]) * 1e6
    bins_hz, density = periodograms(windows, raw.info["sfreq"])
    return np.interp(SPECTRUM_HZ, bins_hz, density.mean(axis=(0, 1)), right=np.nan)


def rest_windows(raw: mne.io.BaseRaw, spans: Iterable[Sequence[int]]) -> tuple[Indices, np.ndarray]:
    """Return the first samples of half-overlapping windows in some spans, and why any is rejected.

    A window is rejected if its range is over three times that of the median window.
    """
    width = round(WINDOW_S * raw.info["sfreq"])
    starts = np.concatenate(
        [np.arange(a, min(b, raw.n_times) - width + 1, width // 2) for a, b in spans]
    )
    reasons = np.array(why_unusable(raw, starts, starts + width), object)
    ranges = np.array([np.ptp(raw.get_data(start=s, stop=s + width), axis=1).max() for s in starts])
    if (is_usable := reasons == "").any():
        usual = np.median(ranges[is_usable])
        is_large = ranges > _TIMES_THE_USUAL_RANGE * usual
        reasons[is_usable & is_large] = "over 3 times the usual range"
        reasons[is_usable & (ranges < usual / 100)] = "flat"
    return starts, reasons


def window_densities(
    raw: mne.io.BaseRaw, channels: list[str], starts: Indices
) -> tuple[Array, Array]:
    """Return frequencies, and (windows, frequencies): the channels' mean density in µV²/Hz."""
    samples = starts[:, None] + np.arange(round(WINDOW_S * raw.info["sfreq"]))
    bins_hz, density = periodograms(raw.get_data(channels)[:, samples] * 1e6, raw.info["sfreq"])
    return bins_hz, density.mean(axis=0)


def resting_power(raw: mne.io.BaseRaw, settings: EegSettings = DEFAULTS) -> Measures:
    """Measure each band in dB re 1 µV²/Hz, by Welch's method on 2 s windows.

    In the result, the windows stand for trials.
    """
    rate_hz = raw.info["sfreq"]
    starts, reasons = rest_windows(raw, segments(raw))
    if not (is_kept := reasons == "").any():
        raise YokedError(
            f"It has no usable stretch of {WINDOW_S:g} s. {count_reasons(reasons.tolist())}"
        )
    index = pd.MultiIndex.from_tuples([("condition", "rest")], names=["factor", "condition"])
    trials = pd.DataFrame(
        {"time_s": starts / rate_hz, "rejected": [why or None for why in reasons]}
    )
    conditions = pd.DataFrame({"n_trials": is_kept.sum(), "n_lost": (~is_kept).sum()}, index)
    courses = {}
    for name, band in settings.bands.items():
        if not (channels := region(raw.ch_names, band.channels)[0]):
            continue
        bins_hz, density = window_densities(raw, channels, starts[is_kept])
        in_band = (bins_hz > band.band_hz[0] - 0.1) & (bins_hz < band.band_hz[1] + 0.1)
        trials.loc[is_kept, f"{name}_db"] = decibels(density[:, in_band].mean(axis=1))
        conditions[f"{name}_db"] = decibels(density[:, in_band].mean())
        conditions[f"{name}_peak_hz"] = _peak_hz(bins_hz, density, in_band)
        spectrum = np.interp(SPECTRUM_HZ, bins_hz, density.mean(axis=0), right=np.nan)
        courses[f"{name}_spectrum"] = pd.DataFrame([spectrum], index, SPECTRUM_HZ)
    return Measures(trials, conditions, courses)


def _peak_hz(bins_hz: Array, density: Array, in_band: Mask) -> float:
    """Return the band's highest peak that chance would not give, or NaN if there is none.

    With the 1/f slope taken out, a peak must stand above the valley on each side of it.
    """
    level_db = decibels(density.mean(axis=0))
    fitted, log_hz = (bins_hz >= 2) & (bins_hz <= 30), np.log(bins_hz.clip(bins_hz[1]))
    flat_db = level_db - np.polyfit(log_hz[fitted], level_db[fitted], 1)[0] * log_hz
    needed_db = needed_height_db(len(density))
    reach = round(PEAK_REACH_HZ / bins_hz[1])
    for place in sorted(np.flatnonzero(in_band), key=lambda place: -level_db[place]):
        sides = (flat_db[place::step][: reach + 1] - flat_db[place] for step in (-1, 1))
        depths_db = [-side[np.cumsum(side > needed_db / 4) == 0].min() for side in sides]
        is_highest = level_db[place] == level_db[max(0, place - 1) : place + 2].max()
        if is_highest and min(depths_db) >= needed_db:
            return float(bins_hz[place])
    return np.nan
