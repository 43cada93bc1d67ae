import mne
import numpy as np
import pandas as pd
import pytest

from tests.eeg import comparison, plain_mne
from yoked import YokedError
from yoked.eeg import (
    EegSettings,
    analyze_files,
    array_band_power,
    band_power,
    condition_maps,
    evoked_potentials,
    measure_ssvep,
    resting_power,
)
from yoked.eeg.measures.wavelets import Wavelets, time_grid
from yoked.support.settings import validate

TIMES = np.arange(-128, 257) / 128


def epochs_of(data_uv, names=("Fz", "Pz"), *, tmin=-1, **columns):
    data = np.broadcast_to(data_uv[:, None], (len(data_uv), len(names), data_uv.shape[1])) * 1e-6
    metadata = pd.DataFrame(columns) if columns else None
    return mne.EpochsArray(
        data, mne.create_info(list(names), 128, "eeg"), tmin=tmin, metadata=metadata
    )


def test_the_whole_pipeline_agrees_with_plain_mne(simulated_file, monkeypatch):
    # Both ICAs run until they settle, or where each happened to stop would count as disagreement.
    monkeypatch.setattr("yoked.eeg.cleaning.components._TOLERANCE", 1e-9)
    monkeypatch.setattr(plain_mne, "ICA_TOLERANCE", 1e-9)
    # Two minutes cannot settle 20 components, in MNE either; five they can.
    ours = comparison.with_yoked(simulated_file, n_components=5)
    theirs = plain_mne.tuned(simulated_file, comparison.CODES, n_components=5)
    assert max(comparison.largest_differences(ours, theirs)) < 0.01


@pytest.mark.parametrize("rate_hz", [125, 512])
def test_power_is_a_density_at_any_rate(rate_hz):
    data = np.random.default_rng(0).normal(0, np.sqrt(rate_hz / 2), (2000, 2 * rate_hz))
    power = Wavelets((8, 12), rate_hz, -1).trial_power(data, time_grid((-0.5, 0.5), 1 / 32))
    assert power.mean() == pytest.approx(1, abs=0.03)


def test_noise_shows_no_effect_even_with_unequal_conditions():
    data = np.random.default_rng(0).normal(0, 10, (3000, len(TIMES)))
    epochs = epochs_of(data, small=np.arange(3000) % 500, side=np.arange(3000) < 900)
    table = band_power(epochs, by=["side", "small"]).conditions
    assert (
        table.loc["side"].filter(regex="^(alpha|theta)(_induced)?_db").abs().max(axis=None) < 0.25
    )
    means = (10 ** (table.loc["small"] / 10)).mean()
    assert means["theta_induced_db"] == pytest.approx(means["theta_db"], rel=0.02)


def test_induced_power_leaves_out_what_keeps_its_phase():
    rng = np.random.default_rng(0)
    is_locked = np.arange(600) < 300
    phases = np.where(is_locked, 0, rng.uniform(0, 2 * np.pi, 600))[:, None]
    data = rng.normal(0, 10, (600, len(TIMES))) + 10 * (TIMES > 0) * np.sin(
        2 * np.pi * 6 * TIMES + phases
    )
    epochs = epochs_of(data, phase=np.where(is_locked, "locked", "free"))
    measures = band_power(epochs, by=["phase"])
    table = measures.conditions.loc["phase"]
    assert table["theta_db"].min() > 7
    assert table["theta_induced_db"]["locked"] == pytest.approx(0, abs=0.5)
    assert table["theta_induced_db"]["free"] == pytest.approx(table["theta_db"]["free"], abs=0.1)
    plain = array_band_power(data, rate_hz=128, start_s=-1)["theta"]
    np.testing.assert_allclose(measures.trials["theta_db"], 10 * np.log10(plain), atol=1e-4)
    tfr = condition_maps(epochs, by="phase").tfr("free")
    assert tfr.nave == 300
    assert tfr.freqs[tfr.get_data(tmin=0.5, tmax=1).mean(axis=(0, 2)).argmax()] == 6


