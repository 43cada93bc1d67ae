"""A model as the responder of a session."""

from typing import Any, TypeGuard

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.guards import overrides
from yoked.core.joint import draw_responses
from yoked.core.model import Model, is_of_choices
from yoked.core.observer import Observer
from yoked.core.outcomes import Earnings, blank_outcome, to_answer, with_outcomes
from yoked.core.predictions import draw_choices
from yoked.core.session import Stretch, run_session
from yoked.core.task import Task
from yoked.core.trials import Responses, Trial, Trials


def simulate_session(
    task: Task, model: Model, schedule: pd.DataFrame, rng: np.random.Generator
) -> Trials:
    """Let a model do one drawn session, which adapts to it as it would to a person."""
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
        self.trials = to_answer(task, task.as_trials(schedule))
        self.responses = Responses.blank(len(schedule))
        self.n_done = 0
        self._is_final = np.zeros(len(schedule), bool)

    def respond(self, stretch: Stretch) -> None:
        rows = np.arange(len(self.trials))
        is_next = (rows >= stretch.start) & (rows < stretch.stop)
        changes = {**stretch.schedule.changes.columns, **stretch.placed}
        self.trials = self.trials.with_columns(
            **{name: np.where(is_next, new, self.trials[name]) for name, new in changes.items()}
        )
        so_far = self.trials.take(slice(stretch.stop))
        if stretch.start and self._continues(self.model):
            rows, latest = rows[is_next], self._continue(self.model, so_far, stretch.start)
        else:
            # A model keeps no state, so it goes through the session from the start each time.
            rows = np.flatnonzero(~self._is_final[: stretch.stop])
            responses = self.model.respond(self.task, so_far, self.rng)
            latest = with_outcomes(self.task, so_far, responses).take(rows)
        self._keep(rows, latest)
        # The task adapts to the response that ends a stretch, so that one must stand.
        self._is_final[stretch.stop - 1] = True
        self.n_done = stretch.stop

    def answered(self, row: int) -> Trial:
        rows = slice(row, row + 1)
        return self.trials.take(rows).with_responses(self.responses.take(rows)).row(0)

    def _continues(self, model: Model) -> TypeGuard[Observer]:
        """Say whether a model's next responses can be drawn after those that it has given."""
        if not isinstance(model, Observer) or not model.samples_from_predict:
            return False
        own = {*self.task.all_responses, *blank_outcome(self.task)}
        return overrides(self.task, "next_trial") or not own.isdisjoint(model.requires)

    def _continue(self, model: Observer, so_far: Trials, n_done: int) -> Responses:
        observer, earnings = model.checked(self.task, so_far), Earnings(self.task, so_far)
        so_far = so_far.with_responses(self.responses.take(slice(len(so_far))))
        if is_of_choices(observer) and not earnings.blanks:
            return draw_choices(observer, so_far, self.rng, n_done=n_done)
        return draw_responses(observer, so_far, self.rng, earnings=earnings, n_done=n_done)

    def _keep(self, rows: NDArray[Any], latest: Responses) -> None:
        self.responses.choice_index[rows], self.responses.times[rows] = latest
        for name, values in latest.columns.items():
            kept = self.responses.columns.get(name, self.trials[name])
            kept = kept.astype(np.result_type(kept, values))  # a copy, with room for longer text
            kept[rows] = values
            self.responses.columns[name] = kept
