"""Training a rate network with the compiled kernel: its arrays packed, and unpacked again."""

from typing import TYPE_CHECKING

import numpy as np

from yoked.core.dynamics import as_channels
from yoked.core.encoding import FloatArray
from yoked.models.networks.family import Learner, Lesson, Weights
from yoked.models.networks.rate.dynamics import draw_noise, padded
from yoked.models.networks.rate.kernel import equations as rate_kernel
from yoked.models.networks.rate.kernel.equations import Circuit, Parameters, Plasticity, Trace
from yoked.models.networks.rate.kernel.lanes import aligned_zeros, whole_lanes
from yoked.models.networks.rate.kernel.sparse_product import SparseMatrix

if TYPE_CHECKING:
    from yoked.models.networks.rate.family import RateNetwork

_BY_UNIT = ("output_weights", "time_logits")


def learn(
    network: "RateNetwork", lesson: Lesson, *, batch_size: int, rate: float
) -> tuple[Learner, FloatArray]:
    """Make one update a batch. Return the network after it, and the outputs that it gave."""
    learner, examples, rng = lesson
    weights, width = learner.weights, whole_lanes(network.n_units)
    inputs = as_channels(examples.inputs, weights["input_weights"].shape[1])
    targets = as_channels(examples.targets, len(weights["output_bias"]))
    mask = as_channels(examples.mask, len(weights["output_bias"]))
    values, slopes = _pack(weights), _pack(weights)
    momentum, variance = (
        _pack({name: learner.moments_of(name)[order] for name in network.trained})
        for order in range(2)
    )
    receivers, senders = weights["connections"]
    circuit = Circuit(
        recurrent=SparseMatrix.of(receivers, senders, width),
        leak=aligned_zeros(width),
        input_weights=padded(weights["input_weights"].T),
        output_weights=values.output_weights,
        output_bias=values.output_bias,
        noise_sd=np.float32(network.noise_sd),
    )
    plasticity = Plasticity(
        values=values,
        slopes=slopes,
        momentum=momentum.flat,
        variance=variance.flat,
        signs=network.signs[senders],
        transposed=SparseMatrix.of(senders, receivers, width),
        recurrent_slopes=aligned_zeros(len(circuit.recurrent.values)),
        errors=np.zeros(targets.shape[1:], np.float32),
        n_units=int(network.n_units),
        tau_steps=network.tau_steps,
        root_loss=network.loss == "root",
    )
    outputs = np.zeros_like(targets)
    rate_kernel.learn(
        circuit,
        plasticity,
        Trace.blank(inputs.shape[1], width),
        (inputs, targets, mask),
        *draw_noise(rng, len(inputs), network.n_units),
        outputs,
        int(batch_size),
        float(rate),
        learner.n_updates,
    )
    trained, means, squares = (_unpack(each, network) for each in (values, momentum, variance))
    moments = {name: np.stack([means[name], squares[name]]) for name in trained}
    n_updates = learner.n_updates + len(inputs) // batch_size
    return Learner({**weights, **trained}, moments, n_updates), outputs


def _pack(weights: Weights) -> Parameters:
    names = Parameters._fields[1:]
    parts = [padded(weights[name]) if name in _BY_UNIT else weights[name] for name in names]
    ends = np.cumsum([part.size for part in parts])
    flat = np.concatenate([part.ravel() for part in parts], out=aligned_zeros(ends[-1]))
    views = (flat[end - p.size : end].reshape(p.shape) for p, end in zip(parts, ends, strict=True))
    return Parameters(flat, *views)


def _unpack(parameters: Parameters, network: "RateNetwork") -> Weights:
    parts = {name: getattr(parameters, name) for name in network.trained}
    return parts | {name: parts[name][..., : network.n_units].copy() for name in _BY_UNIT}
