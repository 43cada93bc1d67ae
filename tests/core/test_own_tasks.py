"""A test that cannot be run on a task's own trials fails the task's check."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.models import Guessing


@dataclass(frozen=True)
class Cueing(yk.Task):
    choices, keys, n_cells, n_sessions = ("left", "right"), ("f", "j"), 2, 2

    def schedule(self, rng, *, session, cell):
        return pd.DataFrame(
            {
                "phase": ["practice"] + ["main"] * 20,
                "cue": ["demo"] + ["valid", "valid", "invalid", "invalid", "none"] * 4,
                "soa": [1] + [1, 2, 1, 2, 1] * 4,
                "jitter": rng.random(21),
                "day": session,
                "group": ["drug", "placebo"][cell],
                "answer": rng.choice(self.choices, 21),
            }
        )

    def timeline(self, trial):
        return [yk.Event("target", 1, opens_response=True)]


def variant(**declared):
    return type("Variant", (Cueing,), {"__module__": __name__, **declared})()


def problems(**declared):
    return [outcome.problem for outcome in yk.check_task(variant(**declared)) if outcome.problem]


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        (
            {"contrast": yk.Contrast("group", "drug", "placebo")},
            "own tests are within participants",
        ),
        ({"contrast": yk.Contrast("cues", "valid", "invalid")}, "'cues'"),
        ({"eeg_contrast": yk.Contrast("cue", "Valid", "invalid")}, "eeg_contrast.*'Valid'"),
        ({"further_contrasts": {"a": yk.Contrast("soa", "1", "2")}}, "soa = '1'.*has 1, 2"),
        ({"contrast": yk.Contrast("cue", "demo", "valid")}, "main phase has cue = 'demo'"),
        ({"contrast": yk.Contrast("cue", "valid", "valid")}, "with itself"),
        ({"anovas": ({"cue": (), "soa": ()},)}, "No trial has cue = 'none' and soa = 2"),
        ({"anovas": ({"soa": (), "group": ()},)}, "own tests are within participants"),
        ({"anovas": ({"side": ()},)}, "'side'"),
        ({"anovas": ({"jitter": ()},)}, "a factor can have 20"),
        ({"anovas": {"cue": ()}}, "tuple of dicts"),
    ],
)
def test_a_test_that_cannot_be_run_fails_the_check(declared, message):
    (problem,) = problems(**declared)
    assert re.search(message, problem)


def test_tests_across_sessions_and_of_crossed_levels_pass():
    anovas = ({"cue": ("valid", "invalid"), "soa": (), "day": ()},)
    contrast = yk.Contrast("day", 2, 1)
    assert problems(contrast=contrast, anovas=anovas, conditions=("cue", "group")) == []


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        (lambda *_, **__: 1 / 0, "ZeroDivisionError.*test_own_tasks.py, line"),
        (lambda *_, **__: pd.DataFrame({"cue": [1]}), "no column 'answer'"),
        (lambda task, _, **at: Cueing.schedule(task, np.random.default_rng(), **at), "One seed"),
    ],
)
def test_a_broken_schedule_is_not_simulated(schedule, message):
    contrast = yk.Contrast("cue", "valid", "invalid")  # a test of accuracy needs answers
    with pytest.raises(yk.YokedError, match=f"'variant'.*{message}"):
        yk.simulate(variant(schedule=schedule, contrast=contrast), Guessing())
