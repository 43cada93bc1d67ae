"""A model as the responder of a session."""

from typing import TypeGuard

import numpy as np
import pandas as pd

from yoked.core.guards import overrides
from yoked.core.model import Model
from yoked.core.observer import Lapsing, Observer
from yoked.core.predictions import draw_choices
from yoked.core.session import Stretch, run_session
from yoked.core.task import Task
from yoked.core.trials import Responses, Trial, Trials


def simulate_session(
    task: Task, model: Model, schedule: pd.DataFrame, rng: np.random.Generator
) -> Trials:
    """Let a model do one drawn session, moving the staircase as a person would."""
    responder = _ModelResponder(task, model, schedule, rng)
    run_session(task, schedule, responder)
    answered = responder.trials.with_responses(responder.responses)
    return answered.with_columns(source=np.full(len(answered), model.name))


class _ModelResponder:
    """Answers a whole stretch in one call."""

    def __init__(
        self, task: Task, model: Model, schedule: pd.DataFrame, rng: np.random.Generator
    ) -> None:
        self.task, self.model, self.rng = task, model, rng
        self.trials = Trials.from_table(schedule, task.choices).unanswered()
        self.responses = Responses.blank(len(schedule))
        self.n_done = 0
        self._is_final = np.zeros(len(schedule), bool)

    def respond(self, stretch: Stretch) -> None:
        rows = np.arange(len(self.trials))
        is_next = (rows >= stretch.start) & (rows < stretch.stop)
        changes = stretch.schedule.changes.columns
        self.trials = self.trials.with_columns(
            **{name: np.where(is_next, new, self.trials[name]) for name, new in changes.items()}
        )
        so_far = self.trials.take(slice(stretch.stop))
        if stretch.start and _continues_from_choices(self.model):
            rows, observer = rows[is_next], self.model.checked(self.task, so_far)
            so_far = self.trials.with_responses(self.responses).take(slice(stretch.stop))
            latest = draw_choices(observer, so_far, self.rng, n_done=stretch.start)
        else:
            # A model keeps no state, so it goes through the session from the start each time.
            rows = np.flatnonzero(~self._is_final[: stretch.stop])
            choices, times = self.model.respond(self.task, so_far, self.rng)
            latest = Responses(choices[rows], times[rows])
        self.responses.choice_index[rows], self.responses.times[rows] = latest
        # The task adapts to the response that ends a stretch, so that one must stand.
        self._is_final[stretch.stop - 1] = True
        self.n_done = stretch.stop

    def answered(self, row: int) -> Trial:
        rows = slice(row, row + 1)
        response = Responses(self.responses.choice_index[rows], self.responses.times[rows])
        return next(self.trials.take(rows).with_responses(response).rows())


def _continues_from_choices(model: Model) -> TypeGuard[Observer]:
    """Say whether a model reads its earlier choices, and its next follow from `predict` alone."""
    if not isinstance(model, Observer) or "choice" not in model.requires:
        return False
    if isinstance(model, Lapsing):
        return model.fitted_to == "choice"
    return not overrides(model, "sample")
