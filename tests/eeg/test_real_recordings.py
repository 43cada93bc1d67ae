"""Reference values of public recordings, worked out beforehand with plain NumPy, SciPy and MNE."""

import mne
import numpy as np
import pandas as pd
import pytest

from yoked import YokedError, YokedWarning
from yoked.eeg import (
    EegSettings,
    align,
    analyze_files,
    find_triggers,
    measure_ssvep,
    read_recording,
)
from yoked.eeg.io.annotations import segments
from yoked.eeg.io.channels import channel_names

REGIONS = (("P1", "Pz", "P2", "POz"), ("O1", "Oz", "O2"), ("Fz", "FCz"))
MK2 = "biosemi/MK2_speedmode4_CMS_not_in_range_battery_charged.bdf"
BRAINVISION = {
    "Stimulus/S253": 2,
    "Stimulus/S255": 5,
    "Event/254": 3,
    "Response/R255": 1,
    "SyncStatus/Sync On": 1,
    "Optic/O  1": 1,
}


def test_closing_the_eyes_raises_parietal_alpha(eeg_data, yoked_command, tmp_path):
    yoked_command("eeg", *sorted(eeg_data.glob("rest/*.edf")), "--out", tmp_path, "--report")
    table = pd.read_table(tmp_path / "conditions.tsv")
    assert list(table)[:5] == ["recording", "condition", "n_trials", "alpha_db", "theta_db"]
    assert table["alpha_db"].diff()[1] == pytest.approx(9.52, abs=0.1)
    assert table["alpha_peak_hz"][1] == 10.5
    assert len(pd.read_table(tmp_path / "trials.tsv")) == 2 * 59
    assert "C4" in (tmp_path / "quality.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("reference", "ratios"),
    [("recorded", (6.771, 16.549, 2.222)), ("average", (8.955, 26.521, 11.442))],
)
def test_resting_ratios(eeg_data, reference, ratios):
    for channels, ratio in zip(REGIONS, ratios, strict=True):
        settings = EegSettings(reference=reference, alpha_channels=channels, outlier_threshold=99)
        table = analyze_files(sorted(eeg_data.glob("rest/*.edf")), settings=settings).conditions
        assert table["alpha_db"].diff()[1] == pytest.approx(10 * np.log10(ratio), abs=0.02)
        if (reference, channels) == ("recorded", REGIONS[1]):
            np.testing.assert_allclose(table["alpha_db"], 10 * np.log10([43.52, 720.19]), atol=0.05)


@pytest.mark.parametrize(
    ("subject", "flicker", "rest"),
    [
        ("07", [7.04, 8.37, 4.41], [-1.25, -0.15, -1.72, 8.90]),
        ("12", [12.97, 11.07, 10.03], [-0.79, -0.44, 2.50, 2.11]),
    ],
)
def test_ssvep_once_the_wrong_unit_is_caught(eeg_data, subject, flicker, rest):
    path, events = eeg_data / f"ssvep/subject{subject}_raw.fif", ["13Hz", "17Hz", "21Hz", "rest"]
    (refused,) = analyze_files([path], events=events).recordings
    assert path.name in refused.problem
    assert "set scale = 0.001" in refused.problem

    settings = EegSettings(
        scale=1e-3,
        reference="recorded",
        ssvep_hz=(13, 17, 21, 50),
        ssvep_s=(1, 5),
        ssvep_channels=("Oz", "O1", "O2"),
    )
    (result,) = analyze_files([path], events=events, settings=settings).recordings
    table = result.ssvep.set_index(["condition", "rate_hz"])
    assert (table["n_trials"] == 8).all()
    snr_db = table["snr_db"]
    np.testing.assert_allclose([snr_db[f"{hz}Hz", hz] for hz in (13, 17, 21)], flicker, atol=0.02)
    np.testing.assert_allclose(snr_db["rest"], rest, atol=0.02)
    assert table.loc["rest", "mains"].tolist() == [False, False, False, True]
    assert any("none of the theta region's channels" in note for note in result.notes)


def test_ssvep_takes_any_epochs(eeg_data):
    raw = read_recording(eeg_data / "ssvep/subject07_raw.fif")
    events, _ = mne.events_from_annotations(raw, {"13Hz": 1})
    epochs = mne.Epochs(
        raw, events, tmin=1, tmax=5 - 1 / 256, baseline=None, picks=REGIONS[1], preload=True
    )
    assert measure_ssvep(epochs, [13])[0]["snr_db"].item() == pytest.approx(7.04, abs=0.02)


def test_a_recording_that_stops_early_aligns_on_its_codes(eeg_data):
    triggers = find_triggers(read_recording(eeg_data / "cueing/recording_raw.fif"))
    codes = pd.read_csv(eeg_data / "cueing/trials.csv")["target_code"]
    table = align(triggers, codes).table
    assert table["trigger"].tolist() == ["matched"] * 58 + ["outside"] * 14
    targets = triggers.table[~triggers.table["code"].isin(["1", "2"])]
    np.testing.assert_array_equal(table["sample"][:58], targets["sample"])


def test_a_cap_with_neither_region_is_refused_by_name(eeg_data):
    (result,) = analyze_files([eeg_data / "cueing/recording_raw.fif"], events=[21]).recordings
    assert "recording_raw.fif: It has none of the alpha region's channels" in result.problem


