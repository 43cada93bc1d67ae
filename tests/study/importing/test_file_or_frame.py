"""A table with no task gives the same numbers as a file and as a DataFrame, and the right ones."""

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.core.table import is_scored

pytestmark = pytest.mark.filterwarnings("ignore::yoked.YokedWarning")

rng = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "subject": np.repeat(["a", "b"], 100),
        "trial": np.tile(np.arange(1, 101), 2),
        "load": rng.choice(["easy", "hard"], 200),
        "answer": rng.choice(["left", "right"], 200),
        "response": rng.choice(["left", "right"], 200),
        "rt": rng.uniform(0.3, 0.9, 200).round(3),
    }
)
SOME = CLEAN["trial"] <= 20
IS_LEFT = CLEAN["response"] == "left"


def changed(rows, **cells):
    return CLEAN.assign(**{name: CLEAN[name].mask(rows, cell) for name, cell in cells.items()})


def go_no_go(withheld, time_s):
    table = changed(~IS_LEFT, response=withheld, rt=time_s)
    return table.assign(answer=table["answer"].mask(table["answer"] == "right", withheld))


@pytest.fixture(params=["file", "frame"])
def read(request, tmp_path):
    def read(table):
        if request.param == "frame":
            return yk.task_of(table)
        table.to_csv(path := tmp_path / "table.csv", index=False)
        study = yk.init_from(tmp_path / "study", path, seed=1)
        return study.task, yk.load_trials(study)

    return read


EVERY = pd.Series(True, CLEAN.index)
# Each has the rows that count for accuracy, and those that have a time.
HABITS = {
    "a miss has -1": (changed(SOME, response=None, rt=-1), ~SOME, ~SOME),
    "a miss is none": (changed(SOME, response="none", rt=3), ~SOME, ~SOME),
    "a miss is a dot": (changed(SOME, response=".", rt=3 + CLEAN["rt"] / 50), ~SOME, ~SOME),
    "none is a choice": (CLEAN.replace("right", "none"), EVERY, EVERY),
    "spaces": (changed(SOME, subject=CLEAN["subject"] + " ", load=" easy"), EVERY, EVERY),
    "empty rows": (CLEAN.reindex([*range(50), -1, *range(50, 200)]), EVERY, EVERY),
    "practice is flagged": (CLEAN.assign(Practice=np.where(SOME, 1, np.nan)), ~SOME, ~SOME),
    "no-go is blank": (go_no_go(None, 2), EVERY, IS_LEFT),
    "no-go has 0 s": (go_no_go("stop", 0), EVERY, IS_LEFT),
    "no-go has the deadline": (go_no_go("stop", 2), EVERY, IS_LEFT),
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_habit_of_saving_changes_no_number(read, habit):
    table, is_counted, is_timed = HABITS[habit]
    task, trials = read(table)
    people = yk.analyze_behaviour(task, trials).participants
    is_right, subjects = CLEAN["response"] == CLEAN["answer"], CLEAN["subject"]
    np.testing.assert_allclose(people["accuracy"], is_right[is_counted].groupby(subjects).mean())
    times = CLEAN["rt"][is_right & is_timed].groupby(subjects).median()
    np.testing.assert_allclose(people["response_time"], times)
    assert set(trials["load"]) == {"easy", "hard"}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (changed(SOME, subject=CLEAN["subject"].str.upper()), "differ only in letter case"),
        (changed(IS_LEFT, rt=-CLEAN["rt"]), "'response_time' is '-0"),
        (pd.concat([CLEAN, pd.DataFrame({"subject": ["Total"], "trial": 200})]), "'Total' sums up"),
        (changed(~IS_LEFT, rt=None, response=CLEAN["response"].mask(SOME)), "is also empty in"),
        (CLEAN.assign(part=np.where(SOME, "practice", "test")), "If such rows are practice"),
    ],
)
def test_what_could_be_read_in_two_ways_is_refused(read, table, message):
    with pytest.raises(yk.YokedError, match=message):
        read(table)


def test_levels_that_differ_only_in_letter_case_are_pointed_out(read):
    with pytest.warns(yk.YokedWarning, match="'EASY' and 'easy'"):
        read(changed(SOME, load="EASY"))


def test_a_flag_that_is_said_not_to_be_practice_stays_so(tmp_path):
    table = CLEAN.assign(practice=SOME)
    table.to_csv(path := tmp_path / "table.csv", index=False)
    study = yk.init_from(tmp_path / "study", path, seed=1, map={"phase": ""})
    for trials in (yk.load_trials(study), yk.task_of(table, map={"phase": ""})[1]):
        assert is_scored(yk.Table(("left", "right")).prepare(trials)).all()
