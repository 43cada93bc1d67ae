"""The behavioural statistics that a task declares, for whichever columns a table has."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from yoked.analysis.behaviour.balancing import balanced_curves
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
from yoked.core.contracts.analyses import MOST_LEVELS
from yoked.core.table import KEY, RESPONSE_COLUMNS, require_columns, require_one_record_a_session
from yoked.core.task import Task
from yoked.stats.group_tests import (
    AnovaEffect,
    cohens_dz,
    holm,
    paired_test,
    repeated_measures_anova,
)
from yoked.support.errors import YokedError

_TESTED_MEASURES = ["accuracy", "response_time"]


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
    """The t test of those differences, with effect sizes."""
    cells: pd.DataFrame
    """Each participant's `value` in each cell of each ANOVA."""
    anovas: pd.DataFrame
    curves: pd.DataFrame
    """Each participant's psychometric curve at each prior, from balanced subsamples."""


def analyze_behaviour(task: Task, trials: pd.DataFrame, *, seed: int = 0) -> Behaviour:
    """Work out accuracy, response times, d', criterion and bias, and test them across participants.

    Only answered trials of the main phase that are not excluded count.

    Parameters
    ----------
    task
        Declares the contrasts, conditions and ANOVAs.
    trials
        A trial table, of people or of one model.
    seed
        Fixes the balanced subsamples.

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
    table = task.prepare(trials)
    require_columns(table.columns, ["choice"], "The analysis of behaviour")
    require_one_record_a_session(table)
    scored = score_trials(task, table.filter(_columns_read(task)))
    if scored.empty:
        raise YokedError("No trial counts: each is unanswered, excluded or outside the main phase.")
    differences = _differences(task, scored)
    cells, anovas = _anovas(task, scored)
    return Behaviour(
        participants=_measures(task, scored, []),
        conditions=_conditions(task, scored),
        differences=differences,
        contrasts=_contrasts(differences),
        cells=cells,
        anovas=anovas,
        curves=_curves(task, scored, seed),
    )


def _columns_read(task: Task) -> list[str]:
    """Name the columns that matter here; copies of the rest would take most of the memory."""
    declared = [*named_contrasts(task).values(), task.prior, task.psychometric]
    names = [*KEY, *RESPONSE_COLUMNS, "phase", "excluded", *task.conditions]
    names += [each.column for each in declared if each]
    return list(dict.fromkeys([*names, *(name for anova in task.anovas for name in anova)]))


def _measures(task: Task, scored: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    measures = performance(scored, by).join(detection(task, scored, by))
    if by and task.prior and not _has_few_levels(scored, task.prior.column):
        # Without the prior's levels to stratify by, a shift of criterion would pass for d'.
        measures[DETECTION_MEASURES] = np.nan
    return measures.reset_index()


def _has_few_levels(scored: pd.DataFrame, column: str) -> bool:
    return column in scored and 0 < scored[column].nunique() <= MOST_LEVELS


def _conditions(task: Task, scored: pd.DataFrame) -> pd.DataFrame:
    columns = ["participant", "condition", "level", "n_trials", *_TESTED_MEASURES]
    columns += DETECTION_MEASURES
    tables = [
        _measures(task, scored, [name]).rename(columns={name: "level"}).assign(condition=name)
        for name in dict.fromkeys([*task.conditions, *prior_strata(task, scored)])
        if is_condition(scored, name)
    ]
    return _stacked([table.astype({"level": object}) for table in tables], columns)


def _differences(task: Task, scored: pd.DataFrame) -> pd.DataFrame:
    tables = []
    for name, contrast in named_contrasts(task).items():
        if contrast.column not in scored:
            continue
        first, second = (
            performance(scored[scored[contrast.column] == level])[_TESTED_MEASURES]
            for level in (contrast.level, contrast.versus)
        )
        wide = (first - second).reset_index()
        long = wide.melt("participant", var_name="measure", value_name="difference")
        tables.append(long.dropna().assign(contrast=name, comparison=str(contrast)))
    return _stacked(tables, ["participant", "contrast", "comparison", "measure", "difference"])


def _contrasts(differences: pd.DataFrame) -> pd.DataFrame:
    keys = ["contrast", "comparison", "measure"]
    rows = []
    for key, values in differences.groupby(keys, sort=False)["difference"]:
        test = paired_test(values)
        dz = cohens_dz(test)[:3]
        rows.append((*key, test.n, test.mean, test.low, test.high, test.t, test.p, *dz))
    columns = ["n_participants", "difference", "low", "high", "t", "p", "dz", "dz_low", "dz_high"]
    tests = pd.DataFrame(rows, columns=[*keys, *columns])
    is_planned = (tests["contrast"] == PLANNED) & (tests["measure"] == "accuracy")
    return tests.assign(p_holm=holm(tests["p"].mask(is_planned)))


def _anovas(task: Task, scored: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    cells, effects = [], []
    for levels, measures in _anova_designs(task, scored):
        name, factors = " x ".join(levels), list(levels)
        table = _measures(task, scored, factors).set_index(["participant", *factors])
        grid = pd.MultiIndex.from_product([scored["participant"].unique(), *levels.values()])
        for measure in measures:
            values = table[measure].reindex(grid)
            array = values.to_numpy(float).reshape(-1, *map(len, levels.values()))
            effects += [(name, measure, *row) for row in repeated_measures_anova(array, factors)]
            cells += [
                (who, name, measure, first, ", ".join(map(str, rest)), value)
                for (who, first, *rest), value in values.dropna().items()
            ]
    return (
        pd.DataFrame(cells, columns=["participant", "anova", "measure", "level", "by", "value"]),
        pd.DataFrame(effects, columns=["anova", "measure", *AnovaEffect._fields]),
    )


def _anova_designs(
    task: Task, scored: pd.DataFrame
) -> Iterator[tuple[Mapping[str, list[Any]], list[str]]]:
    """Yield each ANOVA's levels and measures, without the factors that do not vary here."""
    seen = []
    for declared in task.anovas or [{name: ()} for name in task.conditions]:
        levels = {name: _levels(scored, name, wanted) for name, wanted in declared.items()}
        levels = {name: found for name, found in levels.items() if len(found) > 1}
        if levels and levels not in seen:
            seen.append(levels)
            yield levels, _TESTED_MEASURES
    for name in prior_strata(task, scored):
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
