"""Simulated brains, for the tests and the benchmarks."""

import numpy as np
from scipy.spatial.distance import pdist, squareform


def unrelated_brain(rng: np.random.Generator, n_regions: int = 46) -> tuple[np.ndarray, ...]:
    """Return function, structure and centres. The matrices are smooth in space, and unrelated."""
    centres = rng.uniform(size=(n_regions, 3)) * (10, 7, 4)
    distances = squareform(pdist(centres))
    smoothing = np.linalg.cholesky(np.exp(-distances / 4))
    functional = np.corrcoef(smoothing @ rng.normal(size=(n_regions, 8)))
    traits = smoothing @ rng.normal(size=(n_regions, 3))
    return functional, np.exp(-distances / 3 - squareform(pdist(traits))), centres
