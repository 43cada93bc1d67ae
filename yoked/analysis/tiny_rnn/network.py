"""Several small networks side by side: their weights, predictions and exact gradient.

On each trial, ``drive = input_weights @ inputs + the person's offsets``. Its rows drive the units'
reset gates, update gates and candidates (as in `torch.nn.GRU`), then each choice directly, and
last the logs of two gains: ``logits = state_gain * (readout @ state) + direct_gain * direct``.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoked.analysis.tiny_rnn import kernel
from yoked.core.encoding import FloatArray


class Weights(NamedTuple):
    """Each array has a first axis for the networks."""

    inputs: FloatArray
    """(networks, rows of the drive, inputs)"""
    recurrent: FloatArray
    """(networks, 3 x units, units)"""
    readout: FloatArray
    """(networks, choices, units)"""
    offsets: FloatArray
    """(networks, rows of the drive, people)"""


def initial_weights(
    n_networks: int,
    n_units: int,
    n_inputs: int,
    n_choices: int,
    n_people: int,
    rng: np.random.Generator,
) -> Weights:
    """Draw networks that predict chance, with units that remember from one to about 20 trials."""
    n_gated = 3 * n_units
    inputs = np.zeros((n_networks, n_gated + n_choices + 2, n_inputs), np.float32)
    inputs[:, :n_gated] = rng.normal(0, 0.5 / np.sqrt(n_inputs), (n_networks, n_gated, n_inputs))
    inputs[:, n_units : 2 * n_units, 0] = np.linspace(3, -2, n_units)
    return Weights(
        inputs,
        rng.normal(0, 0.2 / np.sqrt(n_units), (n_networks, n_gated, n_units)).astype(np.float32),
        np.zeros((n_networks, n_choices, n_units), np.float32),
        np.zeros((*inputs.shape[:2], n_people), np.float32),
    )


class ForwardPass:
    """The networks' run through whole sessions, laid end to end.

    Parameters
    ----------
    weights
        With the offsets of these sessions' people only.
    inputs
        (inputs + people, trials): the inputs, and below them a row that marks each person's trials.
    is_first
        Marks each session's first trial.
    """

    def __init__(self, weights: Weights, inputs: FloatArray, is_first: NDArray[np.bool_]) -> None:
        n_networks, n_gated, n_units = weights.recurrent.shape
        self._weights, self._inputs, self._units = weights, inputs, (0,) * n_units
        drives = np.concatenate([weights.inputs, weights.offsets], axis=2) @ inputs
        self._carries = (~is_first).astype(drives.dtype)
        self._states = np.zeros((n_networks, n_units, 1 + len(is_first)), drives.dtype)
        self._saved = np.empty((len(is_first), n_networks, n_units, 4), drives.dtype)
        kernel.forward(
            self._units, drives, weights.recurrent, self._carries, self._states, self._saved
        )
        self._state_gain, self._direct_gain = np.exp(drives[:, -2:-1]), np.exp(drives[:, -1:])
        self._from_state = self._state_gain * (weights.readout @ self._states[..., 1:])
        self._direct = self._direct_gain * drives[:, n_gated:-2]
        logits = self._from_state + self._direct
        shifted = logits - logits.max(axis=1, keepdims=True)
        self.log_probabilities = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
        """(networks, choices, trials)"""

    def gradient(self, targets: FloatArray) -> Weights:
        """Return the gradient of ``-(targets * log_probabilities).sum()``."""
        weights, states = self._weights, self._states
        n_gated, n_units = weights.recurrent.shape[1:]
        d_logits = np.exp(self.log_probabilities) * targets.sum(axis=1, keepdims=True) - targets
        d_drives = np.empty((*weights.inputs.shape[:2], len(self._carries)), states.dtype)
        d_drives[:, n_gated:-2] = d_logits * self._direct_gain
        d_drives[:, -2] = (d_logits * self._from_state).sum(axis=1)
        d_drives[:, -1] = (d_logits * self._direct).sum(axis=1)
        d_read = d_logits * self._state_gain
        d_states, d_recalled = np.zeros_like(states), np.empty_like(states[..., 1:], order="C")
        d_states[..., 1:] = weights.readout.mT @ d_read
        kernel.backward(
            self._units,
            weights.recurrent,
            self._carries,
            states,
            self._saved,
            d_states,
            d_drives,
            d_recalled,
        )
        d_recurrent = np.concatenate([d_drives[:, : 2 * n_units], d_recalled], axis=1)
        d_inputs: FloatArray = np.matmul(d_drives, self._inputs.T)
        n_inputs = weights.inputs.shape[2]
        return Weights(
            d_inputs[..., :n_inputs],
            d_recurrent @ (states[..., :-1] * self._carries).mT,
            d_read @ states[..., 1:].mT,
            d_inputs[..., n_inputs:],
        )
