"""Do regions that share a functional module receive alike structural inputs?"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space
from scipy.spatial.distance import pdist, squareform

from yoked.analysis.dissection.communities import find_modules
from yoked.analysis.dissection.similarity import (
    centred_rows,
    comparable,
    cosines,
    module_test,
    unit_rows,
)
from yoked.core.jobs import Record
from yoked.stats.permutation import Array, Labels, Outcome, against, shuffles
from yoked.support.seeds import derive_rng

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
    tests = {
        ("modules", "none"): module_test(inputs, modules[kept], rng, n_shuffles=N_SHUFFLES),
        ("correlation", "none"): mantel_test(inputs, function, rng),
    }
    if centres is not None:
        record["distances"] = squareform(pdist(centres))
        distances = pdist(centres[kept])
        inputs, function = (without_distance(each, distances) for each in (inputs, function))
        tests["modules", "distance"] = tests["modules", "none"]
        if not tests["modules", "none"].untestable:
            contrast = _within_less_between(modules[kept])
            tests["modules", "distance"] = spatial_test(inputs, contrast, distances, rng)
        tests["correlation", "distance"] = mantel_test(inputs, function, rng, distances=distances)
    rows = [{"test": name, "control": by} | each._asdict() for (name, by), each in tests.items()]
    return record | {"similarity": similarity, "tests": rows}


def mantel_test(
    first: Array, second: Array, rng: np.random.Generator, *, distances: Array | None = None
) -> Outcome:
    """Test the correlation of two symmetric matrices over pairs of regions.

    The null shuffles the regions of one matrix. Given `distances`, it is that of `spatial_test`.
    """
    pairs = [squareform(each, checks=False) for each in (first, second)]
    if any(np.ptp(each) <= 1e-9 * max(np.abs(each).max(), 1e-3) for each in pairs):
        return Outcome(untestable="all pairs of regions are equally alike")
    one, other = (
        squareform(each) / np.sqrt(2) for each in unit_rows(centred_rows(np.array(pairs)))
    )
    if distances is not None:
        return spatial_test(one, other, distances, rng)
    orders = shuffles(len(one), rng, N_SHUFFLES)
    null = [np.vdot(one, other.take(order, 0).take(order, 1)) for order in orders]
    return against(np.vdot(one, other), null)


def spatial_test(
    matrix: Array, weights: Array, distances: Array, rng: np.random.Generator
) -> Outcome:
    """Test the weighted sum of a matrix against surrogates that are as smooth in space as it is.

    This is Moran spectral randomisation: the matrix is written in spatial patterns, from coarse to
    fine, and each pattern's sign is flipped at random.
    """
    n_regions = len(matrix)
    nearness = np.exp(-squareform(distances) / distances.mean())
    zero_mean_basis = null_space(np.ones((1, n_regions)))
    eigenvectors = (
        zero_mean_basis @ np.linalg.eigh(zero_mean_basis.T @ nearness @ zero_mean_basis)[1]
    )
    eigenvectors = np.column_stack([np.full(n_regions, n_regions**-0.5), eigenvectors])
    terms = (eigenvectors.T @ matrix @ eigenvectors) * (eigenvectors.T @ weights @ eigenvectors)
    signs = rng.choice([-1.0, 1.0], (N_SHUFFLES, n_regions))
    signs[:, 0] = 1
    return against(terms.sum(), np.einsum("ij,ij->i", signs @ terms, signs))


def without_distance(matrix: Array, distances: Array) -> Array:
    """Remove from each pair what a smooth function of its distance predicts.

    The function is a line that bends at quantiles of the distance, which lie closer together among
    near pairs, where connectivity changes fastest.
    """
    knots = np.quantile(distances, (np.arange(_N_KNOTS) / _N_KNOTS) ** 2)
    design = np.column_stack([np.ones_like(distances), (distances[:, None] - knots).clip(0)])
    pairs = squareform(matrix, checks=False)
    return squareform(pairs - design @ np.linalg.lstsq(design, pairs)[0])


def _within_less_between(modules: Labels) -> Array:
    is_same = squareform(modules == modules[:, None], checks=False)
    return squareform(is_same / is_same.sum() - ~is_same / np.sum(~is_same)) / 2
