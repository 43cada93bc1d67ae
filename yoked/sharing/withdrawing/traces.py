"""Taking a person out of a study's settings, exports and scratch.

A file that cannot be read is left as it is, and is then found by the search for their ID.
"""

import re
from contextlib import suppress

from tomlkit.exceptions import TOMLKitError

from yoked.core.table_task import Table
from yoked.sharing.bids.dataset import remove_subject
from yoked.study.folder import SETTINGS_FILE, StudyFolder
from yoked.study.importing.recipe import RECIPES_FILE
from yoked.support.editing import editing, table_in
from yoked.support.errors import YokedError
from yoked.support.files import remove
from yoked.support.progress import console
from yoked.support.settings import read_toml
from yoked.support.sidecars import DESCRIPTION_FILE, is_made_by_yoked

PERSONAL_TABLES = (("exclusions", "participants"), ("eeg", "overrides"))
"""The tables of ``study.toml`` whose keys are IDs, or an ID and a session."""


def remove_scratch(study: StudyFolder) -> None:
    """Delete what killed commands left. In other people's folders, a command may be at work."""
    data = study.data_folder(simulated=False)
    for scratch in list(study.root.rglob(".*.partial*")):
        if scratch.parent == data or not scratch.is_relative_to(data):
            remove(scratch)


def remove_derived(study: StudyFolder, participant: str) -> None:
    """Delete the person's part of exports within the study, and the output of replications.

    In a study of a table, virtual participants hold copies of people's trials, so they go too.
    """
    is_copied = _simulates_on_people(study)
    if is_copied and (simulated := study.data_folder(simulated=True)).exists():
        remove(simulated)
        console.print("The virtual participants were deleted too, as they had people's trials.")
    for description in sorted(study.root.rglob(DESCRIPTION_FILE), reverse=True):
        with suppress(YokedError):
            if is_made_by_yoked(description.parent):
                remove_subject(description.parent, participant)
                if is_copied:
                    remove(description.parent / "derivatives" / "simulated")
    for claims in list(study.root.rglob("claims.tsv")):
        if (claims.parent / "report.html").exists():
            for name in ("figures", "report.html", "claims.tsv"):
                remove(claims.parent / name)


def _simulates_on_people(study: StudyFolder) -> bool:
    with suppress(YokedError):
        return str(read_toml(study.root / SETTINGS_FILE).get("task")).lower() == Table.name
    return False


def remove_from_settings(study: StudyFolder, participant: str) -> None:
    """Delete the person's exclusion and EEG overrides."""
    with suppress(YokedError, TOMLKitError), editing(study.root / SETTINGS_FILE) as document:
        for names in PERSONAL_TABLES:
            table = table_in(document, *names)
            for key in [key for key in table if is_about(key, participant)]:
                del table[key]


def remove_from_recipes(study: StudyFolder, participant: str) -> None:
    """Forget import options that name the person. A bare number may be a key's code, so stays."""
    if not re.search(r"\d", participant) or re.fullmatch(r"[1-9][0-9]*|0", participant):
        return
    word = re.compile(rf"(?<![^\W_]){re.escape(participant)}(?![^\W_])")
    with suppress(YokedError, TOMLKitError), editing(study.root / RECIPES_FILE) as document:
        for name in document:
            for table in (table_in(document, name, option) for option in ("where", "values")):
                for key in [key for key in table if word.search(f"{key} {table[key]}")]:
                    del table[key]


def is_about(key: str, participant: str) -> bool:
    """Say whether a key of one of the `PERSONAL_TABLES` is this person's."""
    return bool(re.fullmatch(rf"{re.escape(participant)}(/\d+)?", key))
