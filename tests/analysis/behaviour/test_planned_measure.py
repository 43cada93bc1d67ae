"""A planned test of another measure than accuracy, from the plan to the findings."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

import yoked as yk
from yoked.analysis.behaviour.findings import findings
from yoked.analysis.behaviour.task_measures import planned_measure
from yoked.analysis.comparison.findings import findings as twin_findings
from yoked.analysis.planning.power_section import assumed_of_behaviour, sections
from yoked.experiments import Confidence
from yoked.models import Diffusion, Guessing
from yoked.report.page import Priority
from yoked.steps.behaviour import Behaviour

EXAMPLE = Path(__file__).parents[3] / "examples" / "posner.py"
SLOWING = "non_decision_s[cue=valid vs invalid]"


@dataclass(frozen=True)
class Cued(yk.Task):
    choices, keys = ("left", "right"), ("f", "j")
    conditions = ("cue",)
    contrast = yk.Contrast("cue", "invalid", "valid", measure="response_time")

    def schedule(self, rng, *, session, cell):
        cues = np.resize(["valid", "invalid"], 120)
        return pd.DataFrame({"cue": cues, "answer": rng.choice(self.choices, 120)})

    def timeline(self, trial):
        return [yk.Event("target", 3, opens_response=True, ends_on_response=True)]


def slowed_by(seconds):
    plain = Diffusion(drift=2, evidence="answer").fixing(drift=2, boundary=1, alpha=0, w=0)
    return plain.varying(non_decision_s="cue").fixing(
        **{"non_decision_s[intercept]": 0.4, SLOWING: -seconds}
    )


@pytest.fixture(scope="module")
def people():
    return yk.simulate(Cued(), slowed_by(0.1), n_participants=6, seed=1)


def planned_finding(trials):
    found = findings(Cued(), yk.analyze_behaviour(Cued(), trials), trials, simulated=True)
    (finding,) = [each for each in found if each.priority == Priority.EFFECT]
    return finding


def test_the_planned_test_is_of_median_times_of_right_answers(people):
    right = people[people["choice"] == people["answer"]]
    medians = right.groupby(["cue", "participant"])["response_time"].median()
    tests = yk.analyze_behaviour(Cued(), people).contrasts.set_index("measure")
    expected = ttest_rel(medians["invalid"], medians["valid"])
    assert tests.at["response_time", "t"] == pytest.approx(expected.statistic)
    assert tests["p_holm"].isna().to_dict() == {"accuracy": False, "response_time": True}
    assert "ms longer on invalid than on valid" in planned_finding(people).text


def test_no_effect_is_not_claimed():
    trials = yk.simulate(Cued(), slowed_by(0), n_participants=6, seed=1)
    assert "planned test, response time did not clearly differ" in planned_finding(trials).text


def test_a_sentence_says_when_it_rests_on_few_of_the_participants(people):
    is_first = people["participant"] == people["participant"].iloc[0]
    trials = people.assign(
        response_time=people["response_time"].where(is_first),
        source=people["source"].mask(is_first, "rehearsal"),
    )
    finding = planned_finding(trials)
    assert finding.text.endswith("in 1 participant.")
    assert "for 1 of 6 participants" in finding.caution
    overall = findings(Cued(), yk.analyze_behaviour(Cued(), trials), trials, simulated=True)[0]
    assert "pooled: 5 diffusion and 1 rehearsal" in overall.caution


def test_twins_with_a_clock_show_their_own_effect_and_others_are_left_out(people):
    models = [slowed_by(0.1).named("slowed"), slowed_by(0).named("steady"), Guessing()]
    comparison = yk.compare(Cued(), people, yk.replay(Cued(), models, people, seed=2))
    effects = comparison.headline().set_index("source")["mean"].to_dict()
    assert effects == pytest.approx({"simulated": 0.1, "slowed": 0.1, "steady": 0}, abs=0.04)
    first = twin_findings(comparison, "people")[0]
    assert " ms in people, steady" in first.text
    assert "no 'response_time' to measure: guessing" in first.caution
    assert "effect" not in set(comparison.misfits()["measure"])


def test_with_no_timed_twin_the_comparison_opens_with_accuracy(people):
    comparison = yk.compare(Cued(), people, yk.replay(Cued(), Guessing(), people, seed=2))
    assert set(comparison.headline()["measure"]) == {"accuracy"}


def test_power_finds_a_planted_slowing_and_refuses_an_observer_with_no_clock():
    sizes = {"n_participants": 6, "n_trials": 120, "n_virtual": 12}
    row = yk.power(Cued(), slowed_by(0.1), null=slowed_by(0), **sizes).table.iloc[0]
    assert row[["effect", "null_effect"]].tolist() == pytest.approx([0.1, 0], abs=0.01)
    assert row["power"] > 0.9
    assert row["false_positive_rate"] < 0.2
    with pytest.raises(yk.YokedError, match="'guessing' gives no 'response_time'"):
        yk.power(Cued(), Guessing(), **sizes)


@dataclass(frozen=True)
class Preferred(Cued):
    contrast = yk.Contrast("cue", "invalid", "valid", measure="p_choice_right")


@pytest.mark.parametrize("has_answers", [True, False])
def test_a_plan_can_be_of_how_often_a_choice_is_made_and_is_told_once(people, has_answers):
    is_pushed = (people["cue"] == "invalid") & (people["trial"] % 3 == 0)
    trials = people.assign(choice=people["choice"].mask(is_pushed, "right"))
    trials = trials if has_answers else trials.drop(columns="answer")
    shares = (trials["choice"] == "right").groupby([trials["cue"], trials["participant"]]).mean()
    behaviour = yk.analyze_behaviour(Preferred(), trials)
    t = behaviour.contrasts.set_index("measure").loc["p_choice_right", "t"]
    assert t == pytest.approx(ttest_rel(shares["invalid"], shares["valid"]).statistic)
    texts = [each.text for each in findings(Preferred(), behaviour, trials, simulated=True)]
    assert sum("In the planned test, share of trials with the choice" in x for x in texts) == 1
    assert not any("varied with cue" in text for text in texts)


def test_any_tested_measure_can_be_named_and_another_is_refused():
    def planning(measure):
        contrast = yk.Contrast("answer", *Confidence().choices, measure=measure)
        return type("Planned", (Confidence,), {"contrast": contrast})()

    assert planned_measure(planning("mean_confidence")).noun == "mean confidence"
    with pytest.raises(yk.YokedError, match="Choose from: accuracy, response_time, mean_conf"):
        planned_measure(planning("rt"))


@pytest.mark.parametrize(
    ("fourth", "ending"),
    [((), ""), (("accuracy",), ""), (("response_time",), ", in response_time")],
)
def test_a_tables_plan_holds_its_measure_unless_that_is_the_usual_one(people, fourth, ending):
    task = yk.Table(Cued.choices, planned=("cue", "invalid", "valid", *fourth)).on(lambda: people)
    study = type("Study", (), {"task": task})
    assert Behaviour.plan(study, {})["tests.planned"] == f"cue: invalid minus valid{ending}"


def test_the_preregistration_frees_only_what_the_fit_will(tmp_path):
    (tmp_path / "posner.py").write_text(EXAMPLE.read_text("utf-8").replace("evidence", "other"))
    draft = yk.freeze(yk.init(tmp_path, task="posner"))[1].read_text("utf-8")
    assert "of response time on invalid minus valid trials" in draft
    assert "Held fixed: learning rate of the prior (0)" in draft


def test_power_says_when_the_observer_has_no_effect():
    observer = slowed_by(0)
    result = yk.power(Cued(), observer, n_participants=4, n_trials=40, n_virtual=8)
    found = sections(result, assumed_of_behaviour(Cued(), [observer]))[0].findings
    assert any("show no clear effect" in each.text for each in found)


@pytest.mark.parametrize("name", ["RT (ms)", "rt_ms", "Reaction Time"])
def test_a_typed_tables_times_are_known_by_their_everyday_names(tmp_path, capsys, name):
    table = pd.DataFrame({"Subject": "a", "Response": ["left", "right"] * 3, name: 450})
    table.to_csv(path := tmp_path / "typed.csv", index=False)
    trials = yk.Cohort.load(yk.init_from(tmp_path / "study", path)).trials
    assert trials["response_time"].tolist() == [0.45] * 6
    assert "response_time is read from" in capsys.readouterr().err
    with pytest.raises(yk.YokedError, match="must be in seconds"):
        yk.task_of(table)
