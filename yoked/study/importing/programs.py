"""What PsychoPy, Pavlovia, jsPsych and OpenSesame say in their own columns."""

import pandas as pd

from yoked.support.readers.values import sortable

PSYCHOPY, JSPSYCH, OPENSESAME = "PsychoPy", "jsPsych", "OpenSesame"
JSPSYCH_TAGS = ("task", "test_part")
_LOOP_COUNTER = ".thisn"
_ROW_TIME = "thisrow.t"
_PRACTICE = "prac|warm"


def program_of(cells: pd.DataFrame) -> str | None:
    """Name the program that wrote a table, where its columns tell."""
    if loop_counters(cells):
        return PSYCHOPY
    if {"trial_type", "trial_index", "time_elapsed"} <= set(cells):
        return JSPSYCH
    return OPENSESAME if "count_logger" in cells else None


def loop_counters(cells: pd.DataFrame) -> list[str]:
    """Return the columns in which PsychoPy counts the rounds of its loops."""
    return [name for name in cells.columns.unique() if name.endswith(_LOOP_COUNTER)]


def row_kinds(cells: pd.DataFrame) -> pd.Series:
    """Label each row by the loops (PsychoPy) or the plug-in and tags (jsPsych) that wrote it."""
    if counters := loop_counters(cells):
        parts = [
            sortable(cells[name]).notna().map({True: name.removesuffix(_LOOP_COUNTER), False: ""})
            for name in counters
        ]
    elif program_of(cells) == JSPSYCH:
        parts = [cells[name] for name in ("trial_type", *JSPSYCH_TAGS) if name in cells]
    else:
        return pd.Series("", cells.index)
    kinds = parts[0].str.cat(parts[1:], sep=" ") if len(parts) > 1 else parts[0]
    return kinds.map({kind: " ".join(kind.split()) for kind in kinds.unique()})


def is_practice(kinds: pd.Series) -> pd.Series:
    """Mark the rows of loops or tags that are named as practice."""
    return kinds.str.contains(_PRACTICE, case=False)


def running_order(cells: pd.DataFrame) -> pd.DataFrame:
    """Return the columns that sort trials as they ran. There are none if the file does not say."""
    program, order = program_of(cells), pd.DataFrame(index=cells.index)
    if program in (JSPSYCH, OPENSESAME):
        counter = "trial_index" if program == JSPSYCH else "count_logger"
        return order.assign(place=sortable(cells[counter]))
    if program is None:
        return order
    if _ROW_TIME in cells and "date" in cells:
        # The clock starts again whenever the experiment does, and each start has its own date.
        return order.assign(start=cells["date"], time=sortable(cells[_ROW_TIME]))
    kinds, counts = row_kinds(cells), cells[loop_counters(cells)].apply(sortable)
    is_main = ~is_practice(kinds)
    # Counters do not say which of two loops ran first, or which lies inside the other.
    if kinds.groupby(is_main).nunique().max() > 1 or counts.count(axis="columns").max() > 1:
        return order
    return order.assign(is_main=is_main, place=counts.max(axis="columns"))


def counters(cells: pd.DataFrame) -> pd.DataFrame:
    """Return what the program counted, even where that is no key."""
    names = loop_counters(cells)
    return cells[names].apply(sortable) if names else running_order(cells)
