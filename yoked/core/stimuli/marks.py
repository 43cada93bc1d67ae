"""Words, and fields of bars or dots."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from yoked.core.stimuli.kind import (
    WHITE,
    Color,
    Extent,
    Layer,
    Painter,
    Placement,
    Stimulus,
    box_extent,
    require,
    require_color,
    require_position,
    require_positive,
    require_size,
)


@dataclass(frozen=True)
class Elements(Stimulus):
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

    hashed_fields = ("size_deg", "color", "shape", "period", "match_luminance")

    @property
    def update_s(self) -> float | None:
        return self.period

    @property
    def matched_colors(self) -> tuple[tuple[float, ...], ...]:
        return (tuple(self.color),) if self.match_luminance else ()

    def extent(self) -> Extent:
        centres = np.asarray(self.place(0).positions_deg)
        across, up = np.abs(centres).max(axis=0, initial=0) + max(self.size_deg) / 2
        return Extent((across, up), len(centres) * math.prod(self.size_deg))

    def check(self) -> None:
        require_color(self.color)
        require_size(self.size_deg)
        require_positive(self.period, "period", or_none=True)
        require(self.shape in ("bar", "ellipse"), 'shape must be "bar" or "ellipse".')

    def rendered(self, update: int) -> NDArray[np.float64]:
        placement = self.place(update)
        require(hasattr(placement, "positions_deg"), "place must return a Placement.")
        positions, angles, depths = placement
        require(
            np.shape(positions)[1:] == (2,),
            f"positions_deg must have shape (elements, 2), not {np.shape(positions)}.",
        )
        each = (len(positions),)
        require(np.shape(angles) in (each, (1,)), "angles_deg must have a value an element.")
        require(depths is None or np.shape(depths) == each, "depths must have a value an element.")
        values = np.concatenate([np.ravel(positions), angles], dtype=float)
        require(np.isfinite(values).all(), "It has positions or angles that are not finite.")
        return values

    def draw(self, painter: Painter[Layer], update: int) -> Layer:
        return painter.stamp(
            self.shape, self.size_deg, self.place(update), self.color, matched=self.match_luminance
        )


@dataclass(frozen=True)
class Text(Stimulus):
    """Words on the screen. A study can translate them by their English text."""

    text: str
    _: KW_ONLY
    height_deg: float = 0.8
    position_deg: tuple[float, float] = (0.0, 0.0)
    color: Color = WHITE

    hashed_fields = ("text", "height_deg", "position_deg", "color")

    def extent(self) -> Extent:
        return box_extent(self.position_deg, (self.height_deg, self.height_deg))

    def check(self) -> None:
        require_color(self.color)
        require_position(self.position_deg)
        require(isinstance(self.text, str), f"Text needs a string, not {self.text!r}.")
        require_positive(self.height_deg, "height_deg")

    def draw(self, painter: Painter[Layer], update: int) -> Layer:
        return painter.write(self.text, self.height_deg, self.position_deg, self.color)


def _centre(update: int) -> Placement:
    return Placement(np.zeros((1, 2)), np.zeros(1))


FIXATION = Elements(_centre, size_deg=(0.2, 0.2), shape="ellipse")
