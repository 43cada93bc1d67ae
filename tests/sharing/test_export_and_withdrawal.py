"""Exporting to BIDS, and withdrawing from a study and its exports."""

import json
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import yoked as yk
import yoked.eeg
from yoked.models import ConservativePrior
from yoked.report.page import write_page
from yoked.sharing.withdrawing import withdraw as withdrawal
from yoked.steps.compare import Compare
from yoked.steps.eeg import analyze_eeg
from yoked.steps.step import Analysis
from yoked.study.eeg.recordings import session_recordings
from yoked.study.eeg.simulation import simulate_recordings
from yoked.study.enrolment.participants import enrol

DESIGN = {"blocks": "HHV", "n_block_trials": 12, "n_practice": 0, "n_staircase": 0}
PEOPLE = ["zq41", "a_1", "a1"]


def new_study(path):
    return yk.init(path, task="flicker", seed=1, design=DESIGN, networks={"n_networks": 0})


def assert_valid(root):
    validator = shutil.which("bids-validator-deno", path=Path(sys.executable).parent)
    if validator is None:
        pytest.skip("bids-validator-deno is not installed")
    report = root.parent / "validation.json"
    subprocess.run([validator, root, "--format", "json", "-o", report], capture_output=True)
    issues = json.loads(report.read_text("utf-8"))["issues"]["issues"]
    assert [issue for issue in issues if issue["severity"] == "error"] == []


def samples(study):
    parts = session_recordings(study.session_folder("zq41", 1, simulated=False))
    return yoked.eeg.read_recording(parts).get_data()


def holding(root, text):
    paths = [path for path in root.rglob("*") if path.is_file()]
    return [p for p in paths if text in str(p.relative_to(root)) or text.encode() in p.read_bytes()]


@pytest.fixture
def study(tmp_path):
    study = new_study(tmp_path / "study")
    trials = yk.simulate(study.task, ConservativePrior(), n_participants=3, seed=2)
    trials["participant"] = np.repeat(PEOPLE, 36)
    trials = trials.assign(source="human", response_time=np.linspace(0.4, 1, 108), hand="=left")
    trials.loc[5, ["choice", "response_time"]] = None
    trials.to_csv(tmp_path / "people.csv", index=False)
    yk.import_files(study, [tmp_path / "people.csv"], keep=["hand"])
    enrol(study, "zq41", {"age": "93", "notes": "neighbour of Ada Byron"})
    return study


@pytest.fixture
def recorded(study, tmp_path):
    """Gives one person a FIF recording whose header holds a name and dates."""
    mne = pytest.importorskip("mne")
    trials = yk.load_trials(study).query("participant == 'zq41'")
    (path,) = simulate_recordings(new_study(tmp_path / "scratch"), trials, rate_hz=128, seed=1)
    raw = mne.io.read_raw(path, verbose="error")
    raw.annotations.delete(0)
    raw.annotations.append(3, 0, "Comment/Ada sneezed")
    raw.set_meas_date(datetime(2026, 5, 4, tzinfo=UTC))
    raw.info["subject_info"] = {"first_name": "Ada", "last_name": "Byron"}
    raw.save(tmp_path / "zq41_raw.fif", verbose="error")
    yk.import_files(study, [tmp_path / "zq41_raw.fif"])
    return study


def test_a_behaviour_export_is_valid_and_imports_as_the_same_trials(study, tmp_path):
    yk.add_virtual_participants(study, "learned-prior", n_participants=1)
    out = yk.export_bids(study, tmp_path / "bids")
    assert_valid(out)
    assert_valid(out / "derivatives" / "simulated")
    subjects = pd.read_csv(out / "participants.tsv", sep="\t")
    assert subjects["participant_id"].tolist() == ["sub-a1", "sub-a1x1", "sub-zq41"]
    assert subjects["age"].max() == 89
    yk.import_files(again := new_study(tmp_path / "again"), [out])
    pd.testing.assert_frame_equal(yk.load_trials(again), yk.load_trials(study), check_exact=True)
    with pytest.raises(yk.YokedError, match="never overwritten"):
        yk.export_bids(study, out)


def test_an_eeg_export_is_valid_anonymous_and_gives_back_the_same_recording(recorded, tmp_path):
    out = yk.export_bids(recorded, tmp_path / "bids")
    assert_valid(out)
    texts = [p.read_text("utf-8") for p in out.rglob("*.*") if p.suffix != ".eeg"]
    today = datetime.now().strftime("%Y-%m-%d")
    assert not [word for word in ("Ada", "Byron", "2026", today) for text in texts if word in text]
    yk.import_files(again := new_study(tmp_path / "again"), [out])
    first, second = (analyze_eeg(yk.Cohort.load(each)).trials for each in (recorded, again))
    assert first["sample"].equals(second["sample"])
    np.testing.assert_allclose(samples(again), samples(recorded), rtol=0, atol=1e-10)
    events = pd.read_csv(next(out.rglob("*_events.tsv")), sep="\t").query("trial_type == 'target'")
    assert np.allclose(events["onset"] * 128, first["sample"].dropna(), atol=0.01)


