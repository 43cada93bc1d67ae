"""The power of the test of a formula's coefficient across participants."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from yoked.analysis.fitting.likelihood import Likelihood, counted_trials, free_parameters
from yoked.analysis.fitting.predictors import require_identifiable
from yoked.analysis.planning.assumptions import Assumptions, assuming
from yoked.analysis.planning.power_grid import Grid, Power, estimate_power
from yoked.analysis.planning.sessions import answered, planned_sessions
from yoked.analysis.simulation.participants import require_own_outcomes
from yoked.analysis.simulation.population import draw_observers
from yoked.core.formulas.varying import Varying, set_up
from yoked.core.jobs import JobMap
from yoked.core.observer import Observer
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.support.errors import YokedError
from yoked.support.names import as_typed, shown, unknown_name
from yoked.support.seeds import derive_seed

_N_STARTS = 2


def coefficient_power(
    task: Task,
    observer: Observer,
    coefficient: str,
    assumptions: Assumptions,
    *,
    n_participants: int | Sequence[int] | None = None,
    n_trials: int | Sequence[int] | None = None,
    alpha: float = 0.05,
    n_virtual: int | None = None,
    seed: int = 0,
    jobs: JobMap | int = 1,
) -> Power:
    """Estimate the power and false-positive rate of the t test of one coefficient against 0.

    `assumptions` gives that coefficient, and any other parameter, one value for everybody or a
    range to draw from. Each virtual participant is fitted by `observer`, which is told none of
    them. With no effect, the range is moved to a mean of 0. The other options are those of `power`.
    """
    grid = Grid.of(
        n_participants=n_participants, n_trials=n_trials, alpha=alpha, n_virtual=n_virtual
    )
    fitted, *truths = planned_observers(task, observer, coefficient, assumptions)
    affected, unaffected = (
        [
            _Fitted(each, fitted, coefficient)
            for each in draw_observers(truth, grid.pool_size, seed=derive_seed(seed, purpose))
        ]
        for truth, purpose in zip(truths, ("effect", "null"), strict=True)
    )
    return estimate_power(task, affected, unaffected, grid, seed=seed, jobs=jobs)


def planned_observers(
    task: Task, observer: Observer, coefficient: str, assumptions: Assumptions
) -> tuple[Observer, Observer, Observer]:
    """Return the observer that is fitted, the one with the effect and the one without it."""
    if not isinstance(observer, Varying):
        raise YokedError(f"'{observer.name}' has no formula, and so no coefficient to plan for.")
    require_own_outcomes(task, observer)
    fitted = set_up(observer, task, by_person=True)
    effects = [
        name
        for each in fitted.effects
        for name, column in zip(each.names, each.design.columns, strict=True)
        if not each.design.is_baseline(column) and fitted.parameters()[name].free
    ]
    if not effects:
        raise YokedError(
            f"No coefficient of '{observer.name}' is an effect within people. Write stim in place "
            "of 0 + stim, so that a difference is a coefficient."
        )
    if coefficient not in effects:
        raise unknown_name(f"effect in the formulas of '{observer.name}'", coefficient, effects)
    if coefficient not in assumptions:
        example = as_typed(f"{shown(coefficient)}=0.1:0.3")
        raise YokedError(
            f"Say how large the effect is, as in --set {example}. People then draw it from that "
            "range."
        )
    fitted = fitted.sharing(*free_parameters(fitted))
    require_identifiable([fitted], [planned_sessions(task, None, 1, 0)])
    size = assumptions[coefficient]
    half = (size[1] - size[0]) / 2 if isinstance(size, tuple) else 0.0
    null = {**assumptions, coefficient: (-half, half) if half else 0.0}
    return fitted, assuming([fitted], assumptions)[0], assuming([fitted], null)[0]


@dataclass(frozen=True)
class _Fitted:
    """A virtual participant whose responses are fitted."""

    model: Observer
    fitted: Observer
    coefficient: str

    def differences(
        self, task: Task, sessions: list[Trials], rng: np.random.Generator
    ) -> Mapping[str, NDArray[np.float64]]:
        done = [answered(task, self.model, each, rng) for each in sessions]
        done = [each for each in done if counted_trials(self.fitted, each).any()]
        try:
            require_identifiable([self.fitted], [done])
        except YokedError:  # so few trials that a level is missing: a real study would lose them
            done = []
        if not done:
            return {self.coefficient: np.array([np.nan])}
        likelihood = Likelihood(self.fitted, done)
        likelihood.search(_N_STARTS, rng)
        estimates = likelihood.values(likelihood.best.point)
        return {self.coefficient: estimates[[likelihood.names.index(self.coefficient)]]}
