"""A table's cells as text, with each column's numbers to one number of decimals."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from yoked.report.wording import TO, decimals_for

_LONGEST_UNWRAPPED = 28


class Column(NamedTuple):
    """A column as the page shows it."""

    heading: str
    cells: list[str]
    kind: str
    """Its CSS class: ``number``, ``range`` (with limits), ``short`` (unwrapped) or ``prose``."""


def columns_of(table: pd.DataFrame) -> list[Column]:
    """Format a table's columns, leaving out the empty ones.

    >>> table = pd.DataFrame({"t": [10.5, -2.0, None], "n": [1200, 3, 4], "ok": [True] * 3})
    >>> [column.cells for column in columns_of(table)]
    [['10.5', '-2.0', ''], ['1,200', '3', '4'], ['yes', 'yes', 'yes']]
    """
    columns = [_column(str(heading), values) for heading, values in table.items()]
    return [column for column in columns if any(column.cells)] or columns


def _column(heading: str, values: pd.Series) -> Column:
    if pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values):
        numbers = values.to_numpy(float, na_value=np.nan)
        decimals = decimals_for(numbers)
        # Drop decimals that would be zero in every cell.
        while decimals and np.array_equal(numbers.round(decimals - 1), numbers, equal_nan=True):
            decimals -= 1
        return Column(heading, [_number(x, decimals) for x in numbers], "number")
    cells = [_cell(value) for value in values]
    if any(TO in cell for cell in cells):
        return Column(heading, cells, "range")
    is_short = all(len(cell) <= _LONGEST_UNWRAPPED for cell in cells)
    return Column(heading, cells, "short" if is_short else "prose")


def _number(value: float, decimals: int) -> str:
    if value and not round(value, decimals):  # too small for its column, but not zero
        return np.format_float_positional(value, precision=1, fractional=False)
    return "" if np.isnan(value) else f"{value:z,.{decimals}f}"


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        return f"{value:,.1f}" if abs(float(value)) >= 100 else f"{value:.3g}"
    return str(value)
