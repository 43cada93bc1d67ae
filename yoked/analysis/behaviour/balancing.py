"""Psychometric curves from subsamples in which both answers are equally common.

Where one answer is commoner, it supplies most trials in every bin. If the axis only summarises the
stimulus, a curve over all trials then shifts even for a participant with no bias. Balancing removes
that shift and leaves the participant's own.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.stats.bins import bin_means, quantile_bins
from yoked.stats.permutation import shuffles
from yoked.support.seeds import derive_rng

N_SUBSAMPLES = 20
_MOST_BINS = 8


def balanced_subsamples(is_second: NDArray[np.bool_], rng: np.random.Generator) -> NDArray[np.intp]:
    """Return rows of trial positions: all of the rarer answer, and as many of the commoner.

    >>> balanced_subsamples(np.arange(10) < 3, np.random.default_rng(0)).shape
    (20, 6)
    """
    rarer, commoner = sorted([np.flatnonzero(is_second), np.flatnonzero(~is_second)], key=len)
    drawn = commoner[shuffles(len(commoner), rng, N_SUBSAMPLES)[:, : len(rarer)]]
    return np.hstack([np.tile(rarer, (N_SUBSAMPLES, 1)), drawn])


def balanced_curves(
    scored: pd.DataFrame, axis: str, second: str, *, by: Sequence[str] = (), seed: int = 0
) -> pd.DataFrame:
    """Return each participant's share of the choice `second` along the column `axis`.

    Trials are balanced within each participant and each level of the `by` columns. The result
    has those columns, `stimulus` (the mean of a bin that everybody shares) and `p_second`.
    """
    columns = ["participant", *by, "stimulus", "p_second"]
    known = scored.dropna(subset=["answer", axis])
    if known.empty:
        return pd.DataFrame([], columns=columns)
    # After a staircase each participant has a few levels of their own, and needs few bins.
    n_levels = int(known.groupby("participant")[axis].nunique().median())
    n_bins = min(max(n_levels, 2), _MOST_BINS)
    known = known.assign(bin=quantile_bins(known[axis], n_bins, most_levels=_MOST_BINS))
    centres = known.groupby("bin")[axis].mean().to_numpy()
    rows = []
    for key, trials in known.groupby(["participant", *by]):
        taken = balanced_subsamples(
            (trials["answer"] == second).to_numpy(), derive_rng(seed, *key, "balancing")
        )
        # Subsamples are pooled, so a bin that one of them misses does no harm.
        bins, chosen = (trials[name].to_numpy()[taken.ravel()] for name in ("bin", "chose_second"))
        rows += [(*key, centres[i], p) for i, p in zip(*bin_means(bins, chosen), strict=True)]
    return pd.DataFrame(rows, columns=columns)
