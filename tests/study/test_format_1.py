"""What the first release stored opens whole. A failure here means that users would lose data."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.analysis.dissection.imaging_files import load_connectome
from yoked.lab.journal import read_journal
from yoked.lab.rig import read_rig
from yoked.lab.wording import read_wording
from yoked.steps.eeg import Eeg
from yoked.steps.plan import deviations
from yoked.steps.step import Analysis
from yoked.study.enrolment.participants import read_participants
from yoked.study.freshness import stale_results
from yoked.study.plans import frozen_plan
from yoked.support.tsv import read_tsv

STORED = Path(__file__).parent / "format-1"


@pytest.fixture
def study(tmp_path):
    return yk.Study.open(shutil.copytree(STORED / "made-up", tmp_path / "made-up"))


def expected(name):
    return json.loads((STORED / "expected" / f"{name}.json").read_bytes())


def assert_holds(now, then):
    """Later releases may add settings, but every stored one keeps its value."""
    for name, value in then.items():
        if isinstance(value, dict) and value:
            assert_holds(now[name], value)
        else:
            assert now[name] == value, name


def assert_stored_files_unchanged(study):
    for path in (STORED / "made-up").rglob("*.*"):
        name = path.relative_to(STORED / "made-up")
        if not {"results", "__pycache__"} & set(name.parts):
            assert (study.root / name).read_bytes() == path.read_bytes(), name


def test_settings_and_the_users_own_code(study):
    assert_holds(study.settings.model_dump(mode="json"), expected("settings"))
    assert (study.task.n_trials, study.task.run_lengths) == (16, (4, 8))
    assert read_rig(study.root / "rig.toml").screen.distance_cm == 60
    assert read_wording(study.root / "instructions.toml")
    assert list(study.catalog.local_observers) == ["logistic"]
    assert len(
        yk.simulate(study.catalog.tasks["tilt"](), study.catalog.observers["psychometric"]())
    )


@pytest.mark.parametrize("group", ["people", "simulated"])
def test_every_cell_of_every_trial(study, group):
    then, now = expected(group), yk.load_trials(study, simulated=group == "simulated")
    cells = now[then["columns"]].astype(object).where(now.notna(), None).to_numpy().tolist()
    assert cells == [pytest.approx(row, abs=1e-11) for row in then["data"]]


def test_participants_journal_plan_and_withdrawal(study):
    row = read_participants(study)["p001"]
    assert (row["cell"], row["consent_version"]) == ("0", "1")
    journal = read_journal(study.session_folder("p001", 1, simulated=False).journal)
    assert journal.finished
    assert journal.trials["run"].tolist() == [1] * 4 + [2] * 6
    assert (study.pilots, study.n_withdrawn) == ({"pilot"}, 1)
    # The person who withdrew had been excluded by name. Nothing else has changed since the freeze.
    assert deviations(study, frozen_plan(study)) == [("exclusions.participants", 2, 1)]
    states = yk.status(study).set_index("participant")["state"]
    assert states.value_counts().to_dict() == {"finished": 9, "aborted": 1}
    assert_stored_files_unchanged(study)


def test_an_unfinished_session_resumes(study, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    journal = study.session_folder("rehearsal001", 1, simulated=True).journal
    before = journal.read_bytes()
    assert yk.run(study, resume=True).stopped_by is None
    assert journal.read_bytes().startswith(before)
    assert read_journal(journal).trials["trial"].tolist() == [1, 2, 3, 4, 5, 6]


def test_import_options_are_remembered(study, tmp_path):
    columns = ["participant", "session", "trial", "block", *study.task.stimulus_columns]
    stored = read_tsv(study.root / "data/sub-007/ses-1/trials-from-3.tsv")
    theirs = stored[[*columns, "answer", "comment"]].assign(
        participant="new", key=stored["choice"], rt=1000 * stored["response_time"]
    )
    theirs.to_csv(tmp_path / "new.csv", index=False)
    added = yk.import_files(study, [tmp_path / "new.csv"]).trials
    pd.testing.assert_series_equal(added["response_time"], stored["response_time"])
    assert set(added["comment"]) == {"=made up"}


def test_it_is_analysed_to_the_same_numbers_and_exported(study, tmp_path):
    pytest.importorskip("pybv")
    then = read_tsv(study.results / "fits.tsv")
    assert [each.path.name for each in stale_results(study)] == ["fits.tsv"]
    page = yk.analyze(study).read_text("utf-8")
    assert "listed in study.toml" in page
    assert "fell asleep" not in page
    now = read_tsv(study.results / "fits.tsv")
    for name in ("participant", "model", "n_trials", "n_parameters"):
        assert now[name].tolist() == then[name].tolist()
    np.testing.assert_allclose(now["log_likelihood"], then["log_likelihood"], atol=1e-3)

    alpha_db = read_tsv(study.results / "eeg/trials.tsv")["alpha_db"]
    np.testing.assert_allclose(alpha_db[[1, 5, 8]], [0.690, -4.241, 2.544], atol=0.05)
    simulated = Analysis(yk.Cohort.load(study, simulated=True))[Eeg].trials["alpha_db"]
    np.testing.assert_allclose(simulated.dropna()[:3], [-2.885, -5.313, -3.294], atol=0.05)
    matrices = load_connectome(study.results / "dissection/imaging_matrices.npz")
    assert matrices.regions == tuple("12345678")
    assert len(read_tsv(study.results / "dissection/imaging_regions.tsv")) == 8

    out = yk.export_bids(study, tmp_path / "bids")
    assert (len(list(out.rglob("*_beh.tsv"))), len(list(out.rglob("sub-p001*.vhdr")))) == (10, 1)
    assert_stored_files_unchanged(study)
