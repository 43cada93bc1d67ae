"""What a network's units do over many trials, reduced as it goes so that memory stays small."""

from collections.abc import Iterator

import numpy as np

from yoked.core.dynamics import Dynamics
from yoked.core.encoding import FloatArray

_MOST_RATES_AT_ONCE = 2_000_000


def window_rates(
    dynamics: Dynamics, inputs: FloatArray, windows: list[slice], rng: np.random.Generator
) -> FloatArray:
    """Return each unit's mean rate in windows of steps; shape (windows, trials, units)."""
    means = [
        [rates[:, window].mean(axis=1) for window in windows]
        for rates in _batches_of_rates(dynamics, inputs, rng)
    ]
    return np.concatenate(means, axis=1)


def field_potential(dynamics: Dynamics, inputs: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Return a stand-in for the field potential, of shape (trials, steps), in arbitrary units.

    It is the size of the excitatory current plus that of the inhibitory current, averaged over the
    excitatory units that receive them.
    """
    receivers = slice(None) if dynamics.excitatory is None else dynamics.excitatory
    mean_outgoing = np.abs(dynamics.recurrent_weights[receivers]).mean(axis=0)
    return np.concatenate(
        [rates @ mean_outgoing for rates in _batches_of_rates(dynamics, inputs, rng)]
    )


def _batches_of_rates(
    dynamics: Dynamics, inputs: FloatArray, rng: np.random.Generator
) -> Iterator[FloatArray]:
    batch_size = max(_MOST_RATES_AT_ONCE // (inputs.shape[1] * len(dynamics.recurrent_weights)), 1)
    for first in range(0, len(inputs), batch_size):
        yield dynamics.run(inputs[first : first + batch_size], rng, keep_rates=True).rates
