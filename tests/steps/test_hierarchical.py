import re
import shutil

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from tests.settings_files import text_with
from yoked import YokedError, simulate
from yoked.analysis.simulation.population import draw_observers
from yoked.cli import app
from yoked.models import Signal
from yoked.models.observers.diffusion_kernel import walk
from yoked.report.page import FigureBlock
from yoked.steps.fit import fit_study
from yoked.steps.hierarchical import Hierarchical, fit_study_hierarchical, stored_fits
from yoked.steps.step import Analysis
from yoked.study.cohort import Cohort
from yoked.study.creation import init
from yoked.study.folder import Study
from yoked.study.store import add_trials
from yoked.support.editing import editing


def section_of(cohort):
    step = Hierarchical(Analysis(cohort))
    (section,) = step.sections(step.result)
    return section


def test_a_study_is_sampled_stored_and_reported(tmp_path, monkeypatch):
    import arviz as az

    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    design = {"n_unbiased_trials": 60, "n_biased_trials": 60, "n_practice": 0}
    settings = {"models": ["signal"], "shared": ["sigma_sensory"], "n_chains": 2, "n_draws": 600}
    study = init(tmp_path / "s", task="tones", seed=1, design=design, fit=settings)
    listeners = draw_observers(Signal(), 10, seed=1)
    add_trials(study, simulate(study.task, listeners, seed=1))
    cohort = Cohort.load(study)
    fit, alone = fit_study_hierarchical(cohort)["signal"], fit_study(cohort)

    assert not list(scratch.iterdir())
    assert fit.diagnostics["max_r_hat"] < 1.03
    assert fit.diagnostics["n_divergent"] < 6
    assert fit.diagnostics["max_table_shift"] < 0.05
    assert (fit.estimates.groupby("participant")["sigma_sensory"].nunique() == 1).all()
    truth = np.repeat([listener.p_low for listener in listeners], 3)
    assert np.std(fit.estimates["p_low"] - truth) < 0.7 * np.std(alone.table["p_low"] - truth)
    held_out = alone.table["held_out_log_likelihood"].sum()
    assert held_out < fit.diagnostics["elpd_loo"] < alone.table["log_likelihood"].sum()
    assert fit.checks["inside"].mean() > 0.8

    path = study.results / "hierarchical" / "signal" / "trace.nc"
    written, trace = path.stat().st_mtime_ns, az.from_netcdf(path)
    assert trace["posterior"]["value"].shape == (2, 600, 30, 2)
    assert trace["log_likelihood"]["choice"].shape == trace["posterior_predictive"]["choice"].shape
    printed = CliRunner().invoke(
        app, ["fit", "--hierarchical", "--study", str(study.root), "--jobs", "1"]
    )
    assert "The population of 'signal'" in printed.output
    assert path.stat().st_mtime_ns == written
    blocks = section_of(cohort).blocks
    assert sum(isinstance(block, FigureBlock) for block in blocks) == 2

    toml = study.root / "study.toml"
    toml.write_text(text_with(study, "n_starts = 3").replace("n_starts = 3", "n_starts = 2"))
    study = Study.open(study.root)
    assert study.settings.fit.n_starts == 2
    assert stored_fits(Cohort.load(study))["signal"].diagnostics == fit.diagnostics
    for old, new in (("n_draws = 600", "n_draws = 500"), ("lapses = false", "lapses = true")):
        copy = shutil.copytree(study.root, tmp_path / new)
        (copy / "study.toml").write_text(toml.read_text("utf-8").replace(old, new), "utf-8")
        assert stored_fits(Cohort.load(Study.open(copy))) == {"signal": None}

    add_trials(study, simulate(study.task, Signal(), first_number=11))
    assert stored_fits(Cohort.load(study)) == {"signal": None}
    assert "out of date" in section_of(Cohort.load(study)).findings[0].text


def simulated_patients():
    """Patients' boundaries are 0.6 higher. For everybody, an easy trial adds 1 to the drift."""
    rng, person = np.random.default_rng(1), np.arange(800) // 80
    is_easy, values = rng.random(len(person)) < 0.5, np.zeros((6, len(person)))
    values[0], values[2], values[4] = 0.3 + is_easy, 0.5, 0.3
    values[3] = 1.2 + 0.6 * (person < 5) + rng.normal(0, 0.1, 10)[person]
    choices, times = walk(values, np.inf, rng)
    columns = {"participant": person, "response": choices, "rt": times.round(3)}
    return pd.DataFrame(columns).assign(stim=np.where(is_easy, "easy", "difficult"))


def test_groups_and_conditions_are_found_where_they_were_planted(tmp_path):
    def yoked(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output

    def enrol(n_patients):
        rows = [f"{n}\t{'Patient' if n < n_patients else 'control'}\n" for n in range(10)]
        (root / "participants.tsv").write_text("".join(["participant\tgroup\n", *rows]))

    simulated_patients().to_csv(tmp_path / "simulated.csv", index=False)
    yoked("init", root := tmp_path / "s", "--from", tmp_path / "simulated.csv", "--seed", 1)
    enrol(5)
    with editing(root / "study.toml") as document:
        document["groups"].update(column="group", levels=["patient", "control"])
        document["fit"].update(models=["diffusion"], formulas={"drift": "stim"}, tabulate=False)
        document["fit"].update(n_chains=2, n_tune=100, n_draws=75, n_folds=0, n_starts=1)
    cohort = Cohort.load(Study.open(root))
    effects = fit_study_hierarchical(cohort)["diffusion"].effects.set_index(["parameter", "term"])

    group, easy = "group=patient vs control", "stim=easy vs difficult"
    planted = {("boundary", group): 0.6, ("drift", easy): 1.0}
    assert len(effects) == 5
    for key, row in effects.iterrows():
        assert (row["lower"] > 0 or row["upper"] < 0) == (key in planted)
        assert row["estimate"] == pytest.approx(
            planted.get(key, 0), abs=row["upper"] - row["lower"]
        )
    printed = yoked("fit", "--hierarchical", "--study", root, "--jobs", 1)
    assert re.search(rf"{group} on boundary is 0\.\d+ .* lies above 0", printed)
    assert re.search(rf"{group} on non_decision_s is .* s; the 95% interval includes 0", printed)
    assert len(section_of(cohort).findings) == 6
    step = Hierarchical(Analysis(cohort))
    assert "(10 participants, by group)" in step.methods(step.result)["Population model"]

    enrol(1)
    cohort = Cohort.load(Study.open(root))
    assert stored_fits(cohort) == {"diffusion": None}
    with pytest.raises(YokedError, match="a group of one"):
        fit_study_hierarchical(cohort)
