"""From the sampler's offsets to each session's parameters and back, compiled.

People's values are normal about the population's mean, and sessions' about the person's. Each is
sampled as an offset from its approximate posterior, one parameter after another. The model is the
same whatever the approximation. With a good one, the offsets hardly depend on the population, so
there is no funnel whether a parameter is well measured or not.

A likelihood is described by its `precision` and its `shift`, the precision times the mean. Arrays
have the parameters along their first axis, with the profiled one first. `ridge` holds, by session,
order of the Chebyshev series and parameter: the mode, the log precision, and a shear on each
earlier parameter. A name such as ``d_mean`` is the log density's derivative by the mean.
"""

import math

import numpy as np
from numpy.typing import NDArray

from yoked.analysis.fitting.hierarchical.laplace import REACH
from yoked.support.compiling import kernel

Floats = NDArray[np.float64]
Level = tuple[Floats, Floats]
"""Each parameter's SD, and its offsets by person or by session."""
_compiled = kernel(nogil=True, error_model="numpy")


@_compiled
def _draw(
    mean: float, sd: float, precision: float, shift: float, offset: float
) -> tuple[float, float]:
    """Return a value, and its log density under Normal(mean, sd) as a density of the offset."""
    kept = 1 / (1 + precision * sd**2)
    z = sd * kept * (shift - precision * mean) + math.sqrt(kept) * offset
    return mean + sd * z, (math.log(kept) - z**2) / 2


@_compiled
def _draw_gradient(
    mean: float, sd: float, precision: float, shift: float, offset: float, d_value: float
) -> tuple[float, float, float, float, float]:
    """Return the derivatives by each argument of `_draw`."""
    kept, pull = 1 / (1 + precision * sd**2), shift - precision * mean
    root = math.sqrt(kept)
    z = sd * kept * pull + root * offset
    d_z = d_value * sd - z
    d_inverse = -(kept**2) * d_z * (sd * pull + offset / (2 * root)) - kept / 2
    d_pull = d_z * sd * kept
    d_sd = d_value * z + d_z * kept * pull + 2 * d_inverse * precision * sd
    return d_value - d_pull * precision, d_sd, d_inverse * sd**2 - d_pull * mean, d_pull, d_z * root


@_compiled
def _along(ridge: Floats, profiled: Floats) -> tuple[Floats, Floats]:
    """Return each session's `ridge` at its profiled value, and the derivative by that value."""
    n_sessions, n_orders, n_parameters, n_entries = ridge.shape
    found = np.zeros((n_sessions, n_parameters, n_entries))
    slopes = np.zeros((n_sessions, n_parameters, n_entries))
    for s in range(n_sessions):
        x = math.tanh(profiled[s] / REACH)
        d_x = (1 - x**2) / REACH
        before, term, d_before, d_term = x, 1.0, d_x, 0.0
        for order in range(n_orders):
            for j in range(n_parameters):
                for entry in range(j + 2):
                    found[s, j, entry] += term * ridge[s, order, j, entry]
                    slopes[s, j, entry] += d_term * ridge[s, order, j, entry]
            d_before, d_term = d_term, 2 * (x * d_term + d_x * term) - d_before
            before, term = term, 2 * x * term - before
    return found, slopes


