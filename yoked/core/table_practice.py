"""Signs of practice trials in a table that has no `phase` column."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from yoked.core.table import NO, YES
from yoked.support.errors import warn_user
from yoked.support.names import column_key, plain, shown
from yoked.support.readers.values import is_gap

_FLAGS = ("practice", "is_practice", "ispractice", "practise")
_SAYS_PRACTICE = re.compile(
    r"(?<![a-z])(prac(t|tice|tise)?(?![a-z])|prac(t|tice|tise)?(list|proc|block|trial|loop)"
    r"|warm.?up)",
    re.IGNORECASE,
)
_MOST_WORDS_IN_A_LABEL = 3


def practice_flag(cells: pd.DataFrame) -> str | None:
    """Name the column that says yes or no to practice."""
    for name in cells:
        if column_key(str(name)) in _FLAGS and all(
            word in (*YES, *NO) or is_gap(word) for word in map(plain, _texts(cells[name]))
        ):
            return str(name)
    return None


def says_yes(flags: pd.Series) -> pd.Series:
    """Return which cells of a yes/no column say yes, be they text, numbers or booleans."""
    return flags.isin([flag for flag in flags.dropna().unique() if plain(str(flag)) in YES])


def with_flagged_practice(table: pd.DataFrame, design: Collection[str] = ()) -> pd.DataFrame:
    """Add `phase` where a column flags practice, unless the task's `design` names that column."""
    if "phase" in table or not (flag := practice_flag(table)) or flag in design:
        return table
    is_practice = says_yes(table[flag])
    if not is_practice.any():
        return table
    warn_user(f"{is_practice.sum():,} trials are taken for practice, by '{shown(flag)}'.")
    return table.assign(phase=np.where(is_practice, "practice", "main"))


def without_practice(table: pd.DataFrame) -> pd.DataFrame:
    """Record that a column which seems to flag practice does not, so that it is never read so."""
    return table.assign(phase="main") if practice_flag(table) else table


def practice_labels(cells: pd.DataFrame) -> tuple[str, list[str]] | None:
    """Return a column with labels such as 'Practice', which may also be a condition or a word."""
    for name, column in cells.items():
        if not _SAYS_PRACTICE.search("\n".join(values := _texts(column))):
            continue
        labels = [
            value
            for value in values
            if _SAYS_PRACTICE.search(value) and len(value.split()) <= _MOST_WORDS_IN_A_LABEL
        ]
        if labels:
            return str(name), labels
    return None


def _texts(column: pd.Series) -> list[str]:
    return column.drop_duplicates().dropna().astype("str").tolist()
