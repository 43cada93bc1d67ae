"""The behavioural statistics that a task declares, for whichever columns a table has."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from yoked.analysis.behaviour.balancing import balanced_curves
from yoked.analysis.behaviour.measure import ALL
from yoked.analysis.behaviour.scores import (
    DETECTION_MEASURES,
    PLANNED,
    detection,
    is_condition,
    named_contrasts,
    performance,
    prior_strata,
    score_trials,
)
from yoked.analysis.behaviour.task_measures import (
    ResponseMeasures,
    has_right_answers,
    measured_columns,
    planned_measure,
    response_measures,
)
from yoked.core.contracts.analyses import MOST_DECLARED_LEVELS
from yoked.core.table import (
    ANSWERED,
    KEY,
    RESPONSE_COLUMNS,
    require_columns,
    require_one_record_a_session,
)
from yoked.core.table_reading import with_task
from yoked.core.task import Task
from yoked.stats.drift import Drifts
from yoked.stats.group_tests import (
    AnovaEffect,
    cohens_dz,
    holm,
    paired_test,
    repeated_measures_anova,
)
from yoked.support.errors import YokedError
from yoked.support.results import shows


@shows("contrasts", "anovas", "participants", "conditions")
@dataclass(frozen=True)
class Behaviour:
    """Tables of behavioural statistics. One that the trials cannot support has no rows."""

    participants: pd.DataFrame
    """Each participant's measures over all trials."""
    conditions: pd.DataFrame
    """The same for each `level` of each `condition`."""
    differences: pd.DataFrame
    """Each participant's `difference` in each `contrast` and `measure`."""
    contrasts: pd.DataFrame
    """The t test of those differences, with effect sizes. `follows_time` marks those whose levels
    came at different times, so that practice or fatigue could pass for an effect."""
    cells: pd.DataFrame
    """Each participant's `value` in each cell of each ANOVA."""
    anovas: pd.DataFrame
    """Each `effect`, which `follows_time` if all of its factors do."""
    curves: pd.DataFrame
    """Each participant's psychometric curve at each prior, from balanced subsamples."""
    distributions: pd.DataFrame
    """Each participant's `share` of ratings, reports or errors in the bin centred on `x`."""
    responses: ResponseMeasures
    """What the measures of ratings, reports and outcomes are."""

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables by name. Only a task with a rating or a report has distributions."""
        absent = ["responses", *([] if len(self.distributions) else ["distributions"])]
        return {name: table for name, table in vars(self).items() if name not in absent}


@dataclass(frozen=True)
class _Scores:
    """A task's scored trials, and what can be measured of them."""

    task: Task
    trials: pd.DataFrame
    responses: ResponseMeasures

    @property
    def tested(self) -> list[str]:
        """Name the measures of contrasts and ANOVAs."""
        accuracy = ["accuracy"] if has_right_answers(self.task, self.trials) else []
        further = [each.name for each in self.responses.measures if each.is_tested]
        return [*accuracy, *further, "response_time"]

    def means(self, among: pd.Series) -> pd.DataFrame:
        """Return each participant's tested measures on some of the trials."""
        trials = self.trials[among]
        tested = [each for each in self.responses.measures if each.is_tested]
        further = {each.name: each.of(trials, trials["participant"]) for each in tested}
        return performance(trials).assign(**further)[self.tested]

    def table(self, by: list[str]) -> pd.DataFrame:
        """Return every measure, for each participant and level of the `by` columns."""
        task, trials = self.task, self.trials
        table = performance(trials, by)
        if not has_right_answers(task, trials):
            table = table.drop(columns="accuracy")
        elif by and task.prior and not _has_few_levels(trials, task.prior.column):
            # Without the prior's levels to stratify by, a shift of criterion would pass for d'.
            table[DETECTION_MEASURES] = np.nan
        else:
            table = table.join(detection(task, trials, by))
        groups = [trials[name] for name in ("participant", *by)]
        measures = [each for each in self.responses.measures if each.is_compared or not by]
        further = {each.name: each.of(trials, groups) for each in measures}
        return table.assign(**further).reset_index()


