"""``yoked withdraw``: removing one person's data, and all that was derived from it."""

import mmap
import re
import shutil
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import pandas as pd
import tomlkit

from yoked.core.files import read_text, write_text
from yoked.core.names import unknown_name
from yoked.core.tsv import read_tsv, write_tsv
from yoked.study.folder import SETTINGS_FILE, WITHDRAWALS_FILE, Study, participant_folder_name
from yoked.study.lab.participants import COLUMNS, PARTICIPANTS_FILE, claimed, read_participants
from yoked.study.sharing.bids.dataset import is_made_by_yoked, remove_subject


def require_participant(study: Study, participant: str) -> None:
    """Raise unless the study has data or a record of this person."""
    folders = study.session_folders(simulated=False)
    known = dict.fromkeys([*read_participants(study), *(each.participant for each in folders)])
    if participant not in known and not _own_folder(study, participant).exists():
        raise unknown_name("participant", participant, known)


def withdraw(study: Study, participant: str) -> list[Path]:
    """Delete a person's data for good, with every result, and log only the date.

    All of ``results`` goes, since group figures and cached jobs rest on that person too. If it is
    interrupted, run it again.

    Returns
    -------
    Files in the study that yoked did not write but which mention the ID, such as the table that
    was imported. They may hold other people's data, so they are left to the user.
    """
    require_participant(study, participant)
    with claimed(study, participant), study.locked():
        _remove_derived(study, participant)
        _remove_from_settings(study, participant)
        _remove_row(study, participant)
        _remove(_own_folder(study, participant))
        log = study.root / WITHDRAWALS_FILE
        dates = [*(read_tsv(log)["date"] if log.exists() else []), date.today().isoformat()]
        write_tsv(pd.DataFrame({"date": dates}), log)
    (study.root / ".locks" / participant_folder_name(participant.casefold())).unlink(
        missing_ok=True
    )
    return list(_mentions(study.root, participant))


def _own_folder(study: Study, participant: str) -> Path:
    return study.participant_folder(participant, simulated=False)


def _remove_derived(study: Study, participant: str) -> None:
    _remove(study.results)
    for description in list(study.root.rglob("dataset_description.json")):
        if is_made_by_yoked(description.parent):
            remove_subject(description.parent, participant)
    # Replications may have been run on this study, and a write may have been interrupted.
    for claims in list(study.root.rglob("claims.tsv")):
        if (claims.parent / "report.html").exists():
            for name in ("figures", "report.html", "claims.tsv"):
                _remove(claims.parent / name)
    for scratch in list(study.root.rglob(".*.partial*")):
        if not scratch.is_relative_to(study.data_folder(simulated=False)):
            _remove(scratch)


def _remove_from_settings(study: Study, participant: str) -> None:
    path = study.root / SETTINGS_FILE
    document = tomlkit.parse(before := read_text(path, max_mb=1))
    for table, name in (("exclusions", "participants"), ("eeg", "overrides")):
        entries = document.get(table, {}).get(name, {})
        for key in list(entries):
            if re.fullmatch(rf"{re.escape(participant)}(/\d+)?", key):
                del entries[key]
    if (after := tomlkit.dumps(document)) != before:
        write_text(path, after)


def _remove_row(study: Study, participant: str) -> None:
    rows = read_participants(study)
    if participant in rows:
        table = pd.DataFrame(
            rows.values(), columns=[*{**rows[participant], **dict.fromkeys(COLUMNS)}]
        )
        write_tsv(table[table["participant"] != participant], study.root / PARTICIPANTS_FILE)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path.resolve())
    path.unlink(missing_ok=True)


def _mentions(root: Path, participant: str) -> Iterator[Path]:
    word = re.compile(rb"(?<![A-Za-z0-9.])" + re.escape(participant.encode()) + rb"(?![A-Za-z0-9])")
    for path in sorted(root.rglob("*")):
        top, *_ = path.relative_to(root).parts
        if top == ".git":
            yield from [path] * (path.parent == root)
        elif top not in ("data", "simulated") and path.is_file() and path.stat().st_size:
            with (
                path.open("rb") as file,
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text,
            ):
                if word.search(text) or word.search(path.name.encode()):
                    yield path
