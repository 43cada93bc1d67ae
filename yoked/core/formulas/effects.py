"""One parameter's formula, set up on a cohort: its coefficients, and its value on each trial."""

from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.declarations import Parameter
from yoked.core.formulas.design import Column, Design, Floats, is_missing, labels_of
from yoked.core.formulas.parsing import Factor, Term, parse
from yoked.core.table import SESSION_KEY, is_included, is_scored
from yoked.core.trials import Trials
from yoked.support.errors import YokedError
from yoked.support.names import shown

_WIDEST = 1000
"""In plausible ranges, the most that a coefficient may move its parameter."""
_MARGIN = 0.002
"""In plausible ranges, how near to a bound a value starts to bend away from crossing it."""

_matrices: WeakKeyDictionary[Trials, dict[Design, Floats]] = WeakKeyDictionary()


def counted(trials: Trials) -> NDArray[np.bool_]:
    """Mark the scored trials or, where nobody has answered yet, those that will be scored."""
    if "choice" in trials or "answered" in trials:
        scored = is_scored(trials.columns)
        if scored.any():
            return scored
    return is_included(trials.columns)


def person_numbers(trials: Trials) -> NDArray[np.intp]:
    """Number the people, counting each source and instance apart."""
    keys = pd.DataFrame({name: trials[name] for name in SESSION_KEY[:3] if name in trials})
    if keys.empty:
        return np.zeros(len(trials), np.intp)
    return keys.groupby(list(keys)).ngroup().to_numpy()


