"""Training a rate network with the compiled kernel: its arrays packed, and unpacked again."""

from typing import Any

import numpy as np

from yoked.core.dynamics import as_channels
from yoked.core.encoding import FloatArray
from yoked.models.networks.adam import Batch, TrainingState, Weights
from yoked.models.networks.rate.dynamics import draw_noise, padded
from yoked.models.networks.rate.kernel import many_trials, one_trial
from yoked.models.networks.rate.kernel.circuit import Circuit, Parameters, Training
from yoked.models.networks.rate.kernel.lanes import aligned_zeros, whole_lanes
from yoked.models.networks.rate.kernel.sparse_product import SparseMatrix

_TRAINED = Parameters._fields[1:]
_BY_UNIT = ("output_weights", "time_logits")
_FEWEST_SIDE_BY_SIDE = 12
"""A smaller batch leaves so many lanes empty that one trial at a time is faster."""


def learn(
    batch: Batch,
    batch_size: int,
    rate: float,
    signs: FloatArray,
    tau_steps: tuple[float, float],
    noise_sd: float,
    *,
    root_loss: bool,
) -> tuple[TrainingState, FloatArray]:
    """Update once every `batch_size` trials. Return the new state, and the outputs given."""
    state, examples, rng = batch
    weights, n_units, width = state.weights, len(signs), whole_lanes(len(signs))
    inputs = as_channels(examples.inputs, weights["input_weights"].shape[1])
    targets = as_channels(examples.targets, len(weights["output_bias"]))
    mask = as_channels(examples.mask, len(weights["output_bias"]))
    values, gradients = _pack(weights), _pack(weights)
    gradients.flat[:] = 0
    momentum, variance = (
        _pack({name: state.moments_of(name)[order] for name in _TRAINED}) for order in range(2)
    )
    receivers, senders = weights["connections"]
    kernel: Any = many_trials if batch_size >= _FEWEST_SIDE_BY_SIDE else one_trial
    matrix_of = many_trials.SparseRows.of if kernel is many_trials else SparseMatrix.of
    circuit = Circuit(
        recurrent=matrix_of(receivers, senders, width),
        leak=aligned_zeros(width),
        input_weights=padded(weights["input_weights"].T),
        output_weights=values.output_weights,
        output_bias=values.output_bias,
        noise_sd=np.float32(noise_sd),
    )
    training = Training(
        values=values,
        gradients=gradients,
        momentum=momentum.flat,
        variance=variance.flat,
        signs=signs[senders],
        transposed=matrix_of(senders, receivers, width),
        recurrent_gradients=aligned_zeros(len(circuit.recurrent.values)),
        errors=np.zeros(targets.shape[1:], np.float32),
        n_units=n_units,
        tau_steps=tau_steps,
        root_loss=root_loss,
    )
    outputs = np.zeros_like(targets)
    kernel.learn(
        circuit,
        training,
        kernel.Trace.blank(circuit, inputs.shape[1]),
        (inputs, targets, mask),
        *draw_noise(rng, len(inputs), n_units),
        outputs,
        int(batch_size),
        float(rate),
        state.n_updates,
    )
    trained, means, squares = (_unpack(each, n_units) for each in (values, momentum, variance))
    moments = {name: np.stack([means[name], squares[name]]) for name in trained}
    n_updates = state.n_updates + len(inputs) // batch_size
    return TrainingState({**weights, **trained}, moments, n_updates), outputs


def _pack(weights: Weights) -> Parameters:
    parts = [padded(weights[name]) if name in _BY_UNIT else weights[name] for name in _TRAINED]
    ends = np.cumsum([part.size for part in parts])
    flat = np.concatenate([part.ravel() for part in parts], out=aligned_zeros(ends[-1]))
    views = (flat[end - p.size : end].reshape(p.shape) for p, end in zip(parts, ends, strict=True))
    return Parameters(flat, *views)


def _unpack(parameters: Parameters, n_units: int) -> Weights:
    parts = {name: getattr(parameters, name) for name in _TRAINED}
    return parts | {name: parts[name][..., :n_units].copy() for name in _BY_UNIT}
