"""What every kind of stimulus can do, and what it may ask of a screen.

Stimuli hold functions and names, not arrays, so a timeline costs nothing to build for those who
need only its timing. Positions and sizes are in degrees of visual angle from the centre, y upwards.
"""

import math
from collections.abc import Iterator, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from yoked.support.errors import YokedError

Color = tuple[float, float, float]
"""Red, green and blue, each from 0 to 1."""
Point = tuple[float, float]

WHITE: Color = (1.0, 1.0, 1.0)
HALF_A_FRAME_S = 1 / 120

Layer = TypeVar("Layer", covariant=True)


class Placement(NamedTuple):
    """Where the elements of a field are during one update."""

    positions_deg: NDArray[np.floating]
    """Shape (elements, 2)."""
    angles_deg: NDArray[np.floating]
    """Of each element's long axis, anticlockwise from horizontal."""
    depths: NDArray[np.floating] | None = None
    """Where elements overlap, within a field or between fields, the higher value is on top."""


class Modulation(Protocol):
    """Light that varies round the background's, within a box."""

    @property
    def position_deg(self) -> Point:
        """The centre of the box."""

    @property
    def box_deg(self) -> Point:
        """Its width and height."""

    @property
    def drift_hz(self) -> float:
        """How fast the phase moves."""

    def covers(self, x: NDArray[Any], y: NDArray[Any]) -> NDArray[np.bool_]:
        """Say which points, in degrees from the centre, belong to it."""

    def envelope(self, x: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
        """Return the most that it can differ from the background there, as a share of it."""

    def carrier(self, x: NDArray[Any], y: NDArray[Any], update: int) -> NDArray[Any]:
        """Return values whose real part, times the envelope, is the local contrast at time 0."""


class Painter(Protocol[Layer]):
    """The five things that a screen can draw."""

    def stamp(
        self, shape: str, size_deg: Point, placement: Placement, color: Color, *, matched: bool
    ) -> Layer:
        """Draw one bar or ellipse at many places."""

    def fill(self, quads_deg: NDArray[np.complex64], position_deg: Point, color: Color) -> Layer:
        """Fill quadrilaterals, whose corners count from a position."""

    def write(self, text: str, height_deg: float, position_deg: Point, color: Color) -> Layer:
        """Write centred words."""

    def paste(
        self, levels: NDArray[np.uint8], size_deg: Point, position_deg: Point, *, smooth: bool
    ) -> Layer:
        """Show RGB or RGBA, from 0 to 255. Unless `smooth`, enlarged pixels stay square."""

    def modulate(self, pattern: Modulation, update: int) -> Layer:
        """Vary the background's luminance."""


class Extent(NamedTuple):
    """How much of the screen a stimulus takes."""

    reach_deg: Point = (0.0, 0.0)
    """From the centre, horizontally and vertically."""
    area_deg2: float = 0.0


class Stimulus:
    """Something that an event shows or plays. Each method's default is to do nothing."""

    hashed_fields: ClassVar[tuple[str, ...]] = ()
    """Stored journals hold hashes of these. Never add to them: a later field enters where set."""
    unhashed_fields: ClassVar[tuple[str, ...]] = ()
    """Those that differ between computers."""
    is_seen: ClassVar[bool] = True
    is_recorded: ClassVar[bool] = False
    """Whether it is made of pixels or samples, of which a session keeps a fingerprint."""

    @property
    def update_s(self) -> float | None:
        """Seconds between updates, which must be whole frames; None if it has none."""
        return None

    @property
    def flicker_hz(self) -> float:
        """How often a point of it can flash; 0 if it is still."""
        return 1 / self.update_s if self.update_s else 0.0

    @property
    def matched_colors(self) -> tuple[tuple[float, ...], ...]:
        """Its colours that are to be as luminous as the others that ask for it."""
        return ()

    @property
    def modulations(self) -> tuple[Modulation, ...]:
        """Its parts that have a contrast, and so need a calibrated screen."""
        return ()

    @property
    def finest_cpd(self) -> float:
        """The highest spatial frequency that the screen's pixels must resolve."""
        return 0.0

    @property
    def files(self) -> dict[str, Path]:
        """The files that it reads, by names that are the same on any computer."""
        return {}

    def extent(self) -> Extent:
        """Measure it."""
        return Extent()

    def check(self) -> None:
        """Raise if a field is wrong."""

    def rendered(self, update: int) -> NDArray[np.float64]:
        """Check one update, and return the numbers that its function or file gave."""
        return np.zeros(0)

    def renderings(self, duration: float, *, every: bool) -> Iterator[NDArray[np.float64]]:
        """Check it, and yield every update of an event, or only the first and the last."""
        self.check()
        last = 0
        if period := self.update_s:
            last = max(math.ceil((duration - min(period / 2, HALF_A_FRAME_S)) / period) - 1, 0)
        return map(self.rendered, range(last + 1) if every else sorted({0, last}))

    def draw(self, painter: Painter[Layer], update: int) -> Layer:
        """Return what a stimulus that is seen looks like during one update."""
        raise NotImplementedError

    def samples(self, rate_hz: int) -> NDArray[np.float64] | None:
        """Return its sound, as one row or as (samples, 2); None if it is silent."""
        return None


def box_extent(position_deg: Point, size_deg: Point) -> Extent:
    """Measure an upright rectangle."""
    across, up = np.abs(position_deg) + np.divide(size_deg, 2)
    return Extent((across, up), math.prod(size_deg))


def as_pair(size: float | Sequence[float]) -> Point:
    """Read one number as both width and height."""
    width, height = np.broadcast_to(size, 2).tolist()
    return width, height


def require(holds: object, problem: str) -> None:
    """Refuse a stimulus for this problem unless the condition holds."""
    if not holds:
        raise YokedError(problem)


def require_color(color: Any, name: str = "color") -> None:
    """Refuse anything but a colour."""
    is_color = np.shape(color) == (3,) and all(is_number(x) and 0 <= x <= 1 for x in color)
    require(is_color, f"{name} must be red, green and blue, each from 0 to 1, not {color}.")


def require_position(position: Any) -> None:
    """Refuse anything but a point."""
    is_point = np.shape(position) == (2,) and np.isfinite(position).all()
    require(is_point, f"position_deg must be two numbers, not {position}.")


def require_size(size: Any, *, or_one: bool = False) -> None:
    """Refuse anything but a width and a height, or one number for both where that is allowed."""
    pair = (size, size) if or_one and is_number(size) else size
    is_size = np.shape(pair) == (2,) and all(is_number(x) and 0 <= x < 180 for x in pair)
    how_many = "one or two" if or_one else "two"
    require(is_size, f"size_deg must be {how_many} numbers of degrees, not {size}.")


def require_positive(value: Any, name: str, *, or_none: bool = False) -> None:
    """Refuse anything but a number above 0."""
    is_allowed = or_none if value is None else is_number(value) and value > 0
    require(is_allowed, f"{name} must be above 0, not {value!r}.")


def require_numbers(stimulus: Stimulus, *names: str) -> None:
    """Refuse fields that are not finite numbers."""
    for name in names:
        value = getattr(stimulus, name)
        require(is_number(value), f"{name} must be a number, not {value!r}.")


def is_number(value: object) -> bool:
    """Say whether this is one finite number."""
    return isinstance(value, Real) and math.isfinite(value)
