"""A study's trials: reading them all, adding to them, and replacing those that were imported."""

import dataclasses
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from yoked.core.design import example_session
from yoked.core.outcomes import blank_outcome
from yoked.core.table import HUMAN, RESPONSE_COLUMNS, SESSION_KEY, require_one_record_a_session
from yoked.core.task import Task
from yoked.core.variants import DESIGN_COLUMN, variant
from yoked.lab.journal import journal_trials
from yoked.study.designs import (
    differing_fields,
    plain_design,
    session_designs,
    session_task,
    stated,
    stored_design,
    write_design,
)
from yoked.study.folder import PILOT_FILE, SessionFolder, Study
from yoked.study.storage.corrections import (
    current,
    finish_replacing,
    next_kept,
    replacing_session,
)
from yoked.study.storage.strays import require_no_strays
from yoked.support.errors import YokedError
from yoked.support.files import patiently, remove
from yoked.support.names import refuse_case_clashes
from yoked.support.progress import console
from yoked.support.tsv import read_tsv, write_tsv

# So many different response times are never shared by two sessions, except as a copy.
_MIN_IDENTIFYING_TIMES = 10


def load_trials(study: Study, *, simulated: bool = False) -> pd.DataFrame:
    """Return people's trials or the simulated ones, checked; an empty table if there are none.

    Each session's columns are derived by the design that it had. Where any had another than the
    study's, the column `own_design` gives the values that differ.
    """
    if not simulated:
        require_no_strays(study)
    designs = session_designs(study, study.session_folders(simulated=simulated))
    varied = differing_fields([study.task, *(design.task for design in designs)])
    tables = []
    for task, folders in designs:
        labels = _label_columns(task)
        if parts := [table for folder in folders for table in _read(folder, labels)]:
            tables.append(task.prepare(pd.concat(parts, ignore_index=True), any_range=True))
            if varied:
                values = plain_design(task)
                tables[-1][DESIGN_COLUMN] = json.dumps({name: values[name] for name in varied})
    if len(tables) < 2:
        return tables[0] if tables else pd.DataFrame()
    table = pd.concat(tables).sort_values([*SESSION_KEY, "trial"], ignore_index=True)
    table.attrs = tables[0].attrs
    return table


def has_trials(study: Study) -> bool:
    """Say whether any person has done a trial, even if its file is damaged."""
    try:
        return any(map(_read, study.session_folders(simulated=False)))
    except YokedError:
        return True


def add_trials(study: Study, table: pd.DataFrame, *, replace: bool = False) -> int:
    """Store the trials that the study lacks with its design, and return how many those were.

    Each goes to people's data or the simulated data by its `source`. A session that differs from
    what is stored is refused, before anything is written. With `replace` it takes the place of the
    whole stored session, which is kept in the session's ``replaced`` folder. The column
    `own_design` gives a session another design than the study's.
    """
    with study.locked():
        people = study.session_folders(simulated=False)
        known = people + study.session_folders(simulated=True)
        refuse_case_clashes([*(f.participant for f in known), *table["participant"].unique()])
        require_one_record_a_session(table)
        _refuse_withdrawn(study, table["participant"][table["source"] == HUMAN].unique())
        sessions = {
            study.session_folder(participant, session, simulated=source != HUMAN): rows
            for (source, _, participant, session), rows in table.groupby(list(SESSION_KEY))
        }
        tasks = {folder: _given_task(study.task, rows) for folder, rows in sessions.items()}
        changes = {
            folder: _change(
                dataclasses.replace(study, task=tasks[folder]),
                folder,
                rows.drop(columns=DESIGN_COLUMN, errors="ignore"),
                replace=replace,
            )
            for folder, rows in sessions.items()
        }
        for folder, (rows, is_replacement) in changes.items():
            finish_replacing(folder)
            if len(rows):
                _store(tasks[folder], folder, rows, is_replacement=is_replacement)
        _note_kept_designs(study, [f for f in known if tasks.get(f) is study.task])
        given = {f: rows for f, rows in sessions.items() if rows["source"].iloc[0] == HUMAN}
        _resolve_duplicates(given, [f for f in people if f not in sessions], replace=replace)
    return sum(len(rows) for rows, _ in changes.values())


