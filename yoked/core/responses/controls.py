"""How a person gives a response: plain declarations, which the lab presents."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Colors = Callable[[NDArray[np.float64]], NDArray[np.float64]]
"""Turns values into rows of red, green and blue, each from 0 to 1."""


@dataclass(frozen=True)
class Keys:
    """Keys to press, with the value that each stands for."""

    values: Mapping[str, Any]


@dataclass(frozen=True)
class Buttons:
    """A row of buttons to click, with the value that each label stands for."""

    values: Mapping[str, Any]
    position_deg: tuple[float, float] = (0.0, -4.0)


@dataclass(frozen=True)
class Slider:
    """A line to click, from `low` on the left to `high`, with labels spread evenly along it."""

    low: float
    high: float
    step: float | None = None
    labels: tuple[str, ...] = ()
    length_deg: float = 12.0
    position_deg: tuple[float, float] = (0.0, -4.0)


@dataclass(frozen=True)
class Wheel:
    """A ring to click. Values grow anticlockwise from the right, by a degree a degree."""

    period: float
    radius_deg: float
    colors: Colors | None = None
    rotation: str | None = None
    """A column that turns the wheel anticlockwise by so many degrees on each trial."""


Control = Keys | Buttons | Slider | Wheel
