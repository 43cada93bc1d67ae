"""Further responses, reports and outcomes are imported, and excluded by rules that suit them."""

import warnings

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.experiments import ColorWheel, Oddball
from yoked.study.exclusions import ExclusionSettings, apply_exclusions, unapplied_rules

ANGLES = np.linspace(-180, 180, 12)


def importer(tmp_path, task):
    study = yk.init(tmp_path / "study", task=task, seed=1)

    def read(table, preview=True, **options):
        table.assign(participant="p1").to_csv(path := tmp_path / "file.csv", index=False)
        return yk.import_files(study, path, preview=preview, **options)

    return read


def reports():
    return pd.DataFrame({"set_size": 1, "target_deg": ANGLES[::-1], "report_deg": ANGLES})


def test_a_report_needs_no_choice_and_a_miss_is_still_a_trial(tmp_path):
    read, table = importer(tmp_path, "color-wheel"), reports().rename(columns={"report_deg": "r"})
    table.loc[3, "r"] = 999
    with pytest.raises(yk.YokedError, match="no column 'report_deg'"):
        read(table)
    with pytest.raises(yk.YokedError, match=r"-180 to 360.*--value report_deg:999="):
        read(table, map={"report_deg": "r"})
    options = {"map": {"report_deg": "r"}, "values": {"report_deg:999": ""}, "preview": False}
    found = read(table, **options)
    assert "choice" not in found.trials
    assert found.trials["report_deg"].isna().tolist() == [n == 3 for n in range(12)]
    assert any("'swap' needs" in note for note in found.notes)
    assert (found.n_added, read(table, **options).n_added) == (12, 0)


def test_radians_never_pass_for_degrees(tmp_path):
    read, table = importer(tmp_path, "color-wheel"), reports().assign(other_1_deg=ANGLES)
    angles = list(table.filter(like="_deg"))
    in_radians = table.assign(**np.radians(table[angles]).round(4))
    with pytest.raises(yk.YokedError, match="--unit report_deg=rad"):
        read(in_radians)
    with pytest.raises(yk.YokedError, match="--unit other_1_deg=rad"):
        read(in_radians, units={"report_deg": "rad", "target_deg": "rad"})
    found = read(in_radians, units=dict.fromkeys(angles, "rad"), preview=False)
    np.testing.assert_allclose(found.trials[angles], table[angles], atol=0.01)
    assert read(in_radians, preview=False).n_added == 0
    with pytest.raises(yk.YokedError, match="=deg"):
        read(table)


def test_a_rating_comes_with_its_own_time(tmp_path):
    read = importer(tmp_path, "confidence")
    table = pd.DataFrame({"soa_s": 0.05, "answer": "vertical", "choice": ["vertical"] * 3})
    with pytest.raises(yk.YokedError, match="--map confidence="):
        read(table)
    for rating in (0, 6, 2.5, "sure"):
        with pytest.raises(yk.YokedError, match=r"'confidence'.*line 3"):
            read(table.assign(confidence=[1, rating, 5]))
    table = table.assign(rt=0.5, confidence=["1", "", "sure"], confidence_rt=[400, 0, 650])
    found = read(table, values={"confidence:sure": 5})
    np.testing.assert_array_equal(found.trials["confidence"], [1, np.nan, 5])
    np.testing.assert_array_equal(found.trials["confidence_time"], [0.4, np.nan, 0.65])
    assert "answered trials with no confidence: 1" in found.notes


def test_an_outcome_is_kept_as_recorded_but_a_miss_has_none(tmp_path):
    read = importer(tmp_path, "bandit")
    table = pd.DataFrame({"trial": [1, 2, 3], "choice": ["a", "", "c"], "points": [5, 0, -1]})
    with pytest.raises(yk.YokedError, match="--map reward="):
        read(table)
    found = read(table, map={"reward": "points"})
    np.testing.assert_array_equal(found.trials["reward"], [5, np.nan, -1])
    assert "values of reward left out, on trials with no response: 1" in found.notes


def test_exclusions_count_reports_and_name_the_rules_that_judge_nothing():
    table = pd.concat(reports().assign(participant=who, trial=range(12)) for who in "ab")
    table["report_deg"] = table["report_deg"].mask(np.arange(24) > 17)
    trials = ColorWheel().prepare(table)
    rules = ExclusionSettings(max_unanswered=0.2, min_accuracy=0.6, max_same_choice=0.9)
    with warnings.catch_warnings(record=True, action="always") as caught:
        marked = apply_exclusions(trials, rules)
    assert marked.groupby("participant")["excluded"].count().tolist() == [0, 12]
    assert unapplied_rules(trials, rules) == ["min_accuracy", "max_same_choice"]
    assert len(caught) == 2
    presses = trials.assign(choice="go", answer="go")
    assert unapplied_rules(presses, rules, Oddball()) == ["max_unanswered"]
