import importlib.util
import subprocess
import sys

import pandas as pd
import pytest

import yoked as yk
from yoked.cli import app
from yoked.sharing.freeze import freeze
from yoked.steps.compare import Compare
from yoked.steps.methods import Methods
from yoked.steps.own_networks import train_own
from yoked.steps.own_twins import OwnTwins
from yoked.steps.plan import deviations
from yoked.steps.scores import Scores
from yoked.steps.step import Analysis
from yoked.study.cohort import Cohort
from yoked.study.freshness import describe_stale_results
from yoked.study.plugins.catalog import Catalog
from yoked.study.plugins.starters import new_network
from yoked.study.sessions.rig_tools import check

NET = "class {}({}):\n    def __init__(self, n_inputs, n_outputs, size=3): ...\n"
needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs torch")


def new_study(folder, **own):
    yk.init(
        folder,
        task="orientation",
        seed=1,
        design={"n_trials": 200},
        fit={"models": ["guessing"], "n_folds": 2},
        networks={"n_networks": 0},
        own_networks={"n_networks": 1, "n_updates": 100, "dt": 0.2, "learning_rate": 0.02} | own,
    )
    new_network(folder, "my-gru")
    return yk.Study.open(folder)


def edit(study, old, new):
    path = study.root / "my_gru.py"
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    return yk.Study.open(study.root)


def checked(study):
    return " ".join(word for finding in check(study, no_rig=True) for word in str(finding).split())


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("import torch\n" + NET.format("MyNet", "torch.nn.Module"), ["my-net"]),
        ("import torch.nn as layers\n" + NET.format("A", "layers.Module"), ["a"]),
        ("from torch.nn import Module as M\n" + NET.format("A", "M"), ["a"]),
        ("from torch import nn\n" + NET.format("_A", "nn.Module") + "class B(_A): ...", ["b"]),
        ("import torch\n" + NET.format("Broken", "torch.nn.Module") + "  x = (", ["broken"]),
        ("import torch\n" + NET.format("A", "torch.utils.data.Dataset"), []),
        ("import torch\nclass Other(torch.nn.Module):\n    def __init__(self, size): ...", []),
    ],
)
def test_networks_are_found_without_running_their_files(tmp_path, source, names):
    (tmp_path / "file.py").write_text(f"raise SystemExit\n{source}")
    catalog = Catalog(tmp_path)
    assert [each.name for each in catalog.networks] == names
    assert not catalog.files


def test_a_study_with_a_network_runs_and_freezes_without_loading_torch(tmp_path):
    new_study(tmp_path).results.mkdir(exist_ok=True)
    script = (
        "import sys, yoked as yk\nfrom yoked.cli import app\n"
        "yk.run(yk.Study.open('.'), autopilot='guessing', fast=True, n_trials=2)\n"
        "for command in ('status', 'freeze'): app([command], standalone_mode=False)\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert "'my-gru'" in (tmp_path / "plans/preregistration-1.md").read_text("utf-8")


@needs_torch
def test_check_names_a_fault_and_a_module_that_is_not_trained(tmp_path):
    study = new_study(tmp_path)
    assert "and networks keep all" in checked(study)
    assert "reads other trials" in checked(edit(study, ", batch_first=True", ""))
    assert "MyGru in my_gru.py is not trained" in checked(edit(study, "n_inputs", "size"))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (NET.format("MyGru", "nn.Module"), "Two classes are called 'my-gru', in a.py and my_gru"),
        (NET.format("Guessing", "nn.Module"), "another model is called 'guessing'"),
        (NET.format("A", "nn.Module"), "a.py has a network, 'a'. This needs torch"),
    ],
)
def test_what_cannot_be_loaded_is_refused(tmp_path, monkeypatch, source, message):
    (tmp_path / "a.py").write_text(source)
    study = new_study(tmp_path / "study")
    (tmp_path / "a.py").rename(study.root / "a.py")
    study = yk.Study.open(study.root)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(yk.YokedError, match=message):
        train_own(study, study.catalog.networks[0])


@needs_torch
def test_a_network_is_trained_twinned_scored_and_outdated_by_an_edit(tmp_path):
    study = new_study(tmp_path)
    plan, _ = freeze(study)
    yk.add_virtual_participants(study, "learned-prior", n_participants=2)
    app(["train", "--study", str(tmp_path), "--jobs", "1"], standalone_mode=False)
    analysis = Analysis(cohort := Cohort.load(study))
    analysis[Scores]
    scores = pd.read_csv(cohort.results / "scores.tsv", sep="\t")
    scores = scores.pivot(index="participant", columns="model")
    assert scores["n_trials"]["my-gru"].equals(scores["n_trials"]["guessing"])
    held_out = scores["held_out_log_likelihood"]
    assert (held_out["my-gru"] > held_out["guessing"] + 20).all()
    assert "my-gru" in analysis[Compare].table.to_string()
    assert "gated recurrent units" in analysis[Methods]["Own networks"]
    [section] = OwnTwins(analysis).sections(analysis[OwnTwins])
    assert "no dissection, circuit or field potential for 'my-gru'" in section.blocks[-1]
    assert describe_stale_results(study) == ["The results are up to date."]
    assert not deviations(study, plan)

    edited = edit(study, "32", "16")
    stale = " ".join(describe_stale_results(edited))
    assert all(words in stale for words in ("your own networks", "yoked train", "yoked compare"))
    assert [each.name for each in deviations(edited, plan)] == ["code.my_gru.py"]
    yk.add_virtual_participants(edited, "my-gru", n_participants=1)
    assert "my-gru" in set(Cohort.load(edited).trials["source"])
    (tmp_path / "my_gru.py").unlink()
    removed = yk.Study.open(tmp_path)
    assert [each.name for each in deviations(removed, plan)] == ["code.my_gru.py"]


@needs_torch
def test_the_weights_are_the_same_for_any_number_of_jobs(tmp_path):
    trained = []
    for jobs in (1, 2):
        study = new_study(tmp_path / str(jobs), n_networks=2, batch_size=4)
        trained.append([n.arrays() for n in train_own(study, study.catalog.networks[0], jobs)])
    (first, second), again = trained
    assert (first["readout.bias"] != second["readout.bias"]).all()
    for one, other in zip((first, second), again, strict=True):
        assert all((one[name] == other[name]).all() for name in one)
