import importlib.util
import shutil

import edfio
import mne
import numpy as np
import pytest

from tests.eeg.io import vendor_files as files
from tests.eeg.io.vendor_files import CUT, EVENTS, MICROVOLTS, N_SAMPLES, NAMES, RATE_HZ
from yoked import YokedError, YokedWarning
from yoked.eeg import EegSettings, filter_recording, find_triggers, read_recording
from yoked.eeg.io.annotations import segments
from yoked.eeg.io.channels import channel_names, has_positions, region
from yoked.eeg.io.formats import is_recording_file, recording_files, recordings_among

WITH_CUT = dict.fromkeys([files.gdf, files.gdf_2, files.neuroscan, files.mff], CUT)
WITH_CUT[files.nihon_kohden] = 1500
WITHOUT_EVENTS = [files.nicolet, files.fieldtrip]
WRITERS = [
    *WITH_CUT,
    *WITHOUT_EVENTS,
    *(files.egi, files.ant, files.curry, files.bci2000, files.persyst, files.nedf),
]


def codes(raw):
    return dict(find_triggers(raw).table[["sample", "code"]].to_numpy().tolist())


def edf(path, signals, **options):
    edfio.Edf(
        [
            edfio.EdfSignal(values, RATE_HZ, label=label, physical_dimension="uV")
            if isinstance(values, np.ndarray)
            else values
            for label, values in signals.items()
        ],
        **options,
    ).write(path)
    return path


def brainvision(noise, path, markers):
    noise().export(path)
    with path.with_suffix(".vmrk").open("a", encoding="utf-8") as file:
        file.writelines(f"Mk{n}={text},{at + 1},1,0\n" for n, (at, text) in enumerate(markers, 2))
    return path


@pytest.mark.parametrize("write", WRITERS)
def test_a_vendor_file_gives_its_samples_events_and_cuts(write, tmp_path):
    raw = read_recording(path := write(tmp_path))
    assert raw.info["sfreq"] == RATE_HZ
    np.testing.assert_allclose(raw.get_data()[: len(NAMES)] * 1e6, MICROVOLTS, atol=0.06)
    np.testing.assert_array_equal(raw.get_data(start=1403, stop=1999), raw.get_data()[:, 1403:1999])
    assert codes(raw) == ({} if write in WITHOUT_EVENTS else {s: str(c) for s, c in EVENTS.items()})
    cut = WITH_CUT.get(write)
    assert segments(raw) == ([(0, cut), (cut, N_SAMPLES)] if cut else [(0, N_SAMPLES)])
    if write not in (files.egi, files.mff):
        assert channel_names(raw, "eeg") == NAMES
        assert has_positions(raw.info)
    assert all(map(is_recording_file, tmp_path.iterdir()))
    assert recordings_among(tmp_path.iterdir()) == [path]
    assert set(recording_files(path)) == {file for file in tmp_path.rglob("*") if file.is_file()}

    joined = read_recording([path, path])
    np.testing.assert_array_equal(joined.get_data()[:, N_SAMPLES:], raw.get_data())


