"""All sessions' log-likelihoods as the sampler sees them: tabulated where that is accurate.

A sampler asks for each session's likelihood and gradient some 50,000 times. With few parameters, a
cubic spline through 1,400 exact values along the session's ridge gives the same answers far sooner.
The observer itself is asked wherever a point is off the table or the table fails its test.
"""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import NdBSpline, make_interp_spline

from yoked.analysis.hierarchical.sketch import REACH, Scale, Sketch, choose_leader, sketch
from yoked.analysis.likelihood import Floats, Likelihood
from yoked.core.progress import track

MOST_TABLE_ERROR = 0.15
"""The SD of a session's error, which bounds how many posterior SDs it can move an estimate."""
_MOST_TABULATED_PARAMETERS = 4
_HALF_WIDTH = 5.0
_LEADER_NODES, _OTHER_NODES = (np.linspace(-_HALF_WIDTH, _HALF_WIDTH, n) for n in (17, 9))
_WIDEST_SD = 0.6
_N_TEST_POINTS = 40
_STEP = 1e-6


class Surface:
    """The sessions' likelihoods on the `Scale`, with their sketches and tables."""

    def __init__(self, likelihoods: Sequence[Likelihood], *, tabulate: bool) -> None:
        self.likelihoods, self.scale = likelihoods, Scale(likelihoods[0])
        n_free = len(likelihoods[0].names)
        self.leader = choose_leader(likelihoods, self.scale)
        self.others = [column for column in range(n_free) if column != self.leader]
        sessions = track(likelihoods, total=len(likelihoods), label="Sketching likelihoods")
        sketches = [sketch(each, self.scale, self.leader) for each in sessions]
        self.sketches = Sketch(*map(np.array, zip(*sketches, strict=True)))
        """Each field has the sessions along its first axis."""
        self._leader_sd = ((self.sketches.leader_precision + 1) ** -0.5).clip(max=_WIDEST_SD)
        self.is_tabulated = np.zeros(len(likelihoods), bool)
        if tabulate and n_free <= _MOST_TABULATED_PARAMETERS:
            self._tabulate()

    def __call__(self, scaled: Floats) -> tuple[Floats, Floats]:
        """Return each session's log-likelihood and slopes, given sessions by parameters."""
        totals, slopes = np.full(len(scaled), np.nan), np.empty(scaled.shape)
        if self.is_tabulated.any():
            steps = _STEP * np.eye(scaled.shape[1] + 1, scaled.shape[1], -1)
            read = self.from_tables(scaled[:, None] + steps)
            totals, slopes = read[:, 0], (read[:, 1:] - read[:, :1]) / _STEP
        for row in np.isnan(totals + slopes.sum(axis=1)).nonzero()[0]:
            totals[row], by_value = self.likelihoods[row].gradient(self.scale.values(scaled[row]))
            slopes[row] = by_value * self.scale.stretch(scaled[row])
        return totals, slopes

    def from_tables(self, scaled: Floats) -> Floats:
        """Read the tables at sessions by points by parameters; NaN where they have no value."""
        if not self.is_tabulated.any():
            return np.full(scaled.shape[:2], np.nan)
        lead = scaled[..., self.leader]
        modes, sds, shears = self._ridges(lead)
        places = np.empty((*lead.shape, scaled.shape[2] + 1))
        places[..., 0] = np.arange(len(scaled))[:, None] + 0.5
        places[..., 1] = (lead - self.sketches.leader_mode[:, None]) / self._leader_sd[:, None]
        offsets = scaled[..., self.others] - modes
        for before in range(len(self.others) - 1):
            offsets -= shears[..., before] * offsets[..., before, None]
        places[..., 2:] = offsets / sds
        return np.where(self.is_tabulated[:, None], self._tables(places), np.nan)

    def _ridges(self, lead: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the others' modes, SDs and shears, given sessions by values of the leader."""
        *_, modes, log_precisions, shears = self.sketches
        series = np.cos(np.arccos(np.tanh(lead / REACH))[..., None] * np.arange(modes.shape[1]))
        sds = (np.exp(series @ log_precisions) + 1) ** -0.5
        return series @ modes, sds, np.einsum("spn,snij->spij", series, shears)

    def _exact(self, offsets: Floats, label: str) -> tuple[Floats, Floats]:
        """Return each session's points that are so many SDs off its ridge, and their likelihood."""
        scaled = np.empty((len(self.likelihoods), *offsets.shape))
        lead = self.sketches.leader_mode[:, None] + self._leader_sd[:, None] * offsets[:, 0]
        modes, sds, shears = self._ridges(lead)
        own = sds * offsets[:, 1:]
        scaled[..., self.leader] = lead
        scaled[..., self.others] = modes + own + np.einsum("spij,spj->spi", shears, own)
        sessions = track(zip(self.likelihoods, scaled, strict=True), total=len(scaled), label=label)
        totals = [list(map(each.total, self.scale.values(points))) for each, points in sessions]
        return scaled, np.array(totals)

    def _tabulate(self) -> None:
        axes = [_LEADER_NODES, *[_OTHER_NODES] * len(self.others)]
        grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        totals = self._exact(grid.reshape(-1, len(axes)), "Tabulating likelihoods")[1]
        self.is_tabulated = np.isfinite(totals).all(axis=1)
        coefficients = np.where(np.isfinite(totals), totals, 0).reshape(-1, *grid.shape[:-1])
        knots = [np.arange(len(totals) + 1.0)]  # a first axis of degree 0 picks the session
        for axis, nodes in enumerate(axes, 1):
            spline = make_interp_spline(nodes, coefficients, axis=axis)
            coefficients = np.moveaxis(spline.c, 0, axis)
            knots.append(spline.t)
        self._tables = NdBSpline(
            tuple(knots), coefficients, (0, *[3] * len(axes)), extrapolate=False
        )

        offsets = np.random.default_rng(0).standard_normal((_N_TEST_POINTS, len(axes)))
        scaled, exact = self._exact(offsets.clip(-4, 4), "Testing the tables")
        self.is_tabulated &= (self.from_tables(scaled) - exact).std(axis=1) < MOST_TABLE_ERROR
