"""A line attractor whose bump travels at a chosen speed, and so integrates a moving stimulus.

The design is that of Wilson and Finkel, "Maximum likelihood decoding of moving stimuli using
divisive normalization line attractor neural networks". They give no equations, so these are ours.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from yoked.stimuli.hill import (
    Array,
    bump,
    evenly_spaced,
    population_vector,
    speeds_by_step,
    wrapped,
)
from yoked.support.errors import YokedError

_CALIBRATION_STEPS = 60
_CALIBRATION_BIASES = np.linspace(0, 1, 201)


@dataclass(frozen=True, kw_only=True)
class DoubleRing:
    """Two rings that push one bump in opposite directions, under divisive normalisation.

    Each step, with the speed input ``b`` and the filtered activity ``u``::

        h = W+ @ r+ + W- @ r- + g * u;    q± = max((1 ± b) * h, 0) ** 2
        r± = q± / (semisaturation + sum(q+ + q-))

    >>> round(float(DoubleRing().bias_for(np.degrees(0.02))), 3)
    0.062
    """

    n_units: int = 100
    """In each ring."""
    width_deg: float = float(np.degrees(0.3))
    """Of the recurrent weights."""
    shift_deg: float = float(np.degrees(0.15))
    """How far each ring displaces the bump in one step, which is also the top speed."""
    filter_deg: float = float(np.degrees(0.2))
    """Width of the weights through which the input arrives."""
    gain: float = 0.05
    """Of the input. The higher it is, the sooner the ring forgets."""
    onset_gain: float = 0.0
    """After t steps the gain is ``onset_gain / t``, for as long as that exceeds `gain`."""
    semisaturation: float = 0.1

    def __post_init__(self) -> None:
        sizes = (self.width_deg, self.shift_deg, self.filter_deg, self.gain, self.semisaturation)
        if not (16 <= self.n_units <= 2000 and min(sizes) > 0 and self.onset_gain >= 0):
            raise YokedError(
                "A double ring needs 16 to 2000 units, an onset_gain of at least 0, and every "
                "other setting above 0."
            )

    @cached_property
    def preferred_deg(self) -> Array:
        """The position that each unit of a ring stands for."""
        return evenly_spaced(self.n_units)

    def bias_for(self, speed_deg: ArrayLike) -> Array:
        """Return the speed input, from -1 to 1, that moves the bump so many degrees a step."""
        fastest = np.abs(speed_deg).max()
        if not fastest <= self.shift_deg:
            raise YokedError(
                f"The ring cannot follow {fastest:.4g} degrees a step: its top speed is its "
                f"shift_deg, {self.shift_deg:.4g}. Use shorter steps, or a larger shift_deg."
            )
        return np.sign(speed_deg) * np.interp(np.abs(speed_deg), self._speeds, _CALIBRATION_BIASES)

    def run(
        self, activity: Array, speed_deg: ArrayLike, *, preferred_deg: Array | None = None
    ) -> Array:
        """Return the summed rates of both rings, of shape (trials, steps, units), from silence.

        `activity` is (trials, steps, input units), scaled so that its hill rises from 0 to 1. The
        input units tile the circle unless `preferred_deg` says otherwise.
        """
        n_trials, n_steps, n_inputs = activity.shape
        speeds = speeds_by_step(speed_deg, n_trials, n_steps)
        # The rates of one step carry the bump into the next, so they take the next step's speed.
        biases = self.bias_for(np.column_stack([speeds[:, 1:], speeds[:, -1]]))
        sources = evenly_spaced(n_inputs) if preferred_deg is None else preferred_deg
        weights = bump(sources[:, None] - self.preferred_deg, self.filter_deg)
        gains = np.maximum(self.gain, self.onset_gain / np.arange(n_steps).clip(1))
        # The floor keeps a ring unit with no input unit near it from amplifying a distant one.
        totals = np.maximum(weights.sum(axis=0), 0.1 * weights.sum(axis=0).mean())
        return self._rates(gains[:, None] * (activity @ (weights / totals)), biases)

    def decode(
        self, activity: Array, speed_deg: ArrayLike, *, preferred_deg: Array | None = None
    ) -> Array:
        """Return the bump's position at each step of `run`, in degrees."""
        rates = self.run(activity, speed_deg, preferred_deg=preferred_deg)
        return population_vector(rates, self.preferred_deg)

    def _rates(self, currents: Array, biases: Array) -> Array:
        """Run the rings on input currents. The rates overwrite the currents, to save memory."""
        shares = np.stack([1 + biases, 1 - biases], axis=-1)[..., None] ** 2
        rings = np.zeros((len(currents), 2, self.n_units))
        for step in range(currents.shape[1]):
            drive = rings.reshape(len(rings), -1) @ self._recurrent + currents[:, step]
            rings = shares[:, step] * np.maximum(drive, 0)[:, None] ** 2
            rings /= self.semisaturation + rings.sum(axis=(1, 2), keepdims=True)
            currents[:, step] = rings.sum(axis=1)
        return currents

    @cached_property
    def _recurrent(self) -> Array:
        """Shape (from both rings, to)."""
        ahead = self.preferred_deg - self.preferred_deg[:, None]
        return np.vstack([bump(ahead - sign * self.shift_deg, self.width_deg) for sign in (1, -1)])

    @cached_property
    def _speeds(self) -> Array:
        """The speed at which a bump settles, with no input, for each calibration bias."""
        currents = np.zeros((len(_CALIBRATION_BIASES), _CALIBRATION_STEPS, self.n_units))
        currents[:, 0] = bump(self.preferred_deg, self.width_deg)
        biases = np.broadcast_to(_CALIBRATION_BIASES[:, None], currents.shape[:2])
        last = self._rates(currents, biases)[:, -2:]
        speeds = wrapped(np.diff(population_vector(last, self.preferred_deg))[:, 0])
        has_bump = (last.max(axis=2) > 2 * last.min(axis=2) + 1e-6).all()
        if not has_bump or (np.diff(speeds) < -1e-9).any():
            raise YokedError(
                "With these settings the ring holds no steadily moving bump. Lower semisaturation, "
                "or keep width_deg below 45 and shift_deg below width_deg."
            )
        return speeds


ADAPTING_RING = DoubleRing(width_deg=13, filter_deg=10, gain=0.005, onset_gain=0.65)
"""A ring whose input fades as its bump firms up, so that it weighs its first 130 steps alike."""
