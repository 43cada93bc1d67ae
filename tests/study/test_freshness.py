import shutil

import pandas as pd
import pytest

import yoked as yk
from tests.settings_files import text_with
from yoked.steps.compare import Compare
from yoked.steps.fit import fit_study
from yoked.steps.sessions import Sessions
from yoked.steps.step import Analysis
from yoked.study.freshness import (
    describe_stale_results,
    set_aside_stale_results,
    stale_results,
    updating,
)
from yoked.study.inputs import library_versions
from yoked.study.plugins.starters import new_observer
from yoked.study.store import add_trials
from yoked.support.tsv import read_tsv

NETWORKS = {"n_networks": 0}
OF_FIT = {"fits.tsv", "ranking.tsv"}
OF_PEOPLE = {*OF_FIT, "comparison.tsv", "comparison_participants.tsv", "twin_trials.tsv.gz"}
OF_SIMULATED = {f"simulated/{name}" for name in OF_FIT}


def person(study, name):
    observer = study.catalog.observers["learned-prior"]()
    return yk.simulate(study.task, observer).assign(source="human", participant=name)


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    root, fit = tmp_path_factory.mktemp("s"), {"n_folds": 0, "models": ["fixed-criterion", "mine"]}
    yk.init(root, task="orientation", seed=1, design={"n_trials": 30}, networks=NETWORKS, fit=fit)
    new_observer(root, "mine")
    study = yk.Study.open(root)
    for name in ("p1", "p2"):
        add_trials(study, person(study, name))
    yk.add_virtual_participants(study, "learned-prior", n_participants=1)
    assert Analysis(yk.Cohort.load(study))[Compare]
    fit_study(yk.Cohort.load(study, simulated=True))
    return root


@pytest.fixture
def study(analysed, tmp_path):
    """A copy, with other dates and another path, which must count as up to date."""
    return yk.Study.open(shutil.copytree(analysed, tmp_path / "s", copy_function=shutil.copyfile))


def stale(study):
    results = stale_results(yk.Study.open(study.root))
    return {each.path.relative_to(study.results).as_posix() for each in results}


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("study.toml", "[fit]", "# A comment.\n[fit]", set()),
        ("study.toml", 'memory = "4GB"', 'memory = "8GB"', set()),
        ("study.toml", "n_repeats = 5", "n_repeats = 6", OF_PEOPLE - OF_FIT),
        ("study.toml", "# min_accuracy =", "min_accuracy = 0.1", OF_PEOPLE | OF_SIMULATED),
        ("study.toml", "seed = 1", "seed = 2", OF_PEOPLE | OF_SIMULATED),
        ("mine.py", "expit((", "expit(2 * (", OF_PEOPLE | OF_SIMULATED),
        ("data/sub-p1/ses-1/trials-from-1.tsv", "\tA\t", "\tB\t", OF_PEOPLE),
        ("simulated/sub-sim001/ses-1/trials-from-1.tsv", "\tA\t", "\tB\t", OF_SIMULATED),
        ("results/made-from.json", "{", "", OF_PEOPLE | OF_SIMULATED),
    ],
)
def test_an_edit_outdates_what_rests_on_it_and_nothing_else(study, name, old, new, expected):
    path = study.root / name
    text = text_with(study, old) if name == "study.toml" else path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), "utf-8", newline="")
    assert stale(study) == expected


def test_stale_results_move_aside_until_they_are_made_again(study):
    (own := study.results / "figures" / "edited.svg").parent.mkdir()
    own.write_text("mine")
    assert describe_stale_results(study) == ["The results are up to date."]
    add_trials(study, person(study, "p3"))
    assert describe_stale_results(study)[:2] == [
        "Changed since results were made: the trials.",
        "Out of date: results/fits.tsv, results/ranking.tsv. Run: yoked fit",
    ]
    fit_study(yk.Cohort.load(study))
    assert stale(study) == {f"out-of-date/{name}" for name in OF_PEOPLE - OF_FIT}
    assert not (study.results / "comparison.tsv").exists()
    assert Analysis(yk.Cohort.load(study))[Compare]
    assert not stale(study)
    assert not (study.results / "out-of-date").exists()
    assert own.exists()


