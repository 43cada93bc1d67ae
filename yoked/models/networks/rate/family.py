"""The excitatory/inhibitory rate network of Kim, Li and Sejnowski (2019), PNAS 116:22811."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from yoked.core.declarations import setting
from yoked.core.encoding import FloatArray
from yoked.models.networks.adam import Batch, TrainingState, Weights
from yoked.models.networks.recurrent.family import RecurrentNetwork

if TYPE_CHECKING:
    from yoked.models.networks.rate.dynamics import RateDynamics

_NOISE_STEP_S = 0.005


@dataclass(frozen=True, kw_only=True)
class RateNetwork(RecurrentNetwork):
    """Sparsely connected logistic units that obey Dale's law and learn their time constants.

    Each step, with ``a = dt / tau`` for each unit::

        x += a * (W @ r + W_in @ u - x) + noise;    r = sigmoid(x);    o = W_out @ r + b

    ``W`` is a non-negative strength times the sending unit's sign. A strength that reaches zero is
    lost for good. ``W_in`` is never trained.

    >>> int(RateNetwork(n_units=200).excitatory.sum())
    160
    """

    trained = ("output_weights", "time_logits", "strengths", "output_bias")

    p_excitatory: float = setting(0.8, "Share of the units that are excitatory.")
    p_connection: float = setting(0.2, "Chance that one unit connects to another, at the start.")
    gain: float = setting(1.5, "Gain of the recurrent weights at the start.")
    tau_s: tuple[float, float] = setting((0.02, 0.125), "Shortest and longest time constant.")
    unit_noise: float = setting(0.1, "SD of the noise that a unit's state gains in 5 ms.")
    loss: Literal["squared", "root"] = setting(
        "squared", "Error that training lowers: a trial's summed 'squared' error, or its 'root'."
    )

    def _rules(self) -> dict[str, bool]:
        shortest, longest = self.tau_s
        are_scales_valid, is_stable = self.gain > 0 and self.unit_noise >= 0, self.dt <= shortest
        return super()._rules() | {
            "p_excitatory must be from 0 to 1": 0 <= self.p_excitatory <= 1,
            "p_connection must be above 0 and at most 1": 0 < self.p_connection <= 1,
            "gain must be above 0, and unit_noise at least 0": are_scales_valid,
            "tau_s must be the shortest, then the longest": shortest <= longest,
            f"dt cannot exceed the shortest time constant in tau_s, {shortest:g} s": is_stable,
            "loss must be 'squared' or 'root'": self.loss in ("squared", "root"),
        }

    @property
    def excitatory(self) -> NDArray[np.bool_]:
        """Which units are excitatory: the first ones."""
        return np.arange(self.n_units) < round(self.p_excitatory * self.n_units)

    @property
    def signs(self) -> FloatArray:
        """The sign of each unit's outgoing weights."""
        return np.where(self.excitatory, 1, -1).astype(np.float32)

    @property
    def tau_steps(self) -> tuple[float, float]:
        """The shortest and longest time constant, in steps."""
        return self.tau_s[0] / self.dt, self.tau_s[1] / self.dt

    @property
    def noise_sd(self) -> float:
        """The SD of a unit's noise in one step."""
        return self.unit_noise * math.sqrt(self.dt / _NOISE_STEP_S)

    def initial_weights(self, n_inputs: int, n_outputs: int, rng: np.random.Generator) -> Weights:
        n = self.n_units
        connections = np.array(np.nonzero(rng.random((n, n)) < self.p_connection), np.int32)
        scale = self.gain / math.sqrt(n * self.p_connection)
        drawn = {
            "strengths": np.abs(rng.normal(0, scale, connections.shape[1])),
            "time_logits": rng.normal(size=n),
            "input_weights": rng.normal(size=(n, n_inputs)),
            "output_weights": rng.normal(0, 0.01, (n_outputs, n)),
            "output_bias": np.zeros(n_outputs),
        }
        return {"connections": connections} | {k: v.astype(np.float32) for k, v in drawn.items()}

    def torch_module(self, weights: Sequence[Weights]) -> Any:
        from yoked.models.networks.rate.definition import RateModule

        return RateModule(weights, self.trained, self.signs, self.tau_steps, self.noise_sd)

    def losses(self, outputs: Any, targets: Any, mask: Any) -> Any:
        squared = (mask * (outputs - targets) ** 2).sum((-2, -1))
        return (squared + 1e-12) ** 0.5 if self.loss == "root" else squared

    def dynamics(self, weights: Weights) -> "RateDynamics":
        from scipy.special import expit

        from yoked.models.networks.rate.dynamics import RateDynamics

        recurrent = np.zeros((self.n_units, self.n_units), np.float32)
        recurrent[*weights["connections"]] = weights["strengths"].clip(0)
        shortest, longest = self.tau_s
        return RateDynamics(
            dt=self.dt,
            input_weights=weights["input_weights"],
            recurrent_weights=recurrent * self.signs,
            output_weights=weights["output_weights"],
            output_bias=weights["output_bias"],
            time_constants_s=shortest + (longest - shortest) * expit(weights["time_logits"]),
            excitatory=self.excitatory,
            noise_sd=self.noise_sd,
        )

    def learn_on_cpu(
        self, batch: Batch, batch_size: int, rate: float
    ) -> tuple[TrainingState, FloatArray]:
        from yoked.models.networks.rate.updates import learn

        constants = self.signs, self.tau_steps, self.noise_sd
        return learn(batch, batch_size, rate, *constants, root_loss=self.loss == "root")

    def learn(
        self, batches: Sequence[Batch], *, batch_size: int, rate: float
    ) -> list[tuple[TrainingState, FloatArray]]:
        results = super().learn(batches, batch_size=batch_size, rate=rate)
        return [(_without_dead_connections(state), outputs) for state, outputs in results]


def _without_dead_connections(state: TrainingState) -> TrainingState:
    """They get no gradient and their momentum points down, so dropping them changes nothing."""
    alive = state.weights["strengths"] > 0
    kept = {name: state.weights[name][..., alive] for name in ("connections", "strengths")}
    moments = {**state.moments, "strengths": state.moments["strengths"][:, alive]}
    return replace(state, weights={**state.weights, **kept}, moments=moments)
