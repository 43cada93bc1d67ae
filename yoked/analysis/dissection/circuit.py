"""Clusters of units by the stimulus that they prefer, and the wiring within and across them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yoked.core.dynamics import Dynamics
from yoked.stats.permutation import Array, Labels
from yoked.support.errors import YokedError

KINDS = ("excitation", "inhibition")


def tuning(rates: NDArray[np.floating], labels: Labels, n_labels: int) -> Array:
    """Return the mean of rates (trials, units) for each label; NaN for one that never occurs."""
    return _means(labels == np.arange(n_labels)[:, None], rates)


def selectivity_clusters(curves: Array) -> Labels:
    """Give each unit the label at which its `tuning` is highest.

    >>> selectivity_clusters(tuning(np.array([[0.9, 0.1], [0.2, 0.3]]), np.array([0, 1]), 2))
    array([0, 1])
    """
    return np.nanargmax(curves, axis=0)


def cluster_wiring(dynamics: Dynamics, clusters: Labels, n_clusters: int) -> Array:
    """Return the mean size of the weights from each cluster onto each one's excitatory units.

    The shape is (`KINDS`, from, to). Absent connections count as zero. A cluster that has no units
    of the kind gives NaN.
    """
    if dynamics.excitatory is None:
        raise YokedError("This needs a network whose units are either excitatory or inhibitory.")
    members = clusters == np.arange(n_clusters)[:, None]
    onto = _means(members & dynamics.excitatory, np.abs(dynamics.recurrent_weights))
    senders = (dynamics.excitatory, ~dynamics.excitatory)
    return np.stack([_means(members & kind, onto.T) for kind in senders])


def within_and_across(wiring: Array) -> tuple[Array, Array]:
    """Return each cluster's weight onto itself, and its mean weight onto the other clusters."""
    is_other = ~np.eye(wiring.shape[-1], dtype=bool) & np.isfinite(wiring)
    with np.errstate(invalid="ignore"):
        across = np.where(is_other, wiring, 0).sum(axis=-1) / is_other.sum(axis=-1)
    return np.diagonal(wiring, axis1=-2, axis2=-1), across


def log_ratios(wiring: Array) -> Array:
    """Return log(within / across) for each cluster; NaN where either is zero or missing.

    >>> np.exp(log_ratios(np.array([[0.4, 0.1], [0.0, 0.2]]))).round(1)
    array([ 4., nan])
    """
    within, across = within_and_across(wiring)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.log(within / across)
    return np.where(np.isfinite(ratios), ratios, np.nan)


def within_index(wiring: Array) -> Array:
    """Return (within - across) / (within + across) for each cluster, from -1 to 1.

    Unlike a ratio, it keeps a cluster that has lost all its weights within, or all across.
    """
    within, across = within_and_across(wiring)
    with np.errstate(invalid="ignore"):
        return (within - across) / (within + across)


class RankTest(NamedTuple):
    """Kruskal and Wallis's test of several groups, and Dunn's test of each pair."""

    h: float
    p: float
    p_pairs: Array
    """Shape (groups, groups), with Bonferroni's correction for all pairs."""


def kruskal_dunn(values: ArrayLike) -> RankTest:
    """Test whether the columns of (networks, groups) differ, leaving out NaN."""
    from scipy import stats  # slow to import

    table = np.asarray(values, float)
    is_known = ~np.isnan(table)
    sizes = is_known.sum(axis=0)
    n_groups = np.count_nonzero(sizes)
    if n_groups < 2 or len(np.unique(table[is_known])) < 2:
        return RankTest(np.nan, np.nan, np.full((len(sizes), len(sizes)), np.nan))
    h, p = stats.kruskal(*table.T[sizes > 0], nan_policy="omit")
    ranks = stats.rankdata(table, nan_policy="omit").reshape(table.shape)
    variance = np.nanvar(ranks, ddof=1)  # of the ranks as they are, which corrects for ties
    weights = 1 / np.where(sizes > 0, sizes, np.nan)
    means = np.nansum(ranks, axis=0) * weights
    z = np.abs(means - means[:, None]) / np.sqrt(variance * (weights + weights[:, None]))
    p_pairs = np.minimum(2 * stats.norm.sf(z) * math.comb(n_groups, 2), 1)
    return RankTest(float(h), float(p), p_pairs)


def _means(members: NDArray[np.bool_], values: NDArray[np.floating]) -> Array:
    """Average the rows of `values` that each row of `members` marks."""
    with np.errstate(invalid="ignore"):
        return members.astype(float) @ values / members.sum(axis=1, keepdims=True)
