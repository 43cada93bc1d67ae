"""The equations of `rate.definition` and their gradient, compiled for trials side by side.

A vector holds one unit in `N_TRIALS` trials, so a weight multiplies a whole vector and nothing is
shuffled. Each trial gets the noise that `one_trial` would give it.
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
    N_TRIALS,
    add_products,
    aligned_zeros,
    clear,
    compiled,
    inlined,
    load,
    load_trials,
    sigmoid,
    store,
    total,
    zero_trials,
)
from yoked.models.networks.rate.kernel.normal_noise import fill_normal_columns

INLINED_DIGEST = "8ab9ed421fec"
"""Of the files inlined here. numba's cache watches this file alone, so a test keeps it current."""


class SparseRows(NamedTuple):
    """A square matrix, as its weights row after row."""

    firsts: NDArray[np.uintp]
    """Where each row's weights start, and where the last row's end."""
    offsets: NDArray[np.uint32]
    """Where the vector of each weight's column starts."""
    values: FloatArray
    places: NDArray[np.uint32]
    """Where in `values` each of the given weights lies."""

    @classmethod
    def of(cls, rows: NDArray[Any], columns: NDArray[Any], width: int) -> "SparseRows":
        """Lay out room for weights at these rows and columns, with every value zero."""
        order = np.argsort(rows, kind="stable")
        firsts = np.searchsorted(rows[order], np.arange(width + 1)).astype(np.uintp)
        offsets = (columns[order] * N_TRIALS).astype(np.uint32)
        return cls(firsts, offsets, aligned_zeros(len(rows)), order.argsort().astype(np.uint32))


