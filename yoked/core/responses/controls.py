"""How a person gives a response: what is drawn for it, and what a key or a click stands for."""

import cmath
import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from yoked.core.stimuli.images import Image
from yoked.core.stimuli.kind import Color, Point, Stimulus
from yoked.core.stimuli.marks import Text
from yoked.core.stimuli.shapes import Shape
from yoked.support.errors import YokedError

Colors = Callable[[NDArray[np.float64]], NDArray[np.float64]]
"""Turns values into rows of red, green and blue, each from 0 to 1."""
Action = str | Point
"""A key's name, or the place of a click in degrees."""
_Trial = Mapping[str, Any]

_LINE_DEG = 0.06
_LETTER_DEG = 0.5
_BUTTON_HEIGHT_DEG, _BUTTON_GAP_DEG, _BUTTONS_A_ROW = 1.4, 0.4, 6
_SLIDER_MARGIN_DEG, _MOST_TICKS = 1.0, 21
_RING_DEG, _RING_PX, _N_HUES = 1.0, 512, 3600


class Control(ABC):
    """A way to respond. `ink` is a colour that shows on the background."""

    uses_mouse: ClassVar[bool] = True
    hint: ClassVar[str]
    """The line of ``instructions.toml`` that explains it."""

    @property
    def keys(self) -> Mapping[str, Any]:
        """The value that each of its keys stands for."""
        return {}

    @abstractmethod
    def read(self, action: Action, trial: _Trial) -> Any:
        """Return the value that a key or a click gives, or None if it gives none."""

    @abstractmethod
    def action(self, value: Any, trial: _Trial) -> Action | None:
        """Return the key or the click that gives a value, or None if none does."""

    def stimuli(self, trial: _Trial, ink: Color) -> Iterator[Stimulus]:
        """Yield what is shown while its window is open."""
        yield from ()

    def marker(self, value: Any, trial: _Trial, ink: Color) -> Iterator[Stimulus]:
        """Yield what shows the value under the pointer."""
        yield from ()


@dataclass(frozen=True)
class Keys(Control):
    """Keys to press, with the value that each stands for."""

    values: Mapping[str, Any]

    uses_mouse, hint = False, "key"

    @property
    def keys(self) -> Mapping[str, Any]:
        return self.values

    def read(self, action: Action, trial: _Trial) -> Any:
        return self.values.get(action) if isinstance(action, str) else None

    def action(self, value: Any, trial: _Trial) -> Action | None:
        return next((key for key, each in self.values.items() if each == value), None)


@dataclass(frozen=True)
class Buttons(Control):
    """Rows of buttons to click, with the value that each label stands for."""

    values: Mapping[str, Any]
    position_deg: Point = (0.0, -4.0)
    """The middle of the first row."""

    hint = "click_button"

    def read(self, action: Action, trial: _Trial) -> Any:
        if isinstance(action, str):
            return None
        (x, y), (width, height) = action, self._size
        for label, (across, up) in self._centres.items():
            if abs(x - across) <= width / 2 and abs(y - up) <= height / 2:
                return self.values[label]
        return None

    def action(self, value: Any, trial: _Trial) -> Action | None:
        return next(
            (at for label, at in self._centres.items() if self.values[label] == value), None
        )

    def stimuli(self, trial: _Trial, ink: Color) -> Iterator[Stimulus]:
        for label, at in self._centres.items():
            yield self._box(at, ink, _LINE_DEG)
            yield Text(label, height_deg=_LETTER_DEG, position_deg=at, color=ink)

    def marker(self, value: Any, trial: _Trial, ink: Color) -> Iterator[Stimulus]:
        for label, at in self._centres.items():
            if self.values[label] == value:
                yield self._box(at, ink, 3 * _LINE_DEG)

    def _box(self, at: Point, ink: Color, line_deg: float) -> Shape:
        return Shape(
            "rectangle", size_deg=self._size, position_deg=at, color=ink, line_deg=line_deg
        )

    @functools.cached_property
    def _size(self) -> Point:
        return 0.6 * _LETTER_DEG * max(map(len, self.values)) + 1.2, _BUTTON_HEIGHT_DEG

    @functools.cached_property
    def _centres(self) -> dict[str, Point]:
        (x, y), centres = self.position_deg, {}
        across, down = (length + _BUTTON_GAP_DEG for length in self._size)
        for index, label in enumerate(self.values):
            row, place = divmod(index, _BUTTONS_A_ROW)
            n_in_row = min(_BUTTONS_A_ROW, len(self.values) - row * _BUTTONS_A_ROW)
            centres[label] = (x + (place - (n_in_row - 1) / 2) * across, y - row * down)
        return centres


