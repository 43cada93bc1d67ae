"""The labels of a BIDS data set, and the files in which it describes itself and its data."""

import json
import re
import unicodedata
from pathlib import Path
from typing import Any

import pandas as pd

from yoked.support.errors import YokedError
from yoked.support.files import read_text
from yoked.support.readers.cells import read_cells
from yoked.support.tsv import unguarded

DESCRIPTION_FILE = "dataset_description.json"
SUBJECTS_FILE = "participants.tsv"
MISSING = "n/a"
_DEEPEST = 4  # the data set, a subject, a session and a kind of data
_MAX_MB = 10


def entities(path: Path) -> dict[str, str]:
    """Return the labels in a file's name.

    >>> entities(Path("sub-01_task-tones_events.tsv"))
    {'sub': '01', 'task': 'tones'}
    """
    pairs = (part.partition("-") for part in path.name.split("_")[:-1])
    return {key: label for key, _, label in pairs}


def sidecars_of(path: Path, ending: str) -> list[Path]:
    """Return the files with an ending such as ``eeg.json`` that apply to a file, nearest last.

    One applies if it lies beside the file or above it in the data set, and has no label that the
    file lacks.
    """
    folders, labels = path.absolute().parents[:_DEEPEST], entities(path).items()
    n_above = next((n for n, each in enumerate(folders) if (each / DESCRIPTION_FILE).exists()), 0)
    return [
        file
        for folder in reversed(folders[: n_above + 1])
        for file in sorted(folder.glob(f"*{ending}"), key=lambda file: len(file.name))
        if file.name.split("_")[-1] == ending and entities(file).items() <= labels
    ]


def described(path: Path) -> dict[str, Any]:
    """Return what the JSON sidecars say of a file. A nearer one overrules those above it."""
    fields: dict[str, Any] = {}
    for file in sidecars_of(path, f"{path.stem.split('_')[-1]}.json"):
        try:
            fields |= json.loads(read_text(file, max_mb=_MAX_MB)).items()
        except (ValueError, AttributeError, RecursionError) as error:
            raise YokedError(f"{file} is not a JSON object ({error}). Correct it.") from error
    return fields


def label(text: str) -> str:
    """Keep only the letters and digits that a BIDS label may hold.

    >>> label("three_tones"), label("Zoë")
    ('threetones', 'Zoe')
    """
    return re.sub(r"[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", text)) or "x"


def is_made_by_yoked(root: Path) -> bool:
    """Say whether a folder is one of our exports."""
    try:
        description = json.loads(read_text(root / DESCRIPTION_FILE, max_mb=1))
        return description["GeneratedBy"][0]["Name"] == "yoked"
    except (ValueError, LookupError, TypeError, RecursionError):
        return False


def read_subjects(root: Path) -> pd.DataFrame:
    """Return the cells of a data set's table of participants, or none if it has no such table."""
    if not (root / SUBJECTS_FILE).exists():
        return pd.DataFrame()
    expected = ["participant_id", "pseudonym", "pilot"]
    return unguarded(read_cells(root / SUBJECTS_FILE, expected=expected, allow_empty=True))
