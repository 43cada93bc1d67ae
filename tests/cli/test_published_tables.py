"""From a published table, as it is, to its known answer, by commands alone."""

import pandas as pd
import pytest
from typer.testing import CliRunner

from yoked.cli.app import app
from yoked.support.editing import editing


def by_commands(study, table, command, **settings):
    """Make a study of a table, edit its settings and run one command. Return its results."""
    _yoked("init", study, "--from", table, "--seed", 1)
    with editing(study / "study.toml") as document:
        for name, values in settings.items():
            document.setdefault(name, {}).update(values)
    _yoked(command, "--study", study, "--jobs", 1)
    return lambda name: pd.read_csv(study / "results" / name, sep="\t")


def _yoked(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output


def test_vibration_raises_the_tactile_jnd(real_data, tmp_path):
    formulas = {"threshold": "C(vibration_hz)", "spread": "C(vibration_hz)"}
    fit = {"models": ["psychometric"], "fixed": {"p_lapse": 0}, "formulas": formulas, "n_folds": 0}
    table = real_data / "behaviour" / "dallmann2015_counts.csv"
    tests = by_commands(tmp_path / "study", table, "fit", fit=fit)("coefficient_tests.tsv")
    jnd = tests[tests["parameter"] == "jnd"]
    assert jnd["estimate"].iloc[:2].tolist() == pytest.approx([2.926, 3.619], abs=0.001)
    assert jnd["t"].iloc[2] == pytest.approx(-3.60, abs=0.005)
