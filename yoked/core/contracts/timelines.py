"""What one trial must be like for the lab to present it, found by rendering it."""

import math
from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoked.core.contracts.promises import located, require
from yoked.core.events import Elements, Event, Image, Sound, Stimulus, Text, event_onsets, is_still
from yoked.core.outcomes import as_ended
from yoked.core.task import Task, possible_choices
from yoked.core.trials import Trial

_RATE_HZ = 48_000
_HALF_A_FRAME_S = 1 / 120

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
    for event in (*timeline, *(event for ending in endings for event in ending)):
        with located(f"the event '{event.name}'"):
            _check_event(task, event)
            for stimulus in event.stimuli:
                every = all_images if isinstance(stimulus, Image) else all_placements
                for values in _render(stimulus, event.duration, every=every):
                    if isinstance(stimulus, Sound):
                        seconds[id(event)] = max(seconds.get(id(event), 0), len(values) / _RATE_HZ)
                    yield stimulus, values
    if seconds:
        for ending in endings:
            _check_sounds_end(timeline, ending, seconds)


def require_color(color: Any, name: str) -> None:
    """End a check unless this is a colour."""
    is_color = np.shape(color) == (3,) and all(0 <= level <= 1 for level in color)
    require(is_color, f"{name} must be red, green and blue, each from 0 to 1, not {color}.")


def _events(given: Any, method: str) -> Sequence[Event]:
    is_list = isinstance(given, Sequence) and all(isinstance(each, Event) for each in given)
    require(is_list, f"{method} must return a list of Events.")
    return given


def _check_event(task: Task, event: Event) -> None:
    require(_is_positive(event.duration), f"Its duration must be above 0, not {event.duration!r}.")
    is_declared = event.trigger is None or (
        isinstance(event.trigger, int | np.integer) and event.trigger in task.triggers.values()
    )
    require(is_declared, f"It sends {event.trigger!r}, which is not among the task's triggers.")
    require(
        isinstance(event.stimuli, Sequence) and all(isinstance(x, Stimulus) for x in event.stimuli),
        "Its stimuli must be a tuple of Elements, Image, Text or Sound. One alone needs a comma: "
        "(stimulus,).",
    )


def _render(stimulus: Stimulus, duration: float, *, every: bool) -> Iterator[NDArray[np.float64]]:
    if isinstance(stimulus, Sound):
        yield _samples(stimulus)
        return
    if not isinstance(stimulus, Image):
        require_color(stimulus.color, "color")
    if not isinstance(stimulus, Elements):
        position = stimulus.position_deg
        is_point = np.shape(position) == (2,) and np.isfinite(position).all()
        require(is_point, f"position_deg must be two numbers, not {position}.")
    if isinstance(stimulus, Text):
        require(isinstance(stimulus.text, str), f"Text needs a string, not {stimulus.text!r}.")
        require(_is_positive(stimulus.height_deg), "height_deg must be above 0.")
        return
    size, period = stimulus.size_deg, stimulus.period
    is_size = np.shape(size) == (2,) and all(0 <= length < 180 for length in size)
    require(is_size, f"size_deg must be two numbers of degrees, not {size}.")
    require(period is None or _is_positive(period), f"period must be above 0, not {period}.")
    last = 0
    if period:
        last = max(math.ceil((duration - min(period / 2, _HALF_A_FRAME_S)) / period) - 1, 0)
    for update in range(last + 1) if every else sorted({0, last}):
        yield (
            _pixels(stimulus, update) if isinstance(stimulus, Image) else _places(stimulus, update)
        )


def _samples(sound: Sound) -> NDArray[np.float64]:
    samples = np.asarray(sound.render(_RATE_HZ), float)
    require(
        samples.ndim == 1 and samples.size,
        f"A Sound must render one row of samples, not shape {samples.shape}. For stereo, take the "
        "mean of the two channels.",
    )
    require(np.isfinite(samples).all(), "The sound has samples that are not numbers.")
    peak = np.abs(samples).max()
    require(peak <= 1, f"The sound would clip: it reaches {peak:.4g}, and must stay within ±1.")
    return samples


def _pixels(image: Image, update: int) -> NDArray[np.float64]:
    pixels = np.asarray(image.render(update))
    require(
        pixels.shape[2:] == (3,) and pixels.size,
        f"An Image must render (rows, columns, 3) values, not shape {pixels.shape}. Convert it to "
        "RGB: blend any transparency with the background, and repeat a grey level three times.",
    )
    low, high = pixels.min(), pixels.max()
    require(
        0 <= low <= high <= 1,
        f"An Image's values must be from 0 to 1, not from {low:.4g} to {high:.4g}.",
    )
    return pixels.astype(float, copy=False)


def _places(elements: Elements, update: int) -> NDArray[np.float64]:
    require(elements.shape in ("bar", "ellipse"), 'shape must be "bar" or "ellipse".')
    placement = elements.place(update)
    require(hasattr(placement, "positions_deg"), "place must return a Placement.")
    positions, angles, depths = placement
    require(
        np.shape(positions)[1:] == (2,),
        f"positions_deg must have shape (elements, 2), not {np.shape(positions)}.",
    )
    each = (len(positions),)
    is_shared = np.shape(angles) == (1,)
    require(np.shape(angles) == each or is_shared, "angles_deg must have a value an element.")
    require(depths is None or np.shape(depths) == each, "depths must have a value an element.")
    values = np.concatenate([np.ravel(positions), angles], dtype=float)
    require(np.isfinite(values).all(), "It has positions or angles that are not finite.")
    return values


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
            seconds[id(event)] <= room + _HALF_A_FRAME_S,
            f"The sound of '{event.name}' lasts {seconds[id(event)]:.3g} s, but the next "
            f"{'trial' if stop == end else 'sound'} can cut it short after {room:.3g} s. Make "
            "that event as long as its sound.",
        )


def _is_positive(value: object) -> bool:
    return isinstance(value, Real) and 0 < float(value) < math.inf
