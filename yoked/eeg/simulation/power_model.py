"""Single-trial measures drawn with no recording: for power analysis and for null checks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yoked.eeg.arrays import Array, Mask
from yoked.eeg.group.statistics import contrast_db

EFFECT_SD = 0.33
"""How a named measure's effect differs between people, as a share of its mean."""


@dataclass(frozen=True)
class PowerModel:
    """One band's power as the pipeline measures it. All values are in dB.

    The spreads of `ALPHA` and `THETA` are those of yoked's simulated recordings. Replace them with
    a pilot's before planning a real study.
    """

    effect_db: float
    """The mean change on affected trials."""
    effect_sd_db: float
    """How that change differs between people."""
    block_sd_db: float
    trial_sd_db: float

    def draw(self, is_affected: ArrayLike, blocks: ArrayLike, rng: np.random.Generator) -> Array:
        """Return one person's power on each trial, on a linear scale.

        >>> ALPHA.draw([False, True], [1, 2], np.random.default_rng(0)).shape
        (2,)
        """
        names, block = np.unique(blocks, return_inverse=True)
        level_db = rng.normal(self.effect_db, self.effect_sd_db) * np.asarray(is_affected)
        level_db = level_db + rng.normal(0, self.block_sd_db, len(names))[block]
        # A mean of squared Gaussians is close to a gamma variable, whose logarithm has a variance
        # of about 1 / (shape - 1/2).
        shape = (10 / np.log(10) / self.trial_sd_db) ** 2 + 0.5
        return 10 ** (level_db / 10) * rng.gamma(shape, 1 / shape, len(block))

    def difference(self, power: Array, is_level: Mask, is_versus: Mask) -> float:
        """Return one person's effect, from what `draw` gave."""
        return contrast_db(power, is_level, is_versus)

    def draw_maps(
        self, n_trials: NDArray[np.integer], shape: tuple[int, int], rng: np.random.Generator
    ) -> Array:
        """Return (blocks, frequencies, times): blocks' mean power maps, with no effect.

        They are as smooth as the default wavelets make maps in steps of 1 Hz and 1/32 s.
        """
        along_hz, along_s = _smoother(shape[0], 1.4), _smoother(shape[1], 1.8)
        white = rng.standard_normal((len(n_trials), along_hz.shape[1], along_s.shape[1]))
        spread = 1 / (9 * 1.3 * n_trials[:, None, None])
        # Wilson and Hilferty's cube turns a normal variable into a gamma one.
        power = (1 - spread + np.sqrt(spread) * (along_hz @ white @ along_s.T)) ** 3
        wander_db = rng.normal(0, self.block_sd_db, (len(n_trials), along_hz.shape[1])) @ along_hz.T
        return power * 10 ** (wander_db[:, :, None] / 10)


@dataclass(frozen=True)
class PotentialModel:
    """One potential as the pipeline measures it. The fields are `PowerModel`'s, in µV."""

    effect_uv: float
    effect_sd_uv: float
    block_sd_uv: float
    trial_sd_uv: float

    def draw(self, is_affected: ArrayLike, blocks: ArrayLike, rng: np.random.Generator) -> Array:
        """Return one person's mean voltage on each trial."""
        names, block = np.unique(blocks, return_inverse=True)
        level = rng.normal(self.effect_uv, self.effect_sd_uv) * np.asarray(is_affected)
        level = level + rng.normal(0, self.block_sd_uv, len(names))[block]
        return rng.normal(level, self.trial_sd_uv)

    def difference(self, voltages: Array, is_level: Mask, is_versus: Mask) -> float:
        """Return one person's effect, from what `draw` gave."""
        if not (is_level.any() and is_versus.any()):
            return np.nan
        return float(voltages[is_level].mean() - voltages[is_versus].mean())


def _smoother(n_points: int, sd: float) -> Array:
    weights = np.exp(
        -0.5 * ((np.arange(n_points)[:, None] - np.arange(-4, n_points + 4)) / sd) ** 2
    )
    return weights / np.linalg.norm(weights, axis=1, keepdims=True)


ALPHA = PowerModel(effect_db=-1.9, effect_sd_db=0.65, block_sd_db=0.8, trial_sd_db=2.4)
THETA = PowerModel(effect_db=2.0, effect_sd_db=0.65, block_sd_db=0.85, trial_sd_db=2.85)
POWER_MODELS = {"alpha": ALPHA, "theta": THETA}