@pytest.mark.parametrize("write", WRITERS)
def test_a_vendor_file_that_is_cut_short_is_refused(write, tmp_path):
    data = max(recording_files(path := write(tmp_path)), key=lambda file: file.stat().st_size)
    data.write_bytes(data.read_bytes()[: data.stat().st_size // 2 + 1])
    with pytest.raises(YokedError, match=r"p1\..*(damaged|truncated)"):
        read_recording(path)


def test_a_compressed_fif_file_is_read(noise, tmp_path):
    noise().save(path := tmp_path / "p1_raw.fif.gz")
    np.testing.assert_allclose(read_recording(path).get_data(), noise().get_data(), atol=1e-10)


def test_eximia_is_in_volts(tmp_path):
    counts = np.random.default_rng(0).integers(-200, 200, (3000, 64))
    (path := tmp_path / "p1.nxe").write_bytes(counts.astype("<i2").tobytes())
    raw = read_recording(path)
    np.testing.assert_allclose(raw.get_data(["Fp1"])[0], counts[:, 4] * 5e-3 / 65535, rtol=1e-6)


def test_an_ant_file_that_would_crash_its_library_is_refused(tmp_path):
    with pytest.raises(YokedError, match="lacks the description"):
        read_recording(files.ant(tmp_path, is_described=False))


def test_a_missing_library_is_named(tmp_path, monkeypatch):
    (path := tmp_path / "p1.cnt").write_bytes(b"RIFF" + bytes(100))
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(YokedError, match=r"ANT Neuro.*pip install antio"):
        read_recording(path)


def test_a_file_with_no_eeg_is_refused(noise, tmp_path):
    noise(("MEG 0111", "MEG 0121"), kinds="mag").save(path := tmp_path / "meg_raw.fif")
    with pytest.raises(YokedError, match="None of its channels is EEG"):
        read_recording(path)
    with pytest.raises(YokedError, match="fNIRS, which holds no scalp EEG"):
        read_recording(shutil.copy(path, tmp_path / "light.snirf"))


def test_tables_with_the_endings_of_recordings_are_not_taken_for_them(tmp_path):
    from scipy.io import savemat

    savemat(tmp_path / "p1.mat", {"data": {"trial": [1, 2], "choice": [0, 1]}})
    for name in ("p1.dat", "p1.log", "p1.raw"):
        (tmp_path / name).write_text("trial,choice\n1,left\n")
    assert not any(map(is_recording_file, tmp_path.iterdir()))


def test_what_mne_would_misplace_is_refused(tmp_path):
    with pytest.raises(YokedError, match="events are counted at 1000 Hz"):
        read_recording(files.gdf(tmp_path, event_rate_hz=1000))
    with pytest.raises(YokedError, match="It has gaps"):
        read_recording(files.persyst(tmp_path, times="0=100.0\n1000=164.0"))


def test_epoched_files_are_refused_as_such(noise, tmp_path):
    epochs = mne.make_fixed_length_epochs(noise(), 2, preload=True)
    epochs.export(tmp_path / "trials.set")
    epochs.save(tmp_path / "trials-epo.fif")
    header = brainvision(noise, tmp_path / "trials.vhdr", [])
    text = header.read_text(encoding="utf-8")
    text = text.replace("DataFormat=", "SegmentationType=MARKERBASED\nDataFormat=")
    header.write_text(text, encoding="utf-8")
    others = [files.egi(tmp_path, version=3), files.fieldtrip(tmp_path, n_trials=3)]
    for path in [tmp_path / "trials.set", tmp_path / "trials-epo.fif", header, *others]:
        with pytest.raises(YokedError, match=rf"{path.name}: It is epoched.*continuous recording"):
            read_recording(path)


@pytest.mark.parametrize("mark", ["boundary", -99.0, "-99"])
@pytest.mark.parametrize("cut", [1500, 1501])
def test_an_eeglab_boundary_parts_the_samples_on_either_side(tmp_path, mark, cut):
    stepped = MICROVOLTS + 5000 * (np.arange(N_SAMPLES) >= cut)
    code = "21" if isinstance(mark, str) else 21.0
    raw = read_recording(
        files.eeglab(tmp_path, [(mark, 0.5), (code, 501), (mark, cut + 0.5)], stepped)
    )
    assert segments(raw) == [(0, cut), (cut, N_SAMPLES)]
    assert codes(raw) == {500: "21"}
    assert np.abs(filter_recording(raw).get_data()).max() < 1e-4


def test_a_skip_in_a_fif_file_is_kept_out_of_the_filters(noise, tmp_path):
    raw = noise().apply_function(lambda volts: volts + 0.01)
    raw.set_annotations(mne.Annotations([8, 15], [2, 0], ["BAD_ACQ_SKIP", "21"]))
    raw[:, 2048:2560] = 0
    raw.save(path := tmp_path / "skip_raw.fif", buffer_size_sec=1)
    raw = read_recording(path)
    assert segments(raw) == [(0, 2048), (2048, 2560), (2560, 5120)]
    assert codes(raw) == {3840: "21"}
    assert np.abs(filter_recording(raw).get_data()).max() < 1e-4


def test_brainvision_cuts_count_wherever_they_are_listed(noise, tmp_path):
    path = brainvision(
        noise, tmp_path / "a.vhdr", [(900, "New Segment,"), (2000, "DC Correction,")]
    )
    assert segments(read_recording(path)) == [(0, 900), (900, 2000), (2000, 5120)]


@pytest.mark.parametrize("spelling", ["S 21", "s21", "S 21_on", "S21"])
def test_spellings_of_a_brainvision_code(noise, tmp_path, spelling):
    markers = [(500, f"Stimulus,{spelling}"), (503, "Stimulus,S 21_off")]
    triggers = find_triggers(read_recording(brainvision(noise, tmp_path / "a.vhdr", markers)))
    assert triggers.select(["21"])["sample"].tolist() == [500]


def test_codes_that_are_split_over_s_and_r_are_joined(noise, tmp_path):
    sent = {200 + 20 * code: code for code in range(1, 240)}
    markers = [(at, f"Stimulus,S{code % 16:3}") for at, code in sent.items() if code % 16]
    markers += [(at + (c == 77), f"Response,R{c // 16:3}") for at, c in sent.items() if c > 15]
    raw = read_recording(brainvision(noise, tmp_path / "a.vhdr", sorted(markers)))
    with pytest.warns(YokedWarning, match="split over S and R"):
        assert codes(raw) == {at: str(code) for at, code in sent.items()}


def test_a_response_that_meets_a_stimulus_by_chance_stays_a_response(noise, tmp_path):
    markers = [(at, "Stimulus,S  5") for at in range(100, 4100, 100)]
    markers += [(at, "Response,R  1") for at in [100, *range(250, 4100, 100)]]
    raw = read_recording(brainvision(noise, tmp_path / "a.vhdr", sorted(markers)))
    assert find_triggers(raw).counts == {"5": 40, "Response/R  1": 40}


def test_brainvision_bytes_that_mne_would_misread_are_refused(noise, tmp_path):
    header = brainvision(noise, tmp_path / "a.vhdr", [])
    text = header.read_text(encoding="utf-8")
    for line, problem in [
        ("UseBigEndianOrder=YES", "cannot be read"),
        ("DataPoints=99", "damaged"),
    ]:
        header.write_text(text.replace("BinaryFormat=", f"{line}\nBinaryFormat="), encoding="utf-8")
        with pytest.raises(YokedError, match=problem):
            read_recording(header, EegSettings(allow_truncated=True))


@pytest.mark.parametrize("ending", [".edf", ".bdf", ".vhdr"])
def test_a_file_that_was_copied_as_text_is_damaged(noise, tmp_path, ending):
    noise().export(path := tmp_path / f"sent{ending}")
    data = max(recording_files(path), key=lambda file: file.stat().st_size)
    data.write_bytes(data.read_bytes().replace(b"\n", b"\r\n"))
    with pytest.raises(YokedError, match=r"is damaged.*binary mode"):
        read_recording(path, EegSettings(scale=0.001, allow_truncated=True))


def test_an_edf_longer_than_its_header_is_damaged_unless_by_whole_records(tmp_path):
    whole = edf(path := tmp_path / "a.edf", dict(zip(NAMES, MICROVOLTS, strict=True))).read_bytes()
    path.write_bytes(whole[:5000] + b"\r" + whole[5000:])
    with pytest.raises(YokedError, match="damaged: it is 1 bytes longer"):
        read_recording(path)
    path.write_bytes(whole + bytes(100))
    with pytest.raises(YokedError, match="its end is damaged"):
        read_recording(path)
    with pytest.warns(YokedWarning, match="100 bytes after"):
        padded = read_recording(path, EegSettings(allow_truncated=True))
    np.testing.assert_allclose(padded.get_data() * 1e6, MICROVOLTS, atol=0.01)
    path.write_bytes(whole[:236] + b"10      " + whole[244:])
    with pytest.warns(YokedWarning, match="12 whole records"):
        assert read_recording(path).n_times == N_SAMPLES
    path.write_bytes(whole[:236] + b"-1      " + whole[244:])
    assert read_recording(path).n_times == N_SAMPLES


@pytest.mark.parametrize("kind", [b"EDF+C", b"EDF+D"])
def test_gaps_in_an_edf_are_found_whatever_its_header_says(tmp_path, kind):
    signals = dict(zip(NAMES, MICROVOLTS, strict=True))
    path = edf(tmp_path / "a.edf", signals, annotations=[edfio.EdfAnnotation(2, None, "21")])
    path.write_bytes(whole := path.read_bytes().replace(b"EDF+C", kind))
    assert codes(read_recording(path)) == {500: "21"}
    path.write_bytes(whole.replace(b"+11\x14\x14", b"+14\x14\x14"))
    with pytest.raises(YokedError, match=r"gaps \(EDF\+D\) of 3 s"):
        read_recording(path)


def test_each_edf_channel_has_its_own_unit(tmp_path):
    units = {"uV": 1, "uv": 1, "UV": 1, "mV": 1e-3, "nV": 1e3, "%": 1}
    signals = {
        name: edfio.EdfSignal(row * size, RATE_HZ, label=name, physical_dimension=unit)
        for name, row, (unit, size) in zip(NAMES, MICROVOLTS, units.items(), strict=True)
    }
    raw = read_recording(edf(tmp_path / "a.edf", signals))
    np.testing.assert_allclose(raw.get_data("eeg") * 1e6, MICROVOLTS[:5], atol=0.01)


@pytest.mark.parametrize(("label", "unit"), [("Trigger", ""), ("Status", "uV"), ("MARKER", "uV")])
def test_a_trigger_line_in_an_edf_keeps_its_codes(tmp_path, label, unit):
    line = edfio.EdfSignal(
        files.trigger_line() * 1.0,
        RATE_HZ,
        label=label,
        physical_dimension=unit,
        physical_range=(0, 1001),
    )
    raw = read_recording(edf(tmp_path / "a.edf", {"Cz": MICROVOLTS[0], label: line}))
    assert codes(raw) == {500: "21", 2250: "22"}


@pytest.mark.parametrize("sites", [NAMES, [f"EEG {number}" for number in range(1, 7)]])
def test_a_headsets_extra_channels_are_not_eeg_however_many(tmp_path, sites):
    extras = ["COUNTER", "INTERPOLATED", "RAW_CQ", *(f"CQ_{name}" for name in NAMES)]
    signals = dict(zip(sites + extras, np.tile(MICROVOLTS, (3, 1)), strict=False))
    with pytest.warns(YokedWarning, match=f"not EEG: {', '.join(extras)}"):
        assert channel_names(read_recording(edf(tmp_path / "a.edf", signals)), "eeg") == sites


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["EEG Fz-CPz", "EEG Pz-CPz", "EEG T3-CPz"], ["Fz", "Pz", "T7"]),
        (["Fz:A1A2", "Pz:A1A2"], ["Fz", "Pz"]),
        (["EEG.AF3", "EEG.O1"], ["AF3", "O1"]),
        (["Fp1-F7", "F7-T7", "T7-P7", "P7-O1", "P3-O1"], None),
        (["Fpz-Cz", "Pz-Oz"], None),
    ],
)
def test_a_shared_reference_is_no_part_of_a_name_but_a_bipolar_one_is(tmp_path, given, expected):
    raw = read_recording(edf(tmp_path / "a.edf", dict(zip(given, MICROVOLTS, strict=False))))
    assert channel_names(raw, "eeg") == (expected or given)
    assert region(raw.ch_names, given) == (expected or given, [])


def test_quality_shows_a_line_at_its_own_level_and_no_typed_text(noise):
    raw = noise(("Cz", "Status"), kinds=["eeg", "stim"])
    raw[1, :] = 254
    raw[1, 100:103] = 255
    raw.set_annotations(mne.Annotations([2, 3], 0, ["Comment/Jane sneezed", "Response/R  1"]))
    triggers = find_triggers(raw)
    assert triggers.facts()["triggers"] == {"255": 1, "with text": 1, "Response/R  1": 1}
    assert "Jane" not in triggers.describe()
    assert triggers.select(["255"])["sample"].tolist() == [100]
