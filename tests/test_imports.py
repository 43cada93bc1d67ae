"""What the package's modules import. The order of its packages is left to import-linter."""

import subprocess
import sys
from graphlib import TopologicalSorter

import grimp
import pytest

import yoked as yk

HEAVY = {
    *("jinja2", "matplotlib", "mne", "numba", "psychopy", "pymc", "scipy.optimize"),
    *("scipy.signal", "scipy.stats", "sklearn", "statsmodels", "torch"),
}


def test_no_files_import_each_other():
    """Imports inside functions, and those for type checking, count too."""
    graph = grimp.build_graph("yoked", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 100  # a cycle raises


@pytest.mark.parametrize(
    "code",
    [
        "yk.Study.open('.')",
        "app(['status'], standalone_mode=False)",
        "from yoked.lab.devices import stage\n"
        "stage.has_display = lambda: False\n"  # a window would load PsychoPy
        "yk.run(yk.Study.open('.'), autopilot='guessing', fast=True, n_trials=2)",
    ],
    ids=["opening", "status", "presenting"],
)
def test_the_steps_load_no_analysis_until_they_run(tmp_path, code):
    study = yk.init(tmp_path, task="orientation")
    (study.results / "fits.tsv").parent.mkdir(exist_ok=True)
    (study.results / "fits.tsv").touch()  # so that staleness is worked out
    script = (
        f"import sys, yoked as yk\nfrom yoked.cli import app\n{code}\n"
        "assert 'yoked.steps.order' in sys.modules\n"
        f"print(sorted({HEAVY} & set(sys.modules)))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.splitlines()[-1] == "[]"
