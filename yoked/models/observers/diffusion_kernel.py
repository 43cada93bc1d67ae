"""First passages of a drifting random walk between two bounds, compiled.

A walk starts at `start` x `boundary` above the lower bound, which is the first choice. Formulas are
for the lower bound; the upper one is the same with the drift and the start mirrored. A name
such as ``d_rate`` is a derivative with respect to the rate.
"""

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from yoked.core.responses.kind import SMALLEST_PROBABILITY
from yoked.core.trials import NO_CHOICE
from yoked.support.compiling import kernel

Floats = NDArray[np.float64]
WithGradient = tuple[float, float, float, float, float]
"""A value, and its derivatives with respect to the drift rate, start, boundary and time."""
_compiled = kernel(nogil=True, error_model="numpy", fastmath={"arcp", "contract"}, forceinline=True)
_ROOT_TWO_PI = math.sqrt(2 * math.pi)
_STEP_S = 0.002


@_compiled
def _density(rate: float, start: float, boundary: float, time: float) -> WithGradient:
    """Return the density of first meeting a bound at this time, and it being the lower one."""
    if time <= 0:
        return 0.0, 0.0, 0.0, 0.0, 0.0
    u = time / boundary**2
    drift_term = -rate * boundary * start - rate**2 * time / 2
    total = d_start = d_u = 0.0
    if u < 0.4:  # either series is then exact to 1e-13 with the terms taken
        # Each term of the small-time series is `central` times powers of these, which saves exp.
        below, above = math.exp(-2 * (1 - start) / u), math.exp(-2 * (1 + start) / u)
        central = math.exp(drift_term - start**2 / (2 * u)) / (_ROOT_TWO_PI * u * math.sqrt(u))
        factors = (below**3 * above, below, 1.0, above, above**3 * below)
        for k in range(-2, 3):
            image, term = start + 2 * k, central * factors[k + 2]
            total += image * term
            d_start += (1 - image**2 / u) * term
            d_u += (image**2 / u - 3) / (2 * u) * image * term
    else:
        decay, term = math.exp(-(math.pi**2) * u / 2), math.exp(drift_term)
        phase, turn = 1 + 0j, cmath.rect(1.0, math.pi * start)
        for k in range(1, 4):
            wave, phase, term = k * math.pi, phase * turn, term * decay ** (2 * k - 1)
            total += wave * phase.imag * term
            d_start += wave**2 * phase.real * term
            d_u -= wave**3 / 2 * phase.imag * term
    density = total / boundary**2
    return (
        density,
        -(boundary * start + rate * time) * density,
        d_start / boundary**2 - rate * boundary * density,
        -2 * u * d_u / boundary**3 - (2 / boundary + rate * start) * density,
        d_u / boundary**4 - rate**2 / 2 * density,
    )


@_compiled
def _scaled_normal_cdf(log_scale: float, x: float) -> float:
    if x < -25:  # where one factor would overflow as the other vanishes
        return math.exp(log_scale - x * x / 2) / (-x * _ROOT_TWO_PI) * (1 - 1 / x**2)
    return math.exp(log_scale) * math.erfc(-x / math.sqrt(2)) / 2


@_compiled
def _reached(rate: float, start: float, boundary: float, time: float) -> WithGradient:
    """Return the integral of `_density` up to this time, by the method of images."""
    total = d_rate = d_start = d_boundary = d_time = 0.0
    if time <= 0:
        return total, d_rate, d_start, d_boundary, d_time
    drift_term, root = -rate * boundary * start, math.sqrt(time)
    for k in range(10_000):
        sign = 1 - 2 * (k % 2)
        share = k + (start if sign > 0 else 1 - start)
        distance = share * boundary
        ahead = _scaled_normal_cdf(drift_term - rate * distance, (rate * time - distance) / root)
        behind = _scaled_normal_cdf(drift_term + rate * distance, (-rate * time - distance) / root)
        gaussian = (
            math.exp(drift_term - rate**2 * time / 2 - distance**2 / (2 * time))
            / _ROOT_TWO_PI
            / root
        )
        d_distance = rate * (behind - ahead) - 2 * gaussian
        total += sign * (ahead + behind)
        d_rate += sign * distance * (behind - ahead)
        d_start += d_distance * boundary
        d_boundary += sign * d_distance * share
        d_time += sign * gaussian * distance / time
        if ahead + behind < 1e-11:
            break
    return (
        total,
        d_rate - boundary * start * total,
        d_start - rate * boundary * total,
        d_boundary - rate * start * total,
        d_time,
    )


