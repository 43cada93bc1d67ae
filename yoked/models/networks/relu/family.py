"""The plain rectified network that is usual in studies of decision tasks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from yoked.core.declarations import setting
from yoked.core.encoding import FloatArray
from yoked.models.networks.adam import Batch, TrainingState, Weights
from yoked.models.networks.family import UPDATES_A_ROUND
from yoked.models.networks.recurrent.family import RecurrentNetwork
from yoked.models.networks.relu.dynamics import ReluDynamics
from yoked.models.networks.relu.updates import learn, softmax

_SURE_LOG_ODDS = 3.0
"""About 95%. Between two choices, this is a lead of 1."""


def _with_default(name: str, default: Any) -> Any:
    return setting(default, RecurrentNetwork.__dataclass_fields__[name].metadata["description"])


@dataclass(frozen=True, kw_only=True)
class ReluNetwork(RecurrentNetwork):
    """Fully connected rectified units with no noise of their own, trained by cross-entropy.

    Each step, from ``h = 0`` and with ``a = dt / time_constant_s``::

        h += a * (relu(W @ h + W_in @ u + b) - h);    logits = W_out @ h + c

    There is a logit for each of the task's outputs, and a last one for holding the response back.

    >>> ReluNetwork().rate_at(0), round(ReluNetwork().rate_at(900), 6)
    (0.003, 0.0003)
    """

    trained = ("input_weights", "recurrent_weights", "bias", "output_weights", "output_bias")
    max_gradient_norm = 1.0
    gives_reports = False

    dt: float = _with_default("dt", 0.1)
    expectation: Literal["tracked", "learning", "none"] = _with_default("expectation", "none")
    learning_rate: float = _with_default("learning_rate", 0.003)
    late_rate_factor: float = setting(
        0.1,
        "Share to which the learning rate falls: steadily, over the second half of min_updates.",
    )
    engine: Literal["kernel", "torch"] = setting(
        "kernel", "'kernel' is NumPy, for CPUs. 'torch' trains all at once, on the device."
    )
    time_constant_s: float = setting(0.1, "Units' time constant. At dt, a unit has no memory.")

    def _rules(self) -> dict[str, bool]:
        return super()._rules() | {
            "dt cannot exceed time_constant_s": self.dt <= self.time_constant_s
        }

    def rate_at(self, n_updates: int) -> float:
        left = (self.min_updates - n_updates - UPDATES_A_ROUND / 2) / max(self.min_updates / 2, 1)
        return self.learning_rate * min(max(left, self.late_rate_factor), 1)

    def initial_weights(self, n_inputs: int, n_outputs: int, rng: np.random.Generator) -> Weights:
        """Draw as torch's linear layers do: evenly within 1 / sqrt(the layer's inputs)."""

        def drawn(n_sources: int, *shape: int) -> FloatArray:
            return (rng.uniform(-1, 1, shape) / math.sqrt(n_sources)).astype(np.float32)

        n = self.n_units
        return {
            "input_weights": drawn(n_inputs, n, n_inputs),
            "recurrent_weights": drawn(n, n, n),
            "bias": drawn(n_inputs, n) + drawn(n, n),
            "output_weights": drawn(n, n_outputs + 1, n),
            "output_bias": drawn(n, n_outputs + 1),
        }

    def torch_module(self, weights: Sequence[Weights]) -> Any:
        from yoked.models.networks.relu.definition import ReluModule

        return ReluModule(weights, self.trained, self.dt / self.time_constant_s)

    def losses(self, outputs: Any, targets: Any, mask: Any) -> Any:
        if isinstance(outputs, np.ndarray):
            logs = np.log(softmax(outputs).clip(1e-30))
        else:
            logs = outputs.log_softmax(-1)
        likelihoods = (targets * logs[..., :-1]).sum(-1) + (1 - targets.sum(-1)) * logs[..., -1]
        return -(mask[..., 0] * likelihoods).mean(-1)

    def as_targets(self, outputs: FloatArray) -> FloatArray:
        # In double precision, so that the choices still differ where holding back is near certain.
        return softmax(outputs.astype(float))[..., :-1]

    def as_support(self, outputs: FloatArray) -> FloatArray:
        # Probabilities are all but 0 or 1 for any stimulus. Log odds still grow with its strength.
        return np.add(0.5, (outputs[..., :-1] - outputs[..., -1:]) / _SURE_LOG_ODDS)

    def dynamics(self, weights: Weights) -> ReluDynamics:
        return ReluDynamics(dt=self.dt, time_constant_s=self.time_constant_s, **weights)

    def learn_on_cpu(
        self, batch: Batch, batch_size: int, rate: float
    ) -> tuple[TrainingState, FloatArray]:
        leak = self.dt / self.time_constant_s
        return learn(batch, batch_size, rate, self.trained, leak, self.max_gradient_norm)
