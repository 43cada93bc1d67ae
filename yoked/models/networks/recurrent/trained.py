"""A trained pool of recurrent units, as a participant."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoked.core.dynamics import Dynamics
from yoked.core.encoding import Encoding, FloatArray
from yoked.core.responses.kind import Floats
from yoked.core.task import Task
from yoked.core.trials import Responses, Trials
from yoked.models.networks.activity import in_stretches
from yoked.models.networks.adam import Batch, TrainingState
from yoked.models.networks.examples import (
    as_evidence,
    encode_session,
    encode_with_priors,
    steps_to_lead,
)
from yoked.models.networks.family import NO_EXPECTATIONS, TrainedNetwork
from yoked.models.networks.readout import read_responses, taught_outputs
from yoked.models.networks.recurrent.recipe import RecurrentRecipe
from yoked.models.networks.responses import ACCURACY

_EXPECTATIONS = {
    "tracked": "A running average of the earlier answers is an input, so they form expectations.",
    "learning": "They go on learning after every trial, so they form expectations.",
    "none": NO_EXPECTATIONS,
}


@dataclass(frozen=True, eq=False, repr=False)
class TrainedRecurrentNetwork(TrainedNetwork):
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

    @property
    def behaviour_note(self) -> str:
        return _EXPECTATIONS[self.network.expectation]

    @cached_property
    def dynamics(self) -> Dynamics:
        """Its weights and equations, for running it on any input and for dissection."""
        return self.network.dynamics(self.weights)

    def arrays(self) -> dict[str, Any]:
        return {each.name: getattr(self.dynamics, each.name) for each in fields(self.dynamics)}  # type: ignore[arg-type]

    def encode(
        self,
        task: Task,
        trials: Trials,
        rng: np.random.Generator,
        *,
        rows: slice | NDArray[np.intp] = slice(None),
    ) -> Encoding:
        """Return a session, or some `rows`, as this network receives it, tracked prior included."""
        self._require_own(task)
        prior: dict[str, Any] = {"prior_gain": self.prior_gain, "prior_rate": self.prior_rate}
        return encode_session(task, self.network, trials, self.input_noise, rng, rows, **prior)

    def respond(self, task: Task, trials: Trials, rng: np.random.Generator) -> Responses:
        """Answer one session in order. What it tracks or learns on the way is then forgotten."""
        network, examples = self.network, self.encode(task, trials, rng)
        if network.expectation == "learning" and self.prior_gain:
            outputs = self._while_learning(examples, network.online_rate, rng)
        else:
            outputs = self.dynamics.run(examples.inputs, rng).outputs
        return read_responses(task, network, network.as_targets(examples.response_window(outputs)))

    @property
    def expectation(self) -> str:
        return self.network.expectation

    def evidence(
        self, task: Task, trials: Trials, log_priors: FloatArray | None = None
    ) -> FloatArray:
        return as_evidence(task, self.network, self._quiet_window(task, trials, log_priors))

    def report_outputs(self, task: Task, trials: Trials, seed: int = 0) -> dict[str, Floats]:
        return taught_outputs(task, self.network, self._quiet_window(task, trials, None, seed))

    def activity(
        self, task: Task, trials: Trials, log_priors: FloatArray | None = None
    ) -> FloatArray:
        inputs = self._quiet_examples(task, trials, log_priors).inputs
        return in_stretches(lambda part: self.dynamics.run(part, keep_rates=True).rates, inputs)

    def _quiet_examples(
        self, task: Task, trials: Trials, log_priors: FloatArray | None, seed: int = 0
    ) -> Encoding:
        self._require_own(task)
        noise, is_tracked = self.input_noise, self.expectation == "tracked"
        return encode_with_priors(
            task, self.network, trials, log_priors, noise=noise, seed=seed, is_tracked=is_tracked
        )

    def _quiet_window(
        self, task: Task, trials: Trials, log_priors: FloatArray | None, seed: int = 0
    ) -> FloatArray:
        examples = self._quiet_examples(task, trials, log_priors, seed)
        return self._window(examples, self.dynamics.run(examples.inputs).outputs)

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

    def response_times(
        self, evidence: FloatArray, choices: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        network = self.network
        n_steps = steps_to_lead(evidence, choices, network.threshold)
        return n_steps * network.dt + network.non_decision_s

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