@_compiled
def reached_in_time(rates: Floats, starts: Floats, boundary: float, time: float) -> Floats:
    """Return, by trial and bound, the chance of having met that bound first by this time."""
    reached = np.empty((len(rates), 2))
    for t in range(len(rates)):
        reached[t, 0] = _reached(rates[t], starts[t], boundary, time)[0]
        reached[t, 1] = _reached(-rates[t], 1 - starts[t], boundary, time)[0]
    return reached


@_compiled
def score(
    rates: Floats,
    starts: Floats,
    boundary: float,
    delay: float,
    p_lapse: float,
    deadline: float,
    choices: NDArray[np.intp],
    times: Floats,
    weights: Floats,
    order: NDArray[np.intp],
) -> Floats:
    """Return each trial's weighted log-likelihood, given a response in time, and its gradient.

    The rows are the value, then its derivatives by the rate, start, boundary, delay and lapse rate.
    Trials are taken in this `order`, so that identical ones reuse their chance of being in time.
    """
    scores, guess = np.zeros((6, len(rates))), 0.5 / deadline
    rate = start = np.nan
    lower = upper = (0.0, 0.0, 0.0, 0.0, 0.0)
    for t in order:
        if weights[t] == 0 or choices[t] == NO_CHOICE or not math.isfinite(times[t]):
            continue
        if rates[t] != rate or starts[t] != start:
            rate, start = rates[t], starts[t]
            lower = _reached(rate, start, boundary, deadline - delay)
            upper = _reached(-rate, 1 - start, boundary, deadline - delay)
        side = 1 - 2 * choices[t]
        passage = _density(side * rate, 0.5 + side * (start - 0.5), boundary, times[t] - delay)
        density = (1 - p_lapse) * passage[0] + p_lapse * guess
        in_time = (1 - p_lapse) * (lower[0] + upper[0]) + p_lapse
        if not density > SMALLEST_PROBABILITY * max(in_time, SMALLEST_PROBABILITY):
            scores[0, t] = weights[t] * math.log(SMALLEST_PROBABILITY)
            continue
        per_density, per_in_time = (
            weights[t] * (1 - p_lapse) / density,
            weights[t] * (1 - p_lapse) / in_time,
        )
        scores[0, t] = weights[t] * math.log(density / in_time)
        scores[1, t] = per_density * side * passage[1] - per_in_time * (lower[1] - upper[1])
        scores[2, t] = per_density * side * passage[2] - per_in_time * (lower[2] - upper[2])
        scores[3, t] = per_density * passage[3] - per_in_time * (lower[3] + upper[3])
        scores[4, t] = per_in_time * (lower[4] + upper[4]) - per_density * passage[4]
        scores[5, t] = (
            per_density * (guess - passage[0]) - per_in_time * (1 - lower[0] - upper[0])
        ) / (1 - p_lapse)
    return scores


@_compiled
def walk(
    rates: Floats, starts: Floats, boundary: float, longest: float, rng: np.random.Generator
) -> tuple[NDArray[np.intp], Floats]:
    """Take each walk step by step, and return the bound that it met and when, if it did in time."""
    choices, times = np.full(len(rates), NO_CHOICE), np.full(len(rates), np.nan)
    step_s = min(_STEP_S, boundary**2 / 400)
    for t in range(len(rates)):
        here, time = starts[t] * boundary, 0.0
        while time < longest:
            there = here + rates[t] * step_s + math.sqrt(step_s) * rng.standard_normal()
            # Between two steps the walk is a Brownian bridge, which may touch a bound unseen.
            lower, upper = here * there, (boundary - here) * (boundary - there)
            minus_log_p = 2 * min(lower, upper) / step_s
            if minus_log_p < 20 and rng.random() < math.exp(-max(minus_log_p, 0)):
                time += rng.random() * step_s
                if time < longest:
                    choices[t], times[t] = upper < lower, time
                break
            here, time = there, time + step_s
    return choices, times
