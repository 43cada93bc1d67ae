import shutil
import subprocess
import sys
from pathlib import Path

import cloudpickle
import pytest

import yoked as yk
from yoked.experiments import Tones
from yoked.models import FixedCriterion
from yoked.steps.compare import Compare
from yoked.steps.eeg import Eeg
from yoked.steps.fit import fit_study
from yoked.steps.step import Analysis
from yoked.study.plugins.catalog import Catalog
from yoked.study.plugins.contracts import check_study
from yoked.study.plugins.starters import new_observer, new_task
from yoked.study.store import add_trials

EXAMPLE = Path(__file__).parents[3] / "examples" / "random_dots.py"


def problems(root):
    return [outcome for outcome in check_study(yk.Study.open(root)) if outcome.problem]


@pytest.mark.parametrize("task", ["tones", "flicker", "six-stimuli"])
def test_a_starter_observer_works_on_any_task(tmp_path, task):
    yk.init(tmp_path, task=task)
    assert new_observer(tmp_path, "MyIdea").name == "my_idea.py"
    assert "my-idea" in yk.Study.open(tmp_path).catalog.observers
    assert problems(tmp_path) == []


def test_a_starter_task_replaces_the_task_of_an_untouched_study_only(tmp_path):
    yk.init(tmp_path / "new", task="tones")
    yk.init(tmp_path / "edited", task="tones", design={"n_practice": 8})
    assert new_task(tmp_path / "new", "tilt")[1]
    assert not new_task(tmp_path / "edited", "tilt")[1]
    assert [yk.Study.open(tmp_path / f).task.name for f in ("new", "edited")] == ["tilt", "tones"]
    assert problems(tmp_path / "new") == []
    for name, message in (("tilt", "already"), ("../x", "cannot be a name"), ("tones", "already")):
        with pytest.raises(yk.YokedError, match=message):
            new_task(tmp_path / "new", name)


