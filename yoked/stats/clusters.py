"""Cluster permutation tests on maps, with every relabelling's t values as one matrix product."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import stdtrit

from yoked.eeg.measures.wavelets import Array
from yoked.support.errors import YokedError

_POINTS_AT_ONCE = 400_000


@dataclass(frozen=True)
class Clusters:
    """A cluster test's result. A cluster shows that the maps differ, not where or from when."""

    t: Array
    labels: NDArray[np.intp]
    """Each point's cluster, from 0 for the heaviest, or -1 outside them all."""
    masses: Array
    """Each cluster's summed t."""
    p: Array
    smallest_p: float
    """The least that so many participants or blocks can give."""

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
    n_first, freedom = (None, n_units - 1) if versus is None else (len(maps), n_units - 2)
    if freedom < 1 or n_first in (0, n_units) or not np.isfinite(units).all():
        raise YokedError("A cluster test needs two participants or three blocks, and no gaps.")
    units = units.reshape(n_units, -1)
    signs = relabellings(n_units, n_first, n_permutations, seed)
    edges = _lattice(shape) if adjacency is None else np.array(sparse.triu(adjacency, 1).nonzero())
    contrasts = signs
    if versus is not None:
        units, contrasts = units - units.mean(axis=0), signs - signs.mean(axis=1, keepdims=True)
    # With both sides of unit length their product is a correlation, which t follows from.
    units = units / np.maximum(np.linalg.norm(units, axis=0), 1e-300)
    contrasts = contrasts / np.linalg.norm(contrasts[0])
    critical_t = stdtrit(freedom, 0.975)
    critical_r = critical_t / math.sqrt(critical_t**2 + freedom)

    heaviest = np.zeros(len(signs))
    n_rows = max(1, _POINTS_AT_ONCE // units.shape[1])
    for start in range(0, len(signs), n_rows):
        r = contrasts[start : start + n_rows] @ units
        points, labels, masses = _find_clusters(r, critical_r, freedom, edges)
        np.maximum.at(heaviest, start + points // units.shape[1], np.abs(masses)[labels])

    observed = contrasts[:1] @ units
    points, labels, masses = _find_clusters(observed, critical_r, freedom, edges)
    order = np.argsort(-np.abs(masses))
    labelled = np.full(units.shape[1], -1)
    labelled[points] = np.argsort(order)[labels]
    p = (heaviest >= np.abs(masses[order, None]) * (1 - 1e-9)).mean(axis=1)
    smallest_p = float(np.mean(np.abs(signs @ signs[0]) == n_units))
    t = _t_values(observed, freedom).reshape(shape)
    return Clusters(t, labelled.reshape(shape), masses[order], p, smallest_p)


def relabellings(n_units: int, n_first: int | None, n_permutations: int, seed: int) -> Array:
    """Return rows of +1 and -1, the observed one first: sign flips, or `n_first` +1s shuffled."""
    rng = np.random.default_rng(seed)
    if n_first is None:
        if 2 ** (n_units - 1) <= n_permutations:  # mirror images give the same two-sided result
            return np.array([(1.0, *s) for s in itertools.product((1, -1), repeat=n_units - 1)])
        drawn = rng.choice([1.0, -1.0], (n_permutations - 1, n_units))
        return np.vstack([np.ones(n_units), drawn])
    places = np.arange(n_units)
    if math.comb(n_units, n_first) <= n_permutations:
        chosen = np.array(list(itertools.combinations(places, n_first)))
        return np.where((chosen[:, :, None] == places).any(axis=1), 1.0, -1.0)
    observed = np.where(places < n_first, 1.0, -1.0)
    return np.vstack([observed, rng.permuted(np.tile(observed, (n_permutations - 1, 1)), axis=1)])


def _t_values(r: Array, freedom: int) -> Array:
    return r * np.sqrt(freedom / np.maximum(1 - r**2, 1e-12))


def _find_clusters(
    r: Array, critical_r: float, freedom: int, edges: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp], Array]:
    """Return the flat places beyond the threshold, the cluster of each, and the clusters' masses.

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
    masses = np.bincount(labels, _t_values(r.flat[points], freedom), n_clusters)
    return points, labels, masses.astype(float)


def _lattice(shape: tuple[int, ...]) -> NDArray[np.intp]:
    places = np.arange(math.prod(shape)).reshape(shape)
    along = (np.moveaxis(places, axis, 0) for axis in range(len(shape)))
    return np.hstack([[each[:-1].ravel(), each[1:].ravel()] for each in along])


def relative_difference(level: Array, n_level: float, versus: Array, n_versus: float) -> Array:
    """Return two conditions' difference in mean power, over the mean of all their trials.

    With no effect this averages zero whatever the trial counts. A difference in dB does not: the
    condition with fewer trials comes out lower everywhere, which a cluster test would add up.
    """
    return (level - versus) * (n_level + n_versus) / (n_level * level + n_versus * versus)