class Trace(NamedTuple):
    """What the trials leave behind. Each row of the first six is a vector of trials."""

    state: FloatArray
    rates: FloatArray
    """A row for each step and unit, after those for the rates before any input."""
    drives: FloatArray
    """Each unit's summed input less its state. Until a step is run, they hold its noise."""
    drive_adjoints: FloatArray
    """Of two steps: the one in hand, and the one after it."""
    inputs: FloatArray
    outputs: FloatArray
    """Then overwritten by the loss's gradient with respect to them."""
    weight_sums: FloatArray
    """For each weight, `N_LANES` numbers that add up to its gradient. So are the next two."""
    leak_sums: FloatArray
    output_sums: FloatArray

    @classmethod
    def blank(cls, circuit: Circuit, n_steps: int) -> "Trace":
        """Make room for `N_TRIALS` trials."""
        n_inputs, (n_outputs, width) = len(circuit.input_weights), circuit.output_weights.shape
        by_unit = (n * width for n in (1, n_steps + 1, n_steps, 2))
        by_trial = (*by_unit, n_steps * n_inputs, n_steps * n_outputs)
        summed = (len(circuit.recurrent.values), width, n_outputs * width)
        return cls(
            *(aligned_zeros(n, N_TRIALS) for n in by_trial),
            *(aligned_zeros(n * N_LANES) for n in summed),
        )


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
    n_steps, n_outputs = training.errors.shape
    wire(circuit, training)
    for update in range(len(inputs) // batch_size):
        end = (update + 1) * batch_size
        for first in range(end - batch_size, end, N_TRIALS):
            n_trials = min(N_TRIALS, end - first)
            fill_normal_columns(trace.drives, keys[first : first + n_trials])
            for lane in range(N_TRIALS):
                trial = first + lane % n_trials  # spare lanes repeat trials, and get no error
                _set_lane(trace.inputs, lane, inputs[trial], 1)
                _set_lane(trace.state, lane, states[trial : trial + 1], 1)
            _forward(circuit, trace, training.n_units, n_steps)
            for lane in range(N_TRIALS):
                if lane < n_trials:
                    trial = first + lane
                    for step in range(n_steps):
                        for output in range(n_outputs):
                            given = trace.outputs[step * n_outputs + output, lane]
                            outputs[trial, step, output] = given
                    loss_gradient(training, outputs[trial], targets[trial], mask[trial], batch_size)
                _set_lane(trace.outputs, lane, training.errors, lane < n_trials)
            _backward(circuit, training, trace)
        _add_up(trace.weight_sums, training.recurrent_gradients)
        _add_up(trace.leak_sums, training.gradients.time_logits)
        _add_up(trace.output_sums, training.gradients.flat[: circuit.output_weights.size])
        number = n_earlier_updates + update + 1
        finish_update(circuit, training, training.transposed.places, rate, number)


@inlined
def _forward(circuit: Circuit, trace: Trace, n_units: int, n_steps: int) -> None:
    recurrent, leak, input_weights, output_weights, output_bias, noise_sd = circuit
    firsts, offsets, weights, _ = recurrent
    state, rates, drives, inputs = trace.state, trace.rates, trace.drives, trace.inputs
    n_inputs, n_outputs, size = len(input_weights), len(output_bias), state.size
    for at in range(0, n_units * N_TRIALS, N_TRIALS):
        store(rates, at, sigmoid(load_trials(state, at)))
    for step in range(n_steps):
        now = step * size
        for unit in range(n_units):
            at = unit * N_TRIALS
            x, drive = load_trials(state, at), zero_trials()
            for place in range(firsts[unit], firsts[unit + 1]):
                drive += weights[place] * load_trials(rates, now + offsets[place])
            for channel in range(n_inputs):
                given = load_trials(inputs, (step * n_inputs + channel) * N_TRIALS)
                drive += input_weights[channel, unit] * given
            drive = drive - x
            store(state, at, x + leak[unit] * drive + noise_sd * load_trials(drives, now + at))
            store(drives, now + at, drive)
        for at in range(0, n_units * N_TRIALS, N_TRIALS):
            store(rates, now + size + at, sigmoid(load_trials(state, at)))
        for output in range(n_outputs):
            summed = zero_trials() + output_bias[output]
            for unit in range(n_units):
                rate = load_trials(rates, now + size + unit * N_TRIALS)
                summed += output_weights[output, unit] * rate
            store(trace.outputs, (step * n_outputs + output) * N_TRIALS, summed)


@inlined
def _backward(circuit: Circuit, training: Training, trace: Trace) -> None:
    """Add the trials' gradients, by backpropagation through time.

    An adjoint is the loss's gradient with respect to a state, a rate or a drive. One visit to a
    connection gives both its own gradient and its share of the sender's adjoint.
    """
    leak, output_weights = circuit.leak, circuit.output_weights
    firsts, offsets, weights, _ = training.transposed
    state_adjoint, rates, drives, drive_adjoints, _, errors = trace[:6]
    (n_steps, n_outputs), size = training.errors.shape, state_adjoint.size
    for at in range(0, size, N_TRIALS):
        store(state_adjoint, at, zero_trials())
        store(drive_adjoints, n_steps % 2 * size + at, zero_trials())
    for step in range(n_steps, -1, -1):
        now, later, earlier = step * size, step % 2 * size, (step + 1) % 2 * size
        for unit in range(training.n_units):
            at = unit * N_TRIALS
            rate, rate_adjoint = load_trials(rates, now + at), zero_trials()
            for place in range(firsts[unit], firsts[unit + 1]):
                received = load_trials(drive_adjoints, later + offsets[place])
                rate_adjoint += weights[place] * received
                _add(trace.weight_sums, place, received, rate)
            if step == 0:  # the first rates follow from no weight
                continue
            for output in range(n_outputs):
                error = load_trials(errors, ((step - 1) * n_outputs + output) * N_TRIALS)
                rate_adjoint += output_weights[output, unit] * error
                _add(trace.output_sums, output * len(leak) + unit, error, rate)
            adjoint = (np.float32(1) - leak[unit]) * load_trials(state_adjoint, at)
            adjoint += rate * (1 - rate) * rate_adjoint
            store(state_adjoint, at, adjoint)
            store(drive_adjoints, earlier + at, leak[unit] * adjoint)
            _add(trace.leak_sums, unit, adjoint, load_trials(drives, now - size + at))


@inlined
def _add(sums: FloatArray, place: int, left: Any, right: Any) -> None:
    at = np.intp(place) * N_LANES
    store(sums, at, add_products(load(sums, at), left, right))


@inlined
def _add_up(sums: FloatArray, gradients: FloatArray) -> None:
    for place in range(len(gradients)):
        gradients[place] = total(load(sums, place * N_LANES))
    clear(sums)


@inlined
def _set_lane(vectors: FloatArray, lane: int, values: FloatArray, factor: float) -> None:
    for row in range(len(values)):
        for column in range(values.shape[1]):
            vectors[row * values.shape[1] + column, lane] = factor * values[row, column]
