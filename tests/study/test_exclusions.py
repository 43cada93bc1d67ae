import numpy as np
import pandas as pd
import pytest

from tests.steps.results import sections
from yoked import YokedError, YokedWarning
from yoked.experiments import Orientation
from yoked.steps.behaviour import Behaviour
from yoked.steps.exclusions import Exclusions
from yoked.study.cohort import Cohort
from yoked.study.creation import init
from yoked.study.exclusions import ExclusionSettings, apply_exclusions, list_exclusions
from yoked.study.store import add_trials, load_trials
from yoked.support.settings import validate
from yoked.support.tsv import read_tsv


def person(name, choices, times=0.5, **columns):
    choice = [None if letter == "-" else letter for letter in choices]
    trial = np.arange(len(choices)) + 1
    answer = np.where(trial % 2, "A", "B")
    values = {"trial": trial, "answer": answer, "choice": choice, "response_time": times}
    return pd.DataFrame({"participant": name, **values, **columns})


@pytest.fixture
def trials():
    people = [
        person("good", "ABABABAB", [0.1, 0.15, 0.5, 0.5, 0.5, 0.5, 2, 3], dropped_frames=0),
        person("guesser", "ABBAABBA", dropped_frames=[0, 0, 0, 0, 0, 0, 1, 2]),
        person("sleepy", "AB------"),
        person("stuck", "AAAAAAAB"),
    ]
    return Orientation().prepare(pd.concat(people))


def excluded(trials, **rules):
    listed = list_exclusions(apply_exclusions(trials, ExclusionSettings(**rules)))
    return {(row.participant, row.reason): row.n_excluded for row in listed.itertuples()}


def test_by_default_nothing_changes(trials):
    pd.testing.assert_frame_equal(apply_exclusions(trials, ExclusionSettings()), trials)
    assert list_exclusions(trials).empty


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({"min_response_time_s": 0.15}, {("good", "response time under 0.15 s"): 1}),
        ({"max_response_time_s": 2}, {("good", "response time over 2 s"): 1}),
        ({"max_dropped_frames": 1}, {("guesser", "over 1 dropped frames"): 1}),
        ({"min_accuracy": 0.625}, {("guesser", "accuracy 50.0%, under 62.5%"): 8}),
        ({"max_unanswered": 0.2}, {("sleepy", "75.0% unanswered, over 20.0%"): 8}),
        ({"max_same_choice": 0.8}, {("stuck", "87.5% the same choice, over 80.0%"): 8}),
        ({"min_trials": 8}, {("sleepy", "2 of the 8 trials needed"): 8}),
        ({"participants": {"good": "ill"}}, {("good", "listed in study.toml"): 8}),
    ],
)
def test_each_rule_excludes_what_it_says(trials, rules, expected):
    assert excluded(trials, **rules) == expected


def test_sessions_are_counted(trials):
    again = trials[trials["participant"] != "stuck"].assign(session=2)
    both = Orientation().prepare(pd.concat([trials, again]))
    assert excluded(both, min_sessions=2) == {("stuck", "1 of the 2 sessions needed"): 8}


def test_participants_are_judged_on_what_trial_rules_leave(trials):
    found = excluded(trials, min_response_time_s=0.15, min_trials=8)
    assert found["good", "response time under 0.15 s"] == 1
    assert found["good", "7 of the 8 trials needed"] == 7


def test_rows_practice_and_earlier_reasons_are_kept(trials):
    trials = trials.assign(phase=np.where(trials["trial"] == 1, "practice", "main"))
    trials = Orientation().prepare(trials.assign(excluded=np.where(trials["trial"] == 2, "x", "")))
    marked = apply_exclusions(trials, ExclusionSettings(participants={"good": "ill"}))
    pd.testing.assert_frame_equal(marked.drop(columns="excluded"), trials.drop(columns="excluded"))
    assert marked["excluded"].fillna("")[:3].tolist() == ["", "x", "listed in study.toml"]


def test_a_rule_that_cannot_apply_says_so(trials):
    with pytest.warns(YokedWarning, match="min_accuracy was not applied"):
        assert excluded(trials.drop(columns="answer"), min_accuracy=0.6) == {}
    with pytest.warns(YokedWarning, match="Did you mean 'sleepy'"):
        assert excluded(trials, participants={"sleepi": "asleep"}) == {}


def test_rules_in_the_wrong_unit_are_refused(trials):
    with pytest.raises(YokedError, match="leave no trial"):
        excluded(trials, min_response_time_s=150)
    with pytest.raises(YokedError, match="min_accuracy is 55"):
        validate(ExclusionSettings, {"min_accuracy": 55}, "study.toml")
    with pytest.raises(YokedError, match="must be below"):
        validate(ExclusionSettings, {"min_response_time_s": 2, "max_response_time_s": 1}, "")


def test_a_study_applies_and_lists_its_rules_and_leaves_its_data_alone(tmp_path, trials):
    rules = {"min_response_time_s": 0.15, "participants": {"sleepy": "asleep"}}
    study = init(tmp_path, task="orientation", exclusions=rules)
    add_trials(study, trials)
    (behaviour,) = sections(Behaviour, Cohort.load(study))
    (exclusions,) = sections(Exclusions, Cohort.load(study))
    assert behaviour.findings[0].text.startswith("3 people answered 23 trials")
    assert [each.text for each in exclusions.findings] == [
        "Excluded: 1 of 4 participants, and 1 trial of those who remain."
    ]
    listed = read_tsv(study.results / "exclusions.tsv")
    assert listed["participant_excluded"].tolist() == [False, True]
    assert "excluded" not in load_trials(study, simulated=False)
