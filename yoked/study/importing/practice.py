"""Which trials are practice, in a file that has no `phase` column."""

import re

import pandas as pd

from yoked.core.table import NO, YES
from yoked.study.importing import programs
from yoked.study.importing.account import Account
from yoked.support.errors import YokedError
from yoked.support.names import as_typed, listed, plain, shown
from yoked.support.readers.values import is_gap

_FLAGS = ("practice", "is_practice", "ispractice", "practise")
_SAYS_PRACTICE = re.compile(
    r"(?<![a-z])(prac(t|tice|tise)?(?![a-z])|prac(t|tice|tise)?(list|proc|block|trial|loop)"
    r"|warm.?up)",
    re.IGNORECASE,
)
_MOST_WORDS_IN_A_LABEL = 3


def phases(cells: pd.DataFrame, account: Account) -> pd.Series | None:
    """Return each row's phase if the file marks practice, and refuse if it only seems to."""
    kinds = programs.row_kinds(cells)
    is_practice = programs.is_practice(kinds)
    why = f"by their place in {listed(kinds[is_practice].unique())}"
    flags = [name for name in _FLAGS if name in cells and _is_flag(cells[name])]
    if flags and not is_practice.any():
        is_practice, why = cells[flags[0]].map(plain).isin(YES), f"by the column '{flags[0]}'"
    if is_practice.any():
        account.count(f"practice trials, {why}", is_practice.sum())
        return is_practice.map({True: "practice", False: "main"})
    if not flags:
        _refuse_labels_of_practice(cells)
    return None


def _is_flag(column: pd.Series) -> bool:
    return all(plain(cell) in (*YES, *NO) or is_gap(cell) for cell in column.unique())


def _refuse_labels_of_practice(cells: pd.DataFrame) -> None:
    """'Practice' may name a phase, but also a condition or a word that was shown."""
    for name, column in cells.items():
        values = column.unique().tolist()
        if not _SAYS_PRACTICE.search("\n".join(values)):
            continue
        labels = [
            value
            for value in values
            if _SAYS_PRACTICE.search(value) and len(value.split()) <= _MOST_WORDS_IN_A_LABEL
        ]
        if labels:
            options = ["--map", f"phase={shown(name)}", "--value", "phase:*=main"]
            for label in labels[:10]:
                options += ["--value", f"phase:{shown(label)}=practice"]
            raise YokedError(
                f"Column '{shown(name)}' holds '{shown(labels[0])}'. If such rows are practice, "
                f"add {' '.join(map(as_typed, options))}. If they are not, add --map phase= with "
                "no name."
            )
