"""The equations of `rate.definition` and their gradient, compiled.

Units are padded to a whole number of vectors (the *width*); the spare ones have no weights.
Trials run one at a time, so that everything stays in the processor's cache.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoked.core.encoding import FloatArray
from yoked.models.networks.adam import ADAM_BETAS, ADAM_EPSILON
from yoked.models.networks.rate.kernel.lanes import (
    N_LANES,
    aligned_zeros,
    compiled,
    inlined,
    load,
    sigmoid,
    store,
    total,
    zeros,
)
from yoked.models.networks.rate.kernel.normal_noise import fill_normal
from yoked.models.networks.rate.kernel.sparse_product import (
    SparseMatrix,
    add_outer_products,
    product,
)

INLINED_DIGEST = "ea2d2cc82b7e"
"""Of the files inlined here. numba's cache watches this file alone, so a test keeps it current."""

f32 = np.float32


class Circuit(NamedTuple):
    """What a forward pass reads."""

    recurrent: SparseMatrix
    leak: FloatArray
    """The step over each unit's time constant."""
    input_weights: FloatArray
    """Shape (channels, width)."""
    output_weights: FloatArray
    """Shape (outputs, width)."""
    output_bias: FloatArray
    noise_sd: np.float32


class Trace(NamedTuple):
    """What one trial leaves behind."""

    state: FloatArray
    noise: FloatArray
    rates: FloatArray
    """Shape (steps + 1, width); the first row is the rate before any input."""
    drives: FloatArray
    """Each unit's summed input less its state, with a last row of zeros."""

    @classmethod
    def blank(cls, n_steps: int, width: int) -> "Trace":
        """Make room for a trial."""
        rates, drives = aligned_zeros(2, n_steps + 1, width)
        return cls(aligned_zeros(width), aligned_zeros(n_steps * width), rates, drives)


class Parameters(NamedTuple):
    """The trained numbers, or their gradients: one flat array, and views of its parts."""

    flat: FloatArray
    output_weights: FloatArray
    time_logits: FloatArray
    strengths: FloatArray
    output_bias: FloatArray


class Training(NamedTuple):
    """What learning needs besides the circuit."""

    values: Parameters
    gradients: Parameters
    momentum: FloatArray
    variance: FloatArray
    signs: FloatArray
    """Of each connection: +1 from an excitatory unit, -1 from an inhibitory one."""
    transposed: SparseMatrix
    recurrent_gradients: FloatArray
    errors: FloatArray
    """The gradient of a trial's loss with respect to its outputs, shape (steps, outputs)."""
    n_units: int
    tau_steps: tuple[float, float]
    root_loss: bool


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
    _wire(circuit, training)
    for update in range(len(inputs) // batch_size):
        _clear(training.gradients.flat)
        _clear(training.recurrent_gradients)
        for trial in range(update * batch_size, (update + 1) * batch_size):
            _forward(circuit, trace, inputs[trial], keys[trial], states[trial], outputs[trial])
            _loss_gradient(training, outputs[trial], targets[trial], mask[trial], batch_size)
            _backward(circuit, training, trace)
        _chain(circuit, training)
        _adam(training, rate, n_earlier_updates + update + 1)
        _wire(circuit, training)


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
    _clear(state)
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
def _loss_gradient(
    training: Training,
    outputs: FloatArray,
    targets: FloatArray,
    mask: FloatArray,
    batch_size: int,
) -> None:
    errors, squared = training.errors, 1e-12
    for step in range(len(errors)):
        for output in range(errors.shape[1]):
            squared += mask[step, output] * (outputs[step, output] - targets[step, output]) ** 2
    scale = (1 / np.sqrt(squared) if training.root_loss else 2) / batch_size
    for step in range(len(errors)):
        for output in range(errors.shape[1]):
            error = scale * mask[step, output] * (outputs[step, output] - targets[step, output])
            errors[step, output] = error
            training.gradients.output_bias[output] += error


@inlined
def _backward(circuit: Circuit, training: Training, trace: Trace) -> None:
    """Add one trial's gradients, by backpropagation through time.

    An adjoint is the loss's gradient with respect to a state or a rate. Each step's drive is
    overwritten by its own adjoint once it has been used.
    """
    leak, output_weights = circuit.leak, circuit.output_weights
    errors, transposed = training.errors, training.transposed
    output_gradient = training.gradients.output_weights
    leak_gradient = training.gradients.time_logits  # `_chain` converts it
    state_adjoint, _, rates, drives = trace
    width = len(state_adjoint)
    _clear(state_adjoint)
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
def _wire(circuit: Circuit, training: Training) -> None:
    """Turn the parameters into weights that obey Dale's law, and into leaks."""
    values, recurrent, transposed = training.values, circuit.recurrent, training.transposed
    for connection in range(len(values.strengths)):
        strength = values.strengths[connection]
        weight = (strength if strength > 0 else f32(0)) * training.signs[connection]
        recurrent.values[recurrent.places[connection]] = weight
        transposed.values[transposed.places[connection]] = weight
    shortest, longest = training.tau_steps
    for at in range(0, len(circuit.leak), N_LANES):
        tau = shortest + (longest - shortest) * sigmoid(load(values.time_logits, at))
        store(circuit.leak, at, 1 / tau)


@inlined
def _chain(circuit: Circuit, training: Training) -> None:
    """Carry the gradients back through `_wire`."""
    values, gradients = training.values, training.gradients
    for connection in range(len(values.strengths)):
        weight_gradient = training.recurrent_gradients[circuit.recurrent.places[connection]]
        is_alive = f32(values.strengths[connection] > 0)
        gradients.strengths[connection] = is_alive * training.signs[connection] * weight_gradient
    shortest, longest = training.tau_steps
    for at in range(0, len(circuit.leak), N_LANES):
        share, a = sigmoid(load(values.time_logits, at)), load(circuit.leak, at)
        leak_by_logit = (shortest - longest) * a * a * share * (1 - share)
        store(gradients.time_logits, at, load(gradients.time_logits, at) * leak_by_logit)
    for output in range(len(gradients.output_bias)):
        for spare in range(training.n_units, len(circuit.leak)):
            gradients.output_weights[output, spare] = 0


@inlined
def _adam(training: Training, rate: float, number: int) -> None:
    values, gradients = training.values.flat, training.gradients.flat
    momentum, variance = training.momentum, training.variance
    fast, slow = ADAM_BETAS
    step, unbias = f32(rate / (1 - fast ** float(number))), f32(1 / (1 - slow ** float(number)))
    for i in range(len(values)):
        mean = f32(fast) * momentum[i] + f32(1 - fast) * gradients[i]
        square = f32(slow) * variance[i] + f32(1 - slow) * gradients[i] * gradients[i]
        values[i] -= step * mean / (np.sqrt(square * unbias) + f32(ADAM_EPSILON))
        # A dead weight's moments would decay into denormal numbers, which are slow.
        momentum[i] = mean if abs(mean) > f32(1e-30) else f32(0)
        variance[i] = square if square > f32(1e-30) else f32(0)


@inlined
def _alternating_group(turn: int, step: int, width: int) -> int:
    """Take the groups backwards on odd steps: those that were used last are still in the cache."""
    return width // N_LANES - 1 - turn if step & 1 else turn


@inlined
def _clear(array: FloatArray) -> None:
    for i in range(len(array)):
        array[i] = 0
