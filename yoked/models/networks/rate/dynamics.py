"""A rate network with its weights fixed: what answers trials, and what dissection takes apart."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from yoked.core.dynamics import Activity, LeakyForm, as_channels, cut_weights
from yoked.core.encoding import FloatArray
from yoked.models.networks.rate.kernel import one_trial
from yoked.models.networks.rate.kernel.circuit import Circuit
from yoked.models.networks.rate.kernel.lanes import aligned_zeros, whole_lanes
from yoked.models.networks.rate.kernel.sparse_product import SparseMatrix

START_SD = 0.01
"""Of each unit's state at the start of a trial."""


@dataclass(frozen=True, eq=False)
class RateDynamics:
    """The `Dynamics` of a rate network."""

    dt: float
    input_weights: FloatArray
    recurrent_weights: FloatArray
    output_weights: FloatArray
    output_bias: FloatArray
    time_constants_s: FloatArray
    excitatory: NDArray[np.bool_]
    noise_sd: float

    def __reduce__(self) -> tuple[Any, ...]:
        # Leaves out the kernel's layout, which belongs to one processor.
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @property
    def leaky_form(self) -> LeakyForm:
        leak = self.dt / self.time_constants_s
        return LeakyForm(leak, np.zeros_like(leak), -np.inf)

    def initial_state(self, n_trials: int) -> FloatArray:
        return np.zeros((n_trials, len(self.excitatory)), np.float32)

    def step(self, state: FloatArray, inputs: FloatArray) -> FloatArray:
        return self.run(np.asarray(inputs)[:, None], state=state).state

    def rates(self, state: FloatArray) -> FloatArray:
        return expit(state)

    def readout(self, state: FloatArray) -> FloatArray:
        return self.rates(state) @ self.output_weights.T + self.output_bias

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
        (n_trials, n_steps), n_units = inputs.shape[:2], len(self.excitatory)
        inputs = as_channels(inputs, self.input_weights.shape[1])
        circuit = self._circuit
        if rng is None:
            circuit = circuit._replace(noise_sd=np.float32(0))
            keys, states = np.zeros(n_trials, np.uint64), self.initial_state(n_trials)
        else:
            keys, states = draw_noise(rng, n_trials, n_units)
        if state is not None:
            states[:] = state
        outputs = np.empty((n_trials, n_steps, len(self.output_bias)), np.float32)
        rates = np.empty((n_trials, n_steps if keep_rates else 0, n_units), np.float32)
        trace = one_trial.Trace.blank(circuit, n_steps)
        one_trial.simulate(circuit, trace, inputs, keys, states, outputs, rates)
        return Activity(outputs, rates, states)

    @cached_property
    def _circuit(self) -> Circuit:
        rows, columns = self.recurrent_weights.nonzero()
        recurrent = SparseMatrix.of(rows, columns, whole_lanes(len(self.excitatory)))
        recurrent.values[recurrent.places] = self.recurrent_weights[rows, columns]
        return Circuit(
            recurrent,
            padded(self.dt / self.time_constants_s),
            padded(self.input_weights.T),
            padded(self.output_weights),
            self.output_bias.astype(np.float32),
            np.float32(self.noise_sd),
        )


def draw_noise(
    rng: np.random.Generator, n_trials: int, n_units: int
) -> tuple[NDArray[np.uint64], FloatArray]:
    """Return the key of each trial's noise, and the state that it starts from."""
    keys = rng.integers(2**64, size=n_trials, dtype=np.uint64)
    return keys, START_SD * rng.standard_normal((n_trials, n_units), np.float32)


def padded(by_unit: NDArray[Any]) -> FloatArray:
    """Add the kernel's spare units along the last axis."""
    *leading, n_units = by_unit.shape
    wide = aligned_zeros(*leading, whole_lanes(n_units))
    wide[..., :n_units] = by_unit
    return wide
