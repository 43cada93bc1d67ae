"""A trial's timeline: events, which show and play stimuli."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from yoked.core.stimuli.kind import Stimulus


@dataclass(frozen=True)
class Event:
    """One part of a trial.

    Parameters
    ----------
    name
        What the event is called in the journal and in exported tables.
    duration
        In seconds; the longest it can last, if a response ends it.
    stimuli
        Shown or played throughout.
    trigger
        The code sent on its first frame.
    opens_response
        True for the task's first response, or the name of one. Its time counts from this onset,
        and its window stays open until another opens or the timeline ends.
    ends_on_response
        A response cuts it short.
    locks_eeg
        EEG epochs are cut around its onset. It must have a trigger.
    """

    name: str
    duration: float
    stimuli: tuple[Stimulus, ...] = ()
    _: KW_ONLY
    trigger: int | None = None
    opens_response: bool | str = False
    ends_on_response: bool = False
    locks_eeg: bool = False


def event_onsets(
    events: Sequence[Event], response_time: float | Mapping[str | bool, float] | None = None
) -> list[float]:
    """Return each event's onset in seconds from the first, followed by the end of the last.

    `response_time` is that of the first window, or each window's by its `opens_response`.

    >>> wait = Event("wait", 2.0, opens_response=True, ends_on_response=True)
    >>> event_onsets([Event("cue", 0.5), wait], response_time=0.25)
    [0.0, 0.5, 0.75]
    """
    if not isinstance(response_time, Mapping):
        first = next((event.opens_response for event in events if event.opens_response), True)
        response_time = {first: np.nan if response_time is None else response_time}
    onsets, responded_at = [0.0], np.inf
    for event in events:
        start = onsets[-1]
        if event.opens_response:
            time = response_time.get(event.opens_response, np.nan)
            responded_at = start + time if np.isfinite(time) else np.inf
        end = start + event.duration
        onsets.append(max(start, min(end, responded_at)) if event.ends_on_response else end)
    return onsets


def is_still(event: Event) -> bool:
    """Say whether an event is silent, and shows the same on every frame."""
    return all(each.is_seen and not each.flicker_hz for each in event.stimuli)


def is_heard(event: Event) -> bool:
    """Say whether an event has a sound, and so follows its trigger by the sound's delay."""
    return not all(each.is_seen for each in event.stimuli)
