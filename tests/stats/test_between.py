"""The tests between people, against SciPy, statsmodels and sums of squares."""

import numpy as np
import pytest
from scipy import stats
from statsmodels.regression.linear_model import OLS

from yoked.stats import between
from yoked.stats.group_tests import repeated_measures_anova

RNG = np.random.default_rng(0)
A, B, C = RNG.normal(0, 3, 6), RNG.normal(1, 1, 15), RNG.normal(2, 2, 9)


def test_welch_is_scipys_in_any_unit():
    theirs = stats.ttest_ind(A, B, equal_var=False)
    ours = between.welch_test(A, B)
    assert ours[1:] == pytest.approx(
        (*theirs.confidence_interval(), theirs[0], theirs.df, theirs[1])
    )
    assert between.welch_test(A * 1e-14, B * 1e-14).t == pytest.approx(ours.t)
    assert between.welch_anova([A, B]) == pytest.approx((ours.t**2, 1, ours.df, ours.p))


def test_welchs_anova_follows_its_formula():
    n, means = np.array([6, 15, 9]), np.array([each.mean() for each in (A, B, C)])
    w = n / [each.var(ddof=1) for each in (A, B, C)]
    spare = np.sum((1 - w / w.sum()) ** 2 / (n - 1))
    f = w @ (means - w @ means / w.sum()) ** 2 / 2 / (1 + spare / 4)
    assert between.welch_anova([A, B, C])[:3] == pytest.approx((f, 2, 8 / (3 * spare)))


def test_values_that_do_not_vary_have_no_test():
    same = np.full(5, 0.1)
    assert np.isnan(between.welch_test(same, same + 1).p)
    assert np.isnan(between.welch_anova([same] * 3).p)
    assert np.isnan(between.correlation_test(same, A[:5]).p)
    assert 0 < between.welch_anova([same, A, B]).p < 1


def test_a_balanced_mixed_anova_has_the_textbook_f():
    cells = np.random.default_rng(1).normal(size=(3, 7, 4))  # groups, people, conditions
    centred = cells - cells.mean(axis=2, keepdims=True)
    means = centred.mean(axis=1)
    error = np.sum((centred - means[:, None]) ** 2) / (3 * 6 * 3)
    tests = between.mixed_anova(list(cells), "g", ["c"])
    assert tests["c"].f == pytest.approx(21 * np.sum(means.mean(axis=0) ** 2) / 3 / error)
    assert tests["g x c"].f == pytest.approx(
        7 * np.sum((means - means.mean(axis=0)) ** 2) / 6 / error
    )


def test_groups_with_one_covariance_get_the_greenhouse_geisser_correction():
    cells = np.random.default_rng(2).normal(size=(8, 4)) * [1, 1, 2, 5]
    (alone,) = repeated_measures_anova(cells, ["c"])
    test = between.mixed_anova([cells, cells + np.arange(4)], "g", ["c"])["g x c"]
    assert (test.df_effect, test.df_error) == pytest.approx((alone.df_effect, 2 * alone.df_error))


def test_an_interaction_with_two_conditions_is_welchs_test_of_differences():
    groups = [np.column_stack([each, each**2]) for each in (A, B)]
    expected = between.welch_test(A - A**2, B - B**2)
    assert between.mixed_anova(groups, "g", ["c"])["g x c"].p == pytest.approx(expected.p)


def test_regression_has_hc2_errors_and_bell_and_mccaffreys_df():
    y, x = np.r_[A, B], np.column_stack([np.arange(21) < 6, np.sin(np.arange(21))])
    design = np.column_stack([np.ones(21), x])
    ours = between.regression(x, y)
    assert [each.t for each in ours] == pytest.approx(
        OLS(y, design).fit(cov_type="HC2").tvalues[1:]
    )
    residual_maker = np.eye(21) - design @ np.linalg.pinv(design)
    g = residual_maker * np.linalg.pinv(design)[1] / np.sqrt(np.diag(residual_maker))
    eigenvalues = np.linalg.eigvalsh(g.T @ g)
    assert ours[0].df == pytest.approx(eigenvalues.sum() ** 2 / np.sum(eigenvalues**2))


def test_a_correlations_t_is_that_of_the_slope():
    line, test = stats.linregress(B, B**2), between.correlation_test(B, B**2)
    assert (test.estimate, test.t, test.p) == pytest.approx(
        (line.rvalue, line.slope / line.stderr, line.pvalue)
    )
