"""`compare_groups`: the tests between people, on anybody's DataFrames."""

from collections.abc import Sequence

import pandas as pd

from yoked.analysis.groups.effects import GroupEffects, group_effects
from yoked.analysis.groups.people import People, complete_cells
from yoked.analysis.groups.settings import GroupSettings
from yoked.support.columns import as_numbers, refuse_rows, with_index_as_columns
from yoked.support.covariates import as_labels
from yoked.support.errors import YokedError, warn_user
from yoked.support.names import listed, shown, unknown_name
from yoked.support.settings import validate

Names = str | Sequence[str]


def compare_groups(
    values: pd.DataFrame,
    measures: Names,
    *,
    participants: pd.DataFrame | None = None,
    group: str | None = None,
    levels: Sequence[str | float] = (),
    covariates: Names = (),
    within: Names = (),
    participant: str = "participant",
) -> GroupEffects:
    """Test measures between groups of people, and against covariates.

    Parameters
    ----------
    values
        A row for each person, or for each person and cell of the `within` factors.
    measures
        Its columns to test. Holm's correction is over all their tests.
    participants
        A row for each person, with the group and the covariates. By default they are in `values`.
    group, levels
        The column of groups, and their order. Differences are an earlier one minus a later one.
    covariates
        Columns to correlate with, and to adjust for.
    within
        Columns of conditions, for a mixed ANOVA. The other tests take each person's mean over them.
    participant
        The column, or the index, that says who a row is of.

    Examples
    --------
    >>> people = pd.DataFrame({"participant": range(7), "drug": [0, 0, 0, 1, 1, 1, 1]})
    >>> found = compare_groups(people.assign(rate=[1, 2, 3, 2, 4, 6, 8]), "rate", group="drug")
    >>> found.table[["effect", "estimate", "t"]].round(2).to_numpy().tolist()
    [['0 minus 1', -3.0, -2.12]]
    """
    asked = {"column": group, "levels": list(levels), "covariates": covariates}
    settings = validate(GroupSettings, asked, "compare_groups")
    if not settings.columns:
        raise YokedError("Name a column of groups with group=, or give covariates=.")
    measures, within = _names(measures), _names(within)
    values = _keyed(values, participant, [*measures, *within])
    table = _cells(values, measures, within)
    described = values if participants is None else _keyed(participants, participant, [])
    columns = _by_person(described, settings.columns).reindex(table.index.unique("participant"))
    people = People.of(columns, group, settings.levels)
    if len(lacking := people.table.index[people.table.isna().any(axis=1)]):
        message = (
            f"Left out where their group or covariate is not known: {listed(lacking, most=5)}."
        )
        warn_user(message)
    result = group_effects([table, _means(table)] if within else [table], people)
    if result.untested:
        measure, cause = next(iter(result.untested.items()))
        raise YokedError(f"'{shown(measure)}' cannot be tested: {cause}.")
    return result


def _names(given: Names) -> list[str]:
    return list(given) if isinstance(given, list | tuple | pd.Index) else [str(given)]


def _keyed(table: pd.DataFrame, participant: str, needed: list[str]) -> pd.DataFrame:
    """Return a table with a column `participant` of text, so that 7 and '7' are one person."""
    table = with_index_as_columns(table)
    _require(table, [participant, *needed])
    refuse_rows(table, participant, table[participant].isna(), "every row must be somebody's")
    ids = table[participant].astype("str").str.strip().str.removesuffix(".0")
    return table.assign(participant=ids).reset_index(drop=True)


def _require(table: pd.DataFrame, names: list[str]) -> None:
    if missing := [name for name in names if name not in table]:
        raise unknown_name("column", missing[0], map(str, table.columns))


def _cells(values: pd.DataFrame, measures: list[str], within: list[str]) -> pd.DataFrame:
    cells = values.assign(**{name: as_labels(values[name]) for name in within}).dropna(
        subset=within
    )
    table = cells.assign(**{name: as_numbers(cells, name) for name in measures})
    table = table.set_index(["participant", *within])[measures]
    if empty := [name for name in measures if table[name].isna().all()]:
        raise YokedError(f"Column '{shown(empty[0])}' has no values.")
    if table.index.has_duplicates:
        person = table.index.get_level_values(0)[table.index.duplicated()][0]
        raise YokedError(
            f"Participant {shown(person)} has several rows{' in one cell' if within else ''}, and "
            "each person counts once. Name the conditions with within=, or average the rows first."
        )
    return table


def _means(table: pd.DataFrame) -> pd.DataFrame:
    """Average over the cells, for those who have all of them."""
    return pd.DataFrame({name: complete_cells(table[name])[0].mean(axis=1) for name in table})


def _by_person(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    _require(table, names)
    for name in names:
        n_values = as_labels(table[name]).groupby(table["participant"]).nunique()
        if n_values.max() > 1:
            raise YokedError(
                f"'{shown(name)}' has several values for participant {shown(n_values.idxmax())}, "
                "so it does not describe a person. Name a condition with within=."
            )
    return table.groupby("participant")[names].first()
