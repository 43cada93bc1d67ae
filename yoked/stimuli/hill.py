"""A hill of activity over units tuned to positions on a circle, and the path that it takes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yoked.support.errors import YokedError

Array = NDArray[np.float64]


def bump(offsets_deg: ArrayLike, width_deg: float) -> Array:
    """Return a circular bell of height 1, close to a Gaussian whose SD is `width_deg`.

    >>> bump([0, 10, 360], 10).round(2).tolist()
    [1.0, 0.61, 1.0]
    """
    return np.exp((np.cos(np.radians(offsets_deg)) - 1) / np.radians(width_deg) ** 2)


def evenly_spaced(n_units: int) -> Array:
    """Return the preferred positions, in degrees, of units that tile the circle."""
    return 360 * np.arange(n_units) / n_units


def wrapped(degrees: ArrayLike) -> Array:
    """Return angles within -180 to 180."""
    return (np.asarray(degrees, float) + 180) % 360 - 180


def population_vector(activity: Array, preferred_deg: Array) -> Array:
    """Return the direction of the units' preferred positions, weighted by the last axis."""
    angles = np.radians(preferred_deg)
    return np.degrees(np.arctan2(activity @ np.sin(angles), activity @ np.cos(angles)))


def speeds_by_step(speed_deg: ArrayLike, n_trials: int, n_steps: int) -> Array:
    """Return how far the stimulus moves into each step, of shape (trials, steps); 0 for the first.

    The speed may be one number, one for each step, or one for each trial and step.
    """
    given = np.asarray(speed_deg, float)
    try:
        speeds = np.broadcast_to(given, (n_trials, n_steps)).copy()
    except ValueError:
        raise YokedError(
            f"The speed has shape {given.shape}. Give one number, one for each of the {n_steps} "
            f"steps, or an array of shape ({n_trials}, {n_steps})."
        ) from None
    speeds[:, 0] = 0
    if not np.isfinite(speeds).all():
        raise YokedError("The speed has gaps or infinite values. Every step needs a number.")
    return speeds


@dataclass(frozen=True, kw_only=True)
class Hill:
    """How a population responds to a position: a bump on a baseline, with white Gaussian noise."""

    width_deg: float = float(np.degrees(0.3))
    height: float = 1.0
    baseline: float = 0.0
    noise_sd: float = 0.5

    def __post_init__(self) -> None:
        is_finite = np.isfinite([self.height, self.baseline, self.noise_sd]).all()
        if not is_finite or not 2 <= self.width_deg <= 180 or self.height <= 0 or self.noise_sd < 0:
            raise YokedError(
                "A hill needs a width_deg from 2 to 180, a height above 0 and a noise_sd of at "
                f"least 0, not {self}."
            )

    def moving(
        self,
        speed_deg: ArrayLike,
        *,
        n_trials: int = 20,
        n_steps: int = 100,
        preferred_deg: Array | None = None,
        seed: int = 0,
    ) -> tuple[Array, Array]:
        """Simulate a stimulus that starts anywhere and moves `speed_deg` degrees a step.

        Returns the activity (trials, steps, units) and the true positions (trials, steps). Unless
        `preferred_deg` is given, 100 units tile the circle.

        >>> activity, positions = Hill().moving(1.0, n_trials=2, n_steps=5)
        >>> activity.shape, np.diff(positions[0]).round(6).tolist()
        ((2, 5, 100), [1.0, 1.0, 1.0, 1.0])
        """
        rng = np.random.default_rng(seed)
        preferred = evenly_spaced(100) if preferred_deg is None else preferred_deg
        travelled = speeds_by_step(speed_deg, n_trials, n_steps).cumsum(axis=1)
        positions = rng.uniform(0, 360, (n_trials, 1)) + travelled
        means = self.baseline + self.height * bump(preferred - positions[..., None], self.width_deg)
        return means + self.noise_sd * rng.standard_normal(means.shape), positions
