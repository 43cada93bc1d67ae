"""What the choices of a table with no task are, and which of its cells mean no response."""

import re
from collections.abc import Collection
from typing import Any

import pandas as pd

from yoked.core.counts import SECOND_WORDS
from yoked.support.errors import YokedError
from yoked.support.names import plain, shown
from yoked.support.readers.values import is_gap

PRESS, NO_PRESS = "press", "no press"
MOST_CHOICES = 50
_NO_RESPONSE = re.compile(r"timed?.?out|too.?(slow|late)|no.?(resp|response|answer)|omission")


def label_of(cell: str) -> str:
    """Return a choice's label, in which a whole number has no decimals."""
    return plain(cell) if re.fullmatch(r"-?\d+[.,]0+", cell.strip()) else cell.strip()


def choices_of(table: pd.DataFrame) -> dict[str, Any]:
    """Order numbers by size and words by the alphabet, so that the rows' order has no say.

    If only one is ever given, or timed, the other choice is to withhold it.
    """
    made = _spellings(table["choice"])
    answers = _spellings(table["answer"]) if "answer" in table else {}
    labels = answers | made if set(answers) & set(made) else made
    if len(labels) > MOST_CHOICES:
        raise YokedError(
            f"The choices take {len(labels):,} values, past the limit of {MOST_CHOICES}. If they "
            "are numbers on a scale, name their column by --map report=COLUMN, or by "
            "--map report_deg=COLUMN for angles."
        )
    if not labels:
        raise YokedError("No row holds a choice.")
    pressed = set(made).difference(_untimed(_plain_choices(table), _times(table)))
    if len(pressed) == 1 and len(labels) <= 2:
        withheld = next((labels[key] for key in labels if key not in pressed), NO_PRESS)
        return {"choices": (withheld, labels[pressed.pop()]), "withheld": withheld}
    keys = pd.Series(sorted(labels, key=lambda label: (label in SECOND_WORDS, label)))
    if (numbers := pd.to_numeric(keys, errors="coerce")).notna().all():
        keys = keys[numbers.sort_values().index]
    return {"choices": tuple(labels[key] for key in keys)}


def is_coded_miss(table: pd.DataFrame, choices: Collection[str] = ()) -> pd.Series:
    """Mark trials whose choice stands for no response: by its name, or by never being timed.

    A right answer or one of `choices` never does. Nor does one of only two, as in go/no-go.
    """
    labels = _plain_choices(table)
    made, words = labels.dropna().unique(), meant_gaps(labels, _times(table))
    misses = {x for x in made if _NO_RESPONSE.fullmatch(x) or (is_gap(x) and x not in words)}
    misses.update(_untimed(labels, _times(table)))
    answers = table["answer"].dropna().unique() if "answer" in table else ()
    misses.difference_update(plain(str(label)) for label in (*answers, *choices))
    return labels.isin(misses if len(made) - len(misses) >= 2 else [])


def meant_gaps(choices: pd.Series, times: pd.Series) -> list[str]:
    """Return 'none' if it is a choice here, as in a line-up, and not a word for no response."""
    is_none = choices.str.strip().str.lower() == "none"
    return ["none"] if _are_timed_as_presses(times, is_none) else []


def refuse_doubtful_blanks(table: pd.DataFrame, withheld: str) -> None:
    """Refuse to take blank choices for the withheld one where they may mean something else."""
    is_blank = table["choice"].isna()
    if is_blank.any() and (_plain_choices(table) == plain(withheld)).any():
        raise YokedError(
            f"The choice '{shown(withheld)}' has no response times, so it seems to mean no press. "
            f"But the choice is also empty in {is_blank.sum():,} of the rows. Write "
            f"'{shown(withheld)}' there if they mean the same, or else leave those rows out."
        )
    if _are_timed_as_presses(_times(table), is_blank):
        raise YokedError(
            "Only one choice is named, as in go/no-go, but trials with an empty choice have "
            "response times like its own. If they were presses of another key, such as the space "
            "bar, write its name in those cells. If not, empty their times."
        )


def _spellings(column: pd.Series) -> dict[str, str]:
    """Return the commonest spelling of each label."""
    counts = column.dropna().astype("str").map(label_of).value_counts()
    return {plain(label): label for label in counts.sort_index().sort_values(kind="stable").index}


def _plain_choices(table: pd.DataFrame) -> pd.Series:
    given = table["choice"].astype("str")
    return given.map({label: plain(label) for label in given.dropna().unique()}).astype("str")


def _times(table: pd.DataFrame) -> pd.Series:
    return pd.to_numeric(table.get("response_time", pd.Series(index=table.index)), errors="coerce")


def _untimed(labels: pd.Series, times: pd.Series) -> list[str]:
    """Name the labels that have no time, or only a deadline, where others have real times."""
    if times[times < 0].nunique() > 2:  # no placeholder, but a sign that marks the choice
        times = times.abs()
    timed = times.where(times > 0).groupby(labels)
    n, low, high = timed.count(), timed.min(), timed.max()
    # A program's clock overshoots the deadline by a frame or two.
    is_deadline = (n > 2) & (low > 0.95 * high.clip(lower=times.quantile(0.99)))
    is_real = (n > timed.size() / 2) & ~is_deadline
    return list(n.index[(n == 0) | is_deadline]) if is_real.any() else []


def _are_timed_as_presses(times: pd.Series, rows: pd.Series) -> bool:
    """Say whether some rows' times are spread among the others', as no placeholder's are."""
    others = times[~rows & (times > 0)]
    early = times[rows & (times > 0) & (times < (others.median() if len(others) else 0))]
    return bool(early.nunique() > 2 and len(early) > rows.sum() / 10)
