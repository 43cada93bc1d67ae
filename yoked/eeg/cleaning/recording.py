"""The whole cleaning of one recording, which every measure and every epoch starts from."""

from typing import NamedTuple

import mne

from yoked.eeg.cleaning.filtering import check_units, filter_recording, without_drift
from yoked.eeg.cleaning.spatial import Cleaning, fit_cleaning
from yoked.eeg.settings import DEFAULTS, EegSettings


class Cleaned(NamedTuple):
    """A cleaned recording, and how it came about."""

    raw: mne.io.BaseRaw
    """The cleaned EEG."""
    filtered: mne.io.BaseRaw
    """The EEG and EOG, only filtered."""
    cleaning: Cleaning
    median_sd_uv: float


def clean_recording(raw: mne.io.BaseRaw, settings: EegSettings = DEFAULTS) -> Cleaned:
    """Filter a recording, check its units, and fit and apply its cleaning."""
    filtered = filter_recording(raw, settings)
    high_passed = without_drift(filtered)
    median_sd_uv = check_units(high_passed, scale=settings.scale)
    cleaning = fit_cleaning(high_passed, settings)
    del high_passed
    return Cleaned(cleaning.apply(filtered), filtered, cleaning, median_sd_uv)
