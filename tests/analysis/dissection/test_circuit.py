import numpy as np
import pandas as pd
import pytest
from scikit_posthocs import posthoc_dunn
from scipy import stats

from yoked.analysis.dissection.activity import field_potential, window_rates
from yoked.analysis.dissection.circuit import (
    cluster_wiring,
    kruskal_dunn,
    log_ratios,
    selectivity_clusters,
    tuning,
    within_index,
)
from yoked.models.networks.rate.dynamics import RateDynamics

CLUSTERS = np.arange(30) % 3
EXCITATORY = np.arange(30) < 24


@pytest.fixture
def planted():
    """Three clusters that excite themselves four times, and inhibit themselves half, as much."""
    same = CLUSTERS[:, None] == CLUSTERS
    weights = np.where(EXCITATORY, np.where(same, 0.04, 0.01), np.where(same, -0.1, -0.2))
    weights[~EXCITATORY] *= 3  # what inhibitory units receive must not count
    inputs, output = np.eye(3)[CLUSTERS], np.ones((1, 30))
    return RateDynamics(
        0.01, inputs, weights, output, np.zeros(1), np.full(30, 0.03), EXCITATORY, 0.1
    )


def test_planted_clusters_and_their_wiring_are_found(planted):
    labels = np.arange(9000) % 3  # enough to be run in several parts
    inputs = np.zeros((len(labels), 20, 3), np.float32)
    inputs[np.arange(len(labels)), 10:, labels] = 1
    windows = [slice(10), slice(10, None)]
    before, during = window_rates(planted, inputs, windows, np.random.default_rng(0))
    assert np.ptp(tuning(before, labels, 3), axis=0).max() < 0.005
    clusters = selectivity_clusters(tuning(during, labels, 3))
    np.testing.assert_array_equal(clusters, CLUSTERS)
    wiring = cluster_wiring(planted, clusters, 3)
    np.testing.assert_allclose(np.exp(log_ratios(wiring)), [[4] * 3, [0.5] * 3])
    np.testing.assert_allclose(within_index(wiring), [[0.6] * 3, [-1 / 3] * 3])


def test_wiring_runs_from_the_sender_to_the_receiver(planted):
    cut = planted.lesioned(recurrent=(CLUSTERS[:, None] == 2) & (CLUSTERS == 0))
    excitation = cluster_wiring(cut, CLUSTERS, 3)[0]
    assert (excitation[0, 2], excitation[2, 0]) == pytest.approx((0, 0.01))


def test_an_empty_cluster_is_missing_and_leaves_the_others_alone(planted):
    ratios = np.exp(log_ratios(cluster_wiring(planted, CLUSTERS, 4)))
    np.testing.assert_allclose(ratios[0], [4, 4, 4, np.nan])


def test_the_field_potential_is_the_size_of_the_currents_onto_excitatory_units(planted):
    inputs = np.random.default_rng(0).normal(size=(4, 15, 3))
    rates = planted.run(inputs, np.random.default_rng(1), keep_rates=True).rates
    currents = rates[:, :, None, :] * planted.recurrent_weights[EXCITATORY]
    sizes = currents[..., EXCITATORY].sum(axis=-1) - currents[..., ~EXCITATORY].sum(axis=-1)
    found = field_potential(planted, inputs, np.random.default_rng(1))
    np.testing.assert_allclose(found, sizes.mean(axis=-1), rtol=1e-5)


def test_the_rank_tests_match_their_formulas():
    values = np.random.default_rng(0).normal([1.5, 0, 0, 0], size=(12, 4))
    ranks, n = stats.rankdata(values).reshape(12, 4).mean(axis=0), values.size
    z = (ranks[0] - ranks[1:]) / np.sqrt(n * (n + 1) / 12 * (2 / 12))
    test = kruskal_dunn(values)
    assert test.h == pytest.approx(12 / (n * (n + 1)) * 12 * np.sum((ranks - (n + 1) / 2) ** 2))
    assert test.p == pytest.approx(stats.chi2.sf(test.h, 3))
    np.testing.assert_allclose(test.p_pairs[0, 1:], np.minimum(6 * 2 * stats.norm.sf(abs(z)), 1))


@pytest.mark.parametrize("seed", range(5))
def test_dunn_s_test_equals_scikit_posthocs_with_ties_gaps_and_an_empty_group(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal([2, 0, 0, 1, 0], size=(12, 5)).round()
    values[rng.random(values.shape) < 0.2] = np.nan
    values[:, 2] = np.nan
    long = pd.DataFrame(values).melt().dropna()
    peer = posthoc_dunn(long, "value", "variable", p_adjust="bonferroni")
    expected = peer.reindex(index=range(5), columns=range(5))
    np.testing.assert_allclose(kruskal_dunn(values).p_pairs, expected, rtol=1e-12)


def test_rank_tests_of_missing_or_equal_values_are_missing():
    values = np.random.default_rng(0).normal(size=(6, 3))
    values[:, 1] = np.nan
    assert np.isnan(kruskal_dunn(values).p_pairs[0]).tolist() == [False, True, False]
    assert np.isnan(kruskal_dunn(np.zeros((6, 3))).p)
