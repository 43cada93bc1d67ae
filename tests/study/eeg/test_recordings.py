import shutil

import mne
import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat, savemat

import yoked as yk
from tests.eeg.io import vendor_files
from yoked import YokedError
from yoked.core.schedule import draw_schedule
from yoked.eeg import find_triggers, log_session, read_recording, simulate_recording
from yoked.study.creation import init
from yoked.study.eeg.recordings import attach_recordings, session_recordings
from yoked.study.store import add_trials


@pytest.fixture
def study(tmp_path):
    study = init(tmp_path / "study", task="orientation", seed=1)
    sessions = [("p1", 1), ("p11", 1), ("p11", 2), ("7", 1), ("007", 1), ("NA", 1), ("Zoë", 1)]
    drawn = [
        draw_schedule(study.task, seed=1, participant=p, session=s, n_trials=3) for p, s in sessions
    ]
    add_trials(study, pd.concat(drawn).assign(choice="A"))
    return study


@pytest.fixture
def recording(tmp_path):
    def write(name, seed=0):
        data = np.random.default_rng(seed).normal(0, 1e-5, (2, 512))
        raw = mne.io.RawArray(data, mne.create_info(["Fz", "Pz"], 128, "eeg"), verbose="error")
        raw.export(tmp_path / name, verbose="error")
        return tmp_path / name

    return write


def stored(study):
    return sorted(
        p.relative_to(study.root / "data").as_posix() for p in study.root.glob("data/*/*/eeg/*/*")
    )


def test_parts_are_copied_with_their_sidecars_once(study, recording, tmp_path):
    recording("p1.vhdr"), recording("p1_again.vhdr", seed=1)
    files = sorted(tmp_path.glob("p1*"))
    assert [each.is_new for each in attach_recordings(study, files)] == [True, True]
    before = stored(study)
    assert before[:3] == [f"sub-p1/ses-1/eeg/part-1/p1.{end}" for end in ("eeg", "vhdr", "vmrk")]
    renamed = recording("p1_copy.vhdr")
    assert not any(each.is_new for each in attach_recordings(study, [*files, renamed]))
    assert stored(study) == before
    folder = study.session_folder("p1", 1, simulated=False)
    assert [path.name for path in session_recordings(folder)] == ["p1.vhdr", "p1_again.vhdr"]


@pytest.mark.parametrize(
    ("name", "who"),
    [
        ("P1-task.edf", ("p1", 1)),
        ("sub-p11_ses-2.edf", ("p11", 2)),
        ("sub-7.edf", ("7", 1)),
        ("007 rest.edf", ("007", 1)),
        ("sub-007.edf", ("007", 1)),
        ("NA.edf", ("NA", 1)),
        ("Zoe\u0308.edf", ("Zoë", 1)),
    ],
)
def test_a_name_can_say_whose_it_is(study, recording, name, who):
    (attached,) = attach_recordings(study, [recording(name)])
    assert (attached.folder.participant, attached.folder.session) == who


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("p111.edf", {}, "holds no participant's ID"),
        ("07.edf", {}, "holds no participant's ID"),
        (".p1.edf", {}, "hidden file"),
        ("run_7.edf", {}, "holds no participant's ID"),
        ("p1_or_p11.edf", {}, "fits p1 and p11"),
        ("p11.edf", {}, "sessions: 1, 2"),
        ("x.edf", {"participant": "p12"}, "Unknown participant 'p12'"),
        ("x.edf", {"participant": "p1", "session": 2}, "sessions: 1"),
    ],
)
def test_nothing_is_guessed(study, recording, name, options, message):
    with pytest.raises(YokedError, match=message):
        attach_recordings(study, [recording(name)], **options)
    assert not stored(study)


def test_one_bad_file_leaves_the_study_unchanged(study, recording):
    cut = recording("7.edf", seed=1)
    cut.write_bytes(cut.read_bytes()[:-300])
    with pytest.raises(YokedError, match=r"7\.edf is truncated"):
        attach_recordings(study, [recording("p1.edf"), cut])
    assert not stored(study)


