"""An observer's likelihood over one or more sessions, and its maximisation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import OptimizeResult, minimize

from yoked.core.declarations import Parameter
from yoked.core.formulas.varying import Varying
from yoked.core.model import is_timed
from yoked.core.observer import Observer
from yoked.core.trials import Trials
from yoked.support.errors import YokedError

Floats = NDArray[np.float64]
SAME_OPTIMUM = 0.1
"""Starts that end within this much log-likelihood of each other agree."""
_UNITS_IN_PLAUSIBLE_RANGE = 4
_CANDIDATES_PER_START = 3
_MOST_SPIKE_TRIALS = 3
_SPIKE_LEAD = 1.92
"""The lead in log-likelihood that is significant at 5% for one parameter."""


class Optimum(NamedTuple):
    """Where an optimisation ended."""

    point: Floats
    log_likelihood: float


def free_parameters(observer: Observer) -> dict[str, Parameter]:
    """Return the declarations of the parameters that a fit estimates."""
    return {name: each for name, each in observer.parameters().items() if each.free}


def is_pooled(observer: Observer) -> bool:
    """Tell whether one set of estimates serves all of a participant's sessions."""
    free = free_parameters(observer).values()
    return bool(free) and all(each.shared for each in free)


def counted_trials(observer: Observer, session: Trials) -> NDArray[np.bool_]:
    """Mark the trials whose responses are scored. The observer still sees all the others."""
    if not is_timed(observer):
        return session.scored
    return session.scored & np.isfinite(session["response_time"])


