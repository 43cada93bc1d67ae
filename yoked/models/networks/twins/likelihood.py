"""Finding the parameters of a twin under which a person's choices are likeliest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from yoked.models.networks.twins.probe import Array, Probe

# Weak normal priors keep a short or perfect session's fit finite. They are on the log of the
# sensitivity to one SD of evidence, the gain, the log of the rate, the logit of lapses, and biases.
_MEANS = (0.5, 0.0, np.log(0.05), -4.0)
_SDS, _BIAS_SD = (3.0, 2.0, 1.5, 1.5), 3.0
_BOUNDS = [(-6.0, 6.0), (-3.0, 3.0), (np.log(0.002), np.log(0.98)), (-9.0, 2.0)]
_START_GAIN = 0.3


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
    """Fit the `counted` trials, from a start that depends on no choice."""
    n_choices = len(probe.base)
    spread = float((probe.base - probe.base.mean(axis=0)).std(axis=1).mean()) or 1.0
    means = np.array([*_MEANS, *np.zeros(n_choices)])
    sds = np.array([*_SDS, *np.full(n_choices, _BIAS_SD)])
    is_chosen = np.arange(n_choices)[:, None] == choices

    def cost(values: Array) -> tuple[float, Array]:
        sensitivity, p_lapse = np.exp(values[0]) / spread, expit(values[3])
        evidence, by_gain, by_rate = probe.estimate(values[1], np.exp(values[2]))
        logits = sensitivity * evidence + values[4:, None]
        p = np.exp(logits - logits.max(axis=0))
        p /= p.sum(axis=0)
        p_chosen = (p * is_chosen).sum(axis=0)
        likelihoods = (1 - p_lapse) * p_chosen + p_lapse / n_choices
        weights = counted / likelihoods
        by_logit = (is_chosen - p) * ((1 - p_lapse) * p_chosen * weights)
        gradient = [
            *(sensitivity * np.vdot(by_logit, each) for each in (evidence, by_gain, by_rate)),
            p_lapse * (1 - p_lapse) * weights @ (1 / n_choices - p_chosen),
            *by_logit.sum(axis=1),
        ]
        z = (values - means) / sds
        return z @ z / 2 - np.log(likelihoods) @ counted, z / sds - gradient

    # In about their standard errors, the parameters take a third as many steps.
    scales = np.array([3.0, 3.0, 8.0, 25.0, *np.full(n_choices, 2.0)]) / np.sqrt(counted.sum())

    def scaled_cost(steps: Array) -> tuple[float, Array]:
        value, gradient = cost(steps * scales)
        return value, gradient * scales

    start = means.copy()
    start[1] = _START_GAIN if "prior_gain" in probe.names else 0
    bounds = np.array([*_BOUNDS, *[(-20, 20)] * n_choices]) / scales[:, None]
    options = {"ftol": 1e-7, "gtol": 0.02}
    found = minimize(
        scaled_cost, start / scales, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    log_sensitivity, gain, log_rate, lapse_logit, *bias = (found.x * scales).tolist()
    return Parameters(
        noise=float(spread / np.exp(log_sensitivity)),
        prior_gain=gain,
        prior_rate=float(np.exp(log_rate)),
        p_lapse=float(expit(lapse_logit)),
        bias=tuple(each - bias[0] for each in bias),
    )
