import struct

import mne
import numpy as np
import pytest

from yoked import YokedError, YokedWarning
from yoked.eeg import EegSettings, filter_recording, find_triggers, read_recording
from yoked.eeg.io.annotations import segments
from yoked.eeg.io.channels import channel_names, has_positions
from yoked.eeg.io.formats import recording_files, recordings_among
from yoked.eeg.io.triggers import decode_levels

ENDINGS = [".vhdr", ".edf", ".bdf", ".set", "_raw.fif"]


def save(raw, path):
    raw.set_annotations(mne.Annotations([2.0, 15.5], 0, ["Stimulus/S 21", "Stimulus/S 22"]))
    raw.save(path) if path.suffix == ".fif" else raw.export(path)
    return path


@pytest.mark.parametrize("ending", ENDINGS)
def test_every_format_gives_the_same_recording(noise, tmp_path, ending):
    written = noise(("FZ", "EEG Cz-REF", "T3", "VEOG"))
    raw = read_recording(save(written, tmp_path / f"one{ending}"))
    assert raw.ch_names == ["Fz", "Cz", "T7", "VEOG"]
    assert channel_names(raw, "eog") == ["VEOG"]
    assert has_positions(raw.info)
    np.testing.assert_allclose(raw.get_data(), written.get_data(), atol=1e-8)
    assert find_triggers(raw).table[["sample", "code"]].to_numpy().tolist() == [
        [512, "21"],
        [3968, "22"],
    ]


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("share", [0, 0.01, 0.5])
def test_a_truncated_file_is_named(noise, tmp_path, ending, share):
    path = save(noise(), tmp_path / f"cut{ending}")
    data = max(recording_files(path), key=lambda file: file.stat().st_size)
    data.write_bytes(data.read_bytes()[: int(share * data.stat().st_size)])
    with pytest.raises(YokedError, match=rf"cut{ending} is .*(truncated|empty)"):
        read_recording(path)


def test_what_is_left_of_a_truncated_file_is_used_on_request(noise, tmp_path):
    path = save(noise(), tmp_path / "cut.edf")
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.warns(YokedWarning, match="17 of the 20 records"):
        assert read_recording(path, EegSettings(allow_truncated=True)).n_times == 17 * 256


@pytest.mark.parametrize("sidecar", ["one.eeg", "one.vmrk"])
def test_a_missing_sidecar_is_named(noise, tmp_path, sidecar):
    path = save(noise(), tmp_path / "one.vhdr")
    assert recordings_among(tmp_path.iterdir()) == [path]
    with pytest.raises(YokedError, match=r"Give its \.vhdr"):
        read_recording(tmp_path / sidecar)
    (tmp_path / sidecar).unlink()
    with pytest.raises(YokedError, match=f"one.vhdr needs the file {sidecar}"):
        read_recording(path)


@pytest.mark.parametrize(
    ("encoding", "old", "new"),
    [
        ("cp1252", "UTF-8", "ANSI"),
        ("utf-16", "\n", "\r\n"),
        ("utf-8-sig", "\n", "\r"),
        ("utf-8", "\nMk", "\n\n  mk"),
        ("utf-8", "3906.25", " 3906,25"),
        ("utf-8", "File=réc 1", "File=$b"),
        ("utf-8", "File=réc", "File=RE\u0301C"),
        ("utf-8", "Brain Vision", "Pilot 3\nBrain Vision"),
    ],
)
def test_brainvision_text_as_people_save_it(noise, tmp_path, encoding, old, new):
    header = save(noise(), tmp_path / "réc 1.vhdr")
    texts = {path: path.read_text(encoding="utf-8") for path in tmp_path.glob("*.v*")}
    assert any(old in text for text in texts.values())
    for path, text in texts.items():
        text += "Mk9=Comment,geöffnet,101,1,0\n" * (path != header)
        path.write_bytes(text.replace(old, new).encode(encoding))
    raw = read_recording(header)
    np.testing.assert_allclose(raw.get_data(), noise().get_data(), atol=1e-8)
    assert find_triggers(raw).select(["geöffnet", "21"])["sample"].tolist() == [100, 512]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_name_may_have_accents_dots_and_capitals(noise, tmp_path, ending):
    (folder := tmp_path / "données [1]").mkdir()
    path = save(noise(), folder / f"Zoë v1.2{ending}")
    path = path.rename(path.with_suffix(path.suffix.upper()))
    assert find_triggers(read_recording(path)).counts == {"21": 1, "22": 1}


def test_a_header_cannot_reach_outside_its_folder(noise, tmp_path):
    header = save(noise(), tmp_path / "one.vhdr").read_text(encoding="utf-8")
    (path := tmp_path / "inner" / "one.vhdr").parent.mkdir()
    path.write_text(header.replace("File=one", "File=../one"), encoding="utf-8")
    with pytest.raises(YokedError, match="beside it"):
        recording_files(path)


@pytest.mark.parametrize("ending", [*ENDINGS, ".xdf", ".txt"])
def test_something_else_is_refused(tmp_path, ending):
    (path := tmp_path / f"notes{ending}").write_text("Participant was sleepy.\n" * 50)
    with pytest.raises(YokedError, match=f"notes{ending}"):
        read_recording(path)


