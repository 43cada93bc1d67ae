"""A session's trials, drawn and adapted the same way for people and models."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError
from yoked.core.seeds import derive_rng
from yoked.core.task import Task
from yoked.core.trials import Trial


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
    return task.prepare(schedule.assign(participant=participant, session=session, trial=numbers))


def complete_schedule(schedule: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Add the columns that a task may leave out of its schedule."""
    seeds = rng.integers(2**48, size=len(schedule))
    defaults = {"block": 1, "phase": "main", "stimulus_seed": seeds}
    absent = {name: value for name, value in defaults.items() if name not in schedule}
    return schedule.assign(**absent).reset_index(drop=True)


def adapted_levels(task: Task, schedule: pd.DataFrame, done: Sequence[Trial]) -> Mapping[str, Any]:
    """Return what the staircase has set for the trial that follows those done."""
    staircase = [trial for trial in done if trial["phase"] == "staircase"]
    if not staircase:
        return {}
    finished = len(staircase) == (schedule["phase"] == "staircase").sum()
    return task.adapt(staircase, finished=bool(finished))


def next_trial(task: Task, schedule: pd.DataFrame, done: Sequence[Trial]) -> dict[str, Any]:
    """Return the trial that follows those done, with its staircase level and derived columns."""
    row = schedule.iloc[[len(done)]]
    if levels := adapted_levels(task, schedule, done):
        row = row.assign(**levels)
        row = row.assign(**task.derive(row))
    return {str(name): value for name, value in row.to_dict("records")[0].items()}


def _shorten(schedule: pd.DataFrame, n_trials: int) -> pd.DataFrame:
    if n_trials < 1:
        raise YokedError(f"A session needs at least 1 trial, not {n_trials}.")
    blocks = schedule.groupby(["phase", "block"], sort=False)
    progress = (blocks.cumcount() + 0.5) / blocks["block"].transform("size")
    # However short the session, it keeps a trial that can be analysed.
    progress[(schedule["phase"] == "main").idxmax()] = -1
    return schedule[progress.rank(method="first") <= n_trials]
