"""What a task's timeline says about each trial's EEG: its code, its response and its flicker."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from yoked.core.events import Event, event_onsets
from yoked.core.task import Contrast, Task
from yoked.eeg.arrays import Mask
from yoked.support.errors import YokedError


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


def _rates_hz(event: Event) -> tuple[float, ...]:
    periods = {stimulus.update_s for stimulus in event.stimuli}
    return tuple(sorted(1 / period for period in periods if period))


def eeg_contrast(task: Task) -> Contrast | None:
    """Return the task's planned test of EEG power."""
    return task.eeg_contrast or task.contrast


def is_surprising(task: Task, trials: pd.DataFrame) -> Mask:
    """Mark the trials on which simulations lower alpha and raise theta.

    These are the first level of `eeg_contrast` or, failing that, the second level of `contrast`,
    which is the harder one.
    """
    contrast = eeg_contrast(task)
    if contrast is None or contrast.column not in trials:
        return np.zeros(len(trials), bool)
    side = contrast.level if task.eeg_contrast else contrast.versus
    return (trials[contrast.column].astype("str") == side).to_numpy(bool)
