"""Each session is analysed and described by the design that it had."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from tests.lab.conftest import booth, make_study  # noqa: F401
from tests.lab.test_sessions import PATCHED, answer
from tests.settings_files import text_with
from tests.steps.results import methods, sections
from yoked.models import Diffusion, FixedCriterion
from yoked.steps.compare import Compare
from yoked.steps.designs import Designs
from yoked.steps.fit import fit_study
from yoked.steps.hierarchical import fit_study_hierarchical
from yoked.steps.plan import Plan
from yoked.steps.step import Analysis
from yoked.study.store import add_trials

QUICK = {"n_starts": 1, "n_folds": 0, "n_networks": 0}


def edited(study, **values):
    path = study.root / "study.toml"
    for name, value in values.items():
        text = text_with(study, f"{name} =")
        text, n = re.subn(rf"(?m)^(# )?{name} =.*$", f"{name} = {value}", text, count=1)
        assert n, name
        path.write_text(text, "utf-8")
    return yk.Study.open(study.root)


def person(study, name, observer=None, n_trials=80):
    observer = observer or FixedCriterion(sigma=2)
    trials = yk.simulate(study.task, observer, n_trials=n_trials, seed=len(name))
    return trials.assign(source="human", participant=name)


@pytest.fixture
def flicker(tmp_path):
    study = yk.init(tmp_path / "s", task="flicker", seed=1)
    study = edited(study, models=["fixed-criterion"], **QUICK)
    add_trials(study, person(study, "p1"))
    return study


def sigmas(study):
    return fit_study(yk.Cohort.load(study)).table.set_index("participant")["sigma"].to_dict()


def test_an_edit_leaves_stored_sessions_alone_and_says_so(flicker, capsys):
    before, trials = sigmas(flicker), yk.load_trials(flicker)
    study = edited(flicker, target_s=0.12)
    assert sigmas(study) == before
    assert re.search("target_s = 0.12, which does not apply.*--replace", capsys.readouterr().err)
    assert study.task.prepare(yk.load_trials(study))["evidence"].equals(trials["evidence"])

    corrected = study.task.prepare(trials)
    assert add_trials(study, corrected) == 0
    assert "keep that design" in capsys.readouterr().err
    add_trials(study, corrected, replace=True)
    assert sigmas(study)["p1"] < 0.6 * before["p1"]
    assert not sections(Designs, yk.Cohort.load(study))


def test_sessions_of_two_designs_get_what_each_would_alone(flicker, tmp_path):
    before, study = sigmas(flicker), edited(flicker, target_s=0.12)
    alone = edited(yk.init(tmp_path / "t", task="flicker"), target_s=0.12, **QUICK)
    alone = edited(alone, models=["fixed-criterion"], seed=study.settings.seed)
    for each in (study, alone):
        add_trials(each, person(study, "p22"))
    assert sigmas(study) == pytest.approx(before | sigmas(alone), rel=1e-3)
    cohort = yk.Cohort.load(study)
    assert "had 2 designs" in sections(Designs, cohort)[0].findings[-1].text
    assert set(Analysis(cohort)[Compare].participants["participant"]) == {"p1", "p22"}


def test_each_session_is_fitted_and_replayed_with_its_own_deadline(tmp_path):
    study = edited(yk.init(tmp_path / "s", task="orientation"), models=["diffusion"], **QUICK)
    for name, deadline_s in [("p1", 3.0), ("p22", 0.6)]:
        study = edited(study, deadline_s=deadline_s)
        add_trials(study, person(study, name, Diffusion(drift=0.05), n_trials=50))
    cohort = yk.Cohort.load(study)
    fits = fit_study(cohort)
    deadlines = [fits.observer(name, 1, "diffusion").deadline_s for name in ("p1", "p22")]
    assert deadlines == pytest.approx([3.3, 0.9])
    with pytest.raises(yk.YokedError, match="assumes one design"):
        fit_study_hierarchical(cohort)


def test_a_session_stored_without_its_design_is_given_one_only_if_it_fits(flicker):
    (path := flicker.root / "data/sub-p1/ses-1/design.json").unlink()
    original = flicker.task.target_s
    assert "No design is recorded" in yk.Cohort.load(edited(flicker, target_s=0.12)).design_notes[0]
    assert not path.exists()
    assert not yk.Cohort.load(edited(flicker, target_s=original)).design_notes
    assert yk.Cohort.load(edited(flicker, target_s=0.12)).task.target_s == original


def test_a_design_that_people_had_is_a_deviation_even_once_it_is_put_back(flicker):
    yk.freeze(flicker)
    add_trials(study := edited(flicker, target_s=0.12), person(study, "p22"))
    cohort = yk.Cohort.load(edited(study, target_s=flicker.task.target_s))
    assert "design.target_s" in set(sections(Plan, cohort)[0].blocks[1].table["What"])


def test_sessions_with_other_choices_are_refused(tmp_path):
    study = yk.init(tmp_path / "s", task="streams")
    for n_streams in (2, 3):
        own = replace(study, task=replace(study.task, n_streams=n_streams))
        trials = {"participant": f"p{n_streams}", "trial": [1, 2], "target": 1, "coherence": 0.5}
        table = pd.DataFrame(trials).assign(choice=np.array(own.task.choices[:2]))
        add_trials(own, own.task.prepare(table))
    with pytest.raises(yk.YokedError, match="cannot be analysed together"):
        yk.Cohort.load(study)


def test_the_methods_give_what_people_were_shown(make_study, booth):  # noqa: F811
    study = make_study("orientation", rig=PATCHED, n_practice=0)
    answer(booth, *[("f", 0.25)] * 6)
    options = {"n_trials": 2, "consented": True, "screened": True}
    shown = f"stimulus ({1000 * study.task.stimulus_s:g} ms)"
    for _ in range(2):
        yk.run(study, **options)
    study = edited(study, stimulus_s=0.25, anticipation_s=0.05)
    text = methods(yk.Cohort.load(study))
    assert shown in text["Task"]
    assert "stimulus (250 ms)" not in text["Task"]
    assert "within 150 ms were excluded" in text["Exclusions"]
    yk.run(study, new_design="longer", **options)
    text = methods(yk.Cohort.load(study))
    assert re.search(r"2 sessions,.*1 session,.*ellipse \(0.25 s\).*\(250 ms\)", text["Task"])
    assert shown in text["Task"]
    assert "150 ms (2 sessions) or 50 ms (1 session)" in text["Exclusions"]


def test_a_session_is_not_described_by_later_code(make_study, booth, monkeypatch):  # noqa: F811
    study = make_study("orientation", rig=PATCHED, n_practice=0)
    answer(booth, *[("f", 0.25)] * 2)
    yk.run(study, n_trials=2, consented=True, screened=True)
    assert not sections(Designs, yk.Cohort.load(study))
    before = type(study.task).timeline

    def slower(task, trial):
        return [replace(event, duration=0.77) for event in before(task, trial)]

    monkeypatch.setattr(type(study.task), "timeline", slower)
    cohort = yk.Cohort.load(study)
    assert "770 ms" not in methods(cohort)["Task"]
    assert "code no longer gives" in sections(Designs, cohort)[0].findings[0].text
