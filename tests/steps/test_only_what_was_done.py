"""The findings name an analysis that could not be done, and the methods leave it out."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import yoked as yk
from tests.steps.test_designs import QUICK, edited, person
from yoked.report.page import Priority
from yoked.steps.eeg import Eeg
from yoked.steps.methods import Methods
from yoked.steps.not_done import NotDone
from yoked.steps.step import Analysis
from yoked.steps.tiny_rnn import TinyRnn
from yoked.steps.train import Train
from yoked.study.store import add_trials


@pytest.fixture
def study(tmp_path):
    return edited(yk.init(tmp_path / "s", task="orientation"), models=[], **QUICK)


def told(study, trials):
    add_trials(study, trials)
    analysis = Analysis(yk.Cohort.load(study))
    return " ".join(analysis[NotDone] or ()), analysis[Methods]


def people(study):
    return pd.concat([person(study, name, n_trials=500) for name in ("a", "bb", "ccc", "dddd")])


def test_tests_that_ran_are_described(study):
    findings, text = told(study, people(study))
    assert "planned" not in findings
    assert "The planned test was a two-sided t test" in text["Tests"]
    assert not {"Observers", "Networks", "EEG"} & set(text)


def test_a_contrast_between_groups_is_named_and_not_described(study):
    trials = people(study)
    level = trials["participant"].map({"a": "likely", "bb": "likely"}).fillna("rare")
    findings, text = told(study, trials[trials["expectation"] == level])
    assert "The planned test, likely minus rare, was not done: no participant has both" in findings
    assert "No ANOVA of expectation was done: no participant has two levels" in findings
    assert "t test" not in text["Tests"]
    assert "(expectation" not in text["Tests"]
    assert "groups are compared only under" in yk.analyze(study).read_text("utf-8")
    assert "The planned test could not be done" in (study.results / "methods.md").read_text("utf-8")


def test_a_rule_with_nothing_to_judge_is_named_and_not_described(study):
    study = edited(study, min_response_time_s=0.2, participants='{ nobody = "x" }')
    with pytest.warns(yk.YokedWarning):
        findings, text = told(study, person(study, "a").drop(columns="response_time"))
    assert "min_response_time_s" in findings
    assert text["Exclusions"].endswith("were not scored. There was no further rule.")


@pytest.mark.parametrize(
    ("tables", "priority"),
    [({}, Priority.DETAIL), ({"tiny_rnn": {"n_gated_units": 2}}, Priority.NOTICE)],
)
def test_a_benchmark_that_nobody_set_up_stays_off_the_first_screen(tmp_path, tables, priority):
    study = yk.init(tmp_path, task="orientation", fit={"models": []}, **tables)
    add_trials(study, person(study, "a"))
    step = NotDone(Analysis(yk.Cohort.load(study)))
    (section,) = step.sections(list(TinyRnn(step.analysis).omissions()))
    assert [each.priority for each in section.findings] == [priority]


@pytest.mark.parametrize(("networks", "is_asked_for"), [({}, False), ({"n_units": 9}, True)])
def test_networks_are_asked_for_by_an_encoding_or_a_setting(tmp_path, networks, is_asked_for):
    shutil.copy(Path(__file__).parents[2] / "examples" / "posner.py", tmp_path)
    study = yk.init(tmp_path, task="posner", networks=networks)
    assert Train(SimpleNamespace(cohort=SimpleNamespace(study=study))).is_asked_for == is_asked_for


def test_recordings_that_all_failed_are_counted_and_not_described(study):
    add_trials(study, person(study, "a"))
    failed = SimpleNamespace(sessions=["one"], measured=[])
    text = Eeg(Analysis(yk.Cohort.load(study))).methods(failed)
    assert text["EEG"] == "0 of 1 recording could be analysed."
