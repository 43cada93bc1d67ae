"""Tests across participants: paired t test, Holm's correction, correlation and ANOVA."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg, optimize, special

from yoked.stats.intervals import Interval, mean_interval
from yoked.support.results import shows

_NO_SPREAD = 1e-12


@shows()
class PairedTest(NamedTuple):
    """A mean difference across `n` participants, its 95% limits, and its two-sided t test."""

    mean: float
    low: float
    high: float
    n: int
    t: float
    p: float


class AnovaEffect(NamedTuple):
    """One line of an ANOVA. The degrees of freedom and `p` are Greenhouse-Geisser corrected."""

    effect: str
    n_participants: int
    f: float
    df_effect: float
    df_error: float
    epsilon: float
    p: float
    partial_eta_squared: float
    generalized_eta_squared: float


def paired_test(differences: ArrayLike) -> PairedTest:
    """Test participants' differences against zero, leaving out NaN.

    If the differences do not vary, `t` and `p` are NaN.

    >>> test = paired_test([0.1, 0.2, 0.3, float("nan")])
    >>> test.n, round(test.p, 3)
    (3, 0.074)
    """
    mean, low, high, n = mean_interval(differences)
    standard_error = (high - low) / (2 * special.stdtrit(n - 1, 0.975))
    t = mean / standard_error if standard_error > _NO_SPREAD else np.nan
    p = 2 * special.stdtr(n - 1, -abs(t))
    return PairedTest(float(mean), float(low), float(high), int(n), float(t), float(p))


def cohens_dz(test: PairedTest) -> Interval:
    """Return the mean difference over the differences' SD, with its exact 95% limits.

    >>> round(cohens_dz(paired_test([0.1, 0.2, 0.3])).mean, 2)
    2.0
    """
    if np.isnan(test.t):
        return Interval(np.nan, np.nan, np.nan, test.n)
    low, high = (_noncentrality(test.t, test.n - 1, share) for share in (0.975, 0.025))
    root_n = math.sqrt(test.n)
    return Interval(test.t / root_n, low / root_n, high / root_n, test.n)


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Correct a family of p values by Holm's method. A NaN is not counted, and stays NaN.

    >>> holm([0.01, float("nan"), 0.04]).tolist()
    [0.02, nan, 0.04]
    """
    # statsmodels collects garbage in each such call, which takes longer than a small analysis.
    corrected = np.array(p_values, float)
    n_tested = np.count_nonzero(~np.isnan(corrected))
    order = corrected.argsort()[:n_tested]
    corrected[order] = np.maximum.accumulate(corrected[order] * np.arange(n_tested, 0, -1)).clip(
        0, 1
    )
    return corrected


def _noncentrality(t: float, df: int, share_below: float) -> float:
    """Find the noncentral t distribution that has the given share of its mass below `t`."""

    def excess(noncentrality: float) -> float:
        # SciPy gives NaN far out in the tails, where the answer is 0 or 1.
        below = special.nctdtr(df, noncentrality, t)
        return (float(noncentrality < t) if np.isnan(below) else below) - share_below

    reach = 4 + 4 * abs(t) / np.sqrt(df)
    return optimize.brentq(excess, t - reach, t + reach)


def correlation(x: ArrayLike, y: ArrayLike, *, n_independent: int | None = None) -> Interval:
    """Return Pearson's r over complete pairs, with Fisher's 95% interval; NaN for a constant.

    >>> [round(float(x), 2) for x in correlation([1, 2, 3, 4, 5], [1, 3, 2, 5, 4])]
    [0.8, -0.28, 0.99, 5.0]
    """
    pairs = np.column_stack([x, y]).astype(float)
    pairs = pairs[np.isfinite(pairs).all(axis=1)]
    n = n_independent or len(pairs)
    if min(n, len(pairs)) < 4 or np.ptp(pairs, axis=0).min() < _NO_SPREAD:
        return Interval(np.nan, np.nan, np.nan, n)
    r = np.corrcoef(pairs.T)[0, 1]
    z, margin = np.arctanh(np.clip(r, -1 + 1e-15, 1 - 1e-15)), special.ndtri(0.975) / np.sqrt(n - 3)
    return Interval(r, np.tanh(z - margin), np.tanh(z + margin), n)


def repeated_measures_anova(cells: NDArray[np.float64], names: Sequence[str]) -> list[AnovaEffect]:
    """Test every main effect and interaction of a fully crossed within-participant design.

    Parameters
    ----------
    cells
        Shape (participants, levels of the first factor, ...). Participants with an empty cell are
        left out, and with fewer than two left there is no result.
    names
        The factors' names.

    Examples
    --------
    >>> (effect,) = repeated_measures_anova(np.array([[0.0, 1], [0, 2], [0, 3]]), ["cue"])
    >>> round(effect.f, 1), round(effect.p, 3)
    (12.0, 0.074)
    """
    shape = cells.shape[1:]
    flat = cells.reshape(len(cells), int(np.prod(shape)))
    flat = flat[np.isfinite(flat).all(axis=1)]
    n = len(flat)
    if n < 2:
        return []
    all_error = n * flat.var(axis=0).sum()
    effects = []
    for size in range(1, len(names) + 1):
        for factors in itertools.combinations(range(len(names)), size):
            # Orthonormal contrasts along the effect's factors, and means along the others.
            bases = [linalg.helmert(k, full=True) for k in shape]
            rows = [basis[1:] if i in factors else basis[:1] for i, basis in enumerate(bases)]
            scores = flat @ functools.reduce(np.kron, rows).T
            name = " x ".join(names[i] for i in factors)
            effects.append(_effect(name, scores, all_error))
    return effects


def _effect(name: str, scores: NDArray[np.float64], all_error: float) -> AnovaEffect:
    n, df = scores.shape
    mean = scores.mean(axis=0)
    scatter = (scores - mean).T @ (scores - mean)
    explained, error = n * mean @ mean, np.trace(scatter)
    if error < _NO_SPREAD**2:
        return AnovaEffect(name, n, *[np.nan] * 7)
    epsilon = error**2 / (df * np.sum(scatter**2))
    f = (n - 1) * explained / error
    dfs = (epsilon * df, epsilon * df * (n - 1))
    sizes = (explained / (explained + error), explained / (explained + all_error))
    return AnovaEffect(name, n, *map(float, (f, *dfs, epsilon, special.fdtrc(*dfs, f), *sizes)))