def pin_designs(study: Study) -> list[SessionFolder]:
    """Give the study's design to sessions that were stored without one, so that it stays theirs.

    Returns those left without, since their stored columns show that they had another.
    """
    unpinned = [folder for folder in study.all_session_folders() if stored_design(folder) is None]
    doubtful = []
    for folder in unpinned:
        if not (parts := _read(folder, _label_columns(study.task))):
            continue
        if any(_had_other_design(study.task, part) for part in parts):
            doubtful.append(folder)
            continue
        with suppress(OSError), study.locked():  # a study that is read-only can still be read
            if folder.path.exists() and stored_design(folder) is None:
                write_design(study.task, folder.path)
    return doubtful


def _refuse_withdrawn(study: Study, participants: Iterable[str]) -> None:
    if gone := [participant for participant in participants if study.has_withdrawn(participant)]:
        raise YokedError(
            f"{', '.join(gone)} withdrew from this study, so their trials cannot be stored. Delete "
            "their rows from your own files, and import those again."
        )


def _label_columns(task: Task) -> list[str]:
    """List the task's columns of text, which stay text even where they look like numbers."""
    columns = example_session(task).columns if task.has_display else {}
    blanks = {name: kind.missing for name, kind in task.responses.items()} | {**blank_outcome(task)}
    scheduled = [name for name, values in columns.items() if values.dtype.kind == "U"]
    return [*scheduled, *(name for name, blank in blanks.items() if blank == "")]


def _read(folder: SessionFolder, labels: Sequence[str] = ()) -> list[pd.DataFrame]:
    tables = [read_tsv(path, text=labels) for path in current(folder).tables]
    if folder.journal.exists():
        tables.append(journal_trials(folder.journal))
    return [table for table in tables if len(table)]


def _readable(folder: SessionFolder) -> list[pd.DataFrame]:
    """Read a session where damage to it should stop nothing."""
    try:
        return _read(folder)
    except YokedError:
        return []


def _had_other_design(task: Task, stored: pd.DataFrame) -> bool:
    now = task.prepare(stored, any_range=True).set_index("trial")
    then = stored.set_index("trial").loc[now.index].select_dtypes("number")
    return any(_differs(now[name], then[name]).any() for name in then if name in now)


def _given_task(task: Task, rows: pd.DataFrame) -> Task:
    if DESIGN_COLUMN not in rows or pd.isna(values := rows[DESIGN_COLUMN].iloc[0]):
        return task
    return variant(task, json.loads(values), "The imported design")


def _change(
    study: Study, folder: SessionFolder, rows: pd.DataFrame, *, replace: bool
) -> tuple[pd.DataFrame, bool]:
    """Return the rows to write, and whether they replace the session."""
    session = f"Session {folder.session} of participant {folder.participant}"
    if folder.session < 0:
        raise YokedError(f"{session}: session numbers cannot be negative.")
    was_run = folder.journal.exists()
    if replace and not was_run and _is_damaged(study, folder):
        return rows, True
    if not (stored := _read(folder, _label_columns(study.task))) and not was_run:
        return rows, False
    had = session_task(study, folder)
    if replace and not was_run and (had is not study.task or stored_design(folder) is None):
        return rows, True
    old = pd.concat(stored) if stored else rows[:0]
    is_new = ~rows["trial"].isin(old["trial"])
    as_then = rows if had is study.task else had.prepare(rows, any_range=True)
    difference = _difference(as_then, old, was_run)
    if was_run:
        if difference or is_new.any():
            raise YokedError(
                f"{session} was run in this study, so it is never replaced and no trials can be "
                f"added to it. This file has {difference or 'more trials'}: if it is another "
                "session, give it another session number or participant ID."
            )
        return rows[:0], False
    if replace:
        return (rows if difference or is_new.any() or len(rows) != len(old) else rows[:0]), True
    if not difference and had is not study.task and is_new.any():
        difference = f"another design ({stated(had, differing_fields([had, study.task]))})"
    if difference:
        raise YokedError(
            f"{session} is already in the study, with {difference}. To correct it, import the "
            "whole session again with --replace. If these are other trials, give them another "
            "session number or participant ID."
        )
    return rows[is_new], False