def analyze_behaviour(
    task: Task | pd.DataFrame | None,
    trials: pd.DataFrame | None = None,
    *,
    seed: int = 0,
    map: Mapping[str, str] | None = None,
) -> Behaviour:
    """Measure each participant's responses and outcomes, and test them across participants.

    Choices have accuracy, response times, d', criterion and bias; reports have errors, ratings
    their means and meta-d', and outcomes their means.
    Only answered trials of the main phase that are not excluded count.

    Parameters
    ----------
    task
        Declares the contrasts, conditions and ANOVAs. Leave it out for a plain table.
    trials
        A trial table, of people or of one model.
    seed
        Fixes the balanced subsamples.
    map
        For a plain table, our columns' names to its own, as in `task_of`.

    Examples
    --------
    >>> import yoked as yk
    >>> from yoked.experiments import Orientation
    >>> from yoked.models import LearnedPrior
    >>> trials = yk.simulate(Orientation(), LearnedPrior(), n_participants=6, seed=1)
    >>> planned = analyze_behaviour(Orientation(), trials).contrasts.iloc[0]
    >>> planned["comparison"], bool(planned["low"] > 0)
    ('likely minus rare', True)
    """
    if isinstance(task, pd.DataFrame):
        task, trials = None, task
    task, _, trials = with_task(task, (), trials, map)
    table = task.prepare(trials)
    require_columns(table.columns, list(task.all_responses)[:1], "The analysis of behaviour")
    require_one_record_a_session(table)
    scored = score_trials(task, table.filter(_columns_read(task)))
    if scored.empty:
        raise YokedError("No trial counts: each is unanswered, excluded or outside the main phase.")
    scores = _Scores(task, scored, response_measures(task, scored))
    participants, differences = scores.table([]), _differences(scores)
    drifts = Drifts(scored)
    cells, anovas = _anovas(scores, drifts)
    return Behaviour(
        participants=participants,
        conditions=_conditions(scores, participants.columns),
        differences=differences,
        contrasts=_contrasts(task, differences, drifts),
        cells=cells,
        anovas=anovas,
        curves=_curves(task, scored, seed),
        distributions=_distributions(scores),
        responses=scores.responses,
    )


def _columns_read(task: Task) -> list[str]:
    """Name the columns that matter here; copies of the rest would take most of the memory."""
    declared = [*named_contrasts(task).values(), task.prior, task.psychometric]
    names = [*KEY, *RESPONSE_COLUMNS, ANSWERED, "phase", "excluded", *task.conditions]
    names += measured_columns(task)
    names += [each.column for each in declared if each]
    return list(dict.fromkeys([*names, *(name for anova in task.anovas for name in anova)]))


def _has_few_levels(scored: pd.DataFrame, column: str) -> bool:
    return column in scored and 0 < scored[column].nunique() <= MOST_DECLARED_LEVELS


def _conditions(scores: _Scores, measured: pd.Index) -> pd.DataFrame:
    task, scored = scores.task, scores.trials
    overall = [each.name for each in scores.responses.measures if not each.is_compared]
    columns = ["participant", "condition", "level", *measured.drop(["participant", *overall])]
    tables = [
        scores.table([name]).rename(columns={name: "level"}).assign(condition=name)
        for name in dict.fromkeys([*task.conditions, *prior_strata(task, scored)])
        if is_condition(scored, name)
    ]
    return _stacked([table.astype({"level": object}) for table in tables], columns)


def _distributions(scores: _Scores) -> pd.DataFrame:
    trials, tables = scores.trials, []
    levels = {ALL: pd.Series(ALL, trials.index)}
    levels |= {name: trials[name] for name in scores.task.conditions if is_condition(trials, name)}
    for distribution in scores.responses.distributions:
        for condition, level in levels.items():
            wide = distribution.shares(trials, [trials["participant"], level.rename("level")])
            long = wide.melt(var_name="x", value_name="share", ignore_index=False).reset_index()
            long = long.astype({"level": object, "x": float})
            tables.append(long.assign(measure=distribution.name, condition=condition))
    return _stacked(tables, ["participant", "measure", "condition", "level", "x", "share"])


def _differences(scores: _Scores) -> pd.DataFrame:
    scored, tables = scores.trials, []
    for name, contrast in named_contrasts(scores.task).items():
        if contrast.column not in scored:
            continue
        first, second = (
            scores.means(scored[contrast.column] == level)
            for level in (contrast.level, contrast.versus)
        )
        wide = (first - second).reset_index()
        long = wide.melt("participant", var_name="measure", value_name="difference")
        tables.append(long.dropna().assign(contrast=name, comparison=str(contrast)))
    return _stacked(tables, ["participant", "contrast", "comparison", "measure", "difference"])


