"""Taking a plain DataFrame, with its own names and habits, as the trials of a task."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from yoked.core.counts import COUNT, Counts, as_trials
from yoked.core.order import FROM_COUNTS
from yoked.core.table import KEY, has_blanks_for_withheld
from yoked.core.table_choices import PRESS, is_coded_miss, label_of, refuse_doubtful_blanks
from yoked.core.table_description import OWN_NAMES, RESPONSES, describe
from yoked.core.table_practice import (
    practice_flag,
    practice_labels,
    with_flagged_practice,
    without_practice,
)
from yoked.core.table_task import Table, example_people
from yoked.core.task import Task
from yoked.support.columns import refuse_summary_rows, with_index_as_columns
from yoked.support.errors import YokedError, warn_user
from yoked.support.names import column_key, listed, refuse_case_clashes, shown, unknown_name
from yoked.support.readers.rows import JSPSYCH_COLUMNS

_TIME_NAMES = ("rt", "reaction_time", "response_time")
_TIME_UNITS = ("_ms", "_(ms)", "(ms)", "_s", "_(s)", "(s)")
USUAL_NAMES = {
    "participant": ("participant_id", "subject", "subject_id", "subj_idx", "subj", "subjid"),
    "choice": ("response", "resp"),
    "response_time": ("rt", "reaction_time", *(a + b for a in _TIME_NAMES for b in _TIME_UNITS)),
}
NAMES_A_PARTICIPANT = r"subj|partic|^sub$|^observer$|^p?id$|^ppt|^worker|^prolific|^run_id$"
_VERDICT = re.compile(r"acc|accuracy|corr|(is_?)?correct")


def task_of(
    table: pd.DataFrame, map: Mapping[str, str] | None = None, **design: Any
) -> tuple[Table, pd.DataFrame]:
    """Return a task for a plain table, and the table as a trial table of it.

    Only the responses are needed: `choice`, `confidence`, `rating`, `report` or `report_deg`, or
    counts such as ``n_yes`` and ``n``. With no `trial`, the rows are taken to be in running order.

    Parameters
    ----------
    table
        A row for each trial, or for each count. Times are in seconds.
    map
        Our column's name to theirs: ``{"choice": "key", "evidence": "coherence"}``.
    **design
        Fields of `Table`, where they are not to be read off the table: ``axis="speed"``.

    Examples
    --------
    >>> table = pd.DataFrame({"subj_idx": 7, "response": [1, 0, 1], "rt": [0.6, 0.9, 0.5]})
    >>> task, trials = task_of(table)
    >>> task.choices, trials["trial"].tolist()
    (('0', '1'), [1, 2, 3])
    """
    if not isinstance(table, pd.DataFrame):
        raise YokedError(f"Trials must be a pandas DataFrame, not {type(table).__name__}.")
    if table.empty:
        raise YokedError("The trial table has no rows.")
    if unknown := [name for name in design if name not in Table.__dataclass_fields__]:
        raise unknown_name("field of a table's task", unknown[0], vars(Table(("a", "b"))))
    try:
        trials = _with_our_names(_with_plain_cells(table), map or {})
        trials = with_presses(trials, map or {})
        _refuse_doubled_people(trials)
        refuse_summary_rows(trials["participant"])
        if "phase" not in trials:
            trials = without_practice(trials) if "phase" in (map or {}) else _with_phases(trials)
        for name in trials.columns.intersection(["choice", "answer"]):
            trials[name] = _as_labels(trials[name])
        counts = None if set(RESPONSES) & set(trials) else Counts.among(trials.columns)
        require_responses(trials.columns, counts)
        if "choices" in design:
            design["choices"] = tuple(_as_labels(pd.Series(design["choices"])))
        task = describe(trials, counts=counts, **design)
        if "choice" in trials and (is_miss := is_coded_miss(trials, task.choices)).any():
            labels = listed(trials["choice"][is_miss].unique())
            warn_user(f"{is_miss.sum():,} trials whose choice is {labels} are taken as unanswered.")
            trials["choice"] = trials["choice"].mask(is_miss)
        if task.withheld:
            refuse_doubtful_blanks(trials, task.withheld)
        if {"choice", "response_time"} <= set(trials):  # programs write 0, -1 or the deadline
            trials["response_time"] = trials["response_time"].where(trials["choice"].notna())
        if has_blanks_for_withheld(trials, task.withheld):
            trials["answer"] = trials["answer"].fillna(task.withheld)
        if counts or COUNT in (map or {}):
            trials = as_trials(counts.by_choice(trials) if counts else trials)
        else:
            refuse_unnamed_counts(trials)
    except YokedError as error:
        in_python = re.sub(r"--map (\w+)=(\w*)", r'map={"\1": "\2"}', str(error))
        raise YokedError(in_python) from None
    if "trial" not in trials:
        trials["trial"] = trials.groupby(list(trials.filter(KEY)), dropna=False).cumcount() + 1
    trials = task.prepare(trials)
    task.require_own_columns(list(trials))
    kept = trials[trials["participant"].isin(example_people(trials["participant"].unique()))]
    return task.on(lambda: kept), trials


def with_task(
    task: Any, models: Any, trials: Any, map: Mapping[str, str] | None = None
) -> tuple[Task, Any, pd.DataFrame]:
    """Complete the arguments of a call that may be ``(models, table)``, or have None for a task."""
    if not isinstance(task, Task) and task is not None and (models is None or trials is None):
        task, models, trials = None, task, models if trials is None else trials
    if models is None or trials is None:
        raise YokedError("Give the models and a table of trials, after the task if there is one.")
    if task is None:
        task, trials = task_of(trials, map)
    elif not isinstance(task, Task):
        raise YokedError(f"The task must be one such as Flicker(), or None, not {shown(task)}.")
    elif map:
        raise YokedError("map goes with a table that has no task. Rename the columns instead.")
    elif isinstance(trials, pd.DataFrame):
        _refuse_doubled_people(trials)
    return task, models, trials


def with_presses(table: pd.DataFrame, given: Mapping[str, str]) -> pd.DataFrame:
    """Where a user says that no column holds a choice, take each time for a press of one key."""
    if given.get("choice") != "" or "response_time" not in table or set(RESPONSES) & set(table):
        return table
    return table.assign(choice=pd.Series(PRESS, table.index).where(table["response_time"].notna()))


def require_responses(columns: Collection[str], counts: Counts | None) -> None:
    """Refuse a table in which no column is known to hold the responses."""
    if not counts and not set(RESPONSES) & set(columns):
        verdict = next((name for name in columns if _VERDICT.fullmatch(column_key(name))), None)
        advice = verdict and f"If only right and wrong were kept, add --map choice={verdict}. "
        if not advice and "response_time" in columns:
            advice = "If there was one key, and only its times were kept, add --map choice= alone. "
        raise YokedError(
            "No column is known to hold the responses. Name it: --map choice=COLUMN for labels, "
            "--map rating=COLUMN, --map report=COLUMN for a number, or --map report_deg=COLUMN "
            "for an angle. For counts, give --map n_yes=COLUMN and --map n=COLUMN. "
            f"{advice or ''}The table has: {listed(columns)}."
        )


def refuse_unnamed_counts(table: pd.DataFrame) -> None:
    """Refuse to take for trials the rows of a table that seems to count each choice."""
    if "choice" not in table or {"trial", "response_time", FROM_COUNTS} & set(table):
        return
    for name in table.columns.intersection([COUNT, "counts", "n", "n_trials", "freq"]):
        if not table.drop(columns=name).duplicated().any():
            raise YokedError(
                f"Column '{name}' may say how many trials each row stands for. If so, add "
                f"--map count={name}. If not, give it another name, as in --map level={name}."
            )


def usual_name(ours: str, usual: Sequence[str], columns: Collection[str]) -> str | None:
    """Return the usual name that a table has for one of our columns, unless it has several.

    Several times are taken for one time in several units, so the first will do.
    """
    present = [name for name in usual if name in columns]
    return present[0] if len(present) == 1 or (present and ours == "response_time") else None


def _with_plain_cells(table: pd.DataFrame) -> pd.DataFrame:
    """Make the cells as a file's would be read: typed, with lists as text and no outer spaces."""
    table = with_index_as_columns(table).dropna(how="all").reset_index(drop=True).infer_objects()
    for position in np.flatnonzero(table.dtypes == "object"):
        if (cells := table.iloc[:, position]).map(pd.api.types.is_list_like).any():
            table.isetitem(position, cells.map(str, na_action="ignore").to_numpy())
    if JSPSYCH_COLUMNS.issubset(table):
        table = table.replace(" ", "space")
    for position in np.flatnonzero(table.dtypes == "str"):
        if any(cell != cell.strip() for cell in table.iloc[:, position].dropna().unique()):
            table.isetitem(position, table.iloc[:, position].str.strip().array)
    return table


