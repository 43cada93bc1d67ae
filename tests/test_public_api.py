"""What every public function and result owes a user, in a notebook above all."""

import inspect
import pickle
import subprocess
import sys
import tomllib
import typing
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import yoked as yk
import yoked.eeg
import yoked.replications
from yoked.experiments import Bandit, Orientation
from yoked.models import FixedCriterion, QLearning

FUNCTIONS = {
    f"{module.__name__}.{name}": member
    for module in (yk, yoked.eeg, yoked.replications)
    for name in module.__all__
    if inspect.isfunction(member := getattr(module, name))
}
TRIALS = pd.DataFrame({"participant": 1, "choice": ["a", "b", "a"]})


def classes_in(annotation):
    if inspect.isclass(annotation) and annotation.__module__.startswith("yoked."):
        yield annotation
    for each in typing.get_args(annotation):
        yield from classes_in(each)


def test_the_package_gives_its_version():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
    assert yk.__version__ == project["project"]["version"]


def test_every_argument_of_every_function_refuses_the_wrong_kind():
    n_refused = 0
    for function in FUNCTIONS.values():
        for name, each in inspect.signature(function).parameters.items():
            is_open = each.annotation is typing.Any or isinstance(each.annotation, typing.TypeVar)
            if each.kind is not each.VAR_KEYWORD and not is_open:
                with pytest.raises(yk.YokedError, match=f"{name} cannot be an object. Give "):
                    function(**{name: object()})
                n_refused += 1
    assert n_refused > 250


def test_every_result_says_what_it_shows():
    returned = (inspect.signature(each).return_annotation for each in FUNCTIONS.values())
    results = {kind for each in returned for kind in classes_in(each)}
    results = {kind for kind in results if not issubclass(kind, yk.Task)}
    assert len(results) > 30
    assert not [kind for kind in results if not hasattr(kind, "_shown")], "Add @shows to these."
    for kind in results:
        fields = getattr(kind, "__dataclass_fields__", ())
        assert set(kind._shown) <= {*dir(kind), *fields}, kind


def test_every_function_that_takes_a_study_takes_its_folder(tmp_path):
    takers = [yk.Cohort.load, *FUNCTIONS.values()]
    n_tried = 0
    for function in takers:
        for name, each in inspect.signature(function).parameters.items():
            if yk.Study in classes_in(each.annotation):
                with pytest.raises(yk.YokedError, match="is not a study"):
                    function(**{name: tmp_path})
                n_tried += 1
    assert n_tried > 12
    yk.init(tmp_path, task="orientation")
    assert yk.load_trials(str(tmp_path)).empty


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: yk.simulate(Bandit, QLearning()), r"task cannot be the class Bandit.*Bandit\(\)"),
        (lambda: yk.simulate("bandit", QLearning()), "the text 'bandit'. Give a task such as"),
        (lambda: yk.simulate(QLearning(), Bandit()), r"In simulate\(task, model\), task cannot"),
        (lambda: yk.simulate(Bandit(), QLearning(), 20), "too many.*by name"),
        (lambda: yk.simulate(Bandit()), "missing a required argument: 'model'"),
        (lambda: yk.simulate(Bandit(), QLearning(), n_participants=2.0), "Give a whole number"),
        (lambda: yk.simulate(Bandit(), QLearning(), participants=2), "mean 'n_participants'"),
        (lambda: Bandit(n_trials=20.5), "In Bandit, n_trials cannot be 20.5. Give a whole number"),
        (lambda: yk.init("study", task=Bandit()), "Give text. Its name is 'bandit'"),
        (lambda: QLearning().varying("alpha ~ x"), "varying.*by name"),
        (lambda: QLearning().freeing(["q_start"]), "names cannot hold a list. Give text"),
        (lambda: yk.compare(Bandit(), TRIALS, QLearning()), "twins cannot be.*replay"),
        (lambda: yk.fit(Bandit(), [QLearning], TRIALS), "cannot hold the class QLearning"),
        (lambda: yk.fit(Bandit(), QLearning(), "trials.csv"), "Give a DataFrame"),
        (lambda: yk.fit(Bandit(), QLearning(), TRIALS.to_dict()), "cannot be a dict"),
        (lambda: yk.fit(Bandit(), TRIALS, QLearning()), "trials cannot be a QLearning"),
        (lambda: yk.fit(QLearning(), TRIALS, warn="no"), "Give True or False"),
        (lambda: yk.fit(QLearning(), TRIALS, jobs="2"), "Give a job map, or a whole number"),
    ],
)
def test_the_refusal_says_what_to_give(call, message):
    with pytest.raises(yk.YokedError, match=message):
        call()


