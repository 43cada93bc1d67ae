"""What a task's timeline says about each trial's EEG: its code, its response and its flicker."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from yoked.core.design import example_session
from yoked.core.events import Event, event_onsets
from yoked.core.labels import level_label, level_labels
from yoked.core.outcomes import as_finished
from yoked.core.task import Contrast, Task, response_times
from yoked.core.trials import Trial, recorded
from yoked.eeg.arrays import Mask
from yoked.eeg.measures.definitions import is_response
from yoked.support.errors import YokedError
from yoked.support.names import unknown_name


class TrialTiming(NamedTuple):
    """One trial's times, in seconds from the onset of the event that EEG locks to."""

    code: int | None
    start_s: float
    """The trial's first event."""
    opens_s: float
    """The first response window."""
    flicker_s: float
    """NaN if nothing flickers."""
    flicker_end_s: float
    rates_hz: tuple[float, ...]


def trial_timing(
    events: Sequence[Event], response_time: float | Mapping[str | bool, float] | None = None
) -> TrialTiming:
    """Read a trial's timeline, given its response times as `event_onsets` takes them.

    >>> target = Event("target", 1.0, trigger=21, opens_response=True, locks_eeg=True)
    >>> trial_timing([Event("cue", 0.5), target])[:3]
    (21, -0.5, 0.0)
    """
    lock = next((place for place, event in enumerate(events) if event.locks_eeg), None)
    if lock is None:
        raise YokedError("No event of the task's timeline has locks_eeg=True. Mark one.")
    onsets = event_onsets(events, response_time)
    onsets = [onset - onsets[lock] for onset in onsets]
    opens = next((t for t, event in zip(onsets, events, strict=False) if event.opens_response), 0.0)
    rates = [_rates_hz(event) for event in events]
    first = last = lock if rates[lock] else next((i for i, hz in enumerate(rates) if hz), lock)
    while first > 0 and rates[first - 1] == rates[last]:
        first -= 1
    while last + 1 < len(events) and rates[last + 1] == rates[first]:
        last += 1
    start, end = (onsets[first], onsets[last + 1]) if rates[first] else (np.nan, np.nan)
    return TrialTiming(events[lock].trigger, onsets[0], opens, start, end, rates[first])


def locked_event(task: Task) -> str:
    """Name the event that a task locks EEG to."""
    try:
        trial = example_session(task).row(-1)
        return next(event.name for event in task.timeline(trial) if event.locks_eeg)
    except (YokedError, KeyError, StopIteration):  # as for a task that is only a table
        return "event"


def lock_times(task: Task, trials: Sequence[Trial], locked_to: str) -> pd.DataFrame:
    """Time an event or a response on each trial, from the event that the task locks EEG to.

    Returns `time_s`, which is NaN where it did not occur, and an event's trigger `code`.
    """
    rows = []
    known: dict[str, None] = {}
    found: Iterator[tuple[float, int | None]]
    response = locked_to.partition(":")[2] or next(iter(task.all_responses))
    if is_response(locked_to) and response not in task.all_responses:
        raise unknown_name("response in locked_to", response, task.all_responses)
    for trial in (as_finished(task, each) for each in trials):
        times = response_times(task, trial)
        events = [*task.timeline(trial), *task.feedback(trial, recorded(trial, "choice", None))]
        start_s = trial_timing(events, times).start_s
        onsets = [start_s + onset for onset in event_onsets(events, times)]
        known |= dict.fromkeys(event.name for event in events)
        if is_response(locked_to):
            opening = (
                (True, response) if response == next(iter(task.all_responses)) else (response,)
            )
            found = (
                (onset + times[response], None)
                for onset, event in zip(onsets, events, strict=False)
                if event.opens_response in opening
            )
        else:
            pairs = zip(onsets, events, strict=False)
            found = ((onset, event.trigger) for onset, event in pairs if event.name == locked_to)
        rows.append(next(found, (np.nan, None)))
    if not is_response(locked_to) and locked_to not in known:
        raise unknown_name("event in locked_to", locked_to, [*known, "response"])
    return pd.DataFrame(rows, columns=["time_s", "code"])


def _rates_hz(event: Event) -> tuple[float, ...]:
    periods = {stimulus.update_s for stimulus in event.stimuli}
    return tuple(sorted(1 / period for period in periods if period))


def eeg_contrast(task: Task) -> Contrast | None:
    """Return the task's planned test of EEG, with its levels spelled as `level_labels` does."""
    if not (contrast := task.eeg_contrast or task.contrast):
        return None
    return replace(contrast, level=level_label(contrast.level), versus=level_label(contrast.versus))


def is_correct(task: Task, trials: pd.DataFrame) -> pd.Series | None:
    """Mark the trials whose choice was the right answer. None if they have no right answers."""
    if not task.choices or not {"choice", "answer"} <= set(trials):
        return None
    if trials["answer"].isna().all():
        return None
    return trials["choice"].astype("str") == trials["answer"].astype("str")


def among_correct(task: Task, trials: pd.DataFrame) -> tuple[Contrast, pd.Series] | None:
    """Return the planned contrast among correct trials, and its column, which errors lack.

    None if nothing is right or wrong, or a level holds only errors, as where errors are the point.
    """
    contrast, correct = eeg_contrast(task), is_correct(task, trials)
    if contrast is None or correct is None or contrast.column not in trials:
        return None
    labels = trials[contrast.column]
    has_correct = correct.groupby(level_labels(labels)).any()
    if not has_correct.filter([contrast.level, contrast.versus]).all():
        return None
    return replace(contrast, column=f"{contrast.column}_correct"), labels.where(correct)


def is_surprising(task: Task, trials: pd.DataFrame) -> Mask:
    """Mark the trials on which simulations lower alpha and raise theta.

    These are the first level of `eeg_contrast` or, failing that, the harder level of `contrast`:
    the first of one of response time, and otherwise the second.
    """
    contrast = eeg_contrast(task)
    if contrast is None or contrast.column not in trials:
        return np.zeros(len(trials), bool)
    is_first = task.eeg_contrast or contrast.measure == "response_time"
    side = contrast.level if is_first else contrast.versus
    return (level_labels(trials[contrast.column]) == side).to_numpy(bool)
