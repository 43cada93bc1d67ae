"""Training networks on a task, in stages whose results are the checkpoints."""

import time
import warnings
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from yoked.core.encoding import Encoding, Signal
from yoked.core.errors import YokedError, YokedWarning
from yoked.core.jobs import JobMap, Record, job_map
from yoked.core.progress import console
from yoked.core.seeds import derive_rng
from yoked.core.task import Task
from yoked.models.networks.examples import Pool
from yoked.models.networks.family import UPDATES_A_ROUND, Learner, Lesson, Network
from yoked.models.networks.participants import Networks, TrainedNetwork

UPDATES_A_STAGE = 500
_MOST_TRIALS_AT_ONCE = 800
_SECONDS_BETWEEN_LINES = 5


def train(
    task: Task, network: Network, *, n_networks: int = 1, seed: int = 0, jobs: JobMap | int = 1
) -> Networks:
    """Train networks on a task's own trials. Each is then one virtual participant.

    Parameters
    ----------
    task
        Any task with an ``encode`` method.
    network
        The kind of network and its training recipe, such as ``RateNetwork()``.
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
    if not isinstance(network, Network):
        raise YokedError(f"{network!r} cannot be trained. Give a network such as RateNetwork().")
    if n_networks < 1:
        raise YokedError(f"The number of networks must be at least 1, not {n_networks}.")
    jobs, pool = job_map(jobs), Pool.of(task, network, derive_rng(seed, "pool"))
    runs = {number: _Run.begin(pool, seed, number) for number in range(1, n_networks + 1)}
    last_line = time.monotonic()
    while going := [run for run in runs.values() if run.goes_on(network)]:
        label = f"Training {len(going)} of {n_networks} networks from update {going[0].n_updates}"
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES and not console.is_terminal:
            console.print(f"  {label}")
            last_line = time.monotonic()
        groups = [going] if network.engine == "torch" else [[run] for run in going]
        records = jobs(_train_stage, [(task, network, seed, g) for g in groups], label=label)
        merged = {key: value for record in records for key, value in record.items()}
        runs |= {run.number: _Run.from_record(merged, run.number) for run in going}
    networks = Networks([run.finish(task, network) for run in runs.values()], jobs)
    if networks.caution:
        warnings.warn(networks.caution, YokedWarning, stacklevel=2)
    return networks


@dataclass(frozen=True)
class _Run:
    """One network's training so far."""

    number: int
    learner: Learner
    curve: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 2)))
    """Mean loss and accuracy over the training trials of each round."""
    met_stop_rule: bool = False

    @classmethod
    def begin(cls, pool: Pool, seed: int, number: int) -> "_Run":
        example, _ = pool.draw(1, derive_rng(seed, "shapes"))
        sizes = example.inputs[0, 0].size, example.targets[0, 0].size
        rng = derive_rng(seed, number, "weights")
        return cls(number, Learner(pool.network.initial_weights(*sizes, rng)))

    @property
    def n_updates(self) -> int:
        return self.learner.n_updates

    def goes_on(self, network: Network) -> bool:
        return not self.met_stop_rule and self.n_updates < network.max_updates

    def finish(self, task: Task, network: Network) -> TrainedNetwork:
        weights = self.learner.weights
        return TrainedNetwork(
            network, task.name, self.number, weights, self.curve, self.met_stop_rule
        )

    def as_record(self) -> Record:
        record: Record = {"curve": self.curve, "met_stop_rule": self.met_stop_rule}
        record |= {f"weights.{name}": array for name, array in self.learner.weights.items()}
        record |= {f"moments.{name}": array for name, array in self.learner.moments.items()}
        return {f"{self.number}.{key}": value for key, value in record.items()}

    @classmethod
    def from_record(cls, record: Record, number: int) -> "_Run":
        # Copies, so that the next stage's item hashes alike whether this one ran or was read back.
        def under(prefix: str) -> Record:
            keys = sorted(key for key in record if key.startswith(prefix))
            return {key.removeprefix(prefix): record[key].copy() for key in keys}

        curve = record[f"{number}.curve"].copy()
        weights, moments = under(f"{number}.weights."), under(f"{number}.moments.")
        learner = Learner(weights, moments, len(curve) * UPDATES_A_ROUND)
        return cls(number, learner, curve, record[f"{number}.met_stop_rule"])


def _train_stage(item: tuple[Task, Network, int, list[_Run]]) -> Record:
    task, network, seed, group = item
    runs = {run.number: run for run in group}
    pool = Pool.of(task, network, derive_rng(seed, "pool", group[0].n_updates))
    for _ in range(UPDATES_A_STAGE // UPDATES_A_ROUND):
        if going := [run for run in runs.values() if run.goes_on(network)]:
            runs |= {run.number: run for run in _train_round(pool, seed, going)}
    return {key: value for run in runs.values() for key, value in run.as_record().items()}


def _train_round(pool: Pool, seed: int, runs: list[_Run]) -> list[_Run]:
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
        raise YokedError("Training diverged. Lower learning_rate, or scale the inputs down.")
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
    pool: Pool, outputs: Signal, examples: Encoding, answers: NDArray[np.intp]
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
