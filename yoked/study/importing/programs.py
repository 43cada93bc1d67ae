"""What PsychoPy, Pavlovia and jsPsych write: which rows are trials, and in what order they ran."""

import pandas as pd

from yoked.core.errors import YokedError
from yoked.study.importing.values import sortable

_LOOP_COUNTER = ".thisn"
_ROW_TIME = "thisrow.t"
_PRACTICE = "prac|warm"
_MOST_UNANSWERED = 0.4


def program_of(cells: pd.DataFrame) -> str | None:
    """Name the program that wrote a table, where its columns tell."""
    if _counters(cells):
        return "PsychoPy"
    return "jsPsych" if {"trial_type", "trial_index", "time_elapsed"} <= set(cells) else None


def row_kinds(cells: pd.DataFrame) -> pd.Series:
    """Label each row by the loops (PsychoPy) or the plug-in and tags (jsPsych) that wrote it."""
    cells = cells.loc[:, ~cells.columns.duplicated()]
    if counters := _counters(cells):
        parts = [(cells[name] != "").map({True: name, False: ""}) for name in counters]
    else:
        parts = [cells[name] for name in ("trial_type", "task", "test_part") if name in cells]
    return parts[0].str.cat(parts[1:], sep=" ") if len(parts) > 1 else parts[0]


def is_practice(kinds: pd.Series) -> pd.Series:
    """Mark the rows of loops or tags that are named as practice."""
    return kinds.str.contains(_PRACTICE, case=False)


def running_order(cells: pd.DataFrame) -> pd.DataFrame:
    """Return the columns that sort trials as they ran. There are none if the file does not say."""
    cells, order = cells.loc[:, ~cells.columns.duplicated()], pd.DataFrame(index=cells.index)
    if program_of(cells) == "jsPsych":
        return order.assign(place=sortable(cells["trial_index"]))
    if not (counters := _counters(cells)):
        return order
    if _ROW_TIME in cells and "date" in cells:
        # The clock starts again whenever the experiment does, and each start has its own date.
        return order.assign(start=cells["date"], time=sortable(cells[_ROW_TIME]))
    kinds, counts = row_kinds(cells), cells[counters].apply(sortable)
    is_main = ~is_practice(kinds)
    # Counters do not say which of two loops ran first, or which lies inside the other.
    if kinds.groupby(is_main).nunique().max() > 1 or counts.count(axis="columns").max() > 1:
        return order
    return order.assign(is_main=is_main, place=counts.max(axis="columns"))


def refuse_unmarked_screens(choices: pd.Series) -> None:
    """Refuse jsPsych rows in which fixation screens would pass for unanswered trials."""
    if choices.isna().mean() > _MOST_UNANSWERED:
        raise YokedError(
            f"{choices.isna().mean():.0%} of the rows with a stimulus have no response, so some "
            "are probably fixation or feedback screens. Select the trials with --where."
        )


def _counters(cells: pd.DataFrame) -> list[str]:
    return [name for name in cells.columns.unique() if name.endswith(_LOOP_COUNTER)]
