"""Correcting an import: what is refused, what is replaced, and what is kept."""

import itertools
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.models import LearnedPrior
from yoked.study.store import add_trials
from yoked.support.tsv import read_tsv


@pytest.fixture
def study(tmp_path):
    return yk.init(tmp_path / "s", task="orientation", design={"n_trials": 30, "n_practice": 0})


@pytest.fixture
def trials(study):
    table = yk.simulate(study.task, LearnedPrior(), seed=1)
    times = np.random.default_rng(0).uniform(0.3, 1, len(table)).round(3)
    return table.assign(source="human", participant="p1", response_time=times)


def swapped(trials):
    return trials.assign(choice=trials["choice"].map({"A": "B", "B": "A"}))


def test_whatever_differs_is_refused_with_the_way_to_replace(study, trials):
    flagged = trials.assign(excluded=trials["trial"].map({2: "sneezed"}))
    add_trials(study, trials)
    for other in (swapped(trials), flagged, trials.drop(columns="response_time")):
        with pytest.raises(yk.YokedError, match=r"already in the study.*--replace"):
            add_trials(study, other)
    assert add_trials(study, trials.assign(excluded=None)) == 0
    assert add_trials(study, flagged, replace=True) == 30
    assert yk.load_trials(study)["excluded"].count() == 1


def test_each_replaced_version_is_kept_until_the_person_withdraws(study, trials):
    add_trials(study, trials[:10])
    add_trials(study, trials[10:])
    assert add_trials(study, trials, replace=True) == 0
    add_trials(study, swapped(trials), replace=True)
    add_trials(study, trials[5:], replace=True)
    assert yk.load_trials(study)["trial"].tolist() == list(range(6, 31))
    kept = study.session_folder("p1", 1, simulated=False).path / "replaced"
    assert len(list(kept.glob("1/*.tsv"))) == 2
    assert read_tsv(kept / "2/trials-from-1.tsv")["choice"].equals(swapped(trials)["choice"])
    assert study.n_withdrawn == 0
    yk.withdraw(study, "p1")
    assert not list(study.root.rglob("trials-from-*"))
    with pytest.raises(yk.YokedError, match="p1 withdrew"):
        add_trials(study, trials, replace=True)


def test_a_replacement_that_is_stopped_leaves_the_old_session_or_the_new(
    study, trials, monkeypatch
):
    add_trials(study, trials[:10])
    add_trials(study, trials[10:])
    before = shutil.copytree(study.root / "data", study.root.parent / "before")
    new, seen = swapped(trials)[3:], set()

    def stopping(real, countdown):
        def call(*arguments, **options):
            if next(countdown) == 0:
                raise KeyboardInterrupt
            return real(*arguments, **options)

        return call

    for n_operations in itertools.count():
        shutil.rmtree(study.root / "data")
        shutil.copytree(before, study.root / "data")
        countdown = itertools.count(n_operations, -1)
        with monkeypatch.context() as patch:
            for name in ("rename", "replace", "unlink"):
                patch.setattr(Path, name, stopping(getattr(Path, name), countdown))
            try:
                add_trials(study, new, replace=True)
                break
            except KeyboardInterrupt:
                pass
        choices = yk.load_trials(study)["choice"].tolist()
        assert choices in (trials["choice"].tolist(), new["choice"].tolist())
        seen.add(len(choices))
        add_trials(study, new, replace=True)
        assert yk.load_trials(study)["choice"].tolist() == new["choice"].tolist()
        assert not list(study.root.rglob("new"))
        assert len(list(study.root.glob("data/*/*/replaced/1/*.tsv"))) == 2
    assert seen == {30, 27}


@pytest.mark.parametrize("wrong", [{"participant": "p7"}, {"session": 2}])
def test_an_import_under_a_wrong_id_or_session_is_moved(study, trials, wrong, capsys):
    other = trials.assign(participant="p2", response_time=trials["response_time"] + 0.1)
    add_trials(study, pd.concat([trials.assign(**wrong), other]))
    add_trials(study, trials)
    assert "both now count" in capsys.readouterr().err
    add_trials(study, trials, replace=True)
    found = [(f.participant, f.session) for f in study.session_folders(simulated=False)]
    assert found == [("p1", 1), ("p2", 1)]
    assert len(read_tsv(study.root / "data/sub-p1/ses-1/replaced/1/trials-from-1.tsv")) == 30
    assert not (study.root / "data/sub-p7").exists()


@pytest.mark.parametrize("name", ["trials-from-1.tsv", "design.json"])
def test_a_damaged_session_can_be_replaced(study, trials, name):
    add_trials(study, trials)
    (study.root / "data/sub-p1/ses-1" / name).write_bytes(b"\xff")
    with pytest.raises(yk.YokedError, match="damaged"):
        yk.load_trials(study)
    add_trials(study, trials, replace=True)
    assert len(yk.load_trials(study)) == 30


def test_a_session_that_was_run_in_the_lab_is_never_replaced(tmp_path):
    stored = Path(__file__).parents[1] / "format-1/made-up"
    study = yk.Study.open(shutil.copytree(stored, tmp_path / "s"))
    run = yk.load_trials(study).query("participant == 'p001'")
    with pytest.raises(yk.YokedError, match="never replaced"):
        add_trials(study, swapped(run), replace=True)
    assert not list(study.root.rglob("replaced"))
