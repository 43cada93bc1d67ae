"""Nothing that somebody typed about a person reaches the results."""

import json
import re
import shutil
from pathlib import Path

import pytest

import yoked as yk
from tests.steps.test_designs import edited
from yoked.study.eeg.simulation import simulate_recordings
from yoked.support.tsv import read_tsv, write_tsv

NAME = "Zebedee"


def plant_in_journal(path):
    first, rest = path.read_text("utf-8").split("\n", 1)
    typed = {"new_design": f"{NAME} asked", "notes": f"{NAME} was late", "design_hash": "another"}
    rest, n_runs = re.subn(r'"notes":(null|"[^"]*")', f'"notes":"{NAME} again"', rest)
    assert n_runs
    path.write_text(f"{json.dumps(json.loads(first) | typed)}\n{rest}", "utf-8")


def test_a_name_typed_anywhere_is_in_no_result(tmp_path):
    pytest.importorskip("mne")
    root = shutil.copytree(Path(__file__).parents[1] / "study/format-1/made-up", tmp_path / "s")
    first, second = root / "data/sub-p001/ses-1", root / "data/sub-p002/ses-1"
    second.mkdir(parents=True)
    journal = (first / "journal.jsonl").read_text("utf-8")
    (second / "journal.jsonl").write_text(journal.replace('"p001"', '"p002"'), "utf-8")
    plant_in_journal(first / "journal.jsonl")
    for path in root.glob("data/*/*/trials-from-*.tsv"):
        table = read_tsv(path).assign(comment=f"by {NAME}", excluded=None)
        table.loc[2, "excluded"] = f"{NAME} sneezed"
        write_tsv(table, path)
    people = root / "participants.tsv"
    write_tsv(read_tsv(people).assign(notes=f"is {NAME}"), people)
    study = edited(yk.Study.open(root), participants=f'{{ NA = "{NAME} slept" }}', n_folds=0)
    imported = yk.load_trials(study).query("participant in ('007', '7')")
    simulate_recordings(study, imported, seed=1)
    for recording in ("sub-007/ses-1/eeg", "sub-7/ses-1/eeg"):
        (root / "simulated" / recording).rename(root / "data" / recording)
    shutil.rmtree(root / "simulated")

    with (root / "study.toml").open("a", encoding="utf-8") as settings:
        settings.write(f'\n[eeg.overrides."7"]\nexclude = "{NAME} moved"\n')
    study = yk.Study.open(root)

    page = yk.analyze(study).read_text("utf-8")
    for kept in ("listed in study.toml", "marked in the imported data", "ran under 2 designs"):
        assert kept in page
    assert "007" in set(read_tsv(study.results / "eeg/trials.tsv")["participant"])
    files = [path for path in study.results.rglob("*") if path.is_file()]
    for encoding in ("utf-8", "utf-32-le"):  # NumPy stores text in the second
        assert [path for path in files if NAME.encode(encoding) in path.read_bytes()] == []
