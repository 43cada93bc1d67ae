"""Each kind of response goes through BIDS and simulated EEG, and comes back the same."""

import json

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.eeg.alignment.rests import rest_events
from yoked.eeg.session import overlap_note
from yoked.eeg.settings import DEFAULTS
from yoked.eeg.simulation.session_log import log_session
from yoked.experiments import Confidence, Oddball
from yoked.study.eeg.simulation import simulate_recordings
from yoked.study.observers import study_observers
from yoked.study.store import add_trials, load_trials

TASKS = ["contrast", "color-wheel", "confidence", "bandit", "oddball"]


def answered(task, observer):
    """Return the start of a session in which the fourth trial was missed."""
    table = yk.simulate(task, observer, n_participants=1, n_trials=12, seed=1)
    table = table.assign(**dict.fromkeys(task.time_columns.values(), 0.6))
    table.loc[3, table.columns.intersection([*task.all_responses, "reward"])] = None
    table = task.prepare(table)
    for name, time in task.time_columns.items():
        table[time] = table[time].mask(table[name].isna() | (table[name] == task.withheld))
    return table


@pytest.mark.parametrize("name", TASKS)
def test_trials_come_back_equal_and_their_responses_are_described(name, tmp_path):
    study, again = (yk.init(tmp_path / folder, task=name, seed=1) for folder in ("a", "b"))
    task = study.task
    add_trials(study, answered(task, study_observers(study)[0]).assign(source="human"))
    out = yk.export_bids(study, tmp_path / "bids")
    yk.import_files(again, out)
    pd.testing.assert_frame_equal(load_trials(again), load_trials(study), check_like=True)
    sidecar = json.loads(next(out.glob("task-*_beh.json")).read_text("utf-8"))
    for response in task.all_responses:
        assert {"Levels", "Maximum"} & set(sidecar[response])
    if name == "bandit":
        assert "outcome" in sidecar["reward"]["Description"]


def test_each_window_has_its_own_time_and_code():
    task = Confidence(n_practice=0)
    trials = yk.draw_schedule(task, seed=1, participant="p", n_trials=2)
    trials = trials.assign(choice="vertical", response_time=0.9, confidence=4, confidence_time=0.3)
    log = log_session(task, trials, np.random.default_rng(0))
    responses = log.triggers[log.triggers["code"].between(100, 119)][:2]
    assert responses["code"].tolist() == [101, 105]
    np.testing.assert_allclose(responses["time_s"] - log.trials["onset_s"][0], [0.92, 1.22])


def test_a_simulated_stream_keeps_its_interval():
    task = Oddball(n_practice=0)
    trials = yk.draw_schedule(task, seed=1, participant="p")[:30]
    log = log_session(task, trials.assign(choice=trials["answer"]), np.random.default_rng(0))
    np.testing.assert_allclose(np.diff(log.trials["onset_s"]), task.interval_s)
    assert "every 1 s" in overlap_note(log.trials["onset_s"], DEFAULTS)
    assert overlap_note(2 * log.trials["onset_s"], DEFAULTS) is None
    assert (log.triggers["code"] == 100).sum() == (trials["answer"] == "go").sum() > 0


def test_a_rest_is_placed_by_its_own_trigger():
    class Resting(Oddball):
        def rest_before(self, block):
            return [yk.Event("eyes closed", 20, trigger=40)] if block in (1, None) else []

    task = Resting(n_practice=0)
    trials = yk.draw_schedule(task, seed=1, participant="p")[:5].assign(choice="no-go")
    log = log_session(task, trials, np.random.default_rng(0))
    before, after = rest_events(task, trials, log.triggers, 0).itertuples()
    assert (before.trial_type, before.duration) == ("eyes closed", 20)
    assert (
        before.onset + 20 < log.trials["onset_s"].min() < log.trials["onset_s"].max() < after.onset
    )


def test_exported_events_follow_both_windows(tmp_path):
    pytest.importorskip("mne")
    study = yk.init(tmp_path / "a", task="confidence", seed=1, design={"n_practice": 0})
    trials = yk.simulate(
        study.task, study_observers(study)[0], n_participants=1, n_trials=8, seed=1
    )
    add_trials(study, trials := trials.assign(response_time=0.9, confidence_time=0.3))
    simulate_recordings(study, trials, rate_hz=128)
    path = next(yk.export_bids(study, tmp_path / "bids").rglob("*_events.tsv"))
    events = pd.read_csv(path, sep="\t")
    grating, rate = (events[events["trial_type"] == name] for name in ("grating", "rate"))
    np.testing.assert_allclose(rate["onset"].to_numpy() - grating["onset"], 0.9, atol=1e-5)
    assert (set(grating["response_time"]), set(rate["response_time"])) == ({0.9}, {0.3})
    assert set(rate["duration"]) == {0.3}
    assert rate["confidence"].tolist() == trials["confidence"].tolist()
