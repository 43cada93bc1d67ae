"""When everything would have happened, had a virtual participant sat through a session."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from yoked.core.events import Event, event_onsets
from yoked.core.outcomes import as_finished
from yoked.core.task import Task, response_code, response_times
from yoked.core.trials import Trial, recorded
from yoked.core.triggers import block_code, counter_code
from yoked.eeg.alignment.timing import is_surprising, lock_times, trial_timing
from yoked.eeg.measures.definitions import Measure
from yoked.eeg.settings import DEFAULTS, EegSettings
from yoked.eeg.simulation.effects import Effect
from yoked.support.results import shows

_BREAK_S = 3.0


@shows("end_s", "trials", "triggers")
class SessionLog(NamedTuple):
    """Times on the task's clock."""

    trials: pd.DataFrame
    """Has `trial`, `block`, `onset_s`, response times, `is_surprising` and the `TrialTiming`."""
    triggers: pd.DataFrame
    """Has `time_s` and `code`."""
    end_s: float
    effects: tuple[Effect, ...] = ()
    """One for each measure that states an `effect`."""


def log_session(
    task: Task, trials: pd.DataFrame, rng: np.random.Generator, settings: EegSettings = DEFAULTS
) -> SessionLog:
    """Play a session's timelines one after another, with the triggers that the lab would send.

    A model with no clock gets response times drawn around 0.65 s, whatever the condition. The
    trials of a stream follow one another with no gap. `settings` may add measures to the task's.
    """
    sent: list[tuple[float, int]] = []
    rows, finished, now_s, previous_block = [], [], 0.0, None
    for scheduled in trials.to_dict("records"):
        events = list(task.timeline(scheduled))
        trial = as_finished(task, scheduled | _times(task, scheduled, events, rng))
        times = response_times(task, trial)
        finished.append(trial)
        block = trial.get("block", 1)
        if block != previous_block:
            previous_block = block
            now_s = _rest(task.rest_before(block), now_s, sent)
            now_s += _BREAK_S
            sent.append((now_s - 0.1, block_code(int(block))))
        sent.append((now_s - 0.05, counter_code(trial["trial"])))
        timeline = trial_timing(events, times)
        windows = _windows(task, events)
        events += (ending := task.feedback(trial, trial.get("choice")))
        onsets, onset_s = event_onsets(events, times), now_s - timeline.start_s
        sent += [(now_s + t, e.trigger) for t, e in zip(onsets, events, strict=False) if e.trigger]
        for name, window in windows.items():
            if np.isfinite(times[name]):
                answered_s = now_s + onsets[window.start] + times[name]
                sent.append((answered_s + 0.02, response_code(task, name, trial[name])))
        timing = {"onset_s": onset_s} | {c: times[name] for name, c in task.time_columns.items()}
        rows.append({"trial": trial["trial"], "block": block} | timing | timeline._asdict())
        is_stream = not (ending or events[-1].ends_on_response or task.responses)
        now_s += onsets[-1] + (0 if is_stream else 0.05)
    now_s = _rest(task.rest_before(None), now_s, sent)
    logged = pd.DataFrame(rows).assign(is_surprising=is_surprising(task, trials))
    measures = settings.for_task(task).measured.values()
    effects = tuple(_effect(task, each, trials, finished) for each in measures if each.effect)
    triggers = pd.DataFrame(sorted(sent), columns=["time_s", "code"])
    return SessionLog(logged, triggers, now_s, effects)


def _effect(
    task: Task, measure: Measure, trials: pd.DataFrame, finished: Sequence[Trial]
) -> Effect:
    """Place an effect on the surprising trials or, if it is lateralised, on all."""
    delays_s = np.zeros(len(trials))
    if measure.locked_to:
        delays_s = lock_times(task, finished, measure.locked_to)["time_s"].to_numpy(float)
    if measure.side_column:
        return Effect(measure, delays_s, measure.is_left(trials).to_numpy())
    return Effect(measure, np.where(is_surprising(task, trials), delays_s, np.nan), None)


def _rest(events: Sequence[Event], now_s: float, sent: list[tuple[float, int]]) -> float:
    """Add the triggers of a rest to those sent, and return when it ends."""
    if not events:
        return now_s
    onsets = [now_s + _BREAK_S + onset for onset in event_onsets(events)]
    sent += [(t, e.trigger) for t, e in zip(onsets, events, strict=False) if e.trigger]
    return onsets[-1]


def _windows(task: Task, events: Sequence[Event]) -> dict[str, slice]:
    """Return the events during which each response can be given."""
    opens = [place for place, event in enumerate(events) if event.opens_response] or [0]
    spans = map(slice, opens, [*opens[1:], len(events)])
    return dict(zip(task.all_responses, spans, strict=False))


def _times(
    task: Task, trial: Trial, events: Sequence[Event], rng: np.random.Generator
) -> dict[str, float]:
    """Return the time of each response that was given, drawing those that the trial lacks."""
    times = dict.fromkeys(task.time_columns.values(), np.nan)
    for name, window in _windows(task, events).items():
        if recorded(trial, name, None) in (None, task.withheld):
            continue
        column = task.time_columns[name]
        if (time := recorded(trial, column, None)) is None:
            open_s = sum(event.duration for event in events[window])
            time = min(rng.lognormal(np.log(0.65), 0.25), 0.95 * open_s)
        times[column] = time
    return times
