"""The power of a task's contrasts of accuracy, for participants who behave like an observer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from yoked.analysis.behaviour.scores import named_contrasts
from yoked.analysis.planning.power_grid import Grid, Power, estimate_power
from yoked.analysis.simulation.population import draw_observers, require_observers
from yoked.core.jobs import JobMap
from yoked.core.observer import Observer
from yoked.core.table import is_included, require_columns
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Trials
from yoked.stats.bins import proportion
from yoked.support.errors import YokedError
from yoked.support.seeds import derive_seed

_N_RUNS = 10
"""Answering a schedule again costs far less than drawing it, and evens out response noise."""


def power(
    task: Task,
    observer: Observer | Sequence[Observer],
    *,
    null: Observer | Sequence[Observer] | None = None,
    n_participants: int | Sequence[int] | None = None,
    n_trials: int | Sequence[int] | None = None,
    alpha: float = 0.05,
    n_virtual: int | None = None,
    seed: int = 0,
    jobs: JobMap | int = 1,
) -> Power:
    """Estimate the power and false-positive rate of each of a task's contrasts of accuracy.

    Parameters
    ----------
    task
        The design, with its planned contrast.
    observer
        How participants behave if the hypothesis is true. Each draws the free parameters from
        their plausible ranges. A list, such as a pilot's fits, is taken in turn as it stands.
    null
        How they behave if it is false; a design that yields an effect even then shows up as false
        positives. If not given, the null is `observer`'s differences shifted to a mean of zero,
        which checks the test but not the design.
    n_participants
        The sizes of study to simulate; by default ten, from 4 to 50.
    n_trials
        Main trials for each participant, over all sessions; by default a quarter, half and all of
        the design's.
    alpha
        The level of the two-sided t test.
    n_virtual
        The size of the pool that studies are drawn from. A larger one narrows the intervals.
    seed, jobs
        Fixes every draw; a number of local processes, or a job map.

    Examples
    --------
    >>> from yoked.experiments import Orientation
    >>> from yoked.models import FixedCriterion, LearnedPrior
    >>> result = power(
    ...     Orientation(), LearnedPrior(), null=FixedCriterion(), n_participants=8, n_virtual=16
    ... )
    >>> result.table["n_trials"].tolist(), bool(result.table["power"].min() > 0.8)
    ([200, 400, 800], True)
    """
    if not named_contrasts(task):
        raise YokedError(f"'{task.name}' declares no contrast, so it has no test to plan for.")
    grid = Grid.of(
        n_participants=n_participants, n_trials=n_trials, alpha=alpha, n_virtual=n_virtual
    )
    affected = _pool(task, observer, grid.pool_size, derive_seed(seed, "effect"))
    unaffected = (
        None if null is None else _pool(task, null, grid.pool_size, derive_seed(seed, "null"))
    )
    return estimate_power(task, affected, unaffected, grid, seed=seed, jobs=jobs)


@dataclass(frozen=True)
class Responder:
    """A virtual participant whose accuracy is measured."""

    model: Observer

    def differences(
        self, task: Task, sessions: list[Trials], rng: np.random.Generator
    ) -> Mapping[str, NDArray[np.float64]]:
        """Return each contrast of accuracy, as the analysis of behaviour works it out."""
        # An observer that reads its own choices answers one by one, so runs are not cheap.
        n_runs = 1 if "choice" in self.model.requires else _N_RUNS
        choices = np.array(
            [
                np.concatenate([self.model.respond(task, s, rng).choice_index for s in sessions])
                for _ in range(n_runs)
            ]
        )
        if task.withheld is not None:
            choices[choices == NO_CHOICE] = task.choices.index(task.withheld)
        answers = np.concatenate([session.answer_index for session in sessions])
        included = np.concatenate([is_included(session.columns) for session in sessions])
        counted = included & (choices != NO_CHOICE) & (answers != NO_CHOICE)

        def accuracy(column: str, level: str) -> NDArray[np.float64]:
            require_columns(sessions[0].columns, [column], f"A contrast of '{task.name}'")
            cell = counted & (np.concatenate([session[column] for session in sessions]) == level)
            return proportion(choices == answers, cell)

        return {
            name: accuracy(each.column, each.level) - accuracy(each.column, each.versus)
            for name, each in named_contrasts(task).items()
        }


def _pool(
    task: Task, given: Observer | Sequence[Observer], size: int, seed: int
) -> list[Responder]:
    observers = [observer.for_task(task) for observer in require_observers(given)]
    if isinstance(given, Observer):
        observers = draw_observers(observers[0], size, seed=seed)
    return [Responder(observers[index % len(observers)]) for index in range(size)]