@pytest.mark.usefixtures("ignoring_notes")
@pytest.mark.parametrize(
    ("name", "shape", "counts", "firsts"),
    [
        ("biosemi/test.bdf", (73, 2048, 2048), {"128": 1}, {"128": 589}),
        (
            "biosemi/test_bdf_stim_channel.bdf",
            (4, 500, 5000),
            {"4": 1, "2": 1, "1": 7},
            {"4": 242, "2": 310, "1": 952},
        ),
        (MK2, (41, 2048, 6144), {}, {}),
        ("brainvision/test.vhdr", (32, 1000, 7900), BRAINVISION, {"253": 486}),
        ("brainvision/test_old_layout_latin1_software_filter.vhdr", (29, 250, 251), {}, {}),
        ("edf/test.edf", (139, 512, 3072), {"start": 1, "type A": 3, "type B": 1, "4": 6}, {}),
    ],
)
def test_vendor_files(eeg_data, name, shape, counts, firsts):
    raw = read_recording(eeg_data / "vendor" / name)
    table = find_triggers(raw).table
    assert (len(raw.ch_names), raw.info["sfreq"], raw.n_times) == shape
    assert table["label"].value_counts().to_dict() == counts
    assert firsts.items() <= table.groupby("code")["sample"].min().to_dict().items()


def test_biosemi_status_is_read_in_full(eeg_data):
    read_recording(eeg_data / "vendor/biosemi/test.bdf")
    with pytest.warns(YokedWarning, match="CMS was out of range for 100%"):
        raw = read_recording(eeg_data / "vendor" / MK2)
    assert find_triggers(raw).idle_level == 64767
    assert find_triggers(raw, bits=16).table.empty
    assert len(channel_names(raw, "eeg")) == 32


def test_eye_channels_are_not_taken_for_eeg(eeg_data):
    folder = eeg_data / "vendor/brainvision"
    old = read_recording(folder / "test_old_layout_latin1_software_filter.vhdr")
    assert channel_names(old, "eog") == ["VEOGo", "VEOGu", "HEOGli", "HEOGre"]
    assert len(channel_names(read_recording(folder / "test.vhdr"), "eeg")) == 26


@pytest.mark.usefixtures("ignoring_notes")
def test_xdf_files(eeg_data):
    folder = eeg_data / "vendor/xdf"
    raw = read_recording(folder / "minimal.xdf")
    assert (len(raw.ch_names), raw.info["sfreq"], raw.n_times) == (3, 10, 9)
    assert len(find_triggers(raw).table) == 9

    raw = read_recording(folder / "clock_resets.xdf")
    assert (len(raw.ch_names), raw.n_times) == (8, 27815)
    assert raw.info["sfreq"] == pytest.approx(92.934, abs=0.001)
    assert segments(raw) == [(0, 12876), (12876, 27815)]
    assert len(find_triggers(raw).table) == 175

    with pytest.raises(YokedError, match=r"0 streams of type EEG.*Data stream: test stream 0"):
        read_recording(folder / "empty_streams.xdf")


def test_single_trials_of_a_real_recording_agree_with_plain_mne(eeg_data):
    path, channels = eeg_data / "cueing/recording_raw.fif", ["TP9", "TP10"]
    settings = EegSettings(alpha_channels=channels, reject_uv=1e4)
    ours = analyze_files([path], events=[22], settings=settings).trials["alpha_db"].dropna()

    raw = mne.io.read_raw(path, preload=True).filter(0.1, 40).set_eeg_reference()
    events, _ = mne.events_from_annotations(raw, {"22": 22})
    epochs = mne.Epochs(raw, events, tmin=-1, tmax=2, baseline=None, picks=channels, preload=True)
    hz = np.arange(8, 13)
    tfr = epochs.compute_tfr("morlet", hz, n_cycles=hz / 2, decim=2)
    baseline = tfr.data[..., (tfr.times >= -0.5) & (tfr.times <= -0.25)].mean()
    theirs = tfr.data[..., (tfr.times >= 0.3) & (tfr.times <= 1)].mean(axis=(1, 2, 3)) / baseline
    np.testing.assert_allclose(ours, 10 * np.log10(theirs), atol=0.01)


def test_six_runs_of_an_oddball_give_its_difference_wave(eeg_data, yoked_command, tmp_path):
    recipe = [
        *("measures.p3.channels=TP9,TP10", "measures.p3.window_s=[0.3,0.4]", "filter_hz=[1,30]"),
        *("epoch_s=[-0.1,0.8]", "erp_baseline_s=[-0.1,0]", "reference=recorded"),
        *("eye_removal=none", "reject_uv=10000"),
    ]
    options = ["--event=target", "--event=standard", *(f"--set={each}" for each in recipe)]
    runs = sorted((eeg_data / "oddball").glob("*.fif"))
    yoked_command("eeg", *runs, "--out", tmp_path, "--jobs", 1, *options)
    pooled = pd.read_table(tmp_path / "differences.tsv").iloc[-1]
    assert (pooled["recording"], pooled["contrast"]) == ("(all pooled)", "target minus standard")
    assert pooled["difference"] == pytest.approx(-2.348, abs=0.05)
    assert pooled["peak_s"] == pytest.approx(0.324, abs=1 / 512)
    counts = pd.read_table(tmp_path / "conditions.tsv").groupby("condition")["n_trials"].sum()
    assert counts.to_dict() == {"standard": 975, "target": 185}
