"""Whether a design lets fits find the parameters, and the observer, that made the data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from statsmodels.stats.proportion import proportion_confint

from yoked.analysis.fitting.estimation import FitOptions, fit_participant
from yoked.analysis.fitting.likelihood import free_parameters, is_pooled
from yoked.analysis.fitting.maximum_likelihood import across_sessions, prepare_fits
from yoked.analysis.fitting.predictors import require_identifiable
from yoked.analysis.fitting.ranking import TIED_BIC
from yoked.analysis.planning import recovery_figures
from yoked.analysis.planning.sessions import answered, n_main_trials, planned_sessions, shortened
from yoked.analysis.simulation.participants import require_own_outcomes
from yoked.analysis.simulation.population import (
    draw_observers,
    require_observers,
    require_participants,
)
from yoked.core.formulas.varying import set_up
from yoked.core.jobs import JobMap, Record, job_map
from yoked.core.observer import Observer
from yoked.core.task import Task
from yoked.core.trials import to_table
from yoked.stats.group_tests import correlation
from yoked.support.errors import YokedError
from yoked.support.results import shows
from yoked.support.seeds import derive_rng, derive_seed

LEVEL = 0.9
_ESTIMATE_COLUMNS = (
    *("model", "participant", "session", "parameter"),
    *("true", "fitted", "lower", "upper"),
)


@shows("parameters", "confusion")
@dataclass(frozen=True)
class Recovery:
    """What `recover` returns. All of it is simulated."""

    estimates: pd.DataFrame
    """For each `model`, `participant`, `session` and `parameter`: the `true` and `fitted` values,
    and the `lower` and `upper` limits of the 90% interval."""
    selections: pd.DataFrame
    """For each participant `simulated` by one observer: each `model`'s `bic`, summed over
    sessions, and whether it was `chosen`."""
    observers: Mapping[str, Observer]
    n_trials: int
    """Main trials for each participant."""

    def parameters(self) -> pd.DataFrame:
        """Summarise each parameter: Pearson's `r`, `bias`, `rmse` and its intervals' `coverage`."""
        groups = self.estimates.groupby(["model", "parameter"], sort=False)
        rows = [{"model": m, "parameter": p} | _summary(rows) for (m, p), rows in groups]
        return pd.DataFrame(rows)

    def coverage(self) -> float:
        """Return the share of all 90% intervals that hold the true value."""
        return float(_is_covered(self.estimates).mean())

    def counts(self) -> pd.DataFrame:
        """Count participants by the observer that was simulated (rows) and the one chosen."""
        counts = self.selections.pivot_table("chosen", "simulated", "model", "sum")
        names = list(self.observers)
        # An observer with no rival for its kind of data would win by default.
        contested = counts[counts.notna().sum(axis=1) > 1].astype(float)
        return contested.reindex(index=names, columns=names).rename_axis(columns="chosen")

    def confusion(self) -> pd.DataFrame:
        """Return P(chosen | simulated). Rows sum to one; observers that never compete are NaN."""
        return self.counts().div(self.counts().sum(axis=1), axis=0)

    def inversion(self) -> pd.DataFrame:
        """Return P(simulated | chosen), if all are equally likely at first. Columns sum to one."""
        return self.confusion() / self.confusion().sum()

    def plot(self) -> Figure:
        """Draw fitted against true values, a panel for each parameter."""
        return recovery_figures.plot_estimates(self.estimates, self.parameters(), self.observers)

    def plot_models(self) -> Figure:
        """Draw the confusion and inversion matrices."""
        return recovery_figures.plot_matrices(self.confusion(), self.inversion())


def recover(
    task: Task,
    observers: Observer | Sequence[Observer],
    *,
    n_participants: int = 50,
    n_trials: int | None = None,
    n_starts: int = 3,
    share_sessions: bool | None = None,
    seed: int = 0,
    jobs: JobMap | int = 1,
) -> Recovery:
    """Simulate participants from each observer, fit them with all, and compare with the truth.

    Parameters
    ----------
    task
        The design.
    observers
        One or several, set up as they will be for `fit`. Each participant draws the free
        parameters from their plausible ranges, and keeps them through all sessions.
    n_participants
        How many to simulate from each observer.
    n_trials
        Main trials for each participant over all sessions, if fewer than the design's.
    n_starts
        The fewest starting points of each fit.
    share_sessions
        As for `fit`.
    seed, jobs
        Fixes every draw; a number of local processes, or a job map.

    Examples
    --------
    >>> from yoked.experiments import Orientation
    >>> from yoked.models import FixedCriterion, LearnedPrior
    >>> recovery = recover(Orientation(), [FixedCriterion(), LearnedPrior()], n_participants=4)
    >>> recovery.confusion().to_numpy().diagonal()
    array([1., 1.])
    """
    require_participants(n_participants, fewest=4)
    example = planned_sessions(task, None, 1, seed)
    n_design = n_main_trials(example)
    n_trials = n_design if n_trials is None else n_trials
    if not 1 <= n_trials <= n_design:
        raise YokedError(
            f"The number of trials must be from 1 to the design's {n_design:,}, not {n_trials}. "
            "For more, lengthen the design."
        )
    observers = [set_up(each, task, by_person=True) for each in require_observers(observers)]
    for each in observers:
        require_own_outcomes(task, each)
    candidates, people = prepare_fits(task, observers, to_table(example))
    if len(example) > 1:
        candidates = across_sessions(task, candidates, share_sessions)
    require_identifiable(candidates, people)
    options = FitOptions(seed, n_starts, LEVEL, n_folds=0)
    items = []
    for observer in candidates:
        comparable = [each for each in candidates if each.fitted_to == observer.fitted_to]
        own_seed = derive_seed(seed, observer.name)
        for number, truth in enumerate(draw_observers(observer, n_participants, seed=own_seed), 1):
            items.append(_Job(task, truth, comparable, number, n_trials, own_seed, options))
    records = job_map(jobs)(_recover_participant, items, label="Simulating and fitting")
    estimates, selections = (
        pd.DataFrame([row for record in records for row in record[name]])
        for name in ("estimates", "selections")
    )
    if selections.empty:
        raise YokedError("These observers answered no trial of the main phase in time.")
    estimates = estimates.reindex(columns=_ESTIMATE_COLUMNS)
    return Recovery(estimates, selections, {each.name: each for each in candidates}, n_trials)


class _Job(NamedTuple):
    task: Task
    truth: Observer
    candidates: list[Observer]
    number: int
    n_trials: int
    seed: int
    options: FitOptions


def _recover_participant(job: _Job) -> Record:
    task, truth = job.task, job.truth
    rng = derive_rng(job.seed, job.number, "responses")
    drawn = shortened(planned_sessions(task, truth, job.number, job.seed), job.n_trials)
    sessions = [answered(task, truth, each, rng) for each in drawn]
    estimates: list[dict[str, Any]] = []
    bic = {}
    for candidate in job.candidates:
        is_true = candidate.name == truth.name
        # Only the true observer's intervals can be checked, and they are most of a fit's cost.
        options = job.options if is_true else replace(job.options, interval=None)
        if rows := fit_participant(([candidate], sessions, options))["rows"]:
            bic[candidate.name] = sum(row["bic"] for row in rows)
        if is_true:
            estimates += _estimates(truth, rows)
    who = {"simulated": truth.name, "participant": sessions[0].key.participant}
    # A tie is settled by lot, or the first of two equal observers would seem always to be found.
    tied = [name for name, value in bic.items() if value <= min(bic.values()) + TIED_BIC]
    best = tied[rng.integers(len(tied))] if tied else None
    selections = [who | {"model": m, "bic": value, "chosen": m == best} for m, value in bic.items()]
    return {"estimates": estimates, "selections": selections}


def _estimates(truth: Observer, rows: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    free = free_parameters(truth)
    values = {name: getattr(truth, name) for name in free} | dict(truth.quantities())
    for name, value in values.items():
        # A shared parameter has one estimate, however many sessions there are.
        is_shared = free[name].shared if name in free else is_pooled(truth)
        for row in rows[:1] if is_shared else rows:
            limits = [row.get(f"{name}_{side}", np.nan) for side in ("lower", "upper")]
            key = (truth.name, row["participant"], row["session"], name)
            yield dict(zip(_ESTIMATE_COLUMNS, (*key, value, row[name], *limits), strict=True))


def _summary(rows: pd.DataFrame) -> dict[str, float]:
    errors, covered = rows["fitted"] - rows["true"], _is_covered(rows)
    # A participant's sessions share one true value, so they count once towards r's interval.
    r = correlation(rows["true"], rows["fitted"], n_independent=rows["participant"].nunique())
    limits = (np.nan, np.nan)
    if len(covered):
        limits = proportion_confint(covered.sum(), len(covered), method="wilson")
    return {
        "n_fits": len(rows),
        **dict(zip(("r", "r_low", "r_high"), r[:3], strict=True)),
        "bias": errors.mean(),
        "rmse": np.sqrt((errors**2).mean()),
        "coverage": covered.mean(),
        **dict(zip(("coverage_low", "coverage_high"), limits, strict=True)),
    }


def _is_covered(estimates: pd.DataFrame) -> pd.Series:
    with_limits = estimates.dropna(subset=["lower", "upper"])
    return with_limits["true"].between(with_limits["lower"], with_limits["upper"])
