"""Dissection: drawing trials, sweeping lesions, finding modules and training, against peers."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import yoked as yk
from benchmarks.measure import Failure, Row, each_of, median_seconds, peak_mb_of
from yoked.analysis.dissection import flow
from yoked.analysis.dissection.communities import find_modules
from yoked.analysis.dissection.networks import draw_probe
from yoked.core.dynamics import Dynamics
from yoked.experiments import Streams
from yoked.models import RateNetwork, ReluNetwork
from yoked.models.networks.adam import Batch, TrainingState
from yoked.models.networks.examples import Pool

TASK = Streams()
SWEPT = {
    "rectified, 100 units": ReluNetwork(),
    "rectified, 300 units": ReluNetwork(n_units=300, min_updates=300),
    "rate, 100 units": RateNetwork(dt=0.02, min_updates=200),
}


def rows() -> Iterator[Row | Failure]:
    return each_of(
        {
            "drawing trials": _trials,
            "lesion sweep": lambda: map(_sweep, SWEPT, SWEPT.values()),
            "signed modules": lambda: map(_modules, (60, 400)),
            "training the rectified network": lambda: [_training()],
        }
    )


def _trials() -> Iterator[Row]:
    # NeuroGym opens a window on import if it can find PsychoPy.
    sys.modules["psychopy"] = None  # type: ignore[assignment]
    from neurogym.envs.native.perceptualdecisionmaking import PerceptualDecisionMaking

    del sys.modules["psychopy"]
    peer, rng = PerceptualDecisionMaking(), np.random.default_rng(0)
    peer.seed(0)
    task = replace(TASK, fewest_training_samples=TASK.n_samples)  # as long as NeuroGym's

    def theirs(n_trials: int) -> np.ndarray:
        inputs, targets = np.empty((n_trials, 22, 3), np.float32), np.empty((n_trials, 22), int)
        for trial in range(n_trials):
            peer.new_trial()
            inputs[trial], targets[trial] = peer.ob, peer.gt
        return inputs

    pool = Pool.of(task, ReluNetwork(), rng)

    def from_nothing(n_trials: int) -> None:
        Pool.of(task, ReluNetwork(), rng).draw(n_trials, rng)

    ours, others = (x[:, 1:-1, 1:] for x in (pool.draw(4000, rng)[0].inputs, theirs(4000)))
    agreement = ", ".join(
        f"{name} {measure(ours):.3f} and {measure(others):.3f}"
        for name, measure in (("mean", np.mean), ("SD", np.std))
    )
    for work, n_trials, draw in (
        ("800 trials, as training draws them", 800, lambda n: pool.draw(n, rng)),
        ("32,000 trials, schedule included", 32_000, from_nothing),
    ):
        seconds = median_seconds(
            {"ours": partial(draw, n_trials), "peer": partial(theirs, n_trials)}
        )
        peak_mb = peak_mb_of(pool.draw, n_trials, rng)
        yield Row(work, "NeuroGym", seconds["peer"] / seconds["ours"], 10, agreement, peak_mb)


def _sweep(name: str, network: RateNetwork | ReluNetwork) -> Row:
    [member] = yk.train(TASK, network, seed=1)
    probe, dynamics = draw_probe(TASK, member), member.dynamics
    states = probe.states(dynamics, np.random.default_rng(0))
    plane = flow.Plane.of(states)
    given = (dynamics, plane, flow.grid_around(plane.project(states)), probe.held_input)
    gap = np.abs(flow.flow_distances(*given) - _loop_over_units(*given)).max()
    seconds = median_seconds(
        {"ours": partial(flow.flow_distances, *given), "peer": partial(_loop_over_units, *given)},
        n_rounds=7,
    )
    ratio, peak_mb = seconds["peer"] / seconds["ours"], peak_mb_of(flow.flow_distances, *given)
    work = f"lesion sweep, {name}"
    return Row(work, "a NumPy loop over units", ratio, 10, f"within {gap:.0e}", peak_mb)


def _loop_over_units(
    dynamics: Dynamics, plane: flow.Plane, grid: np.ndarray, held: np.ndarray
) -> np.ndarray:
    """One single-precision step of the whole grid for each lesion, all else worked out once."""
    leak, bias, floor = dynamics.leaky_form  # type: ignore[attr-defined]
    rates, sent = dynamics.rates(plane.lift(grid)), dynamics.recurrent_weights.T.copy()
    outside, axes = dynamics.input_weights @ held + bias, (plane.axes * leak).T.copy()
    floors = np.full_like(rates, floor)

    def moved() -> np.ndarray:
        drive = rates @ sent
        drive += outside
        return (np.maximum(drive, floors, out=drive) if floor == 0 else drive) @ axes

    intact, changes = moved(), []
    for weights in sent:
        kept, weights[:] = weights.copy(), 0
        changes.append(moved() - intact)
        weights[:] = kept
    return np.hypot(*np.moveaxis(changes, 2, 0))


def _modules(n_nodes: int) -> Row:
    import bct

    rng = np.random.default_rng(0)
    matrix = np.corrcoef(rng.normal(size=(n_nodes, 5)) @ rng.normal(size=(5, 200)))
    np.fill_diagonal(matrix, 0)
    found = {}

    def ours() -> None:
        found["ours"] = find_modules(matrix, np.random.default_rng(0)).modularity

    def theirs() -> None:
        found["peer"] = max(bct.modularity_louvain_und_sign(matrix, seed=s)[1] for s in range(10))

    seconds = median_seconds({"ours": ours, "peer": theirs})
    agreement = f"Q {found['ours']:.5f} and {found['peer']:.5f}"
    work = f"signed modules, {n_nodes} nodes, 10 starts"
    peak_mb = peak_mb_of(find_modules, matrix, rng)
    return Row(work, "bctpy", seconds["peer"] / seconds["ours"], 2, agreement, peak_mb)


def _training() -> Row:
    import torch

    network, rng = ReluNetwork(), np.random.default_rng(0)
    examples, _ = Pool.of(TASK, network, rng).draw(100 * network.batch_size, rng)
    batch = Batch(TrainingState(network.initial_weights(3, 2, rng)), examples, rng)
    batches = [
        torch.tensor(part).split(network.batch_size)
        for part in (examples.inputs, examples.targets, examples.mask)
    ]

    def theirs() -> None:
        recurrent = torch.nn.RNN(3, network.n_units, nonlinearity="relu", batch_first=True)
        readout = torch.nn.Linear(network.n_units, 3)
        parameters = [*recurrent.parameters(), *readout.parameters()]
        adam = torch.optim.Adam(parameters, network.learning_rate, fused=True)
        for inputs, targets, mask in zip(*batches, strict=True):
            adam.zero_grad()
            network.losses(readout(recurrent(inputs)[0]), targets, mask).mean().backward()
            torch.nn.utils.clip_grad_norm_(parameters, 1.0)
            adam.step()

    ours = partial(network.learn, [batch], batch_size=network.batch_size, rate=0.003)
    seconds = median_seconds({"ours": ours, "peer": theirs})
    work = "100 updates of the rectified network"
    ratio = seconds["peer"] / seconds["ours"]
    return Row(work, "torch.nn.RNN, fused Adam", ratio, 2, "timing only", peak_mb_of(ours))
