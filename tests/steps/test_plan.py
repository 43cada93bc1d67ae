import pytest

import yoked as yk
from tests.settings_files import text_with
from tests.steps.results import methods, sections
from yoked.models import LearnedPrior
from yoked.steps.plan import Plan, deviations


@pytest.fixture
def study(tmp_path):
    return yk.init(tmp_path / "s", task="orientation", design={"n_trials": 50})


def add_person(study, name):
    trials = yk.simulate(study.task, LearnedPrior()).assign(source="human", participant=name)
    trials.to_csv(path := study.root.parent / f"{name}.csv", index=False)
    yk.import_files(study, [path])


def edited(study, old, new):
    path = study.root / "study.toml"
    path.write_text(text_with(study, old).replace(old, new, 1), "utf-8")
    return yk.Study.open(study.root)


def test_freezing_twice_changes_nothing_and_comments_are_no_deviation(study):
    plan, draft = yk.freeze(study)
    assert plan.hash in draft.read_text("utf-8")
    assert "likely minus rare" in draft.read_text("utf-8")
    assert yk.freeze(edited(study, "# Heads the report.", "# Our title")) == (plan, draft)
    assert deviations(study, plan) == []


def test_later_changes_are_listed_and_cannot_be_frozen_away(study):
    plan, _ = yk.freeze(study)
    add_person(study, "p1")
    study = edited(
        edited(study, "# min_accuracy =", "min_accuracy = 0.6"), "lapses = false", "lapses = true"
    )
    found = {name: (planned, now) for name, planned, now in deviations(study, plan)}
    assert found["exclusions.min_accuracy"] == (None, 0.6)
    assert found["fit.lapses"] == (False, True)
    assert "deviations from it" in sections(Plan, yk.Cohort.load(study))[0].findings[0].text
    with pytest.raises(yk.YokedError, match="cannot be frozen again"):
        yk.freeze(study)


def test_editing_the_plan_itself_is_a_deviation(study):
    yk.freeze(study)
    path = study.root / "plans" / "plan-1.json"
    path.write_text(
        path.read_text("utf-8").replace('"fit.n_starts": 3', '"fit.n_starts": 9'), "utf-8"
    )
    add_person(study := edited(study, "n_starts = 3", "n_starts = 9"), "p1")
    (section,) = sections(Plan, yk.Cohort.load(study))
    assert section.blocks[1].table["What"].tolist() == ["the plan's own file was edited: hash"]


def test_pilots_are_kept_apart(study):
    add_person(study, "early")
    yk.freeze(study)
    assert yk.Cohort.load(study).pilots
    add_person(study, "p1")
    people, pilots = yk.Cohort.load(study), yk.Cohort.load(study, pilots=True)
    assert (
        set(people.trials["participant"])
        == {f.participant for f in people.session_folders}
        == {"p1"}
    )
    assert set(pilots.trials["participant"]) == {"early"}
    assert pilots.results == study.results / "pilots"
    assert "Left out: 1 pilot" in sections(Plan, people)[0].findings[1].text


def test_methods_give_the_studys_own_numbers(study):
    yk.add_virtual_participants(study, "learned-prior", n_participants=3)
    text = methods(yk.Cohort.load(study))
    assert "3 participants were simulated (learned-prior)" in text["Participants"]
    assert "150 trials in all" in text["Participants"]
    assert "20 practice and 50 main trials" in text["Task"]
    assert "stimulus (300 ms), respond (up to 3000 ms)" in text["Task"]
    add_person(study, "p1")
    assert "does not know them" in methods(yk.Cohort.load(study))["Task"]
