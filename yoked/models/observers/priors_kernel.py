"""The prior observers' log-likelihood with its exact gradient, compiled."""

import math

import numpy as np
from numpy.typing import NDArray

from yoked.core.trials import NO_CHOICE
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
    p_slip: float,
    least_belief: float,
    least_separation: float,
) -> tuple[float, float, float, float]:
    """Return the weighted log-likelihood, and its derivatives by sigma, alpha and w."""
    total = d_sigma = d_alpha = d_w = 0.0
    bias = d_bias_d_alpha = 0.0  # the running average of the answers, less one half
    for t in range(len(evidence)):
        if weights[t] != 0 and choices[t] != NO_CHOICE:
            belief = min(max(0.5 + w * bias, least_belief), 1 - least_belief)
            log_odds = math.log(belief / (1 - belief))
            per_separation = 1 / max(separation[t], least_separation)
            criterion_gain = (category_sd[t] ** 2 + sigma**2) * per_separation
            z = (evidence[t] + criterion_gain * log_odds) / sigma
            sign = 2 * choices[t] - 1
            p = p_slip + (1 - 2 * p_slip) * 0.5 * math.erfc(-sign * z / math.sqrt(2))
            total += weights[t] * math.log(p)

            density = math.exp(-0.5 * z * z) / math.sqrt(2 * math.pi)
            d_z = weights[t] * sign * (1 - 2 * p_slip) * density / p
            d_belief = d_z * criterion_gain / (sigma * belief * (1 - belief))
            d_sigma += d_z * (2 * log_odds * per_separation - z / sigma)
            d_alpha += d_belief * w * d_bias_d_alpha
            d_w += d_belief * bias
        if answers[t] != NO_CHOICE:
            error = answers[t] - 0.5 - bias
            d_bias_d_alpha = (1 - alpha) * d_bias_d_alpha + error
            bias += alpha * error
    return total, d_sigma, d_alpha, d_w
