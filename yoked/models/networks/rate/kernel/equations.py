"""The rate network's equations and their gradient, compiled. `rate_torch` is the definition.

Units are padded to a whole number of vectors (the *width*); the spare ones have no weights.
Trials run one at a time, so that everything stays in the processor's cache.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoked.core.encoding import FloatArray
from yoked.models.networks.family import ADAM_BETAS, ADAM_EPSILON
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

INLINED_DIGEST = "0a6af81a7aaf"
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
    pulls: FloatArray
    """How far each unit's input lay from its state, with a last row of zeros."""

    @classmethod
    def blank(cls, n_steps: int, width: int) -> "Trace":
        """Make room for a trial."""
        rates, pulls = aligned_zeros(2, n_steps + 1, width)
        return cls(aligned_zeros(width), aligned_zeros(n_steps * width), rates, pulls)


class Parameters(NamedTuple):
    """The trained numbers, or their slopes: one flat array, and views of its parts."""

    flat: FloatArray
    output_weights: FloatArray
    time_logits: FloatArray
    strengths: FloatArray
    output_bias: FloatArray


class Plasticity(NamedTuple):
    """What learning needs besides the circuit."""

    values: Parameters
    slopes: Parameters
    momentum: FloatArray
    variance: FloatArray
    signs: FloatArray
    """Of each connection: +1 from an excitatory unit, -1 from an inhibitory one."""
    transposed: SparseMatrix
    recurrent_slopes: FloatArray
    errors: FloatArray
    """The slope of a trial's loss along each output, shape (steps, outputs)."""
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
    plasticity: Plasticity,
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
    _wire(circuit, plasticity)
    for update in range(len(inputs) // batch_size):
        _clear(plasticity.slopes.flat)
        _clear(plasticity.recurrent_slopes)
        for trial in range(update * batch_size, (update + 1) * batch_size):
            _forward(circuit, trace, inputs[trial], keys[trial], states[trial], outputs[trial])
            _loss_slopes(plasticity, outputs[trial], targets[trial], mask[trial], batch_size)
            _backward(circuit, plasticity, trace)
        _chain(circuit, plasticity)
        _adam(plasticity, rate, n_earlier_updates + update + 1)
        _wire(circuit, plasticity)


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
    state, noise, rates, pulls = trace
    width = len(state)
    fill_normal(noise, key)
    _clear(state)
    for unit in range(len(start)):
        state[unit] = start[unit]
    for at in range(0, width, N_LANES):
        store(rates, at, sigmoid(load(state, at)))
    for step in range(len(inputs)):
        now = step * width
        for turn in range(width // N_LANES):
            group = _to_and_fro(turn, step, width)
            at = group * N_LANES
            pull = product(recurrent, group, rates, now) - load(state, at)
            for channel in range(inputs.shape[1]):
                pull += inputs[step, channel] * load(input_weights, channel * width + at)
            store(pulls, now + at, pull)
        for at in range(0, width, N_LANES):
            x = load(state, at) + load(leak, at) * load(pulls, now + at)
            x += noise_sd * load(noise, now + at)
            store(state, at, x)
            store(rates, now + width + at, sigmoid(x))
        for output in range(len(output_bias)):
            summed = zeros()
            for at in range(0, width, N_LANES):
                summed += load(output_weights, output * width + at) * load(rates, now + width + at)
            outputs[step, output] = total(summed) + output_bias[output]


@inlined
def _loss_slopes(
    plasticity: Plasticity,
    outputs: FloatArray,
    targets: FloatArray,
    mask: FloatArray,
    batch_size: int,
) -> None:
    errors, squared = plasticity.errors, 1e-12
    for step in range(len(errors)):
        for output in range(errors.shape[1]):
            squared += mask[step, output] * (outputs[step, output] - targets[step, output]) ** 2
    scale = (1 / np.sqrt(squared) if plasticity.root_loss else 2) / batch_size
    for step in range(len(errors)):
        for output in range(errors.shape[1]):
            error = scale * mask[step, output] * (outputs[step, output] - targets[step, output])
            errors[step, output] = error
            plasticity.slopes.output_bias[output] += error


@inlined
def _backward(circuit: Circuit, plasticity: Plasticity, trace: Trace) -> None:
    """Add one trial's slopes. Each pull, once used, is overwritten by the loss's slope along it."""
    leak, output_weights = circuit.leak, circuit.output_weights
    errors, transposed = plasticity.errors, plasticity.transposed
    by_output_weight, by_leak = plasticity.slopes.output_weights, plasticity.slopes.time_logits
    by_state, _, rates, pulls = trace
    width = len(by_state)
    _clear(by_state)
    for step in range(len(errors) - 1, -1, -1):
        now = step * width
        for turn in range(width // N_LANES):
            group = _to_and_fro(turn, step, width)
            at = group * N_LANES
            rate, a = load(rates, now + width + at), load(leak, at)
            by_rate = product(transposed, group, pulls, now + width)
            for output in range(errors.shape[1]):
                error, place = errors[step, output], output * width + at
                by_rate += error * load(output_weights, place)
                store(by_output_weight, place, load(by_output_weight, place) + error * rate)
            slope = (1 - a) * load(by_state, at) + rate * (1 - rate) * by_rate
            store(by_state, at, slope)
            store(by_leak, at, load(by_leak, at) + slope * load(pulls, now + at))
            store(pulls, now + at, a * slope)
    add_outer_products(circuit.recurrent, pulls, rates, len(errors), plasticity.recurrent_slopes)


@inlined
def _wire(circuit: Circuit, plasticity: Plasticity) -> None:
    """Turn the parameters into weights that obey Dale's law, and into leaks."""
    values, recurrent, transposed = plasticity.values, circuit.recurrent, plasticity.transposed
    for connection in range(len(values.strengths)):
        strength = values.strengths[connection]
        weight = (strength if strength > 0 else f32(0)) * plasticity.signs[connection]
        recurrent.values[recurrent.places[connection]] = weight
        transposed.values[transposed.places[connection]] = weight
    shortest, longest = plasticity.tau_steps
    for at in range(0, len(circuit.leak), N_LANES):
        tau = shortest + (longest - shortest) * sigmoid(load(values.time_logits, at))
        store(circuit.leak, at, 1 / tau)


@inlined
def _chain(circuit: Circuit, plasticity: Plasticity) -> None:
    """Carry the slopes back through `_wire`."""
    values, slopes = plasticity.values, plasticity.slopes
    for connection in range(len(values.strengths)):
        by_weight = plasticity.recurrent_slopes[circuit.recurrent.places[connection]]
        is_alive = f32(values.strengths[connection] > 0)
        slopes.strengths[connection] = is_alive * plasticity.signs[connection] * by_weight
    shortest, longest = plasticity.tau_steps
    for at in range(0, len(circuit.leak), N_LANES):
        share, a = sigmoid(load(values.time_logits, at)), load(circuit.leak, at)
        leak_by_logit = (shortest - longest) * a * a * share * (1 - share)
        store(slopes.time_logits, at, load(slopes.time_logits, at) * leak_by_logit)
    for output in range(len(slopes.output_bias)):
        for spare in range(plasticity.n_units, len(circuit.leak)):
            slopes.output_weights[output, spare] = 0


@inlined
def _adam(plasticity: Plasticity, rate: float, number: int) -> None:
    values, slopes = plasticity.values.flat, plasticity.slopes.flat
    momentum, variance = plasticity.momentum, plasticity.variance
    fast, slow = ADAM_BETAS
    step, unbias = f32(rate / (1 - fast ** float(number))), f32(1 / (1 - slow ** float(number)))
    for i in range(len(values)):
        mean = f32(fast) * momentum[i] + f32(1 - fast) * slopes[i]
        square = f32(slow) * variance[i] + f32(1 - slow) * slopes[i] * slopes[i]
        values[i] -= step * mean / (np.sqrt(square * unbias) + f32(ADAM_EPSILON))
        # A dead weight's moments would decay into denormal numbers, which are slow.
        momentum[i] = mean if abs(mean) > f32(1e-30) else f32(0)
        variance[i] = square if square > f32(1e-30) else f32(0)


@inlined
def _to_and_fro(turn: int, step: int, width: int) -> int:
    """Take the groups backwards on odd steps: those that were used last are still in the cache."""
    return width // N_LANES - 1 - turn if step & 1 else turn


@inlined
def _clear(array: FloatArray) -> None:
    for i in range(len(array)):
        array[i] = 0
