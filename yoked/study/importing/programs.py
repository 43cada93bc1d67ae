"""Telling trials from the other rows that PsychoPy, Pavlovia and jsPsych write."""

import pandas as pd

from yoked.core.errors import YokedError

_LOOP_COUNTER = ".thisn"
_PRACTICE = "prac|warm"
_MOST_UNANSWERED = 0.4


def program_of(cells: pd.DataFrame) -> str | None:
    """Name the program that wrote a table, where its columns tell."""
    if any(name.endswith(_LOOP_COUNTER) for name in cells):
        return "PsychoPy"
    return "jsPsych" if {"trial_type", "trial_index", "time_elapsed"} <= set(cells) else None


def row_kinds(cells: pd.DataFrame) -> pd.Series:
    """Label each row by the loops (PsychoPy) or the plug-in and tags (jsPsych) that wrote it."""
    if program_of(cells) == "PsychoPy":
        counters = [name for name in cells.columns.unique() if name.endswith(_LOOP_COUNTER)]
        parts = [
            (cells[[name]] != "").any(axis=1).map({True: name, False: ""}) for name in counters
        ]
    else:
        parts = [cells[name] for name in ("trial_type", "task", "test_part") if name in cells]
    return parts[0].str.cat(parts[1:], sep=" ") if len(parts) > 1 else parts[0]


def is_practice(kinds: pd.Series) -> pd.Series:
    """Mark the rows of loops or tags that are named as practice."""
    return kinds.str.contains(_PRACTICE, case=False)


def refuse_unmarked_screens(choices: pd.Series) -> None:
    """Refuse jsPsych rows in which fixation screens would pass for unanswered trials."""
    if choices.isna().mean() > _MOST_UNANSWERED:
        raise YokedError(
            f"{choices.isna().mean():.0%} of the rows with a stimulus have no response, so some "
            "are probably fixation or feedback screens. Select the trials with --where."
        )
