"""Fingerprints, by which a change in mid-session or mid-study is caught."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

from yoked.core.schedule import draw_schedule
from yoked.core.task import Task
from yoked.lab.journal import plain
from yoked.lab.needs import trial_events
from yoked.lab.settings import SessionSettings

_SETTINGS_THAT_SHAPE_DATA = ("anticipation_s", "level_db_spl", "equal_loudness")


def describe_design(task: Task, settings: SessionSettings, seed: int) -> dict[str, Any]:
    """Return the part of a journal's header that all of a study's sessions should share."""
    probe = draw_schedule(task, seed=0, participant="probe")
    events = trial_events(task, probe.iloc[-1].to_dict())
    keys = [task.key_map(cell) for cell in range(task.n_cells)]
    design = {
        "task": task.name,
        "design": dataclasses.asdict(task),  # type: ignore[call-overload]
        "settings": {name: getattr(settings, name) for name in _SETTINGS_THAT_SHAPE_DATA},
        "seed": seed,
        # An edit to a task's code changes no setting, but shows in what the code makes.
        "probe_hash": _hash([schedule_hash(probe), _declared(events), keys, task.background]),
    }
    return plain(design) | {"design_hash": _hash(design)}


def schedule_hash(schedule: pd.DataFrame) -> str:
    """Fingerprint a session's trials, ignoring the last digits, in which machines differ."""
    return _hash(schedule.round(8).to_dict("list"))


def design_changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """Say how a design differs from the one in an earlier header."""
    if before["design_hash"] == now["design_hash"]:
        return []
    old, new = (
        {"task": each["task"], "seed": each["seed"], **each["design"], **each["settings"]}
        for each in (before, now)
    )
    changed = [name for name in old | new if old.get(name) != new.get(name)]
    lines = [f"{name} was {old.get(name)} and is now {new.get(name)}" for name in changed]
    return lines or ["the task's code gives other trials, events or keys"]


def _declared(value: Any) -> Any:
    """Return what events and stimuli declare, leaving out their functions."""
    if dataclasses.is_dataclass(value):
        return {name: _declared(each) for name, each in vars(value).items() if not callable(each)}
    if isinstance(value, list | tuple):
        return [_declared(each) for each in value]
    return round(value, 8) if isinstance(value, float) else value


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(plain(value), sort_keys=True).encode()).hexdigest()[:16]
