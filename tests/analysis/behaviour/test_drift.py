"""A difference that practice could have made is marked, and one that it could not is left alone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.analysis.behaviour.findings import findings
from yoked.analysis.behaviour.section import section
from yoked.report.page import Caution, Priority
from yoked.report.wording import FOLLOWS_TIME
from yoked.stats.drift import Drifts

N_PEOPLE, N_TRIALS = 12, 120
ORDERS = {
    "one order": lambda person, rng: ["low", "high"],
    "ABBA for everybody": lambda person, rng: ["low", "high", "high", "low"],
    "counterbalanced": lambda person, rng: ["low", "high"][:: (-1) ** person],
    "interleaved": lambda person, rng: rng.permutation(["low", "high"] * 60),
}


@dataclass(frozen=True)
class Load(yk.Task):
    choices, keys = ("no", "yes"), ("f", "j")
    conditions = ("load",)
    contrast = yk.Contrast("load", "high", "low", measure="response_time")

    def schedule(self, rng, *, session, cell):
        return pd.DataFrame({"load": ["low", "high"], "answer": "yes"})

    def timeline(self, trial):
        return [yk.Event("respond", 2, (), opens_response=True, ends_on_response=True)]


def people(order, *, practice_s=0.0, load_s=0.0, seed=0):
    """Everybody starts `practice_s` slower than they end, and high load costs `load_s`."""
    rng, tables = np.random.default_rng(seed), []
    for person in range(N_PEOPLE):
        blocks = ORDERS[order](person, rng)
        load, trial = np.repeat(blocks, N_TRIALS // len(blocks)), np.arange(1, N_TRIALS + 1)
        times = rng.normal(0.6, 0.05, N_TRIALS) + practice_s * np.exp(-trial / 20)
        columns = {"participant": f"p{person}", "session": 1, "trial": trial, "load": load}
        columns |= {"answer": "yes", "choice": "yes"}
        tables.append(pd.DataFrame(columns | {"response_time": times + load_s * (load == "high")}))
    return pd.concat(tables, ignore_index=True)


@pytest.fixture
def reported(monkeypatch):
    monkeypatch.setattr("yoked.analysis.behaviour.section.figures", lambda *_: [])

    def report(trials):
        behaviour = yk.analyze_behaviour(Load(), trials)
        page = section(Load(), behaviour, Load().prepare(trials), simulated=True)
        (planned,) = (each for each in page.findings if "planned test," in each.text)
        return behaviour, planned, [x.text for x in page.blocks if isinstance(x, Caution)]

    return report


@pytest.mark.parametrize("order", ["one order", "ABBA for everybody"])
def test_an_effect_that_is_only_practice_is_marked(order, reported):
    behaviour, planned, cautions = reported(people(order, practice_s=0.2).sample(frac=1))
    assert "shorter on high than on low" in planned.text
    assert planned.caution.startswith(FOLLOWS_TIME)
    assert cautions == [f"Take care with the tests of 'high minus low' and 'Load'. {FOLLOWS_TIME}"]
    assert behaviour.contrasts["follows_time"].all()
    assert behaviour.anovas["follows_time"].all()


@pytest.mark.parametrize("order", ["counterbalanced", "interleaved"])
def test_a_true_effect_in_a_balanced_order_is_not(order, reported):
    behaviour, planned, cautions = reported(people(order, practice_s=0.2, load_s=0.1))
    assert "longer on high than on low" in planned.text
    assert FOLLOWS_TIME not in planned.caution
    assert not cautions
    assert not behaviour.contrasts["follows_time"].any()


@pytest.mark.parametrize(("load_s", "claim"), [(0.1, "varied"), (0, "did not clearly vary")])
def test_with_no_planned_test_a_clear_effect_on_speed_leads(load_s, claim):
    task, trials = yk.task_of(people("interleaved", load_s=load_s), conditions=("load",))
    found = findings(task, yk.analyze_behaviour(task, trials), trials, simulated=True)
    (told,) = (each for each in found if each.text.startswith("The response time"))
    assert told.text.startswith(f"The response time {claim} with load: from ")
    assert "exploratory" in told.caution
    assert (told.priority is Priority.EFFECT) == bool(load_s)


def test_no_difference_needs_no_caution(reported):
    behaviour, planned, cautions = reported(people("one order"))
    assert behaviour.contrasts["follows_time"].all()
    assert FOLLOWS_TIME not in planned.caution
    assert not cautions


@pytest.mark.parametrize("order", ["one order", "counterbalanced"])
def test_conditions_in_sessions_of_their_own_go_by_the_order_of_sessions(order):
    trials = people(order)
    trials["session"] += trials["trial"] > N_TRIALS // 2
    assert Drifts(trials).could_pass_for("load", ["low", "high"]) == (order == "one order")


def test_a_level_that_nobody_has_or_that_nobody_shares_is_passed_over():
    trials = people("one order")
    assert not Drifts(trials).could_pass_for("load", ["low", "absent"])
    assert not Drifts(trials).could_pass_for("participant", ["p0", "p1"])
