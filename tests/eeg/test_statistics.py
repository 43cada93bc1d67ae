import mne
import numpy as np
import pytest
from scipy import stats

from benchmarks.check_eeg_null import false_positives, map_p_values, region_p_values
from yoked.eeg import PowerModel, block_test, cluster_test, paired_test
from yoked.eeg.group.statistics import latent_slope
from yoked.stats.clusters import relative_difference


def test_the_paired_test_is_students():
    values = np.random.default_rng(0).normal(0.5, size=12)
    ours, theirs = paired_test([*values, np.nan]), stats.ttest_1samp(values, 0)
    np.testing.assert_allclose(
        [ours.t, ours.p, ours.low, ours.high], [*theirs, *theirs.confidence_interval()]
    )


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


def test_blocks_are_flipped_where_each_holds_both_conditions():
    blocks, is_level = np.repeat(np.arange(7), 10), np.arange(70) % 10 < 3
    assert block_test(100.0 * blocks + is_level, blocks, is_level) == (1 / 64, 7, 1 / 64)


def test_false_positives_stay_low_where_a_test_over_trials_fails():
    rates = false_positives(region_p_values, 300, seed=1)
    assert rates.pop("(t over trials, not used), between blocks") > 0.15
    assert rates.max() < 0.09
    assert false_positives(map_p_values, 25, seed=1).mean() < 0.1


def test_the_tested_difference_has_no_bias_with_unequal_counts():
    rng = np.random.default_rng(0)
    few, many = rng.gamma(5, 1 / 5, 200_000), rng.gamma(40, 1 / 40, 200_000)
    assert np.log(few / many).mean() < -0.08
    assert relative_difference(few, 5, many, 40).mean() == pytest.approx(0, abs=0.004)


def test_a_slope_is_not_fooled_by_baseline_or_session():
    rng = np.random.default_rng(0)
    sessions, baseline = np.repeat([1, 2], 2000), rng.normal(size=4000)
    latent = baseline + sessions + rng.normal(size=4000)
    power = 0.5 * latent / latent.std() + baseline + 3 * sessions + rng.normal(0, 0.3, 4000)
    assert latent_slope(power, latent, baseline_db=baseline, sessions=sessions) == pytest.approx(
        0.5, abs=0.03
    )
    assert np.isnan(latent_slope(power, 1.0 * sessions, baseline_db=baseline, sessions=sessions))


def test_the_shortcut_has_the_spread_and_effect_it_is_given():
    is_affected = np.arange(100_000) % 2 == 0
    power = PowerModel(-2, 0, 0, 2.5).draw(is_affected, np.zeros(100_000), np.random.default_rng(0))
    assert 10 * np.log10(power[is_affected].mean() / power[~is_affected].mean()) == pytest.approx(
        -2, abs=0.05
    )
    assert (10 * np.log10(power[is_affected])).std() == pytest.approx(2.5, abs=0.05)