def test_a_file_that_is_first_to_import_a_ufunc_reaches_the_workers(tmp_path):
    (tmp_path / "bias.py").write_text(
        "from dataclasses import dataclass\n"
        "import numpy as np\n"
        "from scipy.special import ndtr\n"
        "import yoked as yk\n"
        "@dataclass(frozen=True)\n"
        "class Bias(yk.Observer):\n"
        "    def predict(self, trials):\n"
        "        return np.tile(ndtr([-1, 1]), (len(trials), 1))\n"
    )
    code = (
        "import cloudpickle; from pathlib import Path\n"
        "from yoked.study.plugins.catalog import Catalog\n"
        "(kind,) = Catalog(Path()).local_observers.values()\n"
        "Path('job').write_bytes(cloudpickle.dumps(kind()))"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    observer = cloudpickle.loads((tmp_path / "job").read_bytes())
    choices = yk.simulate(Tones(), observer, n_participants=1, seed=1)["choice"]
    assert (choices == "high").mean() == pytest.approx(0.84, abs=0.03)


def test_an_edited_observer_is_fitted_anew(tmp_path):
    yk.init(tmp_path, task="orientation", fit={"models": ["mine"]}, design={"n_trials": 200})
    path = new_observer(tmp_path, "mine")
    yk.add_virtual_participants(yk.Study.open(tmp_path), "mine", n_participants=1)
    before = fit_study(yk.Cohort.load(yk.Study.open(tmp_path))).table["noise"][0]
    path.write_text(path.read_text("utf-8").replace("/ self.noise", "/ (2 * self.noise)"), "utf-8")
    after = fit_study(yk.Cohort.load(yk.Study.open(tmp_path))).table["noise"][0]
    assert after == pytest.approx(before / 2, rel=0.01)


def test_a_faulty_file_is_named_with_its_line_and_a_script_is_not_run(tmp_path):
    (tmp_path / "analysis.py").write_text("raise SystemExit('this script must not be run')")
    assert "tones" in Catalog(tmp_path).tasks
    (tmp_path / "mine.py").write_text("import yoked\nclass Mine(yoked.Obsever): ...")
    with pytest.raises(yk.YokedError, match=r"mine\.py, line 2"):
        _ = Catalog(tmp_path).observers
    (tmp_path / "mine.py").write_text("class Mine(yk.Observer): ...\nreturn")
    with pytest.raises(yk.YokedError, match=r"mine\.py, line 2"):
        _ = Catalog(tmp_path).observers
    (tmp_path / "mine.py").write_text("class Mine(yk.Observer): ...", "utf-16")
    with pytest.raises(yk.YokedError, match="Save it again as UTF-8"):
        _ = Catalog(tmp_path).observers


@pytest.mark.parametrize(
    "script",
    [
        b"%matplotlib inline",
        b"print 'from Python 2'\nclass Old(object): pass",
        "# données".encode("cp1252"),
        "x = 1".encode("utf-16"),
        b"pattern = '\\d'",
        b"import yoked as yk\nfrom typing import NamedTuple\nclass Row(NamedTuple): ...\n1 / 0",
        b"import yoked as yk\nclass Failure(yk.YokedError): ...\n1 / 0",
        b"from luigi import Task\nclass Step(Task): ...",
        b"class Task: ...\nclass Step(Task): ...\n1 / 0",
        b"import yoked as yk\n!ls\nclass Net(torch.nn.Module): ...",
    ],
)
def test_other_scripts_are_neither_run_nor_in_the_way(tmp_path, script):
    yk.init(tmp_path, task="tones")
    (tmp_path / "my_analysis.py").write_bytes(script)
    (tmp_path / "folder.py").mkdir()
    assert yk.Study.open(tmp_path).catalog.files == []


@pytest.mark.parametrize(
    "source",
    [
        "import yoked as yk\n%time\nclass Mine(yk.Observer): ...",
        "import yoked as yk\nclass Mine(yk.Task:\n    pass",
        "from yoked.models import (\n    Signal as Base,\n)\nclass Mine(Base)\n    pass",
        "from yoked.models import *\nclass Mine(Signal): ...\nraise SystemExit(2)",
        "import yoked\nBase = yoked.Observer\nclass Mine(Base): 1 / 0",
        "class Mine(yk.Observer): ...",
        "import our_lab\n@dataclass(frozen=True)\nclass Mine(our_lab.Base): ...",
    ],
)
def test_a_broken_definition_is_never_skipped(tmp_path, source):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(yk.YokedError, match=r"mine\.py, line \d"):
        _ = Catalog(tmp_path).observers


def test_an_observer_of_a_column_that_only_the_data_has_is_checked_on_the_data(tmp_path):
    study = yk.init(tmp_path, task="orientation", fit={"models": ["mine"]})
    path = new_observer(tmp_path, "mine")
    path.write_text(path.read_text("utf-8").replace("evidence", "pupil"), "utf-8")
    (outcome,) = problems(tmp_path)
    assert "import the data" in outcome.problem
    trials = yk.simulate(study.task, FixedCriterion(), n_trials=40)
    add_trials(study, trials.assign(source="human", participant="p1", pupil=trials["evidence"]))
    assert problems(tmp_path) == []


def test_an_analysis_below_a_definition_is_not_run(tmp_path):
    yk.init(tmp_path, task="orientation")
    path = new_observer(tmp_path, "mine")
    analysis = f"study = yk.Study.open({str(tmp_path)!r})\n(study.root / 'ran').touch()\n"
    path.write_text(path.read_text("utf-8") + analysis, "utf-8")
    with pytest.warns(yk.YokedWarning, match=r"mine\.py opens a study on line \d\d"):
        assert "mine" in yk.Study.open(tmp_path).catalog.observers
    assert not (tmp_path / "ran").exists()


def test_a_class_with_a_misspelt_method_is_named(tmp_path):
    (tmp_path / "mine.py").write_text("import yoked\nclass Mine(yoked.Observer): predikt = 1")
    with pytest.warns(yk.YokedWarning, match="Mine cannot be used, as it lacks predict"):
        assert "mine" not in Catalog(tmp_path).observers


def test_an_installed_package_is_found_by_its_entry_point(tmp_path, monkeypatch):
    shutil.copy(EXAMPLE, tmp_path / "lab_tasks.py")
    (info := tmp_path / "lab_tasks-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: lab-tasks\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[yoked]\ndots = lab_tasks:RandomDots\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert yk.init(tmp_path / "study", task="random-dots").task.choices == ("left", "right")


def test_the_example_runs_on_observers_networks_and_eeg(tmp_path):
    pytest.importorskip("mne")
    assert len(EXAMPLE.read_text("utf-8").splitlines()) < 80
    shutil.copy(EXAMPLE, tmp_path)
    networks = {"n_networks": 1, "n_units": 32, "dt": 0.02, "match_accuracy": False}
    study = yk.init(
        tmp_path, task="random-dots", seed=1, design={"n_trials": 64}, networks=networks
    )
    assert problems(tmp_path) == []
    yk.add_virtual_participants(study, "psychometric", n_participants=2, eeg=True)
    analysis = Analysis(yk.Cohort.load(study))
    assert (analysis[Compare].overview()["effect"] > 0).all()
    assert analysis[Compare].overview().loc["rate-network", "accuracy"] > 0.65
    assert analysis[Eeg].trials["alpha_db"].count() > 100


def test_the_example_runs_in_the_lab(tmp_path, yoked_command):
    shutil.copy(EXAMPLE, tmp_path)
    study = yk.init(tmp_path, task="random-dots")
    yoked_command(
        "run",
        "--autopilot",
        "psychometric",
        "--trials",
        8,
        "--fast",
        cwd=tmp_path,
        own_process=True,
    )
    assert yk.load_trials(study, simulated=True)["choice"].count() == 8
