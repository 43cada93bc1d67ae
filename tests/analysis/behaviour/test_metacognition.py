import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from yoked.analysis.behaviour.metacognition import meta_d_prime, rating_counts


def type_2(meta_d, criterion, distances):
    """P(rating | answer, choice), written out with the normal distribution."""
    p = []
    for mean in (-meta_d / 2, meta_d / 2):
        below = stats.norm.cdf(criterion - np.array([0, *distances[0], np.inf]), mean)
        above = stats.norm.sf(criterion + np.array([0, *distances[1], np.inf]), mean)
        p.append([-np.diff(side) / side[0] for side in (below, above)])
    return np.array(p)


@pytest.mark.parametrize(("d", "c", "meta_d"), [(2, 0, 2), (1.2, 0.4, 0.5), (-1, -0.3, -1.6)])
def test_expected_counts_give_back_the_truth(d, c, meta_d):
    p_second = stats.norm.sf(c, [-d / 2, d / 2])
    p_choice = np.column_stack([1 - p_second, p_second])[..., None]
    fit = meta_d_prime(1e7 * p_choice * type_2(meta_d, c * meta_d / d, [(0.4, 1), (0.7, 0.9)]))
    assert fit[:4] == pytest.approx((d, c, meta_d, meta_d / d), abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_sparse_counts_reach_the_optimum_of_a_general_optimiser(seed):
    counts = np.random.default_rng(seed).poisson([[[3, 6, 9], [2, 1, 0]], [[3, 0, 0], [1, 5, 12]]])
    fit = meta_d_prime(counts)

    def cost(x):
        p = type_2(x[0], x[0] * fit.criterion / fit.d_prime, np.exp(x[1:]).reshape(2, 2).cumsum(1))
        return -np.sum((counts + 1 / 6) * np.log(p))

    best = optimize.minimize(cost, [1, -1, -1, -1, -1], method="L-BFGS-B")
    assert fit.meta_d_prime == pytest.approx(best.x[0], abs=2e-3)
    assert fit.log_likelihood == pytest.approx(-best.fun, abs=1e-5)


@pytest.mark.parametrize(
    "counts",
    [
        [[[0, 0], [0, 0]], [[3, 4], [9, 9]]],
        [[[0, 0], [5, 9]], [[0, 0], [9, 19]]],
        [[[0, 30], [0, 9]], [[0, 9], [0, 30]]],
        [[[5, 9], [9, 5]], [[9, 5], [5, 9]]],
    ],
    ids=["one answer", "one choice", "one rating", "no sensitivity"],
)
def test_counts_that_cannot_tell_give_no_number(counts):
    assert np.isnan(meta_d_prime(counts).meta_d_prime)


def test_incomplete_trials_are_not_counted():
    counts = rating_counts([0, 1, -1, 1, 1], [0, 0, 1, -1, 1], [2, 1, 1, 1, np.nan], 2)
    assert counts.tolist() == [[[0, 1], [0, 0]], [[1, 0], [0, 0]]]


def test_sixteen_real_people(real_data):
    trials = pd.read_csv(real_data / "behaviour" / "hellmann2023_confidence.csv")
    reference = pd.read_csv(real_data / "behaviour" / "hellmann2023_reference.csv")
    fits = pd.DataFrame(
        meta_d_prime(
            rating_counts(
                own["answer"] == "vertical", own["choice"] == "vertical", own["confidence"], 5
            )
        )
        for _, own in trials.groupby("participant")
    )
    assert list(fits["meta_d_prime"]) == pytest.approx(list(reference["meta_d"]), abs=1e-3)
    assert list(fits["log_likelihood"]) == pytest.approx(list(reference["loglik_type2"]), abs=1e-3)
