"""How often a listener who matches probabilities answers high: the mean of its posterior.

The posterior is the logistic function of the summed evidence less the criterion, and

    logistic(x) = 1/2 + the integral over t > 0 of sin(t x) / sinh(pi t).

The mean of exp(i t x) is a product over the tones, since they are heard independently. So each
distinct tone is integrated over its noise once, and each trial needs one sum over t.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
_NOISE_SDS = 6
_COARSEST_STEP = 0.2
_LAST_T = 7
_SATURATED = 20
"""Log odds beyond which the posterior is 0 or 1, to nine decimals."""
_TRIALS_AT_ONCE = 200


def mean_posterior(
    evidence: Callable[[Floats], Floats],
    tones: Floats,
    criteria: Floats,
    *,
    noise: float,
    gain: float,
) -> Floats:
    """Return each trial's posterior for high, averaged over how its tones may be heard.

    `tones` is by trial and position. `gain` is how steeply `evidence` rises between the categories.

    >>> tones, criteria = np.array([[0.5, 0.5, 0.0]]), np.zeros(1)
    >>> mean_posterior(lambda x: x, tones, criteria, noise=1e-9, gain=1).round(4)  # logistic(1)
    array([0.7311])
    """
    n_steps = math.ceil(_NOISE_SDS * max(1 / _COARSEST_STEP, gain * noise))
    z = np.linspace(-_NOISE_SDS, _NOISE_SDS, 2 * n_steps + 1)
    chances = np.exp(-0.5 * z**2)
    chances /= chances.sum()
    p = np.empty(len(tones))
    for start in range(0, len(tones), _TRIALS_AT_ONCE):
        rows = slice(start, start + _TRIALS_AT_ONCE)
        distinct, index = np.unique(tones[rows], return_inverse=True)
        heard = evidence(distinct[:, None] + noise * z)
        # Even steps in t make the result periodic in x, so the period must outreach every sum.
        reach = tones.shape[1] * np.abs(heard).max() + np.abs(criteria[rows]).max() + _SATURATED
        step = 2 * math.pi / reach
        t = np.arange(step / 2, _LAST_T, step)
        each_tone = np.array([chances @ np.exp(1j * np.outer(one, t)) for one in heard])
        waves = each_tone[index].prod(axis=1) * np.exp(-1j * np.outer(criteria[rows], t))
        p[rows] = 0.5 + waves.imag @ (step / np.sinh(math.pi * t))
    return p.clip(0, 1)