def test_samples_that_would_be_left_behind_are_refused(study, recording):
    header = recording("old.set")
    fields = {k: v for k, v in loadmat(header).items() if not k.startswith("__")}
    fields["data"].astype("f4").T.tofile(header.with_suffix(".fdt"))
    savemat(renamed := header.with_name("p1.set"), fields | {"data": "old.fdt"})
    with pytest.raises(YokedError, match=r"keeps samples in .*old\.fdt"):
        attach_recordings(study, [renamed])
    assert not stored(study)


def test_one_recording_cannot_be_two_peoples(study, recording):
    attach_recordings(study, [path := recording("p1.edf")])
    with pytest.raises(YokedError, match="already the recording of participant p1"):
        attach_recordings(study, [path], participant="7")


def test_a_simulated_recording_cannot_pass_for_a_persons(study, tmp_path):
    trials = yk.draw_schedule(study.task, seed=1, participant="p1", n_trials=2)
    log = log_session(study.task, trials, np.random.default_rng(0))
    path = simulate_recording(log, rate_hz=128).write(tmp_path / "p1.vhdr")
    with pytest.raises(YokedError, match="simulated by yoked"):
        attach_recordings(study, [path])


def triggers(study):
    parts = session_recordings(study.session_folder("p1", 1, simulated=False))
    return find_triggers(read_recording(parts)).table[["sample", "code"]].to_numpy().tolist()


@pytest.mark.parametrize("name", ["gdf", "persyst", "nihon_kohden", "mff", "curry"])
def test_a_vendor_file_comes_with_its_companions(study, tmp_path, name):
    (source := tmp_path / "source").mkdir()
    path = getattr(vendor_files, name)(source)
    assert [each.source for each in attach_recordings(study, source.iterdir())] == [path]
    assert not attach_recordings(study, [path])[0].is_new
    shutil.rmtree(source)
    assert triggers(study) == [[500, "21"], [2250, "22"]]


def test_events_are_stored_with_their_recording_and_corrected_by_replacing(
    study, recording, tmp_path
):
    path, events = recording("p1.edf"), tmp_path / "events.csv"
    events.write_text("onset_s,code\n1,021\n2,=go\n")
    assert attach_recordings(study, [path], events=events)[0].is_new
    for again in ({}, {"events": events}, {"events": events, "replace": True}):
        assert not attach_recordings(study, [path], **again)[0].is_new
    assert triggers(study) == [[128, "21"], [256, "=go"]]

    events.write_text("sample,code\n130,21\n")
    with pytest.raises(YokedError, match="add --replace"):
        attach_recordings(study, [path], events=events)
    assert attach_recordings(study, [path], events=events, replace=True)[0].is_new
    assert triggers(study) == [[130, "21"]]
    (kept,) = study.root.glob("data/sub-p1/ses-1/replaced/*/eeg/part-1/p1.edf")
    assert len(find_triggers(read_recording(kept)).table) == 2


def test_corrected_markers_are_not_passed_over(study, recording):
    attach_recordings(study, [path := recording("p1.vhdr")])
    with path.with_suffix(".vmrk").open("a") as markers:
        markers.write("Mk9=Stimulus,S 21,101,1,0\n")
    with pytest.raises(YokedError, match="other markers"):
        attach_recordings(study, [path])
    attach_recordings(study, [path], replace=True)
    assert triggers(study) == [[100, "21"]]


def test_a_replacement_that_is_refused_changes_nothing(study, recording, tmp_path):
    attach_recordings(study, [recording("p1.edf")])
    before = sorted(study.root.glob("data/**/*"))
    (events := tmp_path / "events.csv").write_text("time,code\n1,21\n")
    with pytest.raises(YokedError, match="unit"):
        attach_recordings(study, [recording("p1_b.edf", seed=1)], events=events, replace=True)
    assert sorted(study.root.glob("data/**/*")) == before


def test_a_recording_of_somebody_who_has_withdrawn_is_refused(study, recording, yoked_command):
    yoked_command("withdraw", "p1", "--yes", "--study", study.root)
    for name, options in [("p1_task.edf", {}), ("a.edf", {"participant": "p1"})]:
        with pytest.raises(YokedError, match="has withdrawn"):
            attach_recordings(study, [recording(name)], **options)
