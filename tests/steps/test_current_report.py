"""With nothing changed `analyze` does nothing, and it never takes a stale report for current."""

import shutil
import warnings

import pytest

import yoked as yk
from tests.steps.test_designs import QUICK, edited, person
from yoked.report import page
from yoked.steps.methods import Methods
from yoked.steps.report import current_report, update_report
from yoked.study.cohort import Cohort
from yoked.study.store import add_trials


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    """Drawing is most of what these small reports cost."""
    files = {"inches": (1, 1), "png": b"png", "svg": b"svg", "pdf": b"pdf"}
    monkeypatch.setattr(page, "render", lambda job: files)


@pytest.fixture
def study(tmp_path):
    study = edited(yk.init(tmp_path / "s", task="orientation"), models=[], **QUICK)
    add_trials(study, person(study, "p1"))
    return study


def test_an_unchanged_study_and_its_copy_load_no_trial(study, tmp_path, monkeypatch):
    assert current_report(study) is None
    path = yk.analyze(study)
    monkeypatch.setattr(Cohort, "load", None)
    (study.results / ".DS_Store").touch()
    assert yk.analyze(study) == path
    copy = yk.Study.open(shutil.copytree(study.root, tmp_path / "copy"))
    assert yk.analyze(copy) == copy.results / "report.html"


def test_any_change_to_an_input_or_a_result_is_seen(study, tmp_path):
    def new_fit(each):
        (folder := each.results / "hierarchical" / "learned-prior").mkdir(parents=True)
        (folder / "trace.nc").touch()

    changes = {
        "trials": lambda each: add_trials(each, person(each, "p22")),
        "setting": lambda each: edited(each, min_accuracy=0.1),
        "plan": yk.freeze,
        "code": lambda each: (each.root / "helper.py").write_text("X = 1\n"),
        "no report": lambda each: (each.results / "report.html").unlink(),
        "cut report": lambda each: (each.results / "report.html").write_text("<html>"),
        "no table": lambda each: (each.results / "exclusions.tsv").unlink(),
        "other table": lambda each: (each.results / "exclusions.tsv").write_text("x\n"),
        "no figure": lambda each: next(each.results.glob("figures/*.pdf")).unlink(),
        "no record": lambda each: (each.results / "made-from.json").unlink(),
        "cut record": lambda each: (each.results / "made-from.json").write_text("{"),
        "hierarchical fit": new_fit,
        "dissection begun": lambda each: (each.results / "dissection").mkdir(),
    }
    yk.analyze(study)
    for name, change in changes.items():
        copy = yk.Study.open(shutil.copytree(study.root, tmp_path / name))
        assert current_report(copy), name
        change(copy)
        assert current_report(yk.Study.open(copy.root)) is None, name


def test_data_in_the_wrong_place_still_stops_the_analysis(study):
    yk.analyze(study)
    data = study.data_folder(simulated=False)
    shutil.copytree(data / "sub-p1", data / "p2")
    with pytest.raises(yk.YokedError, match="could be missed"):
        yk.analyze(study)


def test_a_setting_that_is_put_back_does_not_bring_back_a_missing_report(study):
    yk.analyze(study)
    with Cohort.load(edited(study, n_starts=2)).updating():
        pass
    assert current_report(edited(study, n_starts=1)) is None


def test_an_interrupted_run_is_not_taken_for_a_finished_one(study, monkeypatch):
    def interrupt(step):
        raise KeyboardInterrupt

    yk.analyze(study)
    add_trials(study, person(study, "p22"))
    with monkeypatch.context() as patched:
        patched.setattr(Methods, "run", interrupt)
        with pytest.raises(KeyboardInterrupt):
            yk.analyze(study)
    assert current_report(study) is None
    assert "2 people" in yk.analyze(study).read_text("utf-8")


def test_trials_that_arrive_during_a_run_are_not_taken_as_analysed(study, monkeypatch):
    monkeypatch.setattr(Methods, "run", lambda step: add_trials(study, person(study, "p22")) and {})
    with pytest.warns(yk.YokedWarning, match="changed meanwhile"):
        yk.analyze(study)
    assert current_report(study) is None


def test_one_cohort_s_report_does_not_stand_for_another_s(study):
    yk.add_virtual_participants(study, "learned-prior", n_participants=1, n_trials=80)
    yk.analyze(study)
    assert current_report(study, simulated=True) is None
    assert current_report(study, pilots=True) is None
    path = update_report(study, simulated=True)
    assert current_report(study, simulated=True) == path == study.results / "simulated/report.html"


def test_warnings_and_notices_come_again_even_if_they_were_first_ignored(study, capsys):
    study = edited(study, participants='{ nobody = "x" }', min_response_time_s=0.2)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", yk.YokedWarning)
        yk.analyze(study)
    capsys.readouterr()
    with pytest.warns(yk.YokedWarning) as caught:
        assert current_report(study)
    assert any("nobody" in str(each.message) for each in caught)
    assert "Not applied" in capsys.readouterr().err
