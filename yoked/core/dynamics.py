"""All that dissection knows of a network: its step, weights, readout and lesioned copies."""

from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from yoked.core.encoding import FloatArray
from yoked.support.errors import YokedError


class Activity(NamedTuple):
    """What a network did on some trials."""

    outputs: FloatArray
    """Shape (trials, steps, outputs)."""
    rates: FloatArray
    """Shape (trials, steps, units), with no steps unless they were asked for."""
    state: FloatArray
    """After the last step; shape (trials, units)."""


class LeakyForm(NamedTuple):
    """Says that a step is ``state += leak * (max(W @ rates + W_in @ u + bias, floor) - state)``."""

    leak: FloatArray
    bias: FloatArray
    floor: float


@runtime_checkable
class Dynamics(Protocol):
    """A recurrent network with its weights fixed. States have the shape (trials, units).

    One whose step has a `LeakyForm` may give it as ``leaky_form``, which speeds dissection up.
    """

    @property
    def dt(self) -> float:
        """Seconds in one step."""

    @property
    def input_weights(self) -> FloatArray:
        """Shape (units, channels)."""

    @property
    def recurrent_weights(self) -> FloatArray:
        """Signed, of shape (to, from)."""

    @property
    def output_weights(self) -> FloatArray:
        """Shape (outputs, units)."""

    @property
    def excitatory(self) -> NDArray[np.bool_] | None:
        """Which units are excitatory; None for a network that ignores Dale's law."""

    def initial_state(self, n_trials: int) -> FloatArray:
        """Return the state in which trials start, without noise."""

    def step(self, state: FloatArray, inputs: FloatArray) -> FloatArray:
        """Return the next state, without noise, given inputs of shape (trials, channels)."""

    def rates(self, state: FloatArray) -> FloatArray:
        """Return what the units send to one another in a state."""

    def readout(self, state: FloatArray) -> FloatArray:
        """Return the outputs in a state."""

    def run(
        self,
        inputs: FloatArray,
        rng: np.random.Generator | None = None,
        *,
        state: FloatArray | None = None,
        keep_rates: bool = False,
    ) -> Activity:
        """Take every step of inputs (trials, steps, ...), with the units' noise if given `rng`."""

    def lesioned(
        self,
        *,
        recurrent: NDArray[np.bool_] | None = None,
        output: NDArray[np.bool_] | None = None,
    ) -> Self:
        """Return a copy with the marked weights zero. A mask over units cuts what they send."""


def cut_weights(
    dynamics: Dynamics, recurrent: NDArray[np.bool_] | None, output: NDArray[np.bool_] | None
) -> dict[str, Any]:
    """Return, by name, the weights that `Dynamics.lesioned` changes."""
    cuts = {"recurrent_weights": recurrent, "output_weights": output}
    return {
        name: np.where(cut, 0, getattr(dynamics, name))
        for name, cut in cuts.items()
        if cut is not None
    }


def as_channels(signal: FloatArray, n_channels: int) -> FloatArray:
    """Lay a signal out as (trials, steps, channels). A kernel would overrun a narrower one."""
    flat = np.require(signal.reshape(*signal.shape[:2], -1), np.float32, ["C", "W"])
    if flat.shape[2] != n_channels:
        raise YokedError(
            f"This network has {n_channels} channels where these trials have {flat.shape[2]}. "
            "Train it on this task."
        )
    return flat
