"""Checking a table's column, with a message that names the first row at fault."""

import re

import numpy as np
import pandas as pd

from yoked.support.errors import YokedError
from yoked.support.names import shown

_NAMING_A_ROW = ("participant", "session", "trial")

SUMMARY_ROW = re.compile(
    r"((grand |sub)?total[se]?|sum(me?|a)?|mean|average|median|sd|count|gesamt|mittelwert|moyenne)"
    r"\s*(:|\(.*\))?",
    re.IGNORECASE,
)
"""What a spreadsheet has in place of an ID in a row that sums up the others."""


def as_numbers(table: pd.DataFrame, name: str) -> pd.Series:
    """Return a column as numbers. Blanks stay missing; anything else that is no number raises."""
    column = table[name]
    if (
        isinstance(column.dtype, np.dtype)
        and column.dtype.kind in "if"
        and not np.isinf(column.array).any()
    ):
        return column
    is_duration = column.dtype.kind == "m"
    numbers = column.dt.total_seconds() if is_duration else pd.to_numeric(column, errors="coerce")
    wrong = table[name].notna() & ~np.isfinite(numbers.to_numpy(float, na_value=np.nan))
    refuse_rows(table, name, wrong, "it must be a number")
    return numbers


def with_index_as_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table in which the index's named levels, such as a participant's ID, are columns."""
    names = [name for name in table.index.names if name and name not in table]
    return table.reset_index(names) if names else table


def refuse_summary_rows(participants: pd.Series) -> None:
    """Refuse a lone row of somebody called 'Total', which would pass for a trial."""
    n_rows = participants.value_counts()
    for name in n_rows.index[(n_rows == 1) & (n_rows.max() > 1)]:
        if SUMMARY_ROW.fullmatch(str(name)):
            raise YokedError(f"The row '{shown(name)}' sums up the others, it seems. Delete it.")


def refuse_rows(table: pd.DataFrame, name: str, wrong: pd.Series, rule: str) -> None:
    """Raise if any row is wrong, naming the first, its value and the rule that it breaks."""
    if not wrong.any():
        return
    first = int(np.argmax(wrong.to_numpy()))
    value = table[name].iloc[first]
    found = "is empty" if pd.isna(value) else f"is '{shown(value)}'"
    others = f" ({wrong.sum()} rows are like this)" if wrong.sum() > 1 else ""
    raise YokedError(f"Column '{name}' {found} at {_locate(table, first)}{others}: {rule}.")


def _locate(table: pd.DataFrame, position: int) -> str:
    """Name a row by its line in a user's file where that is known, else by its key."""
    if table.index.name in ("line", "participant"):
        return f"{table.index.name} {shown(table.index[position])}"
    row = table.iloc[position]
    parts = [f"{name} {shown(row[name])}" for name in _NAMING_A_ROW if pd.notna(row.get(name))]
    return ", ".join(parts) or f"row {position + 1}"
