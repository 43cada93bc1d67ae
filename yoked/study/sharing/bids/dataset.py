"""The files that describe a whole data set and its subjects."""

import json
import re
import shutil
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from yoked.core.files import read_text, write_text
from yoked.core.tsv import read_tsv, write_tsv
from yoked.study.folder import Study
from yoked.study.lab.participants import read_participants

BIDS_VERSION = "1.11.1"
MISSING = "n/a"
OLDEST_AGE = 89
_DESCRIPTION_FILE = "dataset_description.json"
_SUBJECT_COLUMNS = {
    "pseudonym": {"Description": "The participant's ID in the study."},
    "pilot": {"Description": "Whether they took part before the study's plan was frozen."},
    "cell": {"Description": "Counterbalancing cell, counted from 0."},
    "age": {"Description": f"Age, with {OLDEST_AGE} standing for any greater.", "Units": "year"},
    "sex": {"Description": "As the participant reported it."},
    "handedness": {"Description": "As the participant reported it."},
}


def label(text: str) -> str:
    """Keep only the letters and digits that a BIDS label may hold.

    >>> label("three_tones")
    'threetones'
    """
    return re.sub(r"[^A-Za-z0-9]", "", text) or "x"


def subject_labels(participants: Iterable[str]) -> dict[str, str]:
    """Give each ID a label of its own, which is the ID itself wherever it can be."""
    labels: dict[str, str] = {}
    taken = set()
    for participant in sorted(participants, key=lambda each: (label(each) != each, each)):
        candidate = label(participant)
        while candidate.casefold() in taken:
            candidate += "x"
        taken.add(candidate.casefold())
        labels[participant] = candidate
    return labels


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    """Write a sidecar."""
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def describe(root: Path, study: Study, labels: Mapping[str, str], *, simulated: bool) -> None:
    """Write the description, the README and the table of participants."""
    name = study.settings.name + " (simulated participants)" * simulated
    description = {
        "Name": name,
        "BIDSVersion": BIDS_VERSION,
        "DatasetType": "derivative" if simulated else "raw",
        "GeneratedBy": [{"Name": "yoked", "Version": version("yoked")}],
    }
    write_json(root / _DESCRIPTION_FILE, description)
    who = "Every participant here is simulated; no person took part." if simulated else ""
    write_text(
        root / "README",
        f"{name}\n\nTrials of the {study.task.name} task, exported by yoked. {who}\n"
        "Each _beh.tsv holds a session's trials, practice included. Recordings, where there are "
        "any, are unfiltered, and each unbroken stretch is a run. Dates and notes are left out.\n",
    )
    table = _subjects(study, labels, simulated=simulated)
    write_tsv(table, root / "participants.tsv", missing=MISSING)
    write_json(root / "participants.json", {c: _SUBJECT_COLUMNS[c] for c in table.columns[1:]})


def is_made_by_yoked(root: Path) -> bool:
    """Say whether a folder is one of our exports."""
    try:
        description = json.loads(read_text(root / _DESCRIPTION_FILE, max_mb=1))
        return description["GeneratedBy"][0]["Name"] == "yoked"
    except (ValueError, LookupError, TypeError):
        return False


def remove_subject(root: Path, participant: str) -> None:
    """Take one person out of one of our exports."""
    table = read_tsv(root / "participants.tsv", text=["pseudonym"])
    is_theirs = table["pseudonym"] == participant
    for subject in table["participant_id"][is_theirs]:
        if (folder := root / f"sub-{label(subject[4:])}").exists():
            shutil.rmtree(folder)
    if is_theirs.any():
        write_tsv(table[~is_theirs], root / "participants.tsv", missing=MISSING)


def _subjects(study: Study, labels: Mapping[str, str], *, simulated: bool) -> pd.DataFrame:
    ids = sorted(labels, key=labels.__getitem__)
    table = pd.DataFrame({"participant_id": [f"sub-{labels[i]}" for i in ids], "pseudonym": ids})
    if simulated:
        return table
    # Only columns that are known to name nobody: never the notes, or a user's own.
    known = pd.DataFrame.from_dict(read_participants(study), orient="index")
    known = known.reindex(ids, columns=["cell", "age", "sex", "handedness"]).astype("str")
    known = known.mask(known == "").reset_index(drop=True)
    ages = pd.to_numeric(known["age"].str.replace(",", "."), errors="coerce")
    known["age"] = ages.where(ages < 150).clip(upper=OLDEST_AGE)  # a year of birth is no age
    if pilots := study.pilots:
        table["pilot"] = ["true" if each in pilots else "false" for each in ids]
    return table.join(known.dropna(axis="columns", how="all"))