def test_a_foreign_data_set_is_read_from_its_events_run_by_run(tmp_path):
    folder = tmp_path / "foreign" / "sub-01" / "eeg"
    folder.mkdir(parents=True)
    (tmp_path / "foreign" / "dataset_description.json").write_text("{}")
    header = "onset\tduration\ttone_1_hz\ttone_2_hz\ttone_3_hz\tresponse\n0\t1" + "\tn/a" * 4
    header += "\n10\t1\t500\t90\t90\thigh"
    for run in (10, 2):
        path = folder / f"sub-01_task-tones_run-{run}_events.tsv"
        path.write_text(f"{header}\n2\t1\t{100 + run}\t90\t90\tlow\n")
    study = yk.init(tmp_path / "study", task="tones")
    trials = yk.import_files(study, [tmp_path / "foreign"], map={"choice": "response"}).trials
    assert trials[["participant", "trial", "tone_1_hz"]].to_numpy().tolist() == [
        ["01", 1, 102],
        ["01", 2, 500],
        ["01", 3, 110],
        ["01", 4, 500],
    ]


def test_after_a_withdrawal_nothing_of_that_person_is_left(recorded):
    settings = recorded.root / "study.toml"
    text = settings.read_text("utf-8").replace(
        "participants = {}", 'participants = { zq41 = "slept" }'
    )
    settings.write_text(f'{text}overrides."zq41/1".scale = 1.0\n')
    study = yk.Study.open(recorded.root)
    yk.freeze(study)
    yk.export_bids(study, study.root / "bids")
    write_page(
        study.root / "paper" / "report.html",
        title="zq41",
        provenance="",
        simulated=False,
        sections=[],
    )
    (study.root / "paper" / "claims.tsv").write_text("claim")
    assert Analysis(yk.Cohort.load(study))[Compare]
    seed = str(yk.load_trials(study).query("participant == 'zq41'")["stimulus_seed"].iloc[0])
    assert len(holding(study.root, "zq41")) > 10

    assert yk.withdraw(study, "zq41") == []
    assert [
        path for text in ("zq41", seed, "Byron", "slept") for path in holding(study.root, text)
    ] == []
    assert not study.results.exists()
    assert (study.root / "withdrawals.tsv").read_text("utf-8").split()[0::2] == ["date"]
    assert set(yk.load_trials(yk.Study.open(study.root))["participant"]) == {"a1", "a_1"}
    assert_valid(study.root / "bids")


def test_withdrawal_needs_confirming_and_names_files_that_it_must_leave(study, yoked_command):
    (own := study.root / "raw.csv").write_text("zq41,low\na1,high\n")
    refused = yoked_command("withdraw", "zq41", "--study", study.root, fails=True)
    assert "--yes" in refused.stderr
    assert "zq41" in set(yk.load_trials(study)["participant"])
    assert str(own) in yoked_command("withdraw", "zq41", "--yes", "--study", study.root).stdout
    with pytest.raises(yk.YokedError, match="Unknown participant"):
        yk.withdraw(study, "zq41")


def test_withdrawal_finds_the_id_however_a_file_was_saved(study):
    table = pd.DataFrame({"who": ["a1", "zq41"], "note": "café"})
    table.to_csv(study.root / "wide.txt", encoding="utf-16")
    table.to_excel(study.root / "book.xlsx")
    table.replace("zq41", "zq411").to_csv(study.root / "others.txt", encoding="utf-16")
    settings = study.root / "study.toml"
    text = settings.read_text("utf-8").replace(
        "participants = {}", 'Participants = { zq41 = "slept" }'
    )
    settings.write_text(text.replace("[exclusions]", "[Exclusions]"), "utf-16", newline="\r\n")
    out = yk.export_bids(study, study.root / "bids")
    subjects = pd.read_csv(out / "participants.tsv", sep="\t")
    subjects.to_csv(out / "participants.tsv", sep=";", encoding="utf-16", index=False)
    assert [path.name for path in yk.withdraw(study, "zq41")] == ["book.xlsx", "wide.txt"]
    assert yk.Study.open(study.root).settings.exclusions.participants == {}


def test_where_a_disk_ignores_case_nobody_else_is_withdrawn(study, monkeypatch):
    exists = Path.exists
    monkeypatch.setattr(Path, "exists", lambda p: exists(p) or exists(p.parent / p.name.lower()))
    with pytest.raises(yk.YokedError, match="Unknown participant 'ZQ41'"):
        yk.withdraw(study, "ZQ41")


@pytest.mark.parametrize(
    "step", ["remove_from_settings", "_record_withdrawal", "_exists_as_spelled"]
)
def test_an_interrupted_withdrawal_is_finished_and_logged_once(study, monkeypatch, step):
    real, n_calls = getattr(withdrawal, step), []

    def interrupted(*arguments):
        n_calls.append(1)
        if step == "_exists_as_spelled" and len(n_calls) == 1:
            return real(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(withdrawal, step, interrupted)
        with pytest.raises(KeyboardInterrupt):
            yk.withdraw(study, "zq41")
    assert set(yk.load_trials(study)["participant"]) == {"a1", "a_1"}
    yk.withdraw(study, "a1")
    yk.withdraw(study, "zq41")
    assert (study.n_withdrawn, holding(study.root, "zq41")) == (2, [])


def test_a_recording_named_with_all_its_files_is_attached_once(study, tmp_path):
    pytest.importorskip("mne")
    trials = yk.load_trials(study).query("participant == 'a1'")[:3]
    (header,) = simulate_recordings(new_study(tmp_path / "scratch"), trials, rate_hz=128)
    markers = header.with_suffix(".vmrk")
    markers.write_bytes(markers.read_bytes().replace(b"Simulated by yoked", b"start"))
    files = sorted(header.parent.glob(f"{header.stem}.*"))
    assert len(files) == 3
    for is_new in (True, False):
        (attached,) = yk.import_files(study, files, participant="a1").recordings
        assert attached.is_new == is_new
