"""A user's trained module, as a participant."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoked.core.encoding import Encoding, FloatArray
from yoked.core.responses.kind import Floats
from yoked.core.task import Task
from yoked.core.trials import Responses, Trials
from yoked.models.networks.activity import in_stretches
from yoked.models.networks.examples import (
    as_evidence,
    encode_session,
    encode_with_priors,
    steps_to_lead,
)
from yoked.models.networks.family import NO_EXPECTATIONS, TrainedNetwork
from yoked.models.networks.own import modules
from yoked.models.networks.own.recipe import BLUEPRINT, FROZEN_HASH, OwnRecipe
from yoked.models.networks.readout import read_responses, taught_outputs


@dataclass(frozen=True, eq=False, repr=False)
class TrainedOwnNetwork(TrainedNetwork):
    """A user's module with the weights that it learnt."""

    curve_note = "It is dotted if it ended no better than guessing."
    stop_advice = (
        "These are networks of your own, and they ended no better than guessing. Raise n_updates, "
        "change learning_rate, or change the module."
    )

    network: OwnRecipe

    @property
    def size_note(self) -> str:
        return f"{sum(each.size for each in self.arrays().values()):,} trained weights"

    @property
    def behaviour_note(self) -> str:
        if self.expectation == "none":
            return NO_EXPECTATIONS
        return "A running average of the earlier answers is an input, so they form expectations."

    @property
    def expectation(self) -> str:
        sees_pictures = len(modules.Blueprint.of(self.weights).step_shape) > 1
        return "none" if sees_pictures else self.network.expectation

    def module(self) -> Any:
        """Return a new instance of the user's class, with these weights, in eval mode."""
        return modules.restore(self.network, self.weights)

    def arrays(self) -> dict[str, Any]:
        return {k: v for k, v in self.weights.items() if k not in (BLUEPRINT, FROZEN_HASH)}

    def respond(self, task: Task, trials: Trials, rng: np.random.Generator) -> Responses:
        self._require_own(task)
        network = replace(self.network, expectation=self.expectation)  # type: ignore[arg-type]
        prior: dict[str, Any] = {"prior_gain": self.prior_gain, "prior_rate": self.prior_rate}
        examples = encode_session(task, network, trials, self.input_noise, rng, **prior)
        return read_responses(task, network, self._window(examples, rng))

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
        return in_stretches(partial(modules.last_hidden, self.network, self.weights), inputs)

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
        return self._window(examples, np.random.default_rng(0))

    def response_times(
        self, evidence: FloatArray, choices: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        network = self.network
        n_steps = steps_to_lead(evidence, choices, network.threshold)
        return n_steps * network.dt + network.non_decision_s

    def _window(self, examples: Encoding, rng: np.random.Generator) -> FloatArray:
        seed = int(rng.integers(2**32))
        outputs = modules.run(self.network, self.weights, examples.inputs, seed)
        return examples.response_window(outputs)
