"""Modules of a signed matrix, by Louvain's method.

The modularity is the asymmetric one of Rubinov and Sporns (2011), in which negative weights count
for less than positive ones.
"""

from typing import NamedTuple

import numpy as np

from yoked.stats.permutation import Array, Labels

_LEAST_GAIN = 1e-12


class Modules(NamedTuple):
    """Each node's module, numbered from 0 by falling size, and the partition's modularity Q."""

    labels: Labels
    modularity: float


def modularity_matrix(weights: Array) -> Array:
    """Return the matrix whose sum over pairs within modules is Q. The diagonal is ignored."""
    others = np.where(np.eye(len(weights), dtype=bool), 0, weights)
    positive, negative = others.clip(0), (-others).clip(0)

    def above_chance(part: Array, scale: float) -> Array:
        strengths = part.sum(axis=1)
        return (part - np.outer(strengths, strengths) / part.sum()) / scale if part.any() else part

    return above_chance(positive, positive.sum()) - above_chance(
        negative, positive.sum() + negative.sum()
    )


def find_modules(weights: Array, rng: np.random.Generator, *, n_starts: int = 10) -> Modules:
    """Partition a symmetric matrix, keeping the best of several random starts.

    >>> signs = np.array([1.0, -1.0, 1.0, 1.0, -1.0])
    >>> find_modules(np.outer(signs, signs), np.random.default_rng(0)).labels
    array([0, 1, 0, 0, 1])
    """
    matrix = modularity_matrix(weights)
    found = [_louvain(matrix, rng) for _ in range(n_starts)]
    # Where no split does better, the answer is one module and not many of one node each.
    found.insert(0, np.zeros(len(matrix), np.intp))
    scores = [matrix[labels == labels[:, None]].sum().round(12) for labels in found]
    best = found[np.argmax(scores)]
    _, firsts, sizes = np.unique(best, return_index=True, return_counts=True)
    rank_by_size = np.argsort(np.lexsort([firsts, -sizes]))
    return Modules(rank_by_size[best], float(max(scores)) + 0.0)  # adding 0 turns -0.0 into 0.0


def _louvain(matrix: Array, rng: np.random.Generator) -> Labels:
    """Move nodes, then whole modules, and then nodes again, until Q stops rising."""
    labels = _move_nodes(matrix, np.arange(len(matrix)), rng)
    while True:
        members = np.eye(labels.max() + 1)[labels]
        merged = _move_nodes(members.T @ matrix @ members, np.arange(members.shape[1]), rng)
        if merged.max() == labels.max():
            return labels
        labels = _move_nodes(matrix, merged[labels], rng)


def _move_nodes(matrix: Array, start: Labels, rng: np.random.Generator) -> Labels:
    """Move one node at a time to the module, perhaps an empty one, that raises Q most."""
    labels, others = start.copy(), matrix - np.diag(np.diagonal(matrix))
    affinities = np.zeros_like(others)  # (modules, nodes): what a node adds to Q in each module
    np.add.at(affinities, labels, others)
    has_moved = True
    while has_moved:
        has_moved = False
        for node in rng.permutation(len(labels)):
            current, best = labels[node], affinities[:, node].argmax()
            if affinities[best, node] > affinities[current, node] + _LEAST_GAIN:
                affinities[current] -= others[node]
                affinities[best] += others[node]
                labels[node], has_moved = best, True
    return np.unique(labels, return_inverse=True)[1]
