"""The wiring of a study's networks by the answer that units prefer, before and after training."""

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
from yoked.core.jobs import Record
from yoked.core.task import Task
from yoked.models.networks.examples import Pool
from yoked.models.networks.participants import Networks, TrainedNetwork
from yoked.models.networks.training import train
from yoked.steps.train import training_seed
from yoked.study.cohort import Cohort
from yoked.support.seeds import derive_rng

N_PROBE_TRIALS = 800


def study_circuit(cohort: Cohort, networks: Networks) -> pd.DataFrame:
    """Return the mean weight within and across each cluster of each network, and untrained too."""
    task, seed = cohort.task, training_seed(cohort.study)
    blank = replace(networks[0].network, min_updates=0, max_updates=0)
    members = [*train(task, blank, n_networks=len(networks), seed=seed), *networks]
    items = [(task, member, seed) for member in members]
    records = cohort.jobs(_measure, items, label="Clustering units")
    return pd.DataFrame([row for record in records for row in record["rows"]])


def _measure(item: tuple[Task, TrainedNetwork, int]) -> Record:
    task, member, seed = item
    rng, n_clusters = derive_rng(seed, member.number, "circuit"), len(task.choices)
    examples, answers = Pool.of(task, member.network, rng).probe(N_PROBE_TRIALS, rng)
    [rates] = window_rates(member.dynamics, examples.inputs, [slice(examples.onset, None)], rng)
    clusters = selectivity_clusters(tuning(rates, answers, n_clusters))
    wiring = cluster_wiring(member.dynamics, clusters, n_clusters)
    (within, across), indices = within_and_across(wiring), within_index(wiring)
    rows = [
        {
            "network": member.number,
            "stage": "trained" if member.n_updates else "untrained",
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