@dataclass(frozen=True)
class Effects:
    """A parameter as a weighted sum of a design's columns, held within the parameter's bounds."""

    parameter: str
    formula: str
    declared: Parameter
    design: Design
    between: tuple[Factor, ...] = ()
    """The factors that are constant within everybody. They are left to a second level."""

    @classmethod
    def of(
        cls, parameter: str, formula: str, declared: Parameter, trials: Trials, *, by_person: bool
    ) -> "Effects":
        """Set a formula up. `by_person` says that each person is to be fitted alone."""
        terms, rows = parse(formula), counted(trials)
        factors = list(dict.fromkeys(factor for term in terms for factor in term))
        between: list[Factor] = []
        if by_person and factors:
            people = person_numbers(trials)
            between = [f for f in factors if is_between(trials[f.column][rows], people[rows])]
        within = [tuple(factor for factor in term if factor not in between) for term in terms]
        columns = {factor.column for term in within for factor in term}
        try:
            for name in columns:
                if not (rows := rows & ~is_missing(trials[name])).any():
                    raise YokedError(f"No trial that counts has a value of '{shown(name)}'.")
            design = Design.of(within, {name: trials[name][rows] for name in columns}, rows.sum())
        except YokedError as error:
            raise YokedError(f"In {parameter} ~ {shown(formula)}: {error}") from error
        return cls(parameter, formula, declared, design, tuple(between))

    @cached_property
    def names(self) -> list[str]:
        """The coefficients' names."""
        return [f"{self.parameter}[{column.label}]" for column in self.design.columns]

    @property
    def reads(self) -> list[str]:
        """The columns that a trial's value follows from."""
        return [coding.factor.column for coding in self.design.codings]

    @property
    def width(self) -> float:
        """The length of the parameter's plausible range."""
        return self.declared.plausible[1] - self.declared.plausible[0]

    def between_terms(self, column: Column) -> list[Term]:
        """Return the terms on which one coefficient is regressed across people."""
        own, terms = self.design.term(column), parse(self.formula)
        crossed = [term for term in terms if set(term).difference(self.between) == own]
        parts = (tuple(factor for factor in term if factor in self.between) for term in crossed)
        return [term for term in parts if term]

    def declarations(self, value: float) -> dict[str, tuple[Parameter, float]]:
        """Return each coefficient's declaration and default, given the parameter's own value."""
        declared, design = self.declared, self.design
        reach = 2 * min(declared.bounds[1] - declared.bounds[0], _WIDEST * self.width)
        has_baseline = any(map(design.is_baseline, design.columns))
        slopes = [c for c in design.columns if any(level is None for _, level, _ in c.parts)]
        found = {}
        for name, column in zip(self.names, design.columns, strict=True):
            bounds, plausible, default = declared.bounds, declared.plausible, value
            meaning = declared.description or self.parameter
            if design.is_baseline(column):
                # It is the value where every number is 0, which may be far from any trial.
                if not all(abs(each.centre) < 0.25 * each.size for each in slopes):
                    bounds = (bounds[0] - _WIDEST * self.width, bounds[1] + _WIDEST * self.width)
            else:
                most = 30 * reach / column.size if column in slopes else reach
                half = min(self.width / 4 if has_baseline else max(map(abs, plausible)), reach)
                bounds, meaning = (-most, most), f"change in {self.parameter}"
                plausible, default = (-half / column.size, half / column.size), 0.0
                if not has_baseline and abs(column.centre) > column.size / 2:
                    low, high = sorted(each / column.centre for each in declared.plausible)
                    plausible, default = (low, high), value / column.centre
                    most = max(most, abs(low), abs(high), abs(default))
                    bounds = (-most, most)
            unit = f"{declared.unit} per unit".strip() if column in slopes else declared.unit
            changes = {"bounds": bounds, "plausible": plausible, "description": meaning}
            found[name] = replace(declared, unit=unit, **changes), default  # type: ignore[arg-type]
        return found

    def matrix(self, trials: Trials) -> Floats:
        """Return a session's model matrix.

        A trial that lacks a predictor is not scored, but is learned from. It takes the row before.
        """
        known = _matrices.setdefault(trials, {})
        if (matrix := known.get(self.design)) is None:
            rows = pd.DataFrame(self.design.matrix(trials.columns, len(trials)))
            means = pd.Series([column.mean for column in self.design.columns])
            if rows.isna().any(axis=None):
                rows = rows.ffill().bfill().fillna(means)
            matrix = known[self.design] = rows.to_numpy()
        return matrix

    def require_known_values(self, trials: Trials) -> None:
        """Refuse a level that has no coefficient, or a number that a transform cannot take."""
        for coding in self.design.codings:
            values = trials[coding.factor.column][counted(trials)]
            if (unknown := np.isnan(coding.numbers(values)) & ~is_missing(values)).any():
                raise YokedError(
                    f"{self.parameter} ~ {shown(self.formula)} has no value where "
                    f"{shown(coding.factor.column)} is '{shown(labels_of(values[unknown])[0])}', "
                    "which was not among the trials that it was set up on."
                )

    def bounded(self, sums: Floats) -> tuple[Floats, Floats | float]:
        """Hold weighted sums within the bounds, and return their derivatives too.

        The corner is rounded, since an optimiser would stall on a sharp one.
        """
        (low, high), margin = self.declared.bounds, _MARGIN * self.width
        if not len(sums) or (low + margin <= sums.min() and sums.max() <= high - margin):
            return sums, 1.0
        if all(map(self.design.is_baseline, self.design.columns)):  # they have the same bounds
            return sums.clip(low, high), 1.0
        above, below = ((np.clip(x / margin, -1, 1) + 1) / 2 for x in (sums - low, high - sums))
        values = np.where(above < 1, low + margin * above**2, sums)
        return np.where(below < 1, high - margin * below**2, values), above * below

    def excess(self, sums: Floats) -> Floats:
        """Return how far each sum lies past a bound, in plausible ranges."""
        return (sums - sums.clip(*self.declared.bounds)) / self.width


def is_between(values: NDArray, people: NDArray[np.intp]) -> bool:
    """Say whether a column is constant within each of several people."""
    known = ~is_missing(values)
    by_person = pd.Series(values[known]).groupby(people[known])
    return bool(by_person.ngroups > 1 and by_person.nunique().max() == 1)
