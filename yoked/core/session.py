"""The one loop that runs a session, for people, autopilots and models alike.

The loop decides which trials come next. A `Responder` answers them, and keeps the record.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from yoked.core.guards import overrides
from yoked.core.outcomes import as_finished
from yoked.core.table import KEY
from yoked.core.task import Task
from yoked.core.trials import Trial, Trials
from yoked.support.errors import YokedError


class AdaptedSchedule:
    """A schedule with a staircase's values in place, and the columns derived from them."""

    def __init__(self, task: Task, schedule: pd.DataFrame, values: Mapping[str, Any]) -> None:
        self.table, self._changed = schedule, dict(values)
        if values:
            self._changed |= task.derive(schedule.assign(**values))
            self.table = schedule.assign(**self._changed)

    @cached_property
    def changes(self) -> Trials:
        """The columns that differ from the schedule's, as models read them."""
        return Trials.from_table(self.table[list(self._changed)]) if self._changed else Trials({})


class Stretch(NamedTuple):
    """The trials that come next whatever is answered: rows `start` to `stop` of a schedule."""

    schedule: AdaptedSchedule
    start: int
    stop: int
    placed: Mapping[str, Any] = {}
    """What `next_trial` has changed, in a stretch of one trial."""

    def trials(self, limit: int | None = None) -> list[Trial]:
        """Return its trials, or the first `limit` of them."""
        rows = self.schedule.table.iloc[self.start : self.stop][:limit].to_dict("records")
        return [{**row, **self.placed} for row in rows]


class _Placer:
    """Asks a task's `next_trial` for each trial in turn."""

    def __init__(self, task: Task, responder: "Responder") -> None:
        self.task, self.responder = task, responder
        self.history: list[Trial] = []
        self._rows: dict[AdaptedSchedule, list[Any]] = {}

    def stretch(self, schedule: AdaptedSchedule, row: int) -> Stretch:
        task, done = self.task, range(len(self.history), row)
        self.history += (as_finished(task, self.responder.answered(each)) for each in done)
        if schedule not in self._rows:
            self._rows[schedule] = schedule.table.to_dict("records")
        scheduled = self._rows[schedule][row]
        values = task.next_trial(dict(scheduled), tuple(self.history))
        if not isinstance(values, Mapping):
            raise YokedError(f"next_trial of '{task.name}' must return a dict of columns.")
        if unknown := values.keys() - scheduled.keys():
            raise YokedError(
                f"next_trial of '{task.name}' sets '{min(unknown)}', which the schedule lacks. "
                "Give it a first value there."
            )
        if fixed := [name for name in KEY if values.get(name, scheduled[name]) != scheduled[name]]:
            raise YokedError(f"next_trial of '{task.name}' cannot change '{fixed[0]}'.")
        if not pd.isna(number := scheduled.get("repeat_of")):
            original = self.history[int(number) - 1]
            if any(value != original[name] for name, value in values.items()):
                raise YokedError(
                    f"next_trial of '{task.name}' changes a trial that is to repeat an earlier "
                    "one. Set p_repeated to 0, or give it the values of trial repeat_of."
                )
        placed = dict(values)
        if overrides(task, "derive"):
            # A derived column may read earlier trials, which must then be as they ran.
            so_far = pd.DataFrame([*self.history, scheduled | placed], columns=list(scheduled))
            derived = so_far.assign(**(columns := task.derive(so_far)))
            placed |= {name: derived[name].iloc[-1] for name in columns}
        placed = {name: np.asarray(value).item() for name, value in placed.items()}
        return Stretch(schedule, row, row + 1, placed)


class Responder(Protocol):
    """Whoever does a session. One that resumes begins with some trials done."""

    @property
    def n_done(self) -> int:
        """How many trials have been answered."""

    def respond(self, stretch: Stretch) -> None:
        """Answer the first trial, as a person does, or more, as a model does."""

    def answered(self, row: int) -> Trial:
        """Return a trial that is done, with its response."""


def run_session(task: Task, schedule: pd.DataFrame, responder: Responder) -> None:
    """Offer the responder one stretch after another, until it has done every trial.

    A stretch ends with the next trial whose response the task adapts to, or with the session.
    """
    staircase_rows = np.flatnonzero(schedule["phase"] == "staircase")
    stops = [*(staircase_rows + 1).tolist(), len(schedule)]
    staircase: list[Trial] = []
    placer = _Placer(task, responder) if overrides(task, "next_trial") else None
    current = AdaptedSchedule(task, schedule, {})
    by_values: dict[str, AdaptedSchedule] = {}  # a staircase keeps returning to a few levels
    while (start := responder.n_done) < len(schedule):
        n_steps = int(np.searchsorted(staircase_rows, start))
        if n_steps > len(staircase):
            staircase += map(responder.answered, staircase_rows[len(staircase) : n_steps].tolist())
            values = task.adapt(staircase, finished=n_steps == len(staircase_rows))
            if (key := repr(values)) not in by_values:
                by_values[key] = AdaptedSchedule(task, schedule, values)
            current = by_values[key]
        stretch = Stretch(current, start, stops[n_steps])
        responder.respond(placer.stretch(current, start) if placer else stretch)
