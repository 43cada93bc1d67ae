"""Tests across participants: the paired t test, correlation and repeated-measures ANOVA."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg, optimize, special

from yoked.stats.intervals import NO_SPREAD, Interval, mean_interval, t_test


class PairedTest(NamedTuple):
    """A mean difference and Cohen's dz, each with its 95% limits, and the two-sided t test."""

    n_participants: int
    difference: float
    low: float
    high: float
    t: float
    p: float
    dz: float
    dz_low: float
    dz_high: float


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
    """Test participants' differences against zero, leaving out the missing ones.

    >>> test = paired_test([0.1, 0.2, 0.3, float("nan")])
    >>> test.n_participants, round(test.dz, 2), round(test.p, 3)
    (3, 2.0, 0.074)
    """
    values = np.asarray(differences, float)
    mean, low, high, n = mean_interval(values)
    t, p = t_test(values)
    sizes = np.array([t, _noncentrality(t, n - 1, 0.975), _noncentrality(t, n - 1, 0.025)])
    return PairedTest(int(n), *map(float, (mean, low, high, t, p, *sizes / np.sqrt(max(n, 1)))))


def _noncentrality(t: float, df: int, share_below: float) -> float:
    """Find the noncentral t distribution that has the given share of its mass below `t`."""
    if np.isnan(t):
        return np.nan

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
    if min(n, len(pairs)) < 4 or np.ptp(pairs, axis=0).min() < NO_SPREAD:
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
    if error < NO_SPREAD**2:
        return AnovaEffect(name, n, *[np.nan] * 7)
    epsilon = error**2 / (df * np.sum(scatter**2))
    f = (n - 1) * explained / error
    dfs = (epsilon * df, epsilon * df * (n - 1))
    sizes = (explained / (explained + error), explained / (explained + all_error))
    return AnovaEffect(name, n, *map(float, (f, *dfs, epsilon, special.fdtrc(*dfs, f), *sizes)))
