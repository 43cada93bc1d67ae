"""How far a fit can be trusted: what the data identify, intervals, and held-out likelihood."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from yoked.analysis.fitting.likelihood import Floats, Likelihood

_NEGLIGIBLE = 1e-6
_MOST_PROFILE_STEPS = 12


def sensitivities(likelihood: Likelihood, values: Floats, share: float) -> list[Floats]:
    """Return the slope of each counted response's probability, by session, trial and parameter.

    Slopes are per plausible range, so that parameters in different units can be compared.
    They are taken over `share` of that range on each side.
    """
    width = likelihood.width
    slopes = [np.empty((int(w.sum()), len(likelihood.names))) for w in likelihood.weights]
    for index in range(len(likelihood.names)):
        step = share * width * (likelihood.owner == index)
        above, below = (np.clip(values + sign * step, *likelihood.bounds) for sign in (1, -1))
        moved = ((above - below) / width)[likelihood.places[:, index]]
        pairs = zip(likelihood.by_trial(above), likelihood.by_trial(below), strict=True)
        for session, (high, low) in enumerate(pairs):
            change = (np.exp(high) - np.exp(low))[likelihood.weights[session] > 0]
            slopes[session][:, index] = change / moved[session]
    return slopes


def count_identifiable(likelihood: Likelihood, values: Floats) -> tuple[list[int], int]:
    """Count what each session identifies of its own, and what they identify jointly besides.

    The count is the number of directions in which the parameters can change the predictions. Take
    it at unremarkable values: at an optimum on a bound, a parameter can lose its effect by chance.
    """
    slopes = sensitivities(likelihood, values, 1e-5)
    declared = likelihood.observer.parameters()
    is_own = np.array([not declared[name].shared for name in likelihood.names], bool)
    joint = _by_place(likelihood, slopes)
    tolerance = _NEGLIGIBLE * np.linalg.norm(joint)
    own = [_rank(each[:, is_own], tolerance) for each in slopes]
    return own, _rank(joint, tolerance) - sum(own)


def information(likelihood: Likelihood, values: Floats) -> Floats:
    """Return the rough Fisher information, in plausible ranges, from the trials' own slopes."""
    pairs = zip(likelihood.by_trial(values), likelihood.weights, strict=True)
    probabilities = np.exp(np.concatenate([each[weights > 0] for each, weights in pairs]))
    # A wide step: optima come to rest on any tiny jump that a numerical likelihood has.
    scores = _by_place(likelihood, sensitivities(likelihood, values, 0.005))
    scores /= np.maximum(probabilities, 1e-6)[:, None]
    return scores.T @ scores


def covariance(likelihood: Likelihood, values: Floats) -> Floats:
    """Return the inverse of `information`; a direction that it lacks gets an SD of 100 ranges."""
    strengths, directions = np.linalg.eigh(information(likelihood, values))
    return directions / np.maximum(strengths, 1e-4) @ directions.T


def profile_intervals(likelihood: Likelihood, level: float, rough: Floats) -> Floats:
    """Return, by side and place, the values that a likelihood-ratio test would only just accept.

    The other parameters are fitted anew at each value tried. An interval that the data leave open
    ends at the parameter's bound. `rough` is the `covariance`, which suggests where to look.
    """
    best = likelihood.best
    estimates = likelihood.values(best.point)
    width = likelihood.width
    z = ndtri(0.5 + level / 2)
    reach = z * width * np.sqrt(np.diag(rough)).clip(1e-4, 0.5)
    limits = np.empty((2, len(estimates)))
    for side, place in np.ndindex(limits.shape):
        bound, point = likelihood.bounds[side, place], best.point
        # Distances from the estimate, each with the root of the deviance found there.
        inside, outside = (0.0, 0.0), None
        room = abs(bound - estimates[place])
        distance = min(reach[place], room)
        for _ in range(_MOST_PROFILE_STEPS):
            values = likelihood.values_off_bounds(point)
            values[place] = estimates[place] + (2 * side - 1) * distance
            point, total = likelihood.climb(likelihood.point(values), held=place, flat=0.03)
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
        limits[side, place] = (
            bound if distance == room else estimates[place] + (2 * side - 1) * distance
        )
    return limits


def held_out_log_likelihood(likelihood: Likelihood, folds: Sequence[np.ndarray]) -> Floats:
    """Score each fold of each session with parameters fitted to the other folds.

    Folds only change the weights, so a learning observer sees every trial's feedback throughout.
    """
    totals = np.zeros(len(likelihood.sessions))
    counted = list(zip(likelihood.weights, folds, strict=True))
    start = likelihood.point(likelihood.values_off_bounds(likelihood.best.point))
    for fold in np.unique(np.concatenate([each[weights > 0] for weights, each in counted])):
        training = [weights * (each != fold) for weights, each in counted]
        point = likelihood.climb(start, weights=training, flat=0.03).point
        scores = likelihood.by_trial(likelihood.values(point))
        totals += [(w * (each == fold)) @ s for (w, each), s in zip(counted, scores, strict=True)]
    return totals


def _by_place(likelihood: Likelihood, slopes: Sequence[Floats]) -> Floats:
    blocks = [np.zeros((len(each), len(likelihood.owner))) for each in slopes]
    for block, each, places in zip(blocks, slopes, likelihood.places, strict=True):
        block[:, places] = each
    return np.concatenate(blocks)


def _rank(matrix: Floats, tolerance: float) -> int:
    return int(np.linalg.matrix_rank(matrix, tolerance)) if matrix.size else 0
