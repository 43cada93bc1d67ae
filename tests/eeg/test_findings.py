"""The report's sentences on EEG, from made-up measures of power."""

from dataclasses import MISSING, fields
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from yoked.core.task import Contrast
from yoked.eeg.group.pooling import SessionResult, contrast_tests, within_person_tests
from yoked.eeg.group.result import EegResult
from yoked.eeg.report.findings import planned_findings
from yoked.eeg.report.quality import quality_section
from yoked.report.page import Priority
from yoked.report.wording import FOLLOWS_TIME

CONTRAST = Contrast("expectation", "likely", "rare")
MEASURES = ("alpha_db", "theta_db", "alpha_baseline_db")


def result_of(problems=(None,), n_sessions=1, **tables):
    sessions = [
        SessionResult(f"p{k}", 1, SimpleNamespace(problem=problem, notes=[]))
        for k, problem in enumerate(problems)
    ]
    empty = {each.name: pd.DataFrame() for each in fields(EegResult) if each.default is MISSING}
    quality = pd.DataFrame({"session": range(n_sessions)})
    return EegResult(
        **empty | {"sessions": sessions, "contrast": CONTRAST, "quality": quality} | tables
    )


def people(effects_db, n=12, seed=0, spread_db=0.0):
    """Each person has a level of their own, and an effect that varies by `spread_db`."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"participant": np.repeat(range(n), 2), "condition": ["likely", "rare"] * n}
    )
    for name, effect in zip(MEASURES, effects_db, strict=True):
        own = np.column_stack([rng.normal(effect, spread_db, n), np.zeros(n)])
        table[name] = (rng.normal(0, 3, (n, 1)) + own + rng.normal(0, 0.5, (n, 2))).ravel()
    return contrast_tests(table.assign(factor="expectation"), CONTRAST)


def said(simulated=False, **parts):
    (finding,) = planned_findings(result_of(**parts), "people", simulated)
    return finding


def test_planted_effects_are_told_with_their_signs():
    finding = said(tests=people([-2, 2, 0]))
    assert finding.text.startswith("On likely trials against rare ones, alpha power was lower")
    assert "theta power was higher" in finding.text
    assert finding.caution == "Over 12 people; p is not corrected for the two tests."
    assert finding.priority is Priority.EFFECT


def test_an_effect_whose_conditions_came_at_different_times_says_so():
    trials = pd.DataFrame({"participant": np.repeat(range(12), 80), "session": 1, "rejected": None})
    blocked = trials.assign(expectation=np.tile(np.repeat(["likely", "rare"], 40), 12))
    mixed = trials.assign(expectation=["likely", "rare"] * 480)
    assert said(tests=people([-2, 2, 0]), trials=blocked).caution.startswith(FOLLOWS_TIME)
    assert FOLLOWS_TIME not in said(tests=people([-2, 2, 0]), trials=mixed).caution
    assert FOLLOWS_TIME not in said(tests=people([0, 0, 0]), trials=blocked).caution


def test_the_caution_names_a_baseline_effect_simulation_and_missing_recordings():
    caution = said(True, tests=people([-2, 2, -2]), n_sessions=3).caution
    for words in ("already differed before the target", "simulator", "1 of 3 sessions have EEG"):
        assert words in caution


@pytest.mark.parametrize("spread_db", [0, 3])
def test_with_no_effect_a_difference_is_claimed_at_the_test_s_level(spread_db):
    texts = [said(tests=people([0] * 3, seed=k, spread_db=spread_db)).text for k in range(50)]
    n_claims = sum(text.count("power was") for text in texts)
    assert n_claims + sum(text.count("did not clearly differ") for text in texts) == 100
    assert n_claims <= 11  # 5 are expected, and more than 11 has a chance under 0.5%


@pytest.mark.parametrize(
    ("effect_db", "n_blocks", "claim"),
    [(3, 16, "was higher"), (0, 16, "did not clearly differ"), (3, 2, "had too little data")],
)
def test_one_participant_is_tested_over_blocks_if_there_are_enough(effect_db, n_blocks, claim):
    blocks = np.repeat(range(n_blocks), 20)
    is_likely = np.arange(len(blocks)) % 2 == 0
    power = effect_db * is_likely + np.random.default_rng(0).normal(size=len(blocks))
    trials = pd.DataFrame({"participant": "p0", "session": 1, "block": blocks, "alpha_db": power})
    trials["expectation"] = np.where(is_likely, "likely", "rare")
    within = within_person_tests(trials, CONTRAST, n_permutations=200, seed=0)
    finding = said(tests=people([effect_db, 0, 0], n=1), within=within)
    assert f"alpha power {claim}" in finding.text


def test_a_planned_test_that_was_not_done_is_a_notice():
    finding = said()
    assert "was not done" in finding.text
    assert finding.priority is Priority.NOTICE
    assert planned_findings(result_of(contrast=None), "people", False) == []


def test_only_a_recording_that_failed_is_a_notice():
    (failed,) = quality_section(result_of([None, "No triggers."], 2), "").findings
    assert failed.text == "1 of 2 EEG recordings could be analysed."
    assert failed.priority is Priority.NOTICE
    (whole,) = quality_section(result_of([None, None], 2), "").findings
    assert whole.text == "2 of 2 EEG recordings could be analysed."
    assert whole.priority is Priority.DETAIL
