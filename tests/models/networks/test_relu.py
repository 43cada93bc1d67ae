from dataclasses import replace

import numpy as np
import pytest

import yoked as yk
from yoked.experiments import Orientation, SixStimuli, Streams
from yoked.models import Psychometric, ReluDynamics, ReluNetwork
from yoked.models.networks.adam import Batch, TrainingState
from yoked.models.networks.examples import Pool


@pytest.mark.parametrize(("task", "dt"), [(Streams(n_streams=3), 0.1), (SixStimuli(), 0.025)])
def test_numpy_learns_as_the_torch_definition_does(task, dt):
    pytest.importorskip("torch")
    network, rng = ReluNetwork(n_units=12, dt=dt), np.random.default_rng(0)
    examples, _ = Pool.of(task, network, rng).draw(24, rng)
    sizes = examples.inputs.shape[2], examples.targets.shape[2]
    weights = network.initial_weights(*sizes, rng)
    # Loud enough for some gradients to be clipped.
    start = TrainingState({**weights, "output_weights": 8 * weights["output_weights"]})
    results = []
    for engine in ("kernel", "torch"):
        state = start
        for _ in range(2):
            [(state, outputs)] = replace(network, engine=engine).learn(
                [Batch(state, examples, rng)], batch_size=8, rate=0.01
            )
        results.append((state, outputs))
    (ours, our_outputs), (theirs, their_outputs) = results
    assert ours.n_updates == theirs.n_updates == 6
    assert np.allclose(our_outputs, their_outputs, atol=1e-4)
    for name in network.trained:
        assert not np.allclose(ours.weights[name], start.weights[name], atol=1e-3)
        assert np.allclose(ours.weights[name], theirs.weights[name], atol=1e-4)
        assert np.allclose(ours.moments[name], theirs.moments[name], atol=1e-5)
    first = network.learn([Batch(start, examples, rng)], batch_size=24, rate=0.01)[0][1]
    assert np.allclose(
        network.dynamics(start.weights).run(examples.inputs).outputs, first, atol=1e-5
    )


@pytest.fixture(scope="module")
def streams():
    """A trained network, some participants, and their twins."""
    task = Streams()
    networks = yk.train(task, ReluNetwork(), seed=1)
    people = yk.simulate(task, Psychometric(spread=0.25).for_task(task), n_participants=8, seed=3)
    return networks, people, yk.replay(task, networks, people, seed=4)


def test_it_learns_the_streams_and_is_a_twin(streams):
    networks, people, twins = streams
    alone = yk.simulate(Streams(), networks, seed=2).query("coherence > 0.1")
    assert (alone["choice"] == alone["answer"]).mean() > 0.97
    assert set(twins["source"]) == {"relu-network"}
    assert twins["stimulus_seed"].equals(people["stimulus_seed"])


def test_its_twins_are_as_accurate_as_their_people(streams):
    people, twins = ((table["choice"] == table["answer"]).mean() for table in streams[1:])
    assert twins == pytest.approx(people, abs=0.04)
    strongest = streams[2].query("coherence > 0.5")
    assert (strongest["choice"] == strongest["answer"]).mean() > 0.85


@pytest.mark.parametrize("expectation", ["tracked", "learning"])
def test_it_does_other_tasks_with_either_kind_of_expectation(expectation):
    network = ReluNetwork(n_units=16, min_updates=300, expectation=expectation)
    trials = yk.simulate(Orientation(), yk.train(Orientation(), network, seed=1))
    assert (trials["choice"] == trials["answer"]).mean() > 0.68
    assert trials["response_time"].between(0.3, 0.76).all()


def test_a_study_chooses_it_and_refuses_settings_meant_for_the_other_family(tmp_path):
    chosen = {"model": "relu-network", "relu": {"n_units": 20}}
    study = yk.init(tmp_path / "a", task="streams", networks=chosen)
    assert study.settings.networks.network == ReluNetwork(n_units=20)
    with pytest.raises(
        yk.YokedError, match=r"n_units is changed for 'rate-network'.*networks.relu"
    ):
        yk.init(tmp_path / "b", task="streams", networks=chosen | {"n_units": 50})


def test_weights_of_the_wrong_shape_are_named():
    weights = ReluNetwork(n_units=4).initial_weights(3, 2, np.random.default_rng(0))
    weights = {**weights, "output_weights": weights["output_weights"].T}
    with pytest.raises(yk.YokedError, match=r"output_weights must have shape \(3, 4\)"):
        ReluDynamics(dt=0.1, time_constant_s=0.1, **weights)
