"""How far a fit can be trusted: what the data identify, intervals, and held-out likelihood."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import ndtri

from yoked.analysis.fitting.likelihood import Floats, Likelihood
from yoked.core.folds import NO_FOLD

_NEGLIGIBLE = 1e-6
_ROUNDING_ERROR = 1e-8
_N_PROBES = 24
_MOST_PROFILE_STEPS = 12


def sensitivities(likelihood: Likelihood, values: Floats, share: float) -> list[Floats]:
    """Return each session's Jacobian of its responses' probabilities, by trial and parameter.

    Derivatives are per plausible range, so that parameters in different units can be compared.
    They are central differences, with a step of `share` of that range on each side.
    """
    width = likelihood.width
    jacobians = [np.empty((int(w.sum()), len(likelihood.names))) for w in likelihood.weights]
    for index in range(len(likelihood.names)):
        step = share * width * (likelihood.parameter_of == index)
        above, below = (np.clip(values + sign * step, *likelihood.bounds) for sign in (1, -1))
        moved = ((above - below) / width)[likelihood.entries[:, index]]
        pairs = zip(likelihood.by_trial(above), likelihood.by_trial(below), strict=True)
        for session, (high, low) in enumerate(pairs):
            change = (np.exp(high) - np.exp(low))[likelihood.weights[session] > 0]
            jacobians[session][:, index] = change / moved[session]
    return jacobians


def count_identifiable(likelihood: Likelihood, rng: np.random.Generator) -> tuple[list[int], int]:
    """Count the identifiable parameters: each session's own, and the shared ones.

    The count is the highest rank that the Jacobian of the predictions reaches. One point is not
    enough, since a parameter can lose its effect there, as when a sum is clipped.
    """
    declared = likelihood.observer.parameters()
    is_own = np.array([not declared[name].shared for name in likelihood.names], bool)
    n_own, n_all = [0] * len(likelihood.sessions), 0
    for values in _probes(likelihood, rng):
        jacobians = sensitivities(likelihood, values, 1e-5)
        joint = _joint_jacobian(likelihood, jacobians)
        if not np.isfinite(joint).all():
            continue
        tolerance = max(_NEGLIGIBLE * float(np.linalg.norm(joint)), _ROUNDING_ERROR)
        if (rank := _rank(joint, tolerance)) > n_all:
            n_own, n_all = [_rank(each[:, is_own], tolerance) for each in jacobians], rank
        if n_all == len(values):
            break
    return n_own, n_all - sum(n_own)


def _probes(likelihood: Likelihood, rng: np.random.Generator) -> Iterator[Floats]:
    """Yield typical values, then some near the estimates, then others from the plausible ranges."""
    yield likelihood.values_off_bounds(likelihood.draw_plausible(9, rng).mean(axis=0) + 0.1)
    # Not the estimates themselves, which often sit on a kink, where differences mislead.
    best = likelihood.best.point
    yield likelihood.values_off_bounds(best + rng.normal(0, 0.05, len(best)))
    alike_in_all_sessions = likelihood.entries[0][likelihood.parameter_of]
    for point in likelihood.draw_plausible(_N_PROBES, rng):
        yield likelihood.values_off_bounds(point[alike_in_all_sessions])


def information(likelihood: Likelihood, values: Floats) -> Floats:
    """Return the empirical Fisher information, with each parameter in plausible ranges."""
    pairs = zip(likelihood.by_trial(values), likelihood.weights, strict=True)
    probabilities = np.exp(np.concatenate([each[weights > 0] for each, weights in pairs]))
    # A wide step, since an optimum often sits on a tiny discontinuity of a numerical likelihood.
    scores = _joint_jacobian(likelihood, sensitivities(likelihood, values, 0.005))
    scores /= np.maximum(probabilities, 1e-6)[:, None]
    return scores.T @ scores


def covariance(likelihood: Likelihood, values: Floats) -> Floats:
    """Return the inverse of `information`; a direction that it lacks gets an SD of 100 ranges."""
    eigenvalues, eigenvectors = np.linalg.eigh(information(likelihood, values))
    return eigenvectors / np.maximum(eigenvalues, 1e-4) @ eigenvectors.T


def profile_intervals(likelihood: Likelihood, level: float, cov: Floats) -> Floats:
    """Return each entry's profile-likelihood interval, as rows of lower and upper limits.

    The other parameters are fitted anew at each value tried. An interval that the data leave open
    ends at the parameter's bound. `cov`, from `covariance`, gives the first value to try.
    """
    best = likelihood.best
    estimates = likelihood.values(best.point)
    width = likelihood.width
    z = ndtri(0.5 + level / 2)
    wald_distance = z * width * np.sqrt(np.diag(cov)).clip(1e-4, 0.5)
    limits = np.empty((2, len(estimates)))
    for side, entry in np.ndindex(limits.shape):
        bound, point = likelihood.bounds[side, entry], best.point
        direction = 1 if side else -1
        # The bracket's ends: a distance from the estimate, and the root of the deviance there.
        inside, outside = (0.0, 0.0), None
        room = abs(bound - estimates[entry])
        distance = min(wald_distance[entry], room)
        for _ in range(_MOST_PROFILE_STEPS):
            values = likelihood.values_off_bounds(point)
            values[entry] = estimates[entry] + direction * distance
            point, total = likelihood.optimise(
                likelihood.point(values), fixed=entry, tolerance=0.03
            )
            root = np.sqrt(2 * max(best.log_likelihood - total, 0))
            if root < z and distance == room:
                break
            if abs(root - z) < 0.03:
                distance = min(distance * z / root, room)
                break
            if root < z:
                inside = (distance, root)
            else:
                outside, point = (distance, root), best.point
            if outside is None:
                distance = min(distance * min(1.02 * z / max(root, 1e-9), 4), room)
            else:
                share = np.clip((z - inside[1]) / (outside[1] - inside[1]), 0.1, 0.9)
                distance = inside[0] + share * (outside[0] - inside[0])
        limits[side, entry] = bound if distance == room else estimates[entry] + direction * distance
    return limits


def held_out_log_likelihood(likelihood: Likelihood, folds: Sequence[np.ndarray]) -> Floats:
    """Score each fold with parameters fitted to the other folds.

    Each session gets two sums: of all that the observer is fitted to, and of the first response.
    Folds only change the weights, so a learning observer sees every trial's feedback throughout.
    """
    totals = np.zeros((len(likelihood.sessions), 2))
    counted = list(zip(likelihood.weights, folds, strict=True))
    start = likelihood.point(likelihood.values_off_bounds(likelihood.best.point))
    for fold in np.setdiff1d(np.concatenate(folds), [NO_FOLD]):
        training = [weights * (each != fold) for weights, each in counted]
        values = likelihood.values(likelihood.optimise(start, weights=training, tolerance=0.03)[0])
        values = _with_some_lapses(likelihood, values, training)
        for index, observer in enumerate(likelihood.observers(values)):
            session, (weights, each) = likelihood.sessions[index], counted[index]
            whole = choices = observer.log_likelihood(session)
            if observer.fitted_to != "choice":
                choices = observer.first_log_likelihood(session)
            totals[index] += (weights * (each == fold)) @ whole, (each == fold) @ choices
    return totals


def _with_some_lapses(likelihood: Likelihood, values: Floats, weights: Sequence[Floats]) -> Floats:
    """Raise a fitted lapse rate to that of one lapse in the next trial, by Laplace's rule.

    Folds with no lapse give a rate of 0, at which one held-out lapse outweighs all other trials.
    """
    n_trials = np.zeros(len(values))
    for entries, own in zip(likelihood.entries, weights, strict=True):
        n_trials[entries] += own.sum()
    is_lapse = np.array([name == "p_lapse" for name in likelihood.names], bool)
    least = np.minimum(1 / (n_trials + 2), likelihood.bounds[1])
    return np.where(is_lapse[likelihood.parameter_of], np.maximum(values, least), values)


def _joint_jacobian(likelihood: Likelihood, jacobians: Sequence[Floats]) -> Floats:
    """Stack the sessions' Jacobians, with a column for each entry of the whole vector."""
    blocks = [np.zeros((len(each), len(likelihood.parameter_of))) for each in jacobians]
    for block, each, entries in zip(blocks, jacobians, likelihood.entries, strict=True):
        block[:, entries] = each
    return np.concatenate(blocks)


def _rank(matrix: Floats, tolerance: float) -> int:
    return int(np.linalg.matrix_rank(matrix, tolerance)) if matrix.size else 0
