"""Power and false-positive rate over numbers of participants and trials, whatever is measured."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Protocol

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray
from pydantic import Field

from yoked.analysis.planning.power_figures import plot_power
from yoked.analysis.planning.sessions import n_main_trials, planned_sessions, shortened
from yoked.core.jobs import JobMap, Record, job_map
from yoked.core.model import Model
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.report.style import PALETTE
from yoked.stats.intervals import mean_interval
from yoked.stats.t_test_power import rejection_rates
from yoked.support.errors import YokedError
from yoked.support.results import shows
from yoked.support.seeds import derive_rng, derive_seed
from yoked.support.settings import Settings, validate

USUAL_POWER = 0.8
_SMALLEST_POOL = 200
_POOL_OVER_STUDY = 4
_MOST_REPEATS = 10


class Grid(Settings):
    """The sizes of study to simulate, and the test's level."""

    n_participants: tuple[Annotated[int, Field(ge=2, le=500)], ...] = Field(
        (4, 6, 8, 12, 16, 20, 24, 32, 40, 50), min_length=1, max_length=50
    )
    n_trials: tuple[Annotated[int, Field(ge=2)], ...] = Field((), max_length=len(PALETTE))
    alpha: float = Field(0.05, gt=0, lt=0.5)
    n_virtual: int | None = Field(None, ge=4, le=5000)

    @classmethod
    def of(cls, **options: Any) -> "Grid":
        """Check a function's options. Those that are None keep their defaults."""
        given = {name: value for name, value in options.items() if value is not None}
        for name in given.keys() & {"n_participants", "n_trials"}:
            given[name] = np.unique(given[name]).tolist()
        grid = validate(cls, given, "The power analysis")
        if grid.pool_size < (fewest := 2 * max(grid.n_participants)):
            raise YokedError(
                f"Studies of {max(grid.n_participants)} need a pool of at least {fewest} virtual "
                f"participants, not {grid.pool_size}."
            )
        return grid

    @property
    def pool_size(self) -> int:
        """How many virtual participants the studies are drawn from."""
        return self.n_virtual or max(_SMALLEST_POOL, _POOL_OVER_STUDY * max(self.n_participants))


class VirtualParticipant(Protocol):
    """Someone whose contrasts can be simulated."""

    @property
    def model(self) -> Model | None:
        """The model that answers any staircase, or None if the measure does not depend on one."""

    def differences(
        self, task: Task, sessions: list[Trials], rng: np.random.Generator
    ) -> Mapping[str, NDArray[np.float64]]:
        """Return each contrast's value in several independent runs through these sessions."""


@shows("table")
@dataclass(frozen=True)
class Power:
    """The result of a power analysis. All of it is simulated."""

    table: pd.DataFrame
    """A row for each `contrast`, `n_trials` and `n_participants`: `power`, `false_positive_rate`,
    and the mean `effect` and `null_effect`, each with 95% limits (`power_low`, `power_high`...)."""
    grid: Grid
    n_design_trials: int
    """Main trials for each participant in the design as it stands."""

    def smallest_studies(self, target: float = USUAL_POWER) -> pd.DataFrame:
        """Return the first row of each contrast and number of trials that reaches this power."""
        enough = self.table[self.table["power"] >= target]
        return enough.groupby(["contrast", "n_trials"], sort=False).head(1)

    def plot(self) -> Figure:
        """Draw power (top) and false-positive rate (bottom) for each contrast."""
        return plot_power(self.table, target=USUAL_POWER, alpha=self.grid.alpha)


def estimate_power(
    task: Task,
    affected: Sequence[VirtualParticipant],
    unaffected: Sequence[VirtualParticipant] | None,
    grid: Grid,
    *,
    seed: int,
    jobs: JobMap | int,
) -> Power:
    """Simulate a pool with the effect and one without, and test studies drawn from each.

    With no `unaffected` pool, the null is the first pool shifted to a mean of zero.
    """
    n_design = n_main_trials(planned_sessions(task, None, 1, seed))
    counts = grid.n_trials or tuple(sorted({math.ceil(n_design / part) for part in (4, 2, 1)}))
    if max(counts) > _MOST_REPEATS * n_design:
        raise YokedError(
            f"{max(counts):,} trials are over {_MOST_REPEATS} times the design's {n_design:,}. "
            "Lengthen the design instead."
        )

    def pool(members: Sequence[VirtualParticipant], purpose: str) -> dict[str, Any]:
        own_seed = derive_seed(seed, purpose)
        items = [(task, each, n, counts, own_seed) for n, each in enumerate(members, 1)]
        records = job_map(jobs)(_simulate, items, label=f"Simulating participants with {purpose}")
        return {name: np.stack([r[name] for r in records], axis=1) for name in records[0]}

    effects = pool(affected, "the effect")
    nulls = None if unaffected is None else pool(unaffected, "no effect")
    if not (tables := list(_tables(effects, nulls, counts, grid, seed))):
        raise YokedError(
            f"In this design of '{task.name}', no participant gets trials of both levels of a "
            "contrast, so there is nothing to test. Check the design and the number of trials."
        )
    return Power(pd.concat(tables, ignore_index=True), grid, n_design)


def _simulate(item: tuple[Task, VirtualParticipant, int, tuple[int, ...], int]) -> Record:
    task, participant, number, counts, seed = item
    repeats: list[list[Trials]] = []
    results = []
    for n_trials in counts:
        # Trials beyond the design's own come from going through it again, with a fresh schedule.
        sessions: list[Trials] = []
        for repeat in range(_MOST_REPEATS):
            if (n_wanted := n_trials - n_main_trials(sessions)) <= 0:
                break
            if repeat == len(repeats):
                own_seed = derive_seed(seed, repeat)
                repeats.append(planned_sessions(task, participant.model, number, own_seed))
            sessions += shortened(repeats[repeat], n_wanted)
        results.append(participant.differences(task, sessions, derive_rng(seed, number, n_trials)))
    return {name: np.array([each[name] for each in results]) for name in results[0]}


def _tables(
    effects: Mapping[str, NDArray[np.float64]],
    nulls: Mapping[str, NDArray[np.float64]] | None,
    counts: Sequence[int],
    grid: Grid,
    seed: int,
) -> Iterator[pd.DataFrame]:
    for name, pools in effects.items():
        if np.isnan(pools).all():
            continue
        for n_trials, pool, null in zip(counts, pools, (nulls or effects)[name], strict=True):
            rng, sizes = derive_rng(seed, name, n_trials, "studies"), grid.n_participants
            estimates: dict[str, Sequence[Any]] = {
                "power": rejection_rates(pool, sizes, alpha=grid.alpha, rng=rng),
                "false_positive_rate": rejection_rates(
                    null, sizes, alpha=grid.alpha, rng=rng, centred=nulls is None
                ),
                "effect": _mean_effect(pool),
                "null_effect": _mean_effect(null) if nulls else (0.0, 0.0, 0.0),
            }
            columns = {
                estimate + suffix: value
                for estimate, values in estimates.items()
                for suffix, value in zip(("", "_low", "_high"), values, strict=False)
            }
            keys = {"contrast": name, "n_trials": n_trials, "n_participants": sizes}
            yield pd.DataFrame(keys | columns)


def _mean_effect(pool: NDArray[np.float64]) -> Sequence[float]:
    return mean_interval(mean_interval(pool.T).mean)
