"""Discs, rings, rectangles, polygons and lines, each cut into quadrilaterals.

Points are complex numbers, so turning is one product.
"""

import cmath
import functools
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from yoked.core.stimuli.kind import (
    WHITE,
    Color,
    Extent,
    Layer,
    Painter,
    Point,
    Stimulus,
    as_pair,
    require,
    require_color,
    require_numbers,
    require_position,
    require_positive,
    require_size,
)
from yoked.support.names import unknown_name

_CIRCLE = tuple(cmath.exp(2j * math.pi * k / 128) for k in range(128))
_UNIT_OUTLINES = {"disc": _CIRCLE, "ring": _CIRCLE, "rectangle": (1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j)}
_FEWEST_POINTS = {"polygon": 3, "line": 2}
_NEVER_FILLED = ("ring", "line")
_USUAL_LINE_DEG = 0.1
_LONGEST_MITRE = 4


@dataclass(frozen=True)
class Shape(Stimulus):
    """A figure in one colour.

    Parameters
    ----------
    form
        ``"disc"``, ``"ring"`` or ``"rectangle"``, which take `size_deg`; or ``"polygon"`` or
        ``"line"``, which take `points_deg`.
    size_deg
        The diameter or side, or the width and the height.
    points_deg
        The corners in order, as (x, y) from `position_deg`.
    line_deg
        Draws only the outline, this thick and centred on it. A ring or a line has 0.1 by default.
    orientation_deg
        Turns it anticlockwise round `position_deg`.
    """

    form: Literal["disc", "ring", "rectangle", "polygon", "line"]
    _: KW_ONLY
    size_deg: float | Point | None = None
    points_deg: Sequence[Point] = ()
    color: Color = WHITE
    position_deg: Point = (0.0, 0.0)
    line_deg: float | None = None
    orientation_deg: float = 0.0

    hashed_fields = ("form",)

    def extent(self) -> Extent:
        corners = self._quads() + complex(*self.position_deg)
        across, up = (np.abs(part).max(initial=0) for part in (corners.real, corners.imag))
        return Extent((across, up))

    def check(self) -> None:
        if self.form in _UNIT_OUTLINES:
            require_size(self.size_deg, or_one=True)
            require(not len(self.points_deg), f"A {self.form} takes size_deg, not points_deg.")
        elif self.form in _FEWEST_POINTS:
            points, fewest = self.points_deg, _FEWEST_POINTS[self.form]
            require(
                np.shape(points)[1:] == (2,) and len(points) >= fewest,
                f"A {self.form} needs points_deg: {fewest} or more pairs of x and y.",
            )
            require(np.isfinite(points).all(), "points_deg must all be numbers.")
            require(self.size_deg is None, f"A {self.form} takes points_deg, not size_deg.")
        else:
            raise unknown_name("shape", self.form, [*_UNIT_OUTLINES, *_FEWEST_POINTS])
        require_color(self.color)
        require_position(self.position_deg)
        require_positive(self.line_deg, "line_deg", or_none=True)
        require_numbers(self, "orientation_deg")

    def draw(self, painter: Painter[Layer], update: int) -> Layer:
        return painter.fill(self._quads(), self.position_deg, self.color)

    def _quads(self) -> NDArray[np.complex64]:
        size = None if self.size_deg is None else as_pair(self.size_deg)
        points = tuple(complex(*point) for point in self.points_deg)
        turn = cmath.exp(1j * math.radians(self.orientation_deg))
        return _cut(self.form, size, points, self.line_deg) * np.complex64(turn)


@functools.lru_cache(256)
def _cut(
    form: str, size: Point | None, points: tuple[complex, ...], line: float | None
) -> NDArray[np.complex64]:
    outline = np.array(_UNIT_OUTLINES.get(form, points))
    if size:
        outline = (outline.real * size[0] + 1j * outline.imag * size[1]) / 2
    if line or form in _NEVER_FILLED:
        quads = _stroked(outline, line or _USUAL_LINE_DEG, is_closed=form != "line")
    else:
        quads = _filled(outline)
    return np.array(quads, np.complex64).reshape(-1, 4)


def _filled(outline: NDArray[np.complex128]) -> list[tuple[complex, ...]]:
    """Slice a polygon into trapezoids, at each height where it has a corner or crosses itself."""
    start, edge = outline, np.roll(outline, -1) - outline
    cross, offset = (edge.conj()[:, None] * edge).imag, start - start[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        along = (offset.conj() * edge).imag / cross
        is_crossing = (np.abs(along - 0.5) < 0.5) & (np.abs(along.T - 0.5) < 0.5)
        crossings = (start.imag[:, None] + along * edge.imag[:, None])[is_crossing]
    quads: list[tuple[complex, ...]] = []
    for low, high in pairwise(np.unique(np.append(start.imag, crossings).round(9))):
        middle = (low + high) / 2
        met = (start.imag < middle) != ((start + edge).imag < middle)
        below, above = (
            start[met] + edge[met] * (y - start[met].imag) / edge[met].imag for y in (low, high)
        )
        for left, right in (below + above).real.argsort().reshape(-1, 2):
            quads.append((below[left], below[right], above[right], above[left]))
    return quads


def _stroked(
    outline: NDArray[np.complex128], width: float, *, is_closed: bool
) -> list[tuple[complex, ...]]:
    """Give each edge a band. Neighbours meet in a mitre, unless that would be a long spike."""
    path = np.append(outline, outline[0]) if is_closed else outline
    path = path[np.append(True, np.diff(path) != 0)]
    normals = 1j * np.sign(np.diff(path))

    def side(edge: int, neighbour: int) -> complex:
        own = normals[edge]
        if not is_closed and not 0 <= neighbour < len(normals):
            return own * width / 2
        between = (own + normals[neighbour % len(normals)]).conjugate() / 2
        return (1 / between if abs(between) > 1 / _LONGEST_MITRE else own) * width / 2

    quads: list[tuple[complex, ...]] = []
    for edge, (start, end) in enumerate(pairwise(path)):
        first, last = side(edge, edge - 1), side(edge, edge + 1)
        quads.append((start + first, end + last, end - last, start - first))
    return quads
