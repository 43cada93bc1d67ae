"""All sessions' log-likelihoods as the sampler sees them: tabulated where that is accurate.

A sampler asks for each session's likelihood and gradient some 50,000 times. With few parameters, a
cubic spline through exact values along the session's ridge gives the same answers far sooner.
The observer itself is asked wherever a point is off the table, or no table passes its test. With
no tables, it is asked about everybody at once if it can be.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import NdBSpline, make_interp_spline

from yoked.analysis.fitting.hierarchical.batch import Batch, proven_batch, session_gradient
from yoked.analysis.fitting.hierarchical.laplace import (
    REACH,
    Laplace,
    Scale,
    approximate,
    choose_profiled,
)
from yoked.analysis.fitting.likelihood import Floats, Likelihood
from yoked.support.progress import track

Rows = NDArray[np.intp]
# The tables to try in turn: nodes along the profiled parameter, nodes along each other one, and the
# largest SD of errors that passes. A session fails the first mostly for a step in its likelihood,
# which would make the sampler diverge. The second smooths such a step over a fraction of an SD, so
# its errors are large beside the step, but cancel.
_TABLES = ((17, 9, 0.1), (25, 21, 0.5))
_MOST_NODES = 15_000
_HALF_WIDTH = 5.0
_WIDEST_SD = 0.6
_N_TEST_POINTS = 60
_N_BATCH_TESTS = 4
_STEP = 1e-6


class Surface:
    """The sessions' likelihoods on the `Scale`, with their Laplace approximations and tables."""

    def __init__(self, likelihoods: Sequence[Likelihood], *, tabulate: bool) -> None:
        self.likelihoods, self.scale = likelihoods, Scale(likelihoods[0])
        self.profiled = choose_profiled(likelihoods, self.scale)
        self.others = [each for each in range(len(likelihoods[0].names)) if each != self.profiled]
        sessions = track(likelihoods, total=len(likelihoods), label="Sketching likelihoods")
        laplace = [approximate(each, self.scale, self.profiled) for each in sessions]
        self.laplace = Laplace(*map(np.array, zip(*laplace, strict=True)))
        """Each field has the sessions along its first axis."""
        self._profiled_sd = ((self.laplace.profiled_precision + 1) ** -0.5).clip(max=_WIDEST_SD)
        self.is_tabulated = np.zeros(len(likelihoods), bool)
        self._tables: list[tuple[Rows, Rows, NdBSpline]] = []
        """The sessions that each spline serves, and their positions along its first axis."""
        for n_profiled, n_other, tolerance in _TABLES if tabulate else ():
            shape = (n_profiled, *[n_other] * len(self.others))
            if np.prod(shape) <= _MOST_NODES and not self.is_tabulated.all():
                self._tabulate(np.flatnonzero(~self.is_tabulated), shape, tolerance)
        self.batch: Batch | None = None
        if not self.is_tabulated.any():
            size = (_N_BATCH_TESTS, len(likelihoods), len(self.others) + 1)
            tests = np.random.default_rng(0).standard_normal(size)
            self.batch = proven_batch(likelihoods, self.scale.values(tests))

    def summed(self, scaled: Floats) -> tuple[float, Floats]:
        """Return everybody's log-likelihood, and each session's gradient."""
        if self.batch is None:
            totals, gradients = self(scaled)
            return float(totals.sum()), gradients
        total, gradients = self.batch(self.scale.values(scaled))
        return total, gradients * self.scale.jacobian(scaled)

    def __call__(self, scaled: Floats) -> tuple[Floats, Floats]:
        """Return each session's log-likelihood and gradient, given sessions by parameters."""
        steps = _STEP * np.eye(scaled.shape[1] + 1, scaled.shape[1], -1)
        read = self.from_tables(scaled[:, None] + steps)
        totals, gradients = read[:, 0], (read[:, 1:] - read[:, :1]) / _STEP
        for row in np.isnan(read.sum(axis=1)).nonzero()[0]:
            values = self.scale.values(scaled[row])
            totals[row], gradient = session_gradient(self.likelihoods[row], values)
            gradients[row] = gradient * self.scale.jacobian(scaled[row])
        return totals, gradients

    def from_tables(self, scaled: Floats) -> Floats:
        """Read the tables at sessions by points by parameters; NaN where they have no value."""
        read = np.full(scaled.shape[:2], np.nan)
        if not self._tables:
            return read
        along = scaled[..., self.profiled]
        modes, sds, shears = self._ridges(along)
        departures = scaled[..., self.others] - modes
        for before in range(len(self.others) - 1):
            departures -= shears[..., before] * departures[..., before, None]
        offsets = np.empty((*along.shape, scaled.shape[2] + 1))
        offsets[..., 1] = (along - self.laplace.profiled_mode[:, None]) / self._profiled_sd[:, None]
        offsets[..., 2:] = departures / sds
        for rows, positions, spline in self._tables:
            offsets[rows, :, 0] = positions[:, None] + 0.5
            read[rows] = spline(offsets[rows])
        return read

    def points(self, offsets: Floats) -> Floats:
        """Return, for each session, the points that lie these many SDs off its ridge."""
        scaled = np.empty((len(self.likelihoods), *offsets.shape))
        along = self.laplace.profiled_mode[:, None] + self._profiled_sd[:, None] * offsets[:, 0]
        modes, sds, shears = self._ridges(along)
        own = sds * offsets[:, 1:]
        scaled[..., self.profiled] = along
        scaled[..., self.others] = modes + own + np.einsum("spij,spj->spi", shears, own)
        return scaled

    def _ridges(self, along: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the others' modes, SDs and shears, given sessions by profiled values."""
        *_, modes, log_precisions, shears = self.laplace
        series = np.cos(np.arccos(np.tanh(along / REACH))[..., None] * np.arange(modes.shape[1]))
        sds = (np.exp(series @ log_precisions) + 1) ** -0.5
        return series @ modes, sds, np.einsum("spn,snij->spij", series, shears)

    def _tabulate(self, rows: Rows, shape: tuple[int, ...], tolerance: float) -> None:
        axes = [np.linspace(-_HALF_WIDTH, _HALF_WIDTH, n_nodes) for n_nodes in shape]
        grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
        tests = np.random.default_rng(0).standard_normal((_N_TEST_POINTS, len(axes)))
        parts = np.array_split(np.vstack([grid, tests]), 50)  # keeps large cohorts within memory
        totals = np.hstack(
            [self._exact(rows, part) for part in track(parts, total=len(parts), label="Tabulating")]
        )
        is_finite = np.isfinite(totals).all(axis=1)
        totals[~is_finite] = 0
        coefficients = totals[:, : len(grid)].reshape(len(rows), *shape)
        knots = [np.arange(len(rows) + 1.0)]  # a first axis of degree 0 picks the session
        for axis, nodes in enumerate(axes, 1):
            along = make_interp_spline(nodes, coefficients, axis=axis)
            coefficients = np.moveaxis(along.c, 0, axis)
            knots.append(along.t)
        spline = NdBSpline(tuple(knots), coefficients, (0, *[3] * len(axes)), extrapolate=False)

        read = [
            spline(np.insert(tests, 0, position + 0.5, axis=1)) for position in range(len(rows))
        ]
        passed = is_finite & ((read - totals[:, len(grid) :]).std(axis=1) < tolerance)
        if passed.any():
            self._tables.append((rows[passed], np.flatnonzero(passed), spline))
            self.is_tabulated[rows[passed]] = True

    def _exact(self, rows: Rows, offsets: Floats) -> Floats:
        values = self.scale.values(self.points(offsets))
        return np.array([list(map(self.likelihoods[row].total, values[row])) for row in rows])
