"""A user's trained module, as a participant."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from yoked.core.encoding import Encoding, FloatArray
from yoked.core.task import Task
from yoked.core.trials import Responses, Trials
from yoked.models.networks.own import modules
from yoked.models.networks.own.recipe import BLUEPRINT, FROZEN_HASH, OwnRecipe
from yoked.models.networks.readout import read_responses
from yoked.models.networks.stepping import TrainedSteppingNetwork


@dataclass(frozen=True, eq=False, repr=False)
class TrainedOwnNetwork(TrainedSteppingNetwork):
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
    def expectation(self) -> str:
        sees_pictures = len(modules.Blueprint.of(self.weights).step_shape) > 1
        return "none" if sees_pictures else self.network.expectation

    def module(self) -> Any:
        """Return a new instance of the user's class, with these weights, in eval mode."""
        return modules.restore(self.network, self.weights)

    def arrays(self) -> dict[str, Any]:
        return {k: v for k, v in self.weights.items() if k not in (BLUEPRINT, FROZEN_HASH)}

    def respond(self, task: Task, trials: Trials, rng: np.random.Generator) -> Responses:
        return read_responses(task, self.network, self._window(self.encode(task, trials, rng), rng))

    def _quiet_window(self, examples: Encoding) -> FloatArray:
        return self._window(examples, np.random.default_rng(0))

    def _rates(self, inputs: FloatArray) -> FloatArray:
        return modules.last_hidden(self.network, self.weights, inputs)

    def _window(self, examples: Encoding, rng: np.random.Generator) -> FloatArray:
        seed = int(rng.integers(2**32))
        outputs = modules.run(self.network, self.weights, examples.inputs, seed)
        return examples.response_window(outputs)
