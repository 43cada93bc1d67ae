"""A session's trials, drawn the same way for people and models."""

from typing import Any

import numpy as np
import pandas as pd

from yoked.core.task import Task
from yoked.support.errors import YokedError
from yoked.support.seeds import derive_rng

REPEATS_DESCRIPTION = "Share of trials that repeat an earlier one: up to 0.5, for self-agreement."


def draw_schedule(
    task: Task,
    *,
    seed: int,
    participant: str,
    session: int = 1,
    cell: int = 0,
    n_trials: int | None = None,
) -> pd.DataFrame:
    """Draw the trials of one participant's session, as a trial table with no responses.

    `n_trials` shortens the session to that many trials in all, practice included, by cutting every
    block in proportion.
    """
    rng = derive_rng(seed, participant, session, "schedule")
    schedule = complete_schedule(task.schedule(rng, session=session, cell=cell), rng)
    if n_trials is not None:
        schedule = _shorten(schedule, n_trials)
    numbers = np.arange(1, len(schedule) + 1)
    table = task.prepare(schedule.assign(participant=participant, session=session, trial=numbers))
    return task.prepare(_with_repeats(task, table, rng)) if task.p_repeated else table


def complete_schedule(schedule: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Add the columns that a task may leave out of its schedule."""
    for name, cells in schedule.select_dtypes("object", exclude="str").items():
        if cells.map(pd.api.types.is_list_like).any():
            raise YokedError(
                f"The schedule's column '{name}' holds several values in a cell, and a trial table "
                f"has one number or word in each. Give each its own column ({name}_1, {name}_2), "
                'or draw them in timeline, from np.random.default_rng(trial["stimulus_seed"]).'
            )
    seeds = rng.integers(2**48, size=len(schedule))
    defaults = {"block": 1, "phase": "main", "stimulus_seed": seeds}
    absent = {name: value for name, value in defaults.items() if name not in schedule}
    return schedule.assign(**absent).reset_index(drop=True)


def block_columns(n_trials: int, n_practice: int, n_block_trials: int) -> dict[str, Any]:
    """Return `block` and `phase` for `n_trials` in all: practice first, then equal blocks."""
    place = np.arange(n_trials) - n_practice
    return {
        "block": np.where(place < 0, 0, 1 + place // n_block_trials),
        "phase": np.where(place < 0, "practice", "main"),
    }


def _shorten(schedule: pd.DataFrame, n_trials: int) -> pd.DataFrame:
    if n_trials < 1:
        raise YokedError(f"A session needs at least 1 trial, not {n_trials}.")
    blocks = schedule.groupby(["phase", "block"], sort=False)
    progress = (blocks.cumcount() + 0.5) / blocks["block"].transform("size")
    # However short the session, it keeps a trial that can be analysed.
    progress[(schedule["phase"] == "main").idxmax()] = -1
    return schedule[progress.rank(method="first") <= n_trials]


def _with_repeats(task: Task, table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Give some trials the very stimulus of an earlier one, noted in `repeat_of`.

    A pair shares its block, answer and conditions, so every proportion stays as designed.
    """
    if not 0 <= task.p_repeated <= 0.5:
        raise YokedError(f"p_repeated must be from 0 to 0.5, not {task.p_repeated}.")
    main = table[table["phase"] == "main"].sample(frac=1, random_state=rng)
    alike = main.groupby(
        ["block", *main.columns.intersection(["answer"]), *task.conditions], dropna=False
    ).groups.values()
    pairs = [sorted(pair) for rows in alike for pair in zip(rows[::2], rows[1::2], strict=False)]
    chosen = rng.permutation(len(pairs))[: round(task.p_repeated * len(main))]
    first, again = np.array(pairs, int).reshape(-1, 2)[chosen].T
    table = table.assign(repeat_of=np.nan)
    for name in (*task.stimulus_columns, "stimulus_seed"):
        table.loc[again, name] = table.loc[first, name].to_numpy()
    table.loc[again, "repeat_of"] = table.loc[first, "trial"].to_numpy()
    return table
