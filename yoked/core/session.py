"""The one loop that runs a session, for people, autopilots and models alike.

The loop decides which trials come next. A `Responder` answers them, and keeps the record.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from yoked.core.task import Task
from yoked.core.trials import Trial, Trials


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

    def trials(self, limit: int | None = None) -> list[Trial]:
        """Return its trials, or the first `limit` of them."""
        return self.schedule.table.iloc[self.start : self.stop][:limit].to_dict("records")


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
        responder.respond(Stretch(current, start, stops[n_steps]))