def is_planned(task: Task, tests: pd.DataFrame) -> pd.Series:
    """Mark the rows of the one planned test, in a table of contrasts or differences."""
    measure = planned_measure(task)
    return (tests["contrast"] == PLANNED) & (tests["measure"] == (measure and measure.name))


def _contrasts(task: Task, differences: pd.DataFrame, drifts: Drifts) -> pd.DataFrame:
    keys = ["contrast", "comparison", "measure"]
    rows = []
    for key, values in differences.groupby(keys, sort=False)["difference"]:
        test = paired_test(values)
        dz = cohens_dz(test)[:3]
        rows.append((*key, test.n, test.mean, test.low, test.high, test.t, test.p, *dz))
    columns = ["n_participants", "difference", "low", "high", "t", "p", "dz", "dz_low", "dz_high"]
    tests = pd.DataFrame(rows, columns=[*keys, *columns])
    confounded = [
        name
        for name, each in named_contrasts(task).items()
        if name in set(tests["contrast"])
        and drifts.could_pass_for(each.column, [each.level, each.versus])
    ]
    return tests.assign(
        p_holm=holm(tests["p"].mask(is_planned(task, tests))),
        follows_time=tests["contrast"].isin(confounded),
    )


def _anovas(scores: _Scores, drifts: Drifts) -> tuple[pd.DataFrame, pd.DataFrame]:
    scored, cells, effects = scores.trials, [], []
    for levels, measures in _anova_designs(scores):
        name, factors = " x ".join(levels), list(levels)
        table = scores.table(factors).set_index(["participant", *factors])
        grid = pd.MultiIndex.from_product([scored["participant"].unique(), *levels.values()])
        confounded = {factor for factor in factors if drifts.could_pass_for(factor, levels[factor])}
        for measure in measures:
            values = table[measure].reindex(grid)
            array = values.to_numpy(float).reshape(-1, *map(len, levels.values()))
            effects += [
                (name, measure, *row, set(row.effect.split(" x ")) <= confounded)
                for row in repeated_measures_anova(array, factors)
            ]
            cells += [
                (who, name, measure, first, ", ".join(map(str, rest)), value)
                for (who, first, *rest), value in values.dropna().items()
            ]
    return (
        pd.DataFrame(cells, columns=["participant", "anova", "measure", "level", "by", "value"]),
        pd.DataFrame(effects, columns=["anova", "measure", *AnovaEffect._fields, "follows_time"]),
    )


def _anova_designs(scores: _Scores) -> Iterator[tuple[Mapping[str, list[Any]], list[str]]]:
    """Yield each ANOVA's levels and measures, without the factors that do not vary here."""
    task, scored, seen = scores.task, scores.trials, []
    for declared in task.anovas or [{name: ()} for name in task.conditions]:
        levels = {name: _levels(scored, name, wanted) for name, wanted in declared.items()}
        levels = {name: found for name, found in levels.items() if len(found) > 1}
        if levels and levels not in seen:
            seen.append(levels)
            # A response or an outcome is not tested against its own levels.
            own = [each.name for each in scores.responses.measures if each.column in levels]
            yield levels, [name for name in scores.tested if name not in own]
    for name in prior_strata(task, scored) if task.choices else ():
        yield {name: _levels(scored, name, ())}, ["d_prime", "criterion"]


def _levels(scored: pd.DataFrame, column: str, wanted: tuple[Any, ...]) -> list[Any]:
    if not is_condition(scored, column):
        return []
    present = scored[column].dropna().unique().tolist()
    return [level for level in wanted if level in present] if wanted else sorted(present)


def _curves(task: Task, scored: pd.DataFrame, seed: int) -> pd.DataFrame:
    columns = ["participant", "prior", "stimulus", "p_second"]
    axis, strata = task.psychometric, prior_strata(task, scored)
    if axis is None or axis.column not in scored or len(task.choices) != 2:
        return pd.DataFrame(columns=columns)
    curves = balanced_curves(scored, axis.column, task.choices[1], by=strata, seed=seed)
    return curves.rename(columns=dict.fromkeys(strata, "prior")).reindex(columns=columns)


def _stacked(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    if not tables:
        return pd.DataFrame(columns=columns)
    return pd.concat(tables, ignore_index=True)[columns]
