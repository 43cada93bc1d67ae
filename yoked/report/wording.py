"""Numbers as the report's sentences and tables give them."""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

if TYPE_CHECKING:  # every step imports this module, which must not load SciPy
    from yoked.stats.intervals import Interval

TO = "\xa0to\xa0"
"""Joins two limits, and keeps them on one line."""
FOLLOWS_TIME = (
    "The conditions came at different times, even across participants, so practice or fatigue "
    "could also give such a difference."
)


def with_interval(
    interval: "Interval", unit: str, *, scale: float = 1, signed: bool = False
) -> str:
    """Give a mean with its unit and, where there is one, its interval.

    >>> from yoked.stats.intervals import Interval
    >>> with_interval(Interval(0.1, 0.05, 0.15, 8), " points", scale=100, signed=True)
    '+10.0 points (95% interval +5.0 to +15.0)'
    """
    values = [scale * x for x in interval[:3]]
    if unit == "%" and not signed:
        values = [min(max(x, 0), 100) for x in values]
    mean, low, high = (format(x, "+z.1f" if signed else "z.1f") for x in values)
    if math.isnan(interval.low):
        return f"{mean}{unit}"
    return f"{mean}{unit} (95% interval {low} to {high})"


def ranged(value: float, low: float, high: float, *, decimals: int | None = None) -> str:
    r"""Give a value with its limits, for a table's cell. What is not known is left out.

    >>> ranged(0.0784, 0.0371, 0.12), ranged(81.25, math.nan, math.nan, decimals=0)
    ('0.078 (0.037\xa0to\xa00.120)', '81')
    """
    if math.isnan(value):
        return ""
    if decimals is None:
        decimals = decimals_for(np.nanmax(np.abs([value, low, high])))
    form = f"z,.{decimals}f"
    has_width = low < high and not math.isclose(low, high)
    limits = f" ({low:{form}}{TO}{high:{form}})" if has_width else ""
    return format(value, form) + limits


def ranged_rows(table: pd.DataFrame, *, decimals: int | None = None) -> list[str]:
    """Apply `ranged` to each row of a table of values, lower limits and upper limits."""
    return [ranged(*row, decimals=decimals) for row in table.to_numpy(float)]


def decimals_for(values: ArrayLike) -> int:
    """Return the decimals, at least 1, that give the median value three significant figures.

    >>> decimals_for([0.4, 0.012, 7]), decimals_for([3459.8, 0])
    (3, 1)
    """
    sizes = np.abs(np.asarray(values, float))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return int(np.clip(2 - np.floor(np.log10(np.median(sizes))), 1, 6)) if len(sizes) else 0


def p_value(p: float) -> str:
    """Give a p value.

    >>> p_value(0.0314), p_value(1e-9)
    ('p = 0.031', 'p < 0.001')
    """
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def p_cell(p: float) -> str:
    """Give a p value for a column that is headed p."""
    return "" if math.isnan(p) else p_value(p).lstrip("p= ")


def counted(n: int, singular: str, plural: str = "") -> str:
    """Give a count with its noun.

    >>> counted(1, "person", "people"), counted(1200, "trial")
    ('1 person', '1,200 trials')
    """
    return f"{n:,} {singular if n == 1 else plural or singular + 's'}"


def first_of(items: Sequence[str], most: int, *, separator: str = ", ") -> str:
    """List a few items, and count the rest.

    >>> first_of(list("abcde"), 3)
    'a, b, c and 2 more'
    """
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return separator.join(items[:most]) + rest


def in_words(items: Iterable[object]) -> str:
    """List items as a sentence does.

    >>> in_words("abc")
    'a, b and c'
    """
    *others, last = [*map(str, items)] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def span(values: Iterable[float]) -> str:
    """Give the lowest and highest of some numbers, or the one number if those are equal."""
    values = list(values)
    low, high = min(values), max(values)
    return f"{low:g}" if low == high else f"{low:g} to {high:g}"
