"""A model in the participant's chair."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from yoked.core.events import event_onsets
from yoked.core.joint import draw_responses
from yoked.core.model import Model, is_of_choices, is_timed
from yoked.core.observer import Observer
from yoked.core.outcomes import blank_outcome, to_answer
from yoked.core.predictions import draw_choices
from yoked.core.table import ANSWERED, is_blank
from yoked.core.task import Task
from yoked.core.trials import Responses, Trial, Trials, recorded
from yoked.lab.controls import opened_by
from yoked.lab.session.answers import Answer, Script

_USUAL_RESPONSE_S = (0.4, 0.7)


def script_of(
    model: Model, task: Task, trials: Sequence[Trial], rng: np.random.Generator
) -> Script:
    """Return how a model answers the last of these trials, having done the others.

    A further response that it has no view on is guessed, so that every control is tried.
    """
    so_far, last = _as_trials(task, trials), slice(-1, None)
    responses = _respond(model, task, so_far, rng).take(last)
    [answered], script = so_far.take(last).with_responses(responses).rows(), {}
    for place, (name, window_s) in enumerate(_windows(task, trials[-1]).items()):
        value, kind = recorded(answered, name, None), task.all_responses[name]
        if value is None and place:
            value = kind.examples[int(rng.integers(len(kind.examples)))]
        if value is None:
            break
        seconds = recorded(answered, task.time_columns[name], None)
        if seconds is None:  # the model has no clock
            seconds = rng.uniform(*_USUAL_RESPONSE_S) * min(1, window_s)
        if seconds < window_s and (name, value) != ("choice", task.withheld):
            script[name] = Answer(value, float(seconds))
    return script


def _as_trials(task: Task, trials: Sequence[Trial]) -> Trials:
    """Give each missing response and outcome the blank that models expect."""
    blanks = {name: kind.missing for name, kind in task.all_responses.items()}
    blanks |= dict.fromkeys(task.time_columns.values(), np.nan) | dict(blank_outcome(task))
    rows = [
        {**row, **{x: recorded(row, x, blank) for x, blank in blanks.items()}} for row in trials
    ]
    table = pd.DataFrame(rows)
    if not task.choices:
        table[ANSWERED] = ~is_blank(table[next(iter(task.responses))])
    return task.as_trials(table)


def _respond(model: Model, task: Task, trials: Trials, rng: np.random.Generator) -> Responses:
    """An observer that reads its own past goes on from what it really did and earned."""
    own, n_done = {*task.all_responses, *blank_outcome(task)}, len(trials) - 1
    model = model.for_task(task) if isinstance(model, Observer) else model
    if not isinstance(model, Observer) or own.isdisjoint(model.requires):
        responses = model.respond(task, to_answer(task, trials), rng)
        return responses if isinstance(responses, Responses) else Responses(*responses)
    if is_timed(model) or (is_of_choices(model) and not task.responses):
        return draw_choices(model, trials, rng, n_done=n_done)
    return draw_responses(model, trials, rng, n_done=n_done)


def _windows(task: Task, trial: Trial) -> dict[str, float]:
    """Return how long each response's window can stay open."""
    events = task.timeline(trial)
    *onsets, end = event_onsets(events)
    opens = {name: at for e, at in zip(events, onsets, strict=True) if (name := opened_by(task, e))}
    return dict(zip(opens, np.diff([*opens.values(), end]).tolist(), strict=True))
