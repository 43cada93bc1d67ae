"""A field that yoked or a user adds later must not disturb a study that is under way."""

import dataclasses
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import yoked as yk
from yoked.experiments import Flicker, Orientation
from yoked.lab.design import describe_design, schedule_hash
from yoked.lab.settings import SessionSettings
from yoked.steps.plan import deviations, plan_content
from yoked.study.plans import frozen_plan
from yoked.support.stored_fields import stored_fields

STORED = Path(__file__).parents[1] / "study" / "format-1" / "made-up"
ADDITIONS = {
    "core/events.py": ["    locks_eeg: bool = False\n"],
    "core/stimuli/marks.py": ["    match_luminance: bool = False\n"],
    "core/declarations.py": ["    given: bool = False\n"],
}


def test_a_later_release_with_more_fields_resumes_and_finds_no_deviation(tmp_path):
    later = shutil.copytree(Path(yk.__file__).parent, tmp_path / "yoked")
    for name, lines in ADDITIONS.items():
        source = (later / name).read_text("utf-8")
        for line in lines:
            assert line in source
            source = source.replace(line, f"{line}    added_later: float = 0.5\n")
        (later / name).write_text(source, "utf-8")
    task = later / "experiments" / "orientation.py"
    source = task.read_text("utf-8")
    task.write_text(source.replace("    deadline_s:", "    added: int = 3\n    deadline_s:", 1))
    script = (
        "import yoked as yk\n"
        "from yoked.steps.plan import deviations\n"
        "from yoked.study.plans import frozen_plan\n"
        "study = yk.Study.open('study')\n"
        "assert (study.task.added, yk.Event('a', 1).added_later) == (3, 0.5)\n"
        "assert deviations(study, frozen_plan(study)) == [('exclusions.participants', 2, 1)]\n"
        "assert yk.run(study, resume=True).stopped_by is None\n"
    )
    shutil.copytree(STORED, tmp_path / "study")
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize(("added", "is_same"), [(3, True), (4, False)])
def test_a_later_design_field_counts_once_it_is_set(added, is_same):
    fields = [("added", int, 3)]
    later = dataclasses.make_dataclass("Orientation", fields, bases=(Orientation,), frozen=True)
    before = describe_design(Orientation(), SessionSettings(), 1)
    now = describe_design(later(added=added), SessionSettings(), 1, began_with=before["design"])
    assert (now["design_hash"] == before["design_hash"]) == is_same


@pytest.mark.parametrize("free", [False, True])
def test_a_later_parameter_is_a_deviation_only_if_it_is_fitted(tmp_path, free):
    root = shutil.copytree(STORED, tmp_path / "study")
    source = (root / "logistic.py").read_text("utf-8")
    added = f"    added: float = yk.parameter(0, bounds=(0, 1), free={free})\n"
    (root / "logistic.py").write_text(source.replace("    criterion:", f"{added}    criterion:", 1))
    study = yk.Study.open(root)
    names = [name for name, *_ in deviations(study, frozen_plan(study))]
    assert "code.logistic.py" in names
    assert any(name.startswith("observers.") for name in names) == free


def test_a_script_that_an_earlier_plan_hashed_is_no_deviation(tmp_path, monkeypatch):
    root = shutil.copytree(STORED, tmp_path / "study")
    (script := root / "notes.py").write_text("class Note(dict): ...\n")
    study = yk.Study.open(root)
    with monkeypatch.context() as earlier:
        earlier.setitem(vars(study.catalog), "files", [*study.catalog.files, script])
        content = plan_content(study)
    assert "code.notes.py" in content
    assert plan_content(study, content) == content


def test_a_flicker_study_from_before_contexts_were_counterbalanced_keeps_its_design(tmp_path):
    new = yk.init(tmp_path, task="flicker", seed=1)
    assert (new.task, new.task.n_cells) == (Flicker(), 8)
    path = tmp_path / "study.toml"
    path.write_text(path.read_text("utf-8").replace("counterbalance_contexts = true", ""), "utf-8")
    task = yk.Study.open(tmp_path).task
    known = set(vars(task)) - {"counterbalance_contexts"}
    design = describe_design(task, SessionSettings(), 1, began_with=known)
    schedule = yk.draw_schedule(task, seed=1, participant="p004", cell=3)
    # Both hashes are those that release 0.1.0 gives.
    assert (task.n_cells, design["design_hash"]) == (4, "f601f81f7b83ac54")
    assert schedule_hash(schedule) == "ca70dec1a20422bb"
    assert "counterbalance_contexts" in stored_fields(new.task, known)
