"""A trial's timeline: events, and the few kinds of stimulus that they can show.

Stimuli hold functions, not arrays, so a timeline costs nothing to build for those who need only
its timing. Positions and sizes are in degrees of visual angle from the centre, y upwards.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Color = tuple[float, float, float]
"""Red, green and blue, each from 0 to 1."""

WHITE: Color = (1.0, 1.0, 1.0)


class Placement(NamedTuple):
    """Where the elements of a field are during one update."""

    positions_deg: NDArray[np.floating]
    """Shape (elements, 2)."""
    angles_deg: NDArray[np.floating]
    """Of each element's long axis, anticlockwise from horizontal."""
    depths: NDArray[np.floating] | None = None
    """Where elements overlap, within a field or between fields, the higher value is on top."""


@dataclass(frozen=True)
class Elements:
    """A field of identical bars or ellipses. ``place(k)`` gives the k-th update of the event."""

    place: Callable[[int], Placement]
    _: KW_ONLY
    size_deg: tuple[float, float]
    """Length and width."""
    color: Color = WHITE
    shape: Literal["bar", "ellipse"] = "bar"
    period: float | None = None
    """Seconds between updates; None for a still field."""
    match_luminance: bool = False
    """Fields that set this are dimmed to the darkest among them, from the rig's readings."""


@dataclass(frozen=True)
class Image:
    """A picture. ``render(k)`` gives the k-th update: (rows, columns, 3) from 0 to 1, top first."""

    render: Callable[[int], NDArray[np.floating]]
    _: KW_ONLY
    size_deg: tuple[float, float]
    position_deg: tuple[float, float] = (0.0, 0.0)
    period: float | None = None


@dataclass(frozen=True)
class Text:
    """Words on the screen. A study can translate them by their English text."""

    text: str
    _: KW_ONLY
    height_deg: float = 0.8
    position_deg: tuple[float, float] = (0.0, 0.0)
    color: Color = WHITE


@dataclass(frozen=True)
class Sound:
    """A sound that starts with its event. ``render(rate_hz)`` gives mono samples within ±1."""

    render: Callable[[int], NDArray[np.floating]]


Stimulus = Elements | Image | Text | Sound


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
    return not any(isinstance(x, Sound) or getattr(x, "period", None) for x in event.stimuli)


def _centre(update: int) -> Placement:
    return Placement(np.zeros((1, 2)), np.zeros(1))


FIXATION = Elements(_centre, size_deg=(0.2, 0.2), shape="ellipse")
