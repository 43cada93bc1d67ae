"""What a yoked observer may be told of the columns that follow from choices, such as a reward.

A person's reward is wrong for a twin that chose otherwise. So a twin earns its own where the task
can derive it, and otherwise predicts each trial from the person's history: one step ahead.
"""

import functools
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.guards import is_built_in, overrides
from yoked.core.model import Predictor
from yoked.core.observer import Lapsing, Observer, Probabilities
from yoked.core.predictions import choose, draw_choices
from yoked.core.schedule import draw_schedule
from yoked.core.table import KEY, RESERVED_COLUMNS, RESPONSE_COLUMNS
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Responses, Trials, to_table
from yoked.support.errors import YokedError

_STANDARD_COLUMNS = {*KEY, "block", *RESPONSE_COLUMNS, *RESERVED_COLUMNS}
_scheduled: dict[tuple[type, str], tuple[set[str], set[str]]] = {}


class Outcomes(NamedTuple):
    """The columns of a session that are not settled before its choices are made."""

    derived: tuple[str, ...] = ()
    """Those that change with the choices, and that the task can work out for other choices."""
    unexplained: tuple[str, ...] = ()
    """Those that the task neither schedules nor derives. They may follow from the choices."""


class YokedObserver(NamedTuple):
    """An observer on one person's session."""

    draw: Callable[[np.random.Generator], Responses]
    probabilities: Probabilities | None
    """None if they depend on its own earlier responses."""
    borrowed: tuple[str, ...] = ()
    """The columns for which it needs the person's history."""


def outcomes_of(task: Task, session: Trials) -> Outcomes:
    """Sort out which of a session's columns may follow from its choices."""
    varying, constant = _scheduled_columns(task)
    settled = _STANDARD_COLUMNS | varying
    if overrides(task, "adapt"):  # a staircase's levels are yoked by design
        settled |= constant & set(task.stimulus_columns)
    # What is constant in the schedule but varies in the session was a placeholder.
    settled |= {
        name
        for name in (*constant, *task.stimulus_columns)
        if name in session and _same(session[name][1:], session[name][:-1])
    }
    unscheduled = [name for name in session.columns if name not in settled]
    if not unscheduled or "choice" not in session:
        return Outcomes()
    given = [name for name in unscheduled if name not in task.stimulus_columns]
    bare = Trials({k: v for k, v in session.columns.items() if k not in given}, task.choices)
    try:
        own, other = _derive(task, bare), _derive(task, _with_other_choices(bare))
    except YokedError:  # it needs a column that was left out
        own = other = {}
    explained = [name for name in unscheduled if name in own and _same(own[name], session[name])]
    return Outcomes(
        tuple(name for name in explained if not _same(own[name], other[name])),
        tuple(name for name in unscheduled if name not in explained),
    )


def yoke_observer(
    model: Observer, task: Task, session: Trials, outcomes: Outcomes
) -> YokedObserver:
    """Give an observer a person's session, with no outcome that does not fit its history."""
    unanswered = session.unanswered()
    observer = model.checked(task, session if any(outcomes) else unanswered)
    inner = observer.attentive if isinstance(observer, Lapsing) else observer
    has_own_sampler = overrides(inner, "sample")
    reads_responses = "choice" in observer.requires or "response_time" in observer.requires
    if has_own_sampler and not is_built_in(inner) and "choice" in session:
        # One that draws its own responses need not declare that it reads them.
        reads_responses |= _differs(observer, session, _with_other_choices(session))

    unexplained = list(outcomes.unexplained)
    if not reads_responses:  # then nothing suggests that the task's own columns are outcomes
        axes = [axis.column for axis in (task.psychometric, task.prior) if axis]
        stimuli = unexplained if is_built_in(inner) else [*task.stimulus_columns, *axes]
        unexplained = [name for name in unexplained if name not in stimuli]
    borrowed = _read_by(observer, session, unexplained)
    if "response_time" in observer.requires and observer.fitted_to == "choice":
        borrowed.append("response_time")  # it has no clock of its own
    earned = _read_by(observer, session, outcomes.derived)

    if borrowed or (earned and has_own_sampler):
        probabilities = observer.predict(session)
        draw = functools.partial(_draw_from, probabilities)
        return YokedObserver(draw, probabilities, tuple(borrowed or earned))
    if earned:
        earning = cast(Predictor, _Earning(observer, task, earned))
        return YokedObserver(functools.partial(draw_choices, earning, unanswered), None)
    if reads_responses:
        return YokedObserver(functools.partial(observer.sample, unanswered), None)
    return YokedObserver(
        functools.partial(observer.sample, unanswered), observer.predict(unanswered)
    )


@dataclass(frozen=True)
class _Earning:
    """An observer for which the task derives the outcomes of its own choices."""

    observer: Observer
    task: Task
    earned: Collection[str]
    requires = ("choice",)

    @property
    def name(self) -> str:
        return self.observer.name

    def predict(self, trials: Trials) -> Probabilities:
        derived = _derive(self.task, trials)
        return self.observer.predict(trials.with_columns(**{k: derived[k] for k in self.earned}))


def _scheduled_columns(task: Task) -> tuple[set[str], set[str]]:
    """Return the columns of a drawn session: those that vary, and those that do not."""
    if (version := (type(task), repr(task))) not in _scheduled:
        try:
            varies = draw_schedule(task, seed=0, participant="check").nunique() > 1
        except YokedError:  # a task that serves only for imported trials
            varies = pd.Series(dtype=bool)
        _scheduled[version] = set(varies.index[varies]), set(varies.index[~varies])
    return _scheduled[version]


def _read_by(observer: Observer, session: Trials, names: Collection[str]) -> list[str]:
    """Return the columns that an observer reads, whether or not it declares them."""
    is_users = not is_built_in(observer.attentive if isinstance(observer, Lapsing) else observer)

    def matters(name: str) -> bool:
        shifted = session.with_columns(**{name: np.roll(session[name], 1)})
        return _differs(observer, session, shifted)

    return [name for name in names if name in observer.requires or (is_users and matters(name))]


def _differs(observer: Observer, session: Trials, changed: Trials) -> bool:
    return not _same(observer.predict(session), observer.predict(changed))


def _with_other_choices(session: Trials) -> Trials:
    chosen = session.choice_index
    other = np.where(chosen == NO_CHOICE, NO_CHOICE, (chosen + 1) % len(session.choices))
    times = session.columns.get("response_time", np.full(len(session), np.nan))
    return session.with_responses(Responses(other, times))


def _derive(task: Task, trials: Trials) -> dict[str, NDArray[Any]]:
    table = to_table([trials])
    return Trials.from_table(pd.DataFrame(dict(task.derive(table)), table.index)).columns


def _draw_from(probabilities: Probabilities, rng: np.random.Generator) -> Responses:
    choices = choose(probabilities, rng.random((len(probabilities), 1)))
    # An observer need not predict a trial that the person left unanswered.
    choices[np.isnan(probabilities).any(axis=1)] = NO_CHOICE
    return Responses(choices, np.full(len(choices), np.nan))


def _same(first: NDArray[Any], second: NDArray[Any]) -> bool:
    are_floats = first.dtype.kind == second.dtype.kind == "f"
    return np.array_equal(first, second, equal_nan=are_floats)
