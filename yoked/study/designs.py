"""The design that each stored session had, which need not be the one in ``study.toml`` today."""

import dataclasses
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from yoked.core.task import Task
from yoked.core.variants import design_values, variant
from yoked.lab.design import probe_hash
from yoked.lab.journal import plain, read_header
from yoked.study.folder import DESIGN_FILE, SessionFolder, Study
from yoked.study.storage.corrections import current
from yoked.support.errors import YokedError
from yoked.support.files import write_text
from yoked.support.stored_fields import as_stored


class Design(NamedTuple):
    """A design, and the sessions that had it."""

    task: Task
    sessions: list[SessionFolder]


def session_task(study: Study, folder: SessionFolder) -> Task:
    """Return the study's task with the design that one session had.

    A session that was stored without its design is taken to have had the study's. The design of
    a task with no display only says how its columns are read, so today's holds for every session.
    """
    if not study.task.has_display or (stored := stored_design(folder)) is None:
        return study.task
    # A field that the task gained later was at its default, whatever it is set to now.
    fields = dataclasses.fields(study.task)  # type: ignore[arg-type]
    defaults = {f.name: f.default for f in fields if f.default is not dataclasses.MISSING}
    had = defaults | as_stored(type(study.task), stored["design"])
    today = plain_design(study.task)
    changed = {name: had[name] for name in today if name in had and plain(had[name]) != today[name]}
    where = f"The design stored with session {folder.session} of {folder.participant}"
    return variant(study.task, changed, where)


def session_designs(study: Study, folders: Iterable[SessionFolder]) -> list[Design]:
    """Group sessions by their design, the commonest first. A tie goes to the study's own."""
    designs: dict[str, Design] = {}
    for folder in folders:
        task = session_task(study, folder)
        designs.setdefault(json.dumps(plain_design(task)), Design(task, [])).sessions.append(folder)
    return sorted(designs.values(), key=lambda d: (-len(d.sessions), d.task is not study.task))


def run_by_other_code(study: Study, design: Design) -> list[SessionFolder]:
    """List the lab sessions whose trials, events or keys the task's code no longer gives."""
    if not (run := [folder for folder in design.sessions if folder.journal.exists()]):
        return []
    now = probe_hash(design.task)
    return [folder for folder in run if read_header(folder.journal)["probe_hash"] != now]


def stored_design(folder: SessionFolder) -> dict[str, Any] | None:
    """Return a journal's header or the session's ``design.json``; both have `task` and `design`."""
    if folder.journal.exists():
        return read_header(folder.journal)
    if not (path := current(folder).path / DESIGN_FILE).exists():
        return None
    try:
        stored = json.loads(path.read_bytes())
        return {"task": str(stored["task"]), "design": dict(stored["design"])}
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise YokedError(
            f"{path} is damaged. Restore it from a backup, or delete it if this session had the "
            "design in study.toml."
        ) from error


def write_design(task: Task, folder: Path) -> None:
    """Record a design beside the trials that had it."""
    stored = {"task": task.name, "design": plain_design(task)}
    write_text(folder / DESIGN_FILE, json.dumps(stored, indent=2) + "\n")


def plain_design(task: Task) -> dict[str, Any]:
    """Return a task's design as it reads back from a file."""
    values = plain(dataclasses.asdict(task))  # type: ignore[call-overload]
    return {name: values[name] for name in design_values(task)}


def differing_fields(tasks: Iterable[Task]) -> list[str]:
    """List the fields on which any of these designs differ."""
    first, *others = map(plain_design, tasks)
    return [name for name in first if any(other[name] != first[name] for other in others)]


def stated(task: Task, names: Iterable[str]) -> str:
    """Write some of a design's values as ``study.toml`` would."""
    values = plain_design(task)
    return ", ".join(f"{name} = {json.dumps(values[name], ensure_ascii=False)}" for name in names)
