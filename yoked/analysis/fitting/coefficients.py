"""The coefficients of formulas as a long table, and their tests across people."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from yoked.analysis.fitting.ranking import PERSON
from yoked.core.formulas.design import Column, Design, labels_of
from yoked.core.formulas.effects import Effects
from yoked.core.formulas.parsing import Term
from yoked.core.formulas.varying import Varying, cell_label
from yoked.core.labels import level_label
from yoked.core.trials import Trials
from yoked.stats.between import regression
from yoked.stats.group_tests import holm, paired_test
from yoked.support.errors import YokedError
from yoked.support.names import shown

Fitted = Sequence[tuple[Varying, pd.DataFrame]]
"""Observers, each with its `Fits.estimates`."""
MOST_DIFFERENCES = 60
_TEST_COLUMNS = (
    "model",
    "parameter",
    "kind",
    "term",
    "n",
    "estimate",
    "low",
    "high",
    "t",
    "df",
    "p",
)


class _Family(NamedTuple):
    """The coefficients of one parameter, or the values of one quantity."""

    parameter: str
    terms: list[str]
    kinds: list[str]
    pairs: list[tuple[int, int]]
    effects: Effects | None = None

    @property
    def names(self) -> list[str]:
        return [f"{self.parameter}[{term}]" for term in self.terms]


def coefficient_table(fitted: Fitted) -> pd.DataFrame:
    """Return a row for each fit and coefficient."""
    parts = []
    for observer, rows in fitted:
        who = rows[[name for name in ("participant", "session", "model") if name in rows]]
        for family in _families(observer):
            for name, term, kind in zip(family.names, family.terms, family.kinds, strict=True):
                limits = {side: rows.get(f"{name}_{side}", np.nan) for side in ("lower", "upper")}
                named = {"parameter": family.parameter, "kind": kind, "term": term}
                origin = {each: rows[each] for each in ("source", "instance")}
                parts.append(who.assign(**named, estimate=rows[name], **limits, **origin))
    return pd.concat(parts).sort_values(PERSON, kind="stable", ignore_index=True)


def coefficient_tests(fitted: Fitted, covariates: pd.DataFrame | None) -> pd.DataFrame:
    """Return a row for each test. A person's sessions are averaged first."""
    tables = []
    for observer, rows in fitted:
        for family in _families(observer):
            values = rows.groupby(PERSON)[family.names].mean()
            tests = [*_within(observer, family, values), *_between(family, values, covariates)]
            table = pd.DataFrame(tests).assign(model=observer.name, parameter=family.parameter)
            table = table.reindex(columns=_TEST_COLUMNS)
            tables.append(table.assign(p_holm=holm(table["p"])))
    return pd.concat(tables, ignore_index=True)


def split_by_group(
    table: pd.DataFrame, observer: Varying, covariates: pd.DataFrame | None
) -> pd.DataFrame:
    """Add each person's group to those terms of `coefficient_table` that may differ by group."""
    if covariates is None:
        return table
    terms = table["term"].copy()
    people = covariates.reindex(pd.MultiIndex.from_frame(table[PERSON])).set_axis(table.index)
    for effects in observer.effects:
        for column in effects.design.columns:
            if not effects.between_terms(column):
                continue
            design, _ = second_level(effects, column, covariates)
            names = sorted({each.factor.column for each in design.codings if each.levels})
            is_own = (table["parameter"] == effects.parameter) & (table["term"] == column.label)
            for row in table.index[is_own] if names else ():
                levels = people.loc[row, names].fillna("unknown").map(level_label)
                group = cell_label(levels.to_dict())
                terms[row] = f"{column.label}, {group}" if column.parts else group
    return table.assign(term=terms)


def second_level(
    effects: Effects, column: Column, covariates: pd.DataFrame
) -> tuple[Design, pd.DataFrame]:
    """Return the design across people for one coefficient, and its matrix for those in it."""
    try:
        return design_across_people(effects.between_terms(column), covariates)
    except YokedError as error:
        raise YokedError(
            f"{effects.parameter} ~ {shown(effects.formula)} cannot be tested across the "
            f"participants. {error}"
        ) from error


