"""What the report says of a plan, designs, exclusions and sessions, with and without cause."""

import pandas as pd
import pytest

import yoked as yk
from tests.lab.conftest import booth, make_study  # noqa: F401
from tests.lab.test_sessions import ADMITTED, PATCHED, answer
from tests.steps.results import sections
from tests.steps.test_designs import QUICK, edited, person
from yoked.lab import section as lab
from yoked.lab.journal import read_journal
from yoked.report.page import Priority
from yoked.steps.designs import Designs
from yoked.steps.exclusions import Exclusions
from yoked.steps.not_done import NotDone
from yoked.steps.plan import Plan
from yoked.steps.report import _provenance
from yoked.steps.step import Analysis
from yoked.study.store import add_trials


@pytest.fixture
def study(tmp_path):
    return edited(yk.init(tmp_path / "s", task="orientation"), models=[], **QUICK)


def found(step, study, **options):
    cohort = yk.Cohort.load(study, **options)
    return [finding for section in sections(step, cohort) for finding in section.findings]


def test_a_deviation_is_named_and_none_is_invented(study):
    yk.freeze(study)
    add_trials(study, person(study, "p1"))
    (kept,) = found(Plan, study)
    assert kept.text.endswith("there is no deviation from it.")
    assert kept.priority is not Priority.NOTICE
    (changed,) = found(Plan, edited(study, min_accuracy=0.1))
    assert changed.text.endswith("there is 1 deviation from it.")
    assert "exclusions.min_accuracy" in changed.caution
    assert changed.priority is Priority.NOTICE


def test_only_pilots_are_called_pilots(study):
    add_trials(study, person(study, "early"))
    yk.freeze(study)
    add_trials(study, person(study, "p1"))
    assert found(Plan, study)[1].text.startswith("Left out: 1 pilot")
    _, pilots = found(Plan, study, pilots=True)
    assert pilots.text.startswith("These participants are pilots")
    assert pilots.priority is Priority.NOTICE


def test_designs_are_mentioned_only_where_they_differ(study):
    add_trials(study, person(study, "p1"))
    assert found(Designs, study) == []
    study = edited(study, n_trials=123)
    (unused,) = found(Designs, study)
    assert "now has n_trials = 123, which does not apply to 1 stored session" in unused.text
    add_trials(study, person(study, "p22"))
    _, mixed = found(Designs, study)
    assert "had 2 designs" in mixed.text
    assert "n_trials = 123 in 1 session" in mixed.text
    assert "Networks" not in mixed.caution
    assert unused.priority is mixed.priority is Priority.NOTICE


def test_exclusions_are_counted_and_none_is_invented(study):
    trials = pd.concat([person(study, "p1"), person(study, "p22")], ignore_index=True)
    times = pd.Series(0.5, trials.index)
    times[trials.query("participant == 'p1' and phase == 'main'").index[:3]] = 0.1
    add_trials(study, trials.assign(response_time=times))
    assert found(Exclusions, study) == []
    assert "excluded" not in _provenance(yk.Cohort.load(study))
    study = edited(study, min_response_time_s=0.2, participants='{ p22 = "x" }')
    (finding,) = found(Exclusions, study)
    assert finding.text == "Excluded: 1 of 2 participants, and 3 trials of those who remain."
    provenance = _provenance(yk.Cohort.load(study))
    assert "The data of 1 person," in provenance
    assert "1 more is excluded" in provenance


def test_what_was_not_done_is_a_notice_and_a_whole_study_has_none(study):
    study = edited(study, n_folds=2, n_averaged=0)
    add_trials(study, pd.concat([person(study, name, n_trials=500) for name in ("a", "bb", "ccc")]))
    assert Analysis(yk.Cohort.load(study))[NotDone] is None
    with pytest.warns(yk.YokedWarning):
        (finding,) = found(NotDone, edited(study, min_response_time_s=0.2))
    assert "min_response_time_s" in finding.text
    assert finding.priority is Priority.NOTICE


def test_dropped_frames_and_failed_sheets_are_told_only_where_there_are_some(make_study, booth):  # noqa: F811
    study = make_study("orientation", rig=PATCHED, n_practice=0)
    answer(booth, *[("f", 0.25)] * 4)
    path = yk.run(study, n_trials=4, **ADMITTED).folder.journal
    journal = read_journal(path)
    (sound,) = lab.section({path: journal}).findings
    assert sound.text == (
        "1 of 1 lab session ran to the end, and the screen dropped a frame on 0 of 4 trials."
    )
    for row in journal.rows[:3]:
        row["dropped_frames"] = 2
    failed, counts = lab.section({path: journal}).findings
    assert failed.text == "The closing sheet failed for p001 session 1 (frames)."
    assert failed.priority is Priority.NOTICE
    assert counts.text.endswith("on 3 of 4 trials.")
    journal.runs[0]["timing"]["timing_valid"] = False
    (rehearsal,) = lab.section({path: journal}).findings
    assert "frame" not in rehearsal.text
    assert "say nothing of a screen's timing" in rehearsal.caution
