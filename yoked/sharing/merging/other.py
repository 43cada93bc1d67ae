"""The other copy: opening it without running its code, and how it differs from this one."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from yoked.core.table import HUMAN
from yoked.lab.journal import read_header
from yoked.lab.rig import RIG_FILE, TIMING_FOLDER
from yoked.sharing.merging.changes import is_same_file
from yoked.sharing.withdrawing.traces import PERSONAL_TABLES
from yoked.study.designs import differing_fields, stated
from yoked.study.enrolment.participants import FILLED_IN, PARTICIPANTS_FILE, fill_in
from yoked.study.enrolment.withdrawn import WITHDRAWALS_FILE, WITHDRAWN_FILE
from yoked.study.folder import PLANS_FOLDER, SETTINGS_FILE, Study, read_settings
from yoked.study.storage.records import is_journal
from yoked.study.storage.strays import strays
from yoked.support.errors import YokedError
from yoked.support.files import copy_file
from yoked.support.folders import entries, files_in
from yoked.support.names import listed, shown
from yoked.support.settings import validate
from yoked.support.stored_fields import as_stored

_MERGED = {
    "data",
    PLANS_FOLDER,
    SETTINGS_FILE,
    PARTICIPANTS_FILE,
    WITHDRAWALS_FILE,
    WITHDRAWN_FILE,
}
_NEVER_MERGED = {"results", RIG_FILE, TIMING_FOLDER, "__pycache__"}


@contextmanager
def opened(study: Study, path: Path) -> Iterator[Study]:
    """Yield the copy at `path`, with this study's task. A lone journal is a copy of one session."""
    if path.is_file() and is_journal(path):
        with tempfile.TemporaryDirectory() as scratch:
            yield _around_journal(study, path, Path(scratch))
        return
    if not (settings_file := path / SETTINGS_FILE).is_file():
        raise YokedError(f"{path} is not a study: give the folder that has its {SETTINGS_FILE}.")
    if path.samefile(study.root):
        raise YokedError(f"{path} is this study itself. Give the folder of the other copy.")
    settings = read_settings(settings_file)
    _require_same_study(study, settings.task, settings.seed, path)
    design = as_stored(type(study.task), settings.design)
    task = validate(type(study.task), design, f"{settings_file}, under [design]")
    if names := differing_fields([study.task, task]):
        raise YokedError(
            f"This study has {stated(study.task, names)}, and {path} has {stated(task, names)}. "
            f"Give both the same [design] in {SETTINGS_FILE}, and merge again."
        )
    source = Path(sys.modules[type(task).__module__].__file__ or "")
    if source in study.catalog.files and not is_same_file(source, path / source.name):
        raise YokedError(
            f"The task's file {source.name} is not the same in {path}. Give both copies the same "
            "one, and merge again."
        )
    yield replace(study, root=path, settings=settings)


def left_behind(study: Study, other: Study) -> list[str]:
    """Name what the other copy has that a merge does not take."""
    names = [
        path.name
        for path in entries(other.root)
        if path.name not in _MERGED | _NEVER_MERGED
        and not path.name.startswith(".")
        and not all(is_same_file(f, study.root / f.relative_to(other.root)) for f in files_in(path))
    ]
    data = other.data_folder(simulated=False)
    names += [f"data/{each.path.name}" for each in strays(other) if each.path.parent == data]
    personal = {table: {name} for table, name in PERSONAL_TABLES} | {"design": True, "name": True}
    ours, theirs = (each.settings.model_dump(exclude=personal) for each in (study, other))
    names += [f"[{table}] in {SETTINGS_FILE}" for table in ours if ours[table] != theirs[table]]
    return [f"Not merged, and different or missing here: {listed(names)}."] if names else []


def _around_journal(study: Study, journal: Path, root: Path) -> Study:
    if journal.resolve().is_relative_to(study.data_folder(simulated=False).resolve()):
        raise YokedError(f"Move {journal} out of the study first, and merge it from there.")
    header = read_header(journal)
    if header["source"] != HUMAN:
        raise YokedError(f"{journal} is of a rehearsal, and only people's sessions are merged.")
    _require_same_study(study, header["task"], header["seed"], journal)
    other = replace(study, root=root)
    folder = other.session_folder(header["participant"], header["session"], simulated=False)
    copy_file(journal, folder.journal)
    (root / SETTINGS_FILE).touch()
    row = {name: str(header[name]) for name in FILLED_IN if header.get(name) is not None}
    fill_in(other, {folder.participant: row})
    return other


def _require_same_study(study: Study, task: str, seed: int, path: Path) -> None:
    if task.lower() != study.settings.task.lower():
        raise YokedError(
            f"This study runs '{study.settings.task}', and {path} is of '{shown(task)}'. Only "
            "copies of one study can be merged."
        )
    if seed != study.settings.seed:
        raise YokedError(
            f"This study has the seed {study.settings.seed}, and {path} has {seed}, so it is not a "
            f"copy. If you mean to join them, give both the same seed in {SETTINGS_FILE}."
        )
