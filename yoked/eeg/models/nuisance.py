"""All that may explain the EEG with no model: the stimulus, the responses and slow drift."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import linalg, stats
from scipy.interpolate import BSpline

from yoked.core.outcomes import blank_outcome
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.eeg.arrays import Array, Indices
from yoked.eeg.folds import block_folds
from yoked.eeg.models.linear import leading_components
from yoked.support.errors import YokedError

TRIALS_A_DEGREE = 25
"""A block's drift is a polynomial with one degree for so many trials."""
MOST_LEVELS = 8
"""A column with more numbers than this is continuous."""
_FEWEST_FREE = 20
_FEWEST_TRIALS = 50


def nuisance_columns(task: Task, covariates: Sequence[str] = ()) -> list[str]:
    """Name the columns that say what was shown and done on a trial."""
    shown = [*task.stimulus_columns, *task.sample_columns, *task.conditions, "answer"]
    shown += [axis.column for axis in (task.psychometric, task.prior) if axis]
    shown += [kind.target for kind in task.responses.values() if kind.target]
    done = [*task.all_responses, *task.time_columns.values()]
    outcomes = [*blank_outcome(task), *getattr(task, "outcomes", ())]
    return list(dict.fromkeys([*shown, *done, *outcomes, *covariates]))


@dataclass(frozen=True)
class Nuisance:
    """The regressors that every model must improve on, for some trials of one session."""

    fold: Indices
    drifts: list[tuple[Indices, Array]]
    """Each block's rows, with an orthonormal basis of its slow changes."""
    regressors: Array
    """Shape (trials, regressors), without drift."""
    n_free: Indices
    """The degrees of freedom that are left when each fold is held out."""

    @classmethod
    def of(cls, session: Trials, rows: Indices, columns: Sequence[str], n_folds: int) -> "Nuisance":
        """Make the regressors of some `rows` from those `columns` that the session has."""
        if len(rows) < _FEWEST_TRIALS:
            raise YokedError(
                f"It has {len(rows)} clean, scored trials, and needs {_FEWEST_TRIALS}."
            )
        keys = {name: session[name][rows] for name in ("run", "block") if name in session}
        block, fold, _ = block_folds(pd.DataFrame(keys, index=rows), n_folds)
        in_blocks = [np.flatnonzero(block == number) for number in range(block.max() + 1)]
        drifts = [(own, _slow_changes(rows[own])) for own in in_blocks]
        regressors = _regressors(session, rows, [name for name in columns if name in session])
        regressors = _without(drifts, regressors)
        sizes = regressors.std(axis=0)
        regressors = regressors[:, sizes > 1e-8] / sizes[sizes > 1e-8]
        in_folds = np.bincount(
            [fold[own[0]] for own in in_blocks], [len(own) - each.shape[1] for own, each in drifts]
        ).astype(np.intp)
        rank = (
            np.linalg.matrix_rank(regressors.T @ regressors, hermitian=True) if sizes.any() else 0
        )
        n_free = in_folds.sum() - in_folds - rank
        if n_free.min() < _FEWEST_FREE:
            raise YokedError(
                f"Its {len(rows)} clean, scored trials in {len(drifts)} blocks are too few to "
                f"control for drift and for {rank} terms of the stimulus and the responses."
            )
        return cls(fold, drifts, regressors, n_free)

    def without_drift(self, values: Array) -> Array:
        """Take each block's own slow changes from values (trials, ...). No block sees another."""
        return _without(self.drifts, values)


def _without(drifts: list[tuple[Indices, Array]], values: Array) -> Array:
    flat = values.reshape(len(values), -1).astype(float)
    for rows, basis in drifts:
        flat[rows] -= basis @ (basis.T @ flat[rows])
    return flat.reshape(values.shape)


def _slow_changes(places: Indices) -> Array:
    degree = math.ceil(len(places) / TRIALS_A_DEGREE)
    scaled = 2 * (places - places.min()) / max(np.ptp(places), 1) - 1
    return linalg.orth(np.polynomial.legendre.legvander(scaled, degree))


def _regressors(session: Trials, rows: Indices, columns: Sequence[str]) -> Array:
    curves = {name: _curve(session[name][rows]) for name in columns}
    plain = [_plain(session[name][rows]) for name in columns]
    parts = [np.empty((len(rows), 0)), *curves.values(), *plain]
    if products := [_products(*pair) for pair in itertools.combinations(plain, 2)]:
        parts.append(leading_components(np.hstack(products), len(rows) // 10))
    # Errors, and the potentials of each hand's response, are too large to be left to that choice.
    for name in ("answer", "response_time"):
        if name in curves and "choice" in curves:
            parts.append(_products(curves[name], curves["choice"]))
    # Potentials outlast their trial, and reach into the next one's baseline.
    for neighbours in (rows - 1, rows + 1):
        inside = neighbours.clip(0, len(session) - 1)
        parts += [_plain(session[name][inside]) for name in columns]
    return np.hstack(parts)


def _curve(values: NDArray[Any]) -> Array:
    """Return a column for each level or, for continuous values, cubic splines of their ranks."""
    codes, levels = pd.factorize(values, use_na_sentinel=False)
    if values.dtype.kind == "U" or len(levels) <= MOST_LEVELS:
        return (codes[:, None] == np.arange(len(levels))).astype(float)
    is_known = np.isfinite(values)
    shares = np.where(is_known, stats.rankdata(values, nan_policy="omit") / is_known.sum(), 0)
    knots = np.pad(np.linspace(0, 1, np.clip(len(values) // 50, 3, 12)), 3, "edge")
    splines = BSpline.design_matrix(shares, knots, 3).toarray() * is_known[:, None]
    return np.column_stack([splines, ~is_known])


def _plain(values: NDArray[Any]) -> Array:
    """Return z-scores of numbers, with 0 for a gap, or a few contrasts between labels."""
    if values.dtype.kind == "U":
        columns = leading_components(_curve(values), MOST_LEVELS)
    else:
        known = values[np.isfinite(values)].astype(float)
        if not len(known) or not np.ptp(known):
            return np.empty((len(values), 0))
        columns = np.where(np.isfinite(values), values - known.mean(), 0)[:, None]
    return columns / columns.std(axis=0)


def _products(first: Array, second: Array) -> Array:
    return (first[:, :, None] * second[:, None]).reshape(len(first), -1)
