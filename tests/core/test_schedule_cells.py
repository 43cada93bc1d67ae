"""What a user's schedule and settings may hold, and how a gap reaches their code."""

import enum
from dataclasses import dataclass, make_dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomlkit

import yoked as yk
from yoked.core.design import response_window_s
from yoked.eeg.alignment.timing import locked_event
from yoked.models import Guessing
from yoked.study.settings_file import design_lines
from yoked.support.settings import validate


@dataclass(frozen=True)
class Search(yk.Task):
    """The target has no colour where it is absent, as on the last trial."""

    choices, keys = ("absent", "present"), ("f", "j")

    def schedule(self, rng, *, session, cell):
        return pd.DataFrame({"answer": ["present", "absent"] * 4, "color": ["red", None] * 4})

    def timeline(self, trial):
        seconds = 3 if pd.isna(trial["color"]) else 2
        return [yk.Event("array", seconds, opens_response=True, locks_eeg=True)]

    def outcome(self, trial, rng):
        return {"n_gaps": int(pd.isna(trial["color"]))}

    def next_trial(self, scheduled, history):
        assert [pd.isna(each["color"]) for each in history[:2]] == [False, True][: len(history)]
        return {}


def test_a_gap_is_nan_wherever_a_task_reads_it():
    task = Search()
    assert (response_window_s(task), locked_event(task)) == (3, "array")
    trials = yk.simulate(task, Guessing(), n_participants=1)
    assert trials["n_gaps"].tolist() == [0, 1] * 4
    assert [task.timeline(x)[0].duration for x in task.as_trials(trials).rows()] == [2, 3] * 4


@pytest.mark.parametrize("cell", [(1.0, 2.0), [1, 2], np.ones(2), {"x": 1}])
def test_several_values_in_a_cell_are_refused_and_not_turned_into_text(cell, monkeypatch):
    monkeypatch.setattr(Search, "schedule", lambda *_, **__: pd.DataFrame({"xy": [cell, cell]}))
    with pytest.raises(yk.YokedError, match=r"'xy' holds several values.*xy_1, xy_2"):
        yk.simulate(Search(), Guessing())


class Side(enum.Enum):
    LEFT = "left"


def with_setting(kind, value):
    return make_dataclass("Set", [("x", kind, value)], bases=(Search,), frozen=True)


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (Path, Path("faces")),
        (Side, Side.LEFT),
        (int, np.int64(3)),
        (frozenset[str], frozenset("a")),
    ],
)
def test_a_setting_of_an_everyday_type_comes_back_from_the_file(kind, value):
    task = with_setting(kind, value)
    written = tomlkit.loads("\n".join(design_lines(task()))).unwrap()
    assert validate(task, written, "design").x == value


@pytest.mark.parametrize(("kind", "value"), [(range, range(3)), (tuple, (1, None))])
def test_a_setting_that_no_file_can_hold_is_refused(kind, value):
    with pytest.raises(yk.YokedError, match="Use numbers, words, or tuples"):
        list(design_lines(validate(with_setting(kind, value), {}, "design")))
