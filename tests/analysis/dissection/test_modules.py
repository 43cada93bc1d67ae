import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from yoked.analysis.dissection.communities import find_modules, modularity_matrix
from yoked.analysis.dissection.lesions import roc_area
from yoked.analysis.dissection.populations import activity_modules, collapse_test
from yoked.analysis.dissection.similarity import NO_MODULE, correlations, module_test


def rng(seed=0):
    return np.random.default_rng(seed)


def test_planted_modules_are_recovered_and_silent_units_get_none():
    planted = rng().permutation(np.repeat([0, 1, 2, NO_MODULE], [20, 12, 7, 5]))
    sources = rng(1).normal(size=(200, 10, 3))
    activity = (sources[..., planted] + 1.5 * rng(2).normal(size=(200, 10, 44))) * (planted >= 0)
    modules, q, correlation = activity_modules(activity, rng())
    assert modules.tolist() == planted.tolist()
    assert q > 0.4
    assert np.isnan(correlation[planted < 0]).all()


@pytest.mark.parametrize("seed", range(5))
def test_the_search_finds_the_best_of_all_partitions(seed):
    weights = np.corrcoef(rng(seed).normal(size=(6, 5))) - np.eye(6)
    positive, negative = weights.clip(0), -weights.clip(None, 0)
    every = np.array(list(itertools.product(range(6), repeat=6)))
    is_same = every[:, :, None] == every[:, None]
    gains = [
        part - np.outer(part.sum(0), part.sum(0)) / part.sum() for part in (positive, negative)
    ]
    scores = is_same * (gains[0] / positive.sum() - gains[1] / np.abs(weights).sum())
    assert find_modules(weights, rng()).modularity == pytest.approx(scores.sum(axis=(1, 2)).max())


@pytest.mark.parametrize("weight", [0.0, 0.8])
def test_a_matrix_with_no_structure_is_one_module(weight):
    modules, q = find_modules(np.full((9, 9), weight), rng())
    assert (modules.tolist(), q) == ([0] * 9, 0)
    assert module_test(np.ones((9, 9)), modules, rng()).untestable == "there is only one module"


def test_the_diagonal_is_ignored():
    weights = np.corrcoef(rng().normal(size=(8, 6)))
    assert np.allclose(modularity_matrix(weights), modularity_matrix(weights + 5 * np.eye(8)))


def test_the_module_test_equals_a_sum_over_pairs_and_keeps_its_error_rate():
    modules, p_values = np.repeat([0, 1, 2, NO_MODULE], [8, 5, 3, 2]), []
    for seed in range(300):
        similarity = correlations(rng(seed).normal(size=(18, 6)))
        p_values.append((outcome := module_test(similarity, modules, rng(seed), n_shuffles=99)).p)
    pairs = list(itertools.combinations(range(16), 2))
    within, between = (
        np.mean([similarity[i, j] for i, j in pairs if (modules[i] == modules[j]) == is_same])
        for is_same in (True, False)
    )
    assert outcome.observed == pytest.approx(within - between)
    assert np.mean(np.array(p_values) <= 0.1) == pytest.approx(0.1, abs=0.05)


def test_the_roc_area_equals_scikit_learn_s():
    first = rng().integers(4, size=60)
    second = np.where(rng(1).random(60) < 0.6, first, 7)
    assert roc_area(second, first > 1) == pytest.approx(roc_auc_score(first > 1, second))


def test_the_collapse_test_needs_modules_to_lag_behind_sectors():
    channels = np.repeat([2, 3, 4], 4)
    table = pd.DataFrame({"n_channels": channels, "n_sectors": 2**channels, "n_modules": 3})
    assert collapse_test(table, rng()).p < 0.01
    assert collapse_test(table.assign(n_modules=2**channels), rng()).untestable
