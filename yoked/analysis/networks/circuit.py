"""The wiring of networks by the answer that units prefer, before and after training."""

from dataclasses import replace

import numpy as np
import pandas as pd

from yoked.analysis.dissection.activity import window_rates
from yoked.analysis.dissection.circuit import (
    KINDS,
    cluster_wiring,
    selectivity_clusters,
    tuning,
    within_and_across,
    within_index,
)
from yoked.core.jobs import JobMap, Record
from yoked.core.task import Task
from yoked.models.networks.examples import Pool
from yoked.models.networks.participants import Networks
from yoked.models.networks.recurrent.trained import TrainedRecurrentNetwork
from yoked.models.networks.training import train
from yoked.support.seeds import derive_rng

N_PROBE_TRIALS = 800


def circuit_table(task: Task, networks: Networks, *, seed: int, jobs: JobMap) -> pd.DataFrame:
    """Return the mean weight within and across each cluster of each network, and untrained too.

    `seed` is the one that the networks were trained with.
    """
    no_training = replace(networks[0].network, min_updates=0, max_updates=0)
    untrained = train(task, no_training, n_networks=len(networks), seed=seed)
    items = [(task, each, seed) for each in (*untrained, *networks)]
    records = jobs(_measure, items, label="Clustering units")
    return pd.DataFrame([row for record in records for row in record["rows"]])


def _measure(item: tuple[Task, TrainedRecurrentNetwork, int]) -> Record:
    task, trained, seed = item
    rng, n_clusters = derive_rng(seed, trained.number, "circuit"), len(task.choices)
    examples, answers = Pool.of(task, trained.network, rng).probe(N_PROBE_TRIALS, rng)
    [rates] = window_rates(trained.dynamics, examples.inputs, [slice(examples.onset, None)], rng)
    clusters = selectivity_clusters(tuning(rates, answers, n_clusters))
    wiring = cluster_wiring(trained.dynamics, clusters, n_clusters)
    (within, across), indices = within_and_across(wiring), within_index(wiring)
    rows = [
        {
            "network": trained.number,
            "stage": "trained" if trained.n_updates else "untrained",
            "cluster": choice,
            "n_units": np.sum(clusters == cluster),
            "kind": kind,
            "within": within[index, cluster],
            "across": across[index, cluster],
            "index": indices[index, cluster],
        }
        for cluster, choice in enumerate(task.choices)
        for index, kind in enumerate(KINDS)
    ]
    return {"rows": rows}
