"""Groups that a lab session draws, and the designs that they bring."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import yoked as yk
from tests.lab.conftest import GEOMETRY
from yoked.lab.journal import read_header
from yoked.steps.plan import Plan
from yoked.steps.step import Analysis
from yoked.study.enrolment.admission import cell_of
from yoked.study.enrolment.allocation import group_of, next_group
from yoked.study.enrolment.participants import enrol, read_participants

GROUPS = {"column": "Group", "levels": ["rich", "poor"], "allocate": True}
BRIEF = {"consented": True, "n_trials": 1}


def new_study(folder, task="bandit", **groups):
    study = yk.init(folder, task=task, seed=1, groups=GROUPS | groups)
    (folder / "rig.toml").write_text(GEOMETRY)
    return study


def test_blocks_are_balanced_and_every_order_is_as_likely():
    rng, counts, orders = np.random.default_rng(0), [0, 0], Counter()
    for _ in range(600):
        block = []
        for _ in range(4):
            block.append(next_group(counts, 2, rng))
            counts[block[-1]] += 1
        orders[tuple(block)] += 1
        assert counts[0] == counts[1]
    assert len(orders) == 6
    assert min(orders.values()) > 70


def test_pilots_do_not_count_and_a_typed_group_is_kept(tmp_path):
    study = new_study(tmp_path)
    for name, group in {"a": "rich", "b": " RICH", "c": "poor", "d": "poor", "e": "poor"}.items():
        enrol(study, name, {"group": group})
    for pilot in "cde":
        study.participant_folder(pilot, simulated=False).mkdir(parents=True)
        (study.participant_folder(pilot, simulated=False) / "pilot.txt").touch()
    assert {group_of(study, f"p{n}", rehearsal=False) for n in range(8)} == {("poor", True)}
    assert group_of(study, "b", rehearsal=False) == ("rich", False)
    enrol(study, "b", {"group": "rihc"})
    with pytest.raises(yk.YokedError, match="for b: Unknown level 'rihc'"):
        group_of(study, "b", rehearsal=False)


def test_each_group_gets_its_design_which_is_no_deviation(tmp_path, booth):
    study = new_study(tmp_path, n_per_block=1, design={"poor": {"p_best": 0.6}})
    yk.freeze(study)
    goes_on, booth.on_words = booth.on_words, lambda words: booth.press("escape", after=0.1)
    assert yk.run(study, **BRIEF).stopped_by
    first = read_participants(study)["p001"]["group"]
    booth.on_words = goes_on
    outcomes = [yk.run(study, resume=True), *(yk.run(study, **BRIEF) for _ in range(3))]
    headers = [read_header(each.folder.journal) for each in outcomes]
    rows = read_participants(study)
    assert [h["group"] for h in headers] == [row["group"] for row in rows.values()]
    assert headers[0]["group"] == first
    assert Counter((h["group"], h["design"]["p_best"]) for h in headers) == {
        ("rich", 0.8): 2,
        ("poor", 0.6): 2,
    }
    cohort = yk.Cohort.load(study)
    analysis = Analysis(replace(cohort, trials=cohort.trials.assign(choice="a")))  # nobody answered
    assert not analysis.cohort.design_notes
    assert not Plan(analysis)._deviations(analysis[Plan])

    enrol(study, "p001", {"group": "rich" if first == "poor" else "poor"})
    with pytest.raises(yk.YokedError, match=f"p001 was tested in the group '{first}'"):
        group_of(study, "p001", rehearsal=False)


def test_cells_are_balanced_within_each_group(tmp_path):
    study = new_study(tmp_path, "flicker")
    for name in (f"p{number}" for number in range(8)):
        group, _ = group_of(study, name, rehearsal=False)
        cell = cell_of(study, name, rehearsal=False, group=group)
        enrol(study, name, {"group": group, "cell": str(cell)})
    assert len({(row["group"], row["cell"]) for row in read_participants(study).values()}) == 8


def test_a_design_by_group_needs_each_persons_group(tmp_path):
    study = new_study(tmp_path, allocate=False, design={"poor": {"p_best": 0.6}})
    with pytest.raises(yk.YokedError, match="p001 has no group"):
        yk.run(study, **BRIEF)
