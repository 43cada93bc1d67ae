"""From stimuli in degrees to layers in pixels, which the window and the preview both draw.

Pixels count from the centre, y upwards. Points are complex numbers, so turning is one product.
"""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yoked.core.events import WHITE, Color, Elements, Event, Image, Sound, Text
from yoked.lab.needs import Needs
from yoked.lab.rig import Rig
from yoked.lab.scenes.luminance import Levels, match_colors, to_levels
from yoked.lab.wording import Wording
from yoked.support.errors import YokedError

_OUTLINE_ERROR_PX = 0.1
_LETTERS_A_LINE = 70
_REHEARSAL_REACH_DEG = 13.0


class Quads(NamedTuple):
    """Filled quadrilaterals, drawn in order."""

    corners: NDArray[np.complex64]
    """Shape (quads, 4)."""
    colors: NDArray[np.uint32]
    """Of each corner: the bytes red, green, blue and opacity."""
    depths: NDArray[np.floating] | None = None


class Picture(NamedTuple):
    """An image, top row first."""

    levels: NDArray[np.uint8]
    centre: complex
    size: tuple[float, float]


class Label(NamedTuple):
    """Centred text."""

    text: str
    centre: complex
    height: float
    color: Color


Layer = Quads | Picture | Label
Scene = tuple[Layer, ...]


def n_frames(seconds: float, rate_hz: float) -> int:
    """Return how many frames something lasts."""
    return max(1, round(seconds * rate_hz))


