import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.anova import AnovaRM
from statsmodels.stats.multitest import multipletests

from yoked.stats.group_tests import cohens_dz, holm, paired_test, repeated_measures_anova


@pytest.fixture
def cells():
    rng = np.random.default_rng(0)
    unequal_spread = rng.normal(size=(9, 3, 4)) * [[1], [2], [4]]
    return unequal_spread + rng.normal(size=(9, 1, 1)) + np.arange(4) / 2


def test_t_test_matches_scipy_and_skips_missing_participants():
    values = np.random.default_rng(1).normal(0.4, 1, 12)
    ours, theirs = paired_test([*values, np.nan]), stats.ttest_1samp(values, 0)
    assert (ours.t, ours.p) == pytest.approx((theirs.statistic, theirs.pvalue))
    assert (ours.low, ours.high) == pytest.approx(theirs.confidence_interval())
    assert cohens_dz(ours).mean == pytest.approx(values.mean() / values.std(ddof=1))


@pytest.mark.parametrize(("n", "dz"), [(3, 0.0), (8, 1.0), (30, -6.0)])
def test_the_interval_of_dz_covers_the_truth(n, dz):
    studies = np.random.default_rng(n).normal(dz, 1, (600, n))
    sizes = [cohens_dz(paired_test(study)) for study in studies]
    assert np.mean([size.low < dz < size.high for size in sizes]) == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize("values", [[], [0.2], [0.1, 0.1, 0.1]])
def test_without_spread_there_is_no_test(values):
    test = paired_test(values)
    assert np.isnan([test.t, test.p, *cohens_dz(test)[:3]]).all()


def test_holm_steps_down_and_counts_only_the_tests_that_were_done():
    np.testing.assert_allclose(holm([0.04, np.nan, 0.01, 0.03]), [0.06, np.nan, 0.03, 0.06])
    assert np.isnan(holm([np.nan])).all()
    p = np.random.default_rng(0).uniform(0, 0.3, 20).round(2)
    np.testing.assert_allclose(holm(p), multipletests(p, method="holm")[1])


def test_anova_matches_statsmodels(cells):
    index = pd.MultiIndex.from_product(map(range, cells.shape), names=["who", "a", "b"])
    long = pd.DataFrame({"y": cells.ravel()}, index).reset_index()
    theirs = AnovaRM(long, "y", "who", within=["a", "b"]).fit().anova_table
    ours = pd.DataFrame(repeated_measures_anova(cells, ["a", "b"]))
    assert ours["effect"].tolist() == ["a", "b", "a x b"]
    np.testing.assert_allclose(ours["f"], theirs["F Value"])
    np.testing.assert_allclose(ours["df_error"] / ours["epsilon"], theirs["Den DF"])


def test_epsilon_and_effect_sizes_match_the_textbook_formulas(cells):
    y = cells[:, :, 0]
    (effect,) = repeated_measures_anova(y, ["a"])
    centring = np.eye(3) - 1 / 3
    eigenvalues = np.linalg.eigvalsh(centring @ np.cov(y.T) @ centring)
    epsilon = eigenvalues.sum() ** 2 / (2 * (eigenvalues**2).sum())
    explained = 9 * ((y.mean(axis=0) - y.mean()) ** 2).sum()
    error = ((y - y.mean(axis=0) - y.mean(axis=1, keepdims=True) + y.mean()) ** 2).sum()
    assert effect.epsilon == pytest.approx(epsilon)
    assert effect.p == pytest.approx(stats.f.sf(effect.f, 2 * epsilon, 16 * epsilon))
    assert effect.partial_eta_squared == pytest.approx(explained / (explained + error))
    assert effect.generalized_eta_squared == pytest.approx(explained / (y.var() * y.size))


def test_a_participant_with_an_empty_cell_is_left_out(cells):
    cells[0, 1, 2] = np.nan
    assert repeated_measures_anova(cells, "ab") == repeated_measures_anova(cells[1:], "ab")
    assert repeated_measures_anova(cells[:2], "ab") == []
