"""What a session asks of the rig and the participant, read from its timelines alone."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from yoked.core.contracts.sessions import extreme_trials
from yoked.core.events import Event, event_onsets
from yoked.core.guards import is_built_in
from yoked.core.outcomes import as_ended
from yoked.core.stimuli.kind import Color, Modulation, Stimulus
from yoked.core.task import Task, possible_choices, rests_of
from yoked.core.trials import Trial
from yoked.lab.controls import shown_timeline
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
    background: Color
    peak_contrast: float | None
    """The highest that gratings and noise reach together; None if there are none."""
    drift_hz: float
    """The fastest drift."""
    finest_cpd: float
    """The highest spatial frequency."""


def needs_of(task: Task, trials: Sequence[Trial]) -> Needs:
    """Work out what these trials need."""
    durations: dict[float, str] = {}
    stimuli: list[Stimulus] = []
    peaks: list[float] = []
    flashes = False
    rests = rests_of(task, list(dict.fromkeys(trial.get("block", 1) for trial in trials))).values()
    for events in itertools.chain((trial_events(task, trial) for trial in trials), rests):
        flashes = flashes or _changes_rapidly(events)
        durations |= {event.duration: event.name for event in events if not event.ends_on_response}
        stimuli += [stimulus for event in events for stimulus in event.stimuli]
        peaks += _peak_contrasts(events)
    if not _endings(task, trials[0]):
        flashes = flashes or _stream_changes_rapidly(task, trials)
    periods = {each.update_s for each in stimuli}
    if peaks:  # a staircase can take a contrast or a frequency beyond any in the schedule
        events = [event for trial in extreme_trials(task) for event in task.timeline(trial)]
        stimuli += [stimulus for event in events for stimulus in event.stimuli]
        peaks += _peak_contrasts(events)
    updating = sorted(period for period in periods if period is not None)
    if updating and updating[0] <= 0:
        raise YokedError(f"A stimulus of '{task.name}' has a period of {updating[0]:g} seconds.")
    # In yoked's own tasks, one trial reaches as far as another.
    some = trials[:: math.ceil(len(trials) / _N_TRIALS_MEASURED)] if is_built_in(task) else trials
    shown = [*([*shown_timeline(task, x), *_endings(task, x)] for x in some), *rests]
    sizes = np.max([_size(event) for events in shown for event in events], axis=0)
    return Needs(
        periods=tuple(updating),
        durations=durations,
        flashes=flashes or any(each.flicker_hz >= FLASH_LIMIT_HZ for each in stimuli),
        flashing_area_sr=float(sizes[2]) * _STERADIANS_PER_SQUARE_DEGREE,
        reach_deg=(float(sizes[0]), float(sizes[1])),
        has_sound=not all(each.is_seen for each in stimuli),
        matched_colors=tuple(sorted({color for each in stimuli for color in each.matched_colors})),
        background=task.background,
        peak_contrast=max(0.0, *peaks) if peaks else None,
        drift_hz=max([0.0, *(abs(x.drift_hz) for each in stimuli for x in each.modulations)]),
        finest_cpd=max([0.0, *(each.finest_cpd for each in stimuli)]),
    )


def trial_events(task: Task, trial: Trial) -> list[Event]:
    """Return a trial's timeline, followed by its feedback for every possible response."""
    timeline = list(task.timeline(trial))
    if not any(event.opens_response for event in timeline):
        raise YokedError(f"No event of '{task.name}' has opens_response, so nobody could answer.")
    return timeline + _endings(task, trial)


def _endings(task: Task, trial: Trial) -> list[Event]:
    endings = (task.feedback(as_ended(task, trial, x), x) for x in possible_choices(task))
    return [event for ending in endings for event in ending]


def _peak_contrasts(events: Sequence[Event]) -> Iterator[float]:
    """Yield the highest contrast of each run of patterns, which add where they overlap."""
    for event in events:
        seen = (each.modulations for each in event.stimuli if each.is_seen)
        for _, run in itertools.groupby(seen, bool):
            patterns = [pattern for each in run for pattern in each]
            yield from (_peak_within(pattern, patterns) for pattern in patterns)


def _peak_within(pattern: Modulation, patterns: Sequence[Modulation]) -> float:
    steps = np.linspace(-0.5, 0.5, 65) if len(patterns) > 1 else np.zeros(1)
    x = pattern.position_deg[0] + pattern.box_deg[0] * steps
    y = pattern.position_deg[1] + pattern.box_deg[1] * steps[:, None]
    parts = [each.envelope(x - each.position_deg[0], y - each.position_deg[1]) for each in patterns]
    return float(np.sum(parts, axis=0).max())


def _changes_rapidly(events: Sequence[Event]) -> bool:
    """Catch a stream of brief still events. A flash is two changes: on, and off again."""
    onsets, n = event_onsets(events)[:-1], 2 * FLASH_LIMIT_HZ
    return any(later - first <= 1 for first, later in zip(onsets, onsets[n:], strict=False))


def _stream_changes_rapidly(task: Task, trials: Sequence[Trial]) -> bool:
    """With no feedback between them, brief trials flash too, unless only their sounds differ."""
    events = [event for trial in trials for event in task.timeline(trial)]
    looks = itertools.groupby(events, lambda e: repr([x for x in e.stimuli if x.is_seen]))
    return _changes_rapidly([Event("look", sum(e.duration for e in run)) for _, run in looks])


def _size(event: Event) -> tuple[float, float, float]:
    """Return an event's reach across and upwards, and the area that it updates."""
    reach, area = np.zeros(2), 0.0
    for stimulus in event.stimuli:
        extent = stimulus.extent()
        reach = np.maximum(reach, extent.reach_deg)
        if stimulus.flicker_hz:
            area += extent.area_deg2
    return reach[0], reach[1], area