def updates_by_frame(event: Event, rate_hz: float) -> list[tuple[int, ...]]:
    """Return, for each frame of an event, which update each of its stimuli is at."""
    total = n_frames(event.duration, rate_hz)
    periods = [getattr(stimulus, "period", None) for stimulus in event.stimuli]
    holds = [n_frames(period, rate_hz) if period else total for period in periods]
    return [tuple(frame // hold for hold in holds) for frame in range(total)]


@dataclass(frozen=True)
class Canvas:
    """A flat screen, seen from straight in front of its centre."""

    size_px: tuple[int, int]
    distance_px: float
    matched: Mapping[tuple[float, ...], Levels] = field(default_factory=dict)
    translations: Mapping[str, str] = field(default_factory=dict)
    photodiode: str = "none"
    photodiode_px: int = 0

    @property
    def reach_deg(self) -> tuple[float, float]:
        """How far the screen extends from its centre, horizontally and vertically."""
        across, up = (math.degrees(math.atan(px / 2 / self.distance_px)) for px in self.size_px)
        return across, up

    def scenes(self, event: Event, updates: Sequence[tuple[int, ...]]) -> Iterator[Scene]:
        """Yield what an event shows at each combination of updates, building each update once."""
        shown = [(i, each) for i, each in enumerate(event.stimuli) if not isinstance(each, Sound)]
        layer = functools.cache(lambda index, update: self._layer(event.stimuli[index], update))
        patch = self.patch(lit=event.locks_eeg)
        for at in updates:
            yield (*_interleaved([layer(index, at[index]) for index, _ in shown]), *patch)

    def patch(self, *, lit: bool) -> Scene:
        """Return the photodiode's square, if the rig has one."""
        if self.photodiode == "none":
            return ()
        across, up = ((px - self.photodiode_px) / 2 for px in self.size_px)
        centre = complex(
            across if "right" in self.photodiode else -across,
            up if "top" in self.photodiode else -up,
        )
        square = centre + _outline("bar", self.photodiode_px, self.photodiode_px)
        return (Quads(square, np.full((1, 4), _packed((255, 255, 255) if lit else (0, 0, 0)))),)

    def message(self, text: str, background: Color) -> Scene:
        """Return a screen of words, sized to the screen and not to the eye. Many words shrink."""
        n_lines = sum(len(line) // _LETTERS_A_LINE + 1 for line in text.splitlines())
        height = self.size_px[1] / max(34, 1.3 * n_lines)
        color = WHITE if np.mean(background) < 0.6 else (0.0, 0.0, 0.0)
        return (Label(text, 0j, height, color), *self.patch(lit=False))

    def _layer(self, stimulus: Elements | Image | Text | Sound, update: int) -> Layer:
        if isinstance(stimulus, Elements):
            return self._quads(stimulus, update)
        assert not isinstance(stimulus, Sound)
        centre = complex(self._points([stimulus.position_deg])[0])
        if isinstance(stimulus, Text):
            text = self.translations.get(stimulus.text, stimulus.text)
            return Label(text, centre, self._length(stimulus.height_deg), stimulus.color)
        pixels = np.asarray(stimulus.render(update))
        if pixels.shape[2:] != (3,) or not 0 <= pixels.min() <= pixels.max() <= 1:
            raise YokedError("An Image must render (rows, columns, 3) values from 0 to 1.")
        width, height = map(self._length, stimulus.size_deg)
        return Picture(to_levels(pixels), centre, (width, height))

    def _quads(self, elements: Elements, update: int) -> Quads:
        positions, angles, depths = elements.place(update)
        outline = _outline(elements.shape, *map(self._length, elements.size_deg))
        turns = np.radians(np.asarray(angles, np.float32))
        turned = (np.cos(turns) + 1j * np.sin(turns))[:, None] * outline.ravel()
        corners = (self._points(positions)[:, None] + turned).reshape(-1, 4)
        color = tuple(elements.color)
        levels = self.matched.get(color) if elements.match_luminance else None
        colors = np.full(corners.shape, _packed(levels or _levels(color)))
        return Quads(corners, colors, None if depths is None else np.repeat(depths, len(outline)))

    def _points(self, positions_deg: ArrayLike) -> NDArray[np.complex64]:
        """Project onto the flat screen, where an eccentricity lies at its tangent."""
        points = np.ascontiguousarray(positions_deg, np.float32).view(np.complex64)[:, 0]
        eccentricity = np.maximum(np.abs(points), 1e-9)
        return points * (self.distance_px * np.tan(np.radians(eccentricity)) / eccentricity)

    def _length(self, degrees: float) -> float:
        return 2 * self.distance_px * math.tan(math.radians(degrees) / 2)


def make_canvas(rig: Rig, needs: Needs, wording: Wording, size_px: tuple[int, int]) -> Canvas:
    """Scale degrees by the rig's geometry or, failing that, so that the stimuli fit."""
    screen = rig.screen
    if screen.distance_cm and screen.width_cm and not screen.missing:
        distance_px = screen.distance_cm * size_px[0] / screen.width_cm
    else:
        reach = min(max(_REHEARSAL_REACH_DEG, 1.05 * max(needs.reach_deg)), 80)
        distance_px = min(size_px) / 2 / math.tan(math.radians(reach))
    matched = match_colors(needs.matched_colors, rig.luminance)
    return Canvas(
        size_px, distance_px, matched, wording.translations, screen.photodiode, screen.photodiode_px
    )


def _interleaved(layers: list[Layer]) -> list[Layer]:
    """Merge the fields that have depths, in the first one's place, so none is always on top."""
    deep = {i: x for i, x in enumerate(layers) if isinstance(x, Quads) and x.depths is not None}
    if not deep:
        return layers
    corners, colors, depths = map(np.concatenate, zip(*deep.values(), strict=True))
    order = depths.argsort()
    merged, first = Quads(corners.take(order, axis=0), colors.take(order, axis=0)), min(deep)
    return [
        merged if i == first else x for i, x in enumerate(layers) if i == first or i not in deep
    ]


@functools.lru_cache(64)
def _outline(shape: str, length: float, width: float) -> NDArray[np.complex64]:
    """Return the quads of one element lying along x: one for a bar, a strip for an ellipse."""
    if shape == "bar":
        upper = np.array([1 + 1j, -1 + 1j])
    else:
        n_points = math.ceil(math.pi * math.sqrt(max(length, width) / 16 / _OUTLINE_ERROR_PX))
        upper = np.exp(1j * np.pi * (np.arange(n_points + 2) + 0.5) / (n_points + 2))
    upper = (upper.real * length + 1j * upper.imag * width) / 2
    lower = upper.conj()
    return np.column_stack([upper[:-1], upper[1:], lower[1:], lower[:-1]]).astype(np.complex64)


@functools.lru_cache(256)
def _levels(color: tuple[float, ...]) -> Levels:
    return tuple(to_levels(color).tolist())


@functools.lru_cache(256)
def _packed(levels: Levels) -> np.uint32:
    return np.array([*levels, 255], np.uint8).view(np.uint32)[0]
