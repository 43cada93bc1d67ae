import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.core.dynamics import Dynamics
from yoked.experiments import Flicker, Orientation, Tones
from yoked.models import RateNetwork

DEMO = RateNetwork(n_units=64, dt=0.02)
TASK = Orientation()


@pytest.fixture(scope="module")
def networks():
    return yk.train(TASK, DEMO, n_networks=2, seed=1)


def by(trials, column, measure="correct"):
    main = trials[trials["phase"] == "main"].assign(correct=lambda t: t["choice"] == t["answer"])
    if measure == "response_time":
        main = main[main["correct"]]
    return main.groupby(column)[measure].mean()


def session_of(table):
    return yk.Trials.from_table(TASK.prepare(table), TASK.choices)


def test_on_flicker_they_favour_likely_targets_and_the_faster_rate():
    trials = yk.simulate(Flicker(), yk.train(Flicker(), DEMO, n_networks=2, seed=1), seed=2)
    accuracy, times = by(trials, "expectation"), by(trials, "expectation", "response_time")
    assert accuracy["likely"] > accuracy["neutral"] > accuracy["rare"]
    assert times["likely"] < times["rare"]
    slow, fast = by(trials, "flicker_hz")
    assert fast > slow + 0.02
    assert by(trials, "context")["neutral"] == pytest.approx(0.79, abs=0.07), (
        "the staircase's level"
    )


@pytest.mark.parametrize(
    ("expectation", "least", "most"),
    [("tracked", 0.15, 1), ("learning", 0.1, 1), ("none", -0.04, 0.04)],
)
def test_expectation_needs_something_that_carries_history(expectation, least, most):
    [network] = yk.train(Tones(), replace(DEMO, expectation=expectation), seed=1)
    before = {name: array.copy() for name, array in network.weights.items()}
    accuracy = by(yk.simulate(Tones(), network, n_participants=4, seed=2), "expectation")
    assert least < accuracy["likely"] - accuracy["rare"] < most
    for name, array in before.items():
        np.testing.assert_array_equal(network.weights[name], array)


@pytest.mark.parametrize("expectation", ["tracked", "learning"])
def test_a_response_reads_neither_its_own_answer_nor_later_ones(expectation):
    [network] = yk.train(TASK, replace(DEMO, n_units=24, expectation=expectation), seed=1)
    trials = session_of(yk.draw_schedule(TASK, seed=1, participant="p")).unanswered()
    changed = trials.with_columns(
        answer=np.where(np.arange(len(trials)) < 300, trials["answer"], "A")
    )
    first, second = (network.respond(TASK, t, np.random.default_rng(0)) for t in (trials, changed))
    np.testing.assert_array_equal(np.array(first)[:, :301], np.array(second)[:, :301])
    assert (second.choice_index[301:] == 0).mean() > (first.choice_index[301:] == 0).mean() + 0.1


def test_twins_of_real_people_are_as_accurate_as_their_people(networks, real_data):
    table = pd.read_csv(real_data / "behaviour" / "norton2019_changing_priors.csv")
    people = table.query("task == 'covert'").rename(
        columns={"response": "choice", "category": "answer"}
    )
    twins = yk.replay(TASK, networks, people, seed=1)
    theirs, ours = (
        (t["choice"] == t["answer"]).groupby(t["participant"]).mean() for t in (people, twins)
    )
    assert len(twins) == 2 * len(people)
    assert (theirs - ours).abs().max() < 0.035
    assert abs(theirs.mean() - ours.mean()) < 0.01


def test_a_table_with_the_stimuli_alone_can_be_replayed(networks):
    columns = ["participant", "trial", "stimulus_deg", "mean_a_deg", "mean_b_deg"]
    table = yk.draw_schedule(TASK, seed=1, participant="p")[columns]
    choices = np.where(table["stimulus_deg"] > 0, "B", "A")
    twins = yk.replay(TASK, networks, table.assign(choice=choices), seed=1)
    assert ((twins["choice"] == "B") == (twins["stimulus_deg"] > 0)).mean() > 0.75


def test_a_network_refuses_another_task(networks):
    with pytest.raises(yk.YokedError, match="trained on 'orientation', not 'tones'"):
        yk.simulate(Tones(), networks)


def test_running_a_network_does_not_change_how_it_travels(networks):
    fresh = replace(networks[0])
    before = pickle.dumps(fresh)
    yk.simulate(TASK, fresh)
    assert pickle.dumps(fresh) == before


def test_dynamics_steps_are_the_equations_and_add_up_to_a_run(networks):
    dynamics = networks[0].dynamics
    assert isinstance(dynamics, Dynamics)
    inputs = np.random.default_rng(0).normal(size=(5, 12, 13))
    state, leak = dynamics.initial_state(5), dynamics.dt / dynamics.time_constants_s
    for step in range(12):
        drive = dynamics.rates(state) @ dynamics.recurrent_weights.T
        expected = state + leak * (drive + inputs[:, step] @ dynamics.input_weights.T - state)
        state = dynamics.step(state, inputs[:, step])
        np.testing.assert_allclose(state, expected, atol=1e-4)
    activity = dynamics.run(inputs, keep_rates=True)
    np.testing.assert_allclose(activity.state, state, atol=1e-5)
    np.testing.assert_allclose(activity.rates[:, -1], dynamics.rates(state), atol=1e-6)
    np.testing.assert_allclose(activity.outputs[:, -1], dynamics.readout(state), atol=1e-5)
    assert np.isnan(dynamics.run(inputs * np.nan).outputs).all()
    with pytest.raises(yk.YokedError, match="13 channels where these trials have 4"):
        dynamics.run(inputs[..., :4])


def test_a_lesion_silences_what_the_marked_units_send_in_a_copy(networks):
    whole, inputs = networks[0].dynamics, np.ones((1, 10, 13), np.float32)
    before, cut = whole.run(inputs).outputs, np.arange(64) < 20
    lesioned = whole.lesioned(recurrent=cut)
    assert not lesioned.recurrent_weights[:, cut].any()
    np.testing.assert_array_equal(
        lesioned.recurrent_weights[:, ~cut], whole.recurrent_weights[:, ~cut]
    )
    assert not np.allclose(lesioned.run(inputs).outputs, before)
    mute = whole.lesioned(output=np.ones(64, bool))
    np.testing.assert_allclose(mute.run(inputs).outputs[0, -1], whole.output_bias)
    np.testing.assert_array_equal(whole.run(inputs).outputs, before)
