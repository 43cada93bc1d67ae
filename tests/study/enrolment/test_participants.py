"""The list of participants, as people and spreadsheets save it."""

import pandas as pd
import pytest

from yoked.lab.journal import read_header
from yoked.study.enrolment.participants import enrol, read_participants
from yoked.study.sessions.running import run
from yoked.study.sessions.status import overview, status
from yoked.study.store import load_trials
from yoked.support.errors import YokedError

BRIEF = {"consented": True, "screened": True, "n_trials": 1}


def test_a_spreadsheets_participant_list_keeps_its_rows_and_columns(make_study, booth):
    study = make_study(rig=True)
    path = study.root / "participants.tsv"
    text = "Participant;Cell;Age;Notes\r\np007;3.0;24;=1+1 für später\r\n;;;\r\n"
    path.write_text(text, encoding="utf-16")
    assert read_header(run(study, participant="p007", **BRIEF).folder.journal)["cell"] == 3
    assert run(study, **BRIEF).folder.participant == "p008"
    saved = pd.read_csv(path, sep="\t").iloc[0]
    assert (saved["age"], saved["notes"]) == (24, "'=1+1 für später")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("participant\tcell\np1\t0\np1\t1\n", "line 3: 'p1' is listed twice"),
        ("participant\tcell\np1\t8\n", "cell must be from 0 to 7"),
        ("participant\tscreening\np1\tyes\n", "screening must be passed or failed"),
        ("name\tcell\np1\t0\n", "needs one column 'participant'"),
    ],
)
def test_a_wrong_participant_list_is_named(make_study, text, message):
    study = make_study()
    (study.root / "participants.tsv").write_text(text)
    with pytest.raises(YokedError, match=message):
        read_participants(study)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["Participant;Größe\r\n", "Our list\n\n participant ,Größe\n,\n"])
def test_a_list_with_no_rows_yet_keeps_its_columns(make_study, text, encoding):
    study = make_study()
    (study.root / "participants.tsv").write_text(text, encoding=encoding, newline="")
    assert read_participants(study) == {}
    enrol(study, "p1", {"cell": "2"})
    row = read_participants(study)["p1"]
    assert (row["cell"], row["grösse"]) == ("2", "")


@pytest.mark.parametrize(
    ("encoding", "column", "note"),
    [
        ("cp1250", "Šířka", "Łukasz přišel pozdě"),
        ("cp1251", "Рост", "опоздал"),
        ("cp932", "たかさ", "テスト おくれた"),
    ],
)
def test_letters_of_another_encoding_survive_enrolment(make_study, encoding, column, note):
    study = make_study()
    path = study.root / "participants.tsv"
    path.write_text(f"participant\t{column}\tnotes\np1\t170\t{note}\n", encoding=encoding)
    enrol(study, "p2", {"cell": "1"})
    saved = pd.read_csv(path, sep="\t", encoding=encoding)
    assert saved["participant"].tolist() == ["p1", "p2"]
    assert (saved[column][0], saved["notes"][0]) == (170, note)


@pytest.mark.parametrize(("note", "added"), [("遅刻", "late"), ("まあ", "late"), ("ねこ", "spät")])
def test_a_list_that_cannot_be_written_back_whole_is_left_alone(make_study, note, added):
    study = make_study()
    path = study.root / "participants.tsv"
    path.write_bytes(before := f"participant\tnotes\np1\t{note}\n".encode("cp932"))
    with pytest.raises(YokedError, match=r"Save it (again )?as UTF-8"):
        enrol(study, "p2", {"notes": added})
    assert path.read_bytes() == before


def test_a_column_with_no_name_survives_enrolment(make_study):
    study = make_study()
    (study.root / "participants.tsv").write_text("participant\t\tage\np1\tpaid\t24\n")
    enrol(study, "p2", {"cell": "1"})
    assert read_participants(study)["p1"]["column_2"] == "paid"


@pytest.mark.parametrize(
    ("rows", "people"),
    [
        ("SD,2,\np1,0,", ["SD", "p1"]),
        ("p1,0,\nMean,0.5,\nSD,0.1,", ["p1"]),
        ("p1,0,\nTotal,,\nSD,,failed", ["p1", "SD"]),
    ],
)
def test_initials_are_not_taken_for_a_summary_row(make_study, rows, people):
    study = make_study()
    (study.root / "participants.tsv").write_text(f"participant,cell,screening\n{rows}\n")
    assert list(read_participants(study)) == people


def test_ids_that_look_like_numbers_or_gaps_stay_apart(make_study, booth):
    study, names = make_study(rig=True, name="étude 1"), ["007", "7", "NA", "1e3", "null"]
    for name in names:
        run(study, participant=name, notes="=1+1 <b>../x</b>", **BRIEF)
    assert [read_participants(study)[name]["cell"] for name in names] == list("01234")
    assert load_trials(study)["participant"].tolist() == sorted(names)
    assert status(study)["participant"].tolist() == sorted(names)


def test_status_notices_an_id_that_a_spreadsheet_shortened(make_study, booth):
    study = make_study(rig=True)
    run(study, participant="007", **BRIEF)
    assert "Tested, but not" not in overview(study, status(study))
    path = study.root / "participants.tsv"
    path.write_text(path.read_text("utf-8").replace("007", "7"), "utf-8")
    assert "Tested, but not in participants.tsv: 007." in overview(study, status(study))
