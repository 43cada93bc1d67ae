import importlib.util
from dataclasses import replace

import numpy as np
import pytest

import yoked as yk
from yoked.core.contracts.promises import short_session
from yoked.experiments import Counting, Orientation
from yoked.models import OwnNetwork
from yoked.models.networks import training
from yoked.study.cache import CachedJobs

torch = pytest.importorskip("torch")
nn = torch.nn
TASK = Orientation(n_trials=200)
QUICK = {"dt": 0.2, "n_updates": 100, "learning_rate": 0.03}


class Gru(nn.Module):
    options = {"batch_first": True}  # noqa: RUF012

    def __init__(self, n_inputs, n_outputs):
        super().__init__()
        self.gru = nn.GRU(n_inputs, 8, **self.options)
        self.readout = nn.LazyLinear(n_outputs)

    def forward(self, inputs):
        return self.finish(self.readout(self.gru(inputs)[0]))

    def finish(self, outputs):
        return outputs


class Busy(nn.Module):
    """Has all that makes training hard to resume: noise, running means, and weights left alone."""

    def __init__(self, n_inputs, n_outputs):
        super().__init__()
        self.frozen = nn.Sequential(nn.Linear(n_inputs, 9), nn.BatchNorm1d(9), nn.Dropout())
        self.frozen.requires_grad_(False)
        self.readout = nn.Sequential(nn.BatchNorm1d(9), nn.Dropout(0.1), nn.Linear(9, n_outputs))
        self.unused = nn.Parameter(torch.zeros(1))

    def forward(self, inputs):
        assert not any(part.training for part in self.frozen.modules())
        outputs = self.readout(self.frozen(inputs.cumsum(1).flatten(0, 1)))
        return (outputs + 0.01 * torch.randn_like(outputs)).unflatten(0, inputs.shape[:2])


def faulty(**members):
    return type("Faulty", (Gru,), members)


def altered(change):
    def init(self, n_inputs, n_outputs):
        Gru.__init__(self, n_inputs, n_outputs)
        change(self, n_outputs)

    return init


def frozen_whole(self, n_outputs):
    self.readout = nn.Linear(8, n_outputs)
    self.requires_grad_(False)


def silent_at_first(self, n_outputs):
    self.readout = nn.Linear(16, n_outputs)
    nn.init.zeros_(self.readout.weight)


def unseeded(self, n_outputs):
    self.gain = nn.Parameter(torch.tensor(np.random.default_rng().random()), requires_grad=False)


def remembering(self, outputs):
    self.n_calls = getattr(self, "n_calls", 0) + 1
    return outputs + self.n_calls


BOTH_WAYS = {"batch_first": True, "bidirectional": True}
FAULTS = {
    r"returned shape \(5, 2\).* here \(5, \d+, 2\)": faulty(finish=lambda _, x: x[:, -1]),
    "returned a tuple": faulty(finish=lambda _, x: (x, None)),
    r"returned shape \(\d+, 2\)": faulty(finish=lambda _, x: x.squeeze() if len(x) == 1 else x),
    "outputs that are NaN": faulty(finish=lambda _, x: (x - 100).log()),
    "no trainable weights": faulty(__init__=altered(frozen_whole)),
    "No gradient reaches": faulty(finish=lambda _, x: x.detach()),
    "gradient of 'faulty' is NaN": faulty(finish=lambda _, x: (x - x).sqrt()),
    "reads future steps": faulty(options=BOTH_WAYS, __init__=altered(silent_at_first)),
    "future steps": faulty(finish=lambda _, x: x - x.mean(1, keepdim=True)),
    "reads other trials.*batch_first=True": faulty(options={}),
    "other trials": faulty(finish=lambda _, x: x - x.mean(0)),
    "differently a second time": faulty(finish=remembering),
    "frozen weights .* not the same": faulty(__init__=altered(unseeded)),
    r"ZeroDivisionError.*test_own.py, line": faulty(finish=lambda _, x: 1 / 0),
    r"made as Faulty\(n_inputs=13, n_outputs=2\).*TypeError": faulty(__init__=lambda _: None),
    "without brackets": Gru(3, 2),
}


@pytest.mark.parametrize(("message", "module"), FAULTS.items(), ids=range(len(FAULTS)))
def test_each_fault_is_refused_before_training_with_its_own_message(message, module):
    with pytest.raises(yk.YokedError, match=message):
        yk.train(TASK, module)


def test_missing_torch_is_named_with_its_extra(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(yk.YokedError, match=r"needs torch.*'networks' extra"):
        yk.train(TASK, Gru)


def test_a_module_learns_the_task_and_to_use_a_prior():
    [network] = yk.train(TASK, OwnNetwork(Gru, **QUICK), seed=1)
    assert network.met_stop_rule
    trials = yk.simulate(TASK, network, n_participants=3, seed=1)
    assert set(trials["source"]) == {"gru"}
    assert (trials["choice"] == trials["answer"]).mean() > 0.7  # without a prior, at most 0.79
    assert trials["response_time"].gt(0.25).all()
    session = short_session(TASK)
    leads = [
        -np.diff(network.evidence(TASK, session, np.tile([x, -x], (len(session), 1)))[:, -1]).mean()
        for x in (-0.5, 0.5)
    ]
    assert leads[1] > leads[0] + 0.1


def test_a_module_that_cannot_learn_is_said_to_be_guessing():
    class Blind(Busy):
        def forward(self, inputs):
            return super().forward(0 * inputs)

    with pytest.warns(yk.YokedWarning, match="no better than guessing"):
        yk.train(TASK, OwnNetwork(Blind, **QUICK))


def test_frozen_weights_stay_as_made_and_out_of_checkpoints(tmp_path, monkeypatch):
    recipe = OwnNetwork(Busy, **QUICK | {"n_updates": 200})
    state = torch.get_rng_state()
    [whole] = yk.train(TASK, recipe)
    assert torch.equal(state, torch.get_rng_state())
    monkeypatch.setattr(training, "ROUNDS_A_STAGE", 1)
    [resumed] = yk.train(TASK, recipe, jobs=CachedJobs(tmp_path, yk.core.jobs.LocalJobs()))
    for name, array in whole.weights.items():
        np.testing.assert_array_equal(resumed.weights[name], array)
    checkpoints = list(tmp_path.glob("*.npz"))
    assert len(checkpoints) == 2
    for path in checkpoints:
        with np.load(path, allow_pickle=False) as stored:
            assert not [name for name in stored if "frozen." in name]
    module = whole.module()
    assert not module.frozen[1].running_mean.any()
    assert module.readout[0].running_mean.all()


def test_pictures_keep_their_shape_and_get_no_prior():
    class Looks(nn.Module):
        def __init__(self, n_inputs, n_outputs):
            super().__init__()
            self.readout = nn.Linear(n_inputs, n_outputs)

        def forward(self, inputs):
            assert inputs.shape[1:] == (2, 16, 16, 3)
            return self.readout(inputs.flatten(2))

    task = Counting(network_px=16)
    with pytest.warns(yk.YokedWarning, match="guessing"):
        [network] = yk.train(task, OwnNetwork(Looks, n_updates=100, batch_size=1))
    scenes = task.new_scenes("test", 7, np.random.default_rng(0))
    assert network.expectation == "none"
    assert network.evidence(task, scenes).shape == (7, 1, 10)
    with pytest.raises(yk.YokedError, match="trained on steps of shape"):
        network.evidence(replace(task, network_px=32), scenes)
