"""Tables that count responses by level, as the trials that they stand for."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from yoked.core.order import FROM_COUNTS
from yoked.core.table import is_whole
from yoked.support.columns import as_numbers, refuse_rows
from yoked.support.errors import YokedError
from yoked.support.names import listed
from yoked.support.seeds import derive_rng

COUNT = "count"
"""Beside `choice`, the column that says how many trials a row stands for."""
SECOND_WORDS = ("correct", "high", "higher", "faster", "longer", "larger", "more", "go", "old")
"""Choices that come last, against the alphabet, since they are what people count."""
MOST_TRIALS = 5_000_000
_TOTAL = re.compile(r"n|n_?(trials?|total|tot|obs)|total|trials")
_PART = re.compile(r"n_(.+)|n(yes|no|correct|left|right)")


class Counts(NamedTuple):
    """Which columns hold a table's counts."""

    parts: dict[str, str]
    """By choice."""
    total: str | None = None

    @classmethod
    def among(cls, columns: Iterable[str]) -> "Counts | None":
        """Find ``n_yes`` with a total ``n``, or one count for each choice, where no choice is."""
        if "choice" in (columns := list(columns)):
            return None
        totals = [name for name in columns if _TOTAL.fullmatch(name)]
        found = (_PART.fullmatch(name) for name in columns if name not in totals)
        parts = {match[1] or match[2]: match[0] for match in found if match}
        if len(totals) > 1 or len(parts) + len(totals) < 2:
            return None
        return cls(
            {x: parts[x] for x in sorted(parts, key=lambda x: (x in SECOND_WORDS, x))}, *totals
        )

    @property
    def choices(self) -> tuple[str, ...]:
        """What was counted comes second, after its opposite."""
        if len(self.parts) > 1:
            return tuple(self.parts)
        [counted] = self.parts
        return {"yes": "no", "correct": "wrong"}.get(counted, f"not_{counted}"), counted

    @property
    def columns(self) -> list[str]:
        """All that hold a count."""
        return [*self.parts.values(), *filter(None, [self.total])]

    def by_choice(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return a row for each choice of each row, with its `count`."""
        counts = {choice: _counts(table, name) for choice, name in self.parts.items()}
        if self.total:
            rest = _counts(table, self.total) - sum(counts.values())
            if len(counts) == 1:
                counts[self.choices[0]] = rest
                rule = f"it cannot be less than {listed(self.parts.values())}"
                refuse_rows(table, self.total, rest < 0, rule)
            else:
                rule = (
                    f"it must be the sum of {listed(self.parts.values())}. If one of those counts "
                    "no choice, give it a name without n_, as in --map NAME=ITS_COLUMN"
                )
                refuse_rows(table, self.total, rest != 0, rule)
        levels = table.drop(columns=self.columns)
        return pd.concat(levels.assign(choice=c, **{COUNT: n}) for c, n in counts.items())


def as_trials(table: pd.DataFrame) -> pd.DataFrame:
    """Repeat each row by its `count`, in a random order that is marked as meaning nothing.

    The order follows from the counts alone, so the same counts always give the same trials.
    """
    if (n_trials := (counts := _counts(table, COUNT)).sum()) > MOST_TRIALS:
        raise YokedError(f"The counts add up to {n_trials:,}, past the limit of {MOST_TRIALS:,}.")
    if not n_trials:
        raise YokedError("Every count is 0.")
    rows = table.drop(columns=[COUNT, "trial"], errors="ignore")
    rows = rows.iloc[np.repeat(np.arange(len(rows)), counts)].sort_values(sorted(rows.columns))
    sessions = [
        own.sample(frac=1, random_state=derive_rng(0, *map(str, key), "counts")).assign(
            trial=np.arange(len(own)) + 1
        )
        for key, own in rows.groupby(list(rows.filter(["participant", "session"])), dropna=False)
    ]
    return pd.concat(sessions, ignore_index=True).assign(**{FROM_COUNTS: 1})


def _counts(table: pd.DataFrame, name: str) -> pd.Series:
    numbers = as_numbers(table, name)
    is_count = is_whole(numbers) & numbers.between(0, MOST_TRIALS)
    refuse_rows(table, name, ~is_count, f"a count is a whole number from 0 to {MOST_TRIALS:,}")
    return numbers.astype("int64")
