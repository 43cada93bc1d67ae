"""The values that a numeric column can hold, and in which unit."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from yoked.core.table import HUMAN, SESSION_KEY, is_scored
from yoked.support.columns import as_numbers, refuse_rows
from yoked.support.errors import YokedError
from yoked.support.names import shown

_IN_WORDS = {
    "s": "seconds",
    "ms": "milliseconds",
    "Hz": "hertz",
    "deg": "degrees",
    "rad": "radians",
}


@dataclass(frozen=True)
class Range:
    """The lowest and highest value that a column can hold, both included, and their unit.

    Examples
    --------
    >>> print(Range(0, 1), "|", Range(20, 20_000, "Hz"), "|", Range(0))
    from 0 to 1 | in hertz, from 20 to 20000 | at least 0
    """

    low: float = -math.inf
    high: float = math.inf
    unit: str = ""

    def __post_init__(self) -> None:
        if not self.low <= self.high:
            raise YokedError(f"A range runs from low to high, not from {self.low} to {self.high}.")

    def __str__(self) -> str:
        limits = f"from {self.low:g} to {self.high:g}"
        if self.high == math.inf:
            limits = f"at least {self.low:g}"
        elif self.low == -math.inf:
            limits = f"at most {self.high:g}"
        return f"in {_IN_WORDS.get(self.unit, self.unit)}, {limits}" if self.unit else limits

    def excludes(self, values: pd.Series) -> pd.Series:
        """Mark the values that lie outside. A missing value does not."""
        numbers = values.to_numpy(float, na_value=np.nan)
        return pd.Series((numbers < self.low) | (numbers > self.high), values.index)


OWN_RANGES = {"onset_s": Range(unit="s"), "dropped_frames": Range(0)}
USUAL_RESPONSE_TIMES = Range(0.01, 60, "s")
"""A stray time may lie outside, as when somebody leaves the room, but most cannot."""
_MAX_UNUSUAL_SHARE = 0.25


def check_ranges(table: pd.DataFrame, declared: Mapping[str, Range]) -> None:
    """Refuse a trial table with a value outside its column's range."""
    for name, allowed in {**OWN_RANGES, **declared}.items():
        if not isinstance(allowed, Range):
            raise YokedError(f"column_ranges must give '{name}' a yk.Range, such as Range(0, 1).")
        if name == "response_time" and allowed.unit not in ("", "s"):
            raise YokedError("In column_ranges, response_time must be in seconds ('s').")
        if name in table and (allowed.low, allowed.high) != (-math.inf, math.inf):
            outside = allowed.excludes(as_numbers(table, name))
            refuse_rows(table, name, outside, f"it must be {allowed}")
    if "response_time" in table and "response_time" not in declared:
        _check_response_times(table)


def are_mostly_unusual(times: pd.Series, sessions: list[pd.Series]) -> pd.Series:
    """Mark the unusual times of those sessions in which they are too many to be strays."""
    unusual = USUAL_RESPONSE_TIMES.excludes(times)
    if not unusual.any():
        return unusual
    n_unusual, n = (marks.groupby(sessions).transform("sum") for marks in (unusual, times.notna()))
    return unusual & (n_unusual > _MAX_UNUSUAL_SHARE * n)


def _check_response_times(table: pd.DataFrame) -> None:
    """Check the times that an analysis would use."""
    times = table["response_time"]
    if not USUAL_RESPONSE_TIMES.excludes(times).any():
        return
    if "choice" in table:
        times = times.where(is_scored(table))
    times = times.where(table["source"] == HUMAN)
    if "dropped_frames" in table:
        # yoked timed these itself. Where the window opens late, an answer can come at once.
        times = times.where(table["dropped_frames"].isna())
    rule = "a response takes more than 0 s, and the cell is empty where there was none"
    refuse_rows(table, "response_time", times <= 0, rule)
    unusual = are_mostly_unusual(times, [table[key] for key in SESSION_KEY])
    if unusual.any():
        first = table[unusual].iloc[0]
        raise YokedError(
            f"In session {first['session']} of participant {shown(first['participant'])}, many "
            f"values of response_time are like {first['response_time']:g}, but most must be "
            f"{USUAL_RESPONSE_TIMES}. Divide milliseconds by 1000, once."
        )
