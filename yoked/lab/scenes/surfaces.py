"""Gratings and noise as a contrast for each pixel. Where they overlap, they add."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoked.core.stimuli.kind import Modulation
from yoked.lab.scenes.contrast import ContrastScale
from yoked.support.errors import YokedError

_SLACK = 0.02
"""The check before a session looks at fewer points, and what it let pass must not stop one."""


class Box(NamedTuple):
    """Whole pixels, counted from the screen's bottom left corner."""

    left: int
    bottom: int
    right: int
    top: int

    def overlaps(self, other: "Box") -> bool:
        """Say whether the two share a pixel."""
        across = self.left < other.right and other.left < self.right
        return across and self.bottom < other.top and other.bottom < self.top

    def pixel_centres(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return x as a row and y as a column."""
        x, y = np.arange(self.left, self.right), np.arange(self.bottom, self.top)
        return x + 0.5, y[:, None] + 0.5


@dataclass(frozen=True, eq=False)
class Patch:
    """One update of one pattern, placed on the screen."""

    pattern: Modulation
    update: int
    centre: complex
    """In pixels from the screen's bottom left corner."""
    px_per_deg: float
    screen_px: tuple[int, int]

    @property
    def box(self) -> Box:
        """The part of the screen that holds it, which is never empty."""
        half = complex(*self.pattern.box_deg) * self.px_per_deg / 2
        low, high = self.centre - half, self.centre + half
        width, height = self.screen_px
        left = min(max(math.floor(low.real), 0), width - 1)
        bottom = min(max(math.floor(low.imag), 0), height - 1)
        right = min(max(math.ceil(high.real), left + 1), width)
        return Box(left, bottom, right, min(max(math.ceil(high.imag), bottom + 1), height))


@dataclass(frozen=True, eq=False)
class Surface:
    """Overlapping patterns, with all that stays the same while they drift."""

    box: Box
    waves: NDArray[np.float32]
    """Shape (rates of drift, rows, columns, 3), bottom row first: the contrast at time 0, that a
    quarter of a cycle later, and 1 where any pattern covers the pixel."""
    drifts_hz: tuple[float, ...]
    scale: ContrastScale


class Field(NamedTuple):
    """A surface at one moment."""

    surface: Surface
    seconds: float

    def weights(self) -> list[float]:
        """Return the cosine and the sine of each wave's phase, in turn."""
        phases = [math.tau * drift_hz * self.seconds for drift_hz in self.surface.drifts_hz]
        return [part(phase) for phase in phases for part in (math.cos, math.sin)]

    def levels(self) -> NDArray[np.uint8]:
        """Return its red, green, blue and opacity, top row first."""
        surface, weights = self.surface, np.reshape(self.weights(), (-1, 2))
        contrast = np.einsum("wrck,wk->rc", surface.waves[..., :2], weights)
        colors = surface.scale.levels(contrast, *surface.box.pixel_centres())
        return np.dstack([colors, (255 * surface.waves[0, ..., 2]).astype(np.uint8)])[::-1]


def surfaces(patches: Sequence[Patch], scale: ContrastScale) -> list[Surface]:
    """Make one surface of each set of patches that overlap."""
    groups: list[list[Patch]] = []
    for patch in patches:
        met = [group for group in groups if any(patch.box.overlaps(x.box) for x in group)]
        groups = [group for group in groups if group not in met]
        groups.append([*(each for group in met for each in group), patch])
    return [_surface(group, scale) for group in groups]


def _surface(patches: Sequence[Patch], scale: ContrastScale) -> Surface:
    lefts, bottoms, rights, tops = zip(*(patch.box for patch in patches), strict=True)
    box = Box(min(lefts), min(bottoms), max(rights), max(tops))
    drifts_hz = tuple(dict.fromkeys(patch.pattern.drift_hz for patch in patches))
    waves = np.zeros((len(drifts_hz), box.top - box.bottom, box.right - box.left, 3), np.float32)
    peaks = np.zeros(waves.shape[1:3])
    for patch in patches:
        own, pattern = patch.box, patch.pattern
        across, up = own.pixel_centres()
        x = (across - patch.centre.real) / patch.px_per_deg
        y = (up - patch.centre.imag) / patch.px_per_deg
        rows = slice(own.bottom - box.bottom, own.top - box.bottom)
        columns = slice(own.left - box.left, own.right - box.left)
        envelope = pattern.envelope(x, y)
        values = envelope * pattern.carrier(x, y, patch.update)
        wave = waves[drifts_hz.index(pattern.drift_hz), rows, columns]
        wave[..., 0] += values.real
        wave[..., 1] += values.imag
        waves[0, rows, columns, 2][pattern.covers(x, y)] = 1
        peaks[rows, columns] += envelope
    if problem := scale.reach_problem(peaks.max(), slack=_SLACK):
        raise YokedError(problem)
    return Surface(box, waves, drifts_hz, scale)
