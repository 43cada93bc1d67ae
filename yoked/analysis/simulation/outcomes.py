"""What a twin may be told of the columns that follow from responses, such as a reward.

A person's reward is wrong for a twin that chose otherwise. So a twin earns its own where the task
can work it out, by `outcome` or `derive`, and otherwise predicts each trial from the person's
history: one step ahead.
"""

import functools
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.guards import is_built_in, overrides
from yoked.core.joint import draw_responses
from yoked.core.model import Predictor, is_of_choices, is_timed, predicted_responses
from yoked.core.observer import Observer, Probabilities
from yoked.core.outcomes import Earnings, blank_outcome, to_answer
from yoked.core.predictions import choose, draw_choices
from yoked.core.schedule import draw_schedule
from yoked.core.table import ANSWERED, KEY, RESERVED_COLUMNS, RESPONSE_COLUMNS, is_blank
from yoked.core.table_task import Table
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Responses, Trials, to_table
from yoked.support.errors import YokedError

_STANDARD_COLUMNS = {*KEY, "block", *RESPONSE_COLUMNS, *RESERVED_COLUMNS, ANSWERED}
_scheduled: dict[tuple[type, str], tuple[set[str], set[str]]] = {}


class Outcomes(NamedTuple):
    """The columns of a session that are not settled before its responses are made."""

    derived: tuple[str, ...] = ()
    """Those that change with the responses, and that `derive` works out for other responses."""
    unexplained: tuple[str, ...] = ()
    """Those that the task neither schedules nor works out. They may follow from the responses."""
    earned: tuple[str, ...] = ()
    """Those that `outcome` works out for other responses."""


class YokedObserver(NamedTuple):
    """An observer on one person's session."""

    draw: Callable[[np.random.Generator], Responses]
    probabilities: Probabilities | None
    """Of the choices. None if there are none, or they depend on its own earlier responses."""
    borrowed: tuple[str, ...] = ()
    """The columns for which it needs the person's history."""


def own_columns(task: Task) -> list[str]:
    """Name what a twin has of its own besides a choice and its time: responses, then outcomes."""
    times = [name for name in task.time_columns.values() if name != "response_time"]
    return [*task.responses, *times, *blank_outcome(task)]


def outcomes_of(task: Task, session: Trials) -> Outcomes:
    """Sort out which of a session's columns may follow from its responses."""
    ruled = tuple(blank_outcome(task))
    earned, unknown = (ruled, ()) if _follows_rule(task, session) else ((), ruled)
    varying, constant = _scheduled_columns(task)
    settled = _STANDARD_COLUMNS | varying | set(own_columns(task))
    if overrides(task, "adapt") or overrides(task, "next_trial"):  # its levels are yoked by design
        settled |= constant & set(task.stimulus_columns)
    # What is constant in the schedule but varies in the session was a placeholder.
    settled |= {
        name
        for name in (*constant, *task.stimulus_columns)
        if name in session and _same(session[name][1:], session[name][:-1])
    }
    unscheduled = [name for name in session.columns if name not in settled]
    if not unscheduled or next(iter(task.all_responses)) not in session:
        return Outcomes((), unknown, earned)
    bare = _without(session, [name for name in unscheduled if name not in task.stimulus_columns])
    try:
        own, other = _derive(task, bare), _derive(task, _with_other_responses(task, bare))
    except YokedError:  # it needs a column that was left out
        own = other = {}
    explained = [name for name in unscheduled if name in own and _same(own[name], session[name])]
    return Outcomes(
        tuple(name for name in explained if not _same(own[name], other[name])),
        (*unknown, *(name for name in unscheduled if name not in explained)),
        earned,
    )


def with_earned(task: Task, session: Trials, responses: Responses) -> Responses:
    """Add what a twin's responses earn, unless the rule needs one that the twin does not give."""
    if blank_outcome(task).keys() <= responses.columns.keys():
        return responses
    earned = _earn(task, to_answer(task, session).with_responses(responses))
    return Responses(*responses, responses.columns | earned)


