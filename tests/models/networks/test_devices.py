"""The device setting, and what Apple's MPS needs, as far as a CPU can show it."""

from dataclasses import replace

import numpy as np
import pytest

import yoked as yk
from yoked.experiments import Counting, Orientation
from yoked.models import FeedbackNetwork, OwnNetwork, RateNetwork, ReluNetwork
from yoked.models.networks.adam import TrainingState
from yoked.models.networks.devices import torch_device

torch = pytest.importorskip("torch")

from yoked.models.networks.feedback import areas, modules, plain  # noqa: E402
from yoked.models.networks.feedback.optimiser import Optimiser  # noqa: E402

PICTURES = Counting(network_px=16)


class Linear(torch.nn.Linear):
    def __init__(self, n_inputs, n_outputs):
        super().__init__(n_inputs, n_outputs)


def pretend(monkeypatch, kind, count):
    def current(check_available=False):
        return torch.device(kind) if kind and (count or not check_available) else None

    monkeypatch.setattr(torch.accelerator, "current_accelerator", current)
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: count > 0)
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: count)


@pytest.fixture
def no_foreach(monkeypatch):
    monkeypatch.setattr(torch.nn.utils.clip_grad, "_device_has_foreach_support", lambda _: False)
    monkeypatch.setattr(torch.nn.utils.clip_grad, "_has_foreach_support", lambda *_: False)


@pytest.mark.parametrize(
    ("kind", "count", "name", "cause"),
    [
        ("mps", 1, "cuda", "built without cuda"),
        ("cuda", 0, "cuda", "no working driver"),
        ("cuda", 2, "cuda:2", "the last GPU here is 'cuda:1'"),
    ],
)
def test_an_absent_device_is_refused_with_the_cause(monkeypatch, kind, count, name, cause):
    pretend(monkeypatch, kind, count)
    with pytest.raises(yk.YokedError, match=cause):
        torch_device(name)
    assert torch_device("auto").type == (kind if count else "cpu")


@pytest.mark.parametrize(
    ("task", "network"),
    [
        (Orientation(), RateNetwork(engine="torch", n_units=4, dt=0.02, device="mps")),
        (Orientation(), ReluNetwork(engine="torch", n_units=4, device="mps")),
        (Orientation(), OwnNetwork(Linear, device="mps")),
        (PICTURES, FeedbackNetwork(device="mps")),
    ],
)
def test_every_family_heeds_the_setting(monkeypatch, task, network):
    pretend(monkeypatch, None, 0)
    with pytest.raises(yk.YokedError, match=r"^device is 'mps', but"):
        yk.train(task, network)
    with pytest.raises(yk.YokedError, match="device must be"):
        replace(network, device="gpu")


def test_the_kernel_refuses_a_gpu():
    with pytest.raises(yk.YokedError, match="needs engine = 'torch'"):
        RateNetwork(device="cuda")


@pytest.mark.usefixtures("no_foreach")
def test_a_users_network_trains_where_torch_has_no_foreach():
    network = OwnNetwork(Linear, dt=0.2, n_updates=100, batch_size=2, device="cpu")
    trainer = network.trainer_type()(Orientation(), network, 0)
    [start] = trainer.initial_weights(range(1))
    [state], _ = trainer.train_round([TrainingState(start)], [np.random.default_rng(0)])
    assert (state.weights["bias"] != start["bias"]).all()


@pytest.mark.usefixtures("no_foreach")
@pytest.mark.parametrize("variant", ["modulated", "unmodulated", "feedforward"])
def test_the_path_for_mps_learns_alike_from_plain_single_precision_tensors(monkeypatch, variant):
    recipe = FeedbackNetwork(variant=variant)
    trials = PICTURES.new_scenes("training", 6, np.random.default_rng(0))

    def losses():
        batch = modules.encode(PICTURES, trials, 1, np.random.default_rng(0))
        optimiser = Optimiser(recipe, modules.build(recipe, PICTURES, batch), TrainingState({}))
        return [optimiser.update(batch, torch.tensor(trials.answer_index))[0] for _ in range(3)]

    class AsMpsNeeds(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function is torch.conv2d:
                assert all(each.is_contiguous() for each in args[:2])
            result = function(*args, **kwargs or {})
            assert not isinstance(result, torch.Tensor) or result.dtype != torch.float64
            return result

    usual, on_mps = losses(), areas.layout(torch.device("mps"))
    for module in (areas, modules, plain):
        monkeypatch.setattr(module, "layout", lambda device: on_mps)
    with AsMpsNeeds():
        assert losses() == pytest.approx(usual, rel=1e-3)
