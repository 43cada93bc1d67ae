"""Planted exponents and peaks through the resting pipeline, and spectra with no peak at all."""

import warnings

import mne
import numpy as np
import pandas as pd

from tests.eeg.spectra.planted import coloured, fit_at_rest
from yoked.eeg.spectra.fitting import fit_spectrum

N_RECORDINGS, N_SPECTRA = 10, 150


def recordings() -> pd.DataFrame:
    """Two minutes at 256 Hz, with mains, filtered and cleaned as any file is."""
    rows, rng = [], np.random.default_rng(1)
    for exponent in (0.5, 1, 2):
        for height_db in (0, 8):
            for _ in range(N_RECORDINGS):
                peak_hz = rng.uniform(8, 12.5)
                fit = fit_at_rest(coloured(rng, exponent, peak_hz, height_db, mains_uv=30))
                errors = fit["exponent"] - exponent, fit["individual_alpha_hz"] - peak_hz
                rows.append((exponent, height_db, *errors, fit["offset"] - 1.5))
    columns = ["exponent", "height_db", "exponent_error", "peak_error_hz", "offset_error"]
    table = pd.DataFrame(rows, columns=columns).groupby(columns[:2])
    return table.agg(["mean", "std"]).assign(with_a_peak=table["peak_error_hz"].count())


def without_peaks() -> pd.DataFrame:
    """Means of few and of many periodograms, straight or with a knee at 10 Hz."""
    rows, rng, hz = [], np.random.default_rng(2), np.arange(2, 35.1, 0.5)
    for shape, density in (("straight", hz**-1.5), ("knee", 1 / (100 + hz**2))):
        for n_windows in (20, 60, 240):
            for _ in range(N_SPECTRA):
                noise = rng.normal(size=(2, n_windows, len(hz) + 2))
                # A Hann window mixes each frequency with its neighbours.
                mixed = (2 * noise[..., 1:-1] - noise[..., 2:] - noise[..., :-2]) / 6**0.5
                fit = fit_spectrum(hz, density * (mixed**2).mean(axis=(0, 1)), n_windows)
                found = fit.tallest((7, 14)) is not None
                rows.append((shape, n_windows, fit.exponent, found, fit.problem is not None))
    columns = ["shape", "n_windows", "exponent", "false_alpha_peaks", "refused"]
    return pd.DataFrame(rows, columns=columns).groupby(columns[:2]).mean()


if __name__ == "__main__":
    mne.set_log_level("error")
    warnings.simplefilter("ignore")
    print(recordings().round(3).to_string(), without_peaks().round(3).to_string(), sep="\n")
