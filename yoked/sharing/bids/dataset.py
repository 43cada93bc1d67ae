"""The files that describe a whole data set, its subjects and its columns."""

import json
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from yoked.core.order import FROM_COUNTS
from yoked.core.outcomes import blank_outcome
from yoked.core.responses.kind import Response
from yoked.core.task import Task
from yoked.study.enrolment.participants import read_participants
from yoked.study.folder import Study
from yoked.support.files import remove, write_text
from yoked.support.progress import console
from yoked.support.readers.cells import read_cells
from yoked.support.sidecars import DESCRIPTION_FILE, MISSING, SUBJECTS_FILE, label, read_subjects
from yoked.support.tsv import unguarded, write_tsv

BIDS_VERSION = "1.11.1"
OLDEST_AGE = 89
_SUBJECT_COLUMNS = {
    "pseudonym": {"Description": "The participant's ID in the study."},
    "pilot": {"Description": "Whether they took part before the study's plan was frozen."},
    "cell": {"Description": "Counterbalancing cell, counted from 0."},
    "age": {"Description": f"Age, with {OLDEST_AGE} standing for any greater.", "Units": "year"},
    "sex": {"Description": "As the participant reported it."},
    "handedness": {"Description": "As the participant reported it."},
}
_LEVELS = {
    "sex": {"female": ("f", "woman"), "male": ("m", "man"), "other": ("o", "diverse", "intersex")},
    "handedness": {"left": ("l",), "right": ("r",), "ambidextrous": ("a", "both", "mixed")},
}
"""The levels that BIDS recommends, and their other spellings."""
TRIAL_COLUMNS = {
    "source": "'human', or the model that answered in a simulated session.",
    "instance": "0 for people; a network's number or a repeat for models.",
    "participant": "The participant's ID in the study.",
    "session": "Number of the session.",
    "trial": "Number of the trial in its session, practice included.",
    "block": "Number of the block; 0 before the main phase.",
    "answer": "The right answer.",
    "choice": "The answer given; n/a for none.",
    "phase": "practice, staircase or main.",
    "excluded": "Why the trial does not count, where it does not. Typed reasons are not given.",
    "onset_s": "Onset of the event that EEG locks to, in seconds on the clock of its run.",
    "run": "1, and one more each time that the session was resumed.",
    "dropped_frames": "Screen refreshes that were missed during the trial.",
    "stimulus_seed": "Seed from which the stimulus can be drawn again.",
    FROM_COUNTS: "1 where the trial was made from a count, so that its number means nothing.",
    "repeat_of": "The earlier trial whose stimulus this one repeats.",
}


def subject_labels(participants: Iterable[str]) -> dict[str, str]:
    """Give each ID a label of its own, which is the ID itself wherever it can be."""
    labels: dict[str, str] = {}
    taken, numbers = set(), count(1)
    for participant in sorted(participants, key=lambda each: (label(each) != each, each)):
        candidate = label(participant)
        while candidate.casefold() in taken:
            candidate = f"{label(participant)}x{next(numbers)}"
        taken.add(candidate.casefold())
        labels[participant] = candidate
    return labels


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    """Write a sidecar."""
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def column_descriptions(task: Task, columns: pd.Index) -> dict[str, Any]:
    """Describe the columns that BIDS itself does not."""
    known = TRIAL_COLUMNS | {
        axis.column: axis.label for axis in (task.prior, task.psychometric) if axis
    }
    known |= {
        name: f"{name}, an outcome of the trial's responses; n/a where there was no response."
        for name in blank_outcome(task)
    }
    origin = f"the {task.name} task defines it" if task.has_display else "the imported table had it"
    described: dict[str, dict[str, Any]] = {
        name: {"Description": known.get(name, f"{name}, as {origin}.")}
        for name in columns.difference(["onset", "duration", "response_time"], sort=False)
    }
    further = {name: {"Units": r.unit} for name, r in task.column_ranges.items() if r.unit}
    for name, kind in task.all_responses.items():
        further[name] = _response_description(task, name, kind)
        further[task.time_columns[name]] = {
            "Description": f"Time of the response {name}, from the opening of its window.",
            "Units": "s",
        }
    return {name: about | further.get(name, {}) for name, about in described.items()}


