"""An observer's probability of each response, for every stimulus and point of a parameter grid."""

import itertools
from collections.abc import Hashable, Mapping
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
_MOST_TABLES = 256
_TINY = np.finfo(float).tiny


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


_tables: dict[Hashable, Table] = {}
"""The tables that were used last, by all that they depend on."""


class Likelihoods:
    """Gives the table for a trial. Trials that the observer cannot tell apart share one."""

    def __init__(
        self,
        task: Task,
        observer: Observer,
        stimuli: Mapping[str, NDArray[Any]],
        grid: Mapping[str, NDArray[Any]],
    ) -> None:
        self.task, self.observer, self.grid = task, observer.for_task(task), grid
        crossed = np.meshgrid(*stimuli.values(), indexing="ij")
        self.candidates = {name: x.ravel() for name, x in zip(stimuli, crossed, strict=True)}
        combinations = zip(*(values.tolist() for values in self.candidates.values()), strict=True)
        self._rows = {values: row for row, values in enumerate(combinations)}
        self._kind = next(iter(task.all_responses.values()))
        self._derives = overrides(task, "derive")
        apart = {*stimuli, *task.all_responses}
        self._context = [name for name in self.observer.requires if name not in apart]

    def table(self, trial: Trial, shown: tuple[Any, ...] = ()) -> Table:
        """Return the table of every candidate on this trial, or of the one stimulus `shown`."""
        stimuli = self.candidates
        if shown:
            stimuli = {name: np.array([x]) for name, x in zip(stimuli, shown, strict=True)}
        context: Hashable = repr([trial.get(name) for name in self._context])
        if self._derives:
            context = as_bytes(_stimulus_trials(self.task, self.observer, trial, stimuli).columns)
        key = self, shown, context
        if (table := _tables.pop(key, None)) is None:
            trials = _stimulus_trials(self.task, self.observer, trial, stimuli)
            table = _tabulate(self.task, self.observer, trials, self.grid)
            _make_room()
        _tables[key] = table
        return table

    def of(self, trial: Trial, response: Any) -> Floats:
        """Return the probability of a trial's response at each point of the grid."""
        shown = tuple(trial[name] for name in self.candidates)
        # A task may show another stimulus than was chosen, and the response is to that.
        table = self.table(trial, () if shown in self._rows else shown)
        responses = table.responses.tolist()
        if response in responses:
            nearest = responses.index(response)
        else:
            errors = self._kind.error(table.responses, np.full(len(responses), response))
            nearest = np.abs(errors).argmin()
        return table.probabilities[nearest, self._rows.get(shown, 0)]


def entropy(probabilities: Floats, axis: int | tuple[int, ...]) -> Floats:
    """Return the entropy in nats."""
    return -(probabilities * np.log(np.maximum(probabilities, _TINY))).sum(axis=axis)


def as_bytes(arrays: Mapping[str, NDArray[Any]]) -> Hashable:
    """Return named arrays as a key."""
    return tuple((name, values.dtype.str, values.tobytes()) for name, values in arrays.items())


def _make_room() -> None:
    def n_held() -> int:
        return sum(table.probabilities.size for table in _tables.values())

    while len(_tables) >= _MOST_TABLES or n_held() > 3 * MOST_PROBABILITIES:
        del _tables[next(iter(_tables))]


def _stimulus_trials(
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


def _tabulate(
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
    backwards = trials.take(slice(None, None, -1))
    for values in (points[0], middle, points[-1]):
        if not np.allclose(predicted(values, backwards)[::-1], predicted(values)):
            raise _learns(observer, "depends on the order of the trials")
    probabilities = np.empty((*example.shape[::-1], len(points)))
    for index, values in enumerate(points):
        probabilities[..., index] = predicted(values).T
    if len(trials) > 1 and (probabilities == probabilities[:, :1]).all():
        raise YokedError(
            f"'{observer.name}' predicts the same for all of QuestPlus's stimuli, so none is best. "
            f"Place a column that it reads: {', '.join(observer.requires) or 'it reads none'}."
        )
    n_columns, n_rows = distribution(observer, trials, name).shape[1], len(probabilities)
    # The median of a response that is certain to fall in one row is that row's level, or centre.
    certain = np.repeat(np.eye(n_rows), n_columns // n_rows, axis=1) * n_rows / n_columns
    responses = kind.sample(certain, np.full(n_rows, 0.5))
    return Table(np.maximum(probabilities, SMALLEST_PROBABILITY, out=probabilities), responses)


def _pooled(found: Floats) -> Floats:
    if found.shape[1] > _MOST_RESPONSES and not found.shape[1] % _MOST_RESPONSES:
        found = found.reshape(len(found), _MOST_RESPONSES, -1).sum(axis=2)
    return found / found.sum(axis=1, keepdims=True)


def _plain(value: Any) -> Any:
    return np.nan if value is None else value


def _learns(observer: Observer, how: str) -> YokedError:
    return YokedError(
        f"QuestPlus needs an observer that answers each trial from that trial alone, but "
        f"'{observer.name}' {how}. Place trials with a simpler one; any can be fitted afterwards."
    )
