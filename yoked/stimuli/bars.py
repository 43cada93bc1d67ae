"""Fields of randomly oriented bars, some of which may be aligned."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from yoked.core.events import Placement

_ANGLES, _PLACES = range(2)
_FIELDS_AT_ONCE = 32
SEGMENT = np.dtype(
    [("seed", np.int64, 3), ("first_update", int), ("coherence", float), ("aligned_deg", float)]
)
"""A run of updates of a `BarField`, as a record, so that many fit in one array."""


@dataclass(frozen=True)
class BarField:
    """Bars in an annulus, with new positions and angles at each update.

    Angles and positions come from separate random streams, so that a network's input can be
    worked out from the very angles that a person saw without drawing the positions.
    """

    seed: tuple[int, ...]
    n_updates: int
    n_bars: int
    diameters_deg: tuple[float, float]
    coherence: float = 0.0
    aligned_deg: float = 0.0

    @cached_property
    def angles_deg(self) -> NDArray[np.float32]:
        """Shape (updates, bars), anticlockwise from horizontal."""
        shape = (self.n_updates, self.n_bars)
        return _angles_deg(self.seed, 0, self.coherence, self.aligned_deg, shape)

    def place(self, update: int) -> Placement:
        """Scatter the bars evenly over the annulus, in a shuffled drawing order."""
        rng = np.random.default_rng([*self.seed, _PLACES, update])
        area, turn, depths = rng.random((3, self.n_bars))
        inner, outer = np.square(self.diameters_deg) / 4
        points = np.sqrt(inner + area * (outer - inner)) * np.exp(2j * np.pi * turn)
        return Placement(
            np.column_stack([points.real, points.imag]), self.angles_deg[update], depths
        )


def _angles_deg(
    seed: Sequence[int],
    first_update: int,
    coherence: float,
    aligned_deg: float,
    shape: tuple[int, int],
) -> NDArray[np.float32]:
    # NumPy reads a seed as 32-bit words, and splitting it here halves the cost of a generator.
    words = []
    for number in (*seed, _ANGLES):
        high, low = divmod(number, 2**32)
        words += [low, high] if high else [low]
    # Skip the angles of earlier updates. Each step of the generator gives two.
    n_steps, n_left = divmod(first_update * shape[1], 2)
    rng = np.random.Generator(np.random.PCG64(np.array(words, np.uint32)).advance(n_steps))
    angles = 180 * rng.random(n_left + shape[0] * shape[1], np.float32)[n_left:].reshape(shape)
    angles[:, : round(coherence * shape[1])] = aligned_deg
    return angles


def vertical_energy(segments: NDArray[np.void], n_updates: int, n_bars: int) -> NDArray[np.float32]:
    """Return alignment by `SEGMENT` and update: 1 if all bars are vertical, -1 if horizontal."""
    energy = np.empty((len(segments), n_updates), np.float32)
    for first in range(0, len(segments), _FIELDS_AT_ONCE):
        some = slice(first, first + _FIELDS_AT_ONCE)
        energy[some] = _vertical_energy(segments[some].tobytes(), (n_updates, n_bars))
    return energy


@lru_cache(maxsize=512)  # networks meet the same session many times over
def _vertical_energy(packed: bytes, shape: tuple[int, int]) -> NDArray[np.float32]:
    segments = np.frombuffer(packed, SEGMENT).tolist()
    angles = np.array([_angles_deg(s.tolist(), at, c, deg, shape) for s, at, c, deg in segments])
    angles *= np.float32(np.pi / 90)
    return -np.cos(angles, out=angles).mean(axis=2)
