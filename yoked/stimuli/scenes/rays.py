"""Casting rays from a pinhole camera at objects that stand on the floor, z = 0.

An object and its shadows are tried only against the rays within their bounds on the screen.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoked.stimuli.scenes.objects import CUBE, SPHERE, Scene
from yoked.support.compiling import kernel

Grid = NDArray[np.float32]
Vector = tuple[Any, Any, Any]
single = np.float32


def _unit(*vector: float) -> Vector:
    x, y, z = (np.array(vector) / np.linalg.norm(vector)).astype(single)
    return x, y, z


CAMERA = (single(7.5), single(-6.5), single(7.5))
AHEAD = _unit(-7.5, 6.5, -7.5)
RIGHT = _unit(*np.cross(AHEAD, (0, 0, 1)))
UP = _unit(*np.cross(RIGHT, AHEAD))
LIGHTS = (_unit(0.45, -0.55, 0.7), _unit(0.5, 0.6, 0.6), _unit(-0.5, 0, 0.85))
POWERS = (single(0.6), single(0.25), single(0.15))
AMBIENT, FLOOR, GLOSS, GLOSS_EXPONENT = single(0.35), single(0.55), single(0.5), 20
FLOOR_INDEX = -1
_FAR, _TINY, _ZERO, _ONE = single(1e9), single(1e-9), single(0), single(1)

# Flags that let rounding change, even "contract", give one picture when freshly compiled and
# another when loaded from the cache, where a callee has been optimised a second time.
_EXACT = {"nnan", "ninf", "nsz"}
_inlined = kernel(fastmath=_EXACT, error_model="numpy", inline="always")
_compiled = kernel(fastmath=_EXACT, error_model="numpy")


@_inlined
def _dot(a: Vector, b: Vector) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@_inlined
def _moved(start: Vector, towards: Vector, by: Any) -> Vector:
    return start[0] + by * towards[0], start[1] + by * towards[1], start[2] + by * towards[2]


@_inlined
def _rotated(vector: Vector, cos: Any, sin: Any) -> Vector:
    return cos * vector[0] + sin * vector[1], cos * vector[1] - sin * vector[0], vector[2]


@_inlined
def _ray(row: int, column: int, pitch: Any, half_width: Any) -> Vector:
    across = (single(column) + single(0.5)) * pitch - half_width
    down = (single(row) + single(0.5)) * pitch - half_width
    return _moved(_moved(AHEAD, RIGHT, across), UP, -down)


@_inlined
def _centre(item: Any) -> Vector:
    """Return the middle of an object, whose height is also half of its width."""
    return item.x, item.y, item.radius * single(math.sqrt(0.5) if item.shape == CUBE else 1)


@_inlined
def _slab_crossings(start: Any, along: Any, half: Any) -> tuple[Any, Any]:
    """Return how far a ray goes before it enters, and leaves, the space between two planes."""
    scale = _ONE / (along + _TINY)
    return -start * scale - half * abs(scale), -start * scale + half * abs(scale)


@_inlined
def _sphere_crossings(start: Vector, along: Vector, radius: Any) -> tuple[Any, Any]:
    scale = _ONE / _dot(along, along)
    nearest = -_dot(start, along) * scale
    square = nearest * nearest - (_dot(start, start) - radius * radius) * scale
    half = math.sqrt(max(square, _ZERO)) if square > 0 else -_ONE
    return nearest - half, nearest + half


@_inlined
def _hit_distance(shape: int, half: Any, start: Vector, along: Vector) -> Any:
    """Return how far a ray goes before it enters an object at the origin, or `_FAR`."""
    if shape == SPHERE:
        enters, leaves = _sphere_crossings(start, along, half)
    else:
        if shape == CUBE:
            enters, leaves = _slab_crossings(start[0], along[0], half)
            near, far = _slab_crossings(start[1], along[1], half)
            enters, leaves = max(enters, near), min(leaves, far)
        else:
            flat_start, flat_along = (start[0], start[1], _ZERO), (along[0], along[1], _ZERO)
            enters, leaves = _sphere_crossings(flat_start, flat_along, half)
        near, far = _slab_crossings(start[2], along[2], half)
        enters, leaves = max(enters, near), min(leaves, far)
    return enters if (enters < leaves) & (leaves > 0) else _FAR


@_compiled
def _normal(item: Any, point: Vector) -> Vector:
    centre = _centre(item)
    x, y, z = _moved(point, centre, -_ONE)
    if item.shape == SPHERE:
        return x / centre[2], y / centre[2], z / centre[2]
    if z > centre[2] * single(0.999):
        return _ZERO, _ZERO, _ONE
    if item.shape != CUBE:
        return x / centre[2], y / centre[2], _ZERO
    cos, sin = math.cos(item.angle), math.sin(item.angle)
    x, y, _ = _rotated((x, y, z), cos, sin)
    face = (np.sign(x), _ZERO, _ZERO) if abs(x) > abs(y) else (_ZERO, np.sign(y), _ZERO)
    return _rotated(face, cos, -sin)


@_compiled
def _bounds(item: Any, light: Vector, n: int, half_width: Any) -> tuple[int, int, int, int]:
    """Return the rows and columns that hold an object's box and its shadow from one light."""
    top = left = _FAR
    bottom = right = -_FAR
    height = 2 * _centre(item)[2]
    for dx in (-item.radius, item.radius):
        for dy in (-item.radius, item.radius):
            upper = (item.x + dx, item.y + dy, single(height))
            lower = (item.x + dx, item.y + dy, _ZERO)
            for corner in (upper, lower, _moved(upper, light, single(-height / light[2]))):
                seen = _moved(corner, CAMERA, -_ONE)
                across, down = _dot(seen, RIGHT), -_dot(seen, UP)
                depth = _dot(seen, AHEAD) * half_width
                left, right = min(left, across / depth), max(right, across / depth)
                top, bottom = min(top, down / depth), max(bottom, down / depth)
    return (
        max(int((top + 1) * n / 2), 0),
        min(int((bottom + 1) * n / 2) + 1, n),
        max(int((left + 1) * n / 2), 0),
        min(int((right + 1) * n / 2) + 1, n),
    )


