"""Matching colours in luminance, from photometer readings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yoked.lab.rig import LuminanceSettings

Levels = tuple[int, ...]
"""Red, green and blue as sent to the screen, each from 0 to 255."""

TYPICAL_GAMMA = 2.2


def to_levels(color: ArrayLike) -> NDArray[np.uint8]:
    """Turn values from 0 to 1 into the screen's levels."""
    return np.rint(255 * np.clip(color, 0, 1)).astype(np.uint8)


def luminance(readings: LuminanceSettings, levels: ArrayLike) -> NDArray[np.float64]:
    """Return the luminance in cd/m² of colours, given along the last axis."""
    total = np.zeros(np.shape(levels)[:-1])
    for primary, measured in enumerate(np.array(readings.readings)):
        # Undoing a typical gamma leaves a nearly straight line, so few readings are enough.
        straight = (measured - measured[0]) ** (1 / TYPICAL_GAMMA)
        between = np.interp(np.asarray(levels)[..., primary], readings.levels, straight)
        total += between**TYPICAL_GAMMA + measured[0] / 3
    return total


def match_colors(
    colors: Sequence[tuple[float, ...]], readings: LuminanceSettings
) -> dict[tuple[float, ...], Levels]:
    """Dim each colour to the luminance of the darkest. With no readings, nothing is matched."""
    if not colors or not readings.levels:
        return {}
    darkest = luminance(readings, to_levels(colors)).min()
    matched = {}
    for color in colors:
        dimmed = to_levels(np.outer(np.linspace(1, 0, 1024), color))
        matched[color] = tuple(dimmed[np.abs(luminance(readings, dimmed) - darkest).argmin()])
    return matched


def describe_match(
    colors: Sequence[tuple[float, ...]], readings: LuminanceSettings
) -> dict[str, Any] | None:
    """Return what a journal records of the match; None for a task that asks for none."""
    if not colors:
        return None
    matched = match_colors(colors, readings)
    shown = [
        {"color": color, "levels": levels, "cd_m2": round(float(luminance(readings, levels)), 3)}
        for color, levels in matched.items()
    ]
    return {"calibrated": bool(matched), "measured": readings.measured, "colors": shown}
