import pytest

import yoked as yk
from tests.settings_files import text_with
from yoked.experiments import Flicker
from yoked.models import LearnedPrior, Signal
from yoked.steps.compare import Compare
from yoked.steps.report import Report
from yoked.steps.step import Analysis
from yoked.study.settings import settings_type


def edited(study, old, new):
    path = study.root / "study.toml"
    path.write_text(text_with(study, old).replace(old, new, 1), "utf-8")
    return study.root


def test_a_new_study_spells_out_the_defaults(tmp_path):
    study = yk.init(tmp_path / "s", task="flicker", seed=4)
    for_new_studies = {"planned_trials": "correct", "onset_channel": "auto"}
    defaults = settings_type()(format=1, name="s", task="flicker", seed=4, eeg=for_new_studies)
    assert study.task == Flicker()
    assert study.settings.model_dump(exclude={"design"}) == defaults.model_dump(exclude={"design"})


def test_init_never_overwrites_and_an_unknown_task_leaves_nothing(tmp_path):
    with pytest.raises(yk.YokedError, match="Did you mean 'flicker'"):
        yk.init(tmp_path / "s", task="fliker")
    assert not (tmp_path / "s").exists()
    yk.init(tmp_path / "s", task="tones")
    with pytest.raises(yk.YokedError, match="already a study"):
        yk.init(tmp_path / "s", task="flicker")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("n_bars =", "n_bar =", "Did you mean 'n_bars'"),
        ("n_folds =", "n_fold =", "Did you mean 'fit.n_folds'"),
        ("n_bars = 200", 'n_bars = "many"', "n_bars is 'many'"),
        ("p_likely = 0.7", "p_likely = 70", "p_likely must be above 0.5"),
        ("p_likely = 0.7", "p_likely = 0,7", "not valid TOML.*line"),
        ("format = 1", "format = 2", "Update yoked"),
    ],
)
def test_bad_settings_name_the_setting(tmp_path, old, new, message):
    with pytest.raises(yk.YokedError, match=message):
        yk.Study.open(edited(yk.init(tmp_path, task="flicker"), old, new))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_settings_survive_a_windows_editor(tmp_path, encoding):
    study = yk.init(tmp_path / "Müller été", task="tones")
    path = study.root / "study.toml"
    path.write_bytes(path.read_text("utf-8").replace("\n", "\r\n").encode(encoding))
    assert yk.Study.open(study.root).settings == study.settings


def test_people_and_simulated_participants_are_never_analysed_together(tmp_path):
    study = yk.init(tmp_path / "s", task="orientation", design={"n_trials": 20})
    virtual = yk.add_virtual_participants(study, "learned-prior", n_participants=2)
    assert yk.Cohort.load(study).simulated
    virtual[:30].assign(source="human", participant="p1").to_csv(tmp_path / "p1.csv", index=False)
    yk.import_files(study, [tmp_path / "p1.csv"])
    people, simulated = yk.Cohort.load(study), yk.Cohort.load(study, simulated=True)
    assert set(people.trials["participant"]) == {"p1"}
    assert set(simulated.trials["participant"]) == {"sim001", "sim002"}
    assert (people.results, simulated.results) == (study.results, study.results / "simulated")


@pytest.mark.parametrize(
    ("task", "observer", "needed"),
    [
        ("flicker", LearnedPrior(), ["coherence", "flicker_hz", "answer"]),
        ("tones", Signal(), ["tone_1_hz", "tone_2_hz", "tone_3_hz"]),
    ],
)
def test_sessions_with_only_the_needed_columns_are_analysed_beside_full_ones(
    tmp_path, task, observer, needed
):
    networks = {"n_networks": 1, "n_units": 20, "dt": 0.02, "min_updates": 100, "max_updates": 100}
    study = yk.init(tmp_path / "s", task=task, seed=1, networks=networks, fit={"n_folds": 0})
    trials = yk.simulate(study.task, observer, n_participants=3, n_trials=100).drop(
        columns="source"
    )
    is_bare = trials["participant"] == "sim001"
    trials[~is_bare].to_csv(tmp_path / "full.csv", index=False)
    bare = trials.loc[is_bare, ["participant", "session", "trial", "choice", *needed]]
    bare.to_csv(tmp_path / "bare.csv", index=False)
    for name in ("full.csv", "bare.csv"):
        yk.import_files(study, [tmp_path / name])
    analysis = Analysis(yk.Cohort.load(study))
    assert Report(analysis).all_sections()
    n_people = analysis[Compare].table.query("level == 'all'").groupby("measure")["n_participants"]
    assert n_people.min()["agreement"] == 3
    assert set(analysis[Compare].table.query("measure == 'effect'")["n_participants"]) == {2}