def _response_description(task: Task, name: str, kind: Response) -> dict[str, Any]:
    if kind.limits is None:
        withheld = task.withheld if name == "choice" else None
        meanings = {
            x: "No key was pressed." if x == withheld else f"Answered {x}." for x in kind.examples
        }
        return {"Description": TRIAL_COLUMNS["choice"], "Levels": meanings}
    target = f" Its target is {kind.target}." if kind.target else ""
    about = {
        "Description": f"The response given, {kind.limits}; n/a for none.{target}",
        "Minimum": kind.limits.low,
        "Maximum": kind.limits.high,
    }
    return about | ({"Units": kind.limits.unit} if kind.limits.unit else {})


def describe(root: Path, study: Study, labels: Mapping[str, str], *, simulated: bool) -> None:
    """Write the description, the README and the table of participants."""
    # Not the study's own name, which is a folder's name or free text.
    name = f"The {study.task.name} task" + (" (simulated participants)" if simulated else "")
    description = {
        "Name": name,
        "BIDSVersion": BIDS_VERSION,
        "DatasetType": "derivative" if simulated else "raw",
        "GeneratedBy": [{"Name": "yoked", "Version": version("yoked")}],
    }
    write_json(root / DESCRIPTION_FILE, description)
    who = "Every participant here is simulated; no person took part." if simulated else ""
    write_text(
        root / "README",
        f"{name}\n\nTrials of the {study.task.name} task, exported by yoked. {who}\n"
        "Each _beh.tsv holds a session's trials, practice included. Recordings, where there are "
        "any, hold the samples that the study was given, which yoked has not filtered or cleaned. "
        "Each unbroken stretch is a run. Dates and notes are left out.\n",
    )
    table = _subjects(study, labels, simulated=simulated)
    write_tsv(table, root / SUBJECTS_FILE, missing=MISSING)
    write_json(root / "participants.json", {c: _SUBJECT_COLUMNS[c] for c in table.columns[1:]})


def remove_subject(root: Path, participant: str) -> None:
    """Take one person out of one of our exports, even if a spreadsheet has saved its table."""
    # A spreadsheet turns the ID 007 into 7, so each subject's own trials say whose they are.
    owners = {folder.name: _owner(folder) for folder in root.glob("sub-*/")}
    table = read_subjects(root)
    if {"participant_id", "pseudonym"} <= set(table):
        for subject, pseudonym in table[["participant_id", "pseudonym"]].to_numpy():
            owners[subject] = owners.get(subject) or pseudonym
    theirs = [subject for subject, owner in owners.items() if owner == participant]
    if "participant_id" in table and (is_theirs := table["participant_id"].isin(theirs)).any():
        write_tsv(table[~is_theirs], root / SUBJECTS_FILE)
    for subject in theirs:
        remove(root / f"sub-{label(subject[4:])}")


def _owner(subject: Path) -> str | None:
    for path in subject.glob("ses-*/beh/sub-*_beh.tsv"):
        cells = unguarded(read_cells(path, expected=TRIAL_COLUMNS, allow_empty=True))
        if "participant" in cells and len(cells):
            return str(cells["participant"].iloc[0])
    return None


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
    for name in _LEVELS:
        known[name] = _as_levels(known[name], name)
    if pilots := study.pilots:
        table["pilot"] = ["true" if each in pilots else "false" for each in ids]
    return table.join(known.dropna(axis="columns", how="all"))


def _as_levels(typed: pd.Series, name: str) -> pd.Series:
    """Keep the usual answers only, since anything else is free text."""
    spellings = {
        word: level for level, others in _LEVELS[name].items() for word in (level, *others)
    }
    words = typed.str.lower().str.replace(r"[- ]hand(ed)?$", "", regex=True)
    levels = words.map(spellings)
    if n_other := (levels.isna() & words.notna() & ~words.isin([MISSING, "na"])).sum():
        console.print(
            f"For {n_other} of {len(typed)} participants, {name} is exported as n/a. To export "
            f"it, write {' or '.join(_LEVELS[name])} in the study's participants.tsv."
        )
    return levels
