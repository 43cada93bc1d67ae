"""The compiled kernel, held equal to the torch definition."""

import hashlib
import inspect
import os
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from yoked.core.encoding import Encoding
from yoked.models import RateNetwork
from yoked.models.networks.adam import ADAM_BETAS, Batch, TrainingState
from yoked.models.networks.rate.dynamics import START_SD, draw_noise
from yoked.models.networks.rate.kernel import (
    circuit,
    lanes,
    many_trials,
    normal_noise,
    one_trial,
    sparse_product,
)
from yoked.models.networks.rate.kernel.lanes import whole_lanes
from yoked.models.networks.rate.kernel.normal_noise import fill_normal

torch = pytest.importorskip("torch")


def make_batch(network, n_trials, n_steps, n_inputs=3, n_outputs=2, seed=0):
    rng = np.random.default_rng(seed)
    weights = dict(network.initial_weights(n_inputs, n_outputs, rng))
    weights["output_weights"] *= 20
    weights["strengths"][::7] *= -1  # dead, and so without gradient
    inputs = rng.standard_normal((n_trials, n_steps, n_inputs), np.float32)
    targets, mask = rng.random((2, n_trials, n_steps, n_outputs), np.float32)
    examples = Encoding(inputs, targets, mask * (mask > 0.2), 0)
    return Batch(TrainingState(weights), examples, np.random.default_rng(5))


def kernel_noise(network, n_trials, n_steps):
    """The standard normal numbers that the kernel draws in a batch of `make_batch`."""
    keys, starts = draw_noise(np.random.default_rng(5), n_trials, network.n_units)
    noise = np.zeros((n_trials, n_steps, whole_lanes(network.n_units)), np.float32)
    for trial, key in zip(noise, keys, strict=True):
        fill_normal(trial.reshape(-1), key)
    steps = [starts[:, None] / START_SD, noise[..., : network.n_units]]
    return torch.tensor(np.concatenate(steps, axis=1), dtype=torch.float64)


def as_tensors(examples):
    return [torch.tensor(x).double() for x in (examples.inputs, examples.targets, examples.mask)]


def relative_error(found, expected):
    expected = expected.numpy(force=True)
    return np.abs(found - expected).max() / np.abs(expected).max()


@pytest.mark.parametrize(
    ("n_units", "batch_size", "n_steps", "loss", "p_connection"),
    [
        (3, 2, 1, "squared", 1.0),
        (16, 1, 30, "root", 0.5),
        (50, 32, 48, "squared", 0.2),
        (200, 1, 200, "root", 0.2),
        (333, 3, 60, "squared", 0.02),
        (1000, 1, 40, "root", 0.2),
        (3, 12, 1, "squared", 1.0),
        (37, 75, 11, "root", 0.05),
    ],
)
def test_gradients_match_float64_autograd(n_units, batch_size, n_steps, loss, p_connection):
    network = RateNetwork(n_units=n_units, dt=0.005, loss=loss, p_connection=p_connection)
    batch = make_batch(network, batch_size, n_steps)
    [(after, outputs)] = network.learn([batch], batch_size=batch_size, rate=0.0)
    assert_as_defined(network, batch, after, outputs)


