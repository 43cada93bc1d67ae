"""A trained pool of recurrent units, as a participant."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from yoked.core.dynamics import Dynamics
from yoked.core.encoding import Encoding, FloatArray
from yoked.core.task import Task
from yoked.core.trials import Responses, Trials
from yoked.models.networks.adam import Batch, TrainingState
from yoked.models.networks.examples import (
    as_evidence,
)
from yoked.models.networks.readout import read_responses
from yoked.models.networks.recurrent.recipe import RecurrentRecipe
from yoked.models.networks.responses import ACCURACY
from yoked.models.networks.stepping import TrainedSteppingNetwork


@dataclass(frozen=True, eq=False, repr=False)
class TrainedRecurrentNetwork(TrainedSteppingNetwork):
    """A trained rate or rectified network."""

    curve_note = "It is dotted if it never met the stop rule."
    has_field_potential = True

    network: RecurrentRecipe

    @property
    def stop_accuracy(self) -> float | None:
        return self.network.stop_accuracy if self.measure == ACCURACY else None

    @property
    def has_circuit(self) -> bool:
        return self.dynamics.excitatory is not None

    @property
    def size_note(self) -> str:
        return f"{self.network.n_units} units, with steps of {1000 * self.network.dt:g} ms"

    @cached_property
    def dynamics(self) -> Dynamics:
        """Its weights and equations, for running it on any input and for dissection."""
        return self.network.dynamics(self.weights)

    def arrays(self) -> dict[str, Any]:
        return {each.name: getattr(self.dynamics, each.name) for each in fields(self.dynamics)}  # type: ignore[arg-type]

    def respond(self, task: Task, trials: Trials, rng: np.random.Generator) -> Responses:
        """Answer one session in order. What it tracks or learns on the way is then forgotten."""
        network, examples = self.network, self.encode(task, trials, rng)
        if network.expectation == "learning" and self.prior_gain:
            outputs = self._while_learning(examples, network.online_rate, rng)
        else:
            outputs = self.dynamics.run(examples.inputs, rng).outputs
        return read_responses(task, network, network.as_targets(examples.response_window(outputs)))

    def learned_evidence(self, task: Task, trials: Trials) -> FloatArray:
        examples = self.encode(task, trials, np.random.default_rng(0))
        # Both runs have the same noise in their units, which so drops out.
        learning, frozen = (
            self._as_evidence(
                task, examples, self._while_learning(examples, rate, np.random.default_rng(0))
            )
            for rate in (self.network.online_rate, 0.0)
        )
        return learning - frozen

    def _quiet_window(self, examples: Encoding) -> FloatArray:
        return self._window(examples, self.dynamics.run(examples.inputs).outputs)

    def _rates(self, inputs: FloatArray) -> FloatArray:
        return self.dynamics.run(inputs, keep_rates=True).rates

    def _while_learning(
        self, examples: Encoding, rate: float, rng: np.random.Generator
    ) -> FloatArray:
        batch = Batch(TrainingState(self.weights), examples, rng)
        [(_, outputs)] = self.network.learn([batch], batch_size=1, rate=rate)
        return outputs

    def _as_evidence(self, task: Task, examples: Encoding, outputs: FloatArray) -> FloatArray:
        return as_evidence(task, self.network, self._window(examples, outputs))

    def _window(self, examples: Encoding, outputs: FloatArray) -> FloatArray:
        return self.network.as_support(examples.response_window(outputs))
