import mne
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.neighbors import LocalOutlierFactor

from yoked import YokedError, YokedWarning
from yoked.eeg import (
    Components,
    EegSettings,
    check_units,
    cut_epochs,
    filter_recording,
    find_bad_channels,
    fit_cleaning,
    without_drift,
)
from yoked.eeg.cleaning.bad_channels import outlier_factors
from yoked.eeg.cleaning.components import fit_components
from yoked.eeg.cleaning.fir import high_pass_kernel, low_pass_kernel


@pytest.mark.parametrize("rate_hz", [100, 160, 500, 2048])
def test_filters_are_those_of_mne(rate_hz):
    for ours, edges in [
        (low_pass_kernel(40, rate_hz), (None, 40)),
        (high_pass_kernel(1, rate_hz), (1, None)),
    ]:
        np.testing.assert_allclose(
            ours, mne.filter.create_filter(None, rate_hz, *edges), atol=1e-12
        )


@pytest.mark.parametrize(("rate_hz", "step"), [(160, 1), (500, 4), (2048, 16)])
def test_filtering_in_pieces_equals_filtering_whole(noise, rate_hz, step):
    raw = noise(seconds=100, rate_hz=rate_hz)
    ours = filter_recording(raw)
    theirs = raw.filter(0.1, 40).get_data()[:, ::step]
    middle = slice(*ours.time_as_index([17, 83]))
    assert ours.info["sfreq"] == rate_hz / step
    np.testing.assert_allclose(ours.get_data()[:, middle], theirs[:, middle], atol=2e-9)


@pytest.mark.parametrize(("scale", "remedy"), [(1e6, "1e-06"), (1e-3, "1000")])
def test_a_wrong_unit_comes_with_its_remedy(noise, scale, remedy):
    assert check_units(noise()) == pytest.approx(10, rel=0.02)
    with pytest.raises(YokedError, match=f"set scale = {remedy},"):
        check_units(noise().apply_function(lambda volts: scale * volts))


def test_outlier_factors_are_those_of_scikit_learn():
    points = np.random.default_rng(0).standard_t(2, size=(40, 5))
    theirs = -LocalOutlierFactor(n_neighbors=20).fit(points).negative_outlier_factor_
    np.testing.assert_allclose(outlier_factors(cdist(points, points), 20), theirs)


def test_bad_channels_are_found_and_can_be_overridden(simulated_steps):
    steady = simulated_steps[1].copy().apply_function(lambda volts: 0 * volts, "Cz")
    found = find_bad_channels(steady)
    assert found.pop("Cz") == "flat"
    assert len(found) == 2
    changed = find_bad_channels(steady, EegSettings(bad_channels=["oz"], good_channels=list(found)))
    assert changed == {"Oz": "by setting", "Cz": "flat"}
    with pytest.warns(YokedWarning, match="channels are bad"):
        find_bad_channels(steady, EegSettings(bad_channels=steady.ch_names[:7]))
    with pytest.raises(YokedError, match="Did you mean 'POz'"):
        find_bad_channels(steady, EegSettings(bad_channels=["POzz"]))


def test_ica_recovers_sources_and_respects_the_rank():
    rng = np.random.default_rng(0)
    sources = rng.laplace(size=(4, 20_000))
    data = rng.normal(size=(12, 4)) @ sources
    ica = fit_components(data, list("abcdefghijkl"), n_components=20)
    assert len(ica.unmixing) == 4
    assert (np.abs(np.corrcoef(ica.unmixing @ data, sources)[:4, 4:]).max(axis=0) > 0.999).all()


def test_a_saved_ica_removes_the_same_in_mne(simulated_steps, tmp_path):
    _, steady, cleaning = simulated_steps
    np.savez(tmp_path / "ica.npz", **vars(cleaning.ica))
    ica = Components.load(tmp_path / "ica.npz")
    part = steady.copy().pick(ica.channels).crop(0, 10)
    expected = ica.removal() @ part.get_data()
    np.testing.assert_allclose(ica.to_mne(steady.info).apply(part).get_data(), expected, atol=1e-12)


def blink_size_uv(cleaning, steady):
    eog = steady.get_data("VEOG")[0]
    return abs(cleaning.apply(steady).get_data("AFz")[0, eog < -8e-5].mean()) * 1e6


@pytest.mark.parametrize("method", ["ica", "regression", "no eog"])
def test_blinks_are_removed(simulated_steps, method):
    steady = simulated_steps[1]
    if method == "no eog":
        cleaning = fit_cleaning(steady.copy().drop_channels("VEOG"))
        assert "Fp1 and Fp2" in cleaning.eye_removal
    else:
        cleaning = fit_cleaning(steady, EegSettings(eye_removal=method))
    assert blink_size_uv(cleaning, steady) < 5
    assert blink_size_uv(fit_cleaning(steady, EegSettings(remove_components=[])), steady) > 25


def test_a_named_reference_is_zero_after_cleaning(simulated_steps):
    steady = simulated_steps[1]
    cleaned = fit_cleaning(steady, EegSettings(reference=["TP7", "TP8"])).apply(steady)
    assert np.abs(cleaned.get_data(["TP7", "TP8"]).mean(axis=0)).max() < 1e-15


def test_few_channels_with_no_eog_say_that_blinks_stay(noise):
    with pytest.warns(YokedWarning, match="Blinks were not removed"):
        assert fit_cleaning(without_drift(noise())).eye_removal == "none"


def test_epochs_meet_an_onset_between_samples(noise):
    raw = noise(["Cz"], rate_hz=128)
    raw[0, :] = 1e-5 * np.sin(2 * np.pi * 31 * raw.times)
    epochs = cut_epochs(raw, [5.0031])
    expected = 1e-5 * np.sin(2 * np.pi * 31 * (5.0031 + epochs.times))
    np.testing.assert_allclose(epochs.get_data()[0, 0], expected, atol=5e-9)


def test_every_rejected_trial_has_its_reason(noise):
    raw = noise(seconds=40).set_annotations(mne.Annotations([15], [1], ["BAD_cough"]))
    raw[2, 10 * 256] = 3e-4
    raw[:, 18 * 256 : 23 * 256] = 0
    epochs = cut_epochs(raw, [0.5, 5, 10, 15, 20, np.nan, 30, 39])
    assert epochs.selection.tolist() == [1, 6]
    assert [reasons[0][:18] for reasons in epochs.drop_log if reasons] == [
        "cut off by the rec",
        "over 150 µV at Pz",
        "marked bad",
        "flat",
        "no trigger",
        "cut off by the rec",
    ]
    with pytest.raises(YokedError, match="None of its 2 trials is left: 2 over 1 µV"):
        cut_epochs(raw, [5, 30], reject_uv=1)


def test_a_cleaned_recording_says_what_was_done_and_works_with_mne(simulated_steps):
    filtered, steady, cleaning = simulated_steps
    cleaned = cleaning.apply(filtered)
    assert (cleaned.info["highpass"], cleaned.info["lowpass"]) == (0.1, 40)
    assert steady.info["highpass"] == 1
    assert (bool(filtered.info["custom_ref_applied"]), cleaned.info["bads"]) == (False, [])
    assert cleaned.info["custom_ref_applied"]
    before = cleaned.get_data("Cz")[0]
    cleaned.info["bads"] = ["Cz"]
    assert np.corrcoef(before, cleaned.interpolate_bads().get_data("Cz")[0])[0, 1] > 0.8
