import shutil

import numpy as np
from typer.testing import CliRunner

from yoked import simulate
from yoked.analysis.simulation.population import draw_observers
from yoked.cli import app
from yoked.models import Signal
from yoked.report.page import FigureBlock
from yoked.steps.fit import fit_study
from yoked.steps.hierarchical import Hierarchical, fit_study_hierarchical, stored_fits
from yoked.steps.step import Analysis
from yoked.study.cohort import Cohort
from yoked.study.creation import init
from yoked.study.folder import Study
from yoked.study.store import add_trials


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
    toml.write_text(toml.read_text().replace("n_starts = 3", "n_starts = 2"))
    study = Study.open(study.root)
    assert study.settings.fit.n_starts == 2
    assert stored_fits(Cohort.load(study))["signal"].diagnostics == fit.diagnostics
    for old, new in (("n_draws = 600", "n_draws = 500"), ("lapses = false", "lapses = true")):
        copy = shutil.copytree(study.root, tmp_path / new)
        (copy / "study.toml").write_text(toml.read_text().replace(old, new))
        assert stored_fits(Cohort.load(Study.open(copy))) == {"signal": None}

    add_trials(study, simulate(study.task, Signal(), first_number=11))
    assert stored_fits(Cohort.load(study)) == {"signal": None}
    assert "out of date" in section_of(Cohort.load(study)).findings[0].text
