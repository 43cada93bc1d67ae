"""The trial tables and recordings of a BIDS data set, session by session."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from yoked.core.table import YES
from yoked.core.task import Task
from yoked.core.variants import DESIGN_COLUMN, variant
from yoked.eeg.io.formats import FORMATS
from yoked.study.designs import plain_design
from yoked.study.folder import PILOT_FILE, Study
from yoked.study.importing.units import unit_name
from yoked.support.errors import YokedError
from yoked.support.files import write_text
from yoked.support.names import column_key, listed, spelled_as
from yoked.support.readers.cells import read_cells
from yoked.support.readers.values import sortable
from yoked.support.sidecars import (
    DESCRIPTION_FILE,
    MISSING,
    described,
    entities,
    is_made_by_yoked,
    label,
    read_subjects,
)

_PILOT_NOTE = "This participant was a pilot in the study that their data was exported from.\n"


@dataclass
class BidsSession:
    """One session's files, in the order of their runs."""

    participant: str
    session: str
    is_pilot: bool = False
    files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What reading its cells left out."""

    @property
    def tables(self) -> list[Path]:
        """Its ``_beh.tsv`` files or, failing those, its events."""
        return self._ending("_beh.tsv") or self._ending("_events.tsv")

    @property
    def recordings(self) -> list[Path]:
        """Its EEG."""
        return self._ending(*(f"_eeg{suffix}" for suffix in FORMATS))

    def cells(self, expected: Collection[str]) -> pd.DataFrame:
        """Return its rows in the order that they ran, with what the files' names say."""
        runs = [_in_order(path, read_cells(path, expected=expected)) for path in self.tables]
        cells, self.notes = runs[0], []
        if self._ending("_beh.tsv") and self._ending("_events.tsv"):
            self.notes.append("trials are read from _beh.tsv, and not from _events.tsv")
        if len(runs) > 1:
            if not all(run.columns.is_unique for run in runs):
                raise YokedError(f"{self.tables[0]} or a later run has two columns of one name.")
            if len({_run(path) for path in self.tables}) < len(runs):
                raise YokedError(
                    f"The names of {listed(path.name for path in self.tables)} do not say in "
                    "which order they ran. Give each its own run-1, run-2 and so on."
                )
            cells = pd.concat(runs, ignore_index=True)
            if "trial" in cells and not _counts_up(cells["trial"]):
                cells = cells.drop(columns="trial")
                self.notes.append("column trial is left out: it does not count on through the runs")
        task = _entity(self.tables[0], "task")
        named = {"participant": self.participant, "session": self.session, "task": task}
        return cells.assign(**{k: v for k, v in named.items() if k not in cells}).fillna("")

    def units(self) -> dict[str, str]:
        """Return the unit of each column whose sidecar states one, in lower case."""
        first, *others = map(_units, self.tables)
        for path, units in zip(self.tables[1:], others, strict=True):
            if differing := {name for name, _ in first.items() ^ units.items()}:
                raise YokedError(
                    f"The sidecars of {self.tables[0]} and {path.name} do not give "
                    f"{listed(sorted(differing))} the same unit. Use one unit in all runs."
                )
        return first

    def with_design(self, table: pd.DataFrame, task: Task) -> pd.DataFrame:
        """Add to its trials the design that they had, where one of our exports gives another."""
        stated = described(self.tables[0])
        had = stated.get("Design")
        if stated.get("TaskName") != label(task.name) or not isinstance(had, dict):
            return table
        today = plain_design(task)
        changed = {name: had[name] for name in today if had.get(name, today[name]) != today[name]}
        variant(task, changed, f"The design in the sidecar of {self.tables[0]}")
        return table.assign(**{DESIGN_COLUMN: json.dumps(changed)}) if changed else table

    def _ending(self, *endings: str) -> list[Path]:
        return [path for path in self.files if path.name.endswith(endings)]


