"""Finding the parameters of a twin under which a person's choices are likeliest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from yoked.models.networks.twins.probe import Array, Probe

# Weak normal priors keep a short or perfect session's fit finite. They are on the log of the
# sensitivity to one SD of evidence, the gain, the logits of the rate and of lapses, and the biases.
_MEANS = (0.5, 0.0, logit(0.05), -4.0)
_SDS, _BIAS_SD = (3.0, 2.0, 1.5, 1.5), 3.0
_START_GAIN = 0.3
_MOST_STEPS = 100
_LONGEST_STEP = 1.0
"""A longer one can land where the twin mostly lapses, and the likelihood is too flat to leave."""
_SMALLEST_GAIN = 1e-3
"""In log-likelihood: the search ends once a step promises less."""


class Parameters(NamedTuple):
    """All that is fitted to a person."""

    noise: float
    prior_gain: float
    prior_rate: float
    p_lapse: float
    bias: tuple[float, ...]


def best_parameters(
    probe: Probe, choices: NDArray[np.intp], counted: NDArray[np.bool_]
) -> Parameters:
    """Fit the `counted` trials, by Fisher scoring, from a start that depends on no choice."""
    n_choices = len(probe.base)
    spread = float((probe.base - probe.base.mean(axis=0)).std(axis=1).mean()) or 1.0
    means = np.array([*_MEANS, *np.zeros(n_choices)])
    sds = np.array([*_SDS, *np.full(n_choices, _BIAS_SD)])
    is_chosen = (np.arange(n_choices)[:, None] == choices) & counted

    def assess(values: Array) -> tuple[float, Array, Array]:
        """Return the log of the likelihood times the prior, its gradient, and the information."""
        sensitivity, rate, p_lapse = np.exp(values[0]) / spread, expit(values[2]), expit(values[3])
        evidence, by_gain, by_log_rate = probe.estimate(values[1], rate)
        logits = sensitivity * evidence + values[4:, None]
        p = np.exp(logits - logits.max(axis=0))
        p /= p.sum(axis=0)
        p_choice = (1 - p_lapse) * p + p_lapse / n_choices
        # Derivatives by each parameter: first of the logits, and then of the probabilities.
        slopes = np.zeros((len(values), *p.shape))
        slopes[:3] = evidence, by_gain, (1 - rate) * by_log_rate
        slopes[:3] *= sensitivity
        slopes[4:] = np.eye(n_choices)[..., None]
        slopes = (1 - p_lapse) * p * (slopes - (p * slopes).sum(axis=1, keepdims=True))
        slopes[3] = p_lapse * (1 - p_lapse) * (1 / n_choices - p)
        flat, z = slopes.reshape(len(values), -1), (values - means) / sds
        return (
            np.vdot(is_chosen, np.log(p_choice)) - z @ z / 2,
            flat @ (is_chosen / p_choice).ravel() - z / sds,
            (flat * (counted / p_choice).ravel()) @ flat.T + np.diag(sds**-2),
        )

    values = means.copy()
    values[1] = _START_GAIN if "prior_gain" in probe.names else 0
    best, gradient, information = assess(values)
    shortening = 1.0
    for _ in range(_MOST_STEPS):
        step = np.linalg.solve(information, gradient)
        step *= shortening / max(np.abs(step).max() / _LONGEST_STEP, 1)
        if gradient @ step < _SMALLEST_GAIN:
            break
        if (tried := assess(values + step))[0] > best:
            values, shortening = values + step, min(2 * shortening, 1)
            best, gradient, information = tried
        else:
            shortening /= 4
    log_sensitivity, gain, rate_logit, lapse_logit, *bias = values.tolist()
    return Parameters(
        noise=float(spread / np.exp(log_sensitivity)),
        prior_gain=gain,
        prior_rate=float(expit(rate_logit)),
        p_lapse=float(expit(lapse_logit)),
        bias=tuple(each - bias[0] for each in bias),
    )
