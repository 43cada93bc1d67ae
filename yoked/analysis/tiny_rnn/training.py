"""Fitting one fold's networks, each stopped early by trials from inside the training folds."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoked.analysis.tiny_rnn.job import FoldJob
from yoked.analysis.tiny_rnn.network import ForwardPass, Weights, initial_weights
from yoked.core.encoding import FloatArray
from yoked.core.trials import NO_CHOICE
from yoked.models.networks.adam import adam_step

N_UPDATES = 600
N_CHECKS = 15
N_VALIDATION_PARTS = 8
"""Each network keeps one such part of the training trials aside, to tell when it was best."""
PATIENCE = 5
"""Training ends after this many checks at which no network was better."""
MOST_BATCHES = 30
FEWEST_BATCH_TRIALS = 500
LEARNING_RATE = 0.03
OFFSET_RATE = 0.06
WEIGHT_SD = 0.25
"""Of the Gaussian penalty on how far a shared weight moves from its start."""
OFFSET_SD = 0.6


class Batch(NamedTuple):
    """The sessions of one update."""

    people: slice
    person: NDArray[np.intp]
    inputs: FloatArray
    is_first: NDArray[np.bool_]
    training: FloatArray
    """(networks, choices, trials), with 1 for each choice that a network is fitted to."""
    validation: FloatArray
    shares: FloatArray
    """How much of each person's trials it holds, which is its share of their offsets' penalty."""

    def run(self, weights: Weights) -> ForwardPass:
        """Run the networks through it."""
        own = weights._replace(offsets=weights.offsets[..., self.people])
        is_own = self.person == np.arange(self.people.start, self.people.stop)[:, None]
        return ForwardPass(own, np.concatenate([self.inputs, is_own]), self.is_first)


def fit_and_predict(job: FoldJob) -> FloatArray:
    """Return the mean over networks of each choice's probability: (trials, choices)."""
    rng = np.random.default_rng(job.seed)
    batches = list(make_batches(job, rng))
    sizes = len(job.inputs), job.n_choices, job.person[-1] + 1
    start = initial_weights(job.n_networks, job.n_units, *sizes, rng)
    weights = _best_weights(Trainer(start, batches), rng)
    each = [np.exp(batch.run(weights).log_probabilities, dtype=float).mean(0) for batch in batches]
    return np.concatenate(each, axis=1).T


def make_batches(job: FoldJob, rng: np.random.Generator) -> Iterator[Batch]:
    """Pack whole sessions into batches. More data makes them larger, and not more numerous."""
    n_trials, n_parts = len(job.person), max(N_VALIDATION_PARTS, job.n_networks)
    size = max(FEWEST_BATCH_TRIALS, n_trials / MOST_BATCHES)
    starts = np.flatnonzero(job.is_first)
    edges = [*starts[np.unique(starts // size, return_index=True)[1]], n_trials]
    is_target = job.targets != NO_CHOICE
    parts = np.zeros(n_trials, np.intp)
    parts[is_target] = rng.permutation(is_target.sum()) % n_parts
    n_own_trials = np.bincount(job.person)
    for rows in map(slice, edges, edges[1:]):
        person = job.person[rows]
        people = slice(person[0], person[-1] + 1)
        is_chosen = job.targets[rows] == np.arange(job.n_choices)[:, None]
        is_aside = parts[rows] == np.arange(job.n_networks)[:, None, None]
        yield Batch(
            people,
            person,
            job.inputs[:, rows],
            job.is_first[rows],
            (is_chosen & ~is_aside).astype(np.float32),
            (is_chosen & is_aside).astype(np.float32),
            (np.bincount(person)[people] / n_own_trials[people]).astype(np.float32),
        )


class Trainer:
    """Adam on the penalised likelihood. It changes `weights` in place."""

    def __init__(self, weights: Weights, batches: list[Batch]) -> None:
        self.weights, self.batches = weights, batches
        self.n_epochs = math.ceil(N_UPDATES / len(batches))
        self._start = Weights(*map(np.copy, weights))
        self._moments = Weights(*(np.zeros((2, *each.shape), np.float32) for each in weights))
        self._n_updates = 0

    def update(self, batch: Batch) -> None:
        """Make one update. The rate falls to 0 over the last two thirds of them."""
        epoch = 1 + self._n_updates // len(self.batches)
        decay = min(1, 1.5 * (1 - self._n_updates / (self.n_epochs * len(self.batches))))
        self._n_updates += 1
        *shared, d_offsets = batch.run(self.weights).gradient(batch.training)
        for place, gradient in enumerate(shared):
            values, moments = self.weights[place], self._moments[place]
            gradient += (values - self._start[place]) / (WEIGHT_SD**2 * len(self.batches))
            adam_step(values, gradient, moments, decay * LEARNING_RATE, self._n_updates)
        # A person's offsets move only with that person's sessions, about once an epoch.
        offsets = self.weights.offsets[..., batch.people]
        moments = self._moments.offsets[..., batch.people]
        d_offsets += offsets * batch.shares / OFFSET_SD**2
        adam_step(offsets, d_offsets, moments, decay * OFFSET_RATE, epoch)


def _best_weights(trainer: Trainer, rng: np.random.Generator) -> Weights:
    """Return each network's weights at the check where its validation trials were likeliest."""
    weights, batches = trainer.weights, trainer.batches
    best, best_scores = Weights(*map(np.copy, weights)), _validation_scores(weights, batches)
    checks = np.linspace(0, trainer.n_epochs, N_CHECKS + 1).round()
    n_stale = 0
    for epoch in range(1, trainer.n_epochs + 1):
        for place in rng.permutation(len(batches)):
            trainer.update(batches[place])
        if epoch not in checks:
            continue
        scores = _validation_scores(weights, batches)
        is_better = scores > best_scores
        best_scores[is_better] = scores[is_better]
        for kept, values in zip(best, weights, strict=True):
            kept[is_better] = values[is_better]
        n_stale = 0 if is_better.any() else n_stale + 1
        if n_stale == PATIENCE:
            break
    return best


def _validation_scores(weights: Weights, batches: list[Batch]) -> NDArray[np.float64]:
    each = [(b.validation * b.run(weights).log_probabilities).sum(axis=(1, 2)) for b in batches]
    return np.sum(each, axis=0, dtype=float)
