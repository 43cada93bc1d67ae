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
from yoked.models.networks.participants import Networks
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
    collapse: pd.DataFrame
    """A row for each network at each number of streams."""
    collapse_test: Outcome


def run(request: Request) -> Results:
    """Train and dissect."""
    n_networks, n_updates, n_controls = (2, 300, 5) if request.quick else (8, 1000, 99)
    recipe = ReluNetwork(min_updates=n_updates, max_updates=n_updates)

    def trained(task: Streams) -> Networks:
        seed = derive_seed(request.seed, task.n_streams, "training")
        # Training is of fixed length here, and whether it succeeded is a claim of its own.
        with warnings.catch_warnings(action="ignore", category=YokedWarning):
            return train(task, recipe, n_networks=n_networks, seed=seed, jobs=request.jobs)

    groups = {task: trained(task) for task in (Streams(n_streams=n) for n in STREAM_COUNTS)}
    dissection = dissect(
        Streams(), groups[Streams()], n_controls=n_controls, seed=request.seed, jobs=request.jobs
    )
    items = [(task, network, request.seed) for task, group in groups.items() for network in group]
    table = pd.DataFrame(request.jobs(_sectors, items, label="Finding modules"))
    return Results(dissection, table, collapse_test(table, derive_rng(request.seed, "collapse")))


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
