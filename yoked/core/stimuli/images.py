"""Pictures, from a function or a file."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from yoked.core.stimuli.files import FileStimulus
from yoked.core.stimuli.kind import (
    Extent,
    Layer,
    Painter,
    Point,
    Stimulus,
    as_pair,
    box_extent,
    require,
    require_position,
    require_positive,
    require_size,
)


@dataclass(frozen=True)
class Image(Stimulus):
    """A picture. ``render(k)`` gives the k-th update: rows of RGB or RGBA, 0 to 1, top first."""

    render: Callable[[int], NDArray[np.floating]]
    _: KW_ONLY
    size_deg: tuple[float, float]
    position_deg: tuple[float, float] = (0.0, 0.0)
    period: float | None = None

    hashed_fields = ("size_deg", "position_deg", "period")
    is_recorded = True

    @property
    def update_s(self) -> float | None:
        return self.period

    def extent(self) -> Extent:
        return box_extent(self.position_deg, self.size_deg)

    def check(self) -> None:
        require(
            callable(self.render),
            "An Image takes a function, as in lambda update: pixels. For a file, use yk.ImageFile.",
        )
        require_position(self.position_deg)
        require_size(self.size_deg)
        require_positive(self.period, "period", or_none=True)

    def rendered(self, update: int) -> NDArray[np.float64]:
        return self._pixels(update).astype(float, copy=False)

    def draw(self, painter: Painter[Layer], update: int) -> Layer:
        levels = np.rint(255 * self._pixels(update)).astype(np.uint8)
        return painter.paste(levels, self.size_deg, self.position_deg, smooth=False)

    def _pixels(self, update: int) -> NDArray[np.floating]:
        pixels = np.asarray(self.render(update))
        require(
            pixels.shape[2:] in ((3,), (4,)) and pixels.size,
            f"An Image must render (rows, columns, 3) values, or 4 with opacity, not shape "
            f"{pixels.shape}. Repeat a grey level three times.",
        )
        low, high = pixels.min(), pixels.max()
        require(
            0 <= low <= high <= 1,
            f"An Image's values must be from 0 to 1, not from {low:.4g} to {high:.4g}.",
        )
        return pixels


@dataclass(frozen=True)
class ImageFile(FileStimulus):
    """A picture from a file, with any transparency that it has.

    Parameters
    ----------
    path
        From the folder of the task's own file, as in ``"faces/anna.png"``.
    size_deg
        Its width, from which its height follows; or both, to stretch it.
    """

    _: KW_ONLY
    size_deg: float | Point
    position_deg: Point = (0.0, 0.0)

    hashed_fields = ("path", "size_deg")

    def extent(self) -> Extent:
        return box_extent(self.position_deg, self._box_deg())

    def check(self) -> None:
        require_position(self.position_deg)
        require_size(self.size_deg, or_one=True)

    def rendered(self, update: int) -> NDArray[np.float64]:
        return self._levels() / 255

    def draw(self, painter: Painter[Layer], update: int) -> Layer:
        return painter.paste(self._levels(), self._box_deg(), self.position_deg, smooth=True)

    def _box_deg(self) -> Point:
        width, height = as_pair(self.size_deg)
        if np.ndim(self.size_deg):
            return width, height
        n_rows, n_columns, _ = self._levels().shape
        return width, width * n_rows / n_columns

    def _levels(self) -> NDArray[np.uint8]:
        return self._read(_read_image, "PNG or JPEG")


def _read_image(path: Path) -> NDArray[np.uint8]:
    from PIL import Image, ImageOps

    with Image.open(path) as stored:
        if stored.mode in ("I", "F"):
            raise ValueError("it holds 32-bit numbers, which do not say what is white")
        if getattr(stored, "is_animated", False) and stored.format != "MPO":
            raise ValueError("it has several frames, and only one could be shown")
        image = ImageOps.exif_transpose(stored)
    if image.mode.startswith("I;16"):  # Pillow would cut these off at 255
        image = Image.fromarray(np.rint(np.asarray(image) / 257).astype(np.uint8))
    return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
