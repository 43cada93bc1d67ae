"""Tests of a region's power: across people, or across one person's blocks, never across trials.

Power wanders from block to block, so trials are not independent, and a test over them finds
effects that are not there.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from yoked.eeg.arrays import Array, Mask
from yoked.eeg.measures.wavelets import decibels
from yoked.stats.permutation import relabellings, smallest_p
from yoked.support.results import shows

_LEAST_OWN_SHARE = 0.05
"""A latent has no slope if the covariates leave less than this share of its SD."""


@shows()
class BlockTest(NamedTuple):
    """A two-sided permutation test, and the smallest p that so many blocks can give."""

    p: float
    n_blocks: int
    smallest_p: float


def contrast_db(power: Array, is_level: Mask, is_versus: Mask) -> float:
    """Return one person's effect: the ratio of two conditions' mean power, in dB."""
    if not (is_level.any() and is_versus.any()):
        return np.nan
    return float(decibels(power[is_level].mean() / power[is_versus].mean()))


def relative_difference(level: Array, n_level: float, versus: Array, n_versus: float) -> Array:
    """Return two conditions' difference in mean power, over the mean of all their trials.

    With no effect this averages zero whatever the trial counts. A difference in dB does not: the
    condition with fewer trials comes out lower everywhere, which a cluster test would add up.
    """
    return (level - versus) * (n_level + n_versus) / (n_level * level + n_versus * versus)


def block_test(
    values: ArrayLike,
    blocks: ArrayLike,
    is_level: ArrayLike,
    *,
    n_permutations: int = 1000,
    seed: int = 0,
) -> BlockTest:
    """Test two conditions within one person, by permuting blocks.

    Where whole blocks belong to a condition, their labels are shuffled. Where both conditions
    occur within blocks, each block's difference has its sign flipped.

    Parameters
    ----------
    values
        One for each trial of the two conditions, such as power in dB.
    blocks, is_level
        Each trial's block, and whether it belongs to the first condition.

    Examples
    --------
    >>> block_test(np.arange(8.0), np.arange(8), np.arange(8) < 4).p == 2 / 70
    True
    """
    trials = pd.DataFrame({"value": values, "block": blocks, "level": is_level}).dropna()
    cells = trials.groupby(["block", "level"])["value"].mean().unstack()
    level, versus = cells.reindex(columns=[True, False]).to_numpy().T
    if is_within_blocks(np.isfinite(level), np.isfinite(versus)):
        units, n_first = (level - versus)[np.isfinite(level - versus)], None
    else:
        level, versus = level[np.isnan(versus)], versus[np.isnan(level)]
        if not (len(level) and len(versus)):
            return BlockTest(np.nan, len(cells), np.nan)
        units, n_first = np.concatenate([level, versus]), len(level)
        units -= units.mean()
    signs = relabellings(len(units), n_first, n_permutations, seed)
    sizes = np.abs(signs @ units)
    # The tolerance is absolute, since an observed difference of zero must tie with other zeros.
    p = np.mean(sizes >= sizes[0] - 1e-9)
    return BlockTest(float(p), len(units), smallest_p(signs))


def is_within_blocks(has_level: Mask, has_versus: Mask) -> bool:
    """Say whether most blocks hold both conditions."""
    return bool((has_level & has_versus).sum() > (has_level ^ has_versus).sum())


def latent_slope(
    power_db: Array,
    latent: Array,
    *,
    baseline_db: Array,
    sessions: Array,
    answers: NDArray[np.intp] | None = None,
    rivals: Sequence[Array] = (),
) -> float:
    """Return one person's change in single-trial power, in dB for each SD of a latent quantity.

    The trial's own baseline, each session's mean and each right answer's mean are covariates. It
    is NaN where those all but fix the latent, or under ten trials are usable. With `rivals`, it is
    for each SD of the part of the latent that they do not share, and NaN if there is none.
    """
    usable = np.isfinite(power_db + latent + baseline_db + sum(rivals))
    if usable.sum() < 10 or np.ptp(latent[usable]) < 1e-9:
        return np.nan
    groups = [each[usable] for each in (sessions, answers) if each is not None]
    means = [each[:, None] == np.unique(each) for each in groups]
    covariates = np.column_stack([baseline_db[usable], *means, *(each[usable] for each in rivals)])
    values = latent[usable]
    own = values - covariates @ np.linalg.lstsq(covariates, values, rcond=1e-9)[0]
    if own.std() < _LEAST_OWN_SHARE * values.std():
        return np.nan
    return float(own @ power_db[usable] / (own @ own) * (own if rivals else values).std())
