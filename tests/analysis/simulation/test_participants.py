from dataclasses import dataclass

import numpy as np
import pytest

import yoked as yk
from yoked.analysis.simulation.population import draw_observers
from yoked.experiments import Flicker, Tones
from yoked.models import Diffusion, FixedCriterion, LearnedPrior, Probabilistic, Signal

TASK = Flicker(blocks="HV", n_staircase=20)


@pytest.fixture(scope="module")
def trials():
    return yk.simulate(TASK, LearnedPrior(), n_participants=3, seed=1)


def test_a_participant_does_not_depend_on_who_else_is_simulated(trials):
    third = yk.simulate(TASK, LearnedPrior(), first_number=3, seed=1)
    assert third.equals(trials[trials["participant"] == "sim003"].reset_index(drop=True))
    assert not third.equals(yk.simulate(TASK, LearnedPrior(), first_number=3, seed=2))


def test_simulated_listeners_are_as_accurate_as_independent_monte_carlo_found():
    task = Tones(sessions=("unbiased",), n_practice=0)
    trials = yk.simulate(task, Probabilistic(sigma_sensory=0.2), n_participants=40, seed=1)
    assert (trials["choice"] == trials["answer"]).mean() == pytest.approx(0.766, abs=0.01)


def test_twins_face_their_persons_very_trials(trials):
    twins = yk.replay(TASK, [FixedCriterion(), LearnedPrior()], trials, seed=2, n_repeats=2)
    faced = trials.columns.difference(["source", "instance", "choice"])
    assert len(twins) == 4 * len(trials)
    for _, twin in twins.groupby(["source", "instance"]):
        assert twin[faced].reset_index(drop=True).equals(trials[faced])
        assert 0.5 < np.mean(twin["choice"].to_numpy() == trials["choice"]) < 0.9


def test_replay_ignores_row_order_and_the_number_of_workers(trials):
    shuffled = trials.sample(frac=1, random_state=0)
    once = yk.replay(TASK, LearnedPrior(), trials, seed=2)
    assert once.equals(yk.replay(TASK, LearnedPrior(), shuffled, seed=2, jobs=2))


def test_learning_restarts_with_each_session(trials):
    one = trials[trials["participant"] == "sim002"]
    together = LearnedPrior().predict(trials.iloc[::-1])[::-1]
    assert np.array_equal(together[one.index], LearnedPrior().predict(one))


@dataclass(frozen=True)
class Sticky(yk.Observer):
    requires = ("choice",)

    def predict(self, trials):
        previous = np.append(0, trials.choice_index[:-1])
        return np.where(previous[:, None] == [0, 1], 0.9, 0.1)


def test_an_observer_that_reads_choices_reads_its_own_and_not_its_persons(trials):
    choices = yk.replay(TASK, Sticky(), trials)["choice"]
    assert (choices == choices.shift()).mean() == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Signal(), "chooses between low, high"),
        (LearnedPrior, "cannot be the class LearnedPrior"),
        ([], "At least one"),
    ],
)
def test_what_cannot_answer_is_refused(model, message):
    with pytest.raises(yk.YokedError, match=message):
        yk.simulate(TASK, model)


def test_simulating_ignores_the_number_of_workers(trials):
    assert trials.equals(yk.simulate(TASK, LearnedPrior(), n_participants=3, seed=1, jobs=2))


def test_only_twins_with_a_clock_have_response_times(trials):
    twins = yk.replay(TASK, [LearnedPrior(), Diffusion()], trials, n_repeats=2)
    is_timed = (twins["source"] == "diffusion") & twins["choice"].notna()
    assert is_timed.mean() > 0.4
    assert twins["response_time"].notna().equals(is_timed)


@pytest.mark.parametrize("n_participants", [0, 10**9])
def test_too_few_or_too_many_participants_are_refused_at_once(n_participants):
    with pytest.raises(yk.YokedError, match="from 1 to 100,000"):
        yk.simulate(TASK, LearnedPrior(), n_participants=n_participants)
    with pytest.raises(yk.YokedError, match="from 1 to 100,000"):
        draw_observers(LearnedPrior(), n_participants)
