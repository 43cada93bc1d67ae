"""When everything would have happened, had a virtual participant sat through a session."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from yoked.core.events import event_onsets
from yoked.core.task import Task
from yoked.core.triggers import block_code, counter_code, response_code
from yoked.eeg.alignment.timing import is_surprising, trial_timing

_BREAK_S = 3.0


class SessionLog(NamedTuple):
    """Times on the task's clock."""

    trials: pd.DataFrame
    """Has `trial`, `block`, `onset_s`, `response_time`, `is_surprising` and the `TrialTiming`."""
    triggers: pd.DataFrame
    """Has `time_s` and `code`."""
    end_s: float


def log_session(task: Task, trials: pd.DataFrame, rng: np.random.Generator) -> SessionLog:
    """Play a session's timelines one after another, with the triggers that the lab would send.

    A model with no clock gets response times drawn around 0.65 s, whatever the condition.
    """
    rows, sent, now_s, previous_block = [], [], 0.0, None
    for trial in trials.to_dict("records"):
        choice = None if pd.isna(trial.get("choice")) else trial["choice"]
        events = list(task.timeline(trial))
        response_time = trial.get("response_time", np.nan)
        if choice is None or choice == task.withheld:
            response_time = np.nan
        elif np.isnan(response_time):
            whole = trial_timing(events)
            open_s = whole.start_s + event_onsets(events)[-1] - whole.opens_s
            response_time = min(rng.lognormal(np.log(0.65), 0.25), 0.95 * open_s)
        block = trial.get("block", 1)
        if block != previous_block:
            previous_block = block
            now_s += _BREAK_S
            sent.append((now_s - 0.1, block_code(int(block))))
        sent.append((now_s - 0.05, counter_code(trial["trial"])))
        timeline = trial_timing(events, response_time)
        events += task.feedback(trial, choice)
        onsets, onset_s = event_onsets(events, response_time), now_s - timeline.start_s
        sent += [(now_s + t, e.trigger) for t, e in zip(onsets, events, strict=False) if e.trigger]
        if np.isfinite(response_time):
            code = response_code(task.choices.index(str(choice)))
            sent.append((onset_s + timeline.opens_s + response_time + 0.02, code))
        timing = {"onset_s": onset_s, "response_time": response_time}
        rows.append({"trial": trial["trial"], "block": block} | timing | timeline._asdict())
        now_s += onsets[-1] + 0.05
    logged = pd.DataFrame(rows).assign(is_surprising=is_surprising(task, trials))
    return SessionLog(logged, pd.DataFrame(sorted(sent), columns=["time_s", "code"]), now_s)
