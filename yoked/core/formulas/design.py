"""A formula's model matrix, whose levels and scaling are fixed once for a whole cohort."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.formulas.parsing import Factor, Part, Term, model_columns
from yoked.core.labels import level_label
from yoked.support.errors import YokedError
from yoked.support.names import listed, shown, spelled_as, unknown_name

Floats = NDArray[np.float64]
Columns = Mapping[str, NDArray[Any]]
INTERCEPT = "intercept"
MOST_COEFFICIENTS = 60
_SAME = 1e-6
_NEARLY_THE_SAME = 0.003
_FUNCTIONS: dict[str, Callable[[Floats], Floats]] = {
    "log": np.log,
    "sqrt": np.sqrt,
    "square": np.square,
    "abs": np.abs,
}


def is_missing(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark where a predictor has no value."""
    if values.dtype.kind == "U":
        return np.char.strip(values) == ""
    return ~np.isfinite(values)


def labels_of(values: NDArray[Any]) -> NDArray[np.str_]:
    """Spell each value as a level, so that 1 and 1.0 are the same one."""
    distinct, index = np.unique(values, return_inverse=True)
    labels = [" ".join(level_label(each).replace(";", ",").split()) for each in distinct.tolist()]
    return np.array(labels, str)[index]


@dataclass(frozen=True)
class Coding:
    """How one factor's column becomes numbers."""

    factor: Factor
    levels: tuple[str, ...] = ()
    """The reference comes first. A number has none."""
    scalings: tuple[tuple[float, float], ...] = ()
    """The mean that each transform takes away, and the SD that it divides by."""
    mean: float = 0.0

    @classmethod
    def of(cls, factor: Factor, values: NDArray[Any]) -> "Coding":
        """Take the levels or the scaling from values of which none is missing."""
        if values.dtype.kind == "U" and factor.transforms:
            raise YokedError(
                f"{shown(factor.label)} needs numbers, but that column holds text: "
                f"{listed(np.unique(values), most=5)}."
            )
        if factor.as_levels or (values.dtype.kind in "Ub" and not factor.transforms):
            return cls(factor, _levels(factor, values))
        coding = cls(factor._replace(transforms=()))
        for n, name in enumerate(factor.transforms, 1):
            so_far = coding.numbers(values)
            mean = float(so_far.mean()) if name in ("center", "scale") else 0.0
            sd = float(so_far.std(ddof=1)) if name == "scale" and np.ptp(so_far) else 1.0
            scalings = (*coding.scalings, (mean, sd))
            coding = cls(factor._replace(transforms=factor.transforms[:n]), (), scalings)
        numbers = coding.numbers(values)
        if not (is_finite := np.isfinite(numbers)).all():
            raise YokedError(
                f"{shown(factor.label)} is not a number where {shown(factor.column)} is "
                f"{values[~is_finite][0]:g}. Use another transform, or exclude those trials."
            )
        return replace(coding, mean=float(numbers.mean()))

    def numbers(self, values: NDArray[Any]) -> Floats:
        """Return transformed numbers, or each level's place. What is not known becomes NaN."""
        if self.levels:
            places = pd.Index(self.levels).get_indexer(pd.Index(labels_of(values)))
            return np.where(places < 0, np.nan, places)
        if values.dtype.kind == "U" and not is_missing(values).all():
            raise YokedError(f"The column '{shown(self.factor.column)}' must hold numbers.")
        numbers = np.full(len(values), np.nan) if values.dtype.kind == "U" else values.astype(float)
        with np.errstate(all="ignore"):
            for name, (mean, sd) in zip(self.factor.transforms, self.scalings, strict=True):
                numbers = _FUNCTIONS[name](numbers) if name in _FUNCTIONS else (numbers - mean) / sd
        return np.where(np.isfinite(numbers), numbers, np.nan)


def _levels(factor: Factor, values: NDArray[Any]) -> tuple[str, ...]:
    levels, column = list(dict.fromkeys(labels_of(np.unique(values)).tolist())), factor.column
    if len(levels) > MOST_COEFFICIENTS:
        words = [x for x in levels if pd.isna(pd.to_numeric(x, errors="coerce"))]
        hint = f" If it is meant to hold numbers, correct {listed(words, most=3)}." if words else ""
        raise YokedError(
            f"'{shown(column)}' has {len(levels)} levels, and a formula can have "
            f"{MOST_COEFFICIENTS} coefficients.{hint}"
        )
    if len(levels) < 2:
        raise YokedError(f"'{shown(column)}' is always {listed(levels)}, so it can have no effect.")
    reference = levels[0] if factor.reference is None else spelled_as(levels, factor.reference)
    if reference not in levels:
        raise unknown_name(f"level of '{shown(column)}'", reference, levels)
    return (reference, *(level for level in levels if level != reference))


