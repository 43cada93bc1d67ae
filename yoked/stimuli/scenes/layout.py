"""Building a scene that holds a given number of objects that match a cue."""

import numpy as np

from yoked.stimuli.scenes.objects import ANY, COLORS, OBJECT, RADII, SHAPES, Cue, Scene
from yoked.stimuli.scenes.rays import AHEAD, CAMERA, RIGHT, cast
from yoked.support.compiling import kernel

HALF_WIDTH = 0.36
"""The tangent of half the field of view."""
NEAREST, FURTHEST, GAP = -4.1, 4.6, 0.3
"""Where objects stand, from the origin and away from the camera, and the least space between."""
CHECK_SIZE_PX, FEWEST_VISIBLE_PX = 48, 20
"""Visibility is judged at one size, so that a scene is the same at every resolution.

That size is for `RADII`, and grows as the smaller objects shrink.
"""
_EDGE_MARGIN = 1.5
"""In radii: an object's top is nearer to the camera than its foot, and so lies further out."""
_DISTANCE, _SLANT = np.linalg.norm(CAMERA), np.hypot(AHEAD[0], AHEAD[1])
_N_COLORS, _N_SHAPES, _MOST_TRIES, _FREE = len(COLORS), len(SHAPES), 50, -1


def build_scene(
    seed: int, cue: Cue, *, count: int, n_objects: int, radii: tuple[float, float] = RADII
) -> Scene:
    """Return `n_objects` objects in plain view, of which `count` have the cue's colour and shape.

    >>> scene = build_scene(1, Cue("blue"), count=3, n_objects=7)
    >>> len(scene), int((scene["color"] == 2).sum())
    (7, 3)
    """
    scene = np.zeros(n_objects, OBJECT)
    color = _FREE if cue.color == ANY else list(COLORS).index(cue.color)
    shape = _FREE if cue.shape == ANY else SHAPES.index(cue.shape)
    _fill(scene, np.random.default_rng(seed), color, shape, count, radii)
    return scene


@kernel()
def _fill(
    scene: Scene,
    rng: np.random.Generator,
    color: int,
    shape: int,
    count: int,
    radii: tuple[float, float],
) -> None:
    # Each scene favours some colours and shapes, so that a large group need not be the cued one.
    color_odds = -np.log1p(-rng.random(_N_COLORS)).cumsum()
    shape_odds = -np.log1p(-rng.random(_N_SHAPES)).cumsum()
    for index in range(len(scene)):
        item = scene[index]
        # Two thirds of a conjunction's distractors share its colour or its shape.
        shared = int(3 * rng.random()) if color != _FREE and shape != _FREE else 0
        while True:
            item.color = np.searchsorted(color_odds, rng.random() * color_odds[-1])
            item.shape = np.searchsorted(shape_odds, rng.random() * shape_odds[-1])
            if color != _FREE and (index < count or shared == 1):
                item.color = color
            if shape != _FREE and (index < count or shared == 2):
                item.shape = shape
            matches = color in (_FREE, item.color) and shape in (_FREE, item.shape)
            if matches == (index < count):
                break
        item.radius = radii[int(2 * rng.random())]
        item.angle = rng.random() * np.pi / 2
        item.is_shiny = rng.random() < 0.5
    size_px = round(CHECK_SIZE_PX * RADII[0] / radii[0])
    while not (_scatter(scene, rng) and _is_in_view(scene, size_px)):
        pass


@kernel()
def _scatter(scene: Scene, rng: np.random.Generator) -> bool:
    """Give each object a place clear of the others; false if one found none."""
    # In random order, or matching objects would be placed first and stand differently.
    order = np.argsort(rng.random(len(scene)))
    for n_placed, index in enumerate(order):
        item = scene[index]
        for _ in range(_MOST_TRIES):
            away = NEAREST + (FURTHEST - NEAREST) * rng.random()
            room = HALF_WIDTH * (_DISTANCE + _SLANT * away) - _EDGE_MARGIN * item.radius
            across = room * (2 * rng.random() - 1)
            item.x = across * RIGHT[0] - away * RIGHT[1]
            item.y = across * RIGHT[1] + away * RIGHT[0]
            for earlier in order[:n_placed]:
                other = scene[earlier]
                if np.hypot(item.x - other.x, item.y - other.y) < item.radius + other.radius + GAP:
                    break
            else:
                break
        else:
            return False
    return True


@kernel()
def _is_in_view(scene: Scene, size_px: int) -> bool:
    seen, _ = cast(scene, size_px, HALF_WIDTH)
    n_pixels = np.bincount(seen.ravel() + 1, minlength=len(scene) + 1)
    return bool(n_pixels[1:].min() >= FEWEST_VISIBLE_PX)
