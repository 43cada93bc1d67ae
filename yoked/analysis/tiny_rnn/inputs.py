"""What the benchmark sees on each trial. Nothing else decides its inputs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.outcomes import blank_outcome
from yoked.core.table import RESPONSE_COLUMNS, is_scored, require_columns
from yoked.core.task import Task
from yoked.support.errors import YokedError

_MOST_LEVELS = 12
_MOST_SDS = 5
_LOG_RATIO = 10
"""A positive column whose largest value is this many times its smallest is read in logs."""


class Seen(NamedTuple):
    """The names of what the network is told."""

    stimulus: tuple[str, ...]
    """Columns of the trial at hand, and of the one before."""
    outcomes: tuple[str, ...]
    """What is known only after a choice, and so only of the trial before."""


class _Encoded(NamedTuple):
    plain: list[NDArray[np.floating]]
    curved: list[NDArray[np.floating]]
    """Further functions of the column, so that no unit is spent on the shape of its effect."""


def network_inputs(
    task: Task,
    table: pd.DataFrame,
    is_first: NDArray[np.bool_],
    columns: Sequence[str] | None,
    outcomes: Sequence[str] | None = None,
) -> tuple[NDArray[np.float32], Seen]:
    """Return the inputs (inputs, trials), of which the first is constant, and their names.

    `is_first` marks each session's first trial, which has no trial before it.
    """
    if outcomes is None:
        # Somebody who is told what a choice paid is not usually told which was the best.
        usual = [*blank_outcome(task)] if task.has_display else [*table.filter(["reward"])]
        outcomes = [name for name in usual or ["answer"] if name in table]
    require_columns(table.columns, outcomes, "tiny-rnn")
    responses = {*RESPONSE_COLUMNS, *task.responses, *task.time_columns.values()}
    known_later = {*responses, *blank_outcome(task), *outcomes}
    if columns is None:
        columns = _usual_columns(task, table, known_later)
    else:
        _require_known_before_choosing(table, columns, known_later)
    stimulus = {name: rows for name in columns if (rows := _encoded(table[name])).plain}
    told = _outcomes(task, table, outcomes)
    now = [row for rows in stimulus.values() for row in (*rows.plain, *rows.curved)]
    before = [row for rows in stimulus.values() for row in rows.plain]
    before += [row for rows in told.values() for row in rows]
    inputs = np.ones((1 + len(now) + len(before), len(table)), np.float32)
    for place, row in enumerate(now, 1):
        inputs[place] = row
    for place, row in enumerate(before, 1 + len(now)):
        inputs[place] = np.where(is_first, 0, np.roll(row, 1))
    return inputs, Seen(tuple(stimulus), tuple(told))


def _usual_columns(task: Task, table: pd.DataFrame, known_later: set[str]) -> list[str]:
    # Observers read the psychometric axis, which may join several columns into signed evidence.
    axis = [task.psychometric.column] if task.psychometric else []
    named = [*task.stimulus_columns, *task.sample_columns, *axis]
    hidden = {*known_later, *([task.prior.column] if task.prior else [])}
    return [name for name in dict.fromkeys(named) if name in table and name not in hidden]


def _outcomes(
    task: Task, table: pd.DataFrame, names: Sequence[str]
) -> dict[str, list[NDArray[np.floating]]]:
    outcomes = {"choice": _centred_indicators(table["choice"], task.choices)}
    if "answer" in names and table["answer"].notna().any():
        is_judged = table["answer"].notna() & table["choice"].notna()
        is_correct = table["answer"] == table["choice"]
        outcomes["answer"] = _centred_indicators(table["answer"], task.choices)
        outcomes["correctness"] = [np.where(is_judged, np.where(is_correct, 1.0, -1.0), 0)]
    chosen = [(table["choice"] == choice).to_numpy(np.float32) for choice in task.choices]
    for name in names:
        if name not in ("answer", "choice") and (rows := _encoded(table[name]).plain):
            # An outcome is news of the choice that earned it, so each choice has its own input.
            outcomes[name] = [row * is_chosen for row in rows for is_chosen in chosen]
    return outcomes


def _encoded(column: pd.Series) -> _Encoded:
    """Return a column's inputs, which are 0 where it is blank. A constant column has none."""
    is_numeric = pd.api.types.is_numeric_dtype(column)
    if is_numeric:
        column = column.astype(float).replace([-np.inf, np.inf], np.nan)
    levels = np.sort(column.dropna().unique())
    if len(levels) < 2:
        return _Encoded([], [])
    if not is_numeric:
        if len(levels) > _MOST_LEVELS:
            raise YokedError(
                f"tiny-rnn cannot read '{column.name}', which holds {len(levels):,} different "
                f"labels. The limit is {_MOST_LEVELS}. Describe the stimulus by numbers instead."
            )
        return _Encoded(_centred_indicators(column, levels.tolist()), [])
    values = np.log(column) if 0 < levels[0] < levels[-1] / _LOG_RATIO else column
    standardised = (values - values.mean()) / values.std()
    z = standardised.clip(-_MOST_SDS, _MOST_SDS).fillna(0).to_numpy(np.float32)
    if len(levels) == 2:
        return _Encoded([z], [])
    # A few whole numbers may be names, such as which of six patches was lit.
    if len(levels) <= _MOST_LEVELS and (levels % 1 == 0).all():
        return _Encoded([z], _centred_indicators(column, levels.tolist()))
    return _Encoded([z], [2 * z * np.exp(-(z**2) / 2)])


def _centred_indicators(labels: pd.Series, levels: Sequence[object]) -> list[NDArray[np.floating]]:
    is_known = labels.notna().to_numpy()
    rows = [2 * ((labels == level).to_numpy(np.float32) - 1 / len(levels)) for level in levels]
    # Of two levels, one indicator says it all.
    return [row * is_known for row in (rows[1:] if len(levels) == 2 else rows)]


def _require_known_before_choosing(
    table: pd.DataFrame, columns: Sequence[str], known_later: set[str]
) -> None:
    """Refuse a response, or a column that says no more and no less than one."""
    require_columns(table.columns, columns, "tiny-rnn")
    scored = table[is_scored(table)]
    responses = [scored["choice"]]
    if "answer" in table:
        is_correct = scored["choice"] == scored["answer"]
        # Where nobody erred, the choice cannot be told from the stimulus.
        responses = [] if is_correct.all() else [*responses, is_correct]
    for name in columns:
        if name in known_later or any(_is_relabelling(scored[name], x) for x in responses):
            raise YokedError(
                f"tiny-rnn cannot be shown '{name}', which is known only once the choice has been "
                "made. Take it out of columns (in a study, under [tiny_rnn] in study.toml)."
            )


def _is_relabelling(column: pd.Series, response: pd.Series) -> bool:
    codes, response_codes = pd.factorize(column)[0], pd.factorize(response)[0]
    return bool(codes.any()) and np.array_equal(codes, response_codes)
