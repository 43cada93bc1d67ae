"""Who may start which session, and what the study records of it."""

import pytest

from yoked.lab.journal import read_header
from yoked.study.enrolment.participants import claimed, read_participants
from yoked.study.folder import PILOT_FILE, Study
from yoked.study.sessions.running import run
from yoked.study.sessions.status import overview, status
from yoked.support.errors import YokedError

BRIEF = {"consented": True, "screened": True, "n_trials": 1}


def edited(study, old, new):
    path = study.root / "study.toml"
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    return Study.open(study.root)


def abort_at_once(booth):
    booth.on_words = lambda words: booth.press("escape", after=0.1)


def test_new_people_get_the_next_id_and_cell(make_study, booth):
    study = make_study(rig=True)
    headers = [read_header(run(study, **BRIEF).folder.journal) for _ in range(9)]
    assert [(h["participant"], h["cell"]) for h in headers] == [
        (f"p00{number + 1}", number % 8) for number in range(9)
    ]
    assert headers[0]["key_map"]["f"] != headers[2]["key_map"]["f"]
    row = read_participants(study)["p002"]
    assert (row["cell"], row["consent_version"], row["screening"], row["age"]) == (
        "1",
        "1",
        "passed",
        "",
    )
    assert "cell: 2, 1, 1, 1, 1, 1, 1, 1." in overview(study, status(study))


def test_consent_and_screening_come_first(make_study, booth):
    study = make_study(rig=True)
    with pytest.raises(YokedError, match="no consent on record"):
        run(study, screened=True)
    with pytest.raises(YokedError, match="no photosensitivity screening"):
        run(study, confirm=lambda question: "consent" in question)
    assert not booth.shown
    assert not read_participants(study)
    assert run(study, n_trials=1, confirm=lambda question: True).folder.participant == "p001"

    (study.root / "participants.tsv").write_text("participant\tscreening\np009\tFailed\n")
    with pytest.raises(YokedError, match="failed the photosensitivity screening"):
        run(study, participant="p009", **BRIEF)


def test_a_person_goes_through_their_sessions_and_none_is_overwritten(make_study, booth):
    study = make_study("tones", rig=True, session={"headphone_check": False})
    run(study, consented=True, n_trials=1)
    assert run(study, participant="p001", n_trials=1).folder.session == 2
    with pytest.raises(YokedError, match="never overwritten"):
        run(study, participant="p001", session=1)
    study = edited(study, 'consent_version = "1"', 'consent_version = "2"')
    with pytest.raises(YokedError, match="no consent on record for version 2"):
        run(study, participant="p001")
    assert run(study, participant="p001", consented=True, n_trials=1).folder.session == 3
    with pytest.raises(YokedError, match="has done every session"):
        run(study, participant="p001")
    with pytest.raises(YokedError, match="differ only in letter case"):
        run(study, participant="P001")


def test_two_sessions_cannot_claim_one_participant(make_study, booth):
    study = make_study(rig=True)
    with claimed(study, "p001"):
        with pytest.raises(YokedError, match="Another 'yoked run' is running participant p001"):
            run(study, participant="p001", **BRIEF)
        assert run(study, **BRIEF).folder.participant == "p002"


def test_a_session_that_another_process_just_finished_is_not_resumed(
    make_study, booth, monkeypatch
):
    study = make_study(rig=True)
    folder = run(study, **BRIEF).folder
    monkeypatch.setattr("yoked.study.sessions.running.unfinished_session", lambda *_, **__: folder)
    before = folder.journal.read_bytes()
    with pytest.raises(YokedError, match="has just finished"):
        run(study, resume=True)
    assert folder.journal.read_bytes() == before


def test_a_design_changed_in_mid_study_is_caught(make_study, booth):
    study = make_study(rig=True)
    run(study, **BRIEF)
    study = edited(study, "p_likely = 0.7", "p_likely = 0.8")
    with pytest.raises(YokedError, match=r"p_likely was 0\.7 and is now 0\.8"):
        run(study, **BRIEF)
    accepted = run(study, new_design="stronger prior", **BRIEF)
    assert read_header(accepted.folder.journal)["new_design"] == "stronger prior"
    run(study, **BRIEF)
    assert "under 2 different designs" in overview(study, status(study))


def test_an_edit_to_the_tasks_code_is_caught(make_study, booth, monkeypatch):
    study = make_study(rig=True)
    run(study, **BRIEF)
    monkeypatch.setattr("yoked.experiments.flicker.COLORS", {"red": (1, 0, 0), "blue": (0, 0.5, 1)})
    with pytest.raises(YokedError, match="the task's code"):
        run(study, **BRIEF)


def test_resume_takes_the_one_unfinished_session_as_it_was(make_study, booth):
    study = make_study(rig=True)
    with pytest.raises(YokedError, match="no unfinished session"):
        run(study, resume=True)
    abort_at_once(booth)
    run(study, **BRIEF)
    with pytest.raises(YokedError, match="Continue it with --resume"):
        run(study, participant="p001")
    with pytest.raises(YokedError, match="no unfinished rehearsal"):
        run(study, resume=True, autopilot="fixed-criterion")
    with pytest.raises(YokedError, match="for rehearsals only"):
        run(study, resume=True, fast=True)
    with pytest.raises(YokedError, match="keeps its length"):
        run(study, resume=True, n_trials=5)
    run(study, **BRIEF)
    with pytest.raises(YokedError, match="p001 session 1, p002 session 1"):
        run(study, resume=True)
    assert status(study)["state"].tolist() == ["aborted", "aborted"]
    with pytest.raises(YokedError, match="cannot be resumed, because seed was 1 and is now 2"):
        run(edited(study, "\nseed = 1", "\nseed = 2"), resume=True, participant="p001")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"participant": "Jane Doe"}, "never a name"),
        ({"participant": "../p1"}, "never a name"),
        ({"autopilot": "lerned-prior"}, "Did you mean 'learned-prior'"),
        ({"autopilot": "signal"}, "chooses between low, high"),
        ({"autopilot": "learned-prior", "session": 2}, "numbered from 1 to 1"),
        ({"rig": "absent.toml"}, "There is no file absent.toml"),
    ],
)
def test_bad_arguments_leave_no_data(make_study, no_screen, arguments, message):
    study = make_study()
    with pytest.raises(YokedError, match=message):
        run(study, **arguments)
    assert status(study).empty


def test_the_commands_that_need_no_rig(make_study, monkeypatch, yoked_command):
    monkeypatch.setattr("yoked.lab.devices.window.has_display", lambda: False)
    study = ("--study", make_study().root)
    assert yoked_command("check", "--no-rig", *study).stdout.startswith("PASS  Defin")
    rehearse = ("run", "--autopilot", "learned-prior", "--trials", 5, *study)
    assert "Only a rehearsal with --fast" in yoked_command(*rehearse, fails=True).stderr
    assert "5 of 5 are on disk" in yoked_command(*rehearse, "--fast").stdout
    listed = yoked_command("status", *study).stdout.splitlines()[1].split()
    assert listed[:6] == ["rehearsal001", "1", "rehearsal", "finished", "5", "5"]


def test_pilots_neither_fill_cells_nor_fix_the_design(make_study, booth):
    study = make_study(rig=True)
    (run(study, **BRIEF).folder.path.parent / PILOT_FILE).touch()
    study = edited(study, "p_likely = 0.7", "p_likely = 0.8")
    assert read_header(run(study, **BRIEF).folder.journal)["cell"] == 0
