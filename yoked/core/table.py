"""The trial table: a plain DataFrame, the same for people and models, checked on entry."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.support.columns import as_numbers, refuse_rows, with_index_as_columns
from yoked.support.errors import YokedError
from yoked.support.names import column_key, did_you_mean, listed, plain, shown, spelled_as

HUMAN = "human"
SESSION_KEY = ("source", "instance", "participant", "session")
KEY = (*SESSION_KEY, "trial")
PHASES = ("practice", "staircase", "main")
RESPONSE_COLUMNS = ("answer", "choice", "response_time")
RESERVED_COLUMNS = ("phase", "excluded", "onset_s", "dropped_frames", "stimulus_seed")
ANSWERED = "answered"
"""In a task with no choice, the column that says whether the first response was given."""
_KEY_DEFAULTS = {"source": HUMAN, "instance": 0, "session": 1}
_OWN_COLUMNS = (*KEY, "block", *RESPONSE_COLUMNS, *RESERVED_COLUMNS)
_LARGEST_EXACT = 2**53
# With what spreadsheets in other languages write for TRUE and FALSE.
YES = ("1", "y", "yes", "t", "true", "wahr", "vrai", "verdadero", "vero", "waar")
NO = ("", "0", "n", "no", "f", "false", "falsch", "faux", "falso", "onwaar")


def check_table(table: pd.DataFrame, choices: Sequence[str]) -> pd.DataFrame:
    """Return a copy with its key filled in, typed, unique and sorted, and its labels checked."""
    if not isinstance(table, pd.DataFrame):
        raise YokedError(f"Trials must be a pandas DataFrame, not {type(table).__name__}.")
    if table.empty:
        raise YokedError("The trial table has no rows.")
    if any(name in KEY for name in table.index.names):
        table = with_index_as_columns(table)
    table = _with_own_names(table)
    require_columns(table.columns, ("participant", "trial"), "A trial table")
    table = table.assign(**{name: v for name, v in _KEY_DEFAULTS.items() if name not in table})
    for name in KEY:
        if table[name].hasnans:
            rule = "every trial needs one"
            if name == "participant":
                rule += " (pandas reads the ID NA as missing; yk.import_files does not)"
            refuse_rows(table, name, table[name].isna(), rule)
    for name in ("instance", "session", "trial"):
        if table[name].dtype != "int64":
            numbers = as_numbers(table, name)
            rule = "it must be a whole number, of up to 15 digits"
            refuse_rows(table, name, ~is_whole(numbers), rule)
            table[name] = numbers.astype("int64")
    for name in ("source", "participant"):
        if table[name].dtype != "str":
            table[name] = table[name].astype("str")
    for name, allowed in (("answer", choices), ("choice", choices), ("phase", PHASES)):
        if name in table and not _is_among(table[name], allowed):
            table[name] = labels = as_labels(table[name].astype("str"), allowed)
            unknown = labels.notna() & ~labels.isin(allowed)
            refuse_rows(table, name, unknown, f"it must be one of {', '.join(allowed)}")
    if "phase" in table and table["phase"].hasnans:
        table["phase"] = table["phase"].fillna("main")
    if "excluded" in table:
        table["excluded"] = _as_reasons(table["excluded"])
    if "response_time" in table:
        table["response_time"] = as_numbers(table, "response_time").astype(float)
    if not _is_in_order(table):
        _refuse_repeats(table)
        table = table.sort_values(list(KEY))
    table = table.reset_index(drop=True)
    table.attrs["choices"] = tuple(choices)
    return table


def in_reading_order(table: pd.DataFrame) -> pd.DataFrame:
    """Order columns as key, block, the task's own, responses, reserved."""
    names = table.columns.tolist()
    first = [name for name in (*KEY, "block") if name in names]
    last = [name for name in (*RESPONSE_COLUMNS, *RESERVED_COLUMNS) if name in names]
    ordered = [*first, *(name for name in names if name not in first + last), *last]
    return table if ordered == names else table[ordered]


def is_included(columns: pd.DataFrame | Mapping[str, Any]) -> NDArray[np.bool_]:
    """Mark the trials of the main phase that are not excluded."""
    included = np.ones(len(columns["trial" if "trial" in columns else "choice"]), bool)
    if "phase" in columns:
        included &= np.asarray(columns["phase"] == "main")
    if "excluded" in columns:
        included &= is_blank(columns["excluded"])
    return included


