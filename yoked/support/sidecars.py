"""The files in which a BIDS data set describes a table or a recording."""

import json
from pathlib import Path
from typing import Any

from yoked.support.errors import YokedError
from yoked.support.files import read_text

DESCRIPTION_FILE = "dataset_description.json"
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
