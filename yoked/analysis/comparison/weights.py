"""How much earlier trials, and the samples within a trial, move one person's choices.

Both are least-squares regressions of the choice itself, with no logistic link. A weight is then a
change in probability, and is linear in the choices, so a twin's probabilities can stand for them.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.trials import NO_CHOICE

N_LAGS = 5
_FEWEST_TRIALS_A_WEIGHT = 5
_SMALLEST_EIGENVALUE = 1e-9

Floats = NDArray[np.float64]


def earlier_rows(people: pd.DataFrame) -> NDArray[np.intp]:
    """Return the rows of each trial's last `N_LAGS` trials, or -1 where its session has none."""
    session = people.groupby(["participant", "session"]).ngroup().to_numpy()
    trial = people["trial"].to_numpy()
    earlier = np.arange(len(people))[:, None] - np.arange(1, N_LAGS + 1)
    is_in_session = (earlier >= 0) & (session[earlier.clip(0)] == session[:, None])
    # An imported table may have had trials removed, and what came before a gap is not known.
    is_unbroken = trial[:, None] - trial[earlier.clip(0)] == np.arange(1, N_LAGS + 1)
    return np.where(is_in_session & is_unbroken, earlier, -1)


def history_weights(shares: Floats, earlier: NDArray[np.integer], controls: Floats) -> Floats:
    """Return how much likelier a choice is for having been each earlier answer or choice.

    `shares` is trials by choices, and `earlier` holds places in the choices, a column a weight.
    The first row is the regression's weights. A person's choices are also their own regressors,
    which biases those by a few points in 100 trials. So the second row takes each column alone,
    with no controls: in that, a person and their true model have the same expected value.
    """
    n_choices = shares.shape[1]
    was = earlier[:, None, :] == np.arange(n_choices)[:, None]
    # Centred, so that a trial with no earlier answer or choice pulls no way.
    pulls = was - (earlier != NO_CHOICE)[:, None, :] / n_choices
    weights = _partial_weights(shares, pulls, controls)
    flat = pulls.reshape(-1, len(weights))
    sizes = np.where(np.isfinite(weights), (flat**2).sum(axis=0), np.nan)
    return np.array([weights, shares.ravel() @ flat / sizes])


def kernel_weights(
    p_second: Floats, regressors: NDArray, controls: NDArray, *, are_counts: bool
) -> Floats:
    """Return how much likelier the second choice is for one more unit of each regressor.

    Counts of samples in bins have a fixed sum, so their weights are given about their mean.
    """
    if not are_counts:
        return _partial_weights(p_second[:, None], regressors[:, None, :], controls)
    filled = np.flatnonzero(regressors.any(axis=0))
    weights = np.full(regressors.shape[1], np.nan)
    if len(filled) > 1:
        controls = np.column_stack([controls, regressors.sum(axis=1)])
        others = _partial_weights(p_second[:, None], regressors[:, None, filled[1:]], controls)
        weights[filled] = np.append(0, others) - others.sum() / len(filled)
    return weights


def _partial_weights(shares: Floats, regressors: NDArray, controls: NDArray) -> Floats:
    """Regress with weights that the choices share, and `controls` that each has to itself.

    `regressors` is trials by choices by weights. A weight that the trials cannot tell is NaN.
    """
    n_trials, _, n_weights = regressors.shape
    if n_trials < _FEWEST_TRIALS_A_WEIGHT * n_weights:
        return np.full(n_weights, np.nan)
    flat, controls = regressors.reshape(n_trials, -1).astype(float), controls.astype(float)
    inverse = np.linalg.pinv(controls.T @ controls, _SMALLEST_EIGENVALUE, hermitian=True)
    left = (flat - controls @ (inverse @ (controls.T @ flat))).reshape(-1, n_weights)
    values, vectors = np.linalg.eigh(left.T @ left)
    is_told = values > _SMALLEST_EIGENVALUE * n_trials
    told = vectors[:, is_told]
    weights = told @ (told.T @ (left.T @ shares.ravel()) / values[is_told])
    # Somebody who never errs, say, has earlier answers and choices that are the same.
    return np.where((vectors[:, ~is_told] ** 2).sum(axis=1) < 1e-6, weights, np.nan)
