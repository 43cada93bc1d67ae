"""Training a user's module to give the task's targets, by Adam on the squared error."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from yoked.core.encoding import Encoding, FloatArray
from yoked.models.networks.adam import TrainingState, Weights
from yoked.models.networks.autograd import restore_moments, saved_moments
from yoked.models.networks.examples import POOL_SIZE, Pool, training_trials
from yoked.models.networks.family import UPDATES_A_ROUND, Trainer
from yoked.models.networks.own import checks, modules
from yoked.models.networks.own.recipe import MAX_GRADIENT_NORM, OwnRecipe
from yoked.models.networks.responses import performance, share_nearer
from yoked.support.seeds import derive_rng, derive_seed

_N_TEST_TRIALS = 500
_STANDARD_ERRORS_ABOVE_GUESSING = 3


class OwnTrainer(Trainer[OwnRecipe]):
    """Trains one network at a time, on trials from the task's curriculum."""

    def check(self) -> None:
        """Raise the first fault that a few of the task's trials show in the module."""
        checks.check_module(self.network, self._examples)

    def initial_weights(self, numbers: range) -> list[Weights]:
        self.check()
        seeds = (derive_seed(self.seed, number, "weights") % 2**32 for number in numbers)
        blueprints = (modules.Blueprint.suiting(self._examples, seed) for seed in seeds)
        return [modules.initial_weights(self.network, each) for each in blueprints]

    def train_round(
        self, states: Sequence[TrainingState], rngs: Sequence[np.random.Generator]
    ) -> tuple[list[TrainingState], NDArray[np.float64]]:
        [state], [rng], network = states, rngs, self.network
        pool, blueprint = self._pool(state.n_updates, rng), modules.Blueprint.of(state.weights)
        if blueprint not in self._made:
            self._made[blueprint] = modules.restore(network, state.weights)
        module = modules.loaded(self._made[blueprint], state.weights)
        modules.start_training(module)
        learning = modules.trainable(module)
        adam = torch.optim.Adam(learning.values(), foreach=True)
        for name, moments in state.moments.items():
            restore_moments(adam, learning[name], moments, state.n_updates)
        scores, last = [], state.n_updates + UPDATES_A_ROUND
        with modules.seeded(int(rng.integers(2**32))):
            for n_updates in range(state.n_updates, last):
                examples, answers = pool.draw(network.batch_size, rng)
                inputs, targets, mask = (
                    modules.as_tensor(network, each)
                    for each in (examples.inputs, examples.targets, examples.mask)
                )
                outputs = modules.forward(network, module, inputs, blueprint)
                loss = (mask * (outputs - targets) ** 2).sum((1, 2)).mean()
                adam.zero_grad()
                with modules.guarded(network, "when its gradient was taken"):
                    loss.backward()
                torch.nn.utils.clip_grad_norm_(learning.values(), MAX_GRADIENT_NORM)
                adam.param_groups[0]["lr"] = network.rate_at(n_updates)
                adam.step()
                score = self._performance(outputs.numpy(force=True), examples, answers)
                scores.append((loss.item(), score))
        saved = {name: saved_moments(adam, x) for name, x in learning.items() if x in adam.state}
        weights = {**state.weights, **modules.weights_of(module)}
        return [TrainingState(weights, saved, last)], np.mean(scores, axis=0, keepdims=True)

    def meets_stop_rule(self, state: TrainingState, rng: np.random.Generator) -> bool:
        """After its last update, it must clearly beat always giving the same answer."""
        if state.n_updates < self.network.last_update:
            return False
        examples, answers = self._pool(state.n_updates, rng).probe(_N_TEST_TRIALS, rng)
        outputs = modules.run(self.network, state.weights, examples.inputs, self.seed % 2**32)
        if self.task.choices:
            guessing = np.bincount(answers).max() / len(answers)
            share = self._performance(outputs, examples, answers)
        else:
            responses = self.network.decode(self.task, examples.response_window(outputs))
            guessing, share = 0.5, share_nearer(self.task, responses, answers)
        margin = _STANDARD_ERRORS_ABOVE_GUESSING * np.sqrt(guessing * (1 - guessing) / len(answers))
        return bool(share > guessing + margin)

    @cached_property
    def _made(self) -> dict[modules.Blueprint, torch.nn.Module]:
        """Kept from round to round, since a pretrained part is slow to load."""
        return {}

    @cached_property
    def _as_encoded(self) -> OwnRecipe:
        """The settings that trials are encoded with. Pictures have no place for a prior."""
        plain, rng = replace(self.network, expectation="none"), derive_rng(self.seed, "shapes")
        trials = training_trials(self.task, self.task.training_schedule, 1, rng)
        example, _ = Pool(self.task, plain, trials).draw(1, rng)
        return plain if example.inputs.ndim > 3 else self.network

    @cached_property
    def _examples(self) -> Encoding:
        rng = derive_rng(self.seed, "examples")
        trials = training_trials(self.task, self.task.training_schedule, 1, rng)
        return Pool(self.task, self._as_encoded, trials).draw(checks.N_TRIALS, rng)[0]

    def _pool(self, n_updates: int, rng: np.random.Generator) -> Pool:
        draw = partial(self.task.curriculum, progress=n_updates / self.network.last_update)
        return Pool(self.task, self._as_encoded, training_trials(self.task, draw, POOL_SIZE, rng))

    def _performance(self, outputs: FloatArray, examples: Encoding, answers: NDArray[Any]) -> float:
        responses = self.network.decode(self.task, examples.response_window(outputs))
        return performance(self.task, responses, answers)
