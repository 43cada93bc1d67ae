"""A withdrawal is complete and lasts, whatever state the study is in."""

import shutil

import pytest

import yoked as yk
from tests.lab.conftest import booth, make_study  # noqa: F401
from tests.study.people import answers, holding, imported, people
from yoked.study.enrolment.participants import read_participants
from yoked.study.store import add_trials

BRIEF = {"consented": True, "screened": True, "n_trials": 1}


@pytest.fixture
def study(make_study):  # noqa: F811
    imported(study := make_study(rig=True), "zq41", "a1")
    return study


def test_copies_and_replaced_imports_go_and_the_raw_table_is_named(study):
    data, times = study.root / "data", yk.load_trials(study).query("participant == 'zq41'")
    add_trials(study, answers(study, "zq41", seed=9), replace=True)
    (data / "sub-zq41/ses-1/eeg/part-1").mkdir(parents=True)
    (data / "sub-zq41/ses-1/eeg/part-1/made-up.edf").write_text("their samples")
    for name in ("data/sub-zq41 - Copy", "data/old/second try", "backup/sub-zq41"):
        shutil.copytree(data / "sub-zq41", study.root / name)
    shutil.copytree(data / "sub-zq41/ses-1", data / "sub-a1/ses-2")
    (raw := data / "raw.csv").write_text("zq41,low\na1,high\n")
    (recipes := study.root / "import.toml").write_text(
        '[columns-1]\nwhere = { file = "zq41.csv", part = "main" }\n'
    )
    assert yk.withdraw(study, "zq41") == [raw]
    assert holding(study.root, "zq41") == [raw]
    for text in ("their samples", str(times["response_time"].iloc[0])):
        assert holding(study.root, text) == []
    assert (people(study), 'part = "main"' in recipes.read_text("utf-8")) == ({"a1"}, True)


def test_their_trials_go_even_where_they_were_once_imported_as_anothers(study):
    theirs = answers(study, "zq41", seed=100)
    add_trials(study, theirs.assign(participant="b2"))
    add_trials(study, answers(study, "b2", seed=7), replace=True)
    yk.withdraw(study, "zq41")
    assert holding(study.root, str(theirs["response_time"].iloc[0])) == []
    assert people(study) == {"a1", "b2"}


def test_a_renamed_folder_is_withdrawn_by_the_id_in_its_files(study):
    (study.root / "data/sub-zq41").rename(study.root / "data/sub-b7")
    with pytest.raises(yk.YokedError, match="yoked withdraw zq41"):
        yk.withdraw(study, "b7")
    assert yk.withdraw(study, "zq41") == []
    assert [path.name for path in (study.root / "data").iterdir()] == ["sub-a1"]


def test_anothers_session_in_their_folder_is_kept_and_named(study):
    (study.root / "data/sub-a1/ses-1").rename(study.root / "data/sub-zq41/ses-2")
    (kept,) = yk.withdraw(study, "zq41")
    kept.rename(study.root / "data/sub-a1/ses-1")
    assert people(study) == {"a1"}


def test_a_namesakes_journal_is_kept_and_named(study, booth, tmp_path):  # noqa: F811
    second = yk.Study.open(shutil.copytree(study.root, tmp_path / "second"))
    ours, theirs = (yk.run(s, participant="p001", **BRIEF).folder.journal for s in (study, second))
    shutil.copyfile(theirs, ours.with_name("journal (2).jsonl"))
    shutil.copyfile(ours, ours.with_name("journal (3).jsonl"))
    left = [path for path in yk.withdraw(study, "p001") if "journal" in path.name]
    assert [path.read_bytes() for path in left] == [theirs.read_bytes()]


def test_a_row_that_a_spreadsheet_turned_into_a_number_goes(study):
    imported(study, "007", seed=3)
    (study.root / "participants.tsv").write_text("participant\tnotes\n7\tByron\na1\t\n")
    with pytest.raises(yk.YokedError, match="yoked withdraw 007"):
        yk.withdraw(study, "7")
    yk.withdraw(study, "007")
    assert list(read_participants(study)) == ["a1"]
    assert study.has_withdrawn("7")


def test_7_stays_when_007_withdraws_if_both_took_part(study):
    imported(study, "007", "7", seed=3)
    (rows := study.root / "participants.tsv").write_text("participant\n7\n")
    assert rows in yk.withdraw(study, "007")
    assert (list(read_participants(study)), study.has_withdrawn("7")) == (["7"], False)


def test_they_cannot_come_back(study, booth, tmp_path):  # noqa: F811
    yk.load_trials(study).to_csv(master := tmp_path / "master.csv", index=False)
    shutil.copytree(study.root / "data/sub-zq41", backup := tmp_path / "backup")
    yk.withdraw(study, "zq41")
    yk.import_files(study, [master])
    assert holding(study.root, "zq41") == []
    with pytest.raises(yk.YokedError, match="has withdrawn"):
        yk.run(study, participant="ZQ41", **BRIEF)
    assert holding(study.root, "zq41") == []
    backup.rename(study.root / "data/sub-zq41")
    with pytest.raises(yk.YokedError, match="yoked withdraw zq41"):
        yk.load_trials(study)
    yk.withdraw(study, "zq41")
    assert (people(study), study.n_withdrawn) == ({"a1"}, 1)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("broken.py", "class Mine(yk.Task:"),
        ("study.toml", "seed = = 1"),
        ("participants.tsv", "participant\tcell\nzq41\t99\nzq41\t0\n"),
        ("import.toml", "[["),
        ("withdrawn.json", "{"),
        ("data/sub-zq41/ses-2/journal.jsonl", "\0\0zq41"),
        ("data/sub-a1/ses-2/journal.jsonl", "\0\0"),
        ("shared/dataset_description.json", "\0\xff"),
    ],
)
def test_nothing_else_that_is_wrong_stands_in_the_way(study, name, content):
    (path := study.root / name).parent.mkdir(exist_ok=True)
    path.write_text(content)
    yk.withdraw(study.root, "zq41")
    assert (holding(study.root, "zq41"), study.has_withdrawn("zq41")) == ([], True)


def test_a_log_of_dates_alone_still_counts(study):
    (log := study.root / "withdrawals.tsv").write_text("date\n2026-03-01\n")
    yk.withdraw(study, "zq41")
    assert (study.n_withdrawn, log.read_text("utf-8").split()[:2]) == (2, ["date", "2026-03-01"])
