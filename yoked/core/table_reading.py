"""Reading off a table what its columns are, so that it can be analysed without a task."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from yoked.core.contracts.analyses import MOST_LEVELS
from yoked.core.counts import COUNT, SECOND_WORDS, Counts, as_trials
from yoked.core.order import FROM_COUNTS
from yoked.core.table import (
    ANSWERED,
    KEY,
    RESERVED_COLUMNS,
    RESPONSE_COLUMNS,
    has_blanks_for_withheld,
    is_whole,
)
from yoked.core.table_task import MEAN_SAMPLE, Table, example_people
from yoked.core.task import Task
from yoked.support.columns import as_numbers, with_index_as_columns
from yoked.support.errors import YokedError, warn_user
from yoked.support.names import column_key, listed, plain, shown, unknown_name
from yoked.support.readers.rows import JSPSYCH_COLUMNS

SCALES = ("confidence", "rating", "report")
RESPONSES = ("choice", *SCALES, "report_deg")
"""The columns that hold responses, by the names that say their kind."""
_TIME_NAMES = ("rt", "reaction_time", "response_time")
_TIME_UNITS = ("_ms", "_(ms)", "(ms)", "_s", "_(s)", "(s)")
USUAL_NAMES = {
    "participant": ("participant_id", "subject", "subject_id", "subj_idx", "subj", "subjid"),
    "choice": ("response", "resp"),
    "response_time": ("rt", "reaction_time", *(a + b for a in _TIME_NAMES for b in _TIME_UNITS)),
}
NAMES_A_PARTICIPANT = r"subj|partic|^sub$|^observer$|^p?id$|^ppt|^worker|^prolific|^run_id$"
PRESS, NO_PRESS = "press", "no press"
MOST_CHOICES = 50
_MOST_RATINGS = 20
_PLAIN_CORRELATION = 0.3
_LONGEST_LABEL = 30
_OUTCOME = re.compile(
    r"(^|[_.])(rewards?|rewarded|outcome|feedback|points|payoff|won|score|hit|error|acc|accuracy"
    r"|corr|correct|iscorrect)$|^(response|resp|rt|choice|chosen|chose)([_.]|$)|[_.](rt|keys)$"
)
_VERDICT = re.compile(r"acc|accuracy|corr|(is_?)?correct")
_NO_RESPONSE = re.compile(r"timed?.?out|too.?(slow|late)|no.?(resp|response|answer)|omission")
_NO_CONDITIONS = (*KEY, "block", "run", *RESPONSE_COLUMNS, *RESERVED_COLUMNS, FROM_COUNTS, ANSWERED)


def describe(table: pd.DataFrame, *, counts: Counts | None = None, **design: Any) -> Table:
    """Return the task of a table whose columns have our names. `design` overrides what is found."""
    found: dict[str, Any] = {"ratings": {}, "reports": {}, "angles": {}}
    if "choice" in table:
        table = table[~is_coded_miss(table, design.get("choices", ()))]
    if counts:
        found["choices"] = counts.choices
    elif "choice" in table and "choices" not in design:
        found |= _choices(table)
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
    ours = [*_NO_CONDITIONS, *RESPONSES, *times, COUNT, *(counts.columns if counts else ())]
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
    return Table(**found | design)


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
            trials.loc[is_miss, trials.columns.intersection(["choice", "response_time"])] = np.nan
        if task.withheld:
            refuse_timed_blanks(trials)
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
    return task, models, trials


def with_presses(table: pd.DataFrame, given: Mapping[str, str]) -> pd.DataFrame:
    """Where a user says that no column holds a choice, take each time for a press of one key."""
    if given.get("choice") != "" or "response_time" not in table or set(RESPONSES) & set(table):
        return table
    return table.assign(choice=pd.Series(PRESS, table.index).where(table["response_time"].notna()))


def refuse_timed_blanks(table: pd.DataFrame) -> None:
    """Refuse to take blank choices for withheld ones if they have times such as presses have."""
    if "response_time" not in table:
        return
    times, is_blank = as_numbers(table, "response_time"), table["choice"].isna()
    early = times[is_blank & (times > 0) & (times < times[~is_blank].median())]
    if early.nunique() > 2 and len(early) > is_blank.sum() / 10:
        raise YokedError(
            "Only one choice is named, as in go/no-go, but trials with an empty choice have "
            "response times like its own. If they were presses of another key, such as the space "
            "bar, write its name in those cells. If not, empty their times."
        )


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
    """Give columns of Python objects their type. A list in a cell becomes text, as in a file."""
    table = with_index_as_columns(table).reset_index(drop=True).infer_objects()
    for position in np.flatnonzero(table.dtypes == "object"):
        if (cells := table.iloc[:, position]).map(pd.api.types.is_list_like).any():
            table.isetitem(position, cells.map(str, na_action="ignore").to_numpy())
    return table.replace(" ", "space") if JSPSYCH_COLUMNS.issubset(table) else table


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
    matches = {ours: free[ours] for ours in (*_NO_CONDITIONS, *RESPONSES) if ours in free}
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


def label_of(cell: str) -> str:
    """Return a choice's label, in which a whole number has no decimals."""
    return plain(cell) if re.fullmatch(r"-?\d+[.,]0+", cell.strip()) else cell.strip()


