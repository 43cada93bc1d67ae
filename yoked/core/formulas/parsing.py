"""A formula's terms. formulaic reads the operators; nothing in a formula is ever evaluated."""

import ast
import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from yoked.core.labels import level_label
from yoked.support.errors import YokedError
from yoked.support.names import shown

TRANSFORMS = ("center", "scale", "log", "sqrt", "square", "abs")
_MOST_OPERATORS = 30
_MOST_CROSSINGS = 5
_MOST_LETTERS = 500
_QUOTED = r"""`[^`]*`|"[^"]*"|'[^']*'"""
_ALLOWED = (
    "Use columns (in backticks if their names are odd), C(column) or C(column, reference=...), "
    f"and {', '.join(TRANSFORMS)} of a column, joined by +, : and *."
)


class Factor(NamedTuple):
    """A column as a formula uses it."""

    column: str
    transforms: tuple[str, ...] = ()
    """In the order that they apply."""
    as_levels: bool = False
    """Whether even numbers are to be read as levels."""
    reference: str | None = None

    @property
    def label(self) -> str:
        """What the names of coefficients call it."""
        return functools.reduce(lambda text, name: f"{name}({text})", self.transforms, self.column)


Term = tuple[Factor, ...]
"""A product of factors. The intercept has none."""


@functools.cache
def parse(formula: str) -> tuple[Term, ...]:
    """Return a formula's terms.

    >>> [[factor.label for factor in term] for term in parse("conf * center(theta)")]
    [[], ['conf'], ['center(theta)'], ['conf', 'center(theta)']]
    """
    from formulaic import Formula, SimpleFormula
    from formulaic.errors import FormulaicError

    _check_operators(formula)
    try:
        parsed = Formula(formula)
    except (FormulaicError, SyntaxError, ValueError) as error:
        raise _refusal(formula, "it cannot be read") from error
    if not isinstance(parsed, SimpleFormula):
        raise _refusal(formula, "only what stands to the right of ~ is needed")
    terms = [
        () if str(term) == "1" else tuple(_factor(formula, each) for each in term.factors)
        for term in parsed
    ]
    if not terms:
        raise _refusal(formula, "it has no term")
    factors = dict.fromkeys(factor for term in terms for factor in term)
    if len({factor.label for factor in factors}) < len(factors):
        raise YokedError(f"The formula '{shown(formula)}' must write a column one way throughout.")
    return tuple(terms)


def formula_columns(formula: str) -> list[str]:
    """Name the columns that a formula reads."""
    return list(dict.fromkeys(factor.column for term in parse(formula) for factor in term))


Part = tuple[int, int | None, bool]
"""A factor's number, its level's number if it has levels, and whether that is against the first."""


@functools.cache
def model_columns(
    terms: tuple[tuple[int, ...], ...], n_levels: tuple[int, ...]
) -> list[tuple[Part, ...]]:
    """Lay out a model matrix of full rank, for numbered factors. A number has 0 levels.

    formulaic is shown only names and levels of our own making.
    """
    from formulaic import Formula

    stand_ins = {
        f"x{index}": pd.Categorical([0], range(n)) if n else [0.0]
        for index, n in enumerate(n_levels)
    }
    products = (":".join(f"x{index}" for index in term) or "1" for term in terms)
    formula = Formula(" + ".join(["0", *products]))
    names: Sequence[str] = formula.get_model_matrix(
        pd.DataFrame(stand_ins, [0]), context={}
    ).columns
    return [
        tuple(
            (int(index), int(level) if level else None, bool(against))
            for index, against, level in re.findall(r"x(\d+)(?:\[(T\.)?(\d+)\])?", name)
        )
        for name in names
    ]


def _check_operators(formula: str) -> None:
    bare = re.sub(_QUOTED, "x", formula)
    if not bare.strip():
        raise _refusal(formula, "it is empty")
    if "**" in bare or "^" in bare:
        raise _refusal(formula, "a formula has no powers")
    if "|" in bare:
        raise _refusal(formula, "every participant already has coefficients of their own")
    if (
        len(formula) > _MOST_LETTERS
        or len(re.findall(r"[-+*:/%]", bare)) > _MOST_OPERATORS
        or bare.count("*") > _MOST_CROSSINGS
        or bare.count("(") > _MOST_OPERATORS
    ):
        raise _refusal(formula, "it is too long")


def _factor(formula: str, given: object) -> Factor:
    text, kind = given.expr, given.eval_method.value  # type: ignore[attr-defined]
    if kind == "lookup":
        return Factor(text)
    names: dict[str, str] = {}

    def stand_in(match: re.Match[str]) -> str:
        if not match[0].startswith("`"):
            return match[0]
        names[key := f"_quoted_{len(names)}"] = match[0][1:-1]
        return key

    try:
        tree = ast.parse(re.sub(_QUOTED, stand_in, text), mode="eval").body
    except (SyntaxError, ValueError):
        tree = None
    if tree is None or (factor := _call(tree)) is None:
        raise _refusal(formula, f"it holds '{shown(text)}'")
    return factor._replace(column=names.get(factor.column, factor.column))


def _call(node: ast.expr) -> Factor | None:
    match node:
        case ast.Name(id=column):
            return Factor(column)
        case ast.Call(func=ast.Name(id="C"), args=[ast.Name(id=column)], keywords=[]):
            return Factor(column, as_levels=True)
        case ast.Call(
            func=ast.Name(id="C"),
            args=[ast.Name(id=column)],
            keywords=[ast.keyword(arg="reference", value=level)],
        ):
            reference = _level(level)
            return None if reference is None else Factor(column, (), True, reference)
        case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in TRANSFORMS:
            if (inner := _call(argument)) and not inner.as_levels:
                return inner._replace(transforms=(*inner.transforms, name))
    return None


def _level(node: ast.expr) -> str | None:
    match node:
        case ast.Constant(value=value) | ast.Name(id=value):
            return level_label(value)
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return level_label(-number)
    return None


def _refusal(formula: str, cause: str) -> YokedError:
    return YokedError(f"The formula '{shown(formula)}' cannot be used, since {cause}. {_ALLOWED}")
