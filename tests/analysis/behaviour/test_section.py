"""Each kind of sentence on behaviour, with a planted truth and with no effect."""

import re

import numpy as np
import pandas as pd
import pytest

from yoked import analyze_behaviour, simulate
from yoked.analysis.behaviour.section import section
from yoked.experiments import Orientation
from yoked.models import FixedCriterion
from yoked.report.page import Priority
from yoked.stats.intervals import mean_interval

TASK = Orientation(n_trials=400, n_practice=0)


@pytest.fixture(scope="module")
def unbiased():
    return TASK.prepare(simulate(TASK, FixedCriterion(sigma=8), n_participants=12, seed=1))


@pytest.fixture
def findings(monkeypatch):
    monkeypatch.setattr("yoked.analysis.behaviour.section.figures", lambda *_: [])

    def found(trials):
        return section(TASK, analyze_behaviour(TASK, trials), trials, simulated=True).findings

    return found


def planted(trials, *, gain=0.0, delay_s=0.0):
    """Be right on 70% of trials in about 0.6 s, and add to each on the likely ones."""
    rng, is_likely = np.random.default_rng(0), trials["expectation"] == "likely"
    is_right = rng.random(len(trials)) < 0.7 + gain * is_likely
    wrong = trials["answer"].map({"A": "B", "B": "A"})
    times = rng.normal(0.6, 0.05, len(trials)) + delay_s * is_likely
    return trials.assign(choice=trials["answer"].where(is_right, wrong), response_time=times)


def covers(finding, value):
    low, high = re.search(r"interval (\S+) to ([-+\d.]+)", finding.text).groups()
    return float(low) < value < float(high)


def test_planted_effects_are_stated_with_their_sizes(unbiased, findings):
    _, accuracy, time = findings(planted(unbiased, gain=0.2, delay_s=-0.05))
    assert covers(accuracy, 20)
    assert not covers(accuracy, 0)
    assert "points higher on likely than on rare trials" in accuracy.text
    assert "ms shorter on likely" in time.text
    assert "with that sign in 12 of 12" in accuracy.caution
    assert "shift of criterion" in accuracy.caution
    assert accuracy.priority == Priority.EFFECT
    assert covers(time, -50)
    assert "not the planned one. Corrected for any others, it holds" in time.caution


def test_no_effect_is_neither_claimed_nor_called_proven(unbiased, findings):
    overall, accuracy, time = findings(planted(unbiased))
    assert overall.text.startswith("12 simulated participants answered 4,800 trials")
    assert covers(overall, 70)
    assert "no response" not in overall.caution
    assert covers(accuracy, 0)
    assert "did not clearly differ between likely and rare trials" in accuracy.text
    assert "no proof of no effect" in accuracy.caution
    assert "did not clearly differ" in time.text
    assert covers(time, 0)
    assert "it is not clear" in time.caution


def test_a_tiny_effect_that_is_clear_keeps_its_digits(unbiased, findings):
    people = unbiased["participant"].str[-2:].astype(int)
    delays = (unbiased["expectation"] == "likely") * (30 + people) * 1e-6
    time = findings(planted(unbiased).assign(response_time=0.6 + delays))[2]
    assert "0.0365 ms longer" in time.text


def test_people_who_go_the_other_way_are_counted(unbiased, findings):
    gain = np.where(unbiased["participant"] <= "sim002", -0.2, 0.25)
    assert "in 10 of 12" in findings(planted(unbiased, gain=gain))[1].caution


def test_guesses_and_missing_responses_are_described(unbiased, findings):
    guesses = pd.Series(np.random.default_rng(0).choice(["A", "B"], len(unbiased)))
    overall = findings(unbiased.assign(choice=guesses.mask(guesses.index % 10 == 0)))[0]
    assert covers(overall, 50)
    assert "answered 4,320 trials" in overall.text
    assert "less 480 with no response" in overall.caution


def test_one_participant_gets_no_test(unbiased, findings):
    accuracy = findings(unbiased[unbiased["participant"] == "sim001"])[1]
    assert "p =" not in accuracy.text
    assert "There is no test" in accuracy.caution


def test_model_free_bias_is_zero_without_a_bias_and_has_the_sign_of_one(unbiased):
    def bias(trials):
        return mean_interval(analyze_behaviour(TASK, trials).participants["model_free_bias"])

    assert bias(unbiased).low < 0 < bias(unbiased).high
    pushed = unbiased["choice"].mask(unbiased["trial"] % 5 == 0, "A")
    assert bias(unbiased.assign(choice=pushed)).mean == pytest.approx(-0.2, abs=0.04)
