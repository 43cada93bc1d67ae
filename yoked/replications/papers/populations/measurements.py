"""The paper's networks, dissected, and networks with more inputs for the collapse of sectors."""

import warnings
from dataclasses import dataclass

import pandas as pd

from yoked.analysis.dissection.examination import recorded_populations
from yoked.analysis.dissection.networks import dissect, draw_probe
from yoked.analysis.dissection.populations import collapse_test
from yoked.analysis.dissection.results import Dissection
from yoked.core.jobs import Record
from yoked.experiments import Streams
from yoked.models.networks.recurrent.trained import TrainedRecurrentNetwork
from yoked.models.networks.relu.family import ReluNetwork
from yoked.models.networks.training import train
from yoked.replications.claims import Request
from yoked.stats.permutation import Outcome
from yoked.support.errors import YokedWarning
from yoked.support.seeds import derive_rng, derive_seed

STREAM_COUNTS = (2, 3, 4, 6)


@dataclass(frozen=True)
class Results:
    """Everything measured."""

    dissection: Dissection
    untrained: Dissection
    """The same networks, before training."""
    collapse: pd.DataFrame
    """A row for each network at each number of streams."""
    untrained_collapse: pd.DataFrame
    collapse_test: Outcome


def run(request: Request) -> Results:
    """Train and dissect."""
    n_networks, n_further, n_updates, n_controls = (12, 5, 1000, 39)
    if request.quick:
        n_networks, n_further, n_updates, n_controls = (2, 2, 300, 3)
    tasks = [Streams(n_streams=n) for n in STREAM_COUNTS]

    def measured(n_updates: int, n_controls: int) -> tuple[Dissection, pd.DataFrame]:
        recipe, groups = ReluNetwork(min_updates=n_updates, max_updates=n_updates), {}
        for task in tasks:
            seed = derive_seed(request.seed, task.n_streams, "training")
            n = n_networks if task == Streams() else n_further
            # Training is of fixed length here, and whether it succeeded is a claim of its own.
            with warnings.catch_warnings(action="ignore", category=YokedWarning):
                groups[task] = train(task, recipe, n_networks=n, seed=seed, jobs=request.jobs)
        seed, jobs = request.seed, request.jobs
        items = [(task, network, seed) for task, group in groups.items() for network in group]
        return (
            dissect(Streams(), groups[Streams()], n_controls=n_controls, seed=seed, jobs=jobs),
            pd.DataFrame(jobs(_sectors, items, label="Finding modules")),
        )

    dissection, table = measured(n_updates, n_controls)
    untrained, untrained_table = measured(0, 1)
    outcome = collapse_test(table, derive_rng(request.seed, "collapse"))
    return Results(dissection, untrained, table, untrained_table, outcome)


def _sectors(item: tuple[Streams, TrainedRecurrentNetwork, int]) -> Record:
    task, network, seed = item
    seed = derive_seed(seed, network.number, "dissection")
    probe = draw_probe(task, network, seed=seed)
    _, populations = recorded_populations(network.dynamics, probe, seed)
    chosen = probe.choose(
        probe.examples.response_window(network.dynamics.run(probe.inputs).outputs)
    )
    return {
        "n_streams": task.n_streams,
        "network": network.number,
        "accuracy": (chosen == probe.answers)[probe.is_scored].mean(),
    } | populations.summary(derive_rng(seed, "sectors"))