def test_they_match_on_a_processor_with_no_shuffle():
    network = RateNetwork(n_units=48, dt=0.005)  # whole vectors anywhere, so the same noise
    batch = make_batch(network, 3, 25)
    script = """
import pickle, sys
from yoked.models.networks.rate.kernel.lanes import WINDOW
network, batch = pickle.load(sys.stdin.buffer)
pickle.dump((WINDOW, *network.learn([batch], batch_size=3, rate=0.0)[0]), sys.stdout.buffer)
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", script],
        input=pickle.dumps((network, batch)),
        env=os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""},
    )
    window, after, outputs = pickle.loads(printed)
    assert window == 1
    assert_as_defined(network, batch, after, outputs)


def assert_as_defined(network, batch, after, outputs):
    batch_size, n_steps = outputs.shape[:2]
    module = network.torch_module([batch.state.weights]).double()
    inputs, targets, mask = as_tensors(batch.examples)
    expected = module(inputs[None], kernel_noise(network, batch_size, n_steps)[None])[0]
    network.losses(expected, targets, mask).mean().backward()

    assert relative_error(outputs, expected) < 1e-4
    alive = torch.tensor(batch.state.weights["strengths"] > 0)
    for name, parameter in module.members[0].named_parameters():
        gradient = after.moments[name][0] / (1 - ADAM_BETAS[0])
        wanted = parameter.grad[alive] if name == "strengths" else parameter.grad
        assert relative_error(gradient, wanted) < 1e-4, name


@pytest.mark.parametrize("batch_size", [2, 40])
def test_a_run_of_updates_matches_torch_s_adam(batch_size):
    network = RateNetwork(n_units=40)
    batch = make_batch(network, 20 * batch_size, 20)
    [(after, _)] = network.learn([batch], batch_size=batch_size, rate=0.01)

    module = network.torch_module([batch.state.weights]).double()
    adam = torch.optim.Adam(module.parameters(), 0.01)
    parts = [*as_tensors(batch.examples), kernel_noise(network, 20 * batch_size, 20)]
    for inputs, targets, mask, noise in zip(*(x.split(batch_size) for x in parts), strict=True):
        adam.zero_grad()
        network.losses(module(inputs[None], noise[None])[0], targets, mask).mean().backward()
        adam.step()

    found = network.dynamics(after.weights)
    assert len(after.weights["strengths"]) < (batch.state.weights["strengths"] > 0).sum()
    assert relative_error(found.recurrent_weights, module.recurrent_weights()[0]) < 1e-4
    for name in ("time_logits", "output_weights", "output_bias"):
        assert relative_error(after.weights[name], module.stacked(name)[0]) < 1e-4


@pytest.mark.parametrize("engine", ["kernel", "torch"])
def test_dale_s_law_holds_after_every_update(engine):
    network = RateNetwork(n_units=30, engine=engine)
    state = make_batch(network, 1, 8).state
    first = connected = network.dynamics(state.weights).recurrent_weights != 0
    for update in range(60):
        batch = make_batch(network, 1, 8, seed=update)._replace(state=state)
        [(state, _)] = network.learn([batch], batch_size=1, rate=0.1)
        dynamics = network.dynamics(state.weights)
        weights = dynamics.recurrent_weights
        assert (weights[:, :24] >= 0).all()
        assert (weights[:, 24:] <= 0).all()
        assert not weights[~connected].any()
        assert ((dynamics.time_constants_s >= 0.02) & (dynamics.time_constants_s <= 0.125)).all()
        connected = weights != 0
    assert connected.sum() < 0.9 * first.sum(), "no weight was pushed across zero"


def test_stacked_networks_learn_as_they_would_alone():
    network = RateNetwork(n_units=20, engine="torch")
    batches = [make_batch(network, 12, 10, seed=seed) for seed in range(3)]
    together = network.learn(batches, batch_size=2, rate=0.01)
    [(alone, outputs)] = network.learn(
        [make_batch(network, 12, 10, seed=2)], batch_size=2, rate=0.01
    )
    np.testing.assert_allclose(together[2][1], outputs, atol=1e-5)
    np.testing.assert_allclose(
        together[2][0].weights["strengths"], alone.weights["strengths"], atol=1e-5
    )


def test_either_engine_continues_from_the_other_s_checkpoint():
    network = RateNetwork(n_units=20, unit_noise=0.0)
    batch = make_batch(network, 40, 30)
    [(state, _)] = network.learn([batch], batch_size=2, rate=0.01)
    ends = [
        replace(network, engine=engine).learn(
            [batch._replace(state=state)], batch_size=4, rate=0.01
        )[0][0]
        for engine in ("kernel", "torch")
    ]
    assert [end.n_updates for end in ends] == [30, 30]
    moves = [end.weights["time_logits"] - state.weights["time_logits"] for end in ends]
    assert np.abs(moves[0] - moves[1]).max() < 0.02 * np.abs(moves[0]).max()


def test_the_torch_module_makes_no_tensor_off_its_own_device():
    network = RateNetwork(n_units=8)
    module = network.torch_module([make_batch(network, 1, 1).state.weights] * 2).to("meta")
    outputs = module(torch.empty(2, 4, 5, 3, device="meta"), torch.empty(2, 4, 6, 8, device="meta"))
    outputs.sum().backward()
    assert outputs.shape == (2, 4, 5, 2)
    assert {parameter.grad.device.type for parameter in module.parameters()} == {"meta"}


def test_an_edit_to_what_the_kernel_inlines_reaches_numba_s_cache():
    source = "".join(map(inspect.getsource, (circuit, lanes, normal_noise, sparse_product)))
    digest = hashlib.sha256(source.encode()).hexdigest()[:12]
    assert digest == one_trial.INLINED_DIGEST == many_trials.INLINED_DIGEST


def test_the_noise_is_standard_normal_and_independent():
    draws = np.zeros((2, 1_000_000), np.float32)
    for key, row in enumerate(draws):
        fill_normal(row, np.uint64(key))
    first = draws[0].astype(float)
    assert stats.kstest(first, "norm").pvalue > 0.01
    assert np.mean(np.abs(draws) > 3.5) == pytest.approx(2 * stats.norm.sf(3.5), rel=0.12)
    halves = first.reshape(2, -1)
    for a, b in [draws, halves, halves**2, (first[1:], first[:-1]), (first[208:], first[:-208])]:
        assert abs(np.corrcoef(a, b)[0, 1]) < 0.005