def yoke_observer(
    model: Observer, task: Task, session: Trials, outcomes: Outcomes
) -> YokedObserver:
    """Give an observer a person's session, with no outcome that does not fit its history."""
    unanswered = to_answer(task, session)
    observer = model.checked(task, session if any(outcomes) or task.responses else unanswered)
    inner = observer.unwrapped
    has_own_sampler = overrides(inner, "sample")
    responses = [*task.all_responses, *task.time_columns.values()]
    given = [*predicted_responses(observer), *(["response_time"] if is_timed(observer) else [])]
    reads_responses = not set(responses).isdisjoint(observer.requires)
    if has_own_sampler and not is_built_in(inner) and "choice" in session:
        # One that draws its own responses need not declare that it reads them.
        reads_responses |= _differs(observer, session, _with_other_responses(task, session))

    unexplained = list(outcomes.unexplained)
    if isinstance(task, Table):
        # Only a user's own learner may take for an outcome a column that is not listed as one.
        if is_built_in(inner) or not reads_responses:
            unexplained = [name for name in unexplained if name in task.outcomes]
    elif not reads_responses:  # then nothing suggests that the task's own columns are outcomes
        axes = [axis.column for axis in (task.psychometric, task.prior) if axis]
        stimuli = unexplained if is_built_in(inner) else [*task.stimulus_columns, *axes]
        unexplained = [x for x in unexplained if x not in stimuli or x in blank_outcome(task)]
    borrowed = _read_by(observer, session, unexplained)
    # A response that it reads but does not give, as when it has no clock of its own.
    borrowed += [name for name in responses if name in observer.requires and name not in given]
    derived = _read_by(observer, session, outcomes.derived)
    earned = _read_by(observer, session, outcomes.earned)
    if derived and (has_own_sampler or earned or not is_of_choices(observer)):
        borrowed = borrowed or derived
    if earned and not borrowed:
        as_twin = unanswered.with_columns(**{x: session[x] for x in given if x in session})
        has_draw = not has_own_sampler or overrides(inner, "draw")
        if not (has_draw and set(earned) <= set(observer.requires) and _earn(task, as_twin)):
            borrowed = earned

    if borrowed:
        probabilities = observer.p_choices(session) if task.choices else None
        if probabilities is not None and is_of_choices(observer):
            draw = functools.partial(_draw_from, probabilities)
        else:
            draw = functools.partial(_draw_each_trial, observer, session)
        return YokedObserver(draw, probabilities, tuple(borrowed))
    if earned:
        return YokedObserver(functools.partial(observer.draw, task, unanswered), None)
    if derived:
        earning = cast(Predictor, _Earning(observer, task, derived))
        return YokedObserver(functools.partial(draw_choices, earning, unanswered), None)
    is_known = task.choices and not reads_responses
    return YokedObserver(
        functools.partial(observer.sample, unanswered),
        observer.p_choices(unanswered) if is_known else None,
    )


def _follows_rule(task: Task, session: Trials) -> bool:
    """Say whether `outcome` can run on a session, and could have given what was recorded."""
    earned = _earn(task, session)
    if not earned:
        return False
    if all(_agree(earned[name], session[name]) for name in earned if name in session):
        return True
    if session.stimulus_seeds():
        return False
    # Imported trials had other luck, so only a rule that leaves nothing to luck is at fault.
    again = _earn(task, session.with_columns(stimulus_seed=np.ones(len(session), np.int64)))
    return not all(_same(earned[name], again[name]) for name in earned)


