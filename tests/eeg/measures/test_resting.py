import mne
import numpy as np
import pytest

from yoked.eeg.measures.resting import resting_power


def alpha_peak_hz(seed, exponent, planted_hz=None):
    """One minute of 1/f noise, in which a peak 1 Hz wide may stand 8 dB high."""
    rng, hz = np.random.default_rng(seed), np.fft.rfftfreq(60 * 128, 1 / 128)
    power = hz.clip(0.5) ** -exponent
    if planted_hz:
        power *= 1 + 5.3 * np.exp(-2 * (hz - planted_hz) ** 2)
    data = np.fft.irfft(np.fft.rfft(rng.normal(0, 1e-5, 60 * 128)) * np.sqrt(power))
    raw = mne.io.RawArray([data], mne.create_info(["Pz"], 128, "eeg"))
    return resting_power(raw).conditions["alpha_peak_hz"].item()


@pytest.mark.parametrize("exponent", [0, 1, 2])
def test_an_alpha_peak_is_given_only_where_there_is_one(exponent):
    for seed in range(10):
        assert np.isnan(alpha_peak_hz(seed, exponent))
        assert np.isnan(alpha_peak_hz(seed, exponent, 7))
        for planted_hz in (8.5, 11):
            assert alpha_peak_hz(seed, exponent, planted_hz) == pytest.approx(planted_hz, abs=0.5)
