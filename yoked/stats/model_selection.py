"""Random-effects model selection (Stephan et al., 2009; Rigoux et al., 2014).

Each participant follows one model, and the models' frequencies have a flat Dirichlet prior. The
posterior is then a mixture of Dirichlets, one for each way of counting people to models. It is
summed here, because the usual variational shortcut is far too sure about models that fit alike.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, gammainc, gammaln, softmax

Floats = NDArray[np.float64]
_MOST_TERMS = 30_000
"""A mixture with more terms is resampled, which moves a probability by about 0.01."""
_GRID_STEP = 0.1


class Selection(NamedTuple):
    """What a group's evidence says of each model."""

    frequency: Floats
    """The expected share of the population that follows it."""
    exceedance: Floats
    """The probability that it is commoner than every other."""
    omnibus_risk: float
    """The probability that all the models are equally common."""

    @property
    def protected_exceedance(self) -> Floats:
        """Exceedance, allowing for the chance that all the models are equally common."""
        return (1 - self.omnibus_risk) * self.exceedance + self.omnibus_risk / len(self.frequency)


def select_model(log_evidence: ArrayLike) -> Selection:
    """Compare models, given a row of log evidence for each participant.

    >>> eleven_and_one = [[0, -10]] * 11 + [[-500, 0]]
    >>> select_model(eleven_and_one).protected_exceedance.round(2)
    array([0.98, 0.02])
    """
    evidence = softmax(np.asarray(log_evidence, float), axis=1)
    n_people, n_models = evidence.shape
    counts, weights, log_marginal = _mixture(evidence)
    log_marginal_if_equal = -n_people * np.log(n_models)
    return Selection(
        weights @ (counts + 1) / (n_people + n_models),
        _exceedance(counts, weights),
        float(expit(log_marginal_if_equal - log_marginal)),
    )


def _mixture(evidence: Floats) -> tuple[NDArray[np.intp], Floats, float]:
    """Add people one by one. Return each term's counts and weight, and the marginal likelihood."""
    n_models, rng = evidence.shape[1], np.random.default_rng(0)
    counts, weights, log_marginal = np.zeros((1, n_models), np.intp), np.ones(1), 0.0
    # Read as digits, a term's counts make one number to sort by. If it overflows, it is a hash.
    places = (2 * len(evidence) + 1) ** np.arange(n_models)
    for n_added, own in enumerate(rng.permutation(evidence)):
        weights = (weights[:, None] * own * (counts + 1) / (n_added + n_models)).ravel()
        counts = (counts[:, None] + np.eye(n_models, dtype=np.intp)).reshape(-1, n_models)
        log_marginal += np.log(weights.sum())
        _, firsts, terms = np.unique(counts @ places, return_index=True, return_inverse=True)
        counts, weights = counts[firsts], np.bincount(terms, weights) / weights.sum()
        if len(weights) > _MOST_TERMS:
            # Light terms survive by lot, and gain the weight of those that do not.
            chances = np.minimum(weights * _MOST_TERMS, 1)
            is_kept = np.diff(np.floor(chances.cumsum() + rng.random()), prepend=0) > 0
            counts, weights = counts[is_kept], (weights[is_kept] / chances[is_kept])
            weights /= weights.sum()
    return counts, weights, log_marginal


def _exceedance(counts: NDArray[np.intp], weights: Floats) -> Floats:
    """Integrate the chance that each of a Dirichlet's gamma variables is the largest."""
    shapes = np.arange(1, counts.max() + 2)[:, None]
    # On the scale of its square root, every gamma variable is about equally wide.
    roots = np.arange(_GRID_STEP / 2, np.sqrt(shapes.max()) + 5, _GRID_STEP)
    density = np.exp((2 * shapes - 1) * np.log(roots) - roots**2 - gammaln(shapes))
    below = gammainc(shapes, roots**2)
    all_below = np.ones((len(counts), len(roots)))
    for own in counts.T:
        all_below *= below[own]
    hazard = density / np.maximum(below, 1e-300)
    totals = np.array([weights @ (all_below * hazard[own]).sum(axis=1) for own in counts.T])
    return totals / totals.sum()
