"""First passages of a drifting random walk between two bounds, compiled.

A walk starts at `start` x `boundary` above the lower bound, which is the first choice. Its drift
rate is drawn from a normal distribution with mean `rate` and this `variance`. Formulas are for the
lower bound; the upper one is the same with the drift and the start mirrored. A name such as
``d_rate`` is a derivative with respect to the rate.

The functions that take many trials read `values`, with a column a trial and a row for each of
`ROWS`. No trial depends on another, so they may be those of many people.
"""

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from yoked.core.responses.kind import SMALLEST_PROBABILITY
from yoked.core.trials import NO_CHOICE
from yoked.models.observers.diffusion_setup import LATE_BY_A_FEW_FRAMES_S
from yoked.support.compiling import kernel

Floats = NDArray[np.float64]
WithGradient = tuple[float, float, float, float, float, float]
"""A value, and its derivatives with respect to the rate, variance, start, boundary and time."""
ROWS = ("rate", "rate_sd", "start", "boundary", "delay", "p_lapse")
_compiled = kernel(nogil=True, error_model="numpy", fastmath={"arcp", "contract"}, forceinline=True)
_ROOT_TWO_PI = math.sqrt(2 * math.pi)
_STEP_S = 0.002
_ALL_ENDED = 6.0
"""After this many times the squared boundary, under 1e-12 of walks are still going."""


@_compiled
def _drift_exponent(rate: float, variance: float, height: float, time: float) -> float:
    """Return the exponent by which drift weights paths that fall by `height` in this time."""
    return (variance * height**2 - 2 * rate * height - rate**2 * time) / (2 + 2 * variance * time)


@_compiled
def _density(
    rate: float, variance: float, start: float, boundary: float, time: float
) -> WithGradient:
    """Return the density of first meeting a bound at this time, and it being the lower one."""
    if time <= 0:
        return 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    u, height, widening = time / boundary**2, start * boundary, 1 + variance * time
    drift_term = _drift_exponent(rate, variance, height, time)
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
    scale = 1 / (boundary**2 * math.sqrt(widening))
    density = total * scale
    # The derivatives of the log of drift's share of the density.
    by_rate, by_height = -(height + rate * time) / widening, (variance * height - rate) / widening
    return (
        density,
        by_rate * density,
        (by_rate**2 - time / widening) / 2 * density,
        d_start * scale + by_height * boundary * density,
        (by_height * start - 2 / boundary) * density - 2 * u * d_u * scale / boundary,
        d_u * scale / boundary**2 - (by_height**2 + variance / widening) / 2 * density,
    )


@_compiled
def _scaled_normal_cdf(log_scale: float, x: float) -> float:
    if x < -25:  # where one factor would overflow as the other vanishes
        series = 1 - (1 - (3 - 15 / x**2) / x**2) / x**2
        return math.exp(log_scale - x * x / 2) / (-x * _ROOT_TWO_PI) * series
    return math.exp(log_scale) * math.erfc(-x / math.sqrt(2)) / 2


@_compiled
def _reached(
    rate: float, variance: float, start: float, boundary: float, time: float
) -> WithGradient:
    """Return the integral of `_density` up to this time, by the method of images.

    Each image adds two terms exp(tilt x drift) Phi(...), whose means over a normal drift have the
    same form.
    """
    total = d_rate = d_variance = d_height = d_start = d_boundary = d_time = 0.0
    if time <= 0:
        return total, d_rate, d_variance, d_start, d_boundary, d_time
    time = min(time, _ALL_ENDED * boundary**2)
    height, widening = start * boundary, 1 + variance * time
    drift_term, sd = _drift_exponent(rate, variance, height, time), math.sqrt(time * widening)
    for k in range(100):
        sign = 1 - 2 * (k % 2)
        share = k + (start if sign > 0 else 1 - start)
        distance = share * boundary
        gaussian = math.exp(drift_term - distance**2 / (2 * time)) / (_ROOT_TWO_PI * sd)
        both, d_distance = 0.0, -2 * gaussian * widening
        for way in (1.0, -1.0):
            tilt = -height - way * distance
            tilted = rate + tilt * variance
            z = (way * tilted * time - distance) / sd
            term = _scaled_normal_cdf(tilt * (rate + tilted) / 2, z)
            both += term
            d_rate += sign * tilt * term
            d_variance += sign * tilt**2 / 2 * term
            d_height -= sign * tilted * term
            d_distance -= way * tilted * term
        total += sign * both
        d_variance -= sign * gaussian * distance * time
        d_start += d_distance * boundary
        d_boundary += sign * d_distance * share
        d_time += sign * gaussian * distance / time
        if both < 1e-11:
            break
    d_start += d_height * boundary
    d_boundary += d_height * start
    return total, d_rate, d_variance, d_start, d_boundary, d_time


