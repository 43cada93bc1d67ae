"""A study's trials: reading them all, and adding to them without ever changing what is there."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from yoked.core.design import example_session
from yoked.core.errors import YokedError
from yoked.core.table import HUMAN, SESSION_KEY, require_one_record_a_session
from yoked.core.tsv import read_tsv, write_tsv
from yoked.lab.journal import journal_trials
from yoked.study.folder import SessionFolder, Study


def load_trials(study: Study, *, simulated: bool = False) -> pd.DataFrame:
    """Return people's trials or the simulated ones, checked; an empty table if there are none."""
    folders = study.session_folders(simulated=simulated)
    labels = _label_columns(study) if folders else []
    tables = [table for folder in folders for table in _read(folder, labels)]
    if not tables:
        return pd.DataFrame()
    return study.task.prepare(pd.concat(tables, ignore_index=True))


def has_trials(study: Study) -> bool:
    """Say whether any person has done a trial, even if its file is damaged."""
    try:
        return any(map(_read, study.session_folders(simulated=False)))
    except YokedError:
        return True


def add_trials(study: Study, table: pd.DataFrame) -> int:
    """Store the trials that the study lacks, and return how many those were.

    Each goes to people's data or the simulated data by its `source`. A trial that is already
    stored with other values is refused, before anything is written.
    """
    with study.locked():
        known = study.session_folders(simulated=False) + study.session_folders(simulated=True)
        refuse_look_alikes([*(f.participant for f in known), *table["participant"].unique()])
        require_one_record_a_session(table)
        additions, labels = [], _label_columns(study)
        for (source, _, participant, session), rows in table.groupby(list(SESSION_KEY)):
            folder = study.session_folder(participant, session, simulated=source != HUMAN)
            additions.append((folder, _new_rows(folder, rows, labels)))
        for folder, rows in additions:
            if len(rows):
                # Named by its first trial, which no other part of the session can hold.
                write_tsv(rows, folder.path / f"trials-from-{rows['trial'].iloc[0]}.tsv")
    return sum(len(rows) for _, rows in additions)


def refuse_look_alikes(participants: Iterable[str]) -> None:
    """Refuse IDs that differ only in letter case: Windows and macOS would merge their folders."""
    spelling: dict[str, str] = {}
    for participant in participants:
        if (other := spelling.setdefault(participant.casefold(), participant)) != participant:
            raise YokedError(
                f"Participants '{other}' and '{participant}' differ only in letter case. Spell "
                "them alike if they are one person, or give one another ID."
            )


def _label_columns(study: Study) -> list[str]:
    """List the task's columns of text, which stay text even where they look like numbers."""
    columns = example_session(study.task).columns
    return [name for name, values in columns.items() if values.dtype.kind == "U"]


def _read(folder: SessionFolder, labels: Sequence[str] = ()) -> list[pd.DataFrame]:
    tables = [read_tsv(path, text=labels) for path in sorted(folder.path.glob("trials-from-*.tsv"))]
    if folder.journal.exists():
        tables.append(journal_trials(folder.journal))
    return [table for table in tables if len(table)]


def _new_rows(folder: SessionFolder, rows: pd.DataFrame, labels: Sequence[str]) -> pd.DataFrame:
    session = f"Session {folder.session} of participant {folder.participant}"
    stored = _read(folder, labels)
    if folder.session < 0:
        raise YokedError(f"{session}: session numbers cannot be negative.")
    if not stored:
        return rows
    old = pd.concat(stored).set_index("trial")
    is_new = ~rows["trial"].isin(old.index)
    again = rows[~is_new].set_index("trial")
    for name in again.columns.intersection(old.columns):
        differs = _differs(again[name], old.loc[again.index, name])
        if differs.any():
            raise YokedError(
                f"{session} is already in the study, with another '{name}' on trial "
                f"{differs.idxmax()}. Stored data is never changed: give these trials another "
                "session number or participant ID."
            )
    if folder.journal.exists() and is_new.any():
        raise YokedError(f"{session} was run in this study, so no trials can be added to it.")
    return rows[is_new]


def _differs(new: pd.Series, old: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(new) and pd.api.types.is_numeric_dtype(old):
        return pd.Series(~np.isclose(new, old, rtol=1e-9, atol=0, equal_nan=True), new.index)
    return new.astype("str").fillna("") != old.astype("str").fillna("")
