"""An export says what is true of a recording, names nobody, and can be imported again."""

import json
import shutil
import subprocess
import sys
import warnings
from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomlkit

import yoked as yk
import yoked.eeg
from yoked.models import ConservativePrior
from yoked.sharing.bids.dataset import remove_subject
from yoked.study.designs import session_task
from yoked.study.eeg.recordings import attach_recordings, session_recordings
from yoked.study.enrolment.participants import enrol

DESIGN = {"blocks": "HV", "n_block_trials": 6, "n_practice": 0, "n_staircase": 0}
NAME = "Zebedee"
RATE_HZ = 200
CHANNELS = ["Fz", "Cz", "Pz", "Oz", "C3", "C4", "left", "belt"]
ONSETS_S = np.cumsum(np.random.default_rng(0).uniform(4, 6, 12)).round(2)
CODES = np.arange(12) % 3 + 1


def new_study(path, **settings):
    settings = {"design": DESIGN, "eeg": {"trigger_column": "code"}} | settings
    return yk.init(path, task="flicker", seed=1, networks={"n_networks": 0}, **settings)


def add_people(study, ids=("p1", "p2"), file="people.csv", **columns):
    trials = yk.simulate(study.task, ConservativePrior(), n_participants=len(ids), seed=2)
    trials = trials.assign(source="human", participant=np.repeat(ids, 12), **columns)
    trials = trials.assign(code=np.tile(CODES, len(ids)), onset_s=np.tile(ONSETS_S, len(ids)))
    trials.to_csv(path := study.root.parent / file, index=False)
    yk.import_files(study, path, keep=["code", *(name for name in columns if name != "excluded")])


def recording():
    mne = pytest.importorskip("mne")
    data = np.random.default_rng(1).normal(0, 1e-5, (len(CHANNELS), 70 * RATE_HZ))
    info = mne.create_info(CHANNELS, RATE_HZ, ["eeg"] * 6 + ["eog", "resp"])
    raw = mne.io.RawArray(data, info, verbose="error")
    return raw.set_annotations(mne.Annotations(ONSETS_S, 0, CODES.astype(str)))


def attach(study, raw, name="first"):
    raw.save(path := study.root.parent / f"{name}_raw.fif", verbose="error")
    attach_recordings(study, [path], participant="p1")


def table(out, pattern):
    (path,) = out.rglob(pattern)
    return pd.read_csv(path, sep="\t", dtype="str", keep_default_na=False)


def fields(out, pattern):
    (path,) = out.rglob(pattern)
    return json.loads(path.read_text("utf-8"))


def validator_errors(root):
    validator = shutil.which("bids-validator-deno", path=Path(sys.executable).parent)
    if validator is None:
        pytest.skip("bids-validator-deno is not installed")
    report = root.parent / "validation.json"
    subprocess.run([validator, root, "--format", "json", "-o", report], capture_output=True)
    issues = json.loads(report.read_text("utf-8"))["issues"]["issues"]
    return [issue for issue in issues if issue["severity"] == "error"]


def with_design(study, **values):
    settings = tomlkit.parse((path := study.root / "study.toml").read_text("utf-8"))
    settings["design"].update(values)
    path.write_text(tomlkit.dumps(settings))
    return yk.Study.open(study.root)


@pytest.fixture
def study(tmp_path):
    add_people(study := new_study(tmp_path / "study"))
    return study


def test_a_filtered_recording_with_a_bad_channel_is_exported_as_that(study, tmp_path):
    raw = recording().filter(1, 30, verbose="error")
    raw.info["bads"], raw.info["line_freq"] = ["C3"], 50
    attach(study, raw.set_eeg_reference("average", verbose="error"))
    out = yk.export_bids(study, tmp_path / "bids")
    stated = fields(out, "*_eeg.json")
    assert (stated["Manufacturer"], stated["EEGReference"]) == ("n/a", "average")
    assert stated["PowerLineFrequency"] == 50
    band = stated["SoftwareFilters"]["PassBand"]
    assert (band["low_cutoff"], band["high_cutoff"]) == (1, 30)
    assert "unfiltered" not in (out / "README").read_text("utf-8")
    channels = table(out, "*_channels.tsv").set_index("name")
    assert channels["type"].tolist() == ["EEG"] * 6 + ["EOG", "RESP"]
    assert channels["status"].to_dict() == dict.fromkeys(CHANNELS, "n/a") | {"C3": "bad"}
    assert channels.loc["Cz", ["low_cutoff", "high_cutoff"]].astype(float).tolist() == [1, 30]

    yk.import_files(again := new_study(tmp_path / "again"), out)
    parts = session_recordings(again.session_folder("p1", 1, simulated=False))
    back = yoked.eeg.read_recording(parts)
    assert back.get_channel_types() == raw.get_channel_types()
    for name in ("bads", "line_freq", "highpass", "lowpass"):
        assert back.info[name] == raw.info[name]
    np.testing.assert_allclose(back.get_data(), raw.get_data(), rtol=0, atol=1e-10)
    assert fields(yk.export_bids(again, tmp_path / "second"), "*_eeg.json") == stated
    assert validator_errors(out) == []


