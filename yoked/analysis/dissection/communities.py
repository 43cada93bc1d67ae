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

    def surplus(part: Array, scale: float) -> Array:
        strengths = part.sum(axis=1)
        return (part - np.outer(strengths, strengths) / part.sum()) / scale if part.any() else part

    return surplus(positive, positive.sum()) - surplus(negative, positive.sum() + negative.sum())


def find_modules(weights: Array, rng: np.random.Generator, *, n_starts: int = 10) -> Modules:
    """Partition a symmetric matrix, keeping the best of several random starts.

    >>> signs = np.array([1.0, -1.0, 1.0, 1.0, -1.0])
    >>> find_modules(np.outer(signs, signs), np.random.default_rng(0)).labels
    array([0, 1, 0, 0, 1])
    """
    gains = modularity_matrix(weights)
    found = [_louvain(gains, rng) for _ in range(n_starts)]
    # Where no split does better, the answer is one module and not many of one node each.
    found.insert(0, np.zeros(len(gains), np.intp))
    scores = [gains[labels == labels[:, None]].sum().round(12) for labels in found]
    best = found[np.argmax(scores)]
    _, firsts, sizes = np.unique(best, return_index=True, return_counts=True)
    return Modules(np.argsort(np.lexsort([firsts, -sizes]))[best], float(max(scores)) + 0.0)


def adjusted_rand(first: Labels, second: Labels) -> float:
    """Return how well two partitions agree: 1 if they are the same, and about 0 by chance.

    >>> adjusted_rand(np.array([0, 0, 1, 1]), np.array([5, 5, 2, 2]))
    1.0
    """

    def n_pairs(*labels: Labels) -> float:
        sizes = np.unique(np.array(labels), axis=1, return_counts=True)[1]
        return float(sizes @ (sizes - 1))

    one, other = n_pairs(first), n_pairs(second)
    chance = one * other / max(len(first) * (len(first) - 1), 1)
    room = (one + other) / 2 - chance
    return (n_pairs(first, second) - chance) / room if room else 1.0


def _louvain(gains: Array, rng: np.random.Generator) -> Labels:
    """Move nodes, then whole modules, and then nodes again, until nothing gains."""
    labels = _settle(gains, np.arange(len(gains)), rng)
    while True:
        members = np.eye(labels.max() + 1)[labels]
        merged = _settle(members.T @ gains @ members, np.arange(members.shape[1]), rng)
        if merged.max() == labels.max():
            return labels
        labels = _settle(gains, merged[labels], rng)


def _settle(gains: Array, start: Labels, rng: np.random.Generator) -> Labels:
    """Move one node at a time to the module, or the empty place, that suits it best."""
    labels, others = start.copy(), gains - np.diag(np.diagonal(gains))
    pulls = np.zeros_like(others)  # of each module on each node
    np.add.at(pulls, labels, others)
    has_moved = True
    while has_moved:
        has_moved = False
        for node in rng.permutation(len(labels)):
            here, best = labels[node], pulls[:, node].argmax()
            if pulls[best, node] > pulls[here, node] + _LEAST_GAIN:
                pulls[here] -= others[node]
                pulls[best] += others[node]
                labels[node], has_moved = best, True
    return np.unique(labels, return_inverse=True)[1]
