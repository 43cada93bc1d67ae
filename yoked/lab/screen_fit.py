"""The nearest design that a screen can show, found from any task's own timelines."""

import dataclasses
import json
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from yoked.core.events import Event
from yoked.core.guards import is_built_in
from yoked.core.schedule import draw_schedule
from yoked.core.task import Task, rests_of
from yoked.core.variants import design_values, variant
from yoked.lab.devices.refresh import RATE_TOLERANCE, fitting_rates, misfits
from yoked.lab.findings import Finding
from yoked.lab.needs import trial_events
from yoked.lab.scenes.layers import n_frames
from yoked.support.errors import YokedError


class Timings(NamedTuple):
    """All that a design asks of a screen's frames, in seconds."""

    periods: list[float]
    durations: dict[float, str]


# By repr, since a user's task may hold a list and so have no hash.
_timings: dict[tuple[type, str], Timings] = {}


def design_events(task: Task) -> list[Event]:
    """Return the events of every session, with each duration and rate among them."""
    n_cells = 1 if is_built_in(task) else task.n_cells  # yoked's own cells only reorder
    events = []
    for session in range(1, task.n_sessions + 1):
        for cell in range(n_cells):
            table = draw_schedule(task, seed=0, participant="probe", session=session, cell=cell)
            rests = rests_of(task, table["block"].unique().tolist())
            if is_built_in(task):
                table = table.drop_duplicates(list(table.filter(regex="_s$|^(answer|phase)$")))
            events += [x for trial in table.to_dict("records") for x in trial_events(task, trial)]
            events += [x for rest in rests.values() for x in rest]
    return events


def timings_of(task: Task) -> Timings:
    """Collect the update periods and fixed durations of every session."""
    if (key := (type(task), repr(task))) not in _timings:
        events = design_events(task)
        periods = {each.update_s for event in events for each in event.stimuli}
        durations = {event.duration: event.name for event in events if not event.ends_on_response}
        _timings[key] = Timings(sorted(filter(None, periods)), durations)
    return _timings[key]


def fitted_to_screen(task: Task, refresh_hz: float) -> Task:
    """Return the task with as few settings changed as let this screen show it.

    >>> from yoked.experiments import Flicker
    >>> fitted_to_screen(Flicker(blocks="N"), 120).rates_hz
    (30.0, 40.0)
    """
    hz = _nominal(refresh_hz)
    if not _misfits(task, hz):
        return task
    own = variant(task, task.for_screen(hz), f"for_screen of '{task.name}'")
    fitted = _with_whole_frames(own, hz)
    if left := _misfits(fitted, hz):
        rates = fitting_rates(*timings_of(task))
        raise YokedError(
            f"A {hz:g} Hz screen {' It '.join(left[:3])} Rounding the settings of '{task.name}' "
            "does not mend that. Change it in the task's code, or give the task a for_screen "
            f"method.{f' Or set the screen to {rates}.' if rates else ''}"
        )
    return fitted


def check_frames(task: Task, refresh_hz: float, table: str = "design") -> Finding:
    """Say whether a screen fits a design and, if not, give every setting that would make it."""
    try:
        changes = _differences(task, fitted_to_screen(task, refresh_hz))
    except YokedError as error:
        return Finding("fail", "Frames", str(error))
    screen = f"A {refresh_hz:g} Hz screen"
    if not changes:
        return Finding("pass", "Frames", f"{screen} can show the design under [{table}].")
    rates = fitting_rates(*timings_of(task))
    either = f"Set the monitor and refresh_hz to {rates}, if it offers that. Or put"
    text = f"{screen} cannot show this design. {either if rates else 'Put'} these under [{table}]:"
    return Finding("fail", "Frames", "\n".join([text, *changes]))


def describe_fit(fitted: Task, refresh_hz: float) -> str:
    """Say how a design that was fitted to a screen differs from the task's standard one."""
    standard = type(fitted)()
    if not (changes := _differences(standard, fitted)):
        return f"A {refresh_hz:g} Hz screen can show the standard design as it is."
    lines = [
        f"To fit a {refresh_hz:g} Hz screen, it differs from the standard design (the paper's, "
        "if there is one):",
        *(f"  {change}" for change in changes),
    ]
    if rates := fitting_rates(*timings_of(standard)):
        lines.append(f"A monitor set to {rates} could show the standard design.")
    return "\n".join(lines)


def _nominal(refresh_hz: float) -> float:
    """Take 59.94 Hz for 60, as sessions do."""
    is_whole = math.isclose(refresh_hz, round(refresh_hz), rel_tol=RATE_TOLERANCE / 2)
    return round(refresh_hz) if is_whole else refresh_hz


def _misfits(task: Task, hz: float) -> list[str]:
    return list(misfits(hz, *timings_of(task)))


def _with_whole_frames(task: Task, hz: float) -> Task:
    """Round every setting that may be a time or a rate, then undo each that was not needed."""
    timings = timings_of(task)
    if not any(misfits(hz, *timings)):
        return task
    changes = {
        field.name: rounded
        for field in dataclasses.fields(task)  # type: ignore[arg-type]
        if field.init and (rounded := _rounded(field, getattr(task, field.name), timings, hz))
    }
    if math.isinf(_n_misfits(task, changes, hz)):  # the task refuses some of them
        changes = {k: v for k, v in changes.items() if math.isfinite(_n_misfits(task, {k: v}, hz))}
    n_left = _n_misfits(task, changes, hz)
    for name in list(changes):
        fewer = {other: value for other, value in changes.items() if other != name}
        if (n := _n_misfits(task, fewer, hz)) <= n_left:
            changes, n_left = fewer, n
    return variant(task, changes, "The rounded design")


def _n_misfits(task: Task, changes: Mapping[str, Any], hz: float) -> float:
    with suppress(YokedError):
        return len(_misfits(variant(task, changes, "design"), hz))
    return math.inf


def _rounded(field: dataclasses.Field, value: Any, timings: Timings, hz: float) -> Any:
    """Return a setting in whole frames. None if it is so already, or is no time or rate."""
    is_several = isinstance(value, list | tuple)
    values = list(value) if is_several else [value]
    if not all(isinstance(each, int | float) and not isinstance(each, bool) for each in values):
        return None
    positive = sorted({each for each in values if each > 0})
    is_rate = _is_among([1 / each for each in positive], timings.periods)
    times = [*timings.periods, *timings.durations]
    if field.name.endswith("_s") or (_is_among(positive, times) and not is_rate):
        is_rate, unit = False, 1
    elif field.name.endswith("_ms") or _is_among([each / 1000 for each in positive], times):
        is_rate, unit = False, 1000
    elif not is_rate:
        return None
    new, frames = {}, 0
    for each in reversed(positive) if is_rate else positive:
        # Levels that differ must stay apart.
        frames = max(n_frames(1 / each if is_rate else each / unit, hz), frames + 1)
        exact = hz / frames if is_rate else unit * frames / hz
        new[each] = round(exact) if "int" in str(field.type) else float(f"{exact:.4g}")
    rounded = [new.get(each, each) for each in values]
    if rounded == values:
        return None
    return type(value)(rounded) if is_several else rounded[0]


def _is_among(values: list[float], known: list[float]) -> bool:
    return any(math.isclose(x, y, rel_tol=1e-3) for x in values for y in known)


def _differences(before: Task, after: Task) -> list[str]:
    """Write the changed settings as lines of ``study.toml``."""
    old, new = design_values(before), design_values(after)
    return [
        f"{name} = {json.dumps(value)}  # in place of {json.dumps(old[name])}"
        for name, value in new.items()
        if value != old[name]
    ]
