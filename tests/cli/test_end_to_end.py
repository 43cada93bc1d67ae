"""The commands as a user types them, from a new study to its report."""

import os
import re
import shlex
import subprocess
import sys

import pandas as pd
import pytest

import yoked as yk
from tests.steps.test_designs import edited

HEAVY = ("psychopy", "mne", "torch", "pymc", "numba")


def tsv(path):
    return pd.read_csv(path, sep="\t")


def test_the_demo_reports_both_tasks_offline_and_says_that_it_is_simulated(yoked_command, tmp_path):
    pytest.importorskip("mne")
    done = yoked_command("demo", tmp_path, "--jobs", 1, own_process=True)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Training networks" in done.stderr
    assert page.index("No person took part") < page.index("Findings") < page.index("<figure>")
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    n_figures = page.count("<figure>")
    assert n_figures >= 8
    kinds = sorted(each.suffix for each in tmp_path.glob("figures/*"))
    assert kinds == n_figures * [".svg"] + n_figures * [".tsv"]
    assert "Correct (%)</text>" in next(tmp_path.glob("figures/*accuracy*.svg")).read_text("utf-8")
    assert {"alpha_db", "theta_db"} <= set(tsv(tmp_path / "flicker/results/eeg/trials.tsv"))
    assert len(tsv(tmp_path / "tones/results/fits.tsv"))
    rows = tsv(tmp_path / "flicker/results/comparison.tsv")
    accuracy = rows.query("source == 'rate-network' and measure == 'accuracy'").set_index("level")
    assert accuracy["mean"]["likely"] > accuracy["mean"]["rare"]
    assert accuracy["mean"]["50"] > accuracy["mean"]["33.33"]


def test_real_people_beside_their_observers_and_networks(yoked_command, real_data, tmp_path):
    study, folder = tmp_path / "norton", real_data / "behaviour"
    options = shlex.split("--where task=covert --map choice=response --map answer=category")
    yoked_command("init", study, "--task", "orientation", "--seed", 1)
    edited(yk.Study.open(study), name='"<b>norton"', n_folds=0, n_networks=1)
    yoked_command("import", folder / "norton2019_changing_priors.csv", "--study", study, *options)
    yoked_command("analyze", "--study", study, "--jobs", 1)

    fits = tsv(study / "results/fits.tsv")
    reached = fits.pivot(index="participant", columns="model", values="log_likelihood")
    reference = pd.read_csv(folder / "norton2019_reference_fits.csv", index_col=0)
    theirs = {"fixed-criterion": "fixed", "learned-prior": "exp", "conservative-prior": "expbias"}
    assert len(fits) == 33
    for ours, name in theirs.items():
        assert (reached[ours] >= reference[f"{name}_loglik"] - 0.1).all()
    assert fits.groupby("model")["bic"].sum().idxmin() == "conservative-prior"

    overall = tsv(study / "results/comparison.tsv").query(
        "measure == 'accuracy' and level == 'all'"
    )
    assert overall["source"].tolist() == ["human", *sorted(theirs), "rate-network"]
    assert overall["n_participants"].tolist() == [11] * 5
    assert overall["mean"].iloc[0] == pytest.approx(0.767, abs=5e-4)
    page = (study / "results/report.html").read_text("utf-8")
    assert "11 people" in page
    assert "&lt;b&gt;norton" in page
    assert "<b>" not in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("simulate --model probablistic --participants 2", "Did you mean 'probabilistic'"),
        ("simulate --model signal --participants 2 --set sigma_sensry=0.2", "'sigma_sensory'"),
        ("simulate --model signal --participants 2 --set p_low=7", "p_low of 'signal' must be"),
        ("simulate --model learned-prior --participants 2", "needs a column 'evidence'"),
        ("import missing.csv", "no file missing.csv"),
        ("analyze", "no such trials yet"),
        ("analyze --study elsewhere", "is not a study"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(yoked_command, tmp_path, arguments, message):
    yk.init(tmp_path, task="tones")
    before = sorted(tmp_path.rglob("[!.]*"))
    done = yoked_command(*arguments.split(), cwd=tmp_path, fails=True)
    assert message in done.stderr
    assert done.stderr.count("\n") == 1
    assert sorted(tmp_path.rglob("[!.]*")) == before


def test_redirected_output_keeps_every_letter_whatever_the_code_page(yoked_command, tmp_path):
    western = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = yoked_command("init", tmp_path / "日本", "--task", "tones", env=western)
    assert "日本" in done.stdout


def test_importing_yoked_and_opening_a_study_load_nothing_heavy(tmp_path):
    script = f"""
import sys, yoked, yoked.cli
assert "pandas" not in sys.modules
import yoked.experiments, yoked.study.sessions.status
yoked.init({str(tmp_path)!r}, task="flicker").catalog.observers
print([name for name in {HEAVY} if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_comparing_needs_a_model(yoked_command, tmp_path):
    study = yk.init(tmp_path, task="orientation", fit={"models": []}, networks={"n_networks": 0})
    yk.add_virtual_participants(study, "guessing", n_participants=1, n_trials=30)
    done = yoked_command("compare", "--jobs", 1, cwd=tmp_path, fails=True)
    assert "neither observers nor networks" in done.stderr
