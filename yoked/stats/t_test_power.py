"""How often the t test across participants is significant, from a pool of virtual participants.

Simulating every participant of thousands of studies would take hours. Instead each study is a
draw from one pool, without replacement. Its members are then independent, as a real study's are,
so the share of significant studies estimates the true rate without bias. The pool is finite, and
the interval says how much another pool could have differed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit
from statsmodels.stats.proportion import proportion_confint

N_STUDIES = 4000
_N_BOOTSTRAPS = 40
_N_STUDIES_PER_BOOTSTRAP = 1000


class Rates(NamedTuple):
    """A share of studies and its 95% limits, for each number of participants."""

    rate: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]


def rejection_rates(
    pool: NDArray[np.float64],
    sizes: Sequence[int],
    *,
    alpha: float,
    rng: np.random.Generator,
    centred: bool = False,
) -> Rates:
    """Return the share of studies of each size in which the mean difference is significant.

    Parameters
    ----------
    pool
        Differences of shape (virtual participants, repeats); NaN where a cell was empty.
    sizes
        Numbers of participants, none above the pool's.
    alpha
        The level of the two-sided test.
    rng
        Draws the studies.
    centred
        Shift the pool to a mean of zero, which makes a null that keeps its spread and skew. The
        pool is then the population itself, so studies are drawn from it with replacement.
    """
    n_virtual, n_repeats = pool.shape
    shape = (N_STUDIES, max(sizes))
    if centred:
        members = rng.integers(n_virtual, size=shape)
    else:
        everybody = np.tile(np.arange(n_virtual, dtype=np.int32), (N_STUDIES, 1))
        members = rng.permuted(everybody, axis=1)[:, : max(sizes)]
    indices = members * n_repeats + rng.integers(n_repeats, size=shape)

    def rates(values: NDArray[np.float64], n_studies: int) -> NDArray[np.float64]:
        if centred and np.isfinite(values).any():
            values = values - np.nanmean(values)
        return _significant(values.ravel()[indices[:n_studies]], sizes, alpha).mean(axis=0)

    rate = rates(pool, N_STUDIES)
    bootstrapped = [
        rates(pool[rng.integers(n_virtual, size=n_virtual)], _N_STUDIES_PER_BOOTSTRAP)
        for _ in range(_N_BOOTSTRAPS)
    ]
    # The effective sample size: how many independent studies would give this variance. Taking the
    # mean from the resampled pools too keeps it stable where the rate is nearly 0 or 1.
    mean, variance = np.mean(bootstrapped, axis=0), np.var(bootstrapped, axis=0, ddof=1)
    unbounded = np.full(len(sizes), np.inf)
    n_effective = np.divide(mean * (1 - mean), variance, out=unbounded, where=variance > 0)
    n_effective = np.minimum(n_effective, _N_STUDIES_PER_BOOTSTRAP)
    return Rates(rate, *proportion_confint(rate * n_effective, n_effective, method="wilson"))


def _significant(
    studies: NDArray[np.float64], sizes: Sequence[int], alpha: float
) -> NDArray[np.bool_]:
    """Test the first n participants of each study, for each n, from running sums."""
    first_n = np.arange(studies.shape[1])[:, None] < np.array(sizes)
    present = np.isfinite(studies)
    values = np.where(present, studies, 0)
    n, total, squares = (each @ first_n.astype(float) for each in (present, values, values**2))
    critical = stdtrit(np.arange(max(sizes) + 1) - 1, 1 - alpha / 2)[n.astype(int)]
    spread = n * squares - total**2
    # t squared is (n - 1) total^2 / spread. Equal differences give no test, as in the report.
    return (spread > 1e-12 * squares) & ((n - 1) * total**2 > critical**2 * spread)
