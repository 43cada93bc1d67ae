"""Fitting tiny-rnn, against the same 15 fits (5 folds of 3 networks) stacked in torch.

torch runs them as one wide `torch.nn.GRU`, whose loop over trials is in C++, with fused Adam. Both
sides are timed on one epoch of the Norton data, of the 55 that a fit takes at most. The second row
lets torch take all 11 sessions in one update: no longer the same fit, but its best rate of trials.
"""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import torch

import yoked as yk
from benchmarks.measure import Row, median_seconds, peak_mb_of
from benchmarks.norton import norton_trials
from tests.analysis.tiny_rnn_direct import log_probabilities
from yoked.analysis.tiny_rnn import training
from yoked.analysis.tiny_rnn.job import FoldJob
from yoked.analysis.tiny_rnn.network import Weights, initial_weights
from yoked.core.jobs import LocalJobs
from yoked.experiments import Orientation
from yoked.models import ConservativePrior

TASK = Orientation()


def rows() -> Iterator[Row]:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    trials = norton_trials()
    if trials is None:
        trials = yk.simulate(TASK, ConservativePrior(), n_participants=11)
    jobs: list[FoldJob] = []

    def noting(function, items, *, label):
        jobs.extend(items)
        return LocalJobs()(function, items, label=label)

    start = time.process_time()
    yk.fit_tiny_rnn(TASK, trials, jobs=noting)
    whole_s = time.process_time() - start
    trainers = [_trainer(job) for job in jobs]
    by_session, at_once = _Stacked(trainers), _Stacked(trainers)
    each_session = [slice(n, n + 1) for n in range(len(trainers[0].batches))]
    contenders = {
        "yoked": lambda: [each.update(batch) for each in trainers for batch in each.batches],
        "by session": lambda: [by_session.update(people) for people in each_session],
        "at once": partial(at_once.update, slice(None)),
    }
    median_seconds(contenders, n_rounds=1)
    ours = np.concatenate(
        [each.batches[0].run(each.weights).log_probabilities for each in trainers]
    )
    apart = np.abs(by_session.run(each_session[0])[:, 0].detach().numpy() - ours).max()
    seconds = median_seconds(contenders, n_rounds=5)
    work = f"an epoch of tiny-rnn (the whole fit takes {whole_s:.1f} s)"
    yield Row(
        work,
        "the same updates, stacked in torch",
        seconds["by session"] / seconds["yoked"],
        10,
        f"log probabilities within {apart:.0e} after an epoch",
        peak_mb_of(yk.fit_tiny_rnn, TASK, trials),
    )
    yield Row(work, "one update on all sessions, in torch", seconds["at once"] / seconds["yoked"])


def _trainer(job: FoldJob) -> training.Trainer:
    rng = np.random.default_rng(job.seed)
    sizes = len(job.inputs), job.n_choices, job.person[-1] + 1
    weights = initial_weights(job.n_networks, job.n_units, *sizes, rng)
    return training.Trainer(weights, list(training.make_batches(job, rng)))


class _Stacked:
    """Every fold's networks in torch, from the same start. A batch is one person's session."""

    def __init__(self, trainers: list[training.Trainer]) -> None:
        stacked = zip(*(each.weights for each in trainers), strict=True)
        *self.start, offsets = (torch.tensor(np.concatenate(each)) for each in stacked)
        self.shared = [each.clone().requires_grad_() for each in self.start]
        self.offsets = [each.clone().requires_grad_() for each in offsets.split(1, dim=2)]
        self.inputs = torch.tensor(np.stack([each.inputs.T for each in trainers[0].batches]))
        targets = [np.stack([batch.training for batch in t.batches], axis=1) for t in trainers]
        self.targets = torch.tensor(np.concatenate(targets))
        groups = [{"params": self.shared}, {"params": self.offsets, "lr": training.OFFSET_RATE}]
        self.adam = torch.optim.Adam(groups, lr=training.LEARNING_RATE, fused=True)

    def run(self, people: slice) -> torch.Tensor:
        inputs = self.inputs[people]
        whose = torch.eye(len(inputs))[:, None].expand(-1, inputs.shape[1], -1)
        weights = Weights(*self.shared, torch.cat(self.offsets[people], dim=2))
        return log_probabilities(weights, torch.cat([inputs, whose], dim=2))

    def update(self, people: slice) -> None:
        offsets = self.offsets[people]
        moved = sum(((a - b) ** 2).sum() for a, b in zip(self.shared, self.start, strict=True))
        loss = -(self.targets[:, people] * self.run(people)).sum()
        loss += moved * len(offsets) / (2 * training.WEIGHT_SD**2 * len(self.offsets))
        loss += sum((each**2).sum() for each in offsets) / (2 * training.OFFSET_SD**2)
        self.adam.zero_grad()
        loss.backward()
        self.adam.step()