def test_numpys_numbers_and_arrays_give_what_plain_ones_do():
    plain = yk.simulate(Bandit(), [QLearning()] * 2, seed=3, n_trials=5)
    models = np.array([QLearning()] * 2)
    others = yk.simulate(Bandit(), models, seed=np.int64(3), n_trials=5, jobs=np.int32(1))
    assert plain.equals(others)


def test_a_public_function_keeps_its_help_and_travels_to_workers():
    assert pickle.loads(pickle.dumps(yk.fit)) is yk.fit
    assert "n_starts" in inspect.signature(yk.fit).parameters
    assert yk.fit.__doc__.startswith("Fit each observer")


def test_users_text_stays_text_and_warnings_name_the_users_line():
    people = pd.DataFrame(
        {"participant": range(7), "<i>": [*["<script>"] * 3, *["b"] * 3, None], "<b>": range(7)}
    )
    with warnings.catch_warnings(record=True) as given:
        warnings.simplefilter("always")
        html = yk.compare_groups(people, "<b>", group="<i>")._repr_html_()
    assert "&lt;script&gt;" in html
    assert not any(tag in html for tag in ("<script>", "<i>", "<b>"))
    assert {each.filename for each in given} == {__file__}


def test_a_list_of_records_is_a_list_and_shows_as_one_table():
    outcomes = yk.check_observer(FixedCriterion(), Orientation())
    assert outcomes == list(outcomes)
    assert outcomes._repr_html_().count("<table") == 1


def test_importing_yoked_loads_no_library():
    code = "import sys, yoked; print({'numpy', 'pandas', 'IPython'} & set(sys.modules))"
    code += "; yoked.models.__all__, yoked.experiments.__all__"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


CELLS = {
    "classes": """
        from dataclasses import dataclass
        from pathlib import Path
        import numpy as np, pandas as pd
        import yoked as yk
        from yoked.core.jobs import LocalJobs
        from yoked.study.cache import CachedJobs

        def biased(shift):
            @dataclass(frozen=True)
            class Biased(yk.Observer):
                p: float = yk.parameter(0.5, bounds=(0.1, 0.8))

                def predict(self, trials):
                    return np.tile([1 - shift - self.p, shift + self.p], (len(trials), 1))

            Biased.__qualname__ = "Biased"  # as if the cell itself had been edited
            return Biased

        Biased = biased(0)
        table = pd.DataFrame({"participant": [1] * 10 + [2] * 10, "choice": list("ab" * 10)})
        options = dict(n_folds=0, interval=None, warn=False)
        options["jobs"] = CachedJobs(Path("cache"), LocalJobs(1))
    """,
    "result": "fits = yk.fit(Biased(), table, **options); fits",
    "last": "fits.plot_parameters()",
    "not last": "figure = fits.plot_parameters(); 1",
    "edited": "Biased = biased(0.1); yk.fit(Biased(), table, **options).table.p.round(2).tolist()",
    "mistake": "yk.fit(Biased, table)",
}


@pytest.mark.filterwarnings("ignore:Proactor event loop")  # from zmq, on Windows
def test_in_a_fresh_kernel(tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(Path(yk.__file__).parents[1]))
    cells = [nbformat.v4.new_code_cell(inspect.cleandoc(code)) for code in CELLS.values()]
    notebook = nbformat.v4.new_notebook(cells=cells)
    nbclient.execute(notebook, cwd=str(tmp_path), allow_errors=True)  # on 127.0.0.1
    outputs = {name: cell.outputs for name, cell in zip(CELLS, notebook.cells, strict=True)}

    assert outputs["classes"] == []
    assert "<table" in outputs["result"][-1].data["text/html"]
    for name in ("last", "not last"):
        assert sum("image/png" in each.get("data", ()) for each in outputs[name]) == 1
    assert outputs["edited"][-1].data["text/plain"] == "[0.4, 0.4]"  # and not the cache's 0.5
    [error] = outputs["mistake"]
    assert error.traceback == ["line 1: yk.fit(Biased, table)", f"YokedError: {error.evalue}"]