def test_mne_bids_reads_the_same_channels_and_events(study, tmp_path):
    mne_bids = pytest.importorskip("mne_bids")
    (raw := recording()).info["bads"] = ["Oz"]
    attach(study, raw)
    out = yk.export_bids(study, tmp_path / "bids")
    path = mne_bids.BIDSPath("p1", "1", "flicker", run=1, datatype="eeg", root=out)
    with warnings.catch_warnings(action="ignore"):
        theirs = mne_bids.read_raw_bids(path, verbose="error")
    assert (theirs.info["bads"], theirs.get_channel_types()) == (["Oz"], raw.get_channel_types())
    is_target = theirs.annotations.description == "target"
    np.testing.assert_allclose(theirs.annotations.onset[is_target], ONSETS_S, atol=1e-6)


def test_what_nobody_stated_is_not_made_up(tmp_path):
    eeg = {"trigger_column": "code", "bad_channels": ["Pz"], "good_channels": ["Fz"]}
    add_people(study := new_study(tmp_path / "study", eeg=eeg))
    attach(study, recording())
    out = yk.export_bids(study, tmp_path / "bids")
    stated = fields(out, "*_eeg.json")
    unknown = ("Manufacturer", "EEGReference", "SoftwareFilters", "PowerLineFrequency")
    assert {stated[name] for name in unknown} == {"n/a"}
    channels = table(out, "*_channels.tsv")
    assert channels["status"].tolist() == ["good", "n/a", "bad", *["n/a"] * 5]
    assert set(channels["low_cutoff"]) == set(channels["high_cutoff"]) == {"n/a"}


def test_each_part_of_a_restarted_recording_keeps_its_own_filter(study, tmp_path):
    attach(study, recording().crop(0, 32))
    attach(study, recording().crop(32.5).filter(None, 40, verbose="error"), "second")
    out = yk.export_bids(study, tmp_path / "bids")
    assert fields(out, "*run-1_eeg.json")["SoftwareFilters"] == "n/a"
    assert fields(out, "*run-2_eeg.json")["SoftwareFilters"]["PassBand"]["high_cutoff"] == 40


def test_events_from_a_file_of_their_own_are_the_only_triggers_exported(study, tmp_path):
    mne = pytest.importorskip("mne")
    raw, line = recording().set_annotations(None), np.zeros((1, 70 * RATE_HZ))
    line[0, 100:110] = 9
    raw.add_channels([mne.io.RawArray(line, mne.create_info(["STI 014"], RATE_HZ, "stim"))])
    raw.save(tmp_path / "p1_raw.fif", verbose="error")
    pd.DataFrame({"onset_s": ONSETS_S, "code": CODES}).to_csv(tmp_path / "e.csv", index=False)
    attach_recordings(study, [tmp_path / "p1_raw.fif"], events=tmp_path / "e.csv")
    yk.import_files(again := new_study(tmp_path / "again"), yk.export_bids(study, tmp_path / "b"))
    parts = session_recordings(again.session_folder("p1", 1, simulated=False))
    triggers = yoked.eeg.find_triggers(yoked.eeg.read_recording(parts)).table
    assert triggers["code"].astype(int).tolist() == CODES.tolist()
    np.testing.assert_allclose(triggers["time_s"], ONSETS_S)


