"""A rate network as the kernel holds it, with its loss and Adam's update.

Units are padded to a whole number of vectors (the *width*); the spare ones have no weights.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoked.core.encoding import FloatArray
from yoked.models.networks.adam import ADAM_BETAS, ADAM_EPSILON
from yoked.models.networks.rate.kernel.lanes import N_LANES, clear, inlined, load, sigmoid, store

f32 = np.float32


class Circuit(NamedTuple):
    """What a forward pass reads."""

    recurrent: Any
    """A `SparseMatrix`, or `SparseRows` for trials side by side."""
    leak: FloatArray
    """The step over each unit's time constant."""
    input_weights: FloatArray
    """Shape (channels, width)."""
    output_weights: FloatArray
    """Shape (outputs, width)."""
    output_bias: FloatArray
    noise_sd: np.float32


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
    transposed: Any
    recurrent_gradients: FloatArray
    errors: FloatArray
    """The gradient of a trial's loss with respect to its outputs, shape (steps, outputs)."""
    n_units: int
    tau_steps: tuple[float, float]
    root_loss: bool


@inlined
def finish_update(
    circuit: Circuit, training: Training, places: NDArray[np.uint32], rate: float, number: int
) -> None:
    """Step along the gradients, and clear them. `places` finds each connection's."""
    _chain(circuit, training, places)
    _adam(training, rate, number)
    wire(circuit, training)
    clear(training.gradients.flat)
    clear(training.recurrent_gradients)


@inlined
def loss_gradient(
    training: Training,
    outputs: FloatArray,
    targets: FloatArray,
    mask: FloatArray,
    batch_size: int,
) -> None:
    """Set `training.errors` for one trial, and add them to the output bias's gradient."""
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
def wire(circuit: Circuit, training: Training) -> None:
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
def _chain(circuit: Circuit, training: Training, places: NDArray[np.uint32]) -> None:
    """Carry the gradients back through `wire`."""
    values, gradients = training.values, training.gradients
    for connection in range(len(values.strengths)):
        weight_gradient = training.recurrent_gradients[places[connection]]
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
