"""The trial tables and recordings of a BIDS data set, session by session."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from yoked.core.errors import YokedError
from yoked.core.names import listed, spelled_as
from yoked.study.importing.cells import read_cells
from yoked.study.importing.values import sortable

_RECORDINGS = (".vhdr", ".edf", ".bdf", ".set")


@dataclass
class BidsSession:
    """One session's files, in the order of their runs."""

    participant: str
    session: str
    files: list[Path] = field(default_factory=list)

    @property
    def tables(self) -> list[Path]:
        """Its ``_beh.tsv`` files or, failing those, its events."""
        return self._ending("_beh.tsv") or self._ending("_events.tsv")

    @property
    def recordings(self) -> list[Path]:
        """Its EEG."""
        return self._ending(*(f"_eeg{suffix}" for suffix in _RECORDINGS))

    def cells(self, expected: Collection[str]) -> pd.DataFrame:
        """Return its rows in the order that they ran, with what the files' names say."""
        runs = [_in_order(read_cells(path, expected=expected)) for path in self.tables]
        cells = runs[0]
        if len(runs) > 1:
            if not all(run.columns.is_unique for run in runs):
                raise YokedError(f"{self.tables[0]} or a later run has two columns of one name.")
            # Each run numbers its trials anew.
            cells = pd.concat(runs, ignore_index=True).drop(columns="trial", errors="ignore")
        task = _entity(self.tables[0], "task")
        named = {"participant": self.participant, "session": self.session, "task": task}
        return cells.assign(**{k: v for k, v in named.items() if k not in cells}).fillna("")

    def _ending(self, *endings: str) -> list[Path]:
        return [path for path in self.files if path.name.endswith(endings)]


def bids_sessions(root: Path, task: str | None) -> list[BidsSession]:
    """Return the sessions that have a table of one task."""
    if not (root / "dataset_description.json").is_file():
        raise YokedError(
            f"{root} is a folder, but no BIDS data set: it has no dataset_description.json. "
            "Name the files in it instead."
        )
    # Shorter first, so that run 10 follows run 2.
    files = sorted(root.glob("sub-*/**/sub-*_*.*"), key=lambda f: (len(_run(f)), _run(f), f))
    tasks = sorted({_entity(path, "task") for path in files} - {""})
    if len(tasks) > 1:
        if (task := spelled_as(tasks, task or "")) not in tasks:
            raise YokedError(f"{root} holds the tasks {listed(tasks)}. Add --where task=NAME.")
        files = [path for path in files if _entity(path, "task") == task]
    sessions: dict[tuple[str, str], BidsSession] = {}
    for path in files:
        key = _entity(path, "sub"), _entity(path, "ses") or "1"
        sessions.setdefault(key, BidsSession(*key)).files.append(path)
    if found := [sessions[key] for key in sorted(sessions) if sessions[key].tables]:
        return found
    raise YokedError(f"{root} has no _beh.tsv or _events.tsv files to read trials from.")


def _entity(path: Path, key: str) -> str:
    """Return the label that follows ``key-`` in a file's name, or nothing."""
    found = re.search(rf"(?:^|_){key}-([^_]+)_", path.name)
    return found[1] if found else ""


def _run(path: Path) -> str:
    return _entity(path, "run").lstrip("0")


def _in_order(cells: pd.DataFrame) -> pd.DataFrame:
    """Sort a run by its onsets, or else by its trial numbers. BIDS allows any order of rows."""
    names = cells.columns.drop_duplicates(keep=False)
    if "onset" in names:
        return cells.sort_values("onset", key=sortable, kind="stable")
    if "trial" in names and cells["trial"].is_unique:
        return cells.sort_values("trial", key=sortable)
    return cells
