"""Training a pool of recurrent units on a task's trials, until it meets its stop rule."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoked.core.encoding import Encoding, FloatArray
from yoked.models.networks.adam import Batch, TrainingState, Weights
from yoked.models.networks.examples import Pool
from yoked.models.networks.family import UPDATES_A_ROUND, Trainer
from yoked.models.networks.feedback.family import FeedbackNetwork
from yoked.models.networks.recurrent.recipe import RecurrentRecipe
from yoked.models.networks.recurrent.trained import TrainedRecurrentNetwork
from yoked.models.networks.responses import performance, share_nearer, taught
from yoked.support.errors import YokedError
from yoked.support.seeds import derive_rng

_MOST_TRIALS_AT_ONCE = 800


class RecurrentNetwork(RecurrentRecipe):
    """What `RateNetwork` and `ReluNetwork` extend with their equations."""

    def trainer_type(self) -> type["RecurrentTrainer"]:
        return RecurrentTrainer

    def trained_type(self) -> type[TrainedRecurrentNetwork]:
        return TrainedRecurrentNetwork


class RecurrentTrainer(Trainer[RecurrentNetwork]):
    """Draws every update's trials from a pool, which is renewed at each checkpoint."""

    def initial_weights(self, numbers: range) -> list[Weights]:
        task, network, seed = self.task, self.network, self.seed
        if task.network == FeedbackNetwork.name:
            raise YokedError(
                f"'{task.name}' shows pictures, which a '{network.name}' cannot see. Train a "
                f'FeedbackNetwork(), or in study.toml set model = "{task.network}" under '
                "[networks]."
            )
        if (reports := ", ".join(taught(task))) and not network.gives_reports:
            raise YokedError(
                f"A '{network.name}' only chooses, so it cannot give {reports}. Train a "
                'RateNetwork(), or in study.toml set model = "rate-network" under [networks].'
            )
        if reports and network.stop_scoring == "strict":
            raise YokedError(f'stop_scoring = "strict" cannot score {reports}. Set it to "choice".')
        pool = Pool.of(task, network, derive_rng(seed, "pool"))
        example, _ = pool.draw(1, derive_rng(seed, "shapes"))
        sizes = example.inputs[0, 0].size, example.targets[0, 0].size
        return [network.initial_weights(*sizes, derive_rng(seed, n, "weights")) for n in numbers]

    def train_round(
        self, states: Sequence[TrainingState], rngs: Sequence[np.random.Generator]
    ) -> tuple[list[TrainingState], NDArray[np.float64]]:
        network, states, scores = self.network, list(states), np.zeros((len(states), 2))
        rate = network.rate_at(states[0].n_updates)
        at_once = max(_MOST_TRIALS_AT_ONCE // network.batch_size, 1)
        for first in range(0, UPDATES_A_ROUND, at_once):
            n_updates = min(at_once, UPDATES_A_ROUND - first)
            drawn = [self._pool.draw(n_updates * network.batch_size, rng) for rng in rngs]
            batches = list(map(Batch, states, [examples for examples, _ in drawn], rngs))
            results = network.learn(batches, batch_size=network.batch_size, rate=rate)
            for index, (state, outputs) in enumerate(results):
                states[index] = state
                scores[index] += self._score(outputs, *drawn[index]) * n_updates / UPDATES_A_ROUND
        return states, scores

    def meets_stop_rule(self, state: TrainingState, rng: np.random.Generator) -> bool:
        network = self.network
        if state.n_updates < network.min_updates:
            return False
        examples, answers = self._pool.draw(network.n_check_trials, rng)
        outputs = network.dynamics(state.weights).run(examples.inputs, rng).outputs
        loss, accuracy = self._score(outputs, examples, answers)
        if not self.task.choices:
            responses = network.decode(self.task, examples.response_window(outputs))
            accuracy = share_nearer(self.task, responses, answers)
        is_low = network.stop_loss is None or loss < network.stop_loss
        return bool(is_low and accuracy > network.stop_accuracy)

    @cached_property
    def _pool(self) -> Pool:
        return Pool.of(self.task, self.network, derive_rng(self.seed, "pool", self.first_update))

    def _score(
        self, outputs: FloatArray, examples: Encoding, answers: NDArray[Any]
    ) -> NDArray[np.float64]:
        """Return the mean loss, and the accuracy as the stop rule counts it or else the error."""
        network = self.network
        if network.stop_scoring == "strict":
            score = examples.strictly_met(network.as_targets(outputs)).mean()
        else:
            responses = network.decode(self.task, examples.response_window(outputs))
            score = performance(self.task, responses, answers)
        losses = network.losses(outputs, examples.targets, examples.mask)
        return np.array([losses.mean(), score])
