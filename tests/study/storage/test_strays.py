"""Nothing among a study's data and plans is passed over in silence."""

import json
import shutil

import pytest

import yoked as yk
from tests.lab.conftest import make_study  # noqa: F401
from tests.study.people import imported, people
from yoked.steps.plan import deviations
from yoked.study.enrolment.participants import enrol, read_participants
from yoked.study.plans import frozen_plan
from yoked.study.sessions.status import folder_notes

TABLE = "data/sub-a1/ses-1/trials-from-1.tsv"


@pytest.fixture
def study(make_study):  # noqa: F811
    imported(study := make_study(), "a1", "a2")
    return study


def put(study, name, content=b"made up"):
    (path := study.root / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    ("source", "copy"),
    [
        (TABLE, "data/sub-a1/ses-1/trials-from-1 (conflicted copy).tsv"),
        (TABLE, "data/sub-a1/ses-1/Copy of trials-from-1.tsv"),
        (TABLE, "data/trials-from-1.tsv"),
        ("data/sub-a1/ses-1/design.json", "data/sub-a1/ses-1/design 2.json"),
        ("data/sub-a1/ses-1", "data/sub-a1/ses-1 (copy)"),
        ("data/sub-a1/ses-1", "data/sub-a1/ses-01"),
        ("data/sub-a1/ses-1", "data/sub-a1/ses-2"),
        ("data/sub-a1", "data/sub-a1 - Copy"),
        ("data/sub-a1", "data/sub-a1_old"),
        ("data/sub-a1", "data/.backup"),
        ("data", "data (1)"),
        ("participants.tsv", "participants-LAB-PC2.tsv"),
        ("participants.tsv", "participants.sync-conflict-20260101-101010-ABCDEFG.tsv"),
    ],
)
def test_a_copy_stops_analysis_and_export_until_it_is_moved(study, tmp_path, source, copy):
    source, copy = study.root / source, study.root / copy
    (shutil.copytree if source.is_dir() else shutil.copyfile)(source, copy)
    for command in (yk.Cohort.load, yk.freeze, lambda s: yk.export_bids(s, tmp_path / "out")):
        with pytest.raises(yk.YokedError, match="out of the study") as refusal:
            command(study)
        assert copy.name in str(refusal.value)
    assert copy.name in folder_notes(study)[1]
    assert len(yk.status(study)) >= 2
    copy.rename(tmp_path / "moved")
    assert (people(study), folder_notes(study)) == ({"a1", "a2"}, [])


@pytest.mark.parametrize("name", ["sub-a9", "a1", "sub-a1 (excluded)", "Sub-a1"])
def test_a_renamed_folder_is_told_by_its_files(study, name):
    # In two steps, since Wine ignores a change of letter case alone.
    (study.root / "data/sub-a1").rename(study.root / "aside").rename(study.root / "data" / name)
    with pytest.raises(yk.YokedError, match="belong in data/sub-a1/ses-1") as refusal:
        yk.Cohort.load(study)
    assert "withdrawn" not in str(refusal.value)


@pytest.mark.parametrize(
    "name",
    [
        "data/sub-a1/ses-1/made-up.edf",
        "data/sub-a1/ses-1/eeg (2)/part-1/made-up.edf",
        "data/sub-a1/ses-1/eeg/part-1 copy/made-up.edf",
        "data/sub-a1/ses-1/eeg/part-1/made-up (1).edf",
        "data/sub-a1/ses-1/.journal.jsonl.icloud",
        "data/sub-a1/pilot (1).txt",
    ],
)
def test_what_could_hide_data_stops_analysis(study, name):
    put(study, "data/sub-a1/ses-1/eeg/part-1/made-up.edf")
    put(study, name)
    with pytest.raises(yk.YokedError, match="missed or counted twice"):
        yk.load_trials(study)


def test_harmless_files_are_named_and_an_operating_systems_are_not(study):
    for name in (".DS_Store", "sub-a1/Thumbs.db", "sub-a1/ses-1/._trials-from-1.tsv"):
        put(study, f"data/{name}")
    assert folder_notes(study) == []
    names = ["data/raw.csv", "data/sub-a1/ses-1/notes.txt", "plans/ideas.md"]
    for name in names:
        put(study, name)
    assert people(study) == {"a1", "a2"}
    assert folder_notes(study) == ["Also here:", *(f"  {n} is not read by yoked." for n in names)]


def test_a_copy_of_a_plan_is_never_the_plan_in_force(make_study):  # noqa: F811
    study = make_study()
    yk.freeze(study)
    copy = put(study, "plans/plan-1 (conflicted copy).json", study.plan_files[1].read_bytes())
    settings = study.root / "study.toml"
    settings.write_text(
        settings.read_text("utf-8").replace("# min_accuracy =", "min_accuracy = 0.1"), "utf-8"
    )
    second, draft = yk.freeze(study := yk.Study.open(study.root))
    assert (draft.name, frozen_plan(study)) == ("preregistration-2.md", second)
    assert deviations(study, second) == []
    copy.write_text(
        json.dumps(json.loads(copy.read_text("utf-8")) | {"hash": "of another plan"}), "utf-8"
    )
    with pytest.raises(yk.YokedError, match=r"call it plan-3\.json"):
        yk.load_trials(study)


def test_a_row_of_totals_is_nobody_and_is_kept(study):
    path = put(study, "participants.tsv", b"participant\tcell\tage\na1\t1\t20\nTotal\t17\t20\n")
    enrol(study, "a2", {"cell": "0"})
    assert list(read_participants(study)) == ["a1", "a2"]
    assert path.read_text("utf-8").splitlines()[-1].startswith("Total\t17")
    assert folder_notes(study) == ["In participants.tsv, these rows are not people: Total."]
