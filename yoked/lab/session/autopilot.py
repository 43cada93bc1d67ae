"""A model in the participant's chair."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from yoked.core.events import event_onsets
from yoked.core.model import Model
from yoked.core.observer import Observer
from yoked.core.predictions import draw_choices
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Trial, Trials
from yoked.lab.devices.keyboard import Press

_USUAL_RESPONSE_S = (0.4, 0.7)


def scripted_presses(
    model: Model,
    task: Task,
    key_map: Mapping[str, str],
    trials: Sequence[Trial],
    rng: np.random.Generator,
) -> list[Press]:
    """Return how a model answers the last of these trials, timed from the window's opening."""
    model = model.for_task(task) if isinstance(model, Observer) else model
    so_far = Trials.from_table(pd.DataFrame(list(trials)), task.choices)
    if isinstance(model, Observer) and "choice" in model.requires:
        responses = draw_choices(model, so_far, rng, n_done=len(trials) - 1)
    else:
        responses = model.respond(task, so_far.unanswered(), rng)
    index, seconds = responses.choice_index[-1], responses.times[-1]
    if index == NO_CHOICE:
        return []
    if np.isnan(seconds):
        seconds = _usual_time(task, trials[-1], rng)
    return [Press(key, float(seconds)) for key in key_map if key_map[key] == task.choices[index]]


def _usual_time(task: Task, trial: Trial, rng: np.random.Generator) -> float:
    """Make up a response time, inside the window, for a model that has no clock."""
    events = task.timeline(trial)
    onsets = event_onsets(events)
    window = onsets[-1] - onsets[[event.opens_response for event in events].index(True)]
    return rng.uniform(*_USUAL_RESPONSE_S) * min(1, window)
