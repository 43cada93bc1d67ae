"""Other people's BIDS data sets: what their sidecars say is used."""

import json

import numpy as np
import pytest

import yoked as yk
import yoked.eeg
from yoked.study.eeg.recordings import session_recordings

HEADER = "onset\tduration\ttone_1_hz\ttone_2_hz\ttone_3_hz\tchoice\tresponse_time\tvalue\n"
RUN = "sub-01/eeg/sub-01_task-tones"
NAMES = ["Fz", "Cz", "Pz", "Oz", "F7", "F8"]


def events(onsets=(2, 4, 6), times=(0.5, 0.6, 0.7)):
    rows = zip(onsets, times, strict=True)
    return HEADER + "".join(
        f"{onset}\t1\t{100 + n}\t90\t90\tlow\t{time}\t{n}\n"
        for n, (onset, time) in enumerate(rows, 1)
    )


@pytest.fixture
def root(tmp_path):
    (tmp_path / "set" / RUN).parent.mkdir(parents=True)
    (tmp_path / "set" / "dataset_description.json").write_text("{}")
    (tmp_path / "set" / f"{RUN}_events.tsv").write_text(events())
    return tmp_path / "set"


@pytest.fixture
def study(tmp_path):
    return yk.init(tmp_path / "study", task="tones")


@pytest.fixture
def recorded(root):
    pytest.importorskip("pybv").write_brainvision(
        data=np.random.default_rng(0).normal(0, 1e-5, (6, 1000)),
        sfreq=100,
        ch_names=NAMES,
        fname_base="sub-01_task-tones_eeg",
        folder_out=(root / RUN).parent,
        events=np.array([[50, 99]]),
    )
    return root


def stored(study):
    parts = session_recordings(study.session_folder("01", 1, simulated=False))
    return yoked.eeg.read_recording(parts)


def test_a_unit_is_taken_from_the_nearest_sidecar_and_not_remembered(study, root):
    (root / f"{RUN}_events.tsv").write_text(events(times=(12, 15, 18)))
    (root / "task-tones_events.json").write_text('{"response_time": {"Units": "milliseconds"}}')
    (root / "task-other_events.json").write_text('{"response_time": {"Units": "s"}}')
    assert yk.import_files(study, root).trials["response_time"].tolist() == [0.012, 0.015, 0.018]
    (root / f"{RUN}_events.json").write_text('{"response_time": {"Units": "s"}}')
    trials = yk.import_files(study, root, preview=True).trials
    assert trials["response_time"].tolist() == [12, 15, 18]


def test_a_broken_sidecar_is_named(study, root):
    (root / "task-tones_events.json").write_text('{"response_time": ')
    with pytest.raises(yk.YokedError, match=r"task-tones_events\.json is not a JSON object"):
        yk.import_files(study, root)


def test_a_row_without_an_onset_keeps_its_place_or_is_refused(study, root):
    (root / f"{RUN}_events.tsv").write_text(events(onsets=(2, "n/a", 6)))
    assert yk.import_files(study, root).trials["tone_1_hz"].tolist() == [101, 102, 103]
    (root / f"{RUN}_events.tsv").write_text(events(onsets=(6, "n/a", 2)))
    with pytest.raises(yk.YokedError, match="line 3 has none"):
        yk.import_files(study, root)


def test_tables_whose_names_give_no_order_are_refused(study, root):
    (root / f"{RUN}_acq-after_events.tsv").write_text(events())
    with pytest.raises(yk.YokedError, match="in which order they ran"):
        yk.import_files(study, root)


def test_what_is_not_read_is_named(study, root):
    (root / "sub-02" / "eeg").mkdir(parents=True)
    (root / "sub-02" / "eeg" / "sub-02_task-tones_eeg.edf").touch()
    (root / "sub-02" / "eeg" / "sub-02_task-rest_eeg.edf").touch()
    notes = "\n".join(yk.import_files(study, root, where={"task": "tones"}).notes)
    assert "sub-02_task-tones_eeg.edf" in notes
    assert "other tasks are left out: rest" in notes


def test_channels_mains_and_events_are_kept_with_the_recording(study, recorded, tmp_path):
    stated = {"PowerLineFrequency": 60, "Manufacturer": "Biosemi B.V.", "EEGReference": "CMS/DRL"}
    (recorded / "task-tones_eeg.json").write_text(json.dumps(stated))
    rows = ["Fz\teeg\tn/a", "CZ\tEEG\tBad", "Pz\tEEG\tgood", "F7\tHEOG\tgood", "F8\tAUDIO\tgood"]
    text = "\r\n".join(["name\ttype\tstatus", *rows])
    (recorded / f"{RUN}_channels.tsv").write_text(text, "utf-8-sig", newline="")
    yk.import_files(study, recorded, keep=["value"])
    recorded.rename(tmp_path / "moved")
    raw = stored(study)
    assert raw.get_channel_types() == ["eeg"] * 4 + ["eog", "misc"]
    assert (raw.info["bads"], raw.info["line_freq"]) == (["Cz"], 60)
    triggers = yoked.eeg.find_triggers(raw).table
    assert triggers[["sample", "code"]].to_numpy().tolist() == [[200, "1"], [400, "2"], [600, "3"]]
    with pytest.warns(yk.YokedWarning, match="without trial events"):
        out = yk.export_bids(study, tmp_path / "out")
    assert next(out.rglob("*_events.tsv")).read_text("utf-8").split()[4:8] == [
        "2.0",
        "0",
        "trigger",
        "1",
    ]
    exported = json.loads(next(out.rglob("*_eeg.json")).read_text("utf-8"))
    assert {name: exported[name] for name in stated} == stated | {"Manufacturer": "BioSemi"}


@pytest.mark.parametrize(
    ("ending", "text", "problem"),
    [
        ("channels.tsv", "name\tstatus\nEEG 2\tbad\n", "lacks: EEG 2"),
        ("channels.tsv", "name\tstatus\nCz\tnoisy\n", "good, bad or n/a"),
        ("channels.tsv", "name,status\nCz,bad\n", "tabs between"),
        ("eeg.json", '{"SamplingFrequency": 200}', "100 samples a second"),
    ],
)
def test_a_sidecar_that_does_not_fit_is_refused(study, recorded, ending, text, problem):
    (recorded / f"{RUN}_{ending}").write_text(text)
    with pytest.raises(yk.YokedError, match=problem):
        yk.import_files(study, recorded)