def is_coded_miss(table: pd.DataFrame, choices: Collection[str] = ()) -> pd.Series:
    """Mark trials whose choice stands for no response: by its name, or by never having a time.

    A right answer or one of `choices` never does. Nor does one of only two, as in go/no-go.
    """
    given = table["choice"].dropna().astype("str")
    labels = given.map({label: plain(label) for label in given.unique()})
    times = pd.to_numeric(table.get("response_time", pd.Series(index=table.index)), errors="coerce")
    p_timed = (times[labels.index] > 0).groupby(labels).mean()
    is_miss = (p_timed == 0) & (p_timed > 0.5).any()
    is_miss |= p_timed.index.map(_NO_RESPONSE.fullmatch).notna()
    answers = table["answer"].dropna().unique() if "answer" in table else ()
    is_miss &= ~p_timed.index.isin([plain(str(label)) for label in (*answers, *choices)])
    misses = p_timed.index[is_miss] if (~is_miss).sum() >= 2 else []
    return labels.isin(misses).reindex(table.index, fill_value=False)


def _choices(table: pd.DataFrame) -> dict[str, Any]:
    """Order numbers by size and words by the alphabet, so that the rows' order has no say.

    If only one is ever given, the other choice is to withhold it.
    """
    given = [table["choice"].dropna().astype("str").map(label_of)]
    if "answer" in table:
        answers = table["answer"].dropna().astype("str").map(label_of)
        if set(map(plain, answers.unique())) & set(map(plain, given[0].unique())):
            given.append(answers)
    spellings = pd.concat(given).value_counts().sort_index().sort_values(kind="stable")
    labels = {plain(label): label for label in spellings.index}
    if len(labels) > MOST_CHOICES:
        raise YokedError(
            f"The choices take {len(labels):,} values, past the limit of {MOST_CHOICES}. If they "
            "are numbers on a scale, name their column by --map report=COLUMN, or by "
            "--map report_deg=COLUMN for angles."
        )
    if not labels:
        raise YokedError("No row holds a choice.")
    if len(made := set(map(plain, given[0].unique()))) == 1 and len(labels) <= 2:
        pressed = labels.pop(made.pop())
        withheld = next(iter(labels.values()), NO_PRESS)
        return {"choices": (withheld, pressed), "withheld": withheld}
    keys = pd.Series(sorted(labels, key=lambda label: (label in SECOND_WORDS, label)))
    if (numbers := pd.to_numeric(keys, errors="coerce")).notna().all():
        keys = keys[numbers.sort_values().index]
    return {"choices": tuple(labels[key] for key in keys)}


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
