"""Reading off a table what its columns are, so that it can be analysed without a task."""

import re
from typing import Any

import numpy as np
import pandas as pd

from yoked.core.contracts.analyses import MOST_LEVELS
from yoked.core.counts import COUNT, Counts
from yoked.core.order import FROM_COUNTS
from yoked.core.table import ANSWERED, KEY, RESERVED_COLUMNS, RESPONSE_COLUMNS, is_whole
from yoked.core.table_choices import choices_of, is_coded_miss
from yoked.core.table_task import MEAN_SAMPLE, Table
from yoked.support.columns import as_numbers
from yoked.support.errors import YokedError, warn_user
from yoked.support.names import plain, shown

SCALES = ("confidence", "rating", "report")
RESPONSES = ("choice", *SCALES, "report_deg")
"""The columns that hold responses, by the names that say their kind."""
OWN_NAMES = (*KEY, "block", "run", *RESPONSE_COLUMNS, *RESERVED_COLUMNS, FROM_COUNTS, ANSWERED)
_MOST_RATINGS = 20
_PLAIN_CORRELATION = 0.3
_LONGEST_LABEL = 30
_OUTCOME = re.compile(
    r"(^|[_.])(rewards?|rewarded|outcome|feedback|points|payoff|won|score|hit|error|acc|accuracy"
    r"|corr|correct|iscorrect)$|^(response|resp|rt|choice|chosen|chose)([_.]|$)|[_.](rt|keys)$"
)


def describe(table: pd.DataFrame, *, counts: Counts | None = None, **design: Any) -> Table:
    """Return the task of a table whose columns have our names. `design` overrides what is found."""
    found: dict[str, Any] = {"ratings": {}, "reports": {}, "angles": {}}
    if "choice" in table:
        table = table[~is_coded_miss(table, design.get("choices", ()))]
    if counts:
        found["choices"] = counts.choices
    elif "choice" in table and "choices" not in design:
        found |= choices_of(table)
    for name in table.columns.intersection(list(SCALES)):
        if (values := as_numbers(table, name).dropna()).nunique() < 2:
            raise YokedError(f"Column '{name}' never varies. Leave it out by --map {name}=")
        if name != "report" and is_whole(values).all() and values.between(1, _MOST_RATINGS).all():
            found["ratings"][name] = int(values.max())
        else:
            found["reports"][name] = _round_ends(values.min(), values.max())
    if "report_deg" in table:
        found["angles"]["report_deg"] = _period(table)
    times = [f"{name}_time" for name in RESPONSES]
    ours = [*OWN_NAMES, *RESPONSES, *times, COUNT, *(counts.columns if counts else ())]
    others = [name for name in table if name not in ours]
    outcomes = [name for name in others if _OUTCOME.search(name) or _is_accuracy(table, name)]
    others = [name for name in others if name not in outcomes]
    samples = design.get("sample_columns", ())
    levels = _levels_within_people(table, [name for name in others if name not in samples])
    found["outcomes"] = tuple(outcomes)
    found["conditions"] = tuple(x for x, n in levels.items() if n > 1 and _has_levels(table, x))
    numeric = {name: n for name, n in levels.items() if table[name].dtype.kind in "if" and n > 2}
    if len(design.get("choices", found.get("choices", ()))) == 2:
        if "evidence" in numeric:
            found["axis"] = "evidence"
        elif samples:
            found["axis"] = MEAN_SAMPLE
        elif len(numeric) == 1 and (counts or COUNT in table or FROM_COUNTS in table):
            [found["axis"]] = numeric
        elif numeric and "choice" in table:
            found["axis"] = _plainest_axis(table, list(numeric))
    for name in found["conditions"]:
        _warn_of_spellings(table[name])
    return Table(**found | design)


def _round_ends(low: float, high: float) -> tuple[float, float]:
    """Widen the range of some reports to round numbers, which a scale's ends usually are."""
    step = 10.0 ** np.floor(np.log10((high - low) / 2))
    return float(f"{np.floor(low / step) * step:.12g}"), float(
        f"{np.ceil(high / step) * step:.12g}"
    )


def _period(table: pd.DataFrame) -> float:
    """Return 180 where many reports fill half the circle and none lies beyond it."""
    reports = as_numbers(table, "report_deg").dropna()
    low, high = reports.min(), reports.max()
    is_half = (low >= 0 and high <= 180) or (low >= -90 and high <= 90)
    return 180.0 if is_half and len(reports) >= 50 and high - low > 160 else 360.0


def _is_accuracy(table: pd.DataFrame, name: str) -> bool:
    """Say whether a column only tells right choices from wrong ones, whatever its name."""
    if not {"choice", "answer"} <= set(table) or table[name].nunique() != 2:
        return False
    known = table.dropna(subset=["choice", "answer"])
    by_verdict = known[name].groupby(known["choice"] == known["answer"]).nunique()
    return by_verdict.tolist() == [1, 1]


def _plainest_axis(table: pd.DataFrame, names: list[str]) -> str:
    """Return the column that two choices follow most closely, if they plainly follow any."""
    answered = table[table["choice"].notna()]
    chosen = answered["choice"].astype("str").map(plain)
    with np.errstate(all="ignore"):  # a column may be constant on the answered trials
        strengths = answered[names].rank().corrwith(chosen == chosen.iloc[0]).abs().fillna(0)
    least = max(_PLAIN_CORRELATION, 4 / np.sqrt(len(answered)))
    return str(strengths.idxmax()) if strengths.max() > least else ""


def _has_levels(table: pd.DataFrame, name: str) -> bool:
    """Tell a few levels that people share from many numbers, and from comments or dates."""
    values = table[name].dropna()
    if values.nunique() > min(MOST_LEVELS, len(values) / 2):
        return False
    if pd.api.types.is_numeric_dtype(values):
        return True
    people = table.get("participant", pd.Series(1, table.index))
    n_users = people.groupby(values.astype("str"), observed=True).nunique()
    is_shared = n_users.min() >= min(people.nunique(), 2)
    is_dated = n_users.index.str.contains(r"\d[-/.:]\d+[-/.:]\d").any()
    return bool(is_shared and not is_dated and n_users.index.str.len().max() <= _LONGEST_LABEL)


def _levels_within_people(table: pd.DataFrame, names: list[str]) -> dict[str, int]:
    """Return the most values that each column takes for one person."""
    people = table["participant"] if "participant" in table else np.zeros(len(table))
    return {name: int(table[name].groupby(people).nunique().max()) for name in names}


def _warn_of_spellings(column: pd.Series) -> None:
    """'A' and 'a' may be two stimuli, so they are not joined."""
    spellings: dict[str, str] = {}
    for level in map(str, column.dropna().unique()):
        if (other := spellings.setdefault(level.casefold(), level)) != level:
            warn_user(
                f"Column '{shown(column.name)}' holds '{shown(other)}' and '{shown(level)}', which "
                "are taken for two levels. If they are one, spell them alike."
            )
            return
