"""The plane of the first two principal components: trajectories, the flow, and lesions' effects."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from yoked.core.dynamics import Dynamics, LeakyForm
from yoked.core.encoding import FloatArray
from yoked.stats.permutation import Array, Labels, Outcome, against, shuffles

N_GRID = 25
GRID_MARGIN = 2.0


@dataclass(frozen=True, eq=False)
class Plane:
    """The first two principal components of some states."""

    mean: FloatArray
    axes: FloatArray
    """Shape (2, units)."""
    p_variance: Array
    """The share that each explains."""

    @classmethod
    def of(cls, states: FloatArray) -> Self:
        """Fit states of any leading shape."""
        rows = states.reshape(-1, states.shape[-1])
        mean = rows.mean(axis=0, dtype=float).astype(np.float32)
        centred = rows - mean
        variances, vectors = np.linalg.eigh((centred.T @ centred).astype(float))
        # Constant units get no loading, and each axis points the way of its largest loading.
        axes = vectors[:, :-3:-1].T * (np.ptp(rows, axis=0) > 0)
        axes *= np.where(axes.max(axis=1) < -axes.min(axis=1), -1, 1)[:, None]
        return cls(mean, axes.astype(np.float32), variances[:-3:-1] / (variances.sum() or 1))

    def project(self, states: NDArray[np.floating]) -> FloatArray:
        """Return the states' two coordinates."""
        return (states - self.mean) @ self.axes.T

    def lift(self, points: NDArray[np.floating]) -> FloatArray:
        """Return the states at points of the plane."""
        return (points @ self.axes + self.mean).astype(np.float32)


def grid_around(points: FloatArray) -> Array:
    """Return an even grid that reaches beyond the points; shape (`N_GRID` squared, 2)."""
    flat = points.reshape(-1, 2)
    sides = np.linspace(flat.min(axis=0) - GRID_MARGIN, flat.max(axis=0) + GRID_MARGIN, N_GRID)
    return np.stack(np.meshgrid(*sides.T), axis=-1).reshape(-1, 2)


def next_states(
    dynamics: Dynamics, states: NDArray[np.floating], held_input: FloatArray
) -> FloatArray:
    """Return the next states, with the same input for all."""
    return dynamics.step(states, np.broadcast_to(held_input, (len(states), len(held_input))))


def vector_field(
    dynamics: Dynamics, plane: Plane, grid: Array, held_input: FloatArray
) -> FloatArray:
    """Return how far one step moves each point of the plane; shape (points, 2)."""
    states = plane.lift(grid)
    return (next_states(dynamics, states, held_input) - states) @ plane.axes.T


def flow_distances(
    dynamics: Dynamics, plane: Plane, grid: Array, held_input: FloatArray
) -> FloatArray:
    """Cut each unit's outgoing weights in turn: by how much does the flow change at each point?

    The shape is (units, points).
    """
    form: LeakyForm | None = getattr(dynamics, "leaky_form", None)
    states, weights = plane.lift(grid), dynamics.recurrent_weights
    if form is None:
        intact = next_states(dynamics, states, held_input)
        cut = (dynamics.lesioned(recurrent=unit) for unit in np.eye(len(weights), dtype=bool))
        changes = [(next_states(each, states, held_input) - intact) @ plane.axes.T for each in cut]
        return np.linalg.norm(changes, axis=2)
    from yoked.analysis.dissection.flow_kernel import lesion_sweep  # loads numba

    rates = dynamics.rates(states)
    drives = rates @ weights.T + (dynamics.input_weights @ held_input + form.bias)
    parts = (rates, drives, weights.T, plane.axes * form.leak)
    return lesion_sweep(
        *(np.ascontiguousarray(x, np.float32) for x in parts), np.float32(form.floor)
    )


def separation_test(points: FloatArray, answers: Labels, rng: np.random.Generator) -> Outcome:
    """Test the share of the variance of points (trials, 2) that lies between the answers."""
    centred = points - points.mean(axis=0, dtype=float)
    if not np.ptp(points, axis=0).any():
        return Outcome(untestable="every trial ends in the same state")
    labellings = np.vstack([answers, answers[shuffles(len(answers), rng)]])
    between = sum(
        (((labellings == answer) @ centred) ** 2).sum(axis=1) / np.sum(answers == answer)
        for answer in np.unique(answers)
    )
    observed, *null = between / (centred**2).sum()
    return against(observed, null)
