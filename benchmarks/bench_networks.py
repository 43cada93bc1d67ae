"""Training rate networks: the compiled kernel against torch autograd and nn4n.

Every contender starts from the same weights and makes the same updates on the same trials: noise,
forward, backward and Adam. An untrained network is the kernel's worst case, since training only
thins the connections. Compiling is not timed.
"""

import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from benchmarks.measure import Failure, Row, each_of, median_seconds, peak_mb_of, run_python
from yoked.core.task import Task
from yoked.experiments import Flicker, SixStimuli
from yoked.models.networks.adam import Batch, TrainingState
from yoked.models.networks.examples import Pool
from yoked.models.networks.rate.dynamics import START_SD
from yoked.models.networks.rate.family import RateNetwork
from yoked.models.networks.training import train
from yoked.replications.papers.expectation.recipe import PAPER_NETWORK


class Case(NamedTuple):
    work: str
    task: Task
    network: RateNetwork
    n_updates: int
    n_stacked: int
    n_earlier_updates: int = 0
    targets: tuple[float | None, ...] = (None, None, None)


CASES = [
    Case("six stimuli, 200 units, batch 1", SixStimuli(), PAPER_NETWORK, 60, 30, 0, (20, 20, 6)),
    Case("the same, halfway trained", SixStimuli(), PAPER_NETWORK, 60, 30, 2500, (20, 20, 6)),
    Case("50 units", SixStimuli(), replace(PAPER_NETWORK, n_units=50), 60, 30),
    Case("1,000 units", SixStimuli(), replace(PAPER_NETWORK, n_units=1000), 6, 3),
    Case("flicker, 100 units, batch 32", Flicker(), RateNetwork(), 24, 4, 0, (8, None, None)),
]


def rows() -> Iterator[Row | Failure]:
    torch.set_num_threads(1)
    if not find_spec("nn4n"):
        yield Failure("training against nn4n", "nn4n is not installed")
    yield from each_of({case.work: partial(_rows, case) for case in CASES})
    yield from each_of({"no shuffle": _without_shuffle, "ten times the networks": _scaling})


def _without_shuffle() -> Iterator[Row]:
    """Compile for the plainest processor of this kind. The peer keeps all of this one's speed."""
    with tempfile.TemporaryDirectory() as folder:
        path, root = Path(folder, "rows.tsv"), Path(__file__).parent.parent
        script = f"from benchmarks.bench_networks import write_ratios; write_ratios({str(path)!r})"
        cost = run_python(root, "-c", script, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="")
        lines = [line.split("\t") for line in path.read_text().splitlines()]
    for (work, ratio, agreement), target in zip(lines, (8, None), strict=True):
        measured = float(ratio), target, agreement, cost.peak_mb
        yield Row(f"no shuffle: {work}", "plain torch autograd", *measured, peak_has_peers=True)


def write_ratios(path: str) -> None:
    """Time the first case and the last against plain autograd alone."""
    torch.set_num_threads(1)
    lines = []
    for case in (CASES[0], CASES[-1]):
        network, batch = case.network, _batch(case)
        agreement = _agreement(network, batch)
        contenders = {
            "kernel": partial(_yoked, network, [batch], "kernel"),
            "plain": partial(_plain_autograd, network, batch),
        }
        seconds = median_seconds(contenders, n_rounds=5)
        lines.append(f"{case.work}\t{seconds['plain'] / seconds['kernel']}\t{agreement}")
    Path(path).write_text("\n".join(lines))


def _scaling() -> Iterator[Row]:
    """The whole of `train`, with drawing trials and checking the stop rule."""
    network = RateNetwork(min_updates=100, max_updates=100, stop_accuracy=0.0)
    one, ten = (partial(train, Flicker(), network, n_networks=n) for n in (1, 10))
    np.testing.assert_equal(one()[0].weights, ten()[0].weights)
    seconds = median_seconds({"one": lambda: [one() for _ in range(10)], "ten": ten})
    ratio, agreement = seconds["one"] / seconds["ten"], "the first has the same weights"
    yield Row("ten flicker networks", "one, ten times", ratio, 1, agreement, peak_mb_of(ten))


def _batch(case: Case) -> Batch:
    _, task, network, n_updates, _, n_earlier, _ = case
    rng = np.random.default_rng(0)
    examples, _ = Pool.of(task, network, rng).draw(n_updates * network.batch_size, rng)
    fixed = {"min_updates": n_earlier, "max_updates": n_earlier}
    [start] = train(task, replace(network, stop_accuracy=0.0, stop_loss=None, **fixed))
    return Batch(TrainingState(start.weights), examples, rng)