def test_without_people_the_results_rest_on_the_simulated_participants(study):
    shutil.rmtree(study.root / "data")
    shutil.rmtree(study.results)
    fit_study(yk.Cohort.load(study))
    yk.add_virtual_participants(study, "learned-prior", n_participants=1)
    assert stale(study) == {f"out-of-date/{name}" for name in OF_FIT}


def test_fitting_one_observer_keeps_the_others_rows_while_they_are_current(study):
    before = read_tsv(path := study.results / "fits.tsv")
    fit_study(yk.Cohort.load(study), models=["fixed-criterion"])
    pd.testing.assert_frame_equal(read_tsv(path), before, rtol=1e-14)
    fit_study(yk.Cohort.load(study), models=["learned-prior"])
    assert read_tsv(path)["model"].tolist() == ["fixed-criterion", "mine", "learned-prior"] * 2
    add_trials(study, person(study, "p3"))
    fit_study(yk.Cohort.load(study), models=["mine"])
    assert read_tsv(path)["model"].tolist() == ["mine"] * 3


def test_trials_that_arrive_during_an_analysis_leave_it_marked(study):
    cohort = yk.Cohort.load(study)
    add_trials(study, person(study, "p3"))
    with pytest.warns(yk.YokedWarning, match="changed meanwhile"):
        fit_study(cohort)
    assert "fits.tsv" in stale(study)


def test_trials_read_before_a_withdrawal_are_never_written(study):
    cohort = yk.Cohort.load(study)
    yk.withdraw(study, "p1")
    with pytest.raises(yk.YokedError, match="withdrawn"):
        fit_study(cohort)
    assert not [path for path in study.results.rglob("*.*") if b"p1" in path.read_bytes()]


def test_new_figures_replace_old_ones_of_other_names(study):
    (figures := study.results / "figures").mkdir()
    (figures / "figure-01-old.svg").touch()
    add_trials(study, person(study, "p3"))
    with updating(study):
        assert "out-of-date/figures/figure-01-old.svg" in stale(study)
        (figures / "figure-01-new.svg").touch()
    assert stale(study) == {f"out-of-date/{name}" for name in OF_PEOPLE}


def edit(study, old, new):
    path = study.root / "study.toml"
    path.write_text(text_with(study, old).replace(old, new, 1), "utf-8")
    set_aside_stale_results(yk.Study.open(study.root))


def test_a_hierarchical_fit_is_outdated_by_a_library_and_comes_back_with_it(study, monkeypatch):
    (fit := study.results / "hierarchical" / "mine").mkdir(parents=True)
    with monkeypatch.context() as upgraded:
        upgraded.setitem(library_versions(), "pymc", "99")
        with updating(study):
            assert stale(study) == {"out-of-date/hierarchical/mine"}
    with updating(study):
        assert fit.exists()
    assert not (study.results / "out-of-date").exists()


def test_a_hierarchical_fit_comes_back_only_when_all_its_inputs_do(study):
    (fit := study.results / "hierarchical" / "mine").mkdir(parents=True)
    for old, new, is_current in [
        ("n_starts = 3", "n_starts = 4", True),
        ("n_draws = 1000", "n_draws = 50", False),
        ("seed = 1", "seed = 2", False),
        ("n_draws = 50", "n_draws = 1000", False),
        ("seed = 2", "seed = 1", True),
    ]:
        edit(study, old, new)
        assert fit.exists() == is_current


def test_a_file_that_its_step_no_longer_writes_is_not_out_of_date_for_ever(study):
    (study.results / "sessions.tsv").touch()
    add_trials(study, person(study, "p3"))
    assert Analysis(yk.Cohort.load(study))[Sessions] is None
    assert not [name for name in stale(study) if "sessions" in name]
