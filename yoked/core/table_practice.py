"""Signs of practice trials in a table of text that has no `phase` column."""

import re

import pandas as pd

from yoked.core.table import NO, YES
from yoked.support.names import column_key, plain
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
    for name, column in cells.items():
        if column_key(str(name)) in _FLAGS and all(
            plain(cell) in (*YES, *NO) or is_gap(cell) for cell in _texts(column)
        ):
            return str(name)
    return None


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
