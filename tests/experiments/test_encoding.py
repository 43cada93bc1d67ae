"""What networks are given is a summary of what people are shown."""

import numpy as np
import pytest

import yoked as yk
from yoked.experiments import Flicker, Orientation, SixStimuli, Tones
from yoked.experiments.flicker import NETWORK_UPDATE_S


def session(task, n_trials=12):
    return yk.Trials.from_table(yk.draw_schedule(task, seed=1, participant="p", n_trials=n_trials))


def encoded(task, trials, dt, noise=0.0):
    return task.encode(trials, dt=dt, noise=noise, rng=np.random.default_rng(0))


def test_flicker_s_input_is_the_energy_of_the_very_bars_shown():
    task, trials = Flicker(), session(Flicker())
    inputs = encoded(task, trials, 0.01).inputs
    for trial, given in zip(trials.rows(), inputs, strict=True):
        for channel in range(2):
            steps = []
            for event in task.timeline(trial)[:2]:
                bars = event.stimuli[channel]
                for update in range(round(event.duration / bars.period)):
                    energy = -np.cos(np.radians(2 * bars.place(update).angles_deg)).mean()
                    steps += [energy * NETWORK_UPDATE_S / bars.period] * round(bars.period / 0.01)
            np.testing.assert_allclose(given[:, channel], steps[-len(given) :], atol=1e-5)


def test_flicker_trials_whose_bars_are_unknown_get_input_of_the_same_distribution():
    task, shown = Flicker(), session(Flicker(), 400)
    unknown = shown.with_columns(stimulus_seed=np.full(400, np.nan))
    real, drawn = (encoded(task, trials, 0.01).inputs for trials in (shown, unknown))
    np.testing.assert_allclose(real[:, 12:].mean(axis=1), drawn[:, 12:].mean(axis=1), atol=0.03)
    assert drawn[:, 12:].std(axis=1).mean() == pytest.approx(
        real[:, 12:].std(axis=1).mean(), rel=0.03
    )


@pytest.mark.parametrize("task", [Flicker(), SixStimuli()])
def test_a_timeline_takes_an_imported_trial_among_recorded_ones(task):
    blanks = {"stimulus_seed": np.nan, "noise_s": np.nan, "target_color": ""}
    events = task.timeline(next(session(task).rows()) | blanks)
    assert np.isfinite([event.duration for event in events]).all()


@pytest.mark.parametrize("task", [Flicker(), Tones(), Orientation(), SixStimuli()])
def test_the_step_does_not_change_how_much_input_there_is(task):
    trials = session(task)
    fine, coarse = (encoded(task, trials, dt, noise=1.0) for dt in (0.005, 0.02))
    assert fine.problem(12) == coarse.problem(12) == ""
    np.testing.assert_allclose(fine.inputs.sum(axis=1), 4 * coarse.inputs.sum(axis=1), atol=1e-3)


def test_six_stimuli_has_the_paper_s_proportions_and_layout():
    task = SixStimuli(offset=0.7)
    trials = session(task, None)
    assert np.bincount(trials["stimulus"]).tolist() == [0, 400, 20, 20, 20, 20, 20]
    clean, expected = encoded(task, trials, 0.005), np.zeros((500, 200, 6), np.float32)
    expected[np.arange(500), 50:75, trials["stimulus"] - 1] = 0.7
    np.testing.assert_array_equal(clean.inputs, expected)
    assert not clean.targets[:, :75].any()
    assert (clean.targets[:, 75:, 0] == (trials["answer"] == "go")[:, None]).all()
    assert (encoded(task, trials, 0.005, 1.0).inputs - expected).std() == pytest.approx(1, abs=0.01)


def test_people_see_the_six_channels_that_a_network_gets():
    task, trials = SixStimuli(), session(SixStimuli(), 3)
    for trial, given in zip(trials.rows(), encoded(task, trials, 0.025, 1.0).inputs, strict=True):
        greys = [
            [patch.render(update)[0, 0, 0] for patch in event.stimuli[:6]]
            for event in task.timeline(trial)[:3]
            for update in range(round(event.duration / 0.025))
        ]
        np.testing.assert_allclose(greys, 0.5 + 0.2 * given, atol=1e-5)


def test_go_is_a_timed_response_and_no_go_is_none():
    outputs = np.zeros((3, 10, 1), np.float32)
    outputs[0, 2:], outputs[1, 4] = 1, 1
    choices, times = SixStimuli().decode(outputs, dt=0.01, threshold=0.8)
    assert choices.tolist() == [0, 1, 1]
    np.testing.assert_allclose(times, [0.155, np.nan, np.nan])


def test_strict_scoring_leaves_a_hesitant_output_wrong_either_way():
    targets = np.repeat(np.array([1, 1, 0, 0], np.float32), 4).reshape(4, 4, 1)
    outputs = np.zeros_like(targets)
    outputs[:, 0], outputs[:, 2, 0] = 0.9, [0.75, 0.6, 0.25, -0.4]
    met = yk.Encoding(targets, targets, targets, 1).strictly_met(outputs)
    assert met.tolist() == [True, False, True, False]


def test_an_epoch_keeps_the_prior_on_where_the_stimulus_is_off():
    inputs = np.array([[[1, 9], [2, 9], [3, 9]]], np.float32)
    epoch = yk.Encoding(inputs, inputs, inputs, 1, n_standing=1).epoch(2, 3)
    assert epoch[0].T.tolist() == [[0, 1, 2, 3, 0], [9] * 5]


@pytest.mark.parametrize(
    "design", [{"p_stimuli": (0.5, 0.5)}, {"offset": 0}, {"update_s": 0.012}, {"stimulus_s": 0.11}]
)
def test_an_impossible_six_stimulus_design_is_refused(design):
    with pytest.raises(yk.YokedError, match=next(iter(design))):
        SixStimuli(**design)
