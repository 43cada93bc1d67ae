"""Fingerprints, by which a change in mid-session or mid-study is caught."""

import dataclasses
import hashlib
import itertools
import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from yoked.core.contracts.sessions import probe_schedules
from yoked.core.events import Event
from yoked.core.fingerprints import is_same
from yoked.core.guards import is_built_in
from yoked.core.outcomes import as_ended, blank_outcome
from yoked.core.responses.kind import Response
from yoked.core.schedule import draw_schedule
from yoked.core.task import Task, possible_choices, rests_of
from yoked.lab.journal import plain
from yoked.lab.needs import trial_events
from yoked.lab.settings import SessionSettings
from yoked.support.errors import YokedError
from yoked.support.stored_fields import stored_fields

STIMULI_FIELD = "stimuli_fingerprint"
_SETTINGS_THAT_SHAPE_DATA = ("anticipation_s", "level_db_spl", "equal_loudness")
# Stored journals hold hashes of these. Never add to them: a later field enters where it is set.
_EVENT_FIELDS = (
    *("name", "duration", "stimuli", "trigger"),
    *("opens_response", "ends_on_response", "locks_eeg"),
)


def describe_design(
    task: Task, settings: SessionSettings, seed: int, *, began_with: Collection[str] | None = None
) -> dict[str, Any]:
    """Return the part of a journal's header that all of a study's sessions should share.

    `began_with` names the fields that the task had in an earlier header or plan. A field that it
    has gained since counts only where it differs from its default.
    """
    values = dataclasses.asdict(task)  # type: ignore[call-overload]
    names = values if began_with is None else stored_fields(task, began_with)
    design = {
        "task": task.name,
        "design": {name: values[name] for name in names},
        "settings": {name: getattr(settings, name) for name in _SETTINGS_THAT_SHAPE_DATA},
        "seed": seed,
        "probe_hash": probe_hash(task),
    }
    if files := _file_hashes(task):
        design["files"] = files
    return plain(design) | {"design_hash": _hash(design)}


def probe_hash(task: Task) -> str:
    """Fingerprint what a task's code makes, where an edit shows that changes no setting."""
    probe = draw_schedule(task, seed=0, participant="probe")
    events = trial_events(task, probe.iloc[-1].to_dict())
    keys = [task.key_map(cell) for cell in range(task.n_cells)]
    made = [schedule_hash(probe), _declared(events), keys, task.background]
    later = {  # each enters only where the task has it
        "responses": [(name, type(x).__name__, x) for name, x in task.responses.items()],
        "rests": list(_rests(task, probe).items()),
        "outcomes": _outcomes(task, probe),
    }
    return _hash(made + [[name, _declared(each)] for name, each in later.items() if each])


def schedule_hash(schedule: pd.DataFrame) -> str:
    """Fingerprint a session's trials, ignoring the last digits, in which machines differ."""
    return _hash(schedule.round(8).to_dict("list"))


def design_changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """Say how a design differs from the one in an earlier header."""
    if before["design_hash"] == now["design_hash"]:
        # Journals from before this field was added are not compared on it.
        is_known = STIMULI_FIELD in before and STIMULI_FIELD in now
        if is_known and not is_same(before[STIMULI_FIELD], now[STIMULI_FIELD]):
            return ["an image or a sound of the task is not what it was"]
        return []
    old, new = (
        {"task": each["task"], "seed": each["seed"], **each["design"], **each["settings"]}
        for each in (before, now)
    )
    changed = [name for name in old | new if old.get(name) != new.get(name)]
    lines = [f"{name} was {old.get(name)} and is now {new.get(name)}" for name in changed]
    was, is_now = before.get("files", {}), now.get("files", {})
    if edited := [name for name in is_now if was.get(name, is_now[name]) != is_now[name]]:
        more = f" and {len(edited) - 3} more" if len(edited) > 3 else ""
        lines.append(f"the content of {', '.join(edited[:3])}{more} is not what it was")
    return lines or ["the task's code gives other trials, events or keys"]


def _rests(task: Task, schedule: pd.DataFrame) -> dict[int | None, list[Event]]:
    return rests_of(task, schedule["block"].unique().tolist())


def _outcomes(task: Task, schedule: pd.DataFrame) -> list[list[Any]]:
    """Return what each trial earns, taking the possible choices in turn."""
    if not (columns := blank_outcome(task)):
        return []
    turns = zip(schedule.to_dict("records"), itertools.cycle(possible_choices(task)))
    return [[ended[name] for name in columns] for ended in (as_ended(task, *x) for x in turns)]


def _file_hashes(task: Task) -> dict[str, str | None]:
    """Hash each file that the sessions' stimuli name. Analysis goes on where they are missing."""
    if is_built_in(task):
        return {}
    events: list[Event] = []
    for schedule in probe_schedules(task).values():
        events += [event for rest in _rests(task, schedule).values() for event in rest]
        for trial in schedule.to_dict("records"):
            with suppress(YokedError):  # a faulty trial is for the task's checks to report
                events += trial_events(task, trial)
    stimuli = (each for event in events for each in event.stimuli)
    files = {name: path for each in stimuli for name, path in each.files.items()}
    return {name: _file_hash(files[name]) for name in sorted(files)}


def _file_hash(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return None


def _declared(value: Any) -> Any:
    """Return what events and stimuli declare, leaving out their functions."""
    if isinstance(value, Response):
        set_fields = stored_fields(value, ())
        return {name: _declared(each) for name, each in set_fields.items() if not callable(each)}
    if dataclasses.is_dataclass(value):
        fields = stored_fields(value, _hashed_fields(type(value)))
        unhashed = getattr(value, "unhashed_fields", ())
        kept = [name for name, each in fields.items() if not (callable(each) or name in unhashed)]
        return {name: _declared(fields[name]) for name in kept}
    if isinstance(value, list | tuple):
        return [_declared(each) for each in value]
    return round(value, 8) if isinstance(value, float) else value


def _hashed_fields(kind: type) -> list[str]:
    """A user's own subclass keeps the fields that it adds."""
    declaring = (base for base in kind.__mro__ if base is Event or "hashed_fields" in vars(base))
    ours = next(declaring, object)
    inherited = getattr(ours, "__dataclass_fields__", {})
    added = [field.name for field in dataclasses.fields(kind) if field.name not in inherited]
    return [*(_EVENT_FIELDS if ours is Event else getattr(ours, "hashed_fields", ())), *added]


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(plain(value), sort_keys=True).encode()).hexdigest()[:16]
