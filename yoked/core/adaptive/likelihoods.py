"""An observer's probability of each response, for every stimulus and point of a parameter grid."""

import itertools
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.guards import overrides
from yoked.core.joint import distribution
from yoked.core.observer import Observer
from yoked.core.outcomes import blank_outcome, to_answer
from yoked.core.responses.kind import SMALLEST_PROBABILITY, Floats
from yoked.core.task import Task
from yoked.core.trials import Trial, Trials
from yoked.support.errors import YokedError

MOST_POINTS = 200_000
"""Each point of the grid costs one call of `predict`."""
MOST_PROBABILITIES = 25_000_000
"""In one table, of 8 bytes each."""
_MOST_RESPONSES = 72
"""A report's bins are pooled into this many."""


class Table:
    """Probabilities of shape (responses, stimuli, points of the grid)."""

    def __init__(self, probabilities: Floats, responses: NDArray[Any]) -> None:
        self.probabilities = probabilities
        self.responses = responses
        """The response that each row stands for."""

    @cached_property
    def entropies(self) -> Floats:
        """The entropy of the response, of shape (stimuli, points of the grid)."""
        return entropy(self.probabilities, axis=0)


def entropy(probabilities: Floats, axis: int | tuple[int, ...]) -> Floats:
    """Return the entropy in nats."""
    logs = np.log(np.maximum(probabilities, np.finfo(float).tiny))
    return -(probabilities * logs).sum(axis=axis)


def stimulus_trials(
    task: Task, observer: Observer, trial: Trial, stimuli: Mapping[str, NDArray[Any]]
) -> Trials:
    """Return what the observer would read of a trial, in a row for each of some stimuli."""
    n_stimuli, blanks = len(next(iter(stimuli.values()))), {*task.all_responses}
    if overrides(task, "derive"):
        table = pd.DataFrame({**trial, **stimuli}).drop(columns=list(blanks), errors="ignore")
        table = table.assign(**task.derive(table))
        columns = Trials.from_table(table[table.columns.intersection(observer.requires)]).columns
    else:
        read = (name for name in observer.requires if name in trial and name not in blanks)
        columns = {name: np.full(n_stimuli, _plain(trial[name])) for name in read}
    return Trials({**columns, **stimuli}, task.choices, task.responses)


def tabulate(
    task: Task, observer: Observer, trials: Trials, grid: Mapping[str, NDArray[Any]]
) -> Table:
    """Ask `predict` about these trials at every point of the grid, for the first response."""
    name, kind = next(iter(task.all_responses.items()))
    if read := blank_outcome(task).keys() & set(observer.requires):
        raise _learns(observer, f"reads {min(read)}")
    if name in observer.requires and observer.fitted_to in (name, f"{name}+time"):
        raise _learns(observer, f"reads {name}")
    trials = to_answer(task, trials)
    observer.check_fits(task, trials)

    def predicted(values: tuple[float, ...], rows: Trials = trials) -> Floats:
        found = distribution(observer.with_values(dict(zip(grid, values, strict=True))), rows, name)
        return _pooled(found)

    points = list(itertools.product(*(values.tolist() for values in grid.values())))
    middle = tuple(float(np.median(values)) for values in grid.values())
    example = predicted(middle)
    if (size := example.size * len(points)) > MOST_PROBABILITIES:
        raise YokedError(
            f"{len(points):,} parameter values, {len(trials):,} stimuli and {example.shape[1]} "
            f"responses make {size:,} probabilities ({size * 8e-9:.1f} GB), and the most is "
            f"{MOST_PROBABILITIES:,}. Take fewer values or stimuli."
        )
    backwards = predicted(middle, trials.take(slice(None, None, -1)))
    if not np.allclose(backwards[::-1], example):
        raise _learns(observer, "depends on the order of the trials")
    probabilities = np.empty((*example.shape[::-1], len(points)))
    for index, values in enumerate(points):
        probabilities[..., index] = predicted(values).T
    n_columns, n_rows = distribution(observer, trials, name).shape[1], len(probabilities)
    # The median of a response that is certain to fall in one row is that row's level, or centre.
    certain = np.repeat(np.eye(n_rows), n_columns // n_rows, axis=1) * n_rows / n_columns
    responses = kind.sample(certain, np.full(n_rows, 0.5))
    return Table(np.maximum(probabilities, SMALLEST_PROBABILITY, out=probabilities), responses)


def _pooled(found: Floats) -> Floats:
    if found.shape[1] <= _MOST_RESPONSES or found.shape[1] % _MOST_RESPONSES:
        return found
    pooled = found.reshape(len(found), _MOST_RESPONSES, -1).sum(axis=2)
    return pooled / pooled.sum(axis=1, keepdims=True)


def _plain(value: Any) -> Any:
    return np.nan if value is None else value


def _learns(observer: Observer, how: str) -> YokedError:
    return YokedError(
        f"QuestPlus needs an observer that answers each trial from that trial alone, but "
        f"'{observer.name}' {how}. Place trials with a simpler one; any can be fitted afterwards."
    )