@_compiled
def _in_time(
    rate: float, variance: float, start: float, boundary: float, time: float
) -> WithGradient:
    """Return the chance of having met either bound by this time."""
    if time >= _ALL_ENDED * boundary**2:
        return 1.0, 0.0, 0.0, 0.0, 0.0, 0.0
    lower = _reached(rate, variance, start, boundary, time)
    upper = _reached(-rate, variance, 1 - start, boundary, time)
    return (
        lower[0] + upper[0],
        lower[1] - upper[1],
        lower[2] + upper[2],
        lower[3] - upper[3],
        lower[4] + upper[4],
        lower[5] + upper[5],
    )


@_compiled
def reached_in_time(values: Floats, deadline: float) -> Floats:
    """Return, by trial and bound, the chance of having met that bound first, and in time."""
    reached = np.empty((values.shape[1], 2))
    for t in range(len(reached)):
        rate, variance, start = values[0, t], values[1, t] ** 2, values[2, t]
        boundary, longest = values[3, t], deadline - values[4, t]
        reached[t, 0] = _reached(rate, variance, start, boundary, longest)[0]
        reached[t, 1] = _reached(-rate, variance, 1 - start, boundary, longest)[0]
    return reached


@_compiled
def score(
    values: Floats,
    deadline: float,
    guess: float,
    choices: NDArray[np.intp],
    times: Floats,
    weights: Floats,
    order: NDArray[np.intp],
) -> Floats:
    """Return each trial's weighted log-likelihood, given a response in time, and its gradient.

    The rows are the value, then its derivative by each row of `values`. `deadline` may be infinite,
    and `guess` is the density of a lapse, up to the time that uses up its mass. Trials are taken in
    this `order`, so that identical ones reuse their chance of being in time.
    """
    scores = np.zeros((len(ROWS) + 1, len(times)))
    previous, ended = (np.nan, 0.0, 0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    for t in order:
        if weights[t] == 0 or choices[t] == NO_CHOICE or not math.isfinite(times[t]):
            continue
        rate, rate_sd, start = values[0, t], values[1, t], values[2, t]
        boundary, delay, p_lapse = values[3, t], values[4, t], values[5, t]
        if (rate, rate_sd, start, boundary, delay) != previous:
            previous = (rate, rate_sd, start, boundary, delay)
            ended = _in_time(rate, rate_sd**2, start, boundary, deadline - delay)
        side = 1 - 2 * choices[t]
        own_start = 0.5 + side * (start - 0.5)
        passage = _density(side * rate, rate_sd**2, own_start, boundary, times[t] - delay)
        own_guess = guess if times[t] <= 0.5 / guess + LATE_BY_A_FEW_FRAMES_S else 0.0
        density = (1 - p_lapse) * passage[0] + p_lapse * own_guess
        in_time = (1 - p_lapse) * ended[0] + p_lapse
        if not density > SMALLEST_PROBABILITY * max(in_time, SMALLEST_PROBABILITY):
            scores[0, t] = weights[t] * math.log(SMALLEST_PROBABILITY)
            continue
        per_density, per_in_time = (
            weights[t] * (1 - p_lapse) / density,
            weights[t] * (1 - p_lapse) / in_time,
        )
        scores[0, t] = weights[t] * math.log(density / in_time)
        scores[1, t] = per_density * side * passage[1] - per_in_time * ended[1]
        scores[2, t] = 2 * rate_sd * (per_density * passage[2] - per_in_time * ended[2])
        scores[3, t] = per_density * side * passage[3] - per_in_time * ended[3]
        scores[4, t] = per_density * passage[4] - per_in_time * ended[4]
        scores[5, t] = per_in_time * ended[5] - per_density * passage[5]
        scores[6, t] = weights[t] * ((own_guess - passage[0]) / density - (1 - ended[0]) / in_time)
    return scores


@_compiled
def walk(
    values: Floats, deadline: float, rng: np.random.Generator
) -> tuple[NDArray[np.intp], Floats]:
    """Take each walk step by step, and return the bound that it met and when, if it did in time."""
    n_trials = values.shape[1]
    choices, times = np.full(n_trials, NO_CHOICE), np.full(n_trials, np.nan)
    for t in range(n_trials):
        rate, boundary, delay = values[0, t], values[3, t], values[4, t]
        if values[1, t] > 0:
            rate += values[1, t] * rng.standard_normal()
        step_s = min(_STEP_S, boundary**2 / 400)
        longest = min(deadline - delay, _ALL_ENDED * boundary**2)
        here, time = values[2, t] * boundary, 0.0
        while time < longest:
            there = here + rate * step_s + math.sqrt(step_s) * rng.standard_normal()
            # Between two steps the walk is a Brownian bridge, which may touch a bound unseen.
            lower, upper = here * there, (boundary - here) * (boundary - there)
            minus_log_p = 2 * min(lower, upper) / step_s
            if minus_log_p < 20 and rng.random() < math.exp(-max(minus_log_p, 0)):
                time += rng.random() * step_s
                if time < longest:
                    choices[t], times[t] = upper < lower, time + delay
                break
            here, time = there, time + step_s
    return choices, times
