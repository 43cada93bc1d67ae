"""A virtual participant's sessions at the design's length, or shortened."""

import numpy as np
import pandas as pd

from yoked.analysis.simulation.participants import (
    require_own_outcomes,
    virtual_id,
    virtual_schedule,
)
from yoked.core.guards import overrides
from yoked.core.model import Model
from yoked.core.outcomes import blank_outcome, to_answer
from yoked.core.responding import simulate_session
from yoked.core.task import Task
from yoked.core.trials import Trials, to_table
from yoked.support.seeds import derive_rng


def planned_sessions(task: Task, model: Model | None, number: int, seed: int) -> list[Trials]:
    """Draw every session of one participant, unanswered, after `model` has set any staircase.

    Trials that `next_trial` places depend on the responses, so `answered` places those.
    """
    sessions = []
    for session in range(1, task.n_sessions + 1):
        table = virtual_schedule(task, number, session, seed)
        if model is None or is_adaptive(task) or not (table["phase"] == "staircase").any():
            sessions.append(task.as_trials(table))
        else:
            rng = derive_rng(seed, virtual_id(number), session, "staircase")
            sessions.append(simulate_session(task, model, table, rng))
    return [to_answer(task, session) for session in sessions]


def is_adaptive(task: Task) -> bool:
    """Say whether any trial may follow from the responses before it."""
    return overrides(task, "next_trial")


def answered(task: Task, model: Model, session: Trials, rng: np.random.Generator) -> Trials:
    """Let a model do a planned session, earning its own outcomes and adaptive trials."""
    require_own_outcomes(task, model)
    if not is_adaptive(task):
        return session.with_responses(model.respond(task, session, rng))
    given = [*task.all_responses, *task.time_columns.values(), *blank_outcome(task)]
    return simulate_session(task, model, to_table([session]).drop(columns=given), rng)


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
