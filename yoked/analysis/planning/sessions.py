"""A virtual participant's sessions at the design's length, or shortened."""

import numpy as np
import pandas as pd

from yoked.analysis.simulation.participants import virtual_id, virtual_schedule
from yoked.core.model import Model
from yoked.core.responding import simulate_session
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.support.seeds import derive_rng


def planned_sessions(task: Task, model: Model | None, number: int, seed: int) -> list[Trials]:
    """Draw every session of one participant, unanswered, after `model` has set any staircase."""
    sessions = []
    for session in range(1, task.n_sessions + 1):
        table = virtual_schedule(task, number, session, seed)
        if model is None or not (table["phase"] == "staircase").any():
            sessions.append(Trials.from_table(table, task.choices))
        else:
            rng = derive_rng(seed, virtual_id(number), session, "staircase")
            sessions.append(simulate_session(task, model, table, rng))
    return [session.unanswered() for session in sessions]


def n_main_trials(sessions: list[Trials]) -> int:
    """Count the trials of the main phase."""
    return sum(int((session["phase"] == "main").sum()) for session in sessions)


def shortened(sessions: list[Trials], n_trials: int) -> list[Trials]:
    """Keep `n_trials` of the main phase in all, from the start of every block in proportion.

    Practice and staircases stay whole, so that a shorter experiment is no worse calibrated.
    """
    if n_trials >= n_main_trials(sessions):
        return sessions
    progress = []
    for session in sessions:
        blocks = pd.Series(session["block"]).groupby([session["phase"], session["block"]])
        within = (blocks.cumcount() + 0.5) / blocks.transform("size")
        progress.append(np.where(session["phase"] == "main", within, np.inf))
    joined = np.concatenate(progress)
    kept = np.isinf(joined)
    kept[np.argsort(joined, kind="stable")[:n_trials]] = True
    parts = np.split(kept, np.cumsum([len(session) for session in sessions])[:-1])
    return [session.take(rows) for session, rows in zip(sessions, parts, strict=True) if rows.any()]