def test_a_name_typed_anywhere_stays_out_of_the_export(tmp_path, capsys):
    pybv = pytest.importorskip("pybv")
    study = new_study(
        tmp_path / f"{NAME}s study",
        exclusions={"participants": {"p2": f"{NAME} slept"}},
        eeg={"trigger_column": "code", "overrides": {"p2": {"exclude": f"{NAME} moved"}}},
    )
    add_people(
        study,
        file=f"{NAME}.csv",
        excluded=np.where(np.arange(24) == 3, f"{NAME} coughed", ""),
        comment=f"run by {NAME}",
        first_name=np.repeat([NAME, "Ada"], 12),
        log=f"{NAME}.log",
        hand="left",
    )
    typed = ("notes", "sex", "handedness", "age", "consent_version", "phone")
    enrol(study, "p1", dict.fromkeys(typed, NAME))
    enrol(study, "p2", {"sex": "F", "handedness": "Left-handed"})
    yk.freeze(study)

    raw = recording().set_meas_date(datetime(2026, 5, 4, tzinfo=UTC))
    raw.annotations.append([1, 2], [0, 0.1], [f"Comment/{NAME}", f"BAD_{NAME}"])
    raw.info["subject_info"] = {"last_name": NAME, "his_id": NAME, "birthday": date(1999, 1, 2)}
    raw.info["device_info"] = {"type": NAME, "serial": NAME}
    raw.info["experimenter"] = raw.info["description"] = NAME
    attach(study, raw, NAME)
    stem = f"sub-{NAME}_task-x"
    pybv.write_brainvision(
        data=raw.get_data("eeg"),
        sfreq=RATE_HZ,
        ch_names=CHANNELS[:6],
        ref_ch_names=NAME,
        fname_base=f"{stem}_eeg",
        folder_out=tmp_path,
        events=np.column_stack([np.rint(ONSETS_S * RATE_HZ).astype(int), CODES]),
    )
    said = dict.fromkeys(["Manufacturer", "EEGReference", "InstitutionName"], f"Cz {NAME}")
    (tmp_path / f"{stem}_eeg.json").write_text(json.dumps(said | {"SoftwareFilters": {NAME: {}}}))
    (tmp_path / f"{stem}_channels.tsv").write_text(
        f"name\ttype\tstatus\tstatus_description\nCz\tEEG\tbad\t{NAME} pulled it\n"
    )
    attach_recordings(study, [tmp_path / f"{stem}_eeg.vhdr"], participant="p2")

    capsys.readouterr()
    out = yk.export_bids(study, tmp_path / "bids")
    assert len(list(out.rglob("*.vhdr"))) == 2
    for path in filter(Path.is_file, out.rglob("*")):
        content = str(path.relative_to(out)).encode() + path.read_bytes()
        assert NAME.lower().encode() not in content.lower(), path
        assert path.suffix == ".eeg" or (b"2026-05" not in content and b"202605" not in content)
    said = capsys.readouterr().err
    assert all(word in said for word in ("comment", "first_name", "log", "sex", "--keep"))
    trials = table(out, "sub-p1*_beh.tsv")
    assert (trials["excluded"][3], trials["hand"][0]) == ("other reason", "left")
    subjects = table(out, "participants.tsv")
    assert subjects[["sex", "handedness"]].to_numpy().tolist() == [["n/a"] * 2, ["female", "left"]]
    yk.import_files(again := new_study(tmp_path / "again"), out)
    assert yk.load_trials(again)["excluded"].notna().to_numpy().nonzero()[0].tolist() == [3]


def test_free_text_is_exported_when_asked_for(tmp_path):
    add_people(study := new_study(tmp_path / "study"), item="a red door")
    with pytest.raises(yk.YokedError, match="item"):
        yk.export_bids(study, tmp_path / "bids", keep=["itme"])
    out = yk.export_bids(study, tmp_path / "bids", keep=["Item"])
    assert set(table(out, "sub-p1*_beh.tsv")["item"]) == {"a red door"}


def test_a_session_is_exported_and_imported_by_the_design_that_it_had(study, tmp_path):
    attach(study, recording())
    had = study.task.target_s
    study = with_design(study, target_s=had / 2)
    add_people(study, ids=["p3"], file="later.csv")
    out = yk.export_bids(study, tmp_path / "bids")
    targets = table(out, "*_events.tsv").query("trial_type == 'target'")
    assert set(targets["duration"].astype(float)) == {had}
    assert "own_design" not in table(out, "sub-p1*_beh.tsv")

    yk.import_files(again := new_study(tmp_path / "again"), out)
    folders = again.session_folders(simulated=False)
    assert [session_task(again, each).target_s for each in folders] == [had, had, had / 2]


@pytest.mark.parametrize("name", [".DS_Store", "Thumbs.db", "desktop.ini"])
def test_a_folder_that_a_file_browser_has_opened_is_still_empty(study, tmp_path, name):
    (out := tmp_path / "bids").mkdir()
    (out / name).write_bytes(b"\0")
    (out / ".mine").write_text("kept")
    with pytest.raises(yk.YokedError, match="never overwritten"):
        yk.export_bids(study, out)
    (out / ".mine").unlink()
    assert (yk.export_bids(study, out) / "participants.tsv").exists()
    assert not (out / name).exists()


def test_pilots_are_still_pilots_after_a_round_trip(study, tmp_path):
    yk.freeze(study)
    add_people(study, ids=["p_3"], file="later.csv")
    out = yk.export_bids(study, tmp_path / "bids")
    yk.import_files(again := new_study(tmp_path / "again"), out, preview=True)
    assert again.pilots == set()
    yk.import_files(again, out)
    assert again.pilots == {"p1", "p2"}


def test_a_subject_is_removed_though_a_spreadsheet_changed_their_id(tmp_path):
    add_people(study := new_study(tmp_path / "study"), ids=["007", "7"])
    out = yk.export_bids(study, tmp_path / "bids")
    (out / "participants.tsv").write_text("participant_id\tpseudonym\nsub-007\t7\nsub-7\t7\n")
    remove_subject(out, "007")
    assert [path.name for path in out.glob("sub-*")] == ["sub-7"]
    assert table(out, "participants.tsv")["participant_id"].tolist() == ["sub-7"]
