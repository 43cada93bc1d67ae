"""Fields of randomly oriented bars, some of which may be aligned."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from yoked.core.events import Placement

_ANGLES, _PLACES = range(2)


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
        return _angles_deg(self.seed, self.n_updates, self.n_bars, self.coherence, self.aligned_deg)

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
    seed: tuple[int, ...], n_updates: int, n_bars: int, coherence: float, aligned_deg: float
) -> NDArray[np.float32]:
    angles = 180 * np.random.default_rng([*seed, _ANGLES]).random((n_updates, n_bars), np.float32)
    angles[:, : round(coherence * n_bars)] = aligned_deg
    return angles


@lru_cache(maxsize=2**14)  # networks meet the same session many times over
def vertical_energy(
    seed: tuple[int, ...], n_updates: int, n_bars: int, coherence: float, aligned_deg: float
) -> NDArray[np.float32]:
    """Return a field's alignment at each update: 1 if all bars are vertical, -1 if horizontal."""
    angles = _angles_deg(seed, n_updates, n_bars, coherence, aligned_deg)
    return -np.cos(angles * np.float32(np.pi / 90)).mean(axis=1)