class Likelihood:
    """The likelihood of a vector with an entry for each free parameter of each session.

    A shared parameter has one entry for all sessions. The vector comes in two forms: `values` are
    in the parameters' units, and a `point` is unbounded, for the optimiser. A value is
    ``low + span * sin(angle)**2``, so an optimum on a bound is as smooth as any other.
    """

    def __init__(self, observer: Observer, sessions: Sequence[Trials]) -> None:
        self.observer, self.sessions = observer, sessions
        self.weights = [counted_trials(observer, session).astype(float) for session in sessions]
        free = free_parameters(observer)
        self.names = list(free)
        n_entries = [1 if each.shared else len(sessions) for each in free.values()]
        self.parameter_of = np.repeat(np.arange(len(free)), n_entries)
        """The number of the parameter that each entry belongs to."""
        firsts = np.searchsorted(self.parameter_of, np.arange(len(free)))
        self.entries = firsts + np.arange(len(sessions))[:, None] % np.array(n_entries, int)
        """Each session's entries in the vector, by session and parameter."""
        ranges = np.array([[each.bounds, each.plausible] for each in free.values()], float)
        self.bounds, self.plausible = ranges.reshape(-1, 2, 2)[self.parameter_of].transpose(1, 2, 0)
        if not np.isfinite(self.bounds).all():
            raise YokedError(
                f"To be fitted, the parameters of '{observer.name}' need finite bounds."
            )
        self.width = self.plausible[1] - self.plausible[0]
        self._span = self.bounds[1] - self.bounds[0]
        low, high = self._angles(self.plausible)
        self._unit = (high - low) / _UNITS_IN_PLAUSIBLE_RANGE
        self.best = Optimum(np.zeros(len(self.parameter_of)), -np.inf)
        """The best optimum so far, among those fitted to all the counted trials."""

    def values(self, point: Floats) -> Floats:
        """Return the parameter values at a point."""
        values = self.bounds[0] + self._span * np.sin(point * self._unit) ** 2
        return np.minimum(values, self.bounds[1])

    def values_off_bounds(self, point: Floats) -> Floats:
        """Return values to start from, since the gradient vanishes on a bound."""
        margin = self.width / 500
        return np.clip(self.values(point), self.bounds[0] + margin, self.bounds[1] - margin)

    def point(self, values: Floats) -> Floats:
        """Return the point that has these values."""
        return self._angles(values) / self._unit

    def jacobian(self, point: Floats) -> Floats:
        """Return the Jacobian of `values`, which is diagonal, as a vector."""
        return self._span * np.sin(2 * point * self._unit) * self._unit

    def observers(self, values: Floats) -> list[Observer]:
        """Return each session's observer."""
        return [
            self.observer.with_values(dict(zip(self.names, own, strict=True)))
            for own in values[self.entries].tolist()
        ]

    def by_trial(self, values: Floats) -> list[Floats]:
        """Return each session's log-likelihoods."""
        pairs = zip(self.observers(values), self.sessions, strict=True)
        return [observer.log_likelihood(session) for observer, session in pairs]

    def total(self, values: Floats) -> float:
        """Return the log-likelihood of the counted trials."""
        pairs = zip(self.by_trial(values), self.weights, strict=True)
        return float(sum(weights @ each for each, weights in pairs))

    def gradient(
        self, values: Floats, weights: Sequence[Floats] | None = None
    ) -> tuple[float, Floats]:
        """Return the log-likelihood and its gradient with respect to the values."""
        total, gradient = 0.0, np.zeros(len(values))
        for observer, session, counted, entries in zip(
            self.observers(values),
            self.sessions,
            weights or self.weights,
            self.entries,
            strict=True,
        ):
            own_total, own_gradient = observer.gradient(session, self.names, counted)
            if isinstance(observer, Varying):
                penalty, slopes = observer.penalty(session, self.names, counted)
                own_total, own_gradient = own_total - penalty, own_gradient - slopes
            total += own_total
            gradient[entries] += own_gradient
        return total, gradient

    def optimise(
        self,
        start: Floats,
        *,
        weights: Sequence[Floats] | None = None,
        fixed: int | None = None,
        stop_near_best: bool = False,
        tolerance: float = 0.01,
    ) -> Optimum:
        """Maximise the log-likelihood until no entry of its gradient exceeds `tolerance`.

        `weights` replace the trials' own, and the entry `fixed` keeps its starting value. With
        `stop_near_best`, stop early on nearing the best optimum found so far.
        """
        moving = np.arange(len(start)) != fixed

        def cost(moved: Floats) -> tuple[float, Floats]:
            point = start.copy()
            point[moving] = moved
            total, gradient = self.gradient(self.values(point), weights)
            if not np.isfinite(total + gradient.sum()):
                return 1e300, np.zeros(len(moved))
            return -total, -(gradient * self.jacobian(point))[moving]

        def stop_at_a_known_optimum(intermediate_result: OptimizeResult) -> None:
            gap = self.best.log_likelihood + intermediate_result.fun
            if 0 <= gap < SAME_OPTIMUM and abs(intermediate_result.x - self.best.point).max() < 0.3:
                raise StopIteration

        point = start.copy()
        if moving.any():
            options = {"gtol": tolerance, "ftol": 1e-9, "maxcor": 20, "maxls": 10, "maxfun": 1000}
            callback = stop_at_a_known_optimum if stop_near_best else None
            result = minimize(
                cost, start[moving], jac=True, method="L-BFGS-B", callback=callback, options=options
            )
            point[moving], total = result.x, -float(result.fun)
        else:
            total = self.total(self.values(point))
        optimum = Optimum(self.point(self.values(point)), total)
        if weights is None and self._is_best(optimum, is_free=fixed is None):
            self.best = optimum
        return optimum

    def _is_best(self, optimum: Optimum, *, is_free: bool) -> bool:
        """Compare with the best so far, but let a spike win only by a clear lead.

        A formula can drive a parameter to its bound on the trial with the most extreme predictor,
        where a density may be almost as high as it likes.
        """
        lead = optimum.log_likelihood - self.best.log_likelihood
        if abs(lead) < _SPIKE_LEAD and isinstance(self.observer, Varying):
            is_spike, was_spike = self._is_spike(optimum), self._is_spike(self.best)
            if is_spike != was_spike and (is_spike or is_free):
                return was_spike
        return lead > 0

    def _is_spike(self, optimum: Optimum) -> bool:
        pairs = zip(self.observers(self.values(optimum.point)), self.sessions, strict=True)
        near = [each.n_near_bounds(own) for each, own in pairs if isinstance(each, Varying)]
        return any(0 < n <= _MOST_SPIKE_TRIALS for n in np.sum(near, axis=0))

    def search(self, n_starts: int, rng: np.random.Generator) -> list[Optimum]:
        """Optimise from `n_starts` points, and from up to twice as many more until two agree."""
        optima: list[Optimum] = []
        for start in self._starts(n_starts, rng):
            optima.append(self.optimise(start, stop_near_best=True))
            if len(optima) >= n_starts and self.n_agreeing(optima) >= min(n_starts, 2):
                break
        return optima

    def n_agreeing(self, optima: Sequence[Optimum]) -> int:
        """Count the starts that reached the best optimum."""
        best = self.best.log_likelihood
        return sum(best - optimum.log_likelihood < SAME_OPTIMUM for optimum in optima)

    def draw_plausible(self, n_points: int, rng: np.random.Generator) -> Floats:
        """Return points that cover the plausible ranges evenly (a Latin hypercube)."""
        strata = rng.permuted(np.tile(np.arange(n_points), (len(self.parameter_of), 1)), axis=1).T
        low, high = self.point(self.plausible)
        return low + (high - low) * (strata + rng.random(strata.shape)) / n_points

    def _starts(self, n_starts: int, rng: np.random.Generator) -> list[Floats]:
        """Return the likeliest candidate, then in turn the one farthest from those before."""
        points = self.draw_plausible(_CANDIDATES_PER_START * n_starts, rng)
        totals = np.array([self.total(self.values(point)) for point in points])
        if not np.isfinite(totals).any():
            raise YokedError(
                f"The likelihood of '{self.observer.name}' is not a number for participant "
                f"{self.sessions[0].key.participant}. Check that its predict returns probabilities "
                "and that the columns it reads have no gaps."
            )
        points = points[np.argsort(-totals)][: np.isfinite(totals).sum()]
        # Start from the likelier half of the candidates before any of the rest.
        distances = np.linalg.norm(points[:, None] - points, axis=-1)
        is_likely = np.arange(len(points)) <= len(points) // 2
        order = [0]
        while len(order) < len(points):
            nearest = distances[order].min(axis=0) + 1e6 * is_likely
            nearest[order] = -1
            order.append(int(nearest.argmax()))
        return list(points[order])

    def _angles(self, values: Floats) -> Floats:
        return np.arcsin(np.sqrt(np.clip((values - self.bounds[0]) / self._span, 0, 1)))