def test_parts_are_joined_with_a_break_that_filters_respect(noise, tmp_path):
    shifted = noise(seed=1).apply_function(lambda volts: volts + 0.01)
    paths = [save(noise(), tmp_path / "a.vhdr"), save(shifted, tmp_path / "b.vhdr")]
    raw = read_recording(paths)
    assert segments(raw) == [(0, 5120), (5120, 10240)]
    assert find_triggers(raw).table["segment"].tolist() == [0, 0, 1, 1]
    assert np.abs(filter_recording(raw).get_data()).max() < 1e-4
    with pytest.raises(YokedError, match=r"c\.vhdr has 128 Hz"):
        read_recording([paths[0], save(noise(rate_hz=128), tmp_path / "c.vhdr")])


def test_a_brainvision_pause_is_a_break(noise, tmp_path):
    path = save(noise(), tmp_path / "paused.vhdr")
    with path.with_suffix(".vmrk").open("a") as markers:
        markers.write("Mk9=New Segment,,2001,1,0,20270101120000000000\n")
    assert segments(read_recording(path)) == [(0, 2000), (2000, 5120)]


def test_a_fif_file_that_starts_late_keeps_its_triggers(noise, tmp_path):
    raw = read_recording(save(noise(), tmp_path / "whole_raw.fif")).crop(tmin=10)
    raw.save(tmp_path / "late_raw.fif")
    assert find_triggers(read_recording(tmp_path / "late_raw.fif")).table["time_s"].item() == 5.5


def test_biosemi_banks_get_their_cap_and_settings_name_the_rest(noise, tmp_path):
    names = [f"{bank}{number}" for bank in "AB" for number in range(1, 33)]
    path = save(noise([*names, "EXG1", "EXG2"]), tmp_path / "cap_raw.fif")
    with pytest.warns(YokedWarning, match="standard 64-channel cap"):
        raw = read_recording(path, EegSettings(eog_channels=["EXG1"]))
    assert (raw.ch_names[30], raw.ch_names[47]) == ("Pz", "Cz")
    assert raw.get_channel_types()[-3:] == ["eeg", "eog", "misc"]
    with pytest.raises(YokedError, match=r"cap_raw\.fif.*Did you mean 'EXG2'"):
        read_recording(path, EegSettings(rename={"EXG22": "M1"}))


def xdf_bytes(stamps, markers):
    def chunk(tag, content):
        return struct.pack("<BIH", 4, len(content) + 2, tag) + content

    def stream(number, kind, rate, layout, samples):
        info = f"<name>{kind}</name><type>{kind}</type><channel_count>1</channel_count>"
        info += f"<nominal_srate>{rate}</nominal_srate><channel_format>{layout}</channel_format>"
        key, stamped = struct.pack("<I", number), [struct.pack("<Bd", 8, t) + v for t, v in samples]
        return (
            chunk(2, key + f"<info>{info}</info>".encode())
            + chunk(3, key + struct.pack("<BI", 4, len(stamped)) + b"".join(stamped))
            + chunk(6, key + b"<info><sample_count>0</sample_count></info>")
        )

    eeg = [(t, struct.pack("<f", number % 7)) for number, t in enumerate(stamps)]
    texts = [(t, b"\x01\x0221") for t in markers]
    return (
        b"XDF:" + stream(2, "Markers", 0, "string", texts) + stream(1, "EEG", 100, "float32", eeg)
    )


def test_xdf_markers_follow_their_stamps_through_drift_and_a_gap(tmp_path):
    stamps = np.arange(20_000) / 100.02 + np.repeat([50, 80], 10_000)
    (path := tmp_path / "gap.xdf").write_bytes(whole := xdf_bytes(stamps, stamps[[9_000, 19_000]]))
    with pytest.warns(YokedWarning, match="gaps: 1, of 30.00 s"):
        raw = read_recording(path)
    assert segments(raw) == [(0, 10_000), (10_000, 20_000)]
    assert find_triggers(raw).table["sample"].tolist() == [9_000, 19_000]
    assert raw.get_data()[0, 3] == pytest.approx(3e-6)
    path.write_bytes(whole[:-60])
    with pytest.raises(YokedError, match=r"gap\.xdf is .*truncated"):
        read_recording(path)


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ([0, 0, 5, 5, 9, 9, 3, 3, 0, 0, 0], {2: 5, 4: 9, 6: 3}),
        ([0, 0, 1, 0, 0, 2, 0], {2: 1, 5: 2}),
        ([0, 0, 16, 21, 21, 21, 0, 0, 0], {2: 21}),
        ([0, 0, 21, 21, 21, 5, 0, 0, 0], {2: 21}),
        ([0, 0, 21, 22, 0, 0], {2: 21, 3: 22}),
        ([192, 192, 213, 213, 192, 192, 214, 192], {2: 21, 6: 22}),
        ([255, 255, 21, 21, 255, 255, 255, 22, 22, 255], {2: 21, 7: 22}),
        ([7, 7, 0, 0, 0, 7, 7, 0], {5: 7}),
        ([10, 21, 21, 30, 30, 30, 30, 30, 10, 10], {0: 21, 3: 30, 8: 10}),
    ],
)
def test_trigger_lines(levels, expected):
    samples, codes, _ = decode_levels(np.array(levels))
    assert dict(zip(samples, codes, strict=True)) == expected


def test_unused_high_lines_are_masked(noise):
    raw = noise(("Cz", "Status"), kinds=["eeg", "stim"])
    raw[1, :] = 0xFF00
    raw[1, 100:103] = 65482
    triggers = find_triggers(raw)
    assert (triggers.counts, triggers.idle_level) == ({"202": 1}, 0xFF00)
