"""A Laplace approximation of each session's likelihood, which reparameterises the sampler.

Parameters often trade off along a curved ridge that narrows at one end, which a sampler crosses
only in tiny steps. So one parameter is profiled: at each of its values, the others are approximated
as normal around the ridge. A poor approximation slows the sampler, but cannot change the posterior.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from scipy.interpolate import CubicSpline
from scipy.ndimage import median_filter
from scipy.optimize import minimize
from scipy.special import expit, logit, softmax

from yoked.analysis.fitting import uncertainty
from yoked.analysis.fitting.likelihood import Floats, Likelihood

REACH = 1.3
"""Ridges are Chebyshev series in tanh(profiled / REACH), so they level off far from the centre."""
_NODES = chebyshev.chebpts1(13)
_MOST_TO_CHOOSE_BY = 24


class Scale:
    """The scale on which parameters are normal across people: the logit between their bounds.

    It is shifted and scaled so that each plausible range runs from -1 to 1, which lets the
    same priors serve every parameter.
    """

    def __init__(self, likelihood: Likelihood) -> None:
        self.low = likelihood.bounds[0]
        self.span = (likelihood.bounds[1] - self.low) * (1 - 1e-12)  # so rounding stays in bounds
        margin = likelihood.width / 50
        inner = np.clip(likelihood.plausible, self.low + margin, self.low + self.span - margin)
        low, high = logit((inner - self.low) / self.span)
        self.centre, self.unit = (low + high) / 2, (high - low) / 2

    def values(self, scaled: Any) -> Any:
        """Return parameter values."""
        return self.low + self.span * expit(self.centre + self.unit * scaled)

    def jacobian(self, scaled: Floats) -> Floats:
        """Return the Jacobian of `values`, which is diagonal, as a vector."""
        share = expit(self.centre + self.unit * scaled)
        return self.span * share * (1 - share) * self.unit


class Laplace(NamedTuple):
    """One session's ridge. Modes assume a standard normal prior; precisions leave it out.

    The last three fields are functions of the profiled parameter, as Chebyshev coefficients.
    """

    profiled_mode: Floats
    profiled_precision: Floats
    modes: Floats
    """By order and other parameter."""
    log_precisions: Floats
    """The same, each conditional on the parameters before it."""
    shears: Floats
    """By order and two other parameters: the regression of each on those before it."""


def choose_profiled(likelihoods: Sequence[Likelihood], scale: Scale) -> int:
    """Return the most weakly measured of the parameters that trade off with others."""
    n_free, own, inflation = len(likelihoods[0].names), [], []
    for each in likelihoods[:: math.ceil(len(likelihoods) / _MOST_TO_CHOOSE_BY)]:
        hessian = _find_mode(each, scale, np.zeros(n_free), np.ones(n_free, bool))[2]
        own.append(np.log(np.diag(hessian)))
        inflation.append(own[-1] + np.log(np.diag(np.linalg.inv(hessian))))
    trades_off = np.mean(inflation, axis=0) >= np.mean(inflation, axis=0).max() / 2
    return int(np.where(trades_off, np.mean(own, axis=0), np.inf).argmin())


def approximate(likelihood: Likelihood, scale: Scale, profiled: int) -> Laplace:
    """Approximate the other parameters at each node, from the centre outwards."""
    others = np.arange(len(likelihood.names)) != profiled
    nodes, centre = REACH * np.arctanh(_NODES), len(_NODES) // 2
    points = np.zeros((len(nodes), len(others)))
    precisions, log_masses = np.empty((len(nodes), others.sum())), np.empty(len(nodes))
    shears = np.empty((len(nodes), others.sum(), others.sum()))
    for node in [*range(centre, len(nodes)), *range(centre - 1, -1, -1)]:
        start = np.where(others, points[node - np.sign(node - centre)], nodes[node])
        points[node], log_density, hessian = _find_mode(likelihood, scale, start, others)
        root = np.linalg.cholesky(np.linalg.inv(hessian))
        precisions[node], shears[node] = np.diag(root) ** -2 - 1, np.tril(root / np.diag(root), -1)
        log_masses[node] = log_density - np.linalg.slogdet(hessian)[1] / 2

    # The profiled parameter's marginal posterior, on a finer grid.
    fine = np.linspace(nodes[0], nodes[-1], 400)
    depths = np.sqrt(log_masses.max() - log_masses + 1)  # the root keeps the spline from ringing
    weights = softmax(-(CubicSpline(nodes, depths)(fine) ** 2))
    mean = weights @ fine
    variance = max(weights @ (fine - mean) ** 2, 1e-4)
    to_series = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1))
    # One outlying node would make a whole series oscillate, which traps the sampler.
    log_precisions = median_filter(np.log(precisions.clip(0) + 0.01), 3, axes=0)
    along = (points[:, others], log_precisions, median_filter(shears, 3, axes=0))
    series = (np.tensordot(to_series, each, 1) for each in along)
    return Laplace(mean, np.maximum(1 / variance - 1, 0), *series)


def _find_mode(
    likelihood: Likelihood, scale: Scale, start: Floats, moving: np.ndarray
) -> tuple[Floats, float, Floats]:
    """Return the mode of the moving parameters' posterior, its log density and its Hessian."""
    point = start.copy()

    def cost(moved: Floats) -> tuple[float, Floats]:
        point[moving] = moved
        total, gradient = likelihood.gradient(scale.values(point))
        return float(point @ point) / 2 - total, (point - gradient * scale.jacobian(point))[moving]

    if moving.any():
        limits = [(-6, 6)] * moving.sum()
        found = minimize(cost, start[moving], jac=True, method="L-BFGS-B", bounds=limits, tol=1e-7)
        point[moving] = found.x
    log_density = -cost(point[moving])[0]
    jacobian = scale.jacobian(point) / likelihood.width
    information = uncertainty.information(likelihood, scale.values(point))
    hessian = information * np.outer(jacobian, jacobian) + np.eye(len(point))
    return point, log_density, hessian[np.ix_(moving, moving)]
