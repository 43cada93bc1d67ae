"""A study on disk, opened: its settings, its task and where things lie."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import quote, unquote

import pandas as pd
from filelock import FileLock

from yoked.core.table_task import Table, example_people
from yoked.core.task import Task
from yoked.study.enrolment.withdrawn import Withdrawals
from yoked.study.plugins.catalog import Catalog
from yoked.study.settings import FORMAT, StudySettings, settings_type
from yoked.support.errors import YokedError
from yoked.support.names import column_key, look_up
from yoked.support.results import shows
from yoked.support.settings import read_toml, validate
from yoked.support.stored_fields import as_stored
from yoked.support.tsv import read_tsv

SETTINGS_FILE = "study.toml"
PILOT_FILE = "pilot.txt"
JOURNAL_FILE = "journal.jsonl"
DESIGN_FILE = "design.json"
PLANS_FOLDER = "plans"
PLAN_NAME = re.compile(r"plan-([0-9]+)\.json")
TABLE_NAME = re.compile(r"trials-from--?[0-9]+\.tsv")
_LONGEST_FOLDER_NAME = 120


@dataclass(frozen=True)
class SessionFolder:
    """Where one session's files lie: its ``journal.jsonl`` or trial tables, and its ``eeg``."""

    participant: str
    session: int
    path: Path

    @property
    def journal(self) -> Path:
        """What the lab wrote, if the session was run with yoked."""
        return self.path / JOURNAL_FILE

    @property
    def tables(self) -> list[Path]:
        """The trial tables, if the session was imported or simulated. Copies of them are not."""
        paths = self.path.glob("trials-from-*.tsv")
        return sorted(path for path in paths if TABLE_NAME.fullmatch(path.name))