def _is_damaged(study: Study, folder: SessionFolder) -> bool:
    try:
        _read(folder)
        session_task(study, folder)
    except YokedError:
        return True
    return False


def _difference(rows: pd.DataFrame, old: pd.DataFrame, was_run: bool) -> str:
    """Say how the stored trials differ from the given ones of the same numbers, if they do."""
    new = rows[rows["trial"].isin(old["trial"])].set_index("trial")
    old = old.set_index("trial").loc[new.index]
    # A journal has columns of its own, which no file need repeat.
    names = dict.fromkeys([*new, *(() if was_run else old)])
    # Responses first: they mean more to a reader than the columns that follow from them.
    for name in sorted(names, key=lambda name: name not in RESPONSE_COLUMNS):
        blank = pd.Series("main" if name == "phase" else np.nan, new.index)
        if (differs := _differs(new.get(name, blank), old.get(name, blank))).any():
            if name not in old:
                return f"no column '{name}'"
            if name not in new:
                return f"a column '{name}' that this import lacks"
            return f"another '{name}' on trial {differs.idxmax()}"
    return ""


def _differs(new: pd.Series, old: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(new) and pd.api.types.is_numeric_dtype(old):
        return pd.Series(~np.isclose(new, old, rtol=1e-9, atol=0, equal_nan=True), new.index)
    return new.astype("str").fillna("") != old.astype("str").fillna("")


def _store(task: Task, folder: SessionFolder, rows: pd.DataFrame, *, is_replacement: bool) -> None:
    # Named by its first trial, which no other part of the session can hold.
    name = f"trials-from-{rows['trial'].iloc[0]}.tsv"
    if not is_replacement:
        write_design(task, folder.path)
        write_tsv(rows, folder.path / name)
        return
    n_before, kept = sum(map(len, _readable(folder))), next_kept(folder)
    with replacing_session(folder) as new:
        write_design(task, new)
        write_tsv(rows, new / name)
    console.print(
        f"Replaced the {n_before} trials of session {folder.session} of {folder.participant} by "
        f"{len(rows)}. The earlier ones are kept in {kept}."
    )


def _note_kept_designs(study: Study, folders: Iterable[SessionFolder]) -> None:
    imported = [folder for folder in folders if not folder.journal.exists()]
    for task, sessions in session_designs(study, imported):
        if names := differing_fields([task, study.task]):
            console.print(
                f"{len(sessions)} of these sessions were stored earlier with "
                f"{stated(task, names)}, and keep that design. If it was wrong, add --replace."
            )


def _resolve_duplicates(
    given: dict[SessionFolder, pd.DataFrame], others: Iterable[SessionFolder], *, replace: bool
) -> None:
    """Find sessions that were imported under a wrong ID or number. `replace` sets those aside."""
    by_times = {times: folder for folder, rows in given.items() if (times := _times([rows]))}
    if not by_times:
        return
    for other in others:
        if other.journal.exists() or not (folder := by_times.get(_times(_readable(other)))):
            continue
        first, second = (f"session {f.session} of {f.participant}" for f in (other, folder))
        if not replace or folder.journal.exists():
            console.print(
                f"The response times of {second} are those of {first}, so both now count. If one "
                "has the wrong ID or number, import it under the right one with --replace."
            )
            continue
        (kept := next_kept(folder)).parent.mkdir(exist_ok=True)
        finish_replacing(other)
        patiently(other.path.rename, kept)
        if all(path.name == PILOT_FILE for path in other.path.parent.iterdir()):
            remove(other.path.parent)
        console.print(
            f"The trials of {second} were stored as {first}, which has been moved to {kept}."
        )
        if (kept / "eeg").exists():
            console.print("Its recording went with it. Import that again too.")


def _times(parts: Sequence[pd.DataFrame]) -> tuple[float, ...]:
    """Return a session's response times in order of size, if there are enough to identify it."""
    times = sorted(t for p in parts if "response_time" in p for t in p["response_time"].dropna())
    return tuple(np.round(times, 6)) if len(set(times)) >= _MIN_IDENTIFYING_TIMES else ()
