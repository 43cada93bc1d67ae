"""A twin's reports: drawn round the network's outputs with a person's noise, or guessed.

A value is likelier the nearer its own target outputs lie to those given, by a Gaussian of that
distance. On a circle this is a von Mises density, on a line a truncated normal one, and over levels
a softmax.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoked.core.responses.kind import Floats, Response, Values

_LOG_NOISES = np.linspace(np.log(0.005), np.log(5), 21)
_MEANS, _SDS = np.array([-1.0, -3.0]), np.array([3.0, 2.0])
"""Weak normal priors, on the log of the noise and the logit of lapses."""


class Scatter(NamedTuple):
    """What is fitted to a person for one response."""

    noise: float
    """The SD on each output. For a circle's, which have a length near 1, it is about in radians."""
    p_lapse: float


@dataclass(frozen=True, eq=False)
class Reports:
    """A network's outputs (trials, outputs) for one response."""

    kind: Response
    outputs: Floats

    def log_likelihood(self, values: Values, scatter: Scatter) -> Floats:
        """Return each value's log probability or density, on the scale of the observers'."""
        ratios = -self._distances(values) / scatter.noise**2 - self._log_means(scatter.noise)
        return np.log(self.kind.chance) + _with_lapses(ratios, scatter.p_lapse)

    def draw(self, scatter: Scatter, rng: np.random.Generator) -> Values:
        """Draw a value for each trial."""
        return self.kind.sample(self._distribution(scatter), rng.random(len(self.outputs)))

    def mean_errors(self, scatter: Scatter, targets: Values) -> Floats:
        """Return the expected size of the error on each trial."""
        errors = np.abs(self.kind.error(self._levels, targets[:, None]))
        return (self._distribution(scatter) * errors).sum(axis=1)

    def fit(self, values: Values, subsets: list[NDArray[np.bool_]]) -> list[Scatter]:
        """Return the likeliest noise and lapses for each subset of the trials."""
        from scipy.interpolate import CubicSpline
        from scipy.optimize import minimize
        from scipy.special import expit

        distances, nearest = self._distances(values), self._nearest

        def excess(noise: float) -> Floats:
            return np.log(self._weights(noise).mean(axis=1))

        # The normalising sums are smooth in the noise, so the search interpolates them.
        excesses = CubicSpline(_LOG_NOISES, [excess(noise) for noise in np.exp(_LOG_NOISES)])

        def cost(point: Floats, counted: NDArray[np.bool_]) -> float:
            ratios = (nearest - distances) * np.exp(-2 * point[0]) - excesses(point[0])
            logs = _with_lapses(ratios[counted], expit(point[1]))
            return float((((point - _MEANS) / _SDS) ** 2).sum() / 2 - logs.sum())

        starts = [np.array([noise, lapse]) for noise in _LOG_NOISES for lapse in (-3, 0)]
        bounds, found = [(_LOG_NOISES[0], _LOG_NOISES[-1]), (-10, 10)], []
        for counted in subsets:
            start = starts[np.argmin([cost(each, counted) for each in starts])]
            log_noise, lapse_logit = minimize(cost, start, (counted,), bounds=bounds).x
            found.append(Scatter(float(np.exp(log_noise)), float(expit(lapse_logit))))
        return found

    def _distances(self, values: Values) -> Floats:
        """Return half the squared distance from the outputs to those that stand for the values."""
        return ((self.kind.network_target(values) - self.outputs) ** 2).sum(axis=1) / 2

    def _distribution(self, scatter: Scatter) -> Floats:
        weights = self._weights(scatter.noise)
        weights *= (1 - scatter.p_lapse) / weights.sum(axis=1, keepdims=True)
        return weights + scatter.p_lapse / weights.shape[1]

    @cached_property
    def _levels(self) -> Values:
        """The response's levels, or the middles of its narrow bins."""
        even = self.kind.distribution(self.kind.guess(1), 1)
        n = even.shape[1]
        return self.kind.sample(np.broadcast_to(even, (n, n)), (np.arange(n) + 0.5) / n)

    @cached_property
    def _all_distances(self) -> Floats:
        """`_distances` to every level: (trials, levels)."""
        targets = self.kind.network_target(self._levels)
        squares = (self.outputs**2).sum(axis=1, keepdims=True) + (targets**2).sum(axis=1)
        return squares / 2 - self.outputs @ targets.T

    @cached_property
    def _nearest(self) -> Floats:
        return self._all_distances.min(axis=1)

    def _weights(self, noise: float) -> Floats:
        # The floor spares exp its slow path for numbers that underflow.
        return np.exp(np.maximum((self._nearest[:, None] - self._all_distances) / noise**2, -50))

    def _log_means(self, noise: float) -> Floats:
        return np.log(self._weights(noise).mean(axis=1)) - self._nearest / noise**2


def _with_lapses(log_ratios: Floats, p_lapse: float) -> Floats:
    """Mix guesses into log-likelihoods that are relative to a guess's."""
    return np.logaddexp(np.log1p(-p_lapse) + log_ratios, np.log(p_lapse))
