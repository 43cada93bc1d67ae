"""A study's progress and quality, read without disturbing a session that is running."""

import time
from collections.abc import Iterator
from typing import Any

import pandas as pd

from yoked.lab.findings import worst
from yoked.lab.journal import Journal, read_journal, response_columns
from yoked.lab.quality import has_accuracy, sheet, summary
from yoked.study.enrolment.participants import (
    PARTICIPANTS_FILE,
    cell_counts,
    is_claimed,
    read_participants,
    summary_rows,
)
from yoked.study.folder import SessionFolder, Study
from yoked.study.storage.strays import describe_strays
from yoked.support.errors import YokedError, warn_user
from yoked.support.names import listed

COLUMNS = (
    *("participant", "session", "kind", "state", "n_trials", "n_planned"),
    *("accuracy", "n_unanswered", "n_trials_with_dropped_frames", "sheet", "design_hash"),
)
_N_RECENT = 20


def status(study: Study) -> pd.DataFrame:
    """Return one row a session: people's first, then rehearsals and simulations."""
    rows = [
        _row(study, folder, simulated=simulated)
        for simulated in (False, True)
        for folder in study.session_folders(simulated=simulated)
    ]
    return pd.DataFrame([row for row in rows if row], columns=COLUMNS)


def overview(study: Study, sessions: pd.DataFrame) -> str:
    """Sum up the table of `status`: who is complete, and how the cells are filled."""
    people = sessions[sessions["kind"].isin(["person", "imported"])]
    if people.empty:
        return "No person has been tested yet."
    if not study.task.has_display:
        return f"People whose trials were imported: {people['participant'].nunique()}."
    n_finished = (people["state"] == "finished").groupby(people["participant"]).sum()
    n_complete = (n_finished >= study.task.n_sessions).sum()
    lines = [f"People who have finished every session: {n_complete} of {len(n_finished)}."]
    counts = cell_counts(study, enrolled := read_participants(study))
    if any(counts) and len(counts) > 1:
        lines.append(f"Enrolled in each counterbalancing cell: {', '.join(map(str, counts))}.")
    tested = people.loc[people["kind"] == "person", "participant"].unique()
    if unlisted := [name for name in tested if name not in enrolled]:
        lines.append(
            f"Tested, but not in {PARTICIPANTS_FILE}: {', '.join(unlisted)}. Put their rows back; "
            "a spreadsheet may have turned an ID such as 007 into 7."
        )
    if (n_designs := people["design_hash"].nunique()) > 1:
        lines.append(f"People were tested under {n_designs} different designs.")
    return "\n".join(lines)


def folder_notes(study: Study) -> list[str]:
    """Name what lies in the study and is not taken for anybody's data."""
    lines = describe_strays(study)
    if names := summary_rows(study):
        lines.append(f"In {PARTICIPANTS_FILE}, these rows are not people: {listed(names)}.")
    return lines


def watch(study: Study, *, every_s: float = 1.0) -> Iterator[str]:
    """Yield a line for each new trial of the running session, and its sheet when it ends.

    If none is running, wait for one.
    """
    if not (folder := _running(study)):
        yield "No session is running. Waiting for one; Ctrl-C stops this."
    while not folder:
        time.sleep(every_s)
        folder = _running(study)
    yield f"Following session {folder.session} of {folder.participant}."
    n_seen, size = None, -1
    while True:
        # Asked before reading, so that the last trials are not missed.
        running = is_claimed(study, folder.participant)
        last_size, size = size, folder.journal.stat().st_size
        if size != last_size:
            journal = read_journal(folder.journal)
            first = max(len(journal.rows) - 1, 0) if n_seen is None else n_seen
            yield from (_trial_line(journal, index) for index in range(first, len(journal.rows)))
            n_seen = len(journal.rows)
        if not running:
            yield from map(str, sheet(journal))
            return
        time.sleep(every_s)


def _row(study: Study, folder: SessionFolder, *, simulated: bool) -> dict[str, Any] | None:
    who = {"participant": folder.participant, "session": folder.session}
    if folder.journal.exists():
        kind = "rehearsal" if simulated else "person"
        try:
            journal = read_journal(folder.journal)
        except YokedError as error:
            warn_user(str(error))
            return who | {"kind": kind, "state": "damaged"}
        facts, state = summary(journal), _state(study, journal)
        is_known = facts["n_scored"] and has_accuracy(journal)
        accuracy = facts["n_correct"] / facts["n_scored"] if is_known else None
        verdict = None if state == "running" else worst(sheet(journal))
        return facts | who | {"kind": kind, "state": state, "accuracy": accuracy, "sheet": verdict}
    tables = [path.read_bytes() for path in folder.tables]
    if not tables:
        return None
    return who | {
        "kind": "simulated" if simulated else "imported",
        "state": "finished",
        "n_trials": sum(table.count(b"\n") - 1 for table in tables),
    }


def _state(study: Study, journal: Journal) -> str:
    if journal.finished:
        return "finished"
    last = journal.records[-1] if journal.records else {"type": "session"}
    if last["type"] == "end":
        return str(last["reason"])
    return "running" if is_claimed(study, journal.header["participant"]) else "crashed"


def _running(study: Study) -> SessionFolder | None:
    folders = study.session_folders(simulated=False) + study.session_folders(simulated=True)
    live = [f for f in folders if f.journal.exists() and is_claimed(study, f.participant)]
    live = [folder for folder in live if not read_journal(folder.journal).finished]
    return max(live, key=lambda folder: folder.journal.stat().st_mtime, default=None)


def _trial_line(journal: Journal, index: int) -> str:
    row, recent = journal.rows[index], journal.rows[max(0, index + 1 - _N_RECENT) : index + 1]
    first = row[next(iter(response_columns(journal.header)))]
    verdict, tally = f"{first:.4g}" if isinstance(first, float) else str(first), ""
    if has_accuracy(journal):
        verdict = "right" if row["choice"] == row["answer"] else "wrong"
        n_right = sum(each["choice"] == each["answer"] for each in recent)
        tally = f"{n_right} of the last {len(recent)} right  "
    seconds = "" if row["response_time"] is None else f"{row['response_time']:.2f} s"
    flags = [row["excluded"], row["dropped_frames"] and f"{row['dropped_frames']} dropped frames"]
    place = f"{row['phase']:<9} block {row['block']:<3}"
    return (
        f"{row['trial']:>5}/{journal.header['n_planned']}  {place}"
        f"{'no answer' if first is None else verdict:<9} {seconds:<8}"
        f"{tally}{', '.join(filter(None, flags))}"
    ).rstrip()