def _earn(task: Task, answered: Trials) -> dict[str, NDArray[Any]]:
    """Return the outcomes of these responses, or nothing if the rule lacks a column."""
    if not blank_outcome(task):
        return {}
    # Imported sessions have blanks for the schedule of those that were run, which is no schedule.
    empty = [name for name, values in answered.columns.items() if is_blank(values).all()]
    responses = [*task.all_responses, *task.time_columns.values()]
    blanks = answered.unanswered().columns
    answered = answered.with_columns(**{x: blanks[x] for x in responses if x not in answered})
    try:
        return Earnings(task, _without(answered, empty)).columns(answered)
    except (YokedError, KeyError):  # a built-in task's errors come as they are
        return {}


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
    if not task.has_display:  # its schedule is somebody's trials, which says nothing of causes
        return set(), set()
    if (version := (type(task), repr(task))) not in _scheduled:
        try:
            varies = draw_schedule(task, seed=0, participant="check").nunique() > 1
        except YokedError:  # a task that serves only for imported trials
            varies = pd.Series(dtype=bool)
        _scheduled[version] = set(varies.index[varies]), set(varies.index[~varies])
    return _scheduled[version]


def _read_by(observer: Observer, session: Trials, names: Collection[str]) -> list[str]:
    """Return the columns that an observer reads, whether or not it declares them."""
    is_users = not is_built_in(observer.unwrapped)

    def matters(name: str) -> bool:
        if name not in session:
            return False
        shifted = session.with_columns(**{name: np.roll(session[name], 1)})
        return _differs(observer, session, shifted)

    return [name for name in names if name in observer.requires or (is_users and matters(name))]


def _differs(observer: Observer, session: Trials, changed: Trials) -> bool:
    measure = observer.p_choices if session.choices else observer.log_likelihood
    return not _same(measure(session), measure(changed))


def _without(session: Trials, names: Collection[str]) -> Trials:
    kept = {name: values for name, values in session.columns.items() if name not in names}
    return Trials(kept, session.choices, session.responses)


def _with_other_responses(task: Task, session: Trials) -> Trials:
    others = {name: np.roll(session[name], 1) for name in own_columns(task) if name in session}
    if session.choices:
        chosen = session.choice_index
        other = np.where(chosen == NO_CHOICE, NO_CHOICE, (chosen + 1) % len(session.choices))
        others["choice"] = np.array([*session.choices, ""])[other]
    times = session.columns.get("response_time", np.full(len(session), np.nan))
    return session.with_columns(**others, response_time=times)


def _derive(task: Task, trials: Trials) -> dict[str, NDArray[Any]]:
    table = to_table([trials])
    return Trials.from_table(pd.DataFrame(dict(task.derive(table)), table.index)).columns


def _draw_from(probabilities: Probabilities, rng: np.random.Generator) -> Responses:
    choices = choose(probabilities, rng.random((len(probabilities), 1)))
    # An observer need not predict a trial that the person left unanswered.
    choices[np.isnan(probabilities).any(axis=1)] = NO_CHOICE
    return Responses(choices, np.full(len(choices), np.nan))


def _draw_each_trial(observer: Observer, session: Trials, rng: np.random.Generator) -> Responses:
    """Draw several responses a trial, each given its own so far and the person's earlier trials."""
    drawn = [
        draw_responses(observer, session.take(slice(row + 1)), rng, n_done=row)
        for row in range(len(session))
    ]
    columns = {name: np.concatenate([x.columns[name] for x in drawn]) for name in drawn[0].columns}
    choices, times = (np.concatenate(part) for part in zip(*drawn, strict=True))
    return Responses(choices, times, columns)


def _agree(earned: NDArray[Any], recorded: NDArray[Any]) -> bool:
    """Say whether outcomes are as recorded, wherever both are known and up to rounding."""
    is_known = ~is_blank(earned) & ~is_blank(recorded)
    if "U" in (earned.dtype.kind, recorded.dtype.kind):
        return np.array_equal(earned[is_known], recorded[is_known])
    return np.allclose(earned[is_known], recorded[is_known], rtol=1e-3, atol=1e-3)


def _same(first: NDArray[Any], second: NDArray[Any]) -> bool:
    are_floats = first.dtype.kind == second.dtype.kind == "f"
    return np.array_equal(first, second, equal_nan=are_floats)
