import mne
import numpy as np
import pytest
from scipy import stats

from yoked.stats.clusters import cluster_test


def test_clusters_and_their_exact_p_values_are_those_of_mne():
    maps = np.random.default_rng(0).normal(size=(8, 10, 12))
    maps[:, 2:5, 3:6] += 1
    maps[:, 5:7, 3:6] -= 1
    ours = cluster_test(maps)
    t, clusters, p, _ = mne.stats.permutation_cluster_1samp_test(
        maps, n_permutations=1000, out_type="mask"
    )
    order = np.argsort([-abs(t[each].sum()) for each in clusters])
    np.testing.assert_allclose(ours.t, t)
    np.testing.assert_allclose(ours.masses, [t[clusters[i]].sum() for i in order])
    np.testing.assert_allclose(ours.p, p[order], atol=1 / 128)
    assert (clusters[order[0]] == (ours.labels == 0)).all()


def test_two_sets_of_blocks_against_brute_force():
    first, second = np.random.default_rng(1).normal([[[2]], [[0]]], size=(2, 4, 9))

    def heaviest(a, b):
        t = stats.ttest_ind(a, b).statistic
        sides = np.sign(t) * (np.abs(t) > stats.t.ppf(0.975, 6))
        return np.abs(
            np.add.reduceat(t * np.abs(sides), np.flatnonzero(np.diff(sides, prepend=9)))
        ).max()

    both = np.vstack([first, second])
    theirs = stats.permutation_test(
        (range(4), range(4, 8)), lambda a, b: heaviest(both[a], both[b]), alternative="greater"
    )
    ours = cluster_test(first, second)
    assert (abs(ours.masses[0]), ours.p[0]) == pytest.approx((theirs.statistic, theirs.pvalue))


def test_five_participants_cannot_reach_significance():
    result = cluster_test(np.random.default_rng(0).normal(10, size=(5, 6)))
    assert result.p.tolist() == [result.smallest_p] == [1 / 16]
