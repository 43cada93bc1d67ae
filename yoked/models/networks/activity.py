"""A network's activity on a session, reduced so that it fits in memory."""

from collections.abc import Callable

import numpy as np

from yoked.core.encoding import FloatArray

N_STRETCHES = 10
_STEPS_AT_ONCE = 20_000


def in_stretches(run: Callable[[FloatArray], FloatArray], inputs: FloatArray) -> FloatArray:
    """Run a few trials at a time, and average (trials, steps, units) over equal stretches."""
    n_trials, n_steps = inputs.shape[:2]
    at_once, means = max(_STEPS_AT_ONCE // n_steps, 1), []
    for first in range(0, n_trials, at_once):
        rates = run(inputs[first : first + at_once])
        stretches = np.array_split(rates, min(N_STRETCHES, n_steps), axis=1)
        means.append(np.stack([each.mean(axis=1) for each in stretches], axis=1))
    return np.concatenate(means)