@dataclass(frozen=True)
class Slider(Control):
    """A line to click, from `low` on the left to `high`, with labels spread evenly along it.

    >>> [Slider(1, 5, step=1).read((x, -4.2), {}) for x in (-6.5, 0.4, 2.0, 9.0)]
    [1, 3, 4, None]
    """

    low: float
    high: float
    step: float | None = None
    labels: tuple[str, ...] = ()
    length_deg: float = 12.0
    position_deg: Point = (0.0, -4.0)

    hint = "click_line"

    def read(self, action: Action, trial: _Trial) -> Any:
        if isinstance(action, str):
            return None
        across, up = action[0] - self.position_deg[0], action[1] - self.position_deg[1]
        if max(abs(across) - self.length_deg / 2, abs(up)) > _SLIDER_MARGIN_DEG:
            return None
        above_low = min(max(across / self.length_deg + 0.5, 0.0), 1.0) * (self.high - self.low)
        if self.step:
            above_low = round(above_low / self.step) * self.step
        return min(self.low + above_low, self.high)

    def action(self, value: Any, trial: _Trial) -> Point:
        return self._at((value - self.low) / (self.high - self.low))

    def stimuli(self, trial: _Trial, ink: Color) -> Iterator[Stimulus]:
        yield Shape(
            "rectangle",
            size_deg=(self.length_deg, _LINE_DEG),
            position_deg=self.position_deg,
            color=ink,
        )
        n_ticks = round((self.high - self.low) / self.step) + 1 if self.step else 2
        for share in np.linspace(0, 1, n_ticks if n_ticks <= _MOST_TICKS else 2).tolist():
            at = self._at(share)
            yield Shape("rectangle", size_deg=(_LINE_DEG, 0.5), position_deg=at, color=ink)
        labels = self.labels or (f"{self.low:g}", f"{self.high:g}")
        shares = np.linspace(0, 1, len(labels)).tolist() if len(labels) > 1 else [0.5]
        for label, share in zip(labels, shares, strict=True):
            x, y = self._at(share)
            yield Text(label, height_deg=_LETTER_DEG, position_deg=(x, y - 0.9), color=ink)

    def marker(self, value: Any, trial: _Trial, ink: Color) -> Iterator[Stimulus]:
        yield Shape("disc", size_deg=0.5, position_deg=self.action(value, trial), color=ink)

    def _at(self, share: float) -> Point:
        return self.position_deg[0] + (share - 0.5) * self.length_deg, self.position_deg[1]


@dataclass(frozen=True)
class Wheel(Control):
    """A ring to click. Values grow anticlockwise from the right, by a degree a degree.

    >>> Wheel(360, 6.0, rotation="turn").read((0.0, -6.0), {"turn": 30})
    240.0
    """

    period: float
    radius_deg: float
    colors: Colors | None = None
    rotation: str | None = None
    """A column that turns the wheel anticlockwise by so many degrees on each trial."""

    hint = "click_ring"

    def read(self, action: Action, trial: _Trial) -> Any:
        if isinstance(action, str) or not 0.75 <= math.hypot(*action) / self.radius_deg <= 1.5:
            return None
        angle = math.degrees(math.atan2(action[1], action[0])) - self._turn(trial)
        return round(angle % 360 % self.period, 6) % self.period

    def action(self, value: Any, trial: _Trial) -> Point:
        return _polar(self.radius_deg, value % self.period + self._turn(trial))

    def stimuli(self, trial: _Trial, ink: Color) -> Iterator[Stimulus]:
        if self.colors is None:
            yield Shape("ring", size_deg=2 * self.radius_deg, color=ink, line_deg=2 * _LINE_DEG)
        else:
            self._colors(np.linspace(0, self.period, 36, endpoint=False))  # refuses bad ones early
            across = 2 * self.radius_deg + _RING_DEG
            render = functools.partial(self._ring, self._turn(trial))
            yield Image(render, size_deg=(across, across))

    def marker(self, value: Any, trial: _Trial, ink: Color) -> Iterator[Stimulus]:
        color = ink if self.colors is None else tuple(self._colors(np.array([value]))[0].tolist())
        for angle in np.arange(value, 360, self.period).tolist():
            at = _polar(self.radius_deg, angle + self._turn(trial))
            yield Shape("disc", size_deg=_RING_DEG + 0.3, position_deg=at, color=ink)
            yield Shape("disc", size_deg=_RING_DEG + 0.1, position_deg=at, color=color)

    def _turn(self, trial: _Trial) -> float:
        if self.rotation is not None and self.rotation not in trial:
            raise YokedError(f"A wheel is turned by '{self.rotation}', which the schedule lacks.")
        return 0.0 if self.rotation is None else float(trial[self.rotation])

    def _colors(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        assert self.colors
        colors = np.asarray(self.colors(values), float)
        if colors.shape != (len(values), 3) or not 0 <= colors.min() <= colors.max() <= 1:
            raise YokedError("A wheel's colors must give red, green and blue from 0 to 1 a value.")
        return colors

    def _ring(self, turn: float, update: int) -> NDArray[np.floating]:
        angles = (np.arange(_N_HUES) + 0.5) * (360 / _N_HUES)
        hues = self._colors((angles - turn) % 360 % self.period).astype(np.float32)
        hue_index, opacity = _ring_pixels(self.radius_deg)
        return np.dstack([hues[hue_index], opacity])


def _polar(radius: float, degrees: float) -> Point:
    point = cmath.rect(radius, math.radians(degrees))
    return point.real, point.imag


@functools.lru_cache(4)
def _ring_pixels(radius_deg: float) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Return the hue and the opacity of each pixel of a ring's picture."""
    pixel_deg = (2 * radius_deg + _RING_DEG) / _RING_PX
    line = (np.arange(_RING_PX) - (_RING_PX - 1) / 2) * pixel_deg
    points = line - 1j * line[:, None]
    inside_px = (_RING_DEG / 2 - np.abs(np.abs(points) - radius_deg)) / pixel_deg
    hue_index = np.floor(np.angle(points) / (2 * np.pi) * _N_HUES).astype(np.intp) % _N_HUES
    return hue_index, (inside_px + 0.5).clip(0, 1).astype(np.float32)
