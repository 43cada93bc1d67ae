"""What one trial must be like for the lab to present it, found by rendering it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoked.core.contracts.promises import located, require
from yoked.core.events import Event, event_onsets, is_still
from yoked.core.outcomes import as_ended
from yoked.core.stimuli.kind import HALF_A_FRAME_S, Stimulus, require_positive
from yoked.core.stimuli.sounds import CHECKED_RATE_HZ
from yoked.core.task import Task, possible_choices
from yoked.core.trials import Trial

Rendered = tuple[Stimulus, NDArray[np.float64]]


def render_trial(
    task: Task, trial: Trial, *, all_images: bool, all_placements: bool
) -> Iterator[Rendered]:
    """Check a trial with each of its endings, and yield what its stimuli render.

    Of updating stimuli it takes the first and the last update, unless asked for all.
    """
    timeline = _events(task.timeline(trial), "timeline")
    endings = [
        _events(task.feedback(as_ended(task, trial, choice), choice), "feedback")
        for choice in possible_choices(task)
    ]
    names = list(task.all_responses)
    opened = [event.opens_response for event in timeline if event.opens_response]
    require(
        [each if isinstance(each, str) else names[0] for each in opened] == names,
        f"One event must open each response, in order: {', '.join(names)}."
        if len(names) > 1
        else "One event must open the response.",
    )
    seconds: dict[int, float] = {}
    for ending in endings:
        require(not any(e.opens_response for e in ending), "Feedback cannot open the response.")
        locks = [event for event in (*timeline, *ending) if event.locks_eeg]
        require(len(locks) <= 1, "At most one event may lock EEG.")
        require(all(e.trigger for e in locks), "The event that locks EEG needs a trigger.")
    events = [*timeline, *(event for ending in endings for event in ending)]
    yield from _render(task, events, seconds, all_images=all_images, all_placements=all_placements)
    if seconds:
        for ending in endings:
            _check_sounds_end(timeline, ending, seconds)


def render_rest(task: Task, events: Sequence[Event]) -> Iterator[Rendered]:
    """Check the events of a rest, and yield what their stimuli render."""
    seconds: dict[int, float] = {}
    yield from _render(task, events, seconds, all_images=True, all_placements=False)
    _check_sounds_end(events, [], seconds)


def _render(
    task: Task,
    events: Sequence[Event],
    seconds: dict[int, float],
    *,
    all_images: bool,
    all_placements: bool,
) -> Iterator[Rendered]:
    """Yield what events render, noting in `seconds` how long each one's sound lasts."""
    for event in events:
        with located(f"the event '{event.name}'"):
            _check_event(task, event)
            for stimulus in event.stimuli:
                every = all_images if stimulus.is_recorded else all_placements
                for values in stimulus.renderings(event.duration, every=every):
                    if not stimulus.is_seen:
                        length = len(values) / CHECKED_RATE_HZ
                        seconds[id(event)] = max(seconds.get(id(event), 0), length)
                    yield stimulus, values


def _events(given: Any, method: str) -> Sequence[Event]:
    is_list = isinstance(given, Sequence) and all(isinstance(each, Event) for each in given)
    require(is_list, f"{method} must return a list of Events.")
    return given


def _check_event(task: Task, event: Event) -> None:
    require_positive(event.duration, "Its duration")
    is_declared = event.trigger is None or (
        isinstance(event.trigger, int | np.integer) and event.trigger in task.triggers.values()
    )
    require(is_declared, f"It sends {event.trigger!r}, which is not among the task's triggers.")
    require(
        isinstance(event.stimuli, Sequence) and all(isinstance(x, Stimulus) for x in event.stimuli),
        "It must show a tuple of stimuli, such as yk.Text. One alone needs a comma: (stimulus,).",
    )


def _check_sounds_end(
    timeline: Sequence[Event], ending: Sequence[Event], seconds: dict[int, float]
) -> None:
    """The speaker holds one buffer, and loading the next one stops it.

    A buffer begins with the timeline, with the feedback, and after an event that a response ends.
    The next trial's is loaded as soon as the last event of the feedback is up, if that is still.
    """
    events = [*timeline, *ending]
    starts = {0, len(timeline), *(i + 1 for i, e in enumerate(events) if e.ends_on_response)}
    loaded_at = {
        i: max(s for s in starts if s <= i) for i, e in enumerate(events) if id(e) in seconds
    }
    end = len(events)
    if ending and 0 in loaded_at.values() and is_still(ending[-1]):
        end -= 1
    for index, loaded in loaded_at.items():
        event = events[index]
        stop = min((each for each in loaded_at.values() if each > loaded), default=end)
        # A sound may be cut by a response only where its own event says so.
        onsets = event_onsets(timeline, None if event.ends_on_response else 0)
        onsets += [onsets[-1] + onset for onset in event_onsets(ending)[1:]]
        room = onsets[stop] - onsets[index]
        require(
            seconds[id(event)] <= room + HALF_A_FRAME_S,
            f"The sound of '{event.name}' lasts {seconds[id(event)]:.3g} s, but the next "
            f"{'trial' if stop == end else 'sound'} can cut it short after {room:.3g} s. Make "
            "that event as long as its sound.",
        )