def bids_sessions(root: Path, task: str | None) -> list[BidsSession]:
    """Return the sessions that have a table of one task."""
    if not (root / DESCRIPTION_FILE).is_file():
        raise YokedError(
            f"{root} is a folder, but no BIDS data set: it has no dataset_description.json. "
            "Name the files in it instead."
        )
    files, pilots = _files(root), _pilots(root)
    tasks = sorted({_entity(path, "task") for path in files} - {""})
    if len(tasks) > 1:
        if (task := spelled_as(tasks, task or "")) not in tasks:
            raise YokedError(f"{root} holds the tasks {listed(tasks)}. Add --where task=NAME.")
        files = [path for path in files if _entity(path, "task") == task]
    sessions: dict[tuple[str, str], BidsSession] = {}
    for path in files:
        key = _entity(path, "sub"), _entity(path, "ses") or "1"
        sessions.setdefault(key, BidsSession(*key, key[0] in pilots)).files.append(path)
    if found := [sessions[key] for key in sorted(sessions) if sessions[key].tables]:
        return found
    raise YokedError(f"{root} has no _beh.tsv or _events.tsv files to read trials from.")


def passed_over(root: Path, sessions: Iterable[BidsSession]) -> list[str]:
    """Say which of a data set's tables and recordings belong to none of the sessions read."""
    read = {path for session in sessions for path in session.files}
    tasks = {_entity(path, "task") for path in read}
    rest = BidsSession("", "", files=[path for path in _files(root) if path not in read])
    unread = [*rest.tables, *rest.recordings]
    notes = []
    if others := sorted({_entity(path, "task") for path in unread} - tasks):
        notes.append(f"other tasks are left out: {listed(others)}")
    if alone := [path.name for path in unread if _entity(path, "task") in tasks]:
        notes.append(f"recordings with no table of trials are left out: {listed(alone)}")
    if (root / "derivatives").is_dir():
        notes.append("the folder derivatives is not read")
    return notes


def mark_pilots(study: Study, participants: Iterable[str]) -> None:
    """Keep those who were pilots where they took part out of the planned analysis here."""
    with study.locked():
        for participant in set(participants) - study.pilots:
            if (folder := study.participant_folder(participant, simulated=False)).is_dir():
                write_text(folder / PILOT_FILE, _PILOT_NOTE)


def _pilots(root: Path) -> set[str]:
    """Return the labels of those whom one of our exports marks as pilots."""
    if not is_made_by_yoked(root):
        return set()
    table = read_subjects(root).reindex(columns=["participant_id", "pilot"], fill_value="")
    return {subject[4:] for subject, mark in table.to_numpy() if mark.lower() in YES}


def _files(root: Path) -> list[Path]:
    # Shorter first, so that run 10 follows run 2.
    return sorted(root.glob("sub-*/**/sub-*_*.*"), key=lambda f: (len(_run(f)), _run(f), f))


def _entity(path: Path, key: str) -> str:
    return entities(path).get(key, "")


def _run(path: Path) -> str:
    return _entity(path, "run").lstrip("0")


def _units(table: Path) -> dict[str, str]:
    stated = {
        column_key(name): str(about["Units"]).strip().lower()
        for name, about in described(table).items()
        if isinstance(about, dict) and about.get("Units")
    }
    return {name: unit_name(unit) for name, unit in stated.items() if unit != MISSING}


def _counts_up(cells: pd.Series) -> bool:
    numbers = sortable(cells).dropna()
    return numbers.is_unique and numbers.is_monotonic_increasing


def _in_order(path: Path, cells: pd.DataFrame) -> pd.DataFrame:
    """Sort a run by its onsets, or else by its trial numbers. BIDS allows any order of rows."""
    names = cells.columns.drop_duplicates(keep=False)
    for name in ("onset", "trial"):
        if name not in names or (keys := sortable(cells[name])).isna().all():
            continue
        if keys.dropna().is_monotonic_increasing or (name == "trial" and not keys.is_unique):
            return cells
        if keys.hasnans:
            raise YokedError(
                f"{path} is not in the order of '{name}', and line {keys.index[keys.isna()][0]} "
                "has none, so its place is unknown. Put the rows in the order in which they ran."
            )
        return cells.loc[keys.sort_values(kind="stable").index]
    return cells
