"""Odd IDs, markup, formulas and paths stay text, from import to withdrawal."""

import html
import re

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.models import Signal
from yoked.sharing.bids.dataset import subject_labels
from yoked.sharing.freeze import draft_preregistration
from yoked.study.enrolment.participants import enrol, read_participants
from yoked.study.plans import FrozenPlan
from yoked.support.tsv import read_tsv

MARKUP = "<script>alert(1)</script>"
ANALYSED = ["007", "7", "NA", "nan", "1e3", "Zoë", "../../up", "=1+1", r"$\bad{$", 'a"b;c|d,e']
IDS = sorted([*ANALYSED, MARKUP])
NOTE = "@SUM(A1) <img src=x onerror=alert(1)>"
SETTINGS = {
    "design": {"sessions": ["unbiased"]},
    "networks": {"n_networks": 0},
    "fit": {"models": ["signal"], "n_folds": 0, "n_starts": 1},
    "compare": {"n_repeats": 1},
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("hostile")


@pytest.fixture(scope="module")
def study(home, drawn_figures):
    root = home / "mes études [1]" / "_a_ & b"
    study = yk.init(root, task="tones", exclusions={"participants": {MARKUP: NOTE}}, **SETTINGS)
    trials = yk.simulate(study.task, Signal(), n_participants=len(IDS), n_trials=40)
    trials = trials.drop(columns="source").assign(participant=np.repeat(IDS, 40))
    trials["excluded"] = np.where(trials["trial"] == 30, "-2+3 <svg onload=alert(1)>", "")
    trials.loc[trials["trial"] % 5 == 0, "session_type"] = r"+<em>$\bad{$/../x"
    trials.assign(**{"=<i>": NOTE}).to_csv(table := root.parent / "été 1.csv", index=False)
    yk.import_files(study, table, keep="=<i>")
    enrol(study, "=1+1", {"notes": NOTE, "sex": "=2+2"})
    yk.analyze(yk.Cohort.load(study))
    yk.export_bids(study, root / "bids", keep=["=<i>", "excluded"])
    return study


def people(study):
    return sorted(set(yk.load_trials(study)["participant"]))


def test_results_name_everybody_as_they_were_given(study):
    assert people(study) == IDS
    for name in ("fits.tsv", "comparison_participants.tsv", "behaviour/participants.tsv"):
        assert set(read_tsv(study.results / name)["participant"]) == set(ANALYSED)


def test_markup_is_shown_and_not_run(study):
    pages = [*study.results.rglob("*.html"), *study.results.rglob("*.svg")]
    for page in pages:
        assert not re.search(r"<(script>alert|img src=x|svg onload|em>\$)", page.read_text("utf-8"))
    assert html.escape(MARKUP) in (study.results / "report.html").read_text("utf-8")
    draft = draft_preregistration(study, FrozenPlan({}, "hash", "today", "0", 0, 0))
    assert r"\_a\_ \& b" in draft


def test_no_table_holds_a_formula(study):
    tables = list(study.root.rglob("*.tsv"))
    assert len(tables) > 2 * len(IDS)
    for path in tables:
        cells = pd.read_csv(path, sep="\t", header=None, dtype=str).stack().dropna()
        text = cells[pd.to_numeric(cells, errors="coerce").isna()]
        assert not text.str.match(r"[=+\-@]").any(), path


def test_file_names_stay_plain_and_inside_the_study(study, home):
    assert {path.name for path in study.root.parent.iterdir()} == {study.root.name, "été 1.csv"}
    assert len(list(home.iterdir())) == 1
    names = [str(path.relative_to(study.root).as_posix()) for path in study.root.rglob("*")]
    assert all(re.fullmatch(r"[\w.%/~-]+", name, re.ASCII) for name in names)
    assert len({name.lower() for name in names}) == len(names)


def test_an_export_comes_back_whole_and_each_withdrawal_takes_one_person(study, tmp_path):
    again = yk.init(tmp_path / "again", task="tones", **SETTINGS)
    yk.import_files(again, study.root / "bids")
    pd.testing.assert_frame_equal(yk.load_trials(again), yk.load_trials(study), check_exact=True)
    out = yk.export_bids(again, again.root / "bids")
    for who in ("007", "7", "NA", "=1+1"):
        enrol(again, who, {"notes": NOTE})
    for who in ("7", "NA", "../../up", "Zoe\N{COMBINING DIAERESIS}"):
        yk.withdraw(again, who)
    left = sorted(set(IDS) - {"7", "NA", "../../up", "Zoë"})
    assert people(again) == left
    assert sorted(read_tsv(out / "participants.tsv", text=["pseudonym"])["pseudonym"]) == left
    assert len(list(out.glob("sub-*"))) == len(left)
    notes = {who: row["notes"] for who, row in read_participants(again).items()}
    assert notes == {"007": NOTE, "=1+1": NOTE}


def test_ids_with_no_latin_letters_get_short_labels_of_their_own():
    labels = subject_labels([*(chr(0x4E00 + n) for n in range(500)), "x", "X1", "xx1"]).values()
    assert len({label.lower() for label in labels}) == 503
    assert max(map(len, labels)) == 5
