"""What follows from a trial's responses, such as a reward: the same for people and models."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.guards import overrides
from yoked.core.schedule import draw_schedule
from yoked.core.task import Task
from yoked.core.trials import Responses, Trial, Trials, recorded
from yoked.support.errors import YokedError
from yoked.support.seeds import derive_rng

# By repr, since a user's task may hold a list and so have no hash.
_blanks: dict[tuple[type, str], dict[str, Any]] = {}


def blank_outcome(task: Task) -> Mapping[str, Any]:
    """Return the columns that a task's `outcome` gives, each with NaN, or "" if it is text."""
    if not overrides(task, "outcome"):
        return {}
    if (key := (type(task), repr(task))) not in _blanks:
        first: Any = draw_schedule(task, seed=0, participant="example").iloc[0].to_dict()
        responses = {name: kind.examples[0] for name, kind in task.all_responses.items()}
        times = dict.fromkeys(task.time_columns.values(), 0.5)
        trial = {**first, **task.next_trial(first, ()), **responses, **times}
        given = task.outcome(trial, np.random.default_rng(0))
        if not isinstance(given, Mapping):
            raise YokedError(f"outcome of '{task.name}' must return a dict of columns.")
        if taken := given.keys() & trial.keys():
            raise YokedError(
                f"outcome of '{task.name}' gives '{min(taken)}', which the trial has already. "
                "Give it a name of its own."
            )
        _blanks[key] = {name: "" if isinstance(v, str) else np.nan for name, v in given.items()}
    return _blanks[key]


def earn(task: Task, trial: Trial) -> dict[str, Any]:
    """Return the outcome of an answered trial. Without the first response, its values are None."""
    names = blank_outcome(task)
    if not names or recorded(trial, next(iter(task.all_responses)), None) is None:
        return dict.fromkeys(names)
    seed = recorded(trial, "stimulus_seed", None)
    who = (0, trial["participant"], trial["session"]) if seed is None else (int(seed),)
    given = task.outcome(trial, derive_rng(*who, int(trial["trial"]), "outcome"))
    if given.keys() != names.keys():
        raise YokedError(
            f"outcome of '{task.name}' must give the same columns on every trial, but gave "
            f"{list(names)} and then {list(given)}."
        )
    return dict(given)


def as_finished(task: Task, trial: Trial) -> dict[str, Any]:
    """Return a done trial with every response and outcome, and None for any that is missing."""
    names = (*task.all_responses, *task.time_columns.values())
    finished = {**trial, **{name: recorded(trial, name, None) for name in names}}
    outcome = {name: recorded(trial, name, None) for name in blank_outcome(task)}
    is_recorded = any(value is not None for value in outcome.values())
    return finished | (outcome if is_recorded else earn(task, finished))


def as_ended(task: Task, trial: Trial, choice: str | None) -> Trial:
    """Return an example of a trial as `feedback` gets it, for those who plan a session."""
    if not task.responses and not blank_outcome(task):
        return trial
    given = {name: kind.examples[0] for name, kind in task.responses.items()}
    given |= dict.fromkeys(task.time_columns.values(), 0.5)
    if task.choices:
        given = dict.fromkeys(given) if choice is None else given
        given["choice"] = choice
    return as_finished(task, {**trial, **given})


def to_answer(task: Task, trials: Trials) -> Trials:
    """Return trials as a model is given them: with nobody's responses or outcomes."""
    blanks = {name: np.full(len(trials), blank) for name, blank in blank_outcome(task).items()}
    return Trials(trials.columns | blanks, trials.choices, task.responses).unanswered()


class Earnings:
    """Works out the outcomes of one session, once for each way that a trial is answered."""

    def __init__(self, task: Task, trials: Trials) -> None:
        self.task, self.blanks = task, blank_outcome(task)
        self._trials = trials
        self._names = (*task.all_responses, *task.time_columns.values())
        self._known: dict[tuple[Any, ...], dict[str, Any]] = {}

    def columns(self, answered: Trials, start: int = 0) -> dict[str, NDArray[Any]]:
        """Return the outcomes of the session's first trials, keeping those before `start`."""
        if not self.blanks:
            return {}
        given = [answered[name][start:] for name in self._names]
        plain = [np.where(pd.isna(x) | (x == ""), None, x).tolist() for x in given]  # type: ignore[call-overload]
        earned = [self._earn(key) for key in zip(range(start, len(answered)), *plain, strict=True)]
        columns = {}
        for name, blank in self.blanks.items():
            latest = np.array([blank if x[name] is None else x[name] for x in earned], type(blank))
            columns[name] = np.concatenate([answered[name][:start], latest]) if start else latest
        return columns

    def of_choice(self, row: int, choice: str) -> dict[str, Any]:
        """Return one trial's outcome, for a model that makes a choice and no other response."""
        return self._earn((row, choice, *[None] * (len(self._names) - 1)))

    def _earn(self, key: tuple[Any, ...]) -> dict[str, Any]:
        if key not in self._known:
            row, *responses = key
            trial = {k: v for k, v in self._trials.row(row).items() if k not in self.blanks}
            self._known[key] = earn(
                self.task, trial | dict(zip(self._names, responses, strict=True))
            )
        return self._known[key]


def earnings_of(task: Task, trials: Trials) -> Earnings:
    """Return a session's `Earnings`, which twins that do it one after another share."""
    return _by_task(trials).setdefault((type(task), repr(task)), Earnings(task, trials))


@functools.lru_cache(maxsize=1)
def _by_task(trials: Trials) -> dict[tuple[type, str], Earnings]:
    return {}


def with_outcomes(task: Task, trials: Trials, responses: Responses) -> Responses:
    """Return a model's responses to a session with what they earn, unless they have it already."""
    if not isinstance(responses, Responses):
        responses = Responses(*responses)
    if blank_outcome(task).keys() <= responses.columns.keys():
        return responses
    answered = to_answer(task, trials).with_responses(responses)
    return Responses(*responses, responses.columns | Earnings(task, trials).columns(answered))
