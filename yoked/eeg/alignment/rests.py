"""A task's rests, which belong to no trial, placed in a recording by their own triggers."""

import numpy as np
import pandas as pd

from yoked.core.events import Event
from yoked.core.task import Task
from yoked.eeg.result import note

_SHORTEST_S = 6.0
"""A shorter event of a rest is an announcement."""


def rest_events(
    task: Task, trials: pd.DataFrame, triggers: pd.DataFrame, delay_s: float
) -> pd.DataFrame:
    """Return each event's `onset`, `duration` and `trial_type`. The triggers' codes are numbers."""
    rests = [(e.trigger, e.name, e.duration) for e in _designed(task, trials) if e.trigger]
    known = pd.DataFrame(list(set(rests)), columns=["code", "trial_type", "duration"])
    # A code that several kinds of event send does not say which one it was.
    found = triggers.merge(known.drop_duplicates("code", keep=False), on="code")
    return found.assign(onset=found["time_s"] + delay_s)[["onset", "duration", "trial_type"]]


def rest_spans(
    task: Task, trials: pd.DataFrame, triggers: pd.DataFrame
) -> dict[str, list[tuple[float, float]]]:
    """Return the start and end of each rest, by its event's name, and note any that is amiss."""
    events = _designed(task, trials)
    designed = pd.Series([e.name for e in events if e.duration >= _SHORTEST_S])
    if designed.empty:
        return {}
    triggers = triggers[triggers["code"].str.fullmatch(r"[0-9]{1,5}")].astype({"code": int})
    found = rest_events(task, trials, triggers, 0)
    # The next trigger ends a rest that was cut short.
    times_s = np.append(triggers["time_s"], np.inf)
    next_s = times_s[np.searchsorted(times_s, found["onset"] + 1)]
    found["end"] = np.minimum(found["onset"] + found["duration"], next_s)
    trial_codes = set(task.triggers.values()) - {e.trigger for e in events}
    trials_s = triggers.loc[triggers["code"].isin(trial_codes), "time_s"]
    spans = {}
    for name, n_designed in designed.value_counts(sort=False).items():
        own = found[found["trial_type"] == name]
        # A session that stopped in a rest shows it again, with no trial in between.
        is_repeated = np.diff(np.searchsorted(trials_s, own["onset"]), append=np.nan) == 0
        own = own.drop(own.index[is_repeated][: max(0, len(own) - n_designed)])
        if len(own) != n_designed:
            note(
                f"The rest '{name}' was found {len(own)} times, and the design has {n_designed}. "
                "A rest is found by a trigger that no other kind of event sends."
            )
        if len(own):
            spans[str(name)] = list(zip(own["onset"], own["end"], strict=True))
    return spans


def _designed(task: Task, trials: pd.DataFrame) -> list[Event]:
    blocks = [*trials.get("block", pd.Series([1])).unique(), None]
    return [event for block in blocks for event in task.rest_before(block)]
