"""What a session asks of the rig and the participant, read from its timelines alone."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from yoked.core.events import Elements, Event, Image, Sound, Text, event_onsets
from yoked.core.guards import is_built_in
from yoked.core.task import Task, possible_choices
from yoked.core.trials import Trial
from yoked.support.errors import YokedError

FLASH_LIMIT_HZ = 3
"""Guidelines on photosensitive epilepsy begin at three flashes a second."""
_N_TRIALS_MEASURED = 24
_STERADIANS_PER_SQUARE_DEGREE = math.radians(1) ** 2


@dataclass(frozen=True)
class Needs:
    """The demands of one session."""

    periods: tuple[float, ...]
    """Every update period, in seconds."""
    durations: dict[float, str]
    """Every duration that a response cannot cut short, with an event that has it."""
    flashes: bool
    """Whether the screen changes often enough to call for photosensitivity screening."""
    flashing_area_sr: float
    """The largest area that updating stimuli cover at once, overlaps counted twice."""
    reach_deg: tuple[float, float]
    """How far stimuli extend from the centre, horizontally and vertically."""
    has_sound: bool
    matched_colors: tuple[tuple[float, ...], ...]
    """The colours that are to be equally luminous."""


def needs_of(task: Task, trials: Sequence[Trial]) -> Needs:
    """Work out what these trials need."""
    periods, matched, durations = set(), set(), {}
    flashes = has_sound = False
    for trial in trials:
        events = trial_events(task, trial)
        flashes = flashes or _changes_rapidly(events)
        for event in events:
            if not event.ends_on_response:
                durations[event.duration] = event.name
            has_sound |= any(isinstance(stimulus, Sound) for stimulus in event.stimuli)
            for shown in _fields(event):
                periods.add(shown.period)
                if isinstance(shown, Elements) and shown.match_luminance:
                    matched.add(tuple(shown.color))
    updating = sorted(period for period in periods if period is not None)
    if updating and updating[0] <= 0:
        raise YokedError(f"A stimulus of '{task.name}' has a period of {updating[0]:g} seconds.")
    # In yoked's own tasks, one trial reaches as far as another.
    some = trials[:: math.ceil(len(trials) / _N_TRIALS_MEASURED)] if is_built_in(task) else trials
    sizes = np.max([_size(event) for trial in some for event in trial_events(task, trial)], axis=0)
    return Needs(
        periods=tuple(updating),
        durations=durations,
        flashes=flashes or any(period <= 1 / FLASH_LIMIT_HZ for period in updating),
        flashing_area_sr=float(sizes[2]) * _STERADIANS_PER_SQUARE_DEGREE,
        reach_deg=(float(sizes[0]), float(sizes[1])),
        has_sound=has_sound,
        matched_colors=tuple(sorted(matched)),
    )


def trial_events(task: Task, trial: Trial) -> list[Event]:
    """Return a trial's timeline, followed by its feedback for every possible response."""
    timeline = list(task.timeline(trial))
    if not any(event.opens_response for event in timeline):
        raise YokedError(f"No event of '{task.name}' has opens_response, so nobody could answer.")
    return timeline + [
        event for choice in possible_choices(task) for event in task.feedback(trial, choice)
    ]


def _fields(event: Event) -> Iterator[Elements | Image]:
    return (each for each in event.stimuli if isinstance(each, Elements | Image))


def _changes_rapidly(events: Sequence[Event]) -> bool:
    """Catch a stream of brief still events. A flash is two changes: on, and off again."""
    onsets, n = event_onsets(events)[:-1], 2 * FLASH_LIMIT_HZ
    return any(later - first <= 1 for first, later in zip(onsets, onsets[n:], strict=False))


def _size(event: Event) -> tuple[float, float, float]:
    """Return an event's reach across and upwards, and the area that it updates."""
    reach, area = np.zeros(2), 0.0
    for text in (each for each in event.stimuli if isinstance(each, Text)):
        reach = np.maximum(reach, np.abs(text.position_deg) + text.height_deg / 2)
    for shown in _fields(event):
        if isinstance(shown, Image):
            centres, margin = np.array([shown.position_deg]), np.divide(shown.size_deg, 2)
        else:
            centres = np.asarray(shown.place(0).positions_deg)
            margin = np.full(2, max(shown.size_deg) / 2)
        reach = np.maximum(reach, np.abs(centres).max(axis=0, initial=0) + margin)
        if shown.period is not None:
            area += len(centres) * math.prod(shown.size_deg)
    return reach[0], reach[1], area