@dataclass(frozen=True)
class StudyFolder:
    """Where a study's files lie: people's data in ``data``, and all that is simulated apart.

    It reads no setting and runs no code, so it serves even for a study that cannot be opened.
    """

    root: Path

    @staticmethod
    def at(root: str | os.PathLike[str]) -> "StudyFolder":
        """Check that a folder is a study."""
        root = Path(root)
        if not (root / SETTINGS_FILE).is_file():
            raise YokedError(
                f"{root.resolve()} is not a study: it has no {SETTINGS_FILE}. Give its folder "
                "(--study DIR), or make one with: yoked init DIR --task NAME"
            )
        return StudyFolder(root)

    @property
    def results(self) -> Path:
        """Derived files only: it is always safe to delete."""
        return self.root / "results"

    def data_folder(self, *, simulated: bool) -> Path:
        """Return the folder that holds one folder for each participant."""
        return self.root / ("simulated" if simulated else "data")

    def participant_folder(self, participant: str, *, simulated: bool) -> Path:
        """Return the folder of a participant's sessions, whether or not it exists yet."""
        return self.data_folder(simulated=simulated) / participant_folder_name(participant)

    @property
    def pilots(self) -> set[str]:
        """The people whose folder marks them as pilots."""
        marks = self.data_folder(simulated=False).glob(f"sub-*/{PILOT_FILE}")
        return {participant_of(mark.parent) for mark in marks}

    @property
    def people(self) -> dict[str, Path]:
        """Each person's folder, by the ID as the folder's name spells it."""
        folders = self.data_folder(simulated=False).glob("sub-*/")
        return {participant_of(path): path for path in folders if is_participant_folder(path)}

    @property
    def n_withdrawn(self) -> int:
        """How many people have withdrawn."""
        return len(Withdrawals.read(self.root))

    def has_withdrawn(self, participant: str) -> bool:
        """Say whether the person with this ID has withdrawn. Nothing of theirs may enter."""
        return Withdrawals.read(self.root).of(participant) is not None

    @property
    def plan_files(self) -> dict[int, Path]:
        """The frozen plans by number, oldest first. Copies of them are not among these."""
        paths = (self.root / PLANS_FOLDER).glob("plan-*.json")
        numbered = {int(m[1]): path for path in paths if (m := PLAN_NAME.fullmatch(path.name))}
        return dict(sorted(numbered.items()))

    def session_folder(self, participant: str, session: int, *, simulated: bool) -> SessionFolder:
        """Return a session's place, whether or not it exists yet."""
        folder = self.participant_folder(participant, simulated=simulated)
        return SessionFolder(participant, session, folder / f"ses-{session}")

    def session_folders(self, *, simulated: bool) -> list[SessionFolder]:
        """List the sessions that exist, by participant and session."""
        found = [
            SessionFolder(participant_of(path.parent), int(path.name[4:]), path)
            for path in self.data_folder(simulated=simulated).glob("sub-*/ses-*/")
            if path.name[4:].isdecimal() and is_participant_folder(path.parent)
        ]
        return sorted(found, key=lambda folder: (folder.participant, folder.session))

    def all_session_folders(self) -> list[SessionFolder]:
        """List people's sessions, and then the simulated ones."""
        return self.session_folders(simulated=False) + self.session_folders(simulated=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes from adding data meanwhile. Hold it briefly; it does not nest."""
        with FileLock(self.root / ".lock"):
            yield


@shows("root", "task")
@dataclass(frozen=True)
class Study(StudyFolder):
    """An open study: its folder, with its settings and its task."""

    settings: StudySettings
    task: Task
    catalog: Catalog

    @classmethod
    def open(cls, root: str | os.PathLike[str] = ".") -> "Study":
        """Read and check the study in a folder."""
        root = StudyFolder.at(root).root
        path = root / SETTINGS_FILE
        settings, catalog = read_settings(path), Catalog(root)
        tasks: dict[str, type[Task]] = {Table.name: Table, **catalog.tasks}
        task_class = look_up("task", settings.task.lower(), tasks)
        design = as_stored(task_class, settings.design)
        task = validate(task_class, design, f"{path}, under [design]")
        if isinstance(task, Table):
            task = task.on(partial(_example_trials, StudyFolder(root.resolve()), task))
        try:
            settings.eeg.for_task(task)  # which measures must fit the epoch depends on the task
        except YokedError as error:
            raise YokedError(f"{path}, under [eeg]: {error}") from error
        return cls(root, settings, task, catalog)


def _example_trials(study: StudyFolder, task: Table) -> pd.DataFrame:
    """Read the trials of the people who stand for the design of a study that has no other."""
    folders = study.session_folders(simulated=False)
    chosen = example_people(sorted({folder.participant for folder in folders}))
    tables = [read_tsv(path) for f in folders if f.participant in chosen for path in f.tables]
    if not tables:
        return pd.DataFrame()
    return task.prepare(pd.concat(tables, ignore_index=True), any_range=True)


def read_settings(path: Path) -> StudySettings:
    """Read and check a ``study.toml``, without running the study's code."""
    values = read_toml(path)
    found = next((each for key, each in values.items() if column_key(key) == "format"), FORMAT)
    if str(found) != str(FORMAT):
        raise YokedError(
            f"{path} has format {found!r}, and this yoked reads format {FORMAT}. Update yoked."
        )
    return validate(settings_type(), values, str(path))


def participant_folder_name(participant: str) -> str:
    """Return a name that is safe on every file system, whatever the ID holds.

    >>> participant_folder_name("../p 1")
    'sub-%2E%2E%2Fp%201'
    """
    name = _folder_name(participant)
    if len(name) > _LONGEST_FOLDER_NAME:
        raise YokedError(
            f"The participant ID '{participant[:20]}...' is too long. Use a short one."
        )
    return name


def participant_of(folder: Path) -> str:
    """Return the ID in the name of a participant's folder."""
    return unquote(folder.name.removeprefix("sub-"))


def is_participant_folder(folder: Path) -> bool:
    """Say whether yoked could have given a folder its name.

    >>> is_participant_folder(Path("sub-p%201")), is_participant_folder(Path("sub-p1 - Copy"))
    (True, False)
    """
    return folder.name == _folder_name(participant_of(folder))


def _folder_name(participant: str) -> str:
    return "sub-" + quote(participant, safe="", errors="replace").replace(".", "%2E")
