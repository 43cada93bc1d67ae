from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.experiments import Orientation, SixStimuli
from yoked.lab.design import describe_design
from yoked.lab.settings import SessionSettings
from yoked.models import LearnedPrior


@pytest.fixture(scope="module")
def trials():
    table = yk.simulate(Orientation(n_trials=40, n_practice=0), LearnedPrior(), seed=1)
    return table.assign(source="human", response_time=0.5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"p_a": 80}, "'p_a' is '80'.*from 0 to 1"),
        ({"category_sd_deg": -1}, "in degrees, at least 0"),
        ({"response_time": [-1] + [0.5] * 39}, "'-1.0' at .*trial 1: a response takes more"),
        ({"response_time": [0] + [0.5] * 39}, "more than 0 s"),
        ({"response_time": 0.0005}, "must be in seconds"),
        ({"response_time": [416] * 15 + [0.5] * 25}, "like 416"),
    ],
)
def test_a_fit_refuses_values_outside_their_range_but_the_table_still_opens(
    trials, change, message
):
    wrong = trials.assign(**change)
    with pytest.raises(yk.YokedError, match=message):
        yk.fit(Orientation(), LearnedPrior(), wrong)
    assert len(Orientation().prepare(wrong, any_range=True)) == 40


def test_one_person_in_milliseconds_is_not_hidden_by_the_others(trials):
    people = [trials.assign(participant=f"p{n}") for n in range(5)]
    table = pd.concat([*people, trials.assign(participant="odd", response_time=500.0)])
    with pytest.raises(yk.YokedError, match="participant odd"):
        Orientation().prepare(table)


def test_stray_times_and_those_that_no_analysis_uses_pass(trials):
    table = trials.assign(response_time=[416, -0.02, 0] + [0.5] * 37, excluded=None)
    table.loc[1, "excluded"], table.loc[2, "choice"] = "anticipation", None
    assert Orientation().prepare(table)["response_time"][:3].tolist() == [416, -0.02, 0]


@pytest.mark.parametrize("placeholder", [0, -1, 2])
def test_what_stands_for_a_withheld_response_is_not_taken_for_a_time(placeholder):
    table = pd.DataFrame({"participant": "p", "trial": [1, 2], "stimulus": [1, 2]})
    table = table.assign(choice=["go", "no-go"], response_time=[0.4, placeholder])
    np.testing.assert_equal(SixStimuli().prepare(table)["response_time"].to_numpy(), [0.4, np.nan])


def test_a_task_s_own_ranges_hold_and_leave_its_design_unchanged(trials):
    @dataclass(frozen=True)
    class Slow(Orientation):
        name = "orientation"
        column_ranges = {"response_time": yk.Range(0, 600, "s")}  # noqa: RUF012

    assert np.all(Slow().prepare(trials.assign(response_time=200))["response_time"] == 200)
    with pytest.raises(yk.YokedError, match="from 0 to 600"):
        Slow().prepare(trials.assign(response_time=700))
    old, new = (describe_design(task, SessionSettings(), 1) for task in (Orientation(), Slow()))
    assert old["design_hash"] == new["design_hash"]


def test_n_excludes_nothing(trials):
    table = Orientation().prepare(trials.assign(excluded=["Y"] + ["N"] * 39))
    assert table["excluded"].notna().tolist() == [True] + [False] * 39
