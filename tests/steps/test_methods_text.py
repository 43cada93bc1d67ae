import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.report.prose import stated_fields
from yoked.sharing.freeze import draft_preregistration
from yoked.steps.methods import Methods
from yoked.steps.step import Analysis
from yoked.study.plans import FrozenPlan
from yoked.study.plugins.catalog import Catalog
from yoked.study.plugins.starters import new_network, new_observer, new_task

RAW = re.compile(r"\w*[a-z]_\w+\b(?!\.py)|\w = [\w(\[]+[;.] \w+ = |`|\b(?:None|True|False|dt)\b")
ASKS_FOR_MORE = {
    "exclusions": {"min_response_time_s": 0.2, "min_accuracy": 0.55, "max_same_choice": 0.95},
    "groups": {"column": "age_group", "covariates": ["sleep_hours"], "planned": ["alpha_db"]},
    "decoding": {"columns": ["response_time"]},
    "eeg_models": {"compare": True},
}


def draft(study):
    return draft_preregistration(study, FrozenPlan({}, "hash", "today", "0", 0, 0))


@pytest.mark.parametrize("task", Catalog().tasks)
def test_a_draft_has_no_raw_name(tmp_path, task):
    assert not RAW.findall(draft(yk.init(tmp_path / "s", task=task, **ASKS_FOR_MORE)))


def test_nor_has_that_of_the_users_own_task_observer_and_network(tmp_path):
    root = yk.init(tmp_path / "s", task="orientation").root
    new_task(root, "dots")
    new_observer(root, "mine")
    new_network(root, "gru")
    text = draft(yk.Study.open(root))
    assert all(f"'{name}'" in text for name in ("dots", "mine", "gru"))
    assert not RAW.findall(text)


def test_nor_have_the_methods_of_a_table(tmp_path):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        {
            "participant": np.repeat(list("abcdef"), 60),
            "age_group": np.repeat(["old", "young"], 180),
            "cue_side": rng.choice(["left", "right"], 360),
            "tilt_deg": rng.choice([-4, -2, -1, 1, 2, 4], 360),
        }
    )
    table["choice"] = np.where(table["tilt_deg"] + rng.normal(0, 2, 360) > 0, "cw", "ccw")
    table.to_csv(tmp_path / "t.csv", index=False)
    settings = {
        "fit": {"models": ["psychometric"], "formulas": {"threshold": "cue_side"}, "n_folds": 0},
        "tiny_rnn": {"n_averaged": 0},
        "exclusions": {"min_trials": 20},
        "groups": {"column": "age_group", "planned": ["psychometric.p_lapse"]},
    }
    design = {"axis": "tilt_deg", "conditions": ["cue_side"]}
    study = yk.init_from(
        tmp_path / "s", tmp_path / "t.csv", design=design, settings=settings, number_trials=True
    )
    text = " ".join(Analysis(yk.Cohort.load(study))[Methods].values())
    for said in (
        "share of trials answered by a guess ('psychometric')",
        "with the formula cue side",
        "runs along (tilt (degrees))",
        "fewer than 20 answered trials",
    ):
        assert said in text
    assert not RAW.findall(f"{text} {draft(study)}")


def test_values_keep_their_units_even_with_no_description():
    @dataclass(frozen=True)
    class Design:
        n_dots: int = 1200
        cue_s: tuple = (0.1, 0.25)
        speed_deg_s: float = 5.0
        sd_log_hz: float = 0.1
        is_masked: bool = False
        mask_s: float | None = None

    assert stated_fields(Design(), vars(Design())) == (
        "number of dots (1,200); cue (0.1 s and 0.25 s); speed (5°/s); sd log hz (0.1); "
        "is masked (no)"
    )
