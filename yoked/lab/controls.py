"""A task's responses as the lab offers them: the control of each, and its place on the screen."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from yoked.core.events import Event
from yoked.core.responses.controls import Control, Keys
from yoked.core.stimuli.kind import WHITE, Color, Stimulus
from yoked.core.task import Task
from yoked.core.trials import Trial
from yoked.lab.keys import response_keys
from yoked.support.errors import YokedError
from yoked.support.names import unknown_name


def controls_of(
    task: Task, key_map: Mapping[str, str], new_keys: Mapping[str, str] | None = None
) -> dict[str, Control]:
    """Return each response's control.

    `key_map` has the choice's keys, as counterbalanced. `new_keys` replaces any of the task's keys.
    """
    controls = {name: kind.control for name, kind in task.all_responses.items()}
    if key_map:
        controls["choice"] = Keys(key_map)
    return _with_new_keys(controls, new_keys) if new_keys else controls


def _with_new_keys(controls: dict[str, Control], new: Mapping[str, str]) -> dict[str, Control]:
    where, own = "keys under [session] in study.toml", response_keys(controls)
    if unknown := [key for key in new if key not in own]:
        raise YokedError(f"{where}: {unknown_name('key of the task', unknown[0], own)}")
    changed = dict(controls)
    for name, control in controls.items():
        values = {new.get(key, key): value for key, value in control.keys.items()}
        if len(values) < len(control.keys):
            raise YokedError(f"{where} gives two values of {name} one key. Give each its own.")
        if values:
            changed[name] = Keys(values)
    return changed


def opened_by(task: Task, event: Event) -> str | None:
    """Name the response whose window an event opens."""
    if isinstance(event.opens_response, str):
        return event.opens_response
    return next(iter(task.all_responses)) if event.opens_response else None


def ink(task: Task) -> Color:
    """Return a colour that shows on a task's background."""
    return WHITE if np.mean(task.background) < 0.6 else (0.0, 0.0, 0.0)


def shown_timeline(task: Task, trial: Trial) -> list[Event]:
    """Return a trial's timeline, with each control under the stimuli while its window is open."""
    kinds, events = task.all_responses, []
    control: tuple[Stimulus, ...] = ()
    for event in task.timeline(trial):
        if (name := opened_by(task, event)) in kinds:
            control = tuple(kinds[name].control.stimuli(trial, ink(task)))
        events.append(replace(event, stimuli=(*control, *event.stimuli)) if control else event)
    return events
