"""Training a feedback network on fresh scenes, by cross-entropy at its last step."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch

from yoked.core.task import Task
from yoked.models.networks.autograd import best_device
from yoked.models.networks.examples import training_trials
from yoked.models.networks.family import UPDATES_A_ROUND, Learner
from yoked.models.networks.feedback import running
from yoked.models.networks.feedback.family import FeedbackNetwork
from yoked.models.networks.feedback.teacher import Teacher
from yoked.models.networks.runs import DIVERGED, ROUNDS_A_STAGE, Run
from yoked.support.errors import YokedError
from yoked.support.seeds import derive_rng, derive_seed


def begin(task: Task, network: FeedbackNetwork, seed: int, numbers: range) -> list[Run]:
    """Draw untrained networks."""
    rng = derive_rng(seed, "shapes")
    trial = training_trials(task, task.training_schedule, 1, rng).take(slice(1))
    batch = running.encode(task, trial, 1.0, rng)
    modules = (running.build(network, task, batch, seed=derive_seed(seed, n)) for n in numbers)
    return [Run(n, Learner(running.weights_of(m))) for n, m in zip(numbers, modules, strict=True)]


def train_stage(task: Task, network: FeedbackNetwork, seed: int, group: list[Run]) -> list[Run]:
    """Take a network on to its next checkpoint. Its stop rule is to reach the last update."""
    [run] = group
    with running.single_threaded():
        for _ in range(ROUNDS_A_STAGE):
            if run.goes_on(network):
                run = _train_round(task, network, seed, run)
    return [replace(run, met_stop_rule=not run.goes_on(network))]


def _train_round(task: Task, network: FeedbackNetwork, seed: int, run: Run) -> Run:
    rng, batch_size = derive_rng(seed, run.number, "round", run.n_updates), network.size.batch_size
    draw = partial(task.curriculum, progress=run.n_updates / network.last_update)
    trials = training_trials(task, draw, UPDATES_A_ROUND * batch_size, rng)
    answers = torch.tensor(trials.answer_index, device=best_device())
    teacher, scores = None, []
    for first in range(0, UPDATES_A_ROUND * batch_size, batch_size):
        rows = slice(first, first + batch_size)
        batch = running.encode(task, trials.take(rows), 1.0, rng)
        if teacher is None:
            module = running.build(network, task, batch, run.learner.weights)
            teacher = Teacher(network, module, run.learner)
        scores.append(teacher.update(batch, answers[rows]))
    if teacher is None or not np.isfinite(scores).all():
        raise YokedError(DIVERGED)
    return Run(run.number, teacher.learner(), np.vstack([run.curve, np.mean(scores, axis=0)]))
