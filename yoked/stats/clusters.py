"""Cluster permutation tests on maps, with every relabelling's t values as one matrix product."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import stdtrit

from yoked.stats.permutation import relabellings, share_reaching, smallest_p
from yoked.support.errors import YokedError
from yoked.support.results import shows

Array = NDArray[np.floating]

_POINTS_AT_ONCE = 400_000


@shows("smallest_p", "table")
@dataclass(frozen=True)
class Clusters:
    """A cluster test's result. A cluster shows that the maps differ, not where or from when."""

    t: Array
    labels: NDArray[np.intp]
    """Each point's cluster, from 0 for the largest mass, or -1 outside them all."""
    masses: Array
    """Each cluster's summed t."""
    p: Array
    smallest_p: float
    """The least that so many participants or blocks can give."""

    @property
    def table(self) -> pd.DataFrame:
        """A row a cluster: its number of points, its `mass` and its `p`."""
        sizes = np.bincount(self.labels[self.labels >= 0], minlength=len(self.p))
        columns = {"n_points": sizes, "mass": self.masses, "p": self.p}
        return pd.DataFrame(columns).rename_axis("cluster")

    @property
    def significant(self) -> NDArray[np.bool_]:
        """Marks the points of clusters with p < 0.05."""
        return np.append(self.p < 0.05, False)[self.labels]


def cluster_test(
    maps: Array,
    versus: Array | None = None,
    *,
    adjacency: sparse.sparray | None = None,
    n_permutations: int = 1000,
    seed: int = 0,
) -> Clusters:
    """Test maps for clusters: two-sided, formed at p = 0.05, weighed by their summed t.

    Parameters
    ----------
    maps
        Shape (participants, ...): differences, whose signs are flipped.
    versus
        With this, `maps` and `versus` are two sets of blocks, whose labels are shuffled.
    adjacency
        Which points of a flattened map are neighbours; by default, those next along any axis.
    n_permutations
        The observed labelling counts as one. If there are no more than this, all are used.

    Examples
    --------
    >>> maps = np.random.default_rng(0).normal(size=(12, 20, 30))
    >>> maps[:, 5:10, 5:15] += 1.5
    >>> result = cluster_test(maps)
    >>> bool(result.p[0] < 0.01), bool(result.significant[7, 10])
    (True, True)
    """
    units = np.asarray(maps if versus is None else np.concatenate([maps, versus]), float)
    n_units, shape = len(units), units.shape[1:]
    n_first = None if versus is None else len(maps)
    df = n_units - 1 if versus is None else n_units - 2
    if df < 1 or n_first in (0, n_units) or not np.isfinite(units).all():
        raise YokedError("A cluster test needs two participants or three blocks, and no gaps.")
    units = units.reshape(n_units, -1)
    signs = relabellings(n_units, n_first, n_permutations, seed)
    edges = _lattice(shape) if adjacency is None else np.array(sparse.triu(adjacency, 1).nonzero())
    contrasts = signs
    if versus is not None:
        units, contrasts = units - units.mean(axis=0), signs - signs.mean(axis=1, keepdims=True)
    # Scaled to unit length, a contrast times the data is a correlation, from which t follows.
    units = units / np.maximum(np.linalg.norm(units, axis=0), 1e-300)
    contrasts = contrasts / np.linalg.norm(contrasts[0])
    critical_t = stdtrit(df, 0.975)
    critical_r = critical_t / math.sqrt(critical_t**2 + df)

    largest_masses = np.zeros(len(signs))
    n_rows = max(1, _POINTS_AT_ONCE // units.shape[1])
    for start in range(0, len(signs), n_rows):
        r = contrasts[start : start + n_rows] @ units
        points, labels, masses = _find_clusters(r, critical_r, df, edges)
        np.maximum.at(largest_masses, start + points // units.shape[1], np.abs(masses)[labels])

    observed = contrasts[:1] @ units
    points, labels, masses = _find_clusters(observed, critical_r, df, edges)
    order = np.argsort(-np.abs(masses))
    labelled = np.full(units.shape[1], -1)
    labelled[points] = np.argsort(order)[labels]
    p = share_reaching(largest_masses, np.abs(masses[order]))
    t = _t_values(observed, df).reshape(shape)
    return Clusters(t, labelled.reshape(shape), masses[order], p, smallest_p(signs))


def _t_values(r: Array, df: int) -> Array:
    return r * np.sqrt(df / np.maximum(1 - r**2, 1e-12))


def _find_clusters(
    r: Array, critical_r: float, df: int, edges: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp], Array]:
    """Return the flat indices beyond the threshold, the cluster of each, and the clusters' masses.

    All rows go into one graph, so a single search finds the clusters of every relabelling.
    """
    side = (r > critical_r).view(np.int8) - (r < -critical_r).view(np.int8)
    points = np.flatnonzero(side)
    by_point = np.ascontiguousarray(side.T)
    edge, row = np.divmod(np.flatnonzero(by_point[edges[0]] * by_point[edges[1]] > 0), len(r))
    numbers = np.empty(r.size, np.int32)
    numbers[points] = np.arange(len(points))
    ends = numbers[row * r.shape[1] + edges[:, edge]]
    graph = sparse.coo_array((np.ones(len(edge)), tuple(ends)), shape=(len(points),) * 2)
    n_clusters, labels = connected_components(graph, directed=False)
    masses = np.bincount(labels, _t_values(r.flat[points], df), n_clusters)
    return points, labels, masses.astype(float)


def _lattice(shape: tuple[int, ...]) -> NDArray[np.intp]:
    """Return the edges between neighbouring points of a grid, as two rows of flat indices."""
    points = np.arange(math.prod(shape)).reshape(shape)
    along = (np.moveaxis(points, axis, 0) for axis in range(len(shape)))
    return np.hstack([[each[:-1].ravel(), each[1:].ravel()] for each in along])
