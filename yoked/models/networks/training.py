"""The one training loop, for every family of networks.

Updates come in rounds, after each of which the stop rule is checked. A few rounds make a stage,
which is one job, so a job map that caches keeps a checkpoint after every stage.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from yoked.core.jobs import JobMap, Record, job_map
from yoked.core.task import Task
from yoked.models.networks.adam import TrainingState
from yoked.models.networks.checkpoint import Checkpoint
from yoked.models.networks.family import Family, Trainer
from yoked.models.networks.own.family import OwnNetwork
from yoked.models.networks.participants import Networks
from yoked.support.errors import YokedError, warn_user
from yoked.support.progress import OccasionalLines, console
from yoked.support.seeds import derive_rng

ROUNDS_A_STAGE = 5


def train(
    task: Task,
    network: Any,  # checked below, where a module that is not a class gets its own advice
    *,
    n_networks: int = 1,
    seed: int = 0,
    jobs: JobMap | int = 1,
) -> Networks:
    """Train networks on a task's own trials. Each is then one virtual participant.

    Parameters
    ----------
    task
        Any task with an ``encode`` method.
    network
        The kind of network and its training recipe, such as ``RateNetwork()``, or the class of
        your own torch module (see `OwnNetwork`).
    n_networks
        How many. Asking for more leaves the first ones as they were.
    seed
        With a network's number, it fixes that network's weights, trials and noise.
    jobs
        A number of local processes, or a job map. One that caches, as a study's does, keeps a
        checkpoint every 500 updates, and training resumes from there.

    Returns
    -------
    Networks
        For `simulate` and `replay`. Those that never met the stop rule are kept, with a warning.

    Examples
    --------
    >>> from yoked.experiments import Orientation
    >>> from yoked.models import RateNetwork
    >>> networks = train(Orientation(), RateNetwork(n_units=32, dt=0.02), n_networks=2, seed=1)
    >>> networks.table["met_stop_rule"].tolist()
    [True, True]
    """
    if hasattr(network, "forward"):
        network = OwnNetwork(network)
    if not isinstance(network, Family):
        raise YokedError(f"{network!r} cannot be trained. Give a network such as RateNetwork().")
    if n_networks < 1:
        raise YokedError(f"The number of networks must be at least 1, not {n_networks}.")
    [networks] = train_together([(task, network)], n_networks, seed, job_map(jobs))
    if networks.caution:
        warn_user(networks.caution)
    return networks


def train_together(
    recipes: Sequence[tuple[Task, Family]], n_networks: int, seed: int, jobs: JobMap
) -> list[Networks]:
    """Do as `train` for each task and network, sharing the workers among them."""
    recipes = [(task, network.suited_to(task)) for task, network in recipes]
    numbers, latest = range(1, n_networks + 1), []
    for task, network in recipes:
        weights = network.trainer_type()(task, network, seed).initial_weights(numbers)
        latest.append([Checkpoint(n, TrainingState(each)) for n, each in enumerate(weights, 1)])
    lines = OccasionalLines()
    while groups := [
        (place, group)
        for place, (_, network) in enumerate(recipes)
        for group in _unfinished_groups(network, latest[place])
    ]:
        unfinished = [each for _, group in groups for each in group]
        last = max(network.last_update for _, network in recipes)
        label = (
            f"Training {len(unfinished)} of {n_networks * len(recipes)} networks "
            f"from update {unfinished[0].state.n_updates:,} of at most {last:,}"
        )
        if not console.is_terminal:
            lines.print(label)
        records = jobs(_train_stage, [(*recipes[p], seed, g) for p, g in groups], label=label)
        for (place, group), record in zip(groups, records, strict=True):
            for each in group:
                latest[place][each.number - 1] = Checkpoint.from_record(record, each.number)
    return [
        Networks([each.as_trained(*recipe) for each in checkpoints], jobs)
        for recipe, checkpoints in zip(recipes, latest, strict=True)
    ]


def _unfinished_groups(network: Family, checkpoints: list[Checkpoint]) -> list[list[Checkpoint]]:
    """Return the networks that need more training, in the groups that make one job each."""
    unfinished = [each for each in checkpoints if not each.is_final(network)]
    if unfinished and network.trains_together:
        return [unfinished]
    return [[each] for each in unfinished]


def _train_stage(item: tuple[Task, Family, int, list[Checkpoint]]) -> Record:
    """Take networks that are equally far on to their next checkpoint."""
    task, network, seed, group = item
    trainer = network.trainer_type()(task, network, seed, group[0].state.n_updates)
    latest, lines = {each.number: each for each in group}, OccasionalLines()
    for _ in range(ROUNDS_A_STAGE):
        if unfinished := [each for each in latest.values() if not each.is_final(network)]:
            first = unfinished[0]  # a stage can take minutes
            lines.print(f"Network {first.number} is at update {first.state.n_updates:,}")
            latest |= {each.number: each for each in _train_round(trainer, unfinished)}
    return {key: value for each in latest.values() for key, value in each.as_record().items()}


def _train_round(trainer: Trainer[Family], group: list[Checkpoint]) -> Iterator[Checkpoint]:
    rngs = [derive_rng(trainer.seed, each.number, "round", each.state.n_updates) for each in group]
    states, scores = trainer.train_round([each.state for each in group], rngs)
    if not np.isfinite(scores).all():
        raise YokedError("Training diverged. Lower learning_rate, or scale the inputs down.")
    for before, state, score, rng in zip(group, states, scores, rngs, strict=True):
        curve = np.vstack([before.curve, score])
        yield Checkpoint(before.number, state, curve, trainer.meets_stop_rule(state, rng))
