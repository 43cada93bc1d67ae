"""First passages of a drifting random walk between two bounds, compiled.

A walk starts at `start` x `boundary` above the lower bound, which is the first choice. Formulas are
for the lower bound; the upper one is the same with the drift and the start mirrored.
"""

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from yoked.core.observer import SMALLEST_PROBABILITY
from yoked.core.trials import NO_CHOICE
from yoked.support.compiling import kernel

Floats = NDArray[np.float64]
WithSlopes = tuple[float, float, float, float, float]
"""A value, and its slopes along the drift rate, start, boundary and time."""
_compiled = kernel(nogil=True, error_model="numpy", fastmath={"arcp", "contract"}, forceinline=True)
_ROOT_TWO_PI = math.sqrt(2 * math.pi)
_STEP_S = 0.002


@_compiled
def _density(rate: float, start: float, boundary: float, time: float) -> WithSlopes:
    """Return the density of first meeting a bound at this time, and it being the lower one."""
    if time <= 0:
        return 0.0, 0.0, 0.0, 0.0, 0.0
    u = time / boundary**2
    tilt = -rate * boundary * start - rate**2 * time / 2
    total = by_start = by_u = 0.0
    if u < 0.4:  # either series is then exact to 1e-13 with the terms taken
        # An image's term is the start's own times powers of these two, which spares exponentials.
        below, above = math.exp(-2 * (1 - start) / u), math.exp(-2 * (1 + start) / u)
        own = math.exp(tilt - start**2 / (2 * u)) / (_ROOT_TWO_PI * u * math.sqrt(u))
        factors = (below**3 * above, below, 1.0, above, above**3 * below)
        for k in range(-2, 3):
            image, term = start + 2 * k, own * factors[k + 2]
            total += image * term
            by_start += (1 - image**2 / u) * term
            by_u += (image**2 / u - 3) / (2 * u) * image * term
    else:
        fading, term = math.exp(-(math.pi**2) * u / 2), math.exp(tilt)
        phase, turn = 1 + 0j, cmath.rect(1.0, math.pi * start)
        for k in range(1, 4):
            wave, phase, term = k * math.pi, phase * turn, term * fading ** (2 * k - 1)
            total += wave * phase.imag * term
            by_start += wave**2 * phase.real * term
            by_u -= wave**3 / 2 * phase.imag * term
    density = total / boundary**2
    return (
        density,
        -(boundary * start + rate * time) * density,
        by_start / boundary**2 - rate * boundary * density,
        -2 * u * by_u / boundary**3 - (2 / boundary + rate * start) * density,
        by_u / boundary**4 - rate**2 / 2 * density,
    )


@_compiled
def _scaled_normal_cdf(log_scale: float, x: float) -> float:
    if x < -25:  # where one factor would overflow as the other vanishes
        return math.exp(log_scale - x * x / 2) / (-x * _ROOT_TWO_PI) * (1 - 1 / x**2)
    return math.exp(log_scale) * math.erfc(-x / math.sqrt(2)) / 2


@_compiled
def _reached(rate: float, start: float, boundary: float, time: float) -> WithSlopes:
    """Return the integral of `_density` up to this time, by the method of images."""
    total = by_rate = by_start = by_boundary = by_time = 0.0
    if time <= 0:
        return total, by_rate, by_start, by_boundary, by_time
    tilt, root = -rate * boundary * start, math.sqrt(time)
    for k in range(10_000):
        sign = 1 - 2 * (k % 2)
        share = k + (start if sign > 0 else 1 - start)
        distance = share * boundary
        ahead = _scaled_normal_cdf(tilt - rate * distance, (rate * time - distance) / root)
        behind = _scaled_normal_cdf(tilt + rate * distance, (-rate * time - distance) / root)
        bell = math.exp(tilt - rate**2 * time / 2 - distance**2 / (2 * time)) / _ROOT_TWO_PI / root
        by_distance = rate * (behind - ahead) - 2 * bell
        total += sign * (ahead + behind)
        by_rate += sign * distance * (behind - ahead)
        by_start += by_distance * boundary
        by_boundary += sign * by_distance * share
        by_time += sign * bell * distance / time
        if ahead + behind < 1e-11:
            break
    return (
        total,
        by_rate - boundary * start * total,
        by_start - rate * boundary * total,
        by_boundary - rate * start * total,
        by_time,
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
    """Return each trial's weighted log-likelihood, given a response in time, and its slopes.

    The rows are the value, then slopes along the rate, start, boundary, delay and lapse rate.
    Trials are taken in this `order`, so that like ones can share their chance of being in time.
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
        made = _density(side * rate, 0.5 + side * (start - 0.5), boundary, times[t] - delay)
        density = (1 - p_lapse) * made[0] + p_lapse * guess
        in_time = (1 - p_lapse) * (lower[0] + upper[0]) + p_lapse
        if not density > SMALLEST_PROBABILITY * max(in_time, SMALLEST_PROBABILITY):
            scores[0, t] = weights[t] * math.log(SMALLEST_PROBABILITY)
            continue
        up, down = weights[t] * (1 - p_lapse) / density, weights[t] * (1 - p_lapse) / in_time
        scores[0, t] = weights[t] * math.log(density / in_time)
        scores[1, t] = up * side * made[1] - down * (lower[1] - upper[1])
        scores[2, t] = up * side * made[2] - down * (lower[2] - upper[2])
        scores[3, t] = up * made[3] - down * (lower[3] + upper[3])
        scores[4, t] = down * (lower[4] + upper[4]) - up * made[4]
        scores[5, t] = (up * (guess - made[0]) - down * (1 - lower[0] - upper[0])) / (1 - p_lapse)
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
            unlikeliness = 2 * min(lower, upper) / step_s
            if unlikeliness < 20 and rng.random() < math.exp(-max(unlikeliness, 0)):
                time += rng.random() * step_s
                if time < longest:
                    choices[t], times[t] = upper < lower, time
                break
            here, time = there, time + step_s
    return choices, times
