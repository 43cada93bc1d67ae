"""``[fit.formulas]``: variants, people's columns, EEG measures, staleness and planning."""

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.steps.coefficient_power import coefficient_power_study
from yoked.steps.fit import Fit, fit_study
from yoked.steps.step import Analysis
from yoked.study import predictors
from yoked.study.cohort import Cohort
from yoked.study.enrolment.participants import participants_path
from yoked.study.freshness import stale_results
from yoked.study.observers import study_observers
from yoked.study.plugins.contracts import check_study
from yoked.support.errors import YokedError

SLOPE = "threshold[center(p_a)]"


def study_with(folder, formulas, **settings):
    fit = {"models": ["psychometric"], "n_folds": 0, "n_starts": 1, "formulas": formulas}
    fit |= {"fixed": {"psychometric.p_lapse": 0.02}} | settings
    design = {"n_trials": 80, "run_lengths": [10, 20]}
    return yk.init(folder, task="orientation", seed=1, design=design, fit=fit)


def variant(formula):
    return {"shifted": {"observer": "psychometric", "threshold": formula}}


def test_a_variant_is_ranked_and_a_covariate_outdates_it(tmp_path):
    study = study_with(tmp_path, variant("center(p_a) + age"))
    yk.add_virtual_participants(study, "learned-prior", n_participants=4)
    path = participants_path(study, simulated=True)
    people = pd.DataFrame(
        {"participant": [f"sim00{n}" for n in range(1, 5)], "age": [20, 31, 45, 52]}
    )
    people.to_csv(path, sep="\t", index=False)
    step = Fit(Analysis(Cohort.load(study)))
    assert set(step.result.ranking()["model"]) == {"psychometric", "shifted"}
    assert set(step.result.table["p_lapse"]) == {0.02}
    tests = pd.read_csv(study.results / "coefficient_tests.tsv", sep="\t").set_index("term")
    intercepts = step.result.estimates("shifted")["threshold[intercept]"]
    slope = np.polyfit(people["age"], intercepts, 1)[0]
    assert tests.at["age", "estimate"] == pytest.approx(slope, rel=1e-4)
    assert "with the formula center(p_a) + age" in step.methods(step.result)["Observers"]
    assert not stale_results(study)
    people.assign(age=people["age"] + 1).to_csv(path, sep="\t", index=False)
    assert "coefficients.tsv" in {each.path.name for each in stale_results(study)}


def test_eeg_measures_are_joined_by_trial_and_go_with_the_twins(tmp_path, monkeypatch):
    study = study_with(tmp_path, variant("alpha_db"))
    trials = yk.add_virtual_participants(study, "learned-prior", n_participants=2)
    # Power that gives the choice away can show only if it is joined to the right trials.
    power = (trials["choice"] == "A") + np.random.default_rng(1).normal(0, 0.7, len(trials))
    measures = trials.assign(alpha_db=power).set_index(predictors.TRIAL)[["alpha_db"]]
    monkeypatch.setattr(predictors, "_eeg_measures", lambda _: measures.iloc[:-5].iloc[::-1])
    cohort = Cohort.load(study)
    fits = fit_study(cohort)
    assert fits.left_out == {"sim002": 5}
    assert (fits.table.groupby("participant")["n_trials"].nunique() == 1).all()
    assert (fits.estimates("shifted")["threshold[alpha_db]_lower"] > 0).all()
    twins = yk.replay(cohort.task, fits, cohort.trials).query("source == 'shifted'")
    assert np.corrcoef(twins["p_choose_A"], power)[0, 1] > 0.4


@pytest.mark.parametrize(
    ("formulas", "cause"),
    [
        ({"treshold": "p_a"}, "Did you mean 'threshold'"),
        ({"p_lapse": "p_a"}, "is fixed, so it cannot also have a formula"),
        ({"mine": {"threshold": "p_a"}}, "To make a variant"),
        ({"threshold": "np.exp(p_a)"}, "it holds 'np.exp"),
    ],
)
def test_mistakes_name_their_table(tmp_path, formulas, cause):
    with pytest.raises(YokedError, match=rf"under \[fit.formulas\].*{cause}"):
        study_observers(study_with(tmp_path, formulas))


def test_a_study_is_checked_and_planned_with_its_formulas(tmp_path):
    study = study_with(tmp_path, variant("center(p_a)"))
    plan = Fit.plan(study, {})
    assert plan["fit"]["formulas"] == variant("center(p_a)")
    assert "predictors" not in plan["observers"]["psychometric"]["threshold"]
    assert "Holm" in Fit.preregistration(study)["Observers"]
    assert not [each for each in check_study(study) if each.problem]


def test_power_finds_the_coefficient_that_was_assumed(tmp_path):
    study = study_with(tmp_path, variant("center(p_a)"))
    options = {"n_participants": 6, "n_trials": 80, "n_virtual": 12}
    coefficient_power_study(study, SLOPE, assumptions={SLOPE: (35, 45)}, **options)
    row = pd.read_csv(study.results / "power" / "power.tsv", sep="\t").iloc[0]
    assert row["effect_low"] < 40 < row["effect_high"]
    assert row["null_effect_low"] < 0 < row["null_effect_high"]
    assert row["power"] > 0.8
