"""Bayesian placement: QUEST+ (Watson, 2017), or aimed at some parameters (Prins, 2013)."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yoked.core.adaptive.likelihoods import (
    MOST_POINTS,
    MOST_PROBABILITIES,
    Table,
    entropy,
    stimulus_trials,
    tabulate,
)
from yoked.core.adaptive.placer import Placer, as_names, require_column
from yoked.core.observer import Observer
from yoked.core.responses.kind import Floats
from yoked.core.task import Task
from yoked.core.trials import Trial
from yoked.support.errors import YokedError
from yoked.support.names import unknown_name

_MOST_TABLES = 256
_tables: dict[Hashable, Table] = {}
"""The tables that were used last, by all that they depend on."""
_observers: dict[Hashable, Observer] = {}
"""Each observer as `for_task` gives it, which can take long."""


@dataclass(frozen=True, eq=False)
class QuestPlus(Placer[Floats]):
    """Shows the stimulus that is expected to say most about an observer's parameters.

    Parameters
    ----------
    observer
        Any that answers each trial from that trial alone. Parameters off the grid keep its values.
    stimuli
        The values that each column can take. Every combination is a candidate.
    grid
        The values that each parameter can take.
    aim
        The parameters to learn about. By default all of the grid's, which is QUEST+.
    prior
        A weight for each value of some parameters. By default all values are equally likely.
    by, phases
        Columns whose levels each get a track of their own, and the phases in which it runs.
    """

    observer: Observer
    _: KW_ONLY
    stimuli: Mapping[str, Any]
    grid: Mapping[str, Any]
    aim: str | tuple[str, ...] = ()
    prior: Mapping[str, Any] = field(default_factory=dict)

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.observer, Observer):
            raise YokedError("QuestPlus takes an observer first, as in Weibull(), with brackets.")
        for name, dtype in (("stimuli", None), ("grid", float), ("prior", float)):
            given = getattr(self, name)
            if not isinstance(given, Mapping) or not (given or name == "prior"):
                raise YokedError(f"{name} of QuestPlus must be a dict of values, by name.")
            object.__setattr__(self, name, {k: _values(k, v, dtype) for k, v in given.items()})
        object.__setattr__(self, "aim", as_names(self.aim) or tuple(self.grid))
        for name in (*self.aim, *self.prior):
            if name not in self.grid:
                raise unknown_name("parameter of the grid", name, self.grid)
        for name, weights in self.prior.items():
            if len(weights) != len(self.grid[name]) or weights.min() < 0 or not weights.any():
                raise YokedError(
                    f"The prior of {name} needs {len(self.grid[name])} weights, one for each of "
                    "its values, with none below 0 and some above."
                )
        n_points, n_stimuli = math.prod(self._shape), math.prod(map(len, self.stimuli.values()))
        if n_points > MOST_POINTS or 2 * n_points * n_stimuli > MOST_PROBABILITIES:
            raise YokedError(
                f"The grid has {n_points:,} points ({' x '.join(map(str, self._shape))}), for each "
                f"of {n_stimuli:,} stimuli. The most is {MOST_POINTS:,} points, and "
                f"{MOST_PROBABILITIES // 2:,} pairs of a point and a stimulus. Take fewer values."
            )

    def posterior(self, task: Task, history: Sequence[Trial], **levels: Any) -> Floats:
        """Return the probability of each point of the grid, with an axis for each parameter.

        Name a track by its levels of `by`.
        """
        return self._state(task, history, levels).reshape(self._shape).copy()

    def estimate(self, task: Task, history: Sequence[Trial], **levels: Any) -> dict[str, float]:
        """Return each parameter's posterior median, which is the same on a log or linear scale."""
        posterior, medians = self.posterior(task, history, **levels), {}
        for axis, (name, values) in enumerate(self.grid.items()):
            order = np.argsort(values)
            marginal = np.moveaxis(posterior, axis, 0).reshape(len(values), -1).sum(axis=1)[order]
            medians[name] = float(np.interp(0.5, marginal.cumsum() - marginal / 2, values[order]))
        return medians

    @property
    def _shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.grid.values()))

    @cached_property
    def _candidates(self) -> dict[str, NDArray[Any]]:
        crossed = np.meshgrid(*self.stimuli.values(), indexing="ij")
        return {name: each.ravel() for name, each in zip(self.stimuli, crossed, strict=True)}

    def _model_key(self, task: Task) -> Hashable:
        return type(task), repr(task), type(self.observer), repr(self.observer), _bytes(self.grid)

    def _key(self, task: Task) -> Hashable:
        return self._model_key(task), _bytes(self.prior), self.by, self.phases, *self.stimuli

    def _start(self, first: Trial) -> Floats:
        for name in self.stimuli:
            require_column(first, name)
        weights = np.ones(1)
        for name, values in self.grid.items():
            weights = np.outer(weights, self.prior.get(name, np.ones(len(values)))).ravel()
        return weights / weights.sum()

    def _update(self, task: Task, state: Floats, trial: Trial, response: Any) -> Floats:
        is_shown = [values == trial[name] for name, values in self._candidates.items()]
        rows = np.flatnonzero(np.logical_and.reduce(is_shown))
        if len(rows):
            table, row = self._table(task, trial, self._candidates), rows[0]
        else:  # the task showed something else, and the response is to that
            shown = {name: np.array([trial[name]]) for name in self.stimuli}
            table, row = self._table(task, trial, shown), 0
        kind = next(iter(task.all_responses.values()))
        given = np.abs(kind.error(table.responses, np.full(len(table.responses), response)))
        posterior = state * table.probabilities[given.argmin(), row]
        return posterior / posterior.sum()

    def _choose(self, task: Task, state: Floats, scheduled: Trial) -> Mapping[str, Any]:
        table = self._table(task, scheduled, self._candidates)
        best = int(self._information(table, state).argmax())
        return {name: values.item(best) for name, values in self._candidates.items()}

    def _information(self, table: Table, posterior: Floats) -> Floats:
        """Return how much each stimulus is expected to lower the entropy of what is aimed at.

        That equals the entropy of its response, less what would remain were the aim known. So no
        future posterior has to be worked out.
        """
        n_responses, n_stimuli, n_points = table.probabilities.shape
        if set(self.aim) == set(self.grid):
            p_response = table.probabilities.reshape(-1, n_points) @ posterior
            remaining = table.entropies @ posterior
            return entropy(p_response.reshape(n_responses, n_stimuli), axis=0) - remaining
        axes = list(range(1, len(self.grid) + 1))
        aimed = [axis for axis, name in zip(axes, self.grid, strict=True) if name in self.aim]
        likelihood = table.probabilities.reshape(-1, *self._shape)
        joint = np.einsum(likelihood, [0, *axes], posterior.reshape(self._shape), axes, [0, *aimed])
        joint = joint.reshape(n_responses, n_stimuli, -1)
        # The aim's own entropy is left out, since it is the same for every stimulus.
        return entropy(joint.sum(axis=2), axis=0) - entropy(joint, axis=(0, 2))

    def _table(self, task: Task, trial: Trial, stimuli: Mapping[str, NDArray[Any]]) -> Table:
        model = self._model_key(task)
        if model not in _observers:
            _observers[model] = self.observer.for_task(task)
        trials = stimulus_trials(task, _observers[model], trial, stimuli)
        key = model, _bytes(trials.columns)
        if (table := _tables.pop(key, None)) is None:
            table = tabulate(task, _observers[model], trials, self.grid)
            _make_room()
        _tables[key] = table
        return table


def _make_room() -> None:
    def n_held() -> int:
        return sum(table.probabilities.size for table in _tables.values())

    while len(_tables) >= _MOST_TABLES or n_held() > 3 * MOST_PROBABILITIES:
        del _tables[next(iter(_tables))]


def _values(name: str, given: ArrayLike, dtype: type | None) -> NDArray[Any]:
    values = np.array(given, dtype, ndmin=1)
    has_gaps = values.dtype.kind == "f" and not np.isfinite(values).all()
    if values.ndim > 1 or not values.size or values.dtype == object or has_gaps:
        raise YokedError(f"Give {name} a flat list of one or more values, with none missing.")
    return values


def _bytes(arrays: Mapping[str, NDArray[Any]]) -> Hashable:
    return tuple((name, values.dtype.char, values.tobytes()) for name, values in arrays.items())
