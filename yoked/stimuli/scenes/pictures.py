"""Scenes and cues as pictures: (rows, columns, 3) from 0 to 1, top row first."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from yoked.stimuli.scenes.layout import HALF_WIDTH
from yoked.stimuli.scenes.objects import ANY, COLORS, OBJECT, RADII, SHAPES, Cue, Scene, palette
from yoked.stimuli.scenes.rays import AHEAD, paint

Picture = NDArray[np.float32]

_CUE_HALF_WIDTH, _CUE_ANGLE = 0.15, 0.2
_WHITE = np.full(3, 0.85, np.float32)
"""Short of pure white, so that a lit face does not saturate and lose its shading."""


def scene_picture(scene: Scene, size_px: int, turn_deg: float = 0.0) -> Picture:
    """Render a scene, with its hues turned by an angle."""
    picture = np.empty((size_px, size_px, 3), np.float32)
    paint(scene, palette(turn_deg), HALF_WIDTH, picture)
    return picture


@lru_cache(maxsize=4)
def cue_picture(cue: Cue, size_px: int, turn_deg: float = 0.0) -> Picture:
    """Render a cue: a field of its colour or, if it has a shape, one object seen from close by."""
    color = _WHITE if cue.color == ANY else palette(turn_deg)[list(COLORS).index(cue.color)]
    picture = np.full((size_px, size_px, 3), color)
    if cue.shape != ANY:
        # It stands nearer than the origin, which puts its middle on the line of sight.
        x, y = (0.85 * RADII[-1] * part / AHEAD[2] for part in AHEAD[:2])
        alone = np.array([(SHAPES.index(cue.shape), 0, RADII[-1], x, y, _CUE_ANGLE, False)], OBJECT)
        paint(alone, color[None], _CUE_HALF_WIDTH, picture)
    picture.flags.writeable = False  # the cache shares it
    return picture
