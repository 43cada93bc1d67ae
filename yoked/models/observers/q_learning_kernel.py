"""Q-learning's values, and its log-likelihood with the exact gradient, compiled."""

import math

import numpy as np
from numpy.typing import NDArray

from yoked.core.trials import NO_CHOICE
from yoked.support.compiling import kernel


@kernel(nogil=True)
def values(
    choices: NDArray[np.intp],
    rewards: NDArray[np.float64],
    n_choices: int,
    alpha_positive: NDArray[np.float64],
    alpha_negative: NDArray[np.float64],
    q_start: float,
) -> NDArray[np.float64]:
    """Return each choice's value before each trial, given the learning rates after each."""
    q, before = np.full(n_choices, q_start), np.empty((len(choices), n_choices))
    for t, choice in enumerate(choices):
        before[t] = q
        if choice != NO_CHOICE and not math.isnan(rewards[t]):
            error = rewards[t] - q[choice]
            q[choice] += (alpha_positive[t] if error > 0 else alpha_negative[t]) * error
    return before


@kernel(nogil=True)
def score(
    choices: NDArray[np.intp],
    rewards: NDArray[np.float64],
    weights: NDArray[np.float64],
    n_choices: int,
    alpha_positive: float,
    alpha_negative: float,
    q_start: float,
    beta: float,
    least_log: float,
) -> tuple[float, float, float, float, float]:
    """Return the weighted log-likelihood, and its derivatives by the four parameters in order."""
    q, odds = np.full(n_choices, q_start), np.empty(n_choices)
    d_q = np.zeros((n_choices, 3))  # by the two rates and the start
    d_q[:, 2] = 1
    total = d_positive = d_negative = d_start = d_beta = 0.0
    for t, choice in enumerate(choices):
        if choice == NO_CHOICE:
            continue
        if weights[t] != 0:
            top, summed = q.max(), 0.0
            for k in range(n_choices):
                odds[k] = math.exp(beta * (q[k] - top))
                summed += odds[k]
            log_p = beta * (q[choice] - top) - math.log(summed)
            total += weights[t] * max(log_p, least_log)
            if log_p > least_log:
                for k in range(n_choices):
                    d_logit = weights[t] * ((k == choice) - odds[k] / summed)
                    d_positive += d_logit * beta * d_q[k, 0]
                    d_negative += d_logit * beta * d_q[k, 1]
                    d_start += d_logit * beta * d_q[k, 2]
                    d_beta += d_logit * q[k]
        if not math.isnan(rewards[t]):
            error = rewards[t] - q[choice]
            alpha = alpha_positive if error > 0 else alpha_negative
            for parameter in range(3):
                d_q[choice, parameter] *= 1 - alpha
            d_q[choice, 0 if error > 0 else 1] += error
            q[choice] += alpha * error
    return total, d_positive, d_negative, d_start, d_beta
