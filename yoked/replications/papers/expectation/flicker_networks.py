"""Networks on the people's task: some track a prior, and some are frozen after biased training."""

from dataclasses import dataclass, fields, replace
from typing import cast

import numpy as np
import pandas as pd

from yoked.analysis.behaviour.scores import score_trials
from yoked.analysis.simulation.participants import simulate
from yoked.core.jobs import Record
from yoked.core.model import Model
from yoked.experiments import Flicker
from yoked.models import RateNetwork
from yoked.models.networks.training import train_together
from yoked.replications.claims import Request
from yoked.support.seeds import derive_seed

NETWORK = RateNetwork(n_units=64, dt=0.02)
PRIOR_RATES = (0.003, 0.01, NETWORK.prior_rate, 0.2)
"""From a memory of about four blocks to one of five trials."""
CONTEXTS = ("expected", "neutral", "unexpected")
CONDITIONS = ["context", "expectation", "flicker_hz"]
COLUMNS = ["participant", *CONDITIONS, "accuracy"]


@dataclass(frozen=True)
class BiasedFlicker(Flicker):
    """The same task, with training in which horizontal is the likely target."""

    def training_schedule(self, rng: np.random.Generator) -> pd.DataFrame:
        trials = super().training_schedule(rng)
        is_horizontal = rng.random(len(trials)) < self.p_likely
        return trials.assign(
            answer=np.where(is_horizontal, *self.choices),
            target_deg=np.where(is_horizontal, 0, 90),
            p_horizontal=self.p_likely,
        )


@dataclass(frozen=True)
class NetworkTrials:
    """The scored trials of each group, in which a network is one participant."""

    tracking: dict[float, pd.DataFrame]
    """The same networks at each of the `PRIOR_RATES`."""
    without_prior: pd.DataFrame
    frozen: pd.DataFrame
    """Here `context` compares each block with the networks' training."""
    frozen_unbiased: pd.DataFrame


def run(request: Request, task: Flicker) -> NetworkTrials:
    """Train the networks, and run each through a whole session."""
    network, n_tracking, n_frozen = NETWORK, 12, 8
    if request.quick:
        network, n_tracking, n_frozen = replace(network, min_updates=200, max_updates=200), 2, 2
        task = replace(task, blocks="HHVN", n_block_trials=40, n_practice=0, n_staircase=0)
    seed, jobs = derive_seed(request.seed, "flicker"), request.jobs
    [tracking] = train_together([(task, network)], n_tracking, seed, jobs)
    biased_task = BiasedFlicker(**{each.name: getattr(task, each.name) for each in fields(task)})
    tasks = (biased_task, task)
    recipes = [(each, replace(network, expectation="none")) for each in tasks]
    frozen, frozen_unbiased = (
        _by_environment(sessions(request, each, list(group)))
        for each, group in zip(tasks, train_together(recipes, n_frozen, seed, jobs), strict=True)
    )
    return NetworkTrials(
        {
            rate: sessions(request, task, [replace(each, prior_rate=rate) for each in tracking])
            for rate in PRIOR_RATES
        },
        sessions(request, task, [replace(each, prior_gain=0.0) for each in tracking]),
        frozen,
        frozen_unbiased,
    )


def sessions(request: Request, task: Flicker, models: list[Model]) -> pd.DataFrame:
    """Return each model's scored trials. Every group meets the same schedules."""
    seed = derive_seed(request.seed, "flicker sessions")
    items = [(task, model, number, seed) for number, model in enumerate(models, 1)]
    records = request.jobs(_session, items, label="Running the flicker task")
    return pd.concat(map(pd.DataFrame, records), ignore_index=True)


def _session(item: tuple[Flicker, Model, int, int]) -> Record:
    task, model, number, seed = item
    scored = score_trials(task, simulate(task, model, seed=seed, first_number=number))
    return {name: scored[name].tolist() for name in (*COLUMNS, "p_horizontal")}


def _by_environment(trials: pd.DataFrame) -> pd.DataFrame:
    lean = cast("pd.Series", np.sign(trials["p_horizontal"] - 0.5))
    return trials.assign(context=lean.map(dict(zip((1, 0, -1), CONTEXTS, strict=True))))
