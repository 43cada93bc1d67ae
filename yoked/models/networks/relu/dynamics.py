"""A rectified network with its weights fixed, whether yoked trained it or something else did."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from yoked.core.dynamics import Activity, LeakyForm, as_channels, cut_weights
from yoked.core.encoding import FloatArray
from yoked.support.errors import YokedError


@dataclass(frozen=True, eq=False, kw_only=True)
class ReluDynamics:
    """The `Dynamics` of a rectified network. Weights are laid out as torch's are: (to, from)."""

    dt: float
    time_constant_s: float
    input_weights: FloatArray
    recurrent_weights: FloatArray
    bias: FloatArray
    output_weights: FloatArray
    output_bias: FloatArray

    def __post_init__(self) -> None:
        n_units, n_outputs = len(self.bias), len(self.output_bias)
        shapes = {
            "input_weights": (n_units, np.shape(self.input_weights)[-1]),
            "recurrent_weights": (n_units, n_units),
            "bias": (n_units,),
            "output_weights": (n_outputs, n_units),
            "output_bias": (n_outputs,),
        }
        for name, shape in shapes.items():
            vars(self)[name] = weights = np.asarray(getattr(self, name), np.float32)
            if weights.shape != shape:
                raise YokedError(f"{name} must have shape {shape}, not {weights.shape}.")
        if not 0 < self.dt <= self.time_constant_s:
            raise YokedError("dt must be above 0, and cannot exceed time_constant_s.")

    @property
    def excitatory(self) -> None:
        return None

    @property
    def leaky_form(self) -> LeakyForm:
        return LeakyForm(np.full_like(self.bias, self.dt / self.time_constant_s), self.bias, 0.0)

    def initial_state(self, n_trials: int) -> FloatArray:
        return np.zeros((n_trials, len(self.bias)), np.float32)

    def step(self, state: FloatArray, inputs: FloatArray) -> FloatArray:
        drive: FloatArray = state @ self.recurrent_weights.T
        drive += inputs @ self.input_weights.T + self.bias
        np.maximum(drive, 0, out=drive)
        if self.dt < self.time_constant_s:
            drive += (1 - self.dt / self.time_constant_s) * (state - drive)
        return drive

    def rates(self, state: FloatArray) -> FloatArray:
        return state

    def readout(self, state: FloatArray) -> FloatArray:
        return state @ self.output_weights.T + self.output_bias

    def lesioned(
        self,
        *,
        recurrent: NDArray[np.bool_] | None = None,
        output: NDArray[np.bool_] | None = None,
    ) -> Self:
        return replace(self, **cut_weights(self, recurrent, output))

    def run(
        self,
        inputs: FloatArray,
        rng: np.random.Generator | None = None,
        *,
        state: FloatArray | None = None,
        keep_rates: bool = False,
    ) -> Activity:
        inputs = as_channels(inputs, self.input_weights.shape[1])
        n_trials, n_steps = inputs.shape[:2]
        state = self.initial_state(n_trials) + (0 if state is None else state)
        outputs = np.empty((n_trials, n_steps, len(self.output_bias)), np.float32)
        rates = np.empty((n_trials, n_steps if keep_rates else 0, len(self.bias)), np.float32)
        for step in range(n_steps):
            state = self.step(state, inputs[:, step])
            outputs[:, step] = self.readout(state)
            if keep_rates:
                rates[:, step] = state
        return Activity(outputs, rates, state)
