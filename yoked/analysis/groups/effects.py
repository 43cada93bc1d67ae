"""The tests of every measure against groups and covariates."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from yoked.analysis.groups.people import (
    FEWEST_TO_CORRELATE,
    People,
    by_group,
    complete_cells,
    unidentified,
)
from yoked.stats import between
from yoked.stats.group_tests import holm
from yoked.stats.intervals import mean_interval
from yoked.support.names import plain
from yoked.support.results import shows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = (
    *("measure", "test", "column", "effect", "n", "estimate", "low", "high", "hedges_g"),
    *("t", "f", "df_effect", "df", "p"),
)
Row = dict[str, Any]


@shows("table", "means", "untested")
@dataclass(frozen=True, eq=False, repr=False)
class GroupEffects:
    """What `compare_groups` returns."""

    table: pd.DataFrame
    """A row for each `measure`, `test` and `effect`. `p_holm` is corrected within the planned
    tests, or within all others. Effects within people have none, and no `column`."""
    means: pd.DataFrame
    """Each group's mean of each measure, with its SD and 95% limits."""
    values: dict[str, pd.Series]
    """Each measure, by participant and any factors within people. Planned ones come first."""
    people: People
    untested: dict[str, str]
    """Measures that lack some or all of their tests, each with the reason."""

    @property
    def tested(self) -> dict[str, pd.Series]:
        """The `values` that have a test."""
        return {name: self.values[name] for name in self.table["measure"].unique()}

    def plot(self) -> "Figure":
        """Draw the first few measures by group, and against each covariate."""
        from yoked.analysis.groups.figures import plot_effects

        return plot_effects(self.tested, self.people)[0]

    def __repr__(self) -> str:
        return repr(self.table)


def group_effects(
    tables: Iterable[pd.DataFrame],
    people: People,
    planned: Sequence[str] = (),
    planned_columns: Sequence[str] = (),
) -> GroupEffects:
    """Test each column of tables that are indexed by participant, and by any factors within.

    The planned tests are the effects of `planned_columns` on the `planned` measures: adjusted ones
    where there is a regression, and interactions in a mixed ANOVA.
    """
    wanted = set(map(plain, planned))
    values = dict(sorted(_measures(tables), key=lambda pair: plain(pair[0]) not in wanted))
    rows: list[Row] = []
    untested: dict[str, str] = {}
    for measure, series in values.items():
        tests = _of_cells if series.index.nlevels > 1 else _of_people
        for found in tests(series, people):
            if isinstance(found, str):
                untested[measure] = found
            else:
                rows.append({"measure": measure, "column": people.group} | found)
    table = pd.DataFrame(rows, columns=list(_COLUMNS))
    table = table.astype(dict.fromkeys(_COLUMNS[5:], float))
    is_between = table["column"].notna()
    is_foremost = table["test"].isin(
        ["regression"] if people.are_adjusted else ["contrast", "correlation"]
    )
    is_foremost |= (table["test"] == "mixed anova") & (table["effect"] != table["column"])
    is_asked = table["measure"].map(plain).isin(wanted) & table["column"].isin(planned_columns)
    table["planned"] = is_asked & is_foremost
    table["p_holm"] = table["p"].where(is_between).groupby(table["planned"]).transform(holm)
    return GroupEffects(table, _means(values, people), values, people, untested)


def _measures(tables: Iterable[pd.DataFrame]) -> Iterator[tuple[str, pd.Series]]:
    for table in tables:
        within = " x ".join(map(str, table.index.names[1:]))
        for name, column in table.astype(float).items():
            if len(values := column[np.isfinite(column)]):
                yield f"{name} by {within}" if within else str(name), values


def _of_people(values: pd.Series, people: People) -> Iterator[Row | str]:
    """Yield the tests of one value a person, or why one cannot be done."""
    if people.group:
        yield from _contrasts(by_group(values, people), people.group)
    for name in people.numeric:
        x, y = people.table[name].dropna().align(values, join="inner")
        if len(x) < FEWEST_TO_CORRELATE:
            yield f"fewer than {FEWEST_TO_CORRELATE} people have both it and '{name}'"
        else:
            found = between.correlation_test(x, y)
            yield {
                "test": "correlation",
                "column": name,
                "effect": name,
                "n": len(x),
            } | found._asdict()
    if people.are_adjusted:
        predictors, y = people.predictors().align(values, join="inner", axis=0)
        if problem := unidentified(predictors):
            yield f"the effects in its regression {problem}"
            return
        for name, found in zip(predictors, between.regression(predictors, y), strict=True):
            row = {"test": "regression", "column": people.column_of(name), "effect": name}
            yield row | {"n": len(y)} | found._asdict()


def _contrasts(groups: dict[str, pd.Series], column: str) -> Iterator[Row | str]:
    if small := [level for level, values in groups.items() if len(values) < 2]:
        yield f"fewer than two people in '{small[0]}' have it"
        return
    if len(groups) > 2:
        n = sum(map(len, groups.values()))
        yield _anova_row("anova", column, n, between.welch_anova(list(groups.values())))
    for (first, a), (second, b) in itertools.combinations(groups.items(), 2):
        row = {"test": "contrast", "effect": f"{first} minus {second}", "n": len(a) + len(b)}
        yield row | between.welch_test(a, b)._asdict() | {"hedges_g": between.hedges_g(a, b)}


def _of_cells(values: pd.Series, people: People) -> Iterator[Row | str]:
    """Yield the lines of a mixed ANOVA, or why there is none."""
    cells, shape = complete_cells(values)
    if not people.group:
        return
    groups = by_group(cells, people)
    if min(shape) < 2:
        yield "a factor has only one level"
    elif small := [level for level, rows in groups.items() if len(rows) < 2]:
        yield f"fewer than two people in '{small[0]}' have it in every condition"
    else:
        arrays = [rows.to_numpy().reshape(-1, *shape) for rows in groups.values()]
        tests = between.mixed_anova(arrays, people.group, list(map(str, values.index.names[1:])))
        for effect, test in tests.items():
            is_between = people.group in (effect, effect.partition(" x ")[0])
            row = _anova_row("mixed anova", effect, sum(map(len, arrays)), test)
            yield row if is_between else row | {"column": None}


def _anova_row(test: str, effect: str, n: int, found: between.FTest) -> Row:
    row = {"test": test, "effect": effect, "n": n, "df": found.df_error}
    return row | {"f": found.f, "df_effect": found.df_effect, "p": found.p}


def _means(values: dict[str, pd.Series], people: People) -> pd.DataFrame:
    rows = [
        (measure, level, len(own), own.std(), *map(float, mean_interval(own)[:3]))
        for measure, series in values.items()
        if people.group and series.index.nlevels == 1
        for level, own in by_group(series, people).items()
        if len(own)
    ]
    table = pd.DataFrame(rows, columns=["measure", "group", "n", "sd", "mean", "low", "high"])
    return table[["measure", "group", "n", "mean", "sd", "low", "high"]]
