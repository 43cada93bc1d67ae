"""No fault may cost more than the trial in progress."""

import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.lab.crashing import AUTOPILOT, crash_and_resume, sequence
from yoked.lab.journal import journal_trials, read_journal
from yoked.lab.quality import sheet, summary
from yoked.study.sessions.running import run
from yoked.study.sessions.status import status, watch
from yoked.support.errors import YokedError, YokedWarning


@pytest.fixture
def rehearsed(make_study, no_screen):
    study = make_study()
    return study, run(study, autopilot="learned-prior", fast=True).folder.journal


def test_a_journal_cut_at_any_byte_resumes_to_the_same_session(rehearsed):
    study, path = rehearsed
    whole, expected = path.read_bytes(), sequence(path)
    assert expected["coherence"].nunique() > 1
    ends = [index + 1 for index, byte in enumerate(whole) if byte == ord("\n")]
    for cut in (
        ends[0],
        ends[0] + 9,
        ends[5] - 2,
        ends[5] - 1,
        ends[5],
        ends[5] + 1,
        ends[12] + 99,
    ):
        path.write_bytes(whole[:cut])
        assert len(journal_trials(path)) == max(0, sum(end - 1 <= cut for end in ends) - 2)
        assert status(study)["state"][0] == "crashed"
        run(study, resume=True)
        assert path.read_bytes().startswith(whole[:cut])
        pd.testing.assert_frame_equal(sequence(path), expected)


def test_zeros_left_by_a_power_cut_cost_nothing(rehearsed):
    study, path = rehearsed
    expected = sequence(path)
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:6]) + bytes(4096))
    run(study, resume=True)
    pd.testing.assert_frame_equal(sequence(path), expected)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda lines: [*lines[:4], lines[4][:50] + b"\n", *lines[5:]],
            "line 5: it is not a whole",
        ),
        (lambda lines: lines[:4] + lines[5:], "line 5: trial 3 should stand here"),
        (lambda lines: lines[:5] + lines[4:], "line 6: trial 4 should stand here"),
        (lambda lines: lines[1:], "not the header"),
        (lambda lines: [], "not the header"),
        (lambda lines: [lines[0].replace(b'"format":1', b'"format":9')], "Update yoked"),
    ],
)
def test_damage_is_never_read_past(rehearsed, damage, message):
    _, path = rehearsed
    path.write_bytes(b"".join(damage(path.read_bytes().splitlines(keepends=True))))
    with pytest.raises(YokedError, match=message):
        journal_trials(path)


def test_status_lists_a_damaged_session_beside_the_others(rehearsed):
    study, path = rehearsed
    run(study, autopilot="learned-prior", fast=True, n_trials=1)
    path.write_bytes(path.read_bytes().replace(b'"dropped_frames"', b'"dropped_fra#es"', 1))
    with pytest.warns(YokedWarning, match="line 3: its row.dropped_frames is missing or garbled"):
        assert status(study)["state"].tolist() == ["damaged", "finished"]


def test_what_could_not_be_read_back_is_never_written(make_study, no_screen):
    study = make_study()
    with pytest.raises(YokedError, match="limit of 10 MB"):
        run(study, autopilot="learned-prior", fast=True, notes="x" * 10**7)
    assert status(study).empty


def test_format_1_stays_readable():
    journal = read_journal(Path(__file__).with_name("format-1.jsonl"))
    assert journal.trials[["trial", "source", "run"]].to_numpy().tolist() == [
        [1, "rehearsal", 1],
        [2, "rehearsal", 1],
    ]
    assert summary(journal)["refresh_hz"] == 60
    assert sheet(journal)[0].verdict == "pass"


def test_killed_rehearsals_resume_to_the_same_sequence(tmp_path, headless):
    n_kept = [crash_and_resume(tmp_path, seed, headless) for seed in range(2)]
    assert len(set(n_kept)) > 1


def test_a_full_disk_stops_the_session_and_loses_only_that_trial(
    rehearsed, headless, yoked_command
):
    resource = pytest.importorskip("resource", reason="needs a limit on file size")
    study, path = rehearsed
    expected, room = sequence(path), path.stat().st_size // 2
    shutil.rmtree(path.parents[1])

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    environment = headless | {"PYTHONDONTWRITEBYTECODE": "1"}
    arguments = ("run", *AUTOPILOT, "--study", study.root)
    stopped = yoked_command(*arguments, fails=True, env=environment, preexec_fn=limit_files)
    assert "Free some space" in stopped.stderr
    assert "yoked run --resume" in stopped.stderr
    assert 0 < len(journal_trials(path)) < len(expected)
    run(study, resume=True)
    pd.testing.assert_frame_equal(sequence(path), expected)


def test_watch_follows_a_session_in_another_process(make_study, headless, started):
    study = make_study(n_block_trials=60)
    lines = watch(study, every_s=0.02)
    assert "Waiting" in next(lines)
    # Held until it is being watched, and afterwards it reports what it has imported.
    script = """
import sys, time
from pathlib import Path
from yoked.lab.journal import JournalWriter
from yoked.study.folder import Study
from yoked.study.sessions.running import run
append = JournalWriter.append
def held(writer, kind, /, **fields):
    while kind == "trial" and not (Path(sys.argv[1]) / "go").exists():
        time.sleep(0.01)
    append(writer, kind, **fields)
JournalWriter.append = held
run(Study.open(sys.argv[1]), autopilot="learned-prior", fast=True)
print(*{"mne", "torch", "pymc", "psychopy"} & set(sys.modules))
"""
    command = [sys.executable, "-c", script, study.root]
    with started(command, env=headless, stdout=subprocess.PIPE, text=True) as session:
        assert next(lines) == "Following session 1 of rehearsal001."
        assert status(study)["state"][0] == "running"
        (study.root / "go").touch()
        rest = list(lines)
        assert session.stdout.read().strip() == ""
    numbers = [int(line.split("/")[0]) for line in rest if "/128" in line]
    assert numbers == list(range(numbers[0], 129))
    assert rest[len(numbers)].startswith("PASS  Trials")
