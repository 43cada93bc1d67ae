"""A network's fixed points, and its nullclines: the curves on which all units but one rest."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoked.analysis.dissection.flow import next_states
from yoked.analysis.dissection.similarity import correlations
from yoked.core.dynamics import Dynamics, LeakyForm
from yoked.core.encoding import FloatArray
from yoked.stats.permutation import Array, Labels

N_CLAMPS = 7
FEWEST_SOLVED = 3
"""A nullcline with fewer points than this is left out."""
_MAX_ITERATIONS, _N_UNDAMPED, _DAMPING = 25, 8, 0.3
_NULLCLINE_RESIDUAL, _FIXED_POINT_RESIDUAL, _AIMED_RESIDUAL = 1e-3, 1e-5, 5e-6
_N_RELAXING_STEPS = 200
_SAME_POINT_DISTANCE = 0.02
_ENTRIES_AT_ONCE = 2_000_000
_DIVERGED = 1e6


class FixedPoints(NamedTuple):
    """The distinct fixed points that were found."""

    states: Array
    spectral_radii: Array
    """The spectral radius of each one's Jacobian. Below 1, the point is stable."""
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


def jacobians(dynamics: Dynamics, states: Array, held_input: FloatArray) -> Array:
    """Return the Jacobian of one step at each state; shape (states, to, from)."""
    form: LeakyForm | None = getattr(dynamics, "leaky_form", None)
    identity = np.eye(states.shape[1])
    if form is None:
        offsets = 1e-3 * np.stack([identity, -identity])  # wide enough for single precision
        perturbed = (states[:, None, None] + offsets).reshape(-1, len(identity))
        moved = next_states(dynamics, perturbed, held_input).reshape(len(states), *offsets.shape)
        return (moved[:, 0] - moved[:, 1]).mT.astype(float) / 2e-3
    weights = dynamics.recurrent_weights
    rates: Callable[..., NDArray[np.floating]] = dynamics.rates  # it must take doubles here
    drives = rates(states) @ weights.T + dynamics.input_weights @ held_input + form.bias
    derivatives = (rates(states + 1e-6) - rates(states - 1e-6)) / 2e-6
    result = (form.leak * (drives > form.floor))[:, :, None] * derivatives[:, None].astype(float)
    result *= weights
    result += identity * (1 - form.leak)
    return result


def fixed_points(
    dynamics: Dynamics, starts: NDArray[np.floating], held_input: FloatArray
) -> FixedPoints:
    """Search for a fixed point under the held input, from each of some starting states."""
    is_clamped = np.zeros(starts.shape, bool)
    states, is_solved = _solve(dynamics, starts, held_input, is_clamped, _FIXED_POINT_RESIDUAL)
    distinct: list[Array] = []
    for state in states[is_solved]:
        if all(np.abs(state - other).max() > _SAME_POINT_DISTANCE for other in distinct):
            distinct.append(state)
    spectral_radii = [
        np.abs(np.linalg.eigvals(jacobians(dynamics, state[None], held_input))).max()
        for state in distinct
    ]
    found = np.reshape(distinct, (-1, starts.shape[1]))
    return FixedPoints(found, np.array(spectral_radii), float(is_solved.mean()))


def nullclines(
    dynamics: Dynamics, visited: FloatArray, held_input: FloatArray, units: Labels
) -> Nullclines:
    """Clamp each of some units at values that span its `visited` states, and solve for the rest."""
    rows = visited.reshape(-1, visited.shape[-1])
    is_clamped = np.eye(rows.shape[1], dtype=bool)[units]
    centre = np.tile(rows.mean(axis=0, dtype=float), (len(units), 1))
    starts, curves = centre, []
    for values in np.linspace(rows.min(axis=0), rows.max(axis=0), N_CLAMPS):
        starts = np.where(is_clamped, values, starts)
        states, is_solved = _solve(dynamics, starts, held_input, is_clamped, _NULLCLINE_RESIDUAL)
        curves.append(np.where(is_solved[:, None], states, np.nan))
        starts = np.where(is_solved[:, None], states, starts)
    return Nullclines(units, np.stack(curves, axis=1))


def _solve(
    dynamics: Dynamics,
    starts: NDArray[np.floating],
    held_input: FloatArray,
    is_clamped: NDArray[np.bool_],
    tolerance: float,
) -> tuple[Array, NDArray[np.bool_]]:
    """Solve by Newton's method. Where it fails, let the network settle, and try again."""
    states, is_solved = _newton(dynamics, starts, held_input, is_clamped, tolerance)
    if len(rows := np.flatnonzero(~is_solved)):
        relaxed, fixed = starts[rows].astype(float), is_clamped[rows]
        for _ in range(_N_RELAXING_STEPS):
            relaxed += 0.5 * (next_states(dynamics, relaxed, held_input) - relaxed) * ~fixed
            relaxed = relaxed.clip(-_DIVERGED, _DIVERGED)
        states[rows], is_solved[rows] = _newton(dynamics, relaxed, held_input, fixed, tolerance)
    return states, is_solved


def _newton(
    dynamics: Dynamics,
    starts: NDArray[np.floating],
    held_input: FloatArray,
    is_clamped: NDArray[np.bool_],
    tolerance: float,
) -> tuple[Array, NDArray[np.bool_]]:
    """Return the states that Newton's method reaches, and which are within `tolerance`."""
    states, identity = starts.astype(float), np.eye(starts.shape[1])
    is_solved, batch_size = np.zeros(len(states), bool), max(_ENTRIES_AT_ONCE // identity.size, 1)
    for first in range(0, len(states), batch_size):
        rows = np.arange(len(states))[first : first + batch_size]
        for iteration in range(_MAX_ITERATIONS + 1):
            residuals = (
                next_states(dynamics, states[rows], held_input) - states[rows]
            ) * ~is_clamped[rows]
            sizes = np.abs(residuals).max(axis=1)
            is_solved[rows] = sizes < tolerance
            is_unfinished = (sizes >= _AIMED_RESIDUAL) & (sizes < _DIVERGED)
            rows, residuals = rows[is_unfinished], residuals[is_unfinished]
            if not len(rows) or iteration == _MAX_ITERATIONS:
                break
            system = jacobians(dynamics, states[rows], held_input)
            system[is_clamped[rows]] = 0
            # The ridge keeps a perfect integrator's system, which is singular, solvable.
            np.subtract((1 + 1e-9) * identity, system, out=system)
            changes = np.linalg.solve(system, residuals[..., None])[..., 0]
            states[rows] += changes * (1 if iteration < _N_UNDAMPED else _DAMPING)
    return states, is_solved
