import colorsys

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.core.contracts.tasks import check_task
from yoked.core.schedule import draw_schedule
from yoked.core.trials import Trials
from yoked.experiments import Counting
from yoked.experiments.counting import HELD_OUT_MARGIN_DEG, pictures
from yoked.stimuli.scenes.objects import COLORS

HOLDING_OUT = Counting(held_out_colors=("Blue", "green"), hue_jitter_deg=180)


def session(task=HOLDING_OUT, **columns):
    return task.prepare(draw_schedule(task, seed=1, participant="a").assign(**columns))


def test_it_keeps_a_tasks_promises():
    assert not [each for each in check_task(Counting(screen_px=64)) if each.problem]


@pytest.mark.parametrize("cue_type", ["color", "shape", "conjunction"])
def test_neither_a_constant_nor_the_cue_gives_over_about_30_percent(cue_type):
    trials = Counting(cues=(cue_type,)).new_scenes("test", 30_000, np.random.default_rng(0))
    assert np.bincount(trials.answer_index).min() > 0
    assert np.mean(trials.answer_index == 0) == pytest.approx(0.3, abs=0.01)
    by_cue = pd.crosstab([trials["cue_color"], trials["cue_shape"]], trials.answer_index)
    assert len(by_cue) == {"color": 8, "shape": 3, "conjunction": 24}[cue_type]
    assert by_cue.max(axis=1).sum() / len(trials) < 0.31


def test_no_scene_can_be_in_two_splits():
    task, rng = HOLDING_OUT, np.random.default_rng
    seeds = {
        "training": [task.curriculum(rng(1), progress=p)["stimulus_seed"] for p in (0, 0.3, 1)],
        "validation": [task.new_scenes("validation", 3200, rng(1))["stimulus_seed"]],
        "test": [
            task.new_scenes("test", 3200, rng(1))["stimulus_seed"],
            session()["stimulus_seed"],
        ],
    }
    remainders = {split: set(np.concatenate(each) % 3) for split, each in seeds.items()}
    assert remainders == {"test": {0}, "validation": {1}, "training": {2}}


def test_no_cue_in_training_comes_near_a_held_out_colour():
    table = HOLDING_OUT.curriculum(np.random.default_rng(0), progress=1)
    cues = table[~table["cue_color"].isin(["any", "grey"]) & (table["cue_shape"] == "any")]
    shown = [pictures(trial, 16)[0][0, 0] for trial in cues[::4].to_dict("records")]
    hues = 360 * np.array([colorsys.rgb_to_hsv(*rgb)[0] for rgb in shown])
    assert np.ptp(hues) > 300
    assert not table["cue_color"].isin(["blue", "green"]).any()
    for name in ("blue", "green"):
        apart = (hues - 360 * colorsys.rgb_to_hsv(*COLORS[name])[0] + 180) % 360 - 180
        assert np.abs(apart).min() >= HELD_OUT_MARGIN_DEG - 0.01
    new = HOLDING_OUT.new_scenes("test", 200, np.random.default_rng(0), held_out=True)
    assert set(new["cue_color"]) == {"blue", "green"}


def test_the_curriculum_ends_on_the_scenes_that_people_get():
    sizes = [Counting().curriculum(np.random.default_rng(0), progress=p) for p in (0, 0.9)]
    assert set(sizes[0]["n_objects"]) == {1}
    assert set(sizes[1]["n_objects"]) == set(session()["n_objects"]) == set(range(3, 10))


def test_a_network_gets_the_cue_and_scene_that_the_person_saw():
    task = Counting(screen_px=32)
    trials = Trials.from_table(session(task), task.choices).take(slice(12))
    frames = task.encode(trials, dt=1, noise=0, rng=np.random.default_rng(0)).inputs
    for trial, pair in zip(trials.rows(), frames, strict=True):
        events = {event.name: event for event in task.timeline(trial)}
        shown = [events[name].stimuli[0].render(0) for name in ("cue", "scene")]
        np.testing.assert_array_equal(shown, pair)


def test_trials_without_their_seeds_are_not_given_other_scenes():
    trials = Trials.from_table(session().drop(columns="stimulus_seed"), HOLDING_OUT.choices)
    with pytest.raises(yk.YokedError, match="stimulus_seed"):
        HOLDING_OUT.encode(trials, dt=1, noise=0, rng=np.random.default_rng(0))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Counting(cues=("size",)), "cues must list"),
        (lambda: Counting(held_out_colors=("pink",)), "held_out_colors"),
        (lambda: session(cue_color="pink"), "cue_color"),
        (lambda: session(n_objects=2), "n_objects"),
    ],
)
def test_impossible_designs_and_trials_are_refused(make, message):
    with pytest.raises(yk.YokedError, match=message):
        make()


def test_objects_of_clevrs_size_are_smaller_for_people_and_networks_alike():
    def coloured_share(object_size):
        task = Counting(object_size=object_size, network_px=64, screen_px=64)
        trials = task.new_scenes("test", 40, rng := np.random.default_rng(0))
        scenes = task.encode(trials, dt=1, noise=0, rng=rng).inputs[:, 1]
        [image] = task.timeline(next(iter(trials.rows())))[3].stimuli
        np.testing.assert_array_equal(image.render(0), scenes[0])
        return np.mean(np.ptp(scenes, axis=-1) > 0.1)

    # The mean square radius is 0.47 of the larger objects'.
    assert coloured_share("clevr") / coloured_share("large") == pytest.approx(0.47, abs=0.08)
