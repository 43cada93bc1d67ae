"""Tests between people. None assumes that groups have equal sizes or equal variances."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg, special

_NO_SPREAD = 1e-12
"""A spread below this share of the values' size is rounding error."""


class Estimate(NamedTuple):
    """An effect with its 95% limits and its two-sided t test. Without spread, those are NaN."""

    estimate: float
    low: float
    high: float
    t: float
    df: float
    p: float


class FTest(NamedTuple):
    """An F test, whose degrees of freedom need not be whole."""

    f: float
    df_effect: float
    df_error: float
    p: float


_NO_TEST = FTest(np.nan, np.nan, np.nan, np.nan)


def welch_test(first: ArrayLike, second: ArrayLike) -> Estimate:
    """Test the first group's mean minus the second's. Each needs two values.

    >>> test = welch_test([1, 2, 3], [2, 4, 6, 8])
    >>> round(test.t, 3), round(test.df, 2)
    (-2.121, 4.08)
    """
    a, b = np.asarray(first, float), np.asarray(second, float)
    shares = np.array([a.var(ddof=1) / len(a), b.var(ddof=1) / len(b)])
    difference, error = a.mean() - b.mean(), np.sqrt(shares.sum())
    if _is_nothing(error, a, b):
        return _estimate(difference, np.nan, np.nan)
    return _estimate(difference, error, error**4 / (shares**2 / [len(a) - 1, len(b) - 1]).sum())


def hedges_g(first: ArrayLike, second: ArrayLike) -> float:
    """Return the difference of means over the pooled SD, corrected for small samples."""
    a, b = np.asarray(first, float), np.asarray(second, float)
    df = len(a) + len(b) - 2
    sd = np.sqrt((len(a) * a.var() + len(b) * b.var()) / df)
    return np.nan if _is_nothing(sd, a, b) else (a.mean() - b.mean()) / sd * (1 - 3 / (4 * df - 1))


def welch_anova(groups: Sequence[ArrayLike]) -> FTest:
    """Test whether any of the groups' means differ. With two, F is the square of Welch's t."""
    arrays = [np.asarray(each, float) for each in groups]
    if len(arrays) == 2 or any(_is_nothing(each.std(), each) for each in arrays):
        # Welch weights a group by its precision, which is infinite where it does not vary.
        return _box_test([each[:, None] for each in arrays], of_groups=True)
    from statsmodels.stats.oneway import anova_oneway  # slow to import

    test = anova_oneway(arrays, use_var="unequal")
    return FTest(*map(float, (test.statistic, *test.df, test.pvalue)))


def mixed_anova(
    groups: Sequence[NDArray[np.float64]], between: str, within: Sequence[str]
) -> dict[str, FTest]:
    """Test every effect of one factor between people crossed with factors within them.

    Each group has the shape (people, levels of the first factor, ...), with no empty cell.

    >>> a, b = np.array([[0.0, 1], [0, 2], [1, 4]]), np.array([[0.0, 0], [1, 0], [0, 1]])
    >>> {name: round(test.f, 1) for name, test in mixed_anova([a, b], "drug", ["cue"]).items()}
    {'drug': 2.6, 'cue': 6.0, 'drug x cue': 6.0}
    """
    flat = [each.reshape(len(each), -1) for each in groups]
    bases = [linalg.helmert(n_levels, full=True) for n_levels in groups[0].shape[1:]]
    tests = {between: welch_anova([each.mean(axis=1) for each in flat])}
    for size in range(1, len(within) + 1):
        for factors in itertools.combinations(range(len(within)), size):
            rows = [basis[1:] if i in factors else basis[:1] for i, basis in enumerate(bases)]
            scores = [each @ functools.reduce(np.kron, rows).T for each in flat]
            name = " x ".join(within[i] for i in factors)
            if _is_nothing(max(each.std(axis=0).max() for each in scores), *flat):
                tests |= dict.fromkeys([name, f"{between} x {name}"], _NO_TEST)
                continue
            tests[name] = _box_test(scores, of_groups=False)
            tests[f"{between} x {name}"] = _box_test(scores, of_groups=True)
    return tests


def correlation_test(x: ArrayLike, y: ArrayLike) -> Estimate:
    """Return Pearson's r of four pairs or more, with Fisher's limits and its t test."""
    from scipy.stats import pearsonr  # slow to import

    a, b = np.asarray(x, float), np.asarray(y, float)
    if _is_nothing(a.std(), a) or _is_nothing(b.std(), b):
        return _estimate(np.nan, np.nan, np.nan)
    found, df = pearsonr(a, b), len(a) - 2
    with np.errstate(divide="ignore"):
        t = found.statistic * np.sqrt(df / (1 - found.statistic**2))
    return Estimate(
        *map(float, (found.statistic, *found.confidence_interval(), t, df, found.pvalue))
    )


def regression(predictors: ArrayLike, y: ArrayLike) -> list[Estimate]:
    """Test each column's slope in a least-squares fit, to which an intercept is added.

    The standard errors are HC2, with Bell and McCaffrey's degrees of freedom, so the residuals may
    vary more in some people than in others. The columns must be independent.
    """
    x, values = np.asarray(predictors, float), np.asarray(y, float)
    q, r = np.linalg.qr(np.column_stack([np.ones(len(x)), x - x.mean(axis=0)]))
    leverage, residuals = (q**2).sum(axis=1), values - q @ (q.T @ values)
    tests = []
    for weights in linalg.solve_triangular(r, q.T)[1:]:
        if leverage.max() > 1 - 1e-9 or _is_nothing(residuals.std(), values):
            tests.append(_estimate(weights @ values, np.nan, np.nan))
            continue
        scales = weights**2 / (1 - leverage)
        spread = scales**2 @ (1 - 2 * leverage) + np.sum((q.T * scales @ q) ** 2)
        df = (weights @ weights) ** 2 / spread
        tests.append(_estimate(weights @ values, np.sqrt(scales @ residuals**2), df))
    return tests


def _box_test(scores: Sequence[NDArray[np.float64]], *, of_groups: bool) -> FTest:
    """Test that groups' mean scores are equal or, if not `of_groups`, that they average zero.

    This is Box's approximation with each group's own covariance. For equal groups it is the usual
    F with the Greenhouse-Geisser correction, and for two groups and one score it is Welch's test.
    """
    n_groups = len(scores)
    average = np.full((n_groups, n_groups), 1 / n_groups)
    hypothesis = np.eye(n_groups) - average if of_groups else average
    means = np.array([each.mean(axis=0) for each in scores])
    errors = np.array([np.atleast_2d(np.cov(each.T)) / len(each) for each in scores])
    expected = np.diag(hypothesis) @ np.trace(errors, axis1=1, axis2=2)
    if _is_nothing(np.sqrt(expected), *scores):
        return _NO_TEST
    products = hypothesis**2 * np.einsum("gij,hij->gh", errors, errors)
    f = np.sum((hypothesis @ means) ** 2) / expected
    df_effect = expected**2 / products.sum()
    df_error = expected**2 / np.sum(np.diag(products) / [len(each) - 1 for each in scores])
    return FTest(*map(float, (f, df_effect, df_error, special.fdtrc(df_effect, df_error, f))))


def _estimate(value: float, error: float, df: float) -> Estimate:
    margin, t = special.stdtrit(df, 0.975) * error, value / error
    p = 2 * special.stdtr(df, -abs(t))
    return Estimate(*map(float, (value, value - margin, value + margin, t, df, p)))


def _is_nothing(spread: float, *values: NDArray[np.float64]) -> bool:
    return bool(spread <= _NO_SPREAD * max(np.abs(each).max() for each in values))
