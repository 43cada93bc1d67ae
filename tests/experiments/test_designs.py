import numpy as np
import pytest
from scipy.signal import periodogram

import yoked as yk
from yoked.core.events import event_onsets
from yoked.experiments import Flicker, Orientation, Tones
from yoked.experiments.tones import GRID_HZ
from yoked.models import FixedCriterion


def main_trials(task, **where):
    schedule = yk.draw_schedule(task, seed=3, participant="p1", **where)
    return schedule[schedule["phase"] == "main"]


def test_flicker_blocks_split_exactly_over_target_colour_and_rate():
    for _, block in main_trials(Flicker()).groupby("block"):
        n_horizontal = round(80 * block["p_horizontal"].iloc[0])
        counts = block.groupby(["answer", "target_color", "flicker_hz"]).size()
        assert counts.tolist() == [n_horizontal // 4] * 4 + [(80 - n_horizontal) // 4] * 4


def test_flicker_context_follows_the_block_pairs_and_survives_mirroring():
    task = Flicker(counterbalance_contexts=False)
    first, mirrored = (main_trials(task, cell=c).groupby("block").first() for c in (0, 1))
    assert "".join(first["context"].str[0]) == "teunteuntuentuen"
    assert first["context"].equals(mirrored["context"])
    assert np.allclose(first["p_horizontal"], 1 - mirrored["p_horizontal"])
    assert len({(tuple(Flicker().key_map(c).values()), c % 2) for c in range(4)}) == 4


def test_flicker_contexts_change_places_between_cells():
    task, rng = Flicker(n_block_trials=1, n_practice=0, n_staircase=0), np.random.default_rng(0)
    orders = np.array([task.schedule(rng, session=1, cell=c)["context"] for c in range(8)])
    for first, second in zip(orders[::2], orders[1::2], strict=True):
        assert np.array_equal(first == "expected", second == "unexpected")
        assert sorted(first) == sorted(second) == sorted(orders[0])
    for half in (orders[:4], orders[4:]):
        assert np.nonzero(half == "neutral")[1].mean() == 7.5
    for key in ("horizontal", "vertical"):
        cells = [c for c in range(8) if task.key_map(c)["f"] == key]
        assert len({tuple(orders[c]) for c in cells}) == 4
    assert Flicker(blocks="HVHV").block_order(1) == "VHVH"  # it has no expected block to move


def test_flicker_labels_each_trial_likely_or_rare():
    trials = main_trials(Flicker())
    rare = trials[trials["expectation"] == "rare"]
    assert set(zip(rare["p_horizontal"], rare["answer"], strict=True)) == {
        (0.7, "vertical"),
        (0.3, "horizontal"),
    }
    assert trials["expectation"].value_counts().to_dict() == {
        "likely": 672,
        "neutral": 320,
        "rare": 288,
    }


def test_flicker_evidence_grows_with_the_root_of_the_updates():
    size = main_trials(Flicker()).groupby("flicker_hz")["evidence"].max()
    assert size.tolist() == pytest.approx([0.7 * np.sqrt(28), 0.7 * np.sqrt(42)])


def test_only_the_target_colour_lines_up_and_only_during_the_target():
    trial = main_trials(Flicker()).iloc[0].to_dict() | {"target_color": "blue", "flicker_hz": 50}
    events = Flicker().timeline(trial)
    aligned = [
        [np.mean(bars.place(3).angles_deg == trial["target_deg"]) for bars in event.stimuli[:2]]
        for event in events
    ]
    assert aligned == [[0, 0], [0, 0.7], [0, 0]]
    assert [bars.period for bars in events[1].stimuli[:2]] == [0.03, 0.02]
    assert np.allclose(np.array(event_onsets(events)) / 0.06 % 1 % 0.99999, 0, atol=1e-4)


def test_the_staircase_settles_near_79_percent_and_is_then_frozen():
    trials = yk.simulate(Flicker(blocks="NN"), FixedCriterion(sigma=3), n_participants=20, seed=1)
    main = trials[trials["phase"] == "main"]
    assert (main.groupby("participant")["coherence"].nunique() == 1).all()
    assert (main["choice"] == main["answer"]).mean() == pytest.approx(0.794, abs=0.03)
    assert trials["evidence"].equals(Flicker().prepare(trials)["evidence"])


def test_tone_sessions_have_their_lengths_and_priors():
    sessions = [main_trials(Tones(), session=number) for number in (1, 2, 3)]
    assert [len(each) for each in sessions] == [600, 800, 800]
    assert [(each["answer"] == "low").mean() for each in sessions] == [0.5, 0.7, 0.3]
    assert main_trials(Tones(), session=2, cell=1)["session_type"].iloc[0] == "biased-high"


def test_tones_come_from_the_grid_and_their_categories():
    trials = main_trials(Tones(n_unbiased_trials=6000))
    assert (GRID_HZ[0], GRID_HZ[-1]) == (90, 2906)
    assert trials["tone_2_hz"].isin(GRID_HZ).all()
    assert trials["n_distractors"].mean() == pytest.approx(0.9, abs=0.04)
    clean = trials[trials["n_distractors"] == 0].groupby("answer")["mean_log_hz"].mean()
    assert clean.tolist() == pytest.approx([2.85, 2.55], abs=0.01)


def test_a_trials_sound_holds_its_three_tones():
    trial = main_trials(Tones()).iloc[0].to_dict()
    samples = Tones().timeline(trial)[0].stimuli[0].render(48_000)
    for index in range(3):
        hz, power = periodogram(samples[19_200 * index :][:14_400], 48_000, nfft=48_000)
        assert hz[power.argmax()] == trial[f"tone_{index + 1}_hz"]


def test_orientation_priors_hold_for_80_to_120_trials():
    p_a = main_trials(Orientation())["p_a"]
    assert p_a.groupby((p_a != p_a.shift()).cumsum()).size()[:-1].between(80, 120).all()


@pytest.mark.parametrize("n_trials", [1, 7, 100])
def test_a_shortened_session_has_that_many_trials_and_a_main_phase(n_trials):
    schedule = yk.draw_schedule(Flicker(), seed=1, participant="p1", n_trials=n_trials)
    assert schedule["trial"].tolist() == list(range(1, n_trials + 1))
    assert (schedule["phase"] == "main").any()


@pytest.mark.parametrize("task", [Flicker, Tones, Orientation])
def test_repeats_copy_the_stimulus_and_change_no_proportion(task):
    plain, repeated = main_trials(task()), main_trials(task(p_repeated=0.25)).set_index("trial")
    again = repeated.dropna(subset="repeat_of")
    same = [*task.stimulus_columns, "stimulus_seed", "answer", task.psychometric.column]
    assert len(again) == len(plain) // 4
    assert (again[same].to_numpy() == repeated.loc[again["repeat_of"], same].to_numpy()).all()
    assert (again["repeat_of"] < again.index).all()
    assert (repeated[list(task.conditions)].to_numpy() == plain[list(task.conditions)]).all(
        axis=None
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Flicker(blocks="HX"), "letters H, V and N"),
        (lambda: Flicker(target_s=0.85), "multiple of 0.06"),
        (lambda: Tones(sessions=("biased",)), "biased-low"),
        (lambda: Orientation(p_a_levels=(0.5,)), "two or more"),
    ],
)
def test_impossible_designs_are_refused(make, message):
    with pytest.raises(yk.YokedError, match=message):
        make()
