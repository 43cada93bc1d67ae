from dataclasses import dataclass

import numpy as np
import pytest

import yoked as yk
from yoked.core.schedule import draw_schedule
from yoked.core.session import run_session
from yoked.experiments import Flicker

TASK = Flicker(blocks="HV", n_block_trials=10, n_practice=3, n_staircase=8)
SCHEDULE = draw_schedule(TASK, seed=1, participant="a")


class AlwaysRight:
    def __init__(self, limit, done=()):
        self.limit, self.done, self.offers = limit, list(done), []

    @property
    def n_done(self):
        return len(self.done)

    def respond(self, stretch):
        self.offers.append((stretch.start, stretch.stop))
        self.done += [trial | {"choice": trial["answer"]} for trial in stretch.trials(self.limit)]

    def answered(self, row):
        return self.done[row]


def run(limit, done=()):
    run_session(TASK, SCHEDULE, responder := AlwaysRight(limit, done))
    return responder


def test_a_stretch_ends_only_where_the_task_adapts():
    assert run(None).offers == [(0, 4), *((row, row + 1) for row in range(4, 11)), (11, 31)]


@pytest.mark.parametrize("n_done", [0, 2, 7, 11, 20, 31])
def test_trials_are_the_same_one_at_a_time_all_at_once_or_resumed(n_done):
    whole = run(None).done
    assert [trial["coherence"] for trial in whole] == [0.7] * 6 + [0.66] * 3 + [0.62] * 22
    assert run(1, whole[:n_done]).done == whole


@dataclass(frozen=True)
class Learner(yk.Observer):
    """Q-learning, so that each choice bears on all later ones."""

    requires = ("choice", "answer")
    calls = []  # noqa: RUF012

    def predict(self, trials):
        self.calls.append(len(trials))
        values, leads = [0.5, 0.5], []
        for choice, answer in zip(trials.choice_index, trials.answer_index, strict=True):
            leads.append(values[1] - values[0])
            if choice >= 0:
                values[choice] += 0.2 * ((choice == answer) - values[choice])
        p = 1 / (1 + np.exp(-5 * np.array(leads)))
        return np.column_stack([1 - p, p])


@dataclass(frozen=True)
class Repeater(yk.Observer):
    requires = ("choice",)
    p_repeat: float = yk.parameter(0.9, bounds=(0, 1))

    def predict(self, trials):
        previous = np.append(0, trials.choice_index[:-1])
        return np.where(previous[:, None] == [0, 1], self.p_repeat, 1 - self.p_repeat)


@dataclass(frozen=True)
class Stubborn(Repeater):
    """Has no prediction after a choice that it never makes."""

    def predict(self, trials):
        previous = np.append(0, trials.choice_index[:-1])
        return np.where(previous[:, None] == 1, np.nan, [1.0, 0.0])


def bandit(n_trials):
    answers = np.random.default_rng(0).choice(["a", "b"], n_trials, p=[0.7, 0.3])
    return yk.Trials({"answer": answers}, ("a", "b")).unanswered()


@pytest.mark.parametrize("observer", [Learner(), Repeater(), Repeater(0), Stubborn()])
def test_choices_are_those_of_going_trial_by_trial(observer):
    trials, expected = bandit(150), yk.Responses.blank(150)
    for row, draw in enumerate(np.random.default_rng(1).random(150)):
        p_first = observer.predict(trials.with_responses(expected).take(slice(row + 1)))[-1, 0]
        expected.choice_index[row] = draw >= p_first
    sampled = observer.sample(trials, np.random.default_rng(1))
    assert sampled.choice_index.tolist() == expected.choice_index.tolist()


def test_a_learner_is_not_asked_again_for_each_trial():
    Learner.calls.clear()
    Learner().sample(bandit(4000), np.random.default_rng(1))
    assert len(Learner.calls) < 100


@pytest.mark.parametrize("observer", [Repeater(), Repeater().with_lapses()])
def test_on_a_staircase_an_observer_reads_the_choices_that_were_recorded(observer):
    task = Flicker(blocks="N", n_block_trials=2, n_staircase=200)
    choices = yk.simulate(task, observer, seed=1)["choice"]
    assert (choices == choices.shift()).mean() == pytest.approx(0.9, abs=0.07)
