import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yoked import Trials, YokedError, YokedWarning, analyze_behaviour, simulate
from yoked.core.table import is_scored
from yoked.experiments import Oddball, Orientation, Tones
from yoked.models import LearnedPrior
from yoked.support.tsv import read_tsv, write_tsv


def table(**changes):
    columns = {"participant": "p1", "trial": [2, 1, 3], "choice": ["low", "high", None]}
    return pd.DataFrame(columns | {"tone_1_hz": 400} | changes)


def test_the_key_is_filled_in_and_sorted_without_touching_the_input():
    given_table = table()
    checked = Tones().prepare(given_table)
    assert checked.columns[:5].tolist() == ["source", "instance", "participant", "session", "trial"]
    assert checked.iloc[0, :5].tolist() == ["human", 0, "p1", 1, 1]
    assert checked["choice"][:2].tolist() == ["high", "low"]
    assert given_table.equals(table())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"choice": ["low", "loud", None]}, "'loud' at participant p1, trial 1|one of low, high"),
        ({"trial": [1, 1, 2]}, "trial 1 occurs more than once"),
        ({"trial": [1, 1.5, 2]}, "whole number"),
        ({"participant": ["a", None, "b"]}, "'participant' is empty"),
        ({"tone_1_hz": [400, "x", 400]}, "must be a number"),
        ({"tone_1_hz": [400, np.nan, 400]}, "needs its stimulus"),
        ({"tone_1_hz": 2.6}, "in hertz"),
        ({"response_time": [510, 620, 480]}, "must be in seconds"),
        ({"phase": "test"}, "one of practice, staircase, main"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(changes, message):
    with pytest.raises(YokedError, match=message):
        Tones().prepare(table(**changes))


def test_a_table_s_own_names_and_labels_may_be_in_any_letter_case():
    typed = table(
        choice=["Low", " HIGH", ""], Phase=["Practice", "main", "main"], Excluded="FALSCH"
    )
    checked = Tones().prepare(typed.rename(columns={"participant": "Participant "}))
    assert checked["choice"].fillna("").tolist() == ["high", "low", ""]
    assert is_scored(checked).tolist() == [True, False, False]


def test_a_missing_column_offers_the_nearest():
    with pytest.raises(YokedError, match="Did you mean 'trials'"):
        Tones().prepare(table().rename(columns={"trial": "trials"}))


def test_only_answered_main_trials_that_are_not_excluded_are_scored():
    rows = pd.DataFrame(
        {
            "participant": "p1",
            "trial": range(5),
            "choice": ["low", "low", None, "low", "low"],
            "phase": ["practice", "main", "main", "main", None],
            "excluded": [None, "blink", None, False, ""],
        }
    )
    checked = Tones().prepare(rows)
    assert is_scored(checked).tolist() == [False, False, False, True, True]
    assert Trials.from_table(checked).scored.tolist() == is_scored(checked).tolist()


@given(
    st.lists(st.text("=+-@'\t\r\n\" ,a1é", min_size=1).filter(str.strip), min_size=1, max_size=5)
)
def test_stored_text_comes_back_exactly_and_never_starts_a_formula(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("tsv") / "table.tsv"
    write_tsv(pd.DataFrame({"participant": texts, "value": -0.1 - 0.2}), path)
    assert read_tsv(path).to_dict("list") == {
        "participant": texts,
        "value": [-0.1 - 0.2] * len(texts),
    }
    stored = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)["participant"]
    assert not stored.str.startswith(("=", "+", "-", "@", "\t")).any()


@pytest.mark.parametrize("other", ["P1", "p1 "])
def test_one_person_spelled_in_two_ways_is_not_analysed_as_two(other):
    with pytest.raises(YokedError, match="differ only in letter case or spaces"):
        analyze_behaviour(Tones(), table(participant=["p1", "p1", other]))


def test_blank_answers_of_a_go_no_go_task_are_the_withheld_choice_unless_it_is_spelled_out():
    given = pd.DataFrame({"participant": "p", "trial": [1, 2, 3], "choice": ["go", None, "go"]})
    prepared = Oddball().prepare(given.assign(answer=["go", None, None]))
    assert prepared["answer"].tolist() == ["go", "no-go", "no-go"]
    assert Oddball().prepare(given.assign(answer=["go", "no-go", None]))["answer"].hasnans


@pytest.mark.parametrize(
    "flags", [[True, False, False], [1, np.nan, 0], ["Yes", " no", None], ["TRUE", "", "NA"]]
)
def test_flagged_practice_is_not_scored_under_a_given_task(flags):
    trials = simulate(Orientation(n_trials=40, n_practice=0), LearnedPrior(), seed=1).head(3)
    with pytest.warns(YokedWarning, match="1 trials are taken for practice"):
        prepared = Orientation().prepare(trials.drop(columns="phase").assign(Practice=flags))
    assert is_scored(prepared).tolist() == [False, True, True]


def test_a_condition_called_practice_is_scored():
    class Practised(Orientation):
        conditions = ("practice",)

    trials = simulate(Orientation(n_trials=40, n_practice=0), LearnedPrior(), seed=1)
    trials = trials.drop(columns="phase").assign(practice=trials["trial"] % 2)
    assert is_scored(Practised().prepare(trials)).all()
