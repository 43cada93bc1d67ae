"""Where a network would rest: its fixed points, and the curves on which all units but one do."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoked.analysis.dissection.flow import step_under
from yoked.core.dynamics import Dynamics, LeakyForm
from yoked.core.encoding import FloatArray
from yoked.stats.permutation import Array, Labels, correlations

N_CLAMPS = 7
FEWEST_SOLVED = 3
"""A nullcline with fewer points than this is left out."""
_N_ROUNDS, _FULL_ROUNDS, _DAMPING = 25, 8, 0.3
_NULLCLINE_RESIDUAL, _FIXED_POINT_RESIDUAL, _AIMED_RESIDUAL = 1e-3, 1e-5, 5e-6
_N_RELAXING_STEPS = 200
_SAME_POINT = 0.02
_ENTRIES_AT_ONCE = 2_000_000
_RUNAWAY = 1e6


class FixedPoints(NamedTuple):
    """The distinct fixed points that were found."""

    states: Array
    growth: Array
    """The largest factor by which a step stretches a small offset. Below 1, a point is stable."""
    p_converged: float
    """The share of starts that led to one."""


class Nullclines(NamedTuple):
    """For some units, the states at which every other unit rests while that one is clamped."""

    units: Labels
    states: Array
    """Shape (units clamped, clamp values, units); NaN where the solver did not converge."""

    @property
    def p_converged(self) -> float:
        """The share of points that were solved."""
        return float(np.isfinite(self.states[..., 0]).mean()) if len(self.units) else 0.0

    def similarity(self) -> Array:
        """Correlate the centred curves, each without its clamped unit; NaN for other units."""
        n_units, is_solved = self.states.shape[2], np.isfinite(self.states[..., :1])
        n_solved = is_solved.sum(axis=1, keepdims=True)
        centres = np.nansum(self.states, axis=1, keepdims=True) / n_solved.clip(1)
        centred = np.nan_to_num(self.states - centres) * (n_solved >= FEWEST_SOLVED)
        centred[np.arange(len(self.units)), :, self.units] = 0
        shapes = np.zeros((n_units, self.states.shape[1], n_units))
        shapes[self.units] = centred.round(9)  # a flat curve must not keep its rounding errors
        return correlations(shapes.reshape(n_units, -1))


def jacobians(dynamics: Dynamics, states: Array, held: FloatArray) -> Array:
    """Return how the next state depends on each state; shape (states, to, from)."""
    form: LeakyForm | None = getattr(dynamics, "leaky_form", None)
    identity = np.eye(states.shape[1])
    if form is None:
        nudges = 1e-3 * np.stack([identity, -identity])  # wide enough for single precision
        nudged = (states[:, None, None] + nudges).reshape(-1, len(identity))
        moved = step_under(dynamics, nudged, held).reshape(len(states), *nudges.shape)
        return (moved[:, 0] - moved[:, 1]).mT.astype(float) / 2e-3
    weights = dynamics.recurrent_weights
    rates: Callable[..., NDArray[np.floating]] = dynamics.rates  # given doubles, for the slopes
    drives = rates(states) @ weights.T + dynamics.input_weights @ held + form.bias
    slopes = (rates(states + 1e-6) - rates(states - 1e-6)) / 2e-6
    result = (form.leak * (drives > form.floor))[:, :, None] * slopes[:, None].astype(float)
    result *= weights
    result += identity * (1 - form.leak)
    return result


def fixed_points(dynamics: Dynamics, starts: NDArray[np.floating], held: FloatArray) -> FixedPoints:
    """Search from each of some states for one that a step under the held input leaves as it is."""
    none = np.zeros(starts.shape, bool)
    states, is_solved = _solve(dynamics, starts, held, none, _FIXED_POINT_RESIDUAL)
    distinct: list[Array] = []
    for state in states[is_solved]:
        if all(np.abs(state - other).max() > _SAME_POINT for other in distinct):
            distinct.append(state)
    growth = [
        np.abs(np.linalg.eigvals(jacobians(dynamics, state[None], held))).max()
        for state in distinct
    ]
    found = np.reshape(distinct, (-1, starts.shape[1]))
    return FixedPoints(found, np.array(growth), float(is_solved.mean()))


def nullclines(
    dynamics: Dynamics, visited: FloatArray, held: FloatArray, units: Labels
) -> Nullclines:
    """Clamp each of some units at values that span its `visited` states, and solve for the rest."""
    rows = visited.reshape(-1, visited.shape[-1])
    is_clamped = np.eye(rows.shape[1], dtype=bool)[units]
    centre = np.tile(rows.mean(axis=0, dtype=float), (len(units), 1))
    starts, curves = centre, []
    for values in np.linspace(rows.min(axis=0), rows.max(axis=0), N_CLAMPS):
        starts = np.where(is_clamped, values, starts)
        states, is_solved = _solve(dynamics, starts, held, is_clamped, _NULLCLINE_RESIDUAL)
        curves.append(np.where(is_solved[:, None], states, np.nan))
        starts = np.where(is_solved[:, None], states, starts)
    return Nullclines(units, np.stack(curves, axis=1))


def _solve(
    dynamics: Dynamics,
    starts: NDArray[np.floating],
    held: FloatArray,
    is_clamped: NDArray[np.bool_],
    tolerance: float,
) -> tuple[Array, NDArray[np.bool_]]:
    """Solve by Newton's method and, where that goes in circles, again from a relaxed start."""
    states, is_solved = _newton(dynamics, starts, held, is_clamped, tolerance)
    if len(rows := np.flatnonzero(~is_solved)):
        relaxed, fixed = starts[rows].astype(float), is_clamped[rows]
        for _ in range(_N_RELAXING_STEPS):
            relaxed += 0.5 * (step_under(dynamics, relaxed, held) - relaxed) * ~fixed
            relaxed = relaxed.clip(-_RUNAWAY, _RUNAWAY)
        states[rows], is_solved[rows] = _newton(dynamics, relaxed, held, fixed, tolerance)
    return states, is_solved


def _newton(
    dynamics: Dynamics,
    starts: NDArray[np.floating],
    held: FloatArray,
    is_clamped: NDArray[np.bool_],
    tolerance: float,
) -> tuple[Array, NDArray[np.bool_]]:
    """For rectified units, a round is a linear solve on the active set."""
    states, identity = starts.astype(float), np.eye(starts.shape[1])
    is_solved, at_once = np.zeros(len(states), bool), max(_ENTRIES_AT_ONCE // identity.size, 1)
    for first in range(0, len(states), at_once):
        rows = np.arange(len(states))[first : first + at_once]
        for n_done in range(_N_ROUNDS + 1):
            moves = (step_under(dynamics, states[rows], held) - states[rows]) * ~is_clamped[rows]
            sizes = np.abs(moves).max(axis=1)
            is_solved[rows] = sizes < tolerance
            goes_on = (sizes >= _AIMED_RESIDUAL) & (sizes < _RUNAWAY)
            rows, moves = rows[goes_on], moves[goes_on]
            if not len(rows) or n_done == _N_ROUNDS:
                break
            system = jacobians(dynamics, states[rows], held)
            system[is_clamped[rows]] = 0
            # The ridge keeps a perfect integrator's system, which is singular, solvable.
            np.subtract((1 + 1e-9) * identity, system, out=system)
            changes = np.linalg.solve(system, moves[..., None])[..., 0]
            states[rows] += changes * (1 if n_done < _FULL_ROUNDS else _DAMPING)
    return states, is_solved
