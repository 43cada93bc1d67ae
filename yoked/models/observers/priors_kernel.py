"""The prior observers' log-likelihood with its exact slopes, compiled."""

import math

import numpy as np
from numpy.typing import NDArray

from yoked.core.trials import NO_CHOICE
from yoked.models.observers.priors import LEAST_BELIEF, LEAST_SEPARATION, P_SLIP
from yoked.support.compiling import kernel


@kernel(nogil=True, error_model="numpy")
def score(
    evidence: NDArray[np.float64],
    separation: NDArray[np.float64],
    category_sd: NDArray[np.float64],
    answers: NDArray[np.intp],
    choices: NDArray[np.intp],
    weights: NDArray[np.float64],
    sigma: float,
    alpha: float,
    w: float,
) -> tuple[float, float, float, float]:
    """Return the weighted log-likelihood, and its slopes along sigma, alpha and w."""
    total = by_sigma = by_alpha = by_w = 0.0
    lean = lean_by_alpha = 0.0  # the running average of the answers, less one half
    for t in range(len(evidence)):
        if weights[t] != 0 and choices[t] != NO_CHOICE:
            belief = min(max(0.5 + w * lean, LEAST_BELIEF), 1 - LEAST_BELIEF)
            log_odds = math.log(belief / (1 - belief))
            per_separation = 1 / max(separation[t], LEAST_SEPARATION)
            leverage = (category_sd[t] ** 2 + sigma**2) * per_separation
            z = (evidence[t] + leverage * log_odds) / sigma
            sign = 2 * choices[t] - 1
            p = P_SLIP + (1 - 2 * P_SLIP) * 0.5 * math.erfc(-sign * z / math.sqrt(2))
            total += weights[t] * math.log(p)

            density = math.exp(-0.5 * z * z) / math.sqrt(2 * math.pi)
            by_z = weights[t] * sign * (1 - 2 * P_SLIP) * density / p
            by_belief = by_z * leverage / (sigma * belief * (1 - belief))
            by_sigma += by_z * (2 * log_odds * per_separation - z / sigma)
            by_alpha += by_belief * w * lean_by_alpha
            by_w += by_belief * lean
        if answers[t] != NO_CHOICE:
            error = answers[t] - 0.5 - lean
            lean_by_alpha = (1 - alpha) * lean_by_alpha + error
            lean += alpha * error
    return total, by_sigma, by_alpha, by_w
