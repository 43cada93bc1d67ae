"""Training a pool of recurrent units, a round at a time, until it meets its stop rule."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from yoked.core.encoding import Encoding, FloatArray
from yoked.core.task import Task
from yoked.models.networks.examples import Pool
from yoked.models.networks.family import UPDATES_A_ROUND, Learner, Lesson, Network
from yoked.models.networks.runs import DIVERGED, ROUNDS_A_STAGE, Run
from yoked.support.errors import YokedError
from yoked.support.seeds import derive_rng

_MOST_TRIALS_AT_ONCE = 800


def begin(task: Task, network: Network, seed: int, numbers: range) -> list[Run]:
    """Draw untrained networks."""
    pool = Pool.of(task, network, derive_rng(seed, "pool"))
    example, _ = pool.draw(1, derive_rng(seed, "shapes"))
    sizes = example.inputs[0, 0].size, example.targets[0, 0].size
    rngs = {number: derive_rng(seed, number, "weights") for number in numbers}
    return [Run(n, Learner(network.initial_weights(*sizes, rng))) for n, rng in rngs.items()]


def train_stage(task: Task, network: Network, seed: int, group: list[Run]) -> list[Run]:
    """Take networks that are equally far on to their next checkpoint."""
    runs = {run.number: run for run in group}
    pool = Pool.of(task, network, derive_rng(seed, "pool", group[0].n_updates))
    for _ in range(ROUNDS_A_STAGE):
        if going := [run for run in runs.values() if run.goes_on(network)]:
            runs |= {run.number: run for run in _train_round(pool, seed, going)}
    return list(runs.values())


def _train_round(pool: Pool, seed: int, runs: list[Run]) -> list[Run]:
    network, n_done = pool.network, runs[0].n_updates
    rate = network.rate_at(n_done)
    rngs = [derive_rng(seed, run.number, "round", n_done) for run in runs]
    learners, scores = [run.learner for run in runs], np.zeros((len(runs), 2))
    at_once = max(_MOST_TRIALS_AT_ONCE // network.batch_size, 1)
    for first in range(0, UPDATES_A_ROUND, at_once):
        n_updates = min(at_once, UPDATES_A_ROUND - first)
        drawn = [pool.draw(n_updates * network.batch_size, rng) for rng in rngs]
        lessons = list(map(Lesson, learners, [examples for examples, _ in drawn], rngs))
        results = network.learn(lessons, batch_size=network.batch_size, rate=rate)
        for index, (learners[index], outputs) in enumerate(results):
            scores[index] += _score(pool, outputs, *drawn[index]) * n_updates / UPDATES_A_ROUND
    if not np.isfinite(scores).all():
        raise YokedError(DIVERGED)
    return [
        replace(
            run,
            learner=learner,
            curve=np.vstack([run.curve, score]),
            met_stop_rule=_meets_stop_rule(pool, learner, rng),
        )
        for run, learner, score, rng in zip(runs, learners, scores, rngs, strict=True)
    ]


def _meets_stop_rule(pool: Pool, learner: Learner, rng: np.random.Generator) -> bool:
    network = pool.network
    if learner.n_updates < network.min_updates:
        return False
    examples, answers = pool.draw(network.n_check_trials, rng)
    outputs = network.dynamics(learner.weights).run(examples.inputs, rng).outputs
    loss, accuracy = _score(pool, outputs, examples, answers)
    is_low = network.stop_loss is None or loss < network.stop_loss
    return bool(is_low and accuracy > network.stop_accuracy)


def _score(
    pool: Pool, outputs: FloatArray, examples: Encoding, answers: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Return the mean loss, and the accuracy as the stop rule counts it."""
    network = pool.network
    if network.stop_scoring == "strict":
        correct = examples.strictly_met(network.as_targets(outputs))
    else:
        window = network.as_targets(examples.response_window(outputs))
        responses = pool.task.decode(window, dt=network.dt, threshold=network.threshold)
        correct = responses.choice_index == answers
    return np.array(
        [network.losses(outputs, examples.targets, examples.mask).mean(), correct.mean()]
    )
