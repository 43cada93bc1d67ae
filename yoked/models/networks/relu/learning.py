"""Training a rectified network in NumPy. `relu_torch` is the definition, which this must equal."""

import math
from typing import TYPE_CHECKING

import numpy as np

from yoked.core.dynamics import as_channels
from yoked.core.encoding import FloatArray
from yoked.models.networks.family import ADAM_BETAS, ADAM_EPSILON, Learner, Lesson, Weights

if TYPE_CHECKING:
    from yoked.models.networks.relu.family import ReluNetwork

_NEGLIGIBLE = 1e-25
"""Smaller moments become 0, since arithmetic on subnormal numbers is many times slower."""


def softmax(logits: FloatArray) -> FloatArray:
    """Return probabilities along the last axis."""
    first = np.moveaxis(logits, -1, 0).copy()  # sums over a short last axis are slow
    odds = np.exp(first - first.max(axis=0))
    return np.moveaxis(odds / odds.sum(axis=0), 0, -1)


def learn(
    network: "ReluNetwork", lesson: Lesson, *, batch_size: int, rate: float
) -> tuple[Learner, FloatArray]:
    """Make one update a batch. Return the network after it, and the outputs that it gave."""
    learner, examples, _ = lesson
    names, (beta, square_beta) = network.trained, ADAM_BETAS
    values = np.concatenate([learner.weights[name].ravel() for name in names])
    moments = np.hstack([learner.moments_of(name).reshape(2, -1) for name in names])
    weights, (mean, square) = _by_name(values, learner, names), moments
    inputs = as_channels(examples.inputs, weights["input_weights"].shape[1])
    wanted = np.dstack([examples.targets, 1 - examples.targets.sum(axis=2)])
    shares = examples.mask[..., :1] / (batch_size * inputs.shape[1])
    outputs, n_updates = np.empty_like(wanted), learner.n_updates
    for first in range(0, len(inputs), batch_size):
        rows, n_updates = slice(first, first + batch_size), n_updates + 1
        batch = (each[rows].swapaxes(0, 1) for each in (inputs, wanted, shares))
        logits, slopes = _slopes(weights, network.dt / network.time_constant_s, *batch)
        outputs[rows] = logits.swapaxes(0, 1)
        slope = np.concatenate([slopes[name].ravel() for name in names])
        slope *= min(network.max_slope_norm / (math.sqrt(slope @ slope) + 1e-6), 1)
        mean += (1 - beta) * (slope - mean)
        square += (1 - square_beta) * (slope * slope - square)
        mean *= np.abs(mean) > _NEGLIGIBLE
        spread = np.sqrt(square / (1 - square_beta**n_updates)) + ADAM_EPSILON
        values -= rate / (1 - beta**n_updates) * mean / spread
    return Learner(weights, _by_name(moments, learner, names), n_updates), outputs


def _slopes(
    weights: Weights, leak: float, inputs: FloatArray, wanted: FloatArray, shares: FloatArray
) -> tuple[FloatArray, Weights]:
    """Run a batch (steps, trials, ...) forwards, then pass its errors back through time."""
    (n_steps, n_trials), n_units = inputs.shape[:2], len(weights["bias"])
    flat_inputs = inputs.reshape(n_steps * n_trials, -1)
    drives = flat_inputs @ weights["input_weights"].T + weights["bias"]
    drives = drives.reshape(n_steps, n_trials, n_units)
    states = np.zeros((n_steps + 1, n_trials, n_units), np.float32)
    onwards, zeros = weights["recurrent_weights"].T.copy(), np.zeros_like(states[0])
    for drive, before, after in zip(drives, states[:-1], states[1:], strict=True):
        drive += before @ onwards
        np.maximum(drive, zeros, out=after)
        if leak < 1:
            after += (1 - leak) * (before - after)
    earlier, later = (each.reshape(-1, n_units) for each in (states[:-1], states[1:]))
    logits = (later @ weights["output_weights"].T + weights["output_bias"]).reshape(wanted.shape)
    errors = (shares * (softmax(logits) - wanted)).reshape(len(later), -1)
    blames = (errors @ weights["output_weights"]).reshape(drives.shape)
    gates, carried = (drives > 0) * np.float32(leak), zeros
    for blame, gate in zip(blames[::-1], gates[::-1], strict=True):
        blame += carried
        gate *= blame
        carried = gate @ weights["recurrent_weights"]
        if leak < 1:
            carried += (1 - leak) * blame
    gated = gates.reshape(-1, n_units)
    return logits, {
        "input_weights": gated.T @ flat_inputs,
        "recurrent_weights": gated.T @ earlier,
        "bias": gated.sum(axis=0),
        "output_weights": errors.T @ later,
        "output_bias": errors.sum(axis=0),
    }


def _by_name(flat: FloatArray, learner: Learner, names: tuple[str, ...]) -> Weights:
    ends = np.cumsum([learner.weights[name].size for name in names])
    return {
        name: part.reshape(*flat.shape[:-1], *learner.weights[name].shape)
        for name, part in zip(names, np.split(flat, ends[:-1], axis=-1), strict=True)
    }
