"""What scenes are made of."""

import colorsys
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SHAPES = ("cube", "sphere", "cylinder")
CUBE, SPHERE = SHAPES.index("cube"), SHAPES.index("sphere")

COLORS = {
    "grey": (87, 87, 87),
    "red": (173, 35, 35),
    "blue": (42, 75, 215),
    "green": (29, 105, 20),
    "brown": (129, 74, 25),
    "purple": (129, 38, 192),
    "cyan": (41, 208, 208),
    "yellow": (255, 238, 51),
}
"""Those of the CLEVR dataset (Johnson et al., 2017), from 0 to 255."""

RADII = (0.7, 0.9)
OBJECT_SIZES = {"large": RADII, "clevr": (0.35, 0.7)}
"""The radii of small and big objects. CLEVR's fill about as much of our picture as of its own."""
MOST_OBJECTS = 9
ANY = "any"
"""The colour or shape of a cue that does not name one."""

OBJECT = np.dtype(
    [
        ("shape", np.int64),
        ("color", np.int64),
        ("radius", np.float32),
        ("x", np.float32),
        ("y", np.float32),
        ("angle", np.float32),
        ("is_shiny", np.bool_),
    ],
    align=True,
)
"""A scene is an array of these. `radius` is that of the circle that the object stands within."""

Scene = NDArray[np.void]


class Cue(NamedTuple):
    """What to count."""

    color: str = ANY
    shape: str = ANY


@lru_cache(maxsize=16)
def palette(turn_deg: float = 0.0) -> NDArray[np.float32]:
    """Return the colours from 0 to 1, with every hue turned by the same angle.

    >>> (255 * palette(120)[1]).round().tolist()
    [35.0, 173.0, 35.0]
    """
    plain = (colorsys.rgb_to_hsv(*(part / 255 for part in rgb)) for rgb in COLORS.values())
    turned = [colorsys.hsv_to_rgb((hue + turn_deg / 360) % 1, *rest) for hue, *rest in plain]
    return np.array(turned, np.float32)


def hue_distance_deg(color: str, turn_deg: float, other: str) -> float:
    """Return how far a colour's hue, once turned, lies from another's. Grey is far from all.

    >>> round(hue_distance_deg("red", -10, "cyan"))
    170
    """
    if color in (ANY, "grey"):
        return np.inf
    first, second = (360 * colorsys.rgb_to_hsv(*COLORS[name])[0] for name in (color, other))
    return abs((first + turn_deg - second + 180) % 360 - 180)
