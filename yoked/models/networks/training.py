"""Training networks on a task, in stages whose results are the checkpoints."""

import time
import warnings
from collections.abc import Sequence
from types import ModuleType

from yoked.core.jobs import JobMap, Record, job_map
from yoked.core.task import Task
from yoked.models.networks import rounds
from yoked.models.networks.family import Family, Network
from yoked.models.networks.feedback.family import FeedbackNetwork
from yoked.models.networks.feedback.trained import TrainedFeedbackNetwork
from yoked.models.networks.participants import Networks, TrainedNetwork
from yoked.models.networks.runs import Run
from yoked.support.errors import YokedError, YokedWarning, require_extra
from yoked.support.progress import console

_SECONDS_BETWEEN_LINES = 5


def train(
    task: Task, network: Family, *, n_networks: int = 1, seed: int = 0, jobs: JobMap | int = 1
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
    if not isinstance(network, Family):
        raise YokedError(f"{network!r} cannot be trained. Give a network such as RateNetwork().")
    if task.network == FeedbackNetwork.name and isinstance(network, Network):
        raise YokedError(
            f"'{task.name}' shows pictures, which a '{network.name}' cannot see. Train a "
            f'FeedbackNetwork(), or in study.toml set model = "{task.network}" under [networks].'
        )
    if n_networks < 1:
        raise YokedError(f"The number of networks must be at least 1, not {n_networks}.")
    [networks] = train_together([(task, network)], n_networks, seed, job_map(jobs))
    if networks.caution:
        warnings.warn(networks.caution, YokedWarning, stacklevel=2)
    return networks


def train_together(
    recipes: Sequence[tuple[Task, Family]], n_networks: int, seed: int, jobs: JobMap
) -> list[Networks]:
    """Do as `train` for each task and network, sharing the workers among them."""
    numbers = range(1, n_networks + 1)
    runs = [_trainer(network).begin(task, network, seed, numbers) for task, network in recipes]
    last_line = time.monotonic()
    while groups := [
        (place, group) for place, (_, n) in enumerate(recipes) for group in _going(n, runs[place])
    ]:
        going = [run for _, group in groups for run in group]
        last = max(network.last_update for _, network in recipes)
        label = (
            f"Training {len(going)} of {n_networks * len(recipes)} networks "
            f"from update {going[0].n_updates:,} of at most {last:,}"
        )
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES and not console.is_terminal:
            console.print(f"  {label}")
            last_line = time.monotonic()
        records = jobs(_train_stage, [(*recipes[p], seed, g) for p, g in groups], label=label)
        for (place, group), record in zip(groups, records, strict=True):
            for run in group:
                runs[place][run.number - 1] = Run.from_record(record, run.number)
    return [
        Networks([_finished(*recipe, run) for run in own], jobs)
        for recipe, own in zip(recipes, runs, strict=True)
    ]


def _trainer(network: Family) -> ModuleType:
    """Return the module with the family's `begin` and `train_stage`."""
    if isinstance(network, Network):
        return rounds
    require_extra("networks", "torch")
    from yoked.models.networks.feedback import learning

    return learning


def _going(network: Family, runs: list[Run]) -> list[list[Run]]:
    """Return the unfinished runs, in the groups that make one job each."""
    going = [run for run in runs if run.goes_on(network)]
    is_stacked = going and isinstance(network, Network) and network.engine == "torch"
    return [going] if is_stacked else [[run] for run in going]


def _train_stage(item: tuple[Task, Family, int, list[Run]]) -> Record:
    runs = _trainer(item[1]).train_stage(*item)
    return {key: value for run in runs for key, value in run.as_record().items()}


def _finished(task: Task, network: Family, run: Run) -> TrainedNetwork | TrainedFeedbackNetwork:
    kind: type = TrainedNetwork if isinstance(network, Network) else TrainedFeedbackNetwork
    return kind(network, task.name, run.number, run.learner.weights, run.curve, run.met_stop_rule)
