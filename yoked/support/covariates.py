"""Columns that describe people, as people type them: numbers or labels."""

from collections import Counter

import pandas as pd

from yoked.support.errors import YokedError
from yoked.support.names import plain, shown
from yoked.support.readers.values import in_ascii, is_gap, to_numbers

_ALSO_GAPS = ("-", "?", ".", "\N{EN DASH}", "n.a.", "missing", "unknown")
_NUMBER = r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?"


def is_blank(cell: str) -> bool:
    """Say whether a cell holds no value. 'none' may be a group's name, so it is a value."""
    cell = cell.strip().lower()
    return cell in _ALSO_GAPS or (is_gap(cell) and cell != "none")


def as_labels(cells: pd.Series) -> pd.Series:
    """Give each label one spelling, its commonest, whatever its letter case and spaces.

    >>> as_labels(pd.Series(["Drug", " drug", "drug ", "n/a", 1.0])).tolist()
    ['drug', 'drug', 'drug', nan, '1']
    """
    text = cells.astype("str").str.strip().str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)
    text = text.mask(text.fillna("").map(is_blank).astype(bool))
    spellings: dict[str, str] = {}
    for label, _ in Counter(sorted(text.dropna())).most_common():
        spellings.setdefault(plain(label), label)
    return text.map(lambda label: spellings[plain(label)], na_action="ignore").astype("str")


def typed(cells: pd.Series) -> pd.Series:
    """Return a column, indexed by participant, as numbers or else as labels. A mix is refused.

    >>> typed(pd.Series(["1,5", "N/A", "2"], name="dose")).tolist()
    [1.5, nan, 2.0]
    """
    if cells.dtype.kind in "iuf":
        return cells.astype(float)
    labels = as_labels(cells)
    is_number = labels.dropna().map(in_ascii).astype("str").str.fullmatch(_NUMBER)
    if is_number.all():
        text = cells.astype("str").str.strip().where(labels.notna())
        return to_numbers(text, files_mark=None).astype(float)
    if is_number.any():
        word, number = is_number.idxmin(), is_number.idxmax()
        raise YokedError(
            f"Column '{shown(cells.name)}' mixes numbers and words: participant {shown(word)} has "
            f"'{shown(labels[word])}', and {shown(number)} has '{shown(labels[number])}'. Write "
            "numbers only, or words only, and leave a cell empty where the value is not known."
        )
    return labels