def _rows(case: Case) -> Iterator[Row]:
    work, _, network, n_updates, n_stacked, _, targets = case
    batch = _batch(case)
    examples = batch.examples
    # Stacked, the same number of updates is shared out, so that the benchmark stays short.
    n_each = max(n_updates // n_stacked, 4)
    shared_out = [_first(batch, n_each * network.batch_size)] * n_stacked
    kernel = partial(
        network.learn, [batch], batch_size=network.batch_size, rate=network.learning_rate
    )
    contenders = {
        "kernel": kernel,
        "plain": partial(_plain_autograd, network, batch),
        "stacked": partial(_yoked, network, shared_out, "torch"),
        "products": partial(_dense_products, network, batch),
    }
    if find_spec("nn4n"):
        contenders["nn4n"] = partial(_nn4n, network, batch)
    agreement, peak_mb = _agreement(network, batch), peak_mb_of(kernel)
    seconds = median_seconds(contenders, n_rounds=5)
    seconds["stacked"] *= n_updates / (n_each * n_stacked)
    n_flops = 6 * len(batch.state.weights["strengths"]) * examples.inputs[..., 0].size
    share = n_flops / seconds["kernel"] / _peak_flops()
    pace = (
        f"{1e3 * seconds['kernel'] / len(examples.inputs):.3f} ms a trial; the non-zero weights' "
        f"arithmetic runs at {share:.0%} of BLAS's peak"
    )
    peers = [
        ("plain", "plain torch autograd", agreement),
        ("nn4n", "nn4n (fixed time constants)", "another model: timing only"),
        ("stacked", f"autograd over {n_stacked} stacked", "the definition; held equal by tests"),
        ("products", "the dense matrix products alone", pace),
    ]
    for (name, peer, note), target in zip(peers, (*targets, None), strict=True):
        if name in seconds:
            yield Row(work, peer, seconds[name] / seconds["kernel"], target, note, peak_mb)


def _first(batch: Batch, n_trials: int) -> Batch:
    parts = {p: getattr(batch.examples, p)[:n_trials] for p in ("inputs", "targets", "mask")}
    return batch._replace(examples=replace(batch.examples, **parts))


def _yoked(network: RateNetwork, batches: list[Batch], engine: str) -> np.ndarray:
    learn = replace(network, engine=engine).learn
    return learn(batches, batch_size=network.batch_size, rate=network.learning_rate)[0][1]


def _batches(network: RateNetwork, batch: Batch) -> Iterator[tuple[torch.Tensor, ...]]:
    parts = (batch.examples.inputs, batch.examples.targets, batch.examples.mask)
    return zip(*(torch.from_numpy(part).split(network.batch_size) for part in parts), strict=True)


def _plain_autograd(network: RateNetwork, batch: Batch) -> np.ndarray:
    """As a careful torch user would write it: four fused operations a step, the rest hoisted."""
    weights, n = batch.state.weights, network.n_units
    dense = np.zeros((n, n), np.float32)
    dense[*weights["connections"]] = weights["strengths"]
    arrays = (dense, weights["time_logits"], weights["output_weights"], weights["output_bias"])
    w, g, readout, bias = trained = [torch.tensor(x, requires_grad=True) for x in arrays]
    adam = torch.optim.Adam(trained, network.learning_rate, fused=True)
    signs, input_weights = torch.tensor(network.signs), torch.tensor(weights["input_weights"])
    (shortest, longest), outputs = network.tau_steps, []
    for inputs, targets, mask in _batches(network, batch):
        recurrent, leak = (w.relu() * signs).T, 1 / (shortest + (longest - shortest) * g.sigmoid())
        drives = inputs.transpose(0, 1) @ input_weights.T
        state = START_SD * torch.randn(drives.shape[1:])
        rates = [state.sigmoid()]
        for drive, kick in zip(drives, network.noise_sd * torch.randn(drives.shape), strict=True):
            state = torch.lerp(state, torch.addmm(drive, rates[-1], recurrent), leak) + kick
            rates.append(state.sigmoid())
        outputs.append(torch.stack(rates[1:], 1) @ readout.T + bias)
        adam.zero_grad()
        network.losses(outputs[-1], targets, mask).mean().backward()
        adam.step()
    return torch.cat(outputs).numpy(force=True)


def _nn4n(network: RateNetwork, batch: Batch) -> None:
    from nn4n.model import CTRNN

    weights, n = batch.state.weights, network.n_units
    recurrent = network.dynamics(weights).recurrent_weights
    with warnings.catch_warnings(action="ignore"):
        model = CTRNN(
            dims=[weights["input_weights"].shape[1], n, len(weights["output_bias"])],
            activation="sigmoid",
            dt=network.dt,
            tau=float(np.mean(network.tau_s)),
            preact_noise=network.noise_sd,
            sparsity_masks=[None, (recurrent.T != 0).astype(np.float32), None],
            ei_masks=[None, np.tile(network.signs[:, None], n), None],
        )
    model.train()
    adam = torch.optim.Adam(model.parameters(), network.learning_rate, fused=True)
    for inputs, targets, mask in _batches(network, batch):
        outputs, _ = model(inputs.transpose(0, 1))
        adam.zero_grad()
        network.losses(outputs.transpose(0, 1), targets, mask).mean().backward()
        adam.step()


def _dense_products(network: RateNetwork, batch: Batch) -> None:
    """What any dense method must do, through BLAS: two products a step and one for the gradient."""
    n_trials, n_steps = batch.examples.inputs.shape[:2]
    weights = np.ones((network.n_units,) * 2, np.float32)
    rates = np.ones((2 * n_steps, network.batch_size, network.n_units), np.float32)
    flat, out = rates[:n_steps].reshape(-1, network.n_units), np.empty_like(rates)
    other, gradient = flat.copy(), weights.copy()
    for _ in range(n_trials // network.batch_size):
        np.matmul(rates, weights, out=out)  # one call of BLAS for each step, from C
        np.matmul(flat.T, other, out=gradient)


def _peak_flops() -> float:
    square = np.ones((1000, 1000), np.float32)
    return 2e9 / median_seconds({"product": lambda: square @ square})["product"]


def _agreement(network: RateNetwork, batch: Batch) -> str:
    """Compare the outputs over three updates, from the same start and with no noise to differ."""
    quiet, short = replace(network, unit_noise=0.0), _first(batch, 3 * network.batch_size)
    ours, theirs = _yoked(quiet, [short], "kernel"), _plain_autograd(quiet, short)
    _yoked(quiet, [short], "torch")  # so that no contender is timed cold
    return f"outputs over 3 updates within {np.abs(ours - theirs).max() / theirs.std():.0e} SD"
