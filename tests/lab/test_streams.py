"""Trials that follow with no gap, and rests with no trials, in the simulated booth."""

import dataclasses
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.lab.journal import JournalWriter, read_journal
from yoked.lab.scenes.layers import Label, Quads
from yoked.study.sessions.running import run

RIG = "mains_hz = 60\n[screen]\nwidth_cm = 53\ndistance_cm = 60\nrefresh_hz = 100\n"


@pytest.fixture
def oddball(make_study):
    def make(n_trials, rig=RIG, **design):
        design = {"n_blocks": 1, "n_practice": 0, "interval_s": 0.5} | design
        session = {"headphone_check": False}
        return make_study("oddball", rig=rig, session=session, n_block_trials=n_trials, **design)

    return make


def from_first_onset(booth, presses):
    """Has the person press keys at set times from the first frame that shows a shape."""

    def on_flip(scene):
        while presses and scene and isinstance(scene[0], Quads):
            key, after = presses.pop()
            booth.press(key, after=after)

    booth.on_flip = on_flip


def lines(outcome):
    return {finding.name: finding for finding in outcome.sheet}


def test_an_oddball_keeps_its_interval_and_every_press(oddball, booth, trigger_box, monkeypatch):
    append = JournalWriter.append

    def slow_disk(*arguments, **fields):
        booth.time += 0.034
        append(*arguments, **fields)

    monkeypatch.setattr(JournalWriter, "append", slow_disk)
    times = np.random.default_rng(0).permutation(np.linspace(0.0001, 0.4999, 200))
    times[-1] = 0.4999
    from_first_onset(booth, [("space", 0.5 * n + time) for n, time in enumerate(times)])
    outcome = run(oddball(200, RIG + trigger_box.rig), consented=True)
    journal = read_journal(outcome.folder.journal)
    trials = journal.trials
    assert np.diff(trials["onset_s"]) == pytest.approx(0.5, abs=1e-5)
    assert trials["response_time"].tolist() == pytest.approx(times, abs=1e-5)
    assert [when for when, _ in booth.played[-200:]] == pytest.approx(trials["onset_s"])
    on_opening, *wires = trigger_box.codes()
    assert on_opening == 0
    assert set(wires[1::2]) == {0}
    assert wires.count(100) == 200
    assert [x for x in wires if x in (21, 22)] == (21 + (trials["answer"] == "go")).tolist()
    assert {lines(outcome)[x].verdict for x in ("Intervals", "Frames", "Sound onsets")} == {"pass"}


def test_a_stream_that_leaves_no_time_to_load_a_sound_says_so_and_loses_no_press(oddball, booth):
    from_first_onset(booth, [("space", 0.55)])
    outcome = run(oddball(5, tone_s=0.45), consented=True)
    assert read_journal(outcome.folder.journal).rows[0]["response_time"] == 0.55
    assert lines(outcome)["Intervals"].verdict == "warn"
    assert "4 of 4 trials began over a frame after" in lines(outcome)["Intervals"].detail


def test_pause_and_abort_in_a_stream_keep_the_trials_that_are_over(oddball, booth):
    study = oddball(9)
    from_first_onset(booth, [("p", 0.6), ("space", 0.99), ("escape", 3.3)])
    journal = read_journal(run(study, consented=True).folder.journal)
    assert [record["after_trial"] for record in journal.of_type("pause")] == [2]
    assert [row["response_time"] for row in journal.rows] == [None, 0.49, None, None]
    assert run(study, resume=True).stopped_by is None


@pytest.mark.parametrize(("presses_for", "verdict"), [("", "fail"), ("go", "pass")])
def test_never_pressing_is_not_better_than_guessing(oddball, booth, presses_for, verdict):
    study = oddball(50)
    answers = yk.draw_schedule(study.task, seed=1, participant="p001")["answer"]
    from_first_onset(
        booth, [("space", 0.5 * n + 0.3) for n in answers.index[answers == presses_for]]
    )
    accuracy = lines(run(study, consented=True))["Accuracy"]
    assert accuracy.verdict == verdict
    assert "of 10 targets and 0 of 40 other trials" in accuracy.detail


@dataclass(frozen=True)
class Letters(yk.Task):
    choices, keys = ("a", "b"), ("f", "j")
    triggers: ClassVar = {"rest": 5}

    def schedule(self, rng, *, session, cell):
        return pd.DataFrame({"answer": rng.choice(self.choices, 6), "block": [1, 1, 1, 2, 2, 2]})

    def timeline(self, trial):
        letter = yk.Event("letter", 0.2, (yk.FIXATION,), opens_response=True)
        return [letter, yk.Event("blank", 0.3)]

    def feedback(self, trial, choice):
        return []

    def rest_before(self, block):
        return [] if block == 2 else [yk.Event("eyes open", 3, (yk.Text("Rest"),), trigger=5)]


@dataclass(frozen=True)
class AdaptiveLetters(Letters):
    def next_trial(self, scheduled, history):
        return {}


def test_a_rest_is_shown_and_journalled_once(make_study, booth):
    study = dataclasses.replace(make_study(rig=RIG), task=Letters())
    from_first_onset(booth, [("escape", 0.1)])
    assert run(study, consented=True).stopped_by
    outcome = run(study, resume=True)
    journal = read_journal(outcome.folder.journal)
    rests = journal.of_type("rest")
    assert [(x["block"], x["after_trial"], x["run"]) for x in rests] == [(1, 0, 1), (None, 6, 2)]
    assert [x["codes"] for x in rests] == [[[5, x["events"][0]["onset_s"]]] for x in rests]
    words = [x.text for _, scene in booth.shown for x in scene if isinstance(x, Label)]
    assert words.count("Rest") == 600
    assert np.diff(journal.trials["onset_s"])[[0, 1, 3, 4]] == pytest.approx(0.5)
    assert lines(outcome)["Rests"].verdict == lines(outcome)["Intervals"].verdict == "pass"


def test_trials_that_adapt_cannot_be_streamed_and_the_sheet_says_so(make_study, booth):
    study = dataclasses.replace(make_study(rig=RIG), task=AdaptiveLetters())
    from_first_onset(booth, [("j", 0.495)])
    outcome = run(study, consented=True)
    assert read_journal(outcome.folder.journal).rows[0]["choice"] == "b"
    assert lines(outcome)["Intervals"].verdict == "warn"