@_compiled
def cast(scene: Scene, n: int, half_width: float) -> tuple[NDArray[np.int32], Grid]:
    """Return the object that each of n by n rays meets first, or `FLOOR_INDEX`, and how far away.

    `half_width` is the tangent of half the field of view.
    """
    width, pitch = single(half_width), single(2 * half_width / n)
    seen, depths = np.full((n, n), FLOOR_INDEX, np.int32), np.empty((n, n), single)
    for row in range(n):
        depths[row] = -CAMERA[2] / _ray(row, 0, pitch, width)[2]
    for index in range(len(scene)):
        item = scene[index]
        shape, centre = item.shape, _centre(item)
        cos, sin = math.cos(item.angle), math.sin(item.angle)
        start = _rotated(_moved(CAMERA, centre, -_ONE), cos, sin)
        top, bottom, left, right = _bounds(item, (_ZERO, _ZERO, _ONE), n, width)
        for row in range(top, bottom):
            row_depths, row_seen = depths[row, left:right], seen[row, left:right]
            for k in range(len(row_depths)):
                along = _rotated(_ray(row, left + k, pitch, width), cos, sin)
                depth = _hit_distance(shape, centre[2], start, along)
                row_seen[k] = index if depth < row_depths[k] else row_seen[k]
                row_depths[k] = min(depth, row_depths[k])
    return seen, depths


@_compiled
def _shadows(scene: Scene, seen: NDArray[np.int32], depths: Grid, width: Any) -> NDArray[np.int32]:
    """Return for each ray a bit for every light that is hidden from the point that it meets."""
    n = len(seen)
    hidden, pitch = np.zeros((n, n), np.int32), single(2 * width / n)
    for index in range(len(scene)):
        item = scene[index]
        shape, centre = item.shape, _centre(item)
        cos, sin = math.cos(item.angle), math.sin(item.angle)
        eye = _moved(CAMERA, centre, -_ONE)
        for number in range(len(LIGHTS)):
            along, bit = _rotated(LIGHTS[number], cos, sin), np.int32(1 << number)
            top, bottom, left, right = _bounds(item, LIGHTS[number], n, width)
            for row in range(top, bottom):
                row_depths, row_seen = depths[row, left:right], seen[row, left:right]
                row_hidden = hidden[row, left:right]
                for k in range(len(row_depths)):
                    start = _moved(eye, _ray(row, left + k, pitch, width), row_depths[k])
                    is_behind = (
                        _hit_distance(shape, centre[2], _rotated(start, cos, sin), along) < _FAR
                    )
                    row_hidden[k] |= bit * (is_behind & (row_seen[k] != index))
    return hidden


@_inlined
def _shade(normal: Vector, hidden: int) -> Any:
    shade = AMBIENT
    for number in range(len(LIGHTS)):
        if not hidden >> number & 1:
            shade += POWERS[number] * max(_dot(normal, LIGHTS[number]), _ZERO)
    return shade


@_inlined
def _highlight(normal: Vector, ray: Vector) -> Any:
    mirrored = _moved(ray, normal, single(-2) * _dot(ray, normal))
    closeness = max(_dot(mirrored, LIGHTS[0]), _ZERO) / math.sqrt(_dot(ray, ray))
    return GLOSS * closeness**GLOSS_EXPONENT


@_compiled
def paint(scene: Scene, colors: Grid, half_width: float, picture: Grid) -> None:
    """Fill a square picture (rows, columns, 3), with the mean of 2 by 2 rays in each pixel."""
    n = 2 * len(picture)
    width, pitch = single(half_width), single(2 * half_width / n)
    seen, depths = cast(scene, n, half_width)
    hidden = _shadows(scene, seen, depths, width)
    floors = np.array([FLOOR * _shade((_ZERO, _ZERO, _ONE), bits) for bits in range(8)])
    for y in range(n // 2):
        for x in range(n // 2):
            red = green = blue = grey = _ZERO
            for ray_number in range(4):
                row, column = np.uint64(2 * y + ray_number // 2), np.uint64(2 * x + ray_number % 2)
                bits = np.uint32(hidden[row, column])
                if seen[row, column] == FLOOR_INDEX:
                    grey += floors[bits]
                    continue
                item, ray = scene[seen[row, column]], _ray(row, column, pitch, width)
                normal = _normal(item, _moved(CAMERA, ray, depths[row, column]))
                shade = _shade(normal, bits)
                gloss = _highlight(normal, ray) if item.is_shiny and not bits & 1 else _ZERO
                red += min(shade * colors[item.color, 0] + gloss, _ONE)
                green += min(shade * colors[item.color, 1] + gloss, _ONE)
                blue += min(shade * colors[item.color, 2] + gloss, _ONE)
            picture[y, x, 0] = (red + grey) / 4
            picture[y, x, 1] = (green + grey) / 4
            picture[y, x, 2] = (blue + grey) / 4