def test_evoked_potentials_and_the_slope_before_the_response():
    offsets = np.array([[5.0], [-20.0]])
    names, before = ("Oz", "CPz"), np.arange(-128, 90) / 128
    epochs = epochs_of(offsets - 3 * (TIMES > 0.1), names)
    at_response = epochs_of(offsets + 8 * before, names)
    found = evoked_potentials(epochs, at_response=at_response).trials
    np.testing.assert_allclose(found[["vn_uv", "cpp_uv", "cpp_slope_uv_per_s"]], [[-3, -3, 8]] * 2)


def test_ssvep_amplitude_coherence_and_mains():
    rng, times = np.random.default_rng(0), np.arange(192) / 128
    drifting = 2 * np.sin(2 * np.pi * 50 * times + rng.uniform(0, 2 * np.pi, (400, 1)))
    data = rng.normal(0, 1, (400, 192)) + np.sin(2 * np.pi * 100 / 3 * times) + drifting
    table, _ = measure_ssvep(epochs_of(data, tmin=0), [100 / 3, 50], mains_hz=50)
    np.testing.assert_allclose(table["amplitude_uv"], [1, 0], atol=0.15)
    np.testing.assert_allclose(table["coherence"], [1, 0], atol=0.1)
    # A sine of amplitude A stands 1 + A² N / 6 above white noise of unit variance under Hann.
    np.testing.assert_allclose(table["snr_db"], 10 * np.log10([33, 129]), atol=0.3)
    assert table["mains"].tolist() == [False, True]
    assert measure_ssvep(epochs_of(data, tmin=0), [50])[0]["mains"].isna().all()


def test_rest_rejects_by_the_recordings_own_size(noise):
    raw = noise(seconds=120).apply_function(lambda volts: 10 * volts)
    raw[2, 30 * 256 + 100] = 0.02
    table = resting_power(raw).conditions.iloc[0]
    assert table["n_lost"] == 2
    assert table["alpha_db"] == pytest.approx(10 * np.log10(100**2 / 128), abs=0.4)


def test_one_bad_file_does_not_stop_the_rest(simulated_file, yoked_command, tmp_path):
    (tmp_path / "broken.edf").write_bytes(b"0       " * 10)
    out = tmp_path / "out"
    events = ["--event", 21, "--event", "S 22", "--mains", 50, "--set", "ssvep_hz=[50]"]
    done = yoked_command(
        "eeg", tmp_path / "broken.edf", simulated_file, "--out", out, *events, fails=True
    )
    assert "broken.edf is damaged" in done.stderr
    assert "Mains confounds" in done.stderr
    assert pd.read_table(out / "conditions.tsv")["condition"].tolist() == ["21", "S 22"]
    quality = pd.read_table(out / "quality.tsv")
    assert quality["problem"].notna().tolist() == [True, False]
    assert quality["simulated"][1]
    with np.load(out / "recordings/simulated-maps.npz") as maps:
        assert maps["power"].shape == (2, 64, 27, 71)


def test_no_such_event_lists_those_there_are(simulated_file):
    (result,) = analyze_files([simulated_file], events=["99"]).recordings
    assert "simulated.vhdr: It has no event '99': its triggers are 10 (x" in result.problem


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"alpha_s": [0.3, 1.8]}, r"alpha_s needs epoch_s to run from -1.00 to 2.20 s.*4 Hz"),
        ({"theta_hz": [7, 4]}, "theta_hz: give the lower limit first"),
        ({"theta_hz": [2, 7]}, "inside frequencies_hz"),
        ({"mains_hz": 55}, "mains_hz is 55"),
        ({"overrides": {"p1": {"bad_chanels": []}}}, "overrides.p1.*Did you mean 'bad_channels'"),
        ({"overrides": {"p1": {"alpha_hz": [9, 11]}}}, "Unknown setting 'alpha_hz'"),
    ],
)
def test_settings_are_checked_beforehand(values, message):
    with pytest.raises(YokedError, match=message):
        validate(EegSettings, values, "study.toml")
