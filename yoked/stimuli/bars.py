"""Fields of randomly oriented bars, some of which may be aligned."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from yoked.core.stimuli.kind import Placement

_ANGLES, _PLACES = range(2)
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
        rng = np.random.default_rng([*self.seed, _ANGLES])
        angles = 180 * rng.random((self.n_updates, self.n_bars), np.float32)
        angles[:, : round(self.coherence * self.n_bars)] = self.aligned_deg
        return angles

    def place(self, update: int) -> Placement:
        """Scatter the bars evenly over the annulus, in a shuffled drawing order."""
        rng = np.random.default_rng([*self.seed, _PLACES, update])
        area, turn, depths = rng.random((3, self.n_bars))
        inner, outer = np.square(self.diameters_deg) / 4
        points = np.sqrt(inner + area * (outer - inner)) * np.exp(2j * np.pi * turn)
        return Placement(
            np.column_stack([points.real, points.imag]), self.angles_deg[update], depths
        )


def vertical_energy(segments: NDArray[np.void], n_updates: int, n_bars: int) -> NDArray[np.float32]:
    """Return alignment by `SEGMENT` and update: 1 if all bars are vertical, -1 if horizontal."""
    return _vertical_energy(segments.tobytes(), n_updates, n_bars).copy()


@lru_cache(maxsize=8)  # a twin's fit meets the same session several times over
def _vertical_energy(packed: bytes, n_updates: int, n_bars: int) -> NDArray[np.float32]:
    segments = np.frombuffer(packed, SEGMENT)
    energy = np.empty((len(segments), n_updates), np.float32)
    if len(segments):
        from yoked.stimuli.bars_kernel import fill_energy

        seeds = np.column_stack([segments["seed"], np.full(len(segments), _ANGLES)])
        n_aligned = np.round(segments["coherence"] * n_bars).astype(np.int64).clip(0, n_bars)
        first_updates, angles = segments["first_update"].copy(), segments["aligned_deg"].copy()
        fill_energy(energy, seeds.astype(np.uint64), first_updates, n_aligned, angles, n_bars)
    return energy
