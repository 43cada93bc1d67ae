"""Recordings whose spectrum is known."""

import mne
import numpy as np

from yoked.eeg import EegSettings
from yoked.eeg.files import FileResults
from yoked.eeg.pipeline import add_rest
from yoked.eeg.result import RecordingResult

PLAIN = {"spectra": True, "spectra_channels": "Pz", "reference": "recorded", "eye_removal": "none"}


def coloured(rng, exponent, peak_hz=10, height_db=0, *, mains_uv=0, seconds=120, rate_hz=256):
    """Pz and Fz, with an offset of 1.5 and a peak whose SD is 1 Hz."""
    n_samples = round(seconds * rate_hz)
    hz = np.fft.rfftfreq(n_samples, 1 / rate_hz)
    peak = height_db / 10 * np.exp(-0.5 * (hz - peak_hz) ** 2)
    density = 10 ** (1.5 + peak) * hz.clip(0.3) ** -float(exponent)
    white = np.fft.rfft(rng.normal(size=(2, n_samples)))
    data = np.fft.irfft(white * np.sqrt(density * rate_hz / 2), n_samples)
    data += mains_uv * np.sin(2 * np.pi * 50 * np.arange(n_samples) / rate_hz)
    return mne.io.RawArray(data * 1e-6, mne.create_info(["Pz", "Fz"], rate_hz, "eeg"))


def fit_at_rest(raw, **changes):
    regions = {"alpha_channels": "Pz", "theta_channels": "Fz"}
    settings, result = EegSettings(**PLAIN | regions | changes), RecordingResult("one")
    add_rest(result, raw, settings)
    return FileResults([result], settings).spectra.fits.iloc[0]
