"""A person's sessions share their parameters, unless the task or a frozen plan has them apart."""

import shutil

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from tests.steps.test_designs import edited, person
from tests.steps.test_later_fields import STORED
from yoked.analysis.fitting.methods import describe_fits
from yoked.experiments import Orientation, Tones
from yoked.models import Diffusion, FixedCriterion, LearnedPrior, RandomChoice
from yoked.steps.fit import fit_study
from yoked.steps.plan import deviations
from yoked.study.observers import shares_sessions
from yoked.study.plans import frozen_plan
from yoked.study.store import add_trials
from yoked.support.tsv import read_tsv

TASK = Orientation(n_trials=120)
QUICK = {"interval": None, "n_folds": 0, "warn": False}


@pytest.fixture(scope="module")
def whole():
    return yk.simulate(TASK, FixedCriterion(sigma=8), n_participants=2, seed=1)


def in_sessions(trials):
    return trials.assign(session=1 + trials["trial"] % 3)


def test_cutting_a_session_into_three_changes_no_fit(whole):
    one = yk.fit(TASK, FixedCriterion(), whole, **QUICK).table
    three = yk.fit(TASK, FixedCriterion(), in_sessions(whole), **QUICK)
    assert len(three.table) == 6
    for name in ("sigma", "bic", "n_parameters", "n_trials"):
        pooled = three.estimates("fixed-criterion")[name]
        assert pooled.tolist() == pytest.approx(one[name].tolist(), rel=1e-3)


def test_a_pooled_fit_is_counted_and_drawn_once(whole):
    perfect = in_sessions(whole).assign(choice=np.where(whole["evidence"] > 0, "B", "A"))
    fits = yk.fit(TASK, LearnedPrior(), perfect, **QUICK)
    assert any("of 2 fits (sim00" in each for each in fits.warnings)
    assert not any("session 1" in each for each in fits.warnings)
    for axes in fits.plot_parameters().axes:
        assert sum(len(line.get_xdata()) for line in axes.lines) == 2


def test_sessions_are_apart_by_design_by_request_or_where_some_parameters_are_named(whole):
    task = Tones(n_unbiased_trials=60, n_biased_trials=60)
    tones = yk.simulate(task, RandomChoice(), seed=1)
    assert yk.fit(task, RandomChoice(), tones, **QUICK).table["p_low"].nunique() > 1
    shared = yk.fit(task, RandomChoice(), tones, share_sessions=True, **QUICK)
    assert shared.table["p_low"].nunique() == 1
    apart = yk.fit(TASK, FixedCriterion(), in_sessions(whole), share_sessions=False, **QUICK)
    assert apart.table["sigma"].nunique() == 6
    rivals = [FixedCriterion(), LearnedPrior().sharing("sigma")]
    named = yk.fit(TASK, rivals, in_sessions(whole), **QUICK).table.groupby("model")["sigma"]
    assert named.nunique().tolist() == [6, 2]


def test_an_earlier_plan_keeps_sessions_apart_and_shows_no_false_deviation(tmp_path):
    study = yk.Study.open(shutil.copytree(STORED, tmp_path / "s"))
    settings = study.root / "study.toml"
    original = settings.read_text("utf-8")
    for line, shares in [("", 0), ("share_sessions = false", 0), ("share_sessions = true", 1)]:
        settings.write_text(original.replace("\n[fit]\n", f"\n[fit]\n{line}\n"), "utf-8")
        study = yk.Study.open(study.root)
        names = [each.name for each in deviations(study, frozen_plan(study))]
        assert shares_sessions(study) == ("fit.share_sessions" in names) == shares


def test_a_new_plan_freezes_the_rule(tmp_path):
    study = yk.init(tmp_path / "s", task="orientation")
    plan, draft = yk.freeze(study)
    assert "fitted to all of a participant" in draft.read_text("utf-8")
    assert not deviations(study, plan)
    assert not deviations(edited(study, share_sessions="true"), plan)
    changed = deviations(edited(study, share_sessions="false"), plan)
    assert changed == [("fit.share_sessions", True, False)]


def test_sessions_share_only_within_a_design_that_an_observer_depends_on(tmp_path):
    study = yk.init(tmp_path / "s", task="orientation")
    study = edited(study, models=["diffusion"], n_starts=1, n_folds=0)
    for session, deadline_s in enumerate([3.0, 3.0, 2.0], 1):
        study = edited(study, deadline_s=deadline_s)
        trials = person(study, "p" * session, Diffusion(drift=0.05), n_trials=30)
        add_trials(study, trials.assign(participant="p", session=session))
    fits = fit_study(yk.Cohort.load(study))
    assert pd.factorize(fits.table["drift"])[0].tolist() == [0, 0, 1]
    assert "different designs were fitted apart" in describe_fits(fits, study.settings.fit)


def test_fitting_one_observer_again_keeps_its_rivals_in_the_ranking(tmp_path, whole):
    study = yk.init(tmp_path / "s", task="orientation", fit={"n_folds": 0, "n_starts": 1})
    add_trials(study, whole)
    cohort = yk.Cohort.load(study)
    fit_study(cohort)
    before = read_tsv(study.results / "ranking.tsv")
    fit_study(cohort, models=["learned-prior"])
    pd.testing.assert_frame_equal(read_tsv(study.results / "ranking.tsv"), before, atol=1e-4)