class Column(NamedTuple):
    """One column of a model matrix, which has one coefficient."""

    label: str
    parts: tuple[Part, ...]
    mean: float = 0.0
    size: float = 1.0
    """The root mean square of its values other than 0."""
    centre: float = 1.0
    """The mean of the same."""


@dataclass(frozen=True)
class Design:
    """Turns any table with the right columns into a model matrix."""

    codings: tuple[Coding, ...]
    columns: tuple[Column, ...]

    @classmethod
    def of(cls, terms: Sequence[Term], table: Columns, n_rows: int) -> "Design":
        """Fix the levels and scaling on a table in which no predictor is missing."""
        factors = list(dict.fromkeys(factor for term in terms for factor in term))
        codings = tuple(Coding.of(factor, table[factor.column]) for factor in factors)
        numbered = tuple(tuple(map(factors.index, term)) for term in terms)
        n_levels = tuple(len(coding.levels) for coding in codings)
        largest = max(math.prod(max(n_levels[i] - 1, 1) for i in term) for term in numbered)
        layout = model_columns(numbered, n_levels) if largest <= MOST_COEFFICIENTS else []
        if not 0 < len(layout) <= MOST_COEFFICIENTS:
            raise YokedError(f"It has more than the {MOST_COEFFICIENTS} coefficients allowed.")
        design = cls(codings, tuple(Column(_label(codings, parts), parts) for parts in layout))
        columns = []
        for column, values in zip(design.columns, design.matrix(table, n_rows).T, strict=True):
            used = values[values != 0] if values.any() else np.ones(1)
            size = float(np.sqrt(np.mean(used**2)))
            columns.append(Column(*column[:2], float(values.mean()), size, float(used.mean())))
        return cls(codings, tuple(columns))

    def matrix(self, table: Columns, n_rows: int) -> Floats:
        """Return a row for each of a table's, which is NaN where a predictor is not known."""
        numbers = [coding.numbers(table[coding.factor.column]) for coding in self.codings]
        return self._products(numbers, n_rows)

    def at(self, levels: Mapping[str, str]) -> Floats:
        """Return the row of these levels, by column, with every number at its mean."""
        numbers = [
            np.array([c.levels.index(levels[c.factor.column]) if c.levels else c.mean], float)
            for c in self.codings
        ]
        return self._products(numbers, 1)[0]

    def is_baseline(self, column: Column) -> bool:
        """Say whether a coefficient is a value of the parameter itself, and no change in it."""
        cells = [each for each in self.columns if _is_cell(each)]
        return column in cells and self.term(column) == self.term(cells[0])

    def term(self, column: Column) -> frozenset[Factor]:
        """Return the factors that a column is a product of."""
        return frozenset(self.codings[index].factor for index, _, _ in column.parts)

    def pairs(self) -> list[tuple[int, int]]:
        """Return the places of the columns that differ only in the level of one factor."""
        found = []
        for (i, first), (j, second) in itertools.combinations(enumerate(self.columns), 2):
            differing = set(first.parts) ^ set(second.parts)
            if len(differing) == 2 and len({(n, against) for n, _, against in differing}) == 1:
                found.append((i, j))
        return found

    def unidentified(self, matrix: Floats, is_free: NDArray[np.bool_] | None = None) -> str:
        """Say why these rows cannot give every free coefficient a value, if they cannot."""
        labels = np.array([column.label for column in self.columns])
        if is_free is not None:
            labels, matrix = labels[is_free], matrix[:, is_free]
        norms = np.linalg.norm(matrix, axis=0)
        if (norms == 0).any():
            return f"there is nothing to estimate {listed(labels[norms == 0], most=4)} from"
        unit = matrix / norms
        squares, directions = np.linalg.eigh(unit.T @ unit)
        if squares[0] > _NEARLY_THE_SAME**2:
            return ""
        weights = np.abs(directions[:, 0])
        tangled = listed(labels[weights > 0.01 * weights.max()], most=6)
        if squares[0] < _SAME**2:
            return f"the effects of {tangled} cannot be told apart"
        return f"the effects of {tangled} can hardly be told apart (center() may help)"

    def _products(self, numbers: Sequence[Floats], n_rows: int) -> Floats:
        matrix = np.ones((n_rows, len(self.columns)))
        for place, column in enumerate(self.columns):
            for index, level, _ in column.parts:
                matrix[:, place] *= numbers[index] if level is None else numbers[index] == level
        for each in numbers:
            matrix[np.isnan(each)] = np.nan
        return matrix


def _is_cell(column: Column) -> bool:
    return all(level is not None and not against for _, level, against in column.parts)


def _label(codings: Sequence[Coding], parts: Sequence[Part]) -> str:
    labels = []
    for index, level, against in parts:
        label, levels = codings[index].factor.label, codings[index].levels
        if level is not None:
            label += f"={levels[level]} vs {levels[0]}" if against else f"={levels[level]}"
        labels.append(label)
    return ":".join(labels) or INTERCEPT
