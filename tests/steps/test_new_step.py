"""Adding an analysis as docs/architecture.md shows it, in a copy of the package."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import yoked as yk
from tests.docs.manual import ROOT, tokens
from tests.steps.test_designs import QUICK, edited, person
from yoked.steps.order import STEPS
from yoked.study.inputs import Input, fingerprints
from yoked.study.store import add_trials
from yoked.support.tsv import read_tsv


def add_the_example(folder):
    shutil.copytree(Path(yk.__file__).parent, folder / "yoked")
    for block in tokens(ROOT / "docs" / "architecture.md", "fence"):
        if named := re.match(r"# (yoked/\S+\.py)\n", block.content):
            (path := folder / named[1]).parent.mkdir(exist_ok=True)
            path.write_text(block.content, "utf-8")
    order = folder / "yoked" / "steps" / "order.py"
    source = order.read_text("utf-8").replace("    Behaviour,\n", "    Behaviour,\n    Repeats,\n")
    order.write_text(f"from yoked.steps.repeats import Repeats\n{source}", "utf-8")


def test_a_new_step_is_in_the_report_the_methods_the_plan_and_the_status(tmp_path, yoked_command):
    study = edited(yk.init(tmp_path / "s", task="orientation"), models=[], **QUICK)
    yk.freeze(study)  # before the step exists
    add_trials(study, trials := person(study, "p1"))
    add_the_example(tmp_path)
    # Python looks for yoked in the working folder first.
    yoked_command("analyze", "--study", "s", "--jobs", 1, cwd=tmp_path, own_process=True)

    choices = trials.query("phase == 'main'")["choice"].to_numpy()
    p_repeat = (choices[1:] == choices[:-1]).mean()
    assert read_tsv(study.results / "repeats.tsv")["p_repeat"].tolist() == [p_repeat]
    report = (study.results / "report.html").read_text("utf-8")
    assert f"repeated a choice on {p_repeat:.0%} of trials" in report
    assert "there is no deviation" in report
    assert "with the choice 1 before it" in (study.results / "methods.md").read_text("utf-8")

    with (study.root / "study.toml").open("a", encoding="utf-8") as settings:
        settings.write("\n[repeats]\nlag = 2\n")
    status = " ".join(
        yoked_command("status", "--study", "s", cwd=tmp_path, own_process=True).stdout.split()
    )
    assert "Changed since results were made: [repeats]." in status
    assert "results/repeats.tsv" in status
    assert "results/behaviour" not in status

    script = (
        "import yoked as yk\n"
        "from yoked.steps.plan import deviations, frozen_plan\n"
        "study = yk.Study.open('s')\n"
        "assert deviations(study, frozen_plan(study)) == [('repeats.lag', 1, 2)]\n"
        "plan, _ = yk.freeze(yk.init('new', task='orientation'))\n"
        "assert plan.content['repeats.lag'] == 1\n"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert "[repeats]" in (tmp_path / "new" / "study.toml").read_text("utf-8")


def test_steps_have_their_own_names_and_files_and_rest_on_inputs_that_exist(tmp_path):
    known = {*fingerprints(yk.init(tmp_path, task="orientation")), Input.EVERYTHING}
    assert {name for step in STEPS for name in step.rests_on} <= known
    for names in ([step.name for step in STEPS], [p for step in STEPS for p in step.writes]):
        assert len(set(names)) == len(names)
