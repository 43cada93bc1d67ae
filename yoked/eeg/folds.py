"""Folds for cross-validating single trials, which never split a block."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from yoked.eeg.arrays import Indices

N_STRETCHES = 5


class Folds(NamedTuple):
    """Each trial's block and fold, both counted from 0."""

    block: Indices
    fold: Indices
    unit: str
    """What a block is: ``block``, ``run`` or ``stretch``."""


def block_folds(trials: pd.DataFrame, n_folds: int) -> Folds:
    """Deal a recording's blocks, in order, into at most `n_folds` folds of neighbouring blocks.

    A block is a value of `block` within a `run`. Trials that have neither, or only one block, are
    cut into five stretches of consecutive trials.

    >>> block_folds(pd.DataFrame({"block": [1, 1, 2, 3, 4, 4]}), 2).fold.tolist()
    [0, 0, 0, 1, 1, 1]
    """
    keys = [name for name in ("run", "block") if name in trials and trials[name].nunique() > 1]
    if keys:
        block = trials.groupby(keys, sort=False, dropna=False).ngroup().to_numpy(np.intp)
    else:
        block = np.arange(len(trials)) * min(N_STRETCHES, len(trials)) // max(len(trials), 1)
    n_blocks = block.max(initial=0) + 1
    return Folds(block, block * min(n_folds, n_blocks) // n_blocks, keys[-1] if keys else "stretch")