@_compiled
def place(
    ridge: Floats, person: NDArray[np.intp], means: Floats, people: Level, sessions: Level
) -> tuple[Floats, float, tuple[Floats, ...]]:
    """Return the sessions' values, the offsets' log density, and what `pull_back` needs."""
    (sd, offsets), (own_sd, own_offsets) = people, sessions
    values, density = np.empty(own_offsets.shape), 0.0
    modes, precisions = np.empty(values.shape), np.empty(values.shape)
    drawn, pooled, shifts = np.empty(means.shape), np.zeros(means.shape), np.zeros(means.shape)
    found = slopes = ridge[:, 0].copy()  # the profiled parameter's own series is a constant
    for j in range(len(values)):
        for s, i in enumerate(person):
            mode, precision = found[s, j, 0], math.exp(found[s, j, 1])
            for before in range(1, j):
                mode += found[s, j, 2 + before] * (values[before, s] - modes[before, s])
            modes[j, s], precisions[j, s] = mode, precision
            kept = 1 / (1 + precision * own_sd[j] ** 2)
            pooled[j, i] += kept * precision
            shifts[j, i] += kept * mode * (precision + 1)
        for i in range(means.shape[1]):
            drawn[j, i], own = _draw(means[j, i], sd[j], pooled[j, i], shifts[j, i], offsets[j, i])
            density += own
        for s, i in enumerate(person):
            precision, shift = precisions[j, s], modes[j, s] * (precisions[j, s] + 1)
            values[j, s], own = _draw(drawn[j, i], own_sd[j], precision, shift, own_offsets[j, s])
            density += own
        if j == 0:
            found, slopes = _along(ridge, values[0])
    return values, density, (values, modes, precisions, drawn, pooled, shifts, found, slopes)


@_compiled
def pull_back(
    person: NDArray[np.intp],
    means: Floats,
    people: Level,
    sessions: Level,
    placed: tuple[Floats, ...],
    d_values: Floats,
) -> tuple[Floats, Level, Level]:
    """Return the derivatives by `means`, `people` and `sessions`, given the likelihood's."""
    (sd, offsets), (own_sd, own_offsets) = people, sessions
    values, modes, precisions, drawn, pooled, shifts, found, slopes = placed
    d_means, d_offsets = np.empty(means.shape), np.empty(means.shape)
    d_sd, d_own_sd, d_own_offsets = np.zeros(len(sd)), np.zeros(len(sd)), np.empty(values.shape)
    d_drawn, d_pooled, d_shifts = (
        np.zeros(means.shape),
        np.empty(means.shape),
        np.empty(means.shape),
    )
    d_precision, d_shift = np.empty(len(person)), np.empty(len(person))
    # By each value's departure from its mode; and in the first row, by the place on the ridge.
    d_later = np.zeros(values.shape)
    for j in range(len(values) - 1, -1, -1):
        for s, i in enumerate(person):
            precision, shift = precisions[j, s], modes[j, s] * (precisions[j, s] + 1)
            d_value = d_values[j, s] + d_later[j, s]
            d_person, d_own, d_precision[s], d_shift[s], d_own_offsets[j, s] = _draw_gradient(
                drawn[j, i], own_sd[j], precision, shift, own_offsets[j, s], d_value
            )
            d_drawn[j, i] += d_person
            d_own_sd[j] += d_own
        for i in range(means.shape[1]):
            d_means[j, i], d_own, d_pooled[j, i], d_shifts[j, i], d_offsets[j, i] = _draw_gradient(
                means[j, i], sd[j], pooled[j, i], shifts[j, i], offsets[j, i], d_drawn[j, i]
            )
            d_sd[j] += d_own
        for s, i in enumerate(person):
            mode, precision = modes[j, s], precisions[j, s]
            kept = 1 / (1 + precision * own_sd[j] ** 2)
            d_kept = d_pooled[j, i] * precision + d_shifts[j, i] * mode * (precision + 1)
            d_own_sd[j] -= 2 * d_kept * kept**2 * precision * own_sd[j]
            d_shift[s] += d_shifts[j, i] * kept
            d_precision[s] += d_pooled[j, i] * kept - d_kept * (kept * own_sd[j]) ** 2
            d_log_precision = (d_precision[s] + d_shift[s] * mode) * precision
            d_mode = d_shift[s] * (precision + 1) - d_later[j, s]
            d_later[0, s] += d_mode * slopes[s, j, 0] + d_log_precision * slopes[s, j, 1]
            for before in range(1, j):
                departure = values[before, s] - modes[before, s]
                d_later[0, s] += d_mode * slopes[s, j, 2 + before] * departure
                d_later[before, s] += d_mode * found[s, j, 2 + before]
    return d_means, (d_sd, d_offsets), (d_own_sd, d_own_offsets)
