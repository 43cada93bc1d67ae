"""The power of Welch's test between two groups who behave like two observers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from yoked.analysis.behaviour.statistics import analyze_behaviour
from yoked.analysis.fitting.maximum_likelihood import fit
from yoked.analysis.groups.values import behaviour_values, fitted_values
from yoked.analysis.planning.power_figures import plot_power
from yoked.analysis.planning.power_grid import USUAL_POWER, Grid
from yoked.analysis.planning.sessions import answered, n_main_trials, planned_sessions, shortened
from yoked.analysis.simulation.population import draw_observers, require_observers
from yoked.core.jobs import JobMap, Record, job_map
from yoked.core.observer import Observer
from yoked.core.task import Task
from yoked.core.trials import Trials, to_table
from yoked.support.errors import YokedError
from yoked.support.names import plain, unknown_name
from yoked.support.results import shows
from yoked.support.seeds import derive_rng, derive_seed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Pools = Sequence[NDArray[np.float64]]
_N_STUDIES = 4000
_N_BOOTSTRAPS = 100
_N_STUDIES_PER_BOOTSTRAP = 400


@shows("table")
@dataclass(frozen=True, eq=False, repr=False)
class GroupPower:
    """What `group_power` returns. All of it is simulated."""

    table: pd.DataFrame
    """A row for each `measure`, `n_trials` and `n_per_group`, with the first group's mean minus the
    second's as `effect`, and the `power` and `false_positive_rate` with their 95% limits."""
    alpha: float

    def plot(self, measures: Sequence[str] | None = None) -> "Figure":
        """Draw power (top) and false-positive rate (bottom); by default, of the first three."""
        drawn = self.table["measure"].isin(measures or self.table["measure"].unique()[:3])
        names = {"measure": "contrast", "n_per_group": "n_participants"}
        table = self.table[drawn].rename(columns=names)
        figure = plot_power(table, target=USUAL_POWER, alpha=self.alpha)
        for axes in figure.axes:
            if axes.get_xlabel():
                axes.set_xlabel("People in each group")
        return figure

    def __repr__(self) -> str:
        return repr(self.table)


def group_power(
    task: Task | Sequence[Task],
    first: Observer,
    second: Observer,
    *,
    fitted: Observer | None = None,
    measures: Sequence[str] = (),
    n_participants: int | Sequence[int] | None = None,
    n_trials: int | Sequence[int] | None = None,
    alpha: float = 0.05,
    n_virtual: int | None = None,
    seed: int = 0,
    jobs: JobMap | int = 1,
) -> GroupPower:
    """Estimate how often a study finds that two groups differ, in behaviour and in estimates.

    Parameters
    ----------
    task
        The design, or one for each group.
    first, second
        How each group behaves. Its members draw the free parameters from their plausible ranges.
    fitted
        The observer that the analysis will fit. Without it, only behaviour is measured.
    measures
        Those to plan for, as `yoked analyze` names them. By default, all.
    n_participants
        Numbers of people in each group; by default ten, from 4 to 50.
    n_trials
        Main trials for each participant; by default the design's.
    alpha
        The level of each two-sided test, with no correction for their number.
    n_virtual
        The size of each group's pool, which studies are drawn from.
    seed, jobs
        Fixes every draw; a number of local processes, or a job map.
    """
    options = {"n_participants": n_participants, "n_trials": n_trials, "n_virtual": n_virtual}
    grid = Grid.of(alpha=alpha, **options)
    tasks = list(task) if isinstance(task, Sequence) else [task, task]
    observers = require_observers([first, second])
    if len(tasks) != 2 or not all(isinstance(each, Task) for each in tasks):
        raise YokedError("Give a task such as Bandit(), or a list of one for each group.")
    n_design = max(n_main_trials(planned_sessions(each, None, 1, seed)) for each in tasks)
    if max(lengths := grid.n_trials or (n_design,)) > n_design:
        raise YokedError(f"The design has {n_design:,} main trials. Lengthen it to plan for more.")
    rows = []
    for length in lengths:
        a, b = (
            _pool(own, observer, fitted, grid.pool_size, length, derive_seed(seed, group), jobs)
            for group, (own, observer) in enumerate(zip(tasks, observers, strict=True))
        )
        for measure in _chosen([name for name in a if name in b], measures):
            pools = [pool[measure].dropna().to_numpy() for pool in (a, b)]
            # What cannot be measured in most people, or never varies, has no test to plan for.
            if min(map(len, pools)) < grid.pool_size / 2 or not any(map(np.ptp, pools)):
                continue
            found = _rates(pools, grid, derive_rng(seed, "studies", measure))
            rows.append(found.assign(measure=measure, n_trials=length))
    if not rows:
        raise YokedError("These observers give no measure that varies, so nothing can be tested.")
    table = pd.concat(rows, ignore_index=True)
    return GroupPower(table[[*table.columns[-2:], *table.columns[:-2]]], grid.alpha)


