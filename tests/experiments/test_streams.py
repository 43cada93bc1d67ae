import numpy as np
import pytest

import yoked as yk
from yoked.experiments import Streams


def encoded(task, table, dt=0.1):
    trials = yk.Trials.from_table(table, task.choices)
    return task.encode(trials, dt=dt, noise=1, rng=np.random.default_rng(0))


@pytest.mark.parametrize("n_streams", [2, 5])
def test_it_keeps_a_task_s_promises_and_its_streams_have_the_stated_statistics(n_streams):
    task = Streams(n_streams=n_streams, n_practice=0)
    assert [outcome for outcome in yk.check_task(task) if outcome.problem] == []
    table = yk.draw_schedule(task, seed=1, participant="p")
    assert set(table.groupby(["target", "coherence"]).size()) == {60 // n_streams}
    inputs = encoded(task, table).inputs
    assert (inputs[:, :-1, 0] == 1).all()
    assert not inputs[:, 0, 1:].any()
    assert not inputs[:, -1].any()
    signs = np.where(table[["target"]].to_numpy() == 1 + np.arange(n_streams), 1, -1)
    noise = inputs[:, 1:-1, 1:] - (0.5 + signs * table[["coherence"]].to_numpy() / 2)[:, None]
    assert (noise.mean(), noise.std()) == pytest.approx((0, 0.1), abs=0.003)


def test_a_network_gets_the_very_samples_that_a_person_sees():
    task = Streams(n_streams=3)
    table = yk.draw_schedule(task, seed=2, participant="p").tail(1)
    bars = task.timeline(table.iloc[0].to_dict())[1].stimuli[0]
    heights = np.array([bars.place(update).positions_deg[:, 1] for update in range(20)])
    assert np.allclose(heights / 8 + 0.5, encoded(task, table).inputs[0, 1:-1, 1:], atol=1e-6)


@pytest.mark.parametrize("dt", [0.1, 0.02])
def test_a_short_training_trial_is_a_whole_trial_followed_by_masked_padding(dt):
    task = Streams()
    table = task.training_schedule(np.random.default_rng(0)).head(300)
    examples, lengths = encoded(task, table, dt), table["training_samples"].to_numpy()
    assert set(lengths) == set(range(5, 21))
    steps_a_sample = round(0.1 / dt)
    assert np.allclose(examples.inputs[..., 0].sum(axis=1), (lengths + 1) * steps_a_sample)
    assert (examples.mask[..., 0].sum(axis=1) == (lengths + 2) * steps_a_sample).all()
    assert ((examples.targets * examples.mask).sum(axis=(1, 2)) == steps_a_sample).all()
    window = examples.response_window(examples.targets * examples.mask)
    assert (window == (table[["target"]].to_numpy() == [1, 2])[:, None]).all()
    assert np.abs(examples.response_window(examples.inputs)).max() < 1e-5


def test_bad_designs_are_refused():
    for design in (
        {"n_streams": 1},
        {"coherences": (0,)},
        {"coherences": (6.4,)},
        {"n_samples": 3},
    ):
        with pytest.raises(yk.YokedError, match=next(iter(design))):
            Streams(**design)
