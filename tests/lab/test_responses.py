"""Several responses, the mouse, outcomes and adaptive trials, in the simulated booth."""

import dataclasses
from dataclasses import dataclass
from types import SimpleNamespace
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.lab.devices import stage
from yoked.lab.devices.mouse import Click
from yoked.lab.journal import read_journal
from yoked.lab.scenes.layers import Label
from yoked.lab.session.answers import Answers
from yoked.study.sessions.running import run
from yoked.study.sessions.status import _trial_line

RIG = "mains_hz = 60\n[screen]\nwidth_cm = 53\ndistance_cm = 60\nrefresh_hz = 100\n"


def asking(name):
    return yk.Event(name, 1, (yk.Text(name),), opens_response=name, ends_on_response=True)


@dataclass(frozen=True)
class Wager(yk.Task):
    choices, keys = ("a", "b"), ("f", "j")
    responses: ClassVar = {"sure": yk.Rating(3), "bet": yk.Continuous(0, 10)}

    def schedule(self, rng, *, session, cell):
        return pd.DataFrame({"luck": rng.random(4), "purse": 0.0})

    def next_trial(self, scheduled, history):
        return {"purse": sum(trial["won"] or 0 for trial in history)}

    def timeline(self, trial):
        return [asking(name) for name in self.all_responses]

    def outcome(self, trial, rng):
        return {"won": (trial["bet"] or 0) + rng.random()}

    def feedback(self, trial, choice):
        return [yk.Event("won", 0.3, (yk.Text(f"won {trial['won']}"),))]


@dataclass(frozen=True)
class Clicked(Wager):
    keys = ()


def study_of(make_study, task, name="study"):
    return dataclasses.replace(make_study(rig=RIG, name=name), task=task)


@pytest.fixture
def person(booth, monkeypatch):
    """`person(sure=[...])` meets each question with its next (key or point, delay) pairs."""
    clicks, plans, last = [], {}, None

    def heard():
        due = [click for click in clicks if click.time <= booth.time]
        del clicks[: len(due)]
        return due

    def on_flip(scene):
        nonlocal last
        words = next((x.text for x in scene if isinstance(x, Label) and x.text in plans), None)
        for action, after in plans[words].pop(0) if words not in (None, last) else ():
            if isinstance(action, str):
                booth.press(action, after=after)
            else:
                clicks.append(Click(action, booth.time + after))
        last = words

    mouse = SimpleNamespace(position_deg=(0, -4), clicks=heard, show=booth.close, hide=booth.close)
    monkeypatch.setattr(stage, "Mouse", lambda *_: mouse)
    booth.on_flip = on_flip
    return plans.update


def test_each_response_has_its_window_time_and_code(make_study, booth, person):
    person(
        choice=[[("2", 0.2), ("j", 0.3)], [("f", 0.1)], [], [("f", 0.4)]],
        sure=[[("f", 0.2), ("3", 0.25)], [("1", 0.05), ("2", 0.5)], [], []],
        bet=[[((0, 3), 0.2), ((3, -4.1), 0.6)], [((-6.4, -4), 0.2)], [], [((6, -4), 0.3)]],
    )
    outcome = run(study_of(make_study, Wager()), consented=True)
    journal = read_journal(outcome.folder.journal)
    names = ("choice", "response_time", "sure", "sure_time", "bet", "bet_time", "excluded")
    assert [tuple(row[name] for name in names) for row in journal.rows] == [
        ("b", 0.3, 3, 0.25, 7.5, 0.6, None),
        ("a", 0.1, 2, 0.5, 0.0, 0.2, "anticipation"),  # the 1 was a double press
        (*[None] * 7,),
        ("a", 0.4, None, None, 10.0, 0.3, None),
    ]
    first = journal.of_type("trial")[0]
    assert [code for code, _ in first["codes"] if 100 <= code < 120] == [101, 104, 105]
    assert [click[:2] for click in first["clicks"]] == [[3, -4.1]]

    won = [row["won"] for row in journal.rows]
    assert won == pytest.approx([8, 0.5, None, 10.5], abs=0.5)
    assert journal.rows[3]["purse"] == won[0] + won[1]
    texts = {x.text for _, scene in booth.shown for x in scene if isinstance(x, Label)}
    assert {f"won {each}" for each in won} <= texts
    assert "Press one of 1, 2, 3 for your sure\nClick on the line for your bet" in booth.words[0]
    lines = "\n".join(map(str, outcome.sheet))
    assert "1 of 2 had no sure" in lines
    assert "Accuracy" not in lines
    assert "right" not in _trial_line(journal, 0)


def test_a_choice_with_no_keys_is_a_row_of_buttons(make_study, person):
    person(choice=[[("f", 0.2), ((0, -4), 0.3), ((1, -4.3), 0.4)]])
    outcome = run(study_of(make_study, Clicked()), n_trials=1, consented=True)
    (row,) = read_journal(outcome.folder.journal).rows
    assert (row["choice"], row["response_time"]) == ("b", 0.4)


@pytest.mark.parametrize(
    ("task", "observer"),
    [
        ("bandit", "q-learning"),
        ("confidence", "signal-detection"),
        ("color-wheel", "mixture"),
        ("oddball", "guessing"),
    ],
)
@pytest.mark.filterwarnings("ignore::yoked.YokedWarning")
def test_an_autopilot_resumes_to_the_same_trials(
    make_study, no_screen, monkeypatch, task, observer
):
    options = {"autopilot": observer, "fast": True, "n_trials": 8}
    whole = read_journal(run(make_study(task, name="whole"), **options).folder.journal).trials
    study, begin = make_study(task), Answers.begin

    def interrupt(answers, event, now):
        if answers.trial["trial"] == 6:
            raise KeyboardInterrupt
        begin(answers, event, now)

    with monkeypatch.context() as patch:
        patch.setattr(Answers, "begin", interrupt)
        assert run(study, **options).stopped_by
    resumed = read_journal(run(study, resume=True).folder.journal).trials
    assert resumed["run"].tolist() == [1] * 5 + [2] * 3
    pd.testing.assert_frame_equal(*(x.drop(columns=["run", "onset_s"]) for x in (whole, resumed)))
    assert whole[list(study.task.all_responses)].notna().all(axis=None)
    assert len(yk.load_trials(study, simulated=True)) == len(yk.status(study)) * 8


@pytest.mark.parametrize("kind", [yk.Circular(rotation="turn"), yk.Circular(180, rotation="turn")])
def test_a_wheel_reads_a_click_less_its_turn(kind):
    up_left = (-6 * np.cos(np.pi / 4), 6 * np.sin(np.pi / 4))
    assert kind.control.read(up_left, {"turn": 200}) == pytest.approx(295 % kind.period)
    assert kind.control.read((1, 1), {"turn": 0}) is None


def test_a_rating_cannot_take_the_pause_key(make_study):
    study = make_study(rig=RIG, session={"pause_key": "2"})
    with pytest.raises(yk.YokedError, match="One key has two jobs"):
        run(dataclasses.replace(study, task=Wager()), consented=True)
