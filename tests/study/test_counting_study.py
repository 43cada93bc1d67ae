import json

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from tests.legibility import legible_figures  # noqa: F401
from yoked.experiments import Counting
from yoked.steps.plan import differences, plan_content
from yoked.steps.train import Train

pytestmark = pytest.mark.usefixtures("legible_figures")


def test_a_session_is_journalled_and_set_beside_networks_on_its_scenes(tmp_path, yoked_command):
    pytest.importorskip("torch")
    design = {"cues": ["color", "shape"], "n_block_trials": 30, "network_px": 16, "screen_px": 32}
    networks = {"n_networks": 1, "feedback": {"n_updates": 100, "batch_size": 8}}
    study = yk.init(tmp_path, task="counting", seed=1, design=design, networks=networks)
    assert isinstance(study.task, Counting)
    yk.run(study, autopilot="guessing", fast=True)
    yk.add_virtual_participants(study, "feedback-network", n_participants=1)
    trials = yk.load_trials(study, simulated=True)
    assert set(trials["answer"]) | set(trials["choice"].dropna()) <= set("0123456789")

    report = yk.analyze(study).read_text("utf-8")
    assert "entropy of their output" in report
    twins = pd.read_csv(study.results / "networks" / "twins.tsv", sep="\t")
    assert len(twins) == trials["participant"].nunique()
    assert len(np.load(study.results / "networks" / "weights.npz")["readout.2.bias"]) == 1
    assert "one pool of units" in yoked_command("dissect", "--study", tmp_path, fails=True).stderr


def test_a_users_own_task_of_the_same_name_is_still_theirs(tmp_path):
    own = "from yoked.experiments import Orientation\n\nclass Counting(Orientation): ...\n"
    (tmp_path / "mine.py").write_text(own)
    study = yk.init(tmp_path, task="counting")
    assert study.task.choices == ("A", "B")
    assert study.settings.networks.model == "rate-network"
    (tmp_path / "again.py").write_text(own + "# another\n")
    with pytest.raises(yk.YokedError, match="Two classes are called 'counting'"):
        _ = yk.Study.open(tmp_path).task


def test_a_plan_keeps_the_number_of_updates_that_the_paper_preset_had(tmp_path):
    networks = {"feedback": {"preset": "paper", "device": "cpu"}}
    study = yk.init(tmp_path, task="counting", networks=networks)
    yk.freeze(study)
    [path] = study.plan_files.values()
    plan = json.loads(path.read_text("utf-8"))
    assert plan["content"]["networks.feedback.n_updates"] == 2000
    assert not [name for name in plan_content(study) if name.endswith("device")]
    assert "updates in training (2,000);" in Train.preregistration(study)["Networks"]

    plan["content"]["networks.feedback.n_updates"] = None
    path.write_text(json.dumps(plan))
    assert "updates in training (100,000);" in Train.preregistration(study)["Networks"]
    assert not differences(study, plan["content"])
