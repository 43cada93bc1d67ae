"""The equations of `rate.definition` and their gradient, compiled for one trial at a time.

A vector holds neighbouring units. This suits small batches, and runs every trained network.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoked.core.encoding import FloatArray
from yoked.models.networks.rate.kernel.circuit import (
    Circuit,
    Training,
    finish_update,
    loss_gradient,
    wire,
)
from yoked.models.networks.rate.kernel.lanes import (
    N_LANES,
    aligned_zeros,
    clear,
    compiled,
    inlined,
    load,
    sigmoid,
    store,
    total,
    zeros,
)
from yoked.models.networks.rate.kernel.normal_noise import fill_normal
from yoked.models.networks.rate.kernel.sparse_product import add_outer_products, product

INLINED_DIGEST = "8ab9ed421fec"
"""Of the files inlined here. numba's cache watches this file alone, so a test keeps it current."""


class Trace(NamedTuple):
    """What one trial leaves behind."""

    state: FloatArray
    noise: FloatArray
    rates: FloatArray
    """Shape (steps + 1, width); the first row is the rate before any input."""
    drives: FloatArray
    """Each unit's summed input less its state, with a last row of zeros."""

    @classmethod
    def blank(cls, circuit: Circuit, n_steps: int) -> "Trace":
        """Make room for a trial."""
        width = len(circuit.leak)
        rates, drives = aligned_zeros(2, n_steps + 1, width)
        return cls(aligned_zeros(width), aligned_zeros(n_steps * width), rates, drives)


@compiled
def simulate(
    circuit: Circuit,
    trace: Trace,
    inputs: FloatArray,
    keys: NDArray[np.uint64],
    states: FloatArray,
    outputs: FloatArray,
    rates: FloatArray,
) -> None:
    """Run trials from `states`, which end as the last ones. Rates are kept if there is room."""
    for trial in range(len(inputs)):
        _forward(circuit, trace, inputs[trial], keys[trial], states[trial], outputs[trial])
        for unit in range(states.shape[1]):
            states[trial, unit] = trace.state[unit]
        for step in range(rates.shape[1]):
            for unit in range(rates.shape[2]):
                rates[trial, step, unit] = trace.rates[step + 1, unit]


@compiled
def learn(
    circuit: Circuit,
    training: Training,
    trace: Trace,
    examples: tuple[FloatArray, FloatArray, FloatArray],
    keys: NDArray[np.uint64],
    states: FloatArray,
    outputs: FloatArray,
    batch_size: int,
    rate: float,
    n_earlier_updates: int,
) -> None:
    """Make one Adam update for each batch of trials, and keep the outputs that they gave."""
    inputs, targets, mask = examples
    wire(circuit, training)
    for update in range(len(inputs) // batch_size):
        for trial in range(update * batch_size, (update + 1) * batch_size):
            _forward(circuit, trace, inputs[trial], keys[trial], states[trial], outputs[trial])
            loss_gradient(training, outputs[trial], targets[trial], mask[trial], batch_size)
            _backward(circuit, training, trace)
        number = n_earlier_updates + update + 1
        finish_update(circuit, training, circuit.recurrent.places, rate, number)


@inlined
def _forward(
    circuit: Circuit,
    trace: Trace,
    inputs: FloatArray,
    key: Any,
    start: FloatArray,
    outputs: FloatArray,
) -> None:
    recurrent, leak, input_weights, output_weights, output_bias, noise_sd = circuit
    state, noise, rates, drives = trace
    width = len(state)
    if noise_sd:
        fill_normal(noise, key)
    clear(state)
    for unit in range(len(start)):
        state[unit] = start[unit]
    for at in range(0, width, N_LANES):
        store(rates, at, sigmoid(load(state, at)))
    for step in range(len(inputs)):
        now = step * width
        for turn in range(width // N_LANES):
            group = _alternating_group(turn, step, width)
            at = group * N_LANES
            drive = product(recurrent, group, rates, now) - load(state, at)
            for channel in range(inputs.shape[1]):
                drive += inputs[step, channel] * load(input_weights, channel * width + at)
            store(drives, now + at, drive)
        for at in range(0, width, N_LANES):
            x = load(state, at) + load(leak, at) * load(drives, now + at)
            x += noise_sd * load(noise, now + at)
            store(state, at, x)
            store(rates, now + width + at, sigmoid(x))
        for output in range(len(output_bias)):
            summed = zeros()
            for at in range(0, width, N_LANES):
                summed += load(output_weights, output * width + at) * load(rates, now + width + at)
            outputs[step, output] = total(summed) + output_bias[output]


@inlined
def _backward(circuit: Circuit, training: Training, trace: Trace) -> None:
    """Add one trial's gradients, by backpropagation through time.

    An adjoint is the loss's gradient with respect to a state or a rate. Each step's drive is
    overwritten by its own adjoint once it has been used.
    """
    leak, output_weights = circuit.leak, circuit.output_weights
    errors, transposed = training.errors, training.transposed
    output_gradient = training.gradients.output_weights
    leak_gradient = training.gradients.time_logits  # `finish_update` converts it
    state_adjoint, _, rates, drives = trace
    width = len(state_adjoint)
    clear(state_adjoint)
    for step in range(len(errors) - 1, -1, -1):
        now = step * width
        for turn in range(width // N_LANES):
            group = _alternating_group(turn, step, width)
            at = group * N_LANES
            rate, a = load(rates, now + width + at), load(leak, at)
            rate_adjoint = product(transposed, group, drives, now + width)
            for output in range(errors.shape[1]):
                error, place = errors[step, output], output * width + at
                rate_adjoint += error * load(output_weights, place)
                store(output_gradient, place, load(output_gradient, place) + error * rate)
            adjoint = (1 - a) * load(state_adjoint, at) + rate * (1 - rate) * rate_adjoint
            store(state_adjoint, at, adjoint)
            store(leak_gradient, at, load(leak_gradient, at) + adjoint * load(drives, now + at))
            store(drives, now + at, a * adjoint)
    add_outer_products(circuit.recurrent, drives, rates, len(errors), training.recurrent_gradients)


@inlined
def _alternating_group(turn: int, step: int, width: int) -> int:
    """Take the groups backwards on odd steps: those that were used last are still in the cache."""
    return width // N_LANES - 1 - turn if step & 1 else turn
