"""Training a rectified network in NumPy. It must equal `definition`, which is in torch."""

import math

import numpy as np

from yoked.core.dynamics import as_channels
from yoked.core.encoding import FloatArray
from yoked.models.networks.adam import Batch, TrainingState, Weights, adam_step


def softmax(logits: FloatArray) -> FloatArray:
    """Return probabilities along the last axis."""
    first = np.moveaxis(logits, -1, 0).copy()  # sums over a short last axis are slow
    odds = np.exp(first - first.max(axis=0))
    return np.moveaxis(odds / odds.sum(axis=0), 0, -1)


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
        steps_first = (each[rows].swapaxes(0, 1) for each in (inputs, targets, loss_weights))
        logits, gradients = _gradients(weights, leak, *steps_first)
        outputs[rows] = logits.swapaxes(0, 1)
        gradient = np.concatenate([gradients[name].ravel() for name in names])
        gradient *= min(max_norm / (math.sqrt(gradient @ gradient) + 1e-6), 1)
        adam_step(values, gradient, moments, rate, n_updates)
    return TrainingState(weights, _by_name(moments, state, names), n_updates), outputs


def _gradients(
    weights: Weights, leak: float, inputs: FloatArray, targets: FloatArray, loss_weights: FloatArray
) -> tuple[FloatArray, Weights]:
    """Run a batch (steps, trials, ...) forwards, then pass its errors back through time."""
    (n_steps, n_trials), n_units = inputs.shape[:2], len(weights["bias"])
    flat_inputs = inputs.reshape(n_steps * n_trials, -1)
    drives = flat_inputs @ weights["input_weights"].T + weights["bias"]
    drives = drives.reshape(n_steps, n_trials, n_units)
    states = np.zeros((n_steps + 1, n_trials, n_units), np.float32)
    transposed, zeros = weights["recurrent_weights"].T.copy(), np.zeros_like(states[0])
    for drive, before, after in zip(drives, states[:-1], states[1:], strict=True):
        drive += before @ transposed
        np.maximum(drive, zeros, out=after)
        if leak < 1:
            after += (1 - leak) * (before - after)
    earlier, later = (each.reshape(-1, n_units) for each in (states[:-1], states[1:]))
    logits = (later @ weights["output_weights"].T + weights["output_bias"]).reshape(targets.shape)
    errors = (loss_weights * (softmax(logits) - targets)).reshape(len(later), -1)
    adjoints = (errors @ weights["output_weights"]).reshape(drives.shape)
    gates, carried = (drives > 0) * np.float32(leak), zeros
    for adjoint, gate in zip(adjoints[::-1], gates[::-1], strict=True):
        adjoint += carried
        gate *= adjoint
        carried = gate @ weights["recurrent_weights"]
        if leak < 1:
            carried += (1 - leak) * adjoint
    gated = gates.reshape(-1, n_units)
    return logits, {
        "input_weights": gated.T @ flat_inputs,
        "recurrent_weights": gated.T @ earlier,
        "bias": gated.sum(axis=0),
        "output_weights": errors.T @ later,
        "output_bias": errors.sum(axis=0),
    }


def _by_name(flat: FloatArray, state: TrainingState, names: tuple[str, ...]) -> Weights:
    ends = np.cumsum([state.weights[name].size for name in names])
    return {
        name: part.reshape(*flat.shape[:-1], *state.weights[name].shape)
        for name, part in zip(names, np.split(flat, ends[:-1], axis=-1), strict=True)
    }
