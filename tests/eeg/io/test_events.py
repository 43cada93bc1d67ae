import mne
import numpy as np
import pandas as pd
import pytest

from yoked import YokedError, YokedWarning
from yoked.eeg import find_triggers, read_recording
from yoked.eeg.io.annotations import segments

EXPECTED = [[512, "21"], [3968, "22"]]


@pytest.fixture
def recording(noise, tmp_path):
    """It has triggers of its own, as markers and on a line, and a pause."""
    raw = noise(("Fz", "Pz", "Status"), kinds=["eeg", "eeg", "stim"])
    raw[2, :] = 0
    raw[2, 100:103] = 7
    raw.set_annotations(mne.Annotations([1, 10], 0, ["8", "boundary"]))
    raw.save(path := tmp_path / "one_raw.fif")
    return path


def read(recording, name, text, encoding="utf-8"):
    (path := recording.with_name(name)).write_bytes(text.encode(encoding))
    return read_recording(recording, events_file=path)


def listed(raw):
    return find_triggers(raw).table[["sample", "code"]].to_numpy().tolist()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a_events.tsv", "onset\tduration\tvalue\ttrial_type\n2\tn/a\t21\tgo\n15.5\t1\t22\tstop\n"),
        ("a.tsv", "onset\tduration\ttrial_type\n2\t0\t21\n15.5\t0\t22\n"),
        ("a.tsv", "onset\tduration\tvalue\ttrial_type\n2\t0\t1\tStimulus/S 21\n15.5\t0\t22\tn/a\n"),
        ("a.csv", "sample,code\n3968,22\n512,21.0\n"),
        ("a.csv", '\ufeff"Onset_s"; Trigger ;\r\n2.0;21;\r\n\r\n15.5;22;\r\n;;\r\n'),
        ("a.csv", "time_ms,sample,marker\n2000,512,S 21\n15500,3968,S 22\n"),
        ("a.csv", "Onset (s),Code\n2,21\n  \n15.5,22\n"),
        ("a-eve.txt", "512 0 21\n3968 0 22\n"),
    ],
)
def test_events_take_the_place_of_triggers_and_not_of_pauses(recording, name, text):
    raw = read(recording, name, text)
    assert listed(raw) == EXPECTED
    assert segments(raw) == [(0, 2560), (2560, 5120)]


def test_bids_events_go_by_code_or_by_type_and_may_mark_cuts(recording):
    rows = "2\t0\t21\tgo\n5\t0\tn/a\tboundary\n6\t2\tn/a\tBAD_move\n15.5\t0\t22\tgo\n"
    raw = read(recording, "events.tsv", "onset\tduration\tvalue\ttrial_type\n" + rows, "utf-16")
    assert listed(raw) == EXPECTED
    assert len(find_triggers(raw).select(["go"])) == 2
    assert segments(raw)[0] == (0, 1280)
    assert [mark["duration"] for mark in raw.annotations if "BAD" in mark["description"]] == [2]


def test_a_condition_may_be_called_bad(recording):
    raw = read(recording, "a.csv", "onset_s,code,trial_type\n2,21,bad\n15.5,22,edges\n")
    assert listed(raw) == EXPECTED
    assert find_triggers(raw).select(["bad"])["sample"].tolist() == [512]
    assert len(segments(raw)) == 2


def test_origins_in_a_recording_that_starts_late(recording, tmp_path):
    mne.io.read_raw(recording).crop(tmin=1).save(late := tmp_path / "late_raw.fif")
    mne.write_events(path := tmp_path / "a-eve.fif", np.array([[768, 0, 21], [4224, 0, 22]]))
    assert listed(read_recording(late, events_file=path)) == EXPECTED
    assert listed(read(late, "a.csv", "onset_s,code\n2,21\n15.5,22\n")) == EXPECTED
    with pytest.raises(YokedError, match="could count from that or from 0"):
        read(late, "a.csv", "sample,code\n768,21\n")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("time,code\n2,21\n", "does not state the unit"),
        ("onset,code\n2,21\n", "does not state the unit"),
        ("latency,type\n513,21\n", "does not state the unit"),
        ("512,21\n3968,22\n", "does not state the unit"),
        ("onset_s,code\n2000,21\n15500,22\n", "recording lasts 20 s"),
        ("sample,code\n2.5,21\n", "holds fractions"),
        ("onset_s,sample,code\n2,2000,21\n", "give different times"),
        ("onset_s,value,type\n2,21,1\n", "could be in value or type"),
        ("onset_s,rt\n2,0.5\n", "no column of codes"),
        ("onset_s;code\n2,5;21\n", "line 2 is '2,5'"),
        ("onset_s,code\n2,21\n,22\n", "line 3 has no time"),
        ("onset_s,code\n2,5,21\n", "line 2 does not have 2 cells"),
        ("onset_s,code\n", "holds no events"),
        ("", "holds no events"),
    ],
)
def test_what_can_be_read_in_two_ways_is_refused(recording, text, problem):
    with pytest.raises(YokedError, match=problem):
        read(recording, "a.csv", text)


def test_events_past_the_end_are_counted(recording):
    with pytest.warns(YokedWarning, match="1 of the events file's 3 lie outside"):
        assert listed(read(recording, "a.csv", "onset_s,code\n2,21\n15.5,22\n31,21\n")) == EXPECTED


def test_the_command_gives_what_the_same_markers_give(noise, yoked_command, tmp_path):
    raw = noise(("Fz", "FCz", "FC1", "FC2", "P1", "Pz", "P2", "POz"))
    raw.save(bare := tmp_path / "bare_raw.fif")
    raw.set_annotations(mne.Annotations([3, 8, 13], 0, "21")).save(tmp_path / "marked_raw.fif")
    (events := tmp_path / "events.csv").write_text("onset_s,code\n3,21\n8,21\n13,21\n")
    yoked_command("eeg", bare, "--events-file", events, "--event", "21", "--out", tmp_path / "a")
    yoked_command("eeg", tmp_path / "marked_raw.fif", "--event", "21", "--out", tmp_path / "b")
    one, other = (pd.read_table(tmp_path / out / "trials.tsv").iloc[:, 1:] for out in "ab")
    assert one["alpha_db"].count() == 3
    pd.testing.assert_frame_equal(one, other)
