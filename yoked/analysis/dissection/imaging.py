"""Do regions that share a functional module receive alike structural inputs?"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import pdist, squareform
from scipy.stats import ortho_group

from yoked.analysis.dissection.communities import find_modules
from yoked.analysis.dissection.permutation import (
    Array,
    Labels,
    Outcome,
    against,
    comparable,
    cosines,
    module_test,
    shuffles,
)
from yoked.core.jobs import Record
from yoked.core.seeds import derive_rng

N_SHUFFLES = 2000
_N_STARTS = 50
_N_KNOTS = 6


class Connectome(NamedTuple):
    """Matrices over the same regions, with zero diagonals."""

    regions: tuple[str, ...]
    functional: Array
    structural: Array | None
    """Shape (to, from): a row is one region's inputs."""
    centres: Array | None
    """Shape (regions, coordinates)."""


def examine_connectome(item: tuple[Connectome, int]) -> Record:
    """Find the functional modules and, given structure, test them. `ImagingCheck` reads this."""
    (regions, functional, structural, centres), seed = item
    modules, q = find_modules(functional, derive_rng(seed, "modules"), n_starts=_N_STARTS)
    record = {"regions": regions, "functional": functional, "modules": modules, "modularity": q}
    if structural is None:
        return record | {"tests": []}
    similarity, rng = cosines(structural), derive_rng(seed, "shuffles")
    kept = comparable(similarity, modules)
    inputs, function = (each[np.ix_(kept, kept)] for each in (similarity, functional))
    versions = {"none": (inputs, function, shuffles(len(inputs), rng, N_SHUFFLES))}
    if centres is not None:
        distances = pdist(centres[kept])
        orders = spatial_shuffles(centres[kept], rng)
        left = (without_distance(each, distances) for each in (inputs, function))
        versions["distance"] = (next(left), next(left), orders)
        record["distances"] = squareform(pdist(centres))
    tests = [
        {"test": name, "control": control} | outcome._asdict()
        for control, (inputs, function, orders) in versions.items()
        for name, outcome in {
            "modules": module_test(inputs, modules[kept], rng, orders=orders),
            "correlation": mantel_test(inputs, function, orders),
        }.items()
    ]
    return record | {"similarity": similarity, "tests": tests}


def mantel_test(first: Array, second: Array, orders: Labels) -> Outcome:
    """Test the correlation of two symmetric matrices over pairs, by reordering one's regions."""
    pairs = [squareform(each, checks=False) for each in (first, second)]
    if min(np.ptp(each) for each in pairs) < 1e-12:
        return Outcome(untestable="all pairs of regions are equally alike")
    one, other = (squareform((each - each.mean()) / each.std()) for each in pairs)
    observed, *null = (
        np.vdot(one, other.take(order, 0).take(order, 1)) / (2 * len(pairs[0]))
        for order in [np.arange(len(one)), *orders]
    )
    return against(observed, null)


def without_distance(matrix: Array, distances: Array) -> Array:
    """Remove from each pair what a smooth function of its distance predicts.

    The function is a line that bends at quantiles of the distance, which lie closer together among
    near pairs, where connectivity changes fastest.
    """
    knots = np.quantile(distances, (np.arange(_N_KNOTS) / _N_KNOTS) ** 2)
    design = np.column_stack([np.ones_like(distances), (distances[:, None] - knots).clip(0)])
    pairs = squareform(matrix, checks=False)
    return squareform(pairs - design @ np.linalg.lstsq(design, pairs)[0])


def spatial_shuffles(
    centres: Array, rng: np.random.Generator, n_shuffles: int = N_SHUFFLES
) -> Labels:
    """Return orders of the regions in which neighbours stay neighbours.

    The cloud of centres is stretched to be round and turned at random. Each region then takes the
    place of a different one, so that they move least in all.
    """
    left, sizes, _ = np.linalg.svd(centres - centres.mean(axis=0), full_matrices=False)
    cloud = left[:, sizes > 1e-6 * sizes[0]]
    turns = ortho_group.rvs(cloud.shape[1], n_shuffles, rng)
    return np.array([linear_sum_assignment(-cloud @ turn @ cloud.T)[1] for turn in turns])