def _chosen(known: list[str], wanted: Sequence[str]) -> list[str]:
    spelled = {plain(name): name for name in known}
    for name in wanted:
        if plain(name) not in spelled:
            raise unknown_name("measure", name, known)
    return [spelled[plain(name)] for name in wanted] or known


def _pool(
    task: Task,
    observer: Observer,
    fitted: Observer | None,
    size: int,
    n_trials: int,
    seed: int,
    jobs: JobMap | int,
) -> pd.DataFrame:
    """Simulate one group, and measure each member as the analysis will."""
    members = enumerate(draw_observers(observer.for_task(task), size, seed=seed), 1)
    items = [(task, member, number, n_trials, seed) for number, member in members]
    records = job_map(jobs)(_participant_job, items, label="Simulating")
    sessions = (Trials(columns, task.choices, task.responses) for columns in records)
    trials = to_table(list(sessions)).assign(source=observer.name)
    tables = (
        []
        if fitted is None
        else list(
            fitted_values(
                fit(
                    task,
                    [fitted],
                    trials,
                    seed=seed,
                    warn=False,
                    jobs=jobs,
                    interval=None,
                    n_folds=0,
                )
            )
        )
    )
    tables += behaviour_values(analyze_behaviour(task, trials, seed=seed))
    return pd.concat([each for each in tables if each.index.nlevels == 1], axis=1).astype(float)


def _participant_job(item: tuple[Task, Observer, int, int, int]) -> Record:
    task, observer, number, n_trials, seed = item
    rng = derive_rng(seed, number, "responses")
    planned = shortened(planned_sessions(task, observer, number, seed), n_trials)
    sessions = [answered(task, observer, each, rng) for each in planned]
    return {name: np.concatenate([each[name] for each in sessions]) for name in sessions[0].columns}


def _rates(pools: Pools, grid: Grid, rng: np.random.Generator) -> pd.DataFrame:
    """Draw studies from the pools. The limits say how much other pools could have differed."""
    sizes = np.array(grid.n_participants)
    table = pd.DataFrame({"n_per_group": sizes, "effect": pools[0].mean() - pools[1].mean()})
    for name in ("power", "false_positive_rate"):
        options: dict[str, Any] = {"alpha": grid.alpha, "centred": name != "power", "rng": rng}
        table[name] = _rejected(pools, sizes, _N_STUDIES, **options)
        resampled = [
            _rejected(
                [rng.choice(p, len(p)) for p in pools], sizes, _N_STUDIES_PER_BOOTSTRAP, **options
            )
            for _ in range(_N_BOOTSTRAPS)
        ]
        low, high = np.quantile(resampled, [0.025, 0.975], axis=0)
        table[f"{name}_low"], table[f"{name}_high"] = (
            np.fmin(low, table[name]),
            np.fmax(high, table[name]),
        )
    return table


def _rejected(
    pools: Pools,
    sizes: NDArray[np.int_],
    n_studies: int,
    *,
    alpha: float,
    centred: bool,
    rng: np.random.Generator,
) -> NDArray[np.float64]:
    """Return the share of significant studies of each size. `centred` removes the difference."""
    means, errors = [], []
    for pool in pools:
        deviations = pool - pool.mean()
        if centred:  # the pool is then the population itself
            drawn = rng.choice(deviations, (n_studies, sizes.max()))
        else:  # without replacement, members are independent as a real study's are
            drawn = rng.permuted(np.tile(deviations, (n_studies, 1)), axis=1)
        mean, square = (np.cumsum(drawn**power, axis=1)[:, sizes - 1] / sizes for power in (1, 2))
        means.append(mean if centred else mean + pool.mean())
        errors.append(np.maximum(square - mean**2, 0) / (sizes - 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = errors[0] + errors[1]
        df = (sizes - 1) * variance**2 / (errors[0] ** 2 + errors[1] ** 2)
        p = 2 * special.stdtr(df, -np.abs(means[0] - means[1]) / np.sqrt(variance))
    return np.mean(p < alpha, axis=0)
