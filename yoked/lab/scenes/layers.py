"""From stimuli in degrees to layers in pixels, which the window and the preview both draw.

Pixels count from the centre, y upwards. Points are complex numbers, so turning is one product.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import PIL.Image
from numpy.typing import ArrayLike, NDArray

from yoked.core.events import Event
from yoked.core.stimuli.kind import WHITE, Color, Modulation, Placement, Point, Stimulus
from yoked.lab.needs import Needs
from yoked.lab.rig import Rig
from yoked.lab.scenes.contrast import ContrastScale
from yoked.lab.scenes.luminance import Levels, match_colors, to_levels
from yoked.lab.scenes.surfaces import Field, Patch, surfaces
from yoked.lab.wording import Wording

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
    """An image in RGB or RGBA, top row first."""

    levels: NDArray[np.uint8]
    centre: complex
    size: tuple[float, float]


class Label(NamedTuple):
    """Centred text."""

    text: str
    centre: complex
    height: float
    color: Color


Layer = Quads | Picture | Label | Field
Scene = tuple[Layer, ...]


def n_frames(seconds: float, rate_hz: float) -> int:
    """Return how many frames something lasts."""
    return max(1, round(seconds * rate_hz))


def updates_by_frame(event: Event, rate_hz: float) -> list[tuple[float, ...]]:
    """Return, for each frame, which update each stimulus is at, then the time if any drifts."""
    total = n_frames(event.duration, rate_hz)
    holds = [n_frames(x.update_s, rate_hz) if x.update_s else total for x in event.stimuli]
    updates = [tuple(frame // hold for hold in holds) for frame in range(total)]
    if any(each.drift_hz for stimulus in event.stimuli for each in stimulus.modulations):
        return [(*at, frame / rate_hz) for frame, at in enumerate(updates)]
    return [*updates]


@dataclass(frozen=True)
class Canvas:
    """A flat screen, seen from straight in front of its centre."""

    size_px: tuple[int, int]
    distance_px: float
    matched: Mapping[tuple[float, ...], Levels] = field(default_factory=dict)
    translations: Mapping[str, str] = field(default_factory=dict)
    photodiode: str = "none"
    photodiode_px: int = 0
    scale: ContrastScale = field(default_factory=ContrastScale)

    @property
    def px_per_deg(self) -> float:
        """At the centre of the screen."""
        return self.distance_px * math.radians(1)

    @property
    def reach_deg(self) -> tuple[float, float]:
        """How far the screen extends from its centre, horizontally and vertically."""
        across, up = (math.degrees(math.atan(px / 2 / self.distance_px)) for px in self.size_px)
        return across, up

    def scenes(self, event: Event, updates: Sequence[tuple[float, ...]]) -> Iterator[Scene]:
        """Yield what an event shows at each combination of updates, building each update once."""
        patch = self.patch(lit=event.locks_eeg)
        return ((*scene, *patch) for scene in self._drawn(event.stimuli, updates))

    def still(self, *stimuli: Stimulus) -> Scene:
        """Return stimuli as they begin. Shapes are cheap enough to make anew on every frame."""
        (scene,) = self._drawn(stimuli, [(0,) * len(stimuli)])
        return scene

    def to_pixels(self, position_deg: Point) -> complex:
        """Return where a position lies on the screen."""
        return complex(self._points([position_deg])[0])

    def to_degrees(self, point: complex) -> Point:
        """Return the position of a point of the screen."""
        eccentricity = math.degrees(math.atan(abs(point) / self.distance_px))
        position = point * eccentricity / max(abs(point), 1e-9)
        return position.real, position.imag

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

    def stamp(
        self, shape: str, size_deg: Point, placement: Placement, color: Color, *, matched: bool
    ) -> Quads:
        """Draw one bar or ellipse at many places."""
        positions, angles, depths = placement
        outline = _outline(shape, *map(self._length, size_deg))
        turns = np.radians(np.asarray(angles, np.float32))
        turned = (np.cos(turns) + 1j * np.sin(turns))[:, None] * outline.ravel()
        corners = (self._points(positions)[:, None] + turned).reshape(-1, 4)
        levels = self.matched.get(tuple(color)) if matched else None
        colors = np.full(corners.shape, _packed(levels or _levels(tuple(color))))
        return Quads(corners, colors, None if depths is None else np.repeat(depths, len(outline)))

    def fill(self, quads_deg: NDArray[np.complex64], position_deg: Point, color: Color) -> Quads:
        """Fill quadrilaterals. Corners lie at their tangents too, so a ring meets dots on it."""
        offsets = self._points(quads_deg.reshape(-1, 1).view(np.float32)).reshape(-1, 4)
        corners = (offsets + self.to_pixels(position_deg)).astype(np.complex64)
        return Quads(corners, np.full(corners.shape, _packed(_levels(tuple(color)))))

    def write(self, text: str, height_deg: float, position_deg: Point, color: Color) -> Label:
        """Write centred words, in the study's language."""
        text = self.translations.get(text, text)
        return Label(text, self.to_pixels(position_deg), self._length(height_deg), color)

    def paste(
        self, levels: NDArray[np.uint8], size_deg: Point, position_deg: Point, *, smooth: bool
    ) -> Picture:
        """Show an image. A smooth one is resampled here, to fall exactly on the screen's pixels."""
        centre = self.to_pixels(position_deg)
        width, height = map(self._length, size_deg)
        if not smooth:
            return Picture(levels, centre, (width, height))
        size = max(round(width), 1), max(round(height), 1)
        resampled = PIL.Image.fromarray(levels).resize(size, PIL.Image.Resampling.LANCZOS)
        corner = centre + (complex(*self.size_px) - complex(*size)) / 2
        centre += complex(round(corner.real), round(corner.imag)) - corner
        return Picture(np.asarray(resampled), centre, size)

    def modulate(self, pattern: Modulation, update: int) -> Patch:
        """Place a grating or noise."""
        centre = self.to_pixels(pattern.position_deg) + complex(*self.size_px) / 2
        return Patch(pattern, update, centre, self.px_per_deg, self.size_px)

    def _drawn(
        self, stimuli: Sequence[Stimulus], updates: Sequence[tuple[float, ...]]
    ) -> Iterator[Scene]:
        shown = [index for index, each in enumerate(stimuli) if each.is_seen]
        draw = functools.cache(lambda index, update: stimuli[index].draw(self, update))
        add = functools.lru_cache(len(stimuli))(lambda patches: surfaces(patches, self.scale))
        for at in updates:
            seconds = at[-1] if len(at) > len(stimuli) else 0.0
            drawn: list[Any] = [draw(index, at[index]) for index in shown]
            layers: list[Layer] = []
            for are_patches, run in itertools.groupby(drawn, _is_patch):
                layers += [Field(x, seconds) for x in add(tuple(run))] if are_patches else run
            yield tuple(_interleaved(layers))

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
    photodiode = screen.photodiode, screen.photodiode_px
    scale = ContrastScale(needs.background, rig.luminance)
    return Canvas(size_px, distance_px, matched, wording.translations, *photodiode, scale)


def _is_patch(layer: Any) -> bool:
    return isinstance(layer, Patch)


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