def is_scored(columns: pd.DataFrame | Mapping[str, Any]) -> NDArray[np.bool_]:
    """Mark the included trials that were answered: those that fits and accuracies count."""
    return is_included(columns) & is_answered(columns)


def is_answered(columns: pd.DataFrame | Mapping[str, Any]) -> NDArray[np.bool_]:
    """Mark the trials on which the task's first response was given."""
    if "choice" not in columns and ANSWERED in columns:
        return np.asarray(columns[ANSWERED], bool)
    return ~is_blank(columns["choice"])


def has_blanks_for_withheld(table: pd.DataFrame, withheld: str | None) -> bool:
    """Say whether blank answers mean the withheld choice, since no answer spells it out."""
    if withheld is None or "answer" not in table:
        return False
    answers = table["answer"]
    return bool(answers.hasnans and answers.notna().any() and not (answers == withheld).any())


def require_columns(present: Iterable[Any], needed: Iterable[str], needer: str) -> None:
    """Raise for the first needed column that is absent, offering the nearest one present."""
    present = [str(name) for name in present]
    for name in needed:
        if name not in present:
            raise YokedError(
                f"{needer} needs a column '{name}'.{did_you_mean(name, present)} "
                f"The table has: {listed(present)}."
            )


def require_one_record_a_session(table: pd.DataFrame) -> None:
    """Refuse a table in which twins could not tell which trials they are yoked to."""
    if table.duplicated(["participant", "session", "trial"]).any():
        raise YokedError(
            "The same participant and session occur under more than one source or instance. "
            "Keep one source, or give its participants IDs of their own."
        )


def as_labels(cells: pd.Series, known: Sequence[str]) -> pd.Series:
    """Spell labels as the task does, whatever their letter case. Blanks become missing."""
    spellings = {text: spelled_as(known, text) for text in cells.dropna().unique() if text.strip()}
    return cells.map(spellings).astype("str")


def is_whole(numbers: pd.Series) -> pd.Series:
    """Mark the numbers that an integer holds exactly."""
    return (numbers % 1 == 0) & (numbers.abs() < _LARGEST_EXACT)


def _with_own_names(table: pd.DataFrame) -> pd.DataFrame:
    """Take 'Phase' for 'phase', since practice would otherwise be scored without a word."""
    present = table.columns.tolist()
    absent = set(_OWN_COLUMNS).difference(present)
    names = [key if (key := column_key(str(name))) in absent else name for name in present]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise YokedError(f"Two columns are called '{shown(twice)}'. Rename one of them.")
    return table if names == present else table.set_axis(names, axis="columns")


def _is_among(labels: pd.Series, allowed: Sequence[str]) -> bool:
    return labels.dtype == "str" and {x for x in labels.unique() if pd.notna(x)} <= set(allowed)


def _is_in_order(table: pd.DataFrame) -> bool:
    """Say whether each row's key comes after the one before, which spares a costly sort."""
    is_after = np.zeros(len(table) - 1, bool)
    for name in reversed(KEY):
        later, earlier = table[name].array[1:], table[name].array[:-1]
        is_after = np.asarray(later > earlier) | (np.asarray(later == earlier) & is_after)
    return bool(is_after.all())


def _refuse_repeats(table: pd.DataFrame) -> None:
    repeated = table.duplicated(list(KEY))
    if repeated.any():
        row = table[repeated].iloc[0]
        raise YokedError(
            f"Participant {shown(row['participant'])}, session {row['session']}, trial "
            f"{row['trial']} occurs more than once ({repeated.sum()} repeats in all). Each trial "
            "needs a number of its own within its session. Name the column that tells sessions "
            "apart (--map session=COLUMN), keep only one task's rows (--where) or, if the count "
            "starts again within a session, number the trials through (--number-trials)."
        )


def _as_reasons(excluded: pd.Series) -> pd.Series:
    """Read a yes/no flag as well as a reason, since 'False' must not exclude a trial."""
    reasons = excluded.astype("str")
    return reasons.mask(reasons.isin([x for x in reasons.dropna().unique() if plain(x) in NO]))


def is_blank(values: Any) -> NDArray[np.bool_]:
    """Mark what is missing: NaN in a table, or the empty string in an array of text."""
    if isinstance(values, np.ndarray) and values.dtype.kind == "U":
        return values == ""
    return np.asarray(pd.isna(values))
