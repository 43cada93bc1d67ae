"""Training the six-stimulus networks and their controls, and measuring each one."""

import warnings
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from yoked.analysis.dissection.activity import window_rates
from yoked.analysis.dissection.circuit import cluster_wiring, selectivity_clusters, tuning
from yoked.core.encoding import Encoding
from yoked.core.jobs import Record
from yoked.core.trials import Trials
from yoked.experiments import SixStimuli
from yoked.experiments.six_stimuli import N_STIMULI, SAMPLE_S
from yoked.models.networks.participants import Networks
from yoked.models.networks.rate.family import RateNetwork
from yoked.models.networks.recurrent.trained import TrainedRecurrentNetwork
from yoked.models.networks.training import train
from yoked.replications.claims import Request
from yoked.replications.papers.expectation.recipe import OFFSETS, PAPER_NETWORK, TWO_FREQUENT
from yoked.stats.permutation import Array
from yoked.support.errors import YokedWarning
from yoked.support.seeds import derive_rng, derive_seed

P_GO = {"expected": 0.8, "neutral": 1 / 6, "unexpected": 0.04}
"""The first stimulus's share in each test environment. The last is ours."""
SCORINGS = ("strict", "midpoint")
_TEST_STIMULI = np.repeat(np.arange(N_STIMULI), (320, 96, 96, 96, 96, 96))


@dataclass(frozen=True)
class Group:
    """Networks that were trained alike, and what was measured in each."""

    task: SixStimuli
    networks: Networks
    records: list[Record]

    def __getitem__(self, name: str) -> NDArray[Any]:
        return np.array([record[name] for record in self.records])

    def rates_correct(self, scoring: str = "strict", offset: float | None = None) -> Array:
        """Return each network's hit and correct-rejection rate, by default at its own offset."""
        return self["correct"][
            :, OFFSETS.index(offset or self.task.offset), SCORINGS.index(scoring)
        ]

    def accuracy(self, scoring: str = "strict", offset: float | None = None) -> Array:
        """Return the percentage correct, of shape (networks, environments)."""
        return in_environments(self.rates_correct(scoring, offset))


@dataclass(frozen=True)
class Results:
    """All the groups. A network has the same starting weights in each."""

    trained: dict[float, Group]
    untrained: dict[float, Group]
    two_frequent: Group


def in_environments(hits_and_rejections: Array) -> Array:
    """Return the percentage correct in each environment; frozen weights make it a weighted sum."""
    p_go = np.array(list(P_GO.values()))
    return 100 * hits_and_rejections @ np.array([p_go, 1 - p_go])


@cache
def ideal_observer(task: SixStimuli, *, n_trials: int = 100_000) -> Array:
    """Return the hit and correct-rejection rate of a Bayesian who knows the task's prior."""
    separation = task.offset * np.sqrt(task.stimulus_s / SAMPLE_S)
    noise = np.random.default_rng(0).standard_normal((n_trials, N_STIMULI))
    p_go = []
    for stimulus in np.eye(N_STIMULI):
        log_posterior = separation * (noise + separation * stimulus) + np.log(task.p_stimuli)
        p_go.append(np.mean(log_posterior[:, 0] > logsumexp(log_posterior[:, 1:], axis=1)))
    return np.array([p_go[0], 1 - np.mean(p_go[1:])])


def run(request: Request) -> Results:
    """Train and measure 15 networks at each offset, and the controls."""
    n_networks, n_controls = (2, 2) if request.quick else (15, 8)
    network = PAPER_NETWORK
    if request.quick:
        network = replace(network, min_updates=2000, max_updates=2000)

    def group(task: SixStimuli, kind: RateNetwork, n: int) -> Group:
        seed = derive_seed(request.seed, "six stimuli")
        with warnings.catch_warnings(action="ignore", category=YokedWarning):  # the report says it
            networks = train(task, kind, n_networks=n, seed=seed, jobs=request.jobs)
        items = [(task, network, seed) for network in networks]
        return Group(task, networks, request.jobs(_examine, items, label="Testing networks"))

    trained, untrained = (
        {offset: group(SixStimuli(offset=offset), kind, n_networks) for offset in OFFSETS}
        for kind in (network, replace(network, min_updates=0, max_updates=0))
    )
    fixed_length = replace(network, max_updates=network.min_updates)
    return Results(trained, untrained, group(TWO_FREQUENT, fixed_length, n_controls))


def _examine(item: tuple[SixStimuli, TrainedRecurrentNetwork, int]) -> Record:
    task, network, seed = item
    rng, dynamics = derive_rng(seed, network.number, task.offset, "test"), network.dynamics
    is_go = _TEST_STIMULI == 0

    def encoded(offset: float) -> Encoding:
        columns = {"stimulus": _TEST_STIMULI + 1, "offset": np.full(len(is_go), offset)}
        return network.encode(task, Trials(columns, task.choices), rng)

    record: Record = {"correct": np.zeros((len(OFFSETS), len(SCORINGS), 2))}
    for index, offset in enumerate(OFFSETS):
        examples = encoded(offset)
        outputs = dynamics.run(examples.inputs, rng).outputs
        choices, _ = task.decode(outputs[:, examples.response_step :], dt=dynamics.dt, threshold=0)
        scored = (examples.strictly_met(outputs), (choices == 0) == is_go)
        record["correct"][index] = [[right[is_go].mean(), right[~is_go].mean()] for right in scored]
        if offset == task.offset:
            record["example_input"] = examples.inputs[0, :, 0]
            record["example_outputs"] = outputs[[*range(10), *range(-10, 0)], :, 0]

    onset, end = examples.onset, examples.response_step
    windows = [slice(onset), slice(onset, end), slice(onset, None)]
    before, during, from_onset = window_rates(dynamics, encoded(task.offset).inputs, windows, rng)
    clusters, late_clusters = (
        selectivity_clusters(tuning(rates, _TEST_STIMULI, N_STIMULI))
        for rates in (during, from_onset)
    )
    baseline, is_first = before.mean(axis=0), clusters == 0
    return record | {
        "sizes": np.bincount(clusters, minlength=N_STIMULI),
        "wiring": cluster_wiring(dynamics, clusters, N_STIMULI),
        "late_wiring": cluster_wiring(dynamics, late_clusters, N_STIMULI),
        "baseline_excess": float(baseline[is_first].mean() - baseline[~is_first].mean()),
        "density": float(np.mean(dynamics.recurrent_weights != 0)),
    }
