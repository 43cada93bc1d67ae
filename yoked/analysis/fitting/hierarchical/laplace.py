"""A rough sketch of each session's likelihood, from which the sampler gets easy coordinates.

Parameters often trade off along a curved ridge that narrows at one end, which a sampler crosses
only in tiny steps. So one parameter is taken to lead, and the others are sketched as normal around
the ridge at each of its values. A poor sketch slows the sampler, but cannot change the posterior.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from scipy.interpolate import CubicSpline
from scipy.optimize import minimize
from scipy.special import expit, logit, softmax

from yoked.analysis.fitting import uncertainty
from yoked.analysis.fitting.likelihood import Floats, Likelihood

REACH = 1.3
"""Ridges are Chebyshev series in tanh(leader / REACH), so they level off far from the centre."""
_NODES = chebyshev.chebpts1(13)
_MOST_TO_CHOOSE_BY = 24


class Scale:
    """The scale on which parameters are normal across people: the logit between their bounds.

    It is shifted and stretched so that each plausible range runs from -1 to 1, which lets the
    same priors serve every parameter.
    """

    def __init__(self, likelihood: Likelihood) -> None:
        self.low = likelihood.bounds[0]
        self.span = (likelihood.bounds[1] - self.low) * (1 - 1e-12)  # so rounding stays in bounds
        margin = likelihood.width / 50
        inner = np.clip(likelihood.plausible, self.low + margin, self.low + self.span - margin)
        low, high = logit((inner - self.low) / self.span)
        self.centre, self.unit = (low + high) / 2, (high - low) / 2

    def values(self, scaled: Any, sigmoid: Any = expit) -> Any:
        """Return parameter values."""
        return self.low + self.span * sigmoid(self.centre + self.unit * scaled)

    def stretch(self, scaled: Floats) -> Floats:
        """Return the slope of `values`."""
        share = expit(self.centre + self.unit * scaled)
        return self.span * share * (1 - share) * self.unit


class Sketch(NamedTuple):
    """One session. Modes are those under a standard normal prior; precisions leave it out."""

    leader_mode: Floats
    leader_precision: Floats
    modes: Floats
    log_precisions: Floats
    """Chebyshev coefficients, by order and other parameter, given the others before it."""
    shears: Floats
    """The same for how far each one's mode moves as each one before it leaves its own."""


def choose_leader(likelihoods: Sequence[Likelihood], scale: Scale) -> int:
    """Return the most weakly measured of the parameters that trade off with others."""
    n_free, own, inflation = len(likelihoods[0].names), [], []
    for each in likelihoods[:: -(-len(likelihoods) // _MOST_TO_CHOOSE_BY)]:
        curvature = _laplace(each, scale, np.zeros(n_free), np.ones(n_free, bool))[2]
        own.append(np.log(np.diag(curvature)))
        inflation.append(own[-1] + np.log(np.diag(np.linalg.inv(curvature))))
    trades_off = np.mean(inflation, axis=0) >= np.mean(inflation, axis=0).max() / 2
    return int(np.where(trades_off, np.mean(own, axis=0), np.inf).argmin())


def sketch(likelihood: Likelihood, scale: Scale, leader: int) -> Sketch:
    """Follow the ridge outwards from the centre, in both directions."""
    others = np.arange(len(likelihood.names)) != leader
    leads, centre = REACH * np.arctanh(_NODES), len(_NODES) // 2
    points = np.zeros((len(leads), len(others)))
    precisions, log_masses = np.empty((len(leads), others.sum())), np.empty(len(leads))
    shears = np.empty((len(leads), others.sum(), others.sum()))
    for node in [*range(centre, len(leads)), *range(centre - 1, -1, -1)]:
        start = np.where(others, points[node - np.sign(node - centre)], leads[node])
        points[node], height, curvature = _laplace(likelihood, scale, start, others)
        root = np.linalg.cholesky(np.linalg.inv(curvature))
        precisions[node], shears[node] = np.diag(root) ** -2 - 1, np.tril(root / np.diag(root), -1)
        log_masses[node] = height - np.linalg.slogdet(curvature)[1] / 2

    # The leader's own posterior, once the others are integrated out, on a finer grid.
    fine = np.linspace(leads[0], leads[-1], 400)
    depths = np.sqrt(log_masses.max() - log_masses + 1)  # tames a spline beside a cliff
    weights = softmax(-(CubicSpline(leads, depths)(fine) ** 2))
    mean = weights @ fine
    variance = max(weights @ (fine - mean) ** 2, 1e-4)
    to_series = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1))
    # One stray node would ripple through a whole series, and trap the sampler.
    curvatures = (np.log(precisions.clip(0) + 0.01), shears)
    along = (points[:, others], *(_running_median(each) for each in curvatures))
    series = (np.tensordot(to_series, each, 1) for each in along)
    return Sketch(mean, np.maximum(1 / variance - 1, 0), *series)


def _running_median(values: Floats) -> Floats:
    padded = np.concatenate([values[:1], values, values[-1:]])
    return np.median([padded[:-2], values, padded[2:]], axis=0)


def _laplace(
    likelihood: Likelihood, scale: Scale, start: Floats, moving: np.ndarray
) -> tuple[Floats, float, Floats]:
    """Return the mode of the moving parameters' posterior, its log height and its curvature."""
    point = start.copy()

    def cost(moved: Floats) -> tuple[float, Floats]:
        point[moving] = moved
        total, slopes = likelihood.gradient(scale.values(point))
        return float(point @ point) / 2 - total, (point - slopes * scale.stretch(point))[moving]

    if moving.any():
        limits = [(-6, 6)] * moving.sum()
        found = minimize(cost, start[moving], jac=True, method="L-BFGS-B", bounds=limits, tol=1e-7)
        point[moving] = found.x
    height = -cost(point[moving])[0]
    stretch = scale.stretch(point) / likelihood.width
    information = uncertainty.information(likelihood, scale.values(point))
    curvature = information * np.outer(stretch, stretch) + np.eye(len(point))
    return point, height, curvature[np.ix_(moving, moving)]
