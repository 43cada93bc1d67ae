"""``yoked dissect``: trained networks, taken apart on trials of their task."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.analysis.dissection.examination import examine
from yoked.analysis.dissection.probe import Probe
from yoked.analysis.dissection.results import Dissection
from yoked.core.dynamics import Dynamics
from yoked.core.encoding import FloatArray
from yoked.core.jobs import JobMap, Record, job_map
from yoked.core.schedule import draw_schedule
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.models.networks.examples import encode
from yoked.models.networks.recurrent.recipe import RecurrentRecipe
from yoked.models.networks.recurrent.trained import TrainedRecurrentNetwork
from yoked.support.errors import YokedError
from yoked.support.seeds import derive_rng, derive_seed

Dissectable = TrainedRecurrentNetwork | Dynamics

N_TRIALS = 600
_MOST_SESSIONS = 100


def dissect(
    task: Task,
    networks: Dissectable | Sequence[Dissectable],
    *,
    n_trials: int = N_TRIALS,
    n_controls: int = 39,
    seed: int = 0,
    jobs: JobMap | int = 1,
) -> Dissection:
    """Find each network's populations, and test whether its weights and dynamics respect them.

    Parameters
    ----------
    task
        The task that the networks do.
    networks
        What `train` returned, or your own networks as `Dynamics`, such as `ReluDynamics`.
    n_trials
        Drawn from the task's sessions, with every answer equally often.
    n_controls
        Random groups of units to compare each lesion with. With 39, p can be as low as 0.025.
    seed
        With a network's number, it fixes that network's trials, noise and shuffles.
    jobs
        A number of local processes, or a job map.

    Examples
    --------
    >>> from yoked import train
    >>> from yoked.experiments import Streams
    >>> from yoked.models import ReluNetwork
    >>> networks = train(Streams(), ReluNetwork(n_units=32, min_updates=300), seed=1)
    >>> result = dissect(Streams(), networks, n_trials=200, n_controls=5)
    >>> bool(result.summary["n_modules"][0] >= 2)
    True
    """
    given = list(networks) if isinstance(networks, Sequence) else [networks]
    if not given or not all(isinstance(each, TrainedRecurrentNetwork | Dynamics) for each in given):
        raise YokedError(
            "Dissection needs one pool of units: a trained 'rate-network' or 'relu-network', or an "
            "object that follows Dynamics. For a 'feedback-network', see "
            "docs/reference/counting.md."
        )
    if not task.choices:
        raise YokedError(
            f"Dissection sorts units and lesions by the choice, and '{task.name}' has no choices."
        )
    if not (10 * len(task.choices) <= n_trials <= 10_000 and 1 <= n_controls <= 10_000):
        raise YokedError(
            "n_trials must be from 10 for each choice to 10,000, and n_controls from 1 to 10,000."
        )
    numbers = [getattr(network, "number", place) for place, network in enumerate(given, 1)]
    if len(set(numbers)) < len(numbers):  # from several runs of training
        numbers = list(range(1, len(given) + 1))
    items = [
        (task, network, n_trials, n_controls, derive_seed(seed, number, "dissection"))
        for number, network in zip(numbers, given, strict=True)
    ]
    records = job_map(jobs)(_examine, items, label="Dissecting networks")
    return Dissection(dict(zip(numbers, records, strict=True)))


def draw_probe(
    task: Task, network: Dissectable, *, n_trials: int = N_TRIALS, seed: int = 0
) -> Probe:
    """Draw trials like those that people get, and encode them for one network."""
    trials, rng = _balanced_trials(task, n_trials, seed), derive_rng(seed, "probe")
    if isinstance(network, TrainedRecurrentNetwork):
        if task.name != network.task_name:
            raise YokedError(
                f"This network was trained on '{network.task_name}', not '{task.name}'."
            )
        family = network.network
        even = np.full((len(trials), len(task.choices)), 1 / len(task.choices))
        priors = even if family.expectation == "tracked" else None
        examples = encode(task, family, trials, priors, network.input_noise, rng)
        choose = partial(_trained_choices, task, family)
    else:
        examples = task.encode(trials, dt=network.dt, noise=1.0, rng=rng)
        choose = partial(_plain_choices, task, network.dt, examples.targets.shape[2])
        if len(network.output_weights) < examples.targets.shape[2]:
            raise YokedError(f"This network has fewer outputs than '{task.name}' asks for.")
    axis = task.psychometric
    is_scored = np.ones(len(trials), bool) if axis is None else trials[axis.column] != 0
    return Probe(examples, trials.answer_index, is_scored, task.choices, choose)


def _examine(item: tuple[Task, Dissectable, int, int, int]) -> Record:
    task, network, n_trials, n_controls, seed = item
    dynamics = network.dynamics if isinstance(network, TrainedRecurrentNetwork) else network
    probe = draw_probe(task, network, n_trials=n_trials, seed=seed)
    return examine(dynamics, probe, seed=seed, n_controls=n_controls)


def _balanced_trials(task: Task, n_trials: int, seed: int) -> Trials:
    n_each, sessions = n_trials // len(task.choices), []
    for number in range(_MOST_SESSIONS):
        schedule = draw_schedule(
            task,
            seed=seed,
            participant=f"probe{number:03d}",
            session=1 + number % task.n_sessions,
            cell=number % task.n_cells,
        )
        sessions.append(schedule[schedule["phase"] == "main"])
        table = pd.concat(sessions, ignore_index=True)
        if table["answer"].value_counts().reindex(task.choices, fill_value=0).min() >= n_each:
            break
    shuffled = table.sample(frac=1, random_state=derive_rng(seed, "order"))
    return task.as_trials(shuffled.groupby("answer").head(n_each))


def _trained_choices(task: Task, network: RecurrentRecipe, outputs: FloatArray) -> NDArray[np.intp]:
    window = network.as_targets(outputs)
    return task.decode(window, dt=network.dt, threshold=network.threshold).choice_index


def _plain_choices(task: Task, dt: float, n_targets: int, outputs: FloatArray) -> NDArray[np.intp]:
    """Decide at the last step, since no threshold suits outputs of unknown scale."""
    return task.decode(outputs[..., :n_targets], dt=dt, threshold=1e30).choice_index