def design_across_people(
    terms: Sequence[Term], covariates: pd.DataFrame
) -> tuple[Design, pd.DataFrame]:
    """Return the design of an intercept and these terms, and its matrix for those with values."""
    known = covariates[list(dict.fromkeys(f.column for term in terms for f in term))].dropna()
    table = Trials.from_table(known).columns
    if len(known) < 3:
        raise YokedError("Fewer than three have a value.")
    design = Design.of([(), *terms], table, len(known))
    for coding in (each for each in design.codings if each.levels):
        sizes = pd.Series(labels_of(table[coding.factor.column])).value_counts()
        if sizes.min() < 2:
            raise YokedError(
                f"Only one has {shown(coding.factor.column)} = {shown(sizes.idxmin())}, and a "
                "group needs two or more."
            )
    matrix = design.matrix(table, len(known))
    if cause := design.unidentified(matrix):
        raise YokedError(f"Among them, {cause}.")
    if len(known) <= matrix.shape[1]:
        raise YokedError(f"There are only {len(known)}, for {matrix.shape[1]} coefficients.")
    return design, pd.DataFrame(matrix, known.index)


def _families(observer: Varying) -> Iterator[_Family]:
    for effects in observer.effects:
        design = effects.design
        kinds = ["value" if design.is_baseline(each) else "effect" for each in design.columns]
        terms = [each.label for each in design.columns]
        yield _Family(effects.parameter, terms, kinds, design.pairs(), effects)
    cells = [(cell, found) for cell, found in observer.by_cell() if cell]
    for name in cells[0][1] if cells else ():
        values = [found[name] for _, found in observer.unsettled().by_cell()]
        pairs = [
            (i, j)
            for i, j in itertools.combinations(range(len(cells)), 2)
            if len(cells[i][0].items() - cells[j][0].items()) == 1 and values[i] != values[j]
        ]
        if pairs:
            yield _Family(name, [cell_label(c) for c, _ in cells], ["value"] * len(cells), pairs)


def _within(observer: Varying, family: _Family, values: pd.DataFrame) -> Iterator[dict[str, Any]]:
    declared = observer.parameters()
    for name, term, kind in zip(family.names, family.terms, family.kinds, strict=True):
        # To test a value against 0 is idle: a boundary, say, cannot be anything but above it.
        is_tested = kind == "effect" and declared[name].free
        yield {"kind": kind, "term": term} | _mean(values[name], is_tested=is_tested)
    for i, j in family.pairs if len(family.pairs) <= MOST_DIFFERENCES else ():
        differences = values[family.names[i]] - values[family.names[j]]
        term = f"({family.terms[i]}) - ({family.terms[j]})"
        yield {"kind": "difference", "term": term} | _mean(differences, is_tested=True)


def _mean(values: pd.Series, *, is_tested: bool) -> dict[str, float]:
    test = paired_test(values)
    row = {"n": test.n, "estimate": test.mean, "low": test.low, "high": test.high}
    return row | {"t": test.t, "df": test.n - 1, "p": test.p} if is_tested else row


def _between(
    family: _Family, values: pd.DataFrame, covariates: pd.DataFrame | None
) -> Iterator[dict[str, Any]]:
    if family.effects is None or covariates is None:
        return
    for name, column in zip(family.names, family.effects.design.columns, strict=True):
        if not family.effects.between_terms(column):
            continue
        design, matrix = second_level(family.effects, column, covariates.reindex(values.index))
        tests = regression(matrix.iloc[:, 1:], values[name].loc[matrix.index])
        for between, test in zip(design.columns[1:], tests, strict=True):
            term = f"{column.label}:{between.label}" if column.parts else between.label
            yield {"kind": "between", "term": term, "n": len(matrix), **test._asdict()}