def _refuse_doubled_people(table: pd.DataFrame) -> None:
    for name, column in table.items():
        if column_key(str(name)) == "participant":
            refuse_case_clashes(map(str, column.dropna().unique()))


def _with_phases(table: pd.DataFrame) -> pd.DataFrame:
    """Mark practice where a column flags it, and refuse a table that only seems to have some."""
    if practice_flag(table):
        return with_flagged_practice(table)
    if found := practice_labels(table.select_dtypes(exclude="number")):
        raise YokedError(
            f"Column '{shown(found[0])}' holds '{shown(found[1][0])}'. If such rows are practice, "
            "leave them out, or give the table a column 'phase' that says 'practice' or 'main'. "
            "If they are not, add --map phase="
        )
    return table


def _with_our_names(table: pd.DataFrame, given: Mapping[str, str]) -> pd.DataFrame:
    """Rename the columns that yoked reads. Others keep their names, which formulas use."""
    table = table.rename(columns=str)
    if not table.columns.is_unique:
        twice = table.columns[table.columns.duplicated()][0]
        raise YokedError(f"Two columns are called '{shown(twice)}'. Rename one of them.")
    for theirs in filter(None, given.values()):
        if theirs not in table:
            raise unknown_name("column", theirs, table.columns)
    free = {column_key(name): name for name in table if name not in given.values()}
    matches = {ours: free[ours] for ours in (*OWN_NAMES, *RESPONSES) if ours in free}
    for ours, usual in USUAL_NAMES.items():
        if ours not in matches and (name := usual_name(ours, usual, free)):
            matches[ours] = free[name]
    read = matches | dict(given)
    replaced = [*read.values(), *(name for key, name in free.items() if key in read)]
    table = table.drop(columns=replaced, errors="ignore").assign(
        **{ours: table[theirs] for ours, theirs in read.items() if theirs}
    )
    if "participant" not in table:
        alike = [name for name in table if re.search(NAMES_A_PARTICIPANT, column_key(name))]
        if alike and "participant" not in given:
            raise YokedError(
                f"There is no column 'participant'. If '{shown(alike[0])}' is it, add --map "
                f"participant={shown(alike[0])}. If this is one person, add --map participant="
            )
        table["participant"] = "1"
    return table


def _as_labels(values: pd.Series) -> pd.Series:
    """Spell 1.0 as 1, since a single miss turns a column of whole numbers into floats."""
    labels = {value: label_of(str(value)) for value in values.dropna().unique()}
    return values.astype(object).map({k: v for k, v in labels.items() if v}).astype("str")
