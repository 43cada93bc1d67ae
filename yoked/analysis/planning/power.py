"""The power of a task's contrasts, for participants who behave like an observer."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.analysis.behaviour.measure import Measure
from yoked.analysis.behaviour.scores import named_contrasts, score_trials
from yoked.analysis.behaviour.task_measures import RESPONSE_TIME, measured_columns, planned_measure
from yoked.analysis.planning.power_grid import Grid, Power, estimate_power
from yoked.analysis.planning.sessions import answered, is_adaptive
from yoked.analysis.simulation.population import draw_observers, require_observers
from yoked.core.formulas.varying import set_up
from yoked.core.jobs import JobMap
from yoked.core.observer import Observer
from yoked.core.outcomes import blank_outcome
from yoked.core.table import ANSWERED, is_included, require_columns
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.stats.bins import proportion
from yoked.support.errors import YokedError
from yoked.support.seeds import derive_seed

_N_RUNS = 10
"""Answering a schedule again costs far less than drawing it, and evens out response noise."""

Reader = Callable[[str], NDArray[Any]]
"""Gives a column as runs by trials."""
ByRun = Callable[[NDArray[np.bool_]], NDArray[np.float64]]
"""Gives each run's measure, over the trials that are marked in it."""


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
    """Estimate the power and false-positive rate of each of a task's contrasts.

    They are all of the planned test's measure.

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
    require_contrast(task)
    grid = Grid.of(
        n_participants=n_participants, n_trials=n_trials, alpha=alpha, n_virtual=n_virtual
    )
    affected = _pool(task, observer, grid.pool_size, derive_seed(seed, "effect"))
    unaffected = (
        None if null is None else _pool(task, null, grid.pool_size, derive_seed(seed, "null"))
    )
    return estimate_power(task, affected, unaffected, grid, seed=seed, jobs=jobs)


def require_contrast(task: Task) -> Measure:
    """Return what a task's contrasts measure, or refuse one that has no test to plan for."""
    if not named_contrasts(task) and not task.has_display:
        raise YokedError(
            "There is no test to plan for. Name one under [design] in study.toml, as in "
            'planned = ["COLUMN", "ONE LEVEL", "ANOTHER"].'
        )
    if not named_contrasts(task):
        raise YokedError(f"'{task.name}' declares no contrast, so it has no test to plan for.")
    if (measure := planned_measure(task)) is None:
        raise YokedError(f"yoked has no measure of the response of '{task.name}' to plan for.")
    return measure


@dataclass(frozen=True)
class Responder:
    """A virtual participant whose responses are measured."""

    model: Observer

    def differences(
        self, task: Task, sessions: list[Trials], rng: np.random.Generator
    ) -> Mapping[str, NDArray[np.float64]]:
        """Return each contrast, as the analysis of behaviour works it out."""
        # Runs are not cheap where each response follows from the ones before.
        own = {*task.all_responses, *blank_outcome(task)}
        n_runs = _N_RUNS if own.isdisjoint(self.model.requires) and not is_adaptive(task) else 1
        runs = [[answered(task, self.model, each, rng) for each in sessions] for _ in range(n_runs)]

        def read(column: str) -> NDArray[Any]:
            require_columns(runs[0][0].columns, [column], f"A contrast of '{task.name}'")
            return np.array([np.concatenate([each[column] for each in run]) for run in runs])

        is_accuracy = require_contrast(task).name == "accuracy"
        included = np.concatenate([is_included(session.columns) for session in sessions])
        if is_accuracy:
            measure = _accuracy(task, read)
        else:
            measure = _measured(task, self.model, read, runs[0][0].columns)

        def mean(column: str, level: str) -> NDArray[np.float64]:
            return measure(included & (read(column) == level))

        return {
            name: mean(each.column, each.level) - mean(each.column, each.versus)
            for name, each in named_contrasts(task).items()
        }


def _accuracy(task: Task, read: Reader) -> ByRun:
    choices, answers = read("choice"), read("answer")
    if task.withheld is not None:
        choices = np.where(choices == "", task.withheld, choices)
    is_right, is_known = choices == answers, (choices != "") & (answers != "")
    return lambda cell: proportion(is_right, is_known & cell)


def _measured(task: Task, model: Observer, read: Reader, columns: Collection[str]) -> ByRun:
    measure = require_contrast(task)
    names = ["trial", "choice", "answer", "response_time", ANSWERED, *measured_columns(task)]
    trials = pd.DataFrame({name: read(name).ravel() for name in names if name in columns})
    trials = trials.replace("", np.nan).assign(row=trials.index)
    if task.withheld is not None:
        trials["choice"] = trials["choice"].fillna(task.withheld)
    scored = score_trials(task, trials)
    if scored[measure.column].isna().all():
        timed = " Response times come from diffusion." if measure is RESPONSE_TIME else ""
        raise YokedError(
            f"The planned test is of {measure.noun}, and '{model.name}' gives no "
            f"'{measure.column}'. Name an observer that does.{timed}"
        )

    def by_run(cell: NDArray[np.bool_]) -> NDArray[np.float64]:
        among = scored[cell.ravel()[scored["row"]]]
        found = measure.of(among, among["row"] // cell.shape[1])
        return found.reindex(range(len(cell))).to_numpy(float)

    return by_run


def _pool(
    task: Task, given: Observer | Sequence[Observer], size: int, seed: int
) -> list[Responder]:
    observers = [set_up(observer.for_task(task), task) for observer in require_observers(given)]
    if isinstance(given, Observer):
        observers = draw_observers(observers[0], size, seed=seed)
    return [Responder(observers[index % len(observers)]) for index in range(size)]
