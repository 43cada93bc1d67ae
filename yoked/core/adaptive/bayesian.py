"""Bayesian placement: QUEST+ (Watson, 2017), or aimed at some parameters (Prins, 2013)."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yoked.core.adaptive.likelihoods import (
    MOST_POINTS,
    MOST_PROBABILITIES,
    Likelihoods,
    Table,
    as_bytes,
    entropy,
)
from yoked.core.adaptive.placer import Placer, as_names, require_column
from yoked.core.observer import Observer
from yoked.core.responses.kind import Floats
from yoked.core.task import Task
from yoked.core.trials import Trial
from yoked.support.errors import YokedError
from yoked.support.names import unknown_name

_MOST_MODELS = 64
_models: dict[Hashable, Likelihoods] = {}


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
    _model: Hashable = field(init=False, repr=False)
    """All that the likelihoods depend on, but for the task."""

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
        model = type(self.observer), repr(self.observer), *map(as_bytes, (self.stimuli, self.grid))
        object.__setattr__(self, "_model", model)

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

    def _likelihoods(self, task: Task) -> Likelihoods:
        if (key := (type(task), repr(task), self._model)) not in _models:
            if len(_models) >= _MOST_MODELS:
                del _models[next(iter(_models))]
            _models[key] = Likelihoods(task, self.observer, self.stimuli, self.grid)
        return _models[key]

    def _key(self, task: Task) -> Hashable:
        return self._likelihoods(task), as_bytes(self.prior), self.by, self.phases

    def _start(self, first: Trial) -> Floats:
        for name in self.stimuli:
            require_column(first, name)
        weights = np.ones(1)
        for name, values in self.grid.items():
            weights = np.outer(weights, self.prior.get(name, np.ones(len(values)))).ravel()
        return weights / weights.sum()

    def _update(self, task: Task, state: Floats, trial: Trial, response: Any) -> Floats:
        posterior = state * self._likelihoods(task).of(trial, response)
        return posterior / posterior.sum()

    def _choose(self, task: Task, state: Floats, scheduled: Trial) -> Mapping[str, Any]:
        likelihoods = self._likelihoods(task)
        best = int(self._information(likelihoods.table(scheduled), state).argmax())
        return {name: values.item(best) for name, values in likelihoods.candidates.items()}

    def _information(self, table: Table, posterior: Floats) -> Floats:
        """Return how much each stimulus is expected to lower the entropy of what is aimed at.

        That equals the entropy of its response, less what would remain were the aim known. So no
        future posterior has to be worked out.
        """
        n_responses, n_stimuli, _ = table.probabilities.shape
        if set(self.aim) == set(self.grid):
            p_response = np.empty((n_responses, n_stimuli))
            p_response[:-1] = table.probabilities[:-1] @ posterior
            p_response[-1] = 1 - p_response[:-1].sum(axis=0)
            return entropy(p_response, axis=0) - table.entropies @ posterior
        axes = list(range(1, len(self.grid) + 1))
        aimed = [axis for axis, name in zip(axes, self.grid, strict=True) if name in self.aim]
        likelihood = table.probabilities.reshape(-1, *self._shape)
        operands: list[Any] = [likelihood, [0, *axes], posterior.reshape(self._shape), axes]
        joint = np.einsum(*operands, [0, *aimed])
        joint = joint.reshape(n_responses, n_stimuli, -1)
        # The aim's own entropy is left out, since it is the same for every stimulus.
        return entropy(joint.sum(axis=2), axis=0) - entropy(joint, axis=(0, 2))


def _values(name: str, given: ArrayLike, dtype: type | None) -> NDArray[Any]:
    try:
        values = np.array(given, dtype, ndmin=1)
    except (TypeError, ValueError):
        values = np.empty(0)
    has_gaps = values.dtype.kind == "f" and not np.isfinite(values).all()
    if values.ndim > 1 or not values.size or values.dtype == object or has_gaps:
        raise YokedError(f"Give {name} a flat list of one or more values, with none missing.")
    return values
