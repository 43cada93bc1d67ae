"""Training a feedback network on fresh scenes, by cross-entropy at its last step."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from yoked.core.jobs import ahead
from yoked.models.networks.adam import TrainingState, Weights
from yoked.models.networks.examples import training_trials
from yoked.models.networks.family import UPDATES_A_ROUND, Trainer
from yoked.models.networks.feedback import modules
from yoked.models.networks.feedback.frames import render
from yoked.models.networks.feedback.optimiser import Optimiser
from yoked.models.networks.feedback.recipe import FeedbackRecipe
from yoked.support.seeds import derive_rng, derive_seed


class FeedbackTrainer(Trainer[FeedbackRecipe]):
    """Trains one network at a time, on trials from the task's curriculum."""

    def initial_weights(self, numbers: range) -> list[Weights]:
        task, rng = self.task, derive_rng(self.seed, "shapes")
        trial = training_trials(task, task.training_schedule, 1, rng).take(slice(1))
        pictures = modules.encode(task, trial, 1.0, rng, self.network.device)
        build = partial(modules.build, self.network, task, pictures)
        return [modules.weights_of(build(seed=derive_seed(self.seed, n))) for n in numbers]

    def train_round(
        self, states: Sequence[TrainingState], rngs: Sequence[np.random.Generator]
    ) -> tuple[list[TrainingState], NDArray[np.float64]]:
        [state], [rng] = states, rngs
        task, network, batch_size = self.task, self.network, self.network.size.batch_size
        draw = partial(task.curriculum, progress=state.n_updates / network.last_update)
        trials = training_trials(task, draw, UPDATES_A_ROUND * batch_size, rng)
        batches = [
            trials.take(slice(first, first + batch_size))
            for first in range(0, UPDATES_A_ROUND * batch_size, batch_size)
        ]
        # Each batch has its own noise, so it does not matter who renders it, or when.
        items = [
            (task, x, 1.0, own) for x, own in zip(batches, rng.spawn(len(batches)), strict=True)
        ]
        scores: list[tuple[float, float]] = []
        with modules.single_threaded(), closing(ahead(render, items)) as rendered:
            for batch, frames in zip(batches, rendered, strict=True):
                pictures = modules.as_pictures(frames, network.device)
                if not scores:  # the pictures' size decides the module's
                    module = modules.build(network, task, pictures, state.weights)
                    optimiser = Optimiser(network, module, state)
                answers = torch.tensor(batch.answer_index, device=pictures.scenes.device)
                scores.append(optimiser.update(pictures, answers))
        return [optimiser.state()], np.mean(scores, axis=0, keepdims=True)
