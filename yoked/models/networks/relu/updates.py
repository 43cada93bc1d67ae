"""Training a rectified network in NumPy. It must equal `definition`, which is in torch."""

import math

import numpy as np

from yoked.core.dynamics import as_channels
from yoked.core.encoding import FloatArray
from yoked.models.networks.adam import Batch, TrainingState, Weights, adam_step


def softmax(logits: FloatArray) -> FloatArray:
    """Return probabilities along the last axis."""
    first = np.moveaxis(logits, -1, 0).copy()  # sums over a short last axis are slow
    return np.moveaxis(_softmax_of_columns(first), 0, -1)


def _softmax_of_columns(logits: FloatArray) -> FloatArray:
    odds = np.exp(logits - logits.max(axis=0))
    return odds / odds.sum(axis=0)


def learn(
    batch: Batch, batch_size: int, rate: float, names: tuple[str, ...], leak: float, max_norm: float
) -> tuple[TrainingState, FloatArray]:
    """Update once every `batch_size` trials. Return the new state, and the outputs given."""
    state, examples, _ = batch
    values = np.concatenate([state.weights[name].ravel() for name in names])
    moments = np.hstack([state.moments_of(name).reshape(2, -1) for name in names])
    weights = _by_name(values, state, names)
    inputs = as_channels(examples.inputs, weights["input_weights"].shape[1])
    targets = np.dstack([examples.targets, 1 - examples.targets.sum(axis=2)])
    loss_weights = examples.mask[..., :1] / (batch_size * inputs.shape[1])
    outputs, n_updates = np.empty_like(targets), state.n_updates
    for first in range(0, len(inputs), batch_size):
        rows, n_updates = slice(first, first + batch_size), n_updates + 1
        by_output = (each[rows].T.reshape(each.shape[2], -1) for each in (targets, loss_weights))
        logits, gradients = _gradients(weights, leak, inputs[rows].swapaxes(0, 1), *by_output)
        outputs[rows] = logits.reshape(outputs[rows].T.shape).T
        gradient = np.concatenate([gradients[name].ravel() for name in names])
        gradient *= min(max_norm / (math.sqrt(gradient @ gradient) + 1e-6), 1)
        adam_step(values, gradient, moments, rate, n_updates)
    return TrainingState(weights, _by_name(moments, state, names), n_updates), outputs


def _gradients(
    weights: Weights, leak: float, inputs: FloatArray, targets: FloatArray, loss_weights: FloatArray
) -> tuple[FloatArray, Weights]:
    """Run a batch (steps, trials, inputs) forwards, then pass its errors back through time.

    The logits, the targets and their weights have a column for each step of each trial.
    """
    (n_steps, n_trials, n_inputs), n_units = inputs.shape, len(weights["bias"])
    recurrent, readout = weights["recurrent_weights"], weights["output_weights"]
    # The inputs and a 1 stand beside the state, so that one product gives a step's whole drive.
    sources = np.empty((n_steps + 1, n_trials, n_units + n_inputs + 1), np.float32)
    states = sources[..., :n_units]
    states[0], sources[:-1, :, n_units:-1], sources[..., -1] = 0, inputs, 1
    sent = np.ascontiguousarray(
        np.vstack([recurrent.T, weights["input_weights"].T, weights["bias"]])
    )
    drives = np.empty((n_steps, n_trials, n_units), np.float32)
    zeros = np.zeros_like(drives[0])
    for step, drive in enumerate(drives):
        np.dot(sources[step], sent, out=drive)
        after = np.maximum(drive, zeros, out=states[step + 1])
        if leak < 1:
            after += (1 - leak) * (states[step] - after)
    later = states[1:].reshape(-1, n_units)
    logits = readout @ later.T + weights["output_bias"][:, None]
    errors = loss_weights * (_softmax_of_columns(logits) - targets)
    adjoints = (errors.T @ readout).reshape(drives.shape)
    gates = np.greater(drives, 0, out=drives)
    if leak < 1:
        gates *= leak
    gates[-1] *= adjoints[-1]
    for step in range(n_steps - 2, -1, -1):
        adjoint, gate = adjoints[step], gates[step]
        adjoint += np.dot(gates[step + 1], recurrent)
        if leak < 1:
            adjoint += (1 - leak) * adjoints[step + 1]
        gate *= adjoint
    received = gates.reshape(-1, n_units).T @ sources[:-1].reshape(len(later), -1)
    return logits, {
        "input_weights": received[:, n_units:-1],
        "recurrent_weights": received[:, :n_units],
        "bias": received[:, -1],
        "output_weights": errors @ later,
        "output_bias": errors.sum(axis=1),
    }


def _by_name(flat: FloatArray, state: TrainingState, names: tuple[str, ...]) -> Weights:
    ends = np.cumsum([state.weights[name].size for name in names])
    return {
        name: part.reshape(*flat.shape[:-1], *state.weights[name].shape)
        for name, part in zip(names, np.split(flat, ends[:-1], axis=-1), strict=True)
    }
