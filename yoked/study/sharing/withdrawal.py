"""``yoked withdraw``: removing one person's data, and all that was derived from it."""

import re
import unicodedata
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import tomlkit

from yoked.core.files import remove, write_text
from yoked.core.names import column_key, unknown_name
from yoked.core.settings import settings_text
from yoked.core.tsv import read_tsv, write_tsv
from yoked.study.folder import SETTINGS_FILE, Study, participant_folder_name
from yoked.study.freshness import results_locked
from yoked.study.lab.participants import COLUMNS, PARTICIPANTS_FILE, claimed, read_participants
from yoked.study.sharing.bids.dataset import is_made_by_yoked, remove_subject
from yoked.study.sharing.mentions import mentions
from yoked.study.withdrawn import WITHDRAWALS_FILE

_LEAVING = re.compile(r"\.withdrawn-(\d+)-sub-(.*)")
"""A person's folder on its way out, numbered as their entry in the log will be."""


def require_participant(study: Study, participant: str) -> str:
    """Return the ID as the study spells its accents. Raise unless it has data or a record of it."""
    # By the folders' own names: where a disk ignores case, 'na' would find the data of 'NA'.
    folders = study.data_folder(simulated=False).glob("sub-*/")
    known = {*read_participants(study), *(unquote(f.name[4:]) for f in folders), *_leaving(study)}
    for spelling in (participant, unicodedata.normalize("NFC", participant)):
        if spelling in known:
            return spelling
    raise unknown_name("participant", participant, sorted(known))


def withdraw(study: Study, participant: str) -> list[Path]:
    """Delete a person's data for good, with every result, and log only the date.

    All of ``results`` goes, since group figures and cached jobs rest on that person too. If it is
    interrupted, run it again.

    Returns
    -------
    Files in the study that yoked did not write but which mention the ID, such as the table that
    was imported. They may hold other people's data, so they are left to the user.
    """
    participant = require_participant(study, participant)
    with results_locked(study), claimed(study, participant), study.locked():
        require_participant(study, participant)  # another process may have been quicker
        _remove_derived(study, participant)
        number, folder = _leaving(study).get(participant) or _set_apart(study, participant)
        _remove_from_settings(study, participant)
        _remove_row(study, participant)
        _log(study, number)
        for simulated in (False, True):  # rehearsals, and imports since an interruption
            own = study.participant_folder(participant, simulated=simulated)
            if _exists_as_spelled(own):
                _remove_for_good(own)
        _remove_for_good(folder)
    remove(study.root / ".locks" / participant_folder_name(participant.casefold()))
    return list(mentions(study.root, participant))


def _exists_as_spelled(folder: Path) -> bool:
    return any(each.name == folder.name for each in folder.parent.glob("*/"))


def _leaving(study: Study) -> dict[str, tuple[int, Path]]:
    """Return the number and folder of each withdrawal that was interrupted."""
    folders = study.data_folder(simulated=False).glob("*/")
    return {unquote(m[2]): (int(m[1]), f) for f in folders if (m := _LEAVING.fullmatch(f.name))}


def _set_apart(study: Study, participant: str) -> tuple[int, Path]:
    """Take the whole folder out of the data in one step, so that nobody analyses half of it."""
    number = 1 + max([study.n_withdrawn, *(n for n, _ in _leaving(study).values())])
    own = study.participant_folder(participant, simulated=False)
    apart = own.with_name(f".withdrawn-{number}-{own.name}")
    if _exists_as_spelled(own):
        own.rename(apart)
    else:
        apart.mkdir(parents=True)
    return number, apart


def _log(study: Study, number: int) -> None:
    log = study.root / WITHDRAWALS_FILE
    dates = [*read_tsv(log)["date"]] if log.exists() else []
    dates += [date.today().isoformat()] * (number - len(dates))
    write_tsv(pd.DataFrame({"date": dates}), log)


def _remove_derived(study: Study, participant: str) -> None:
    _remove_for_good(study.results)
    for scratch in list(study.root.rglob(".*.partial*")):
        if not scratch.is_relative_to(study.data_folder(simulated=False)):
            remove(scratch)
    for description in list(study.root.rglob("dataset_description.json")):
        if is_made_by_yoked(description.parent):
            remove_subject(description.parent, participant)
    # Replications may have been run on this study.
    for claims in list(study.root.rglob("claims.tsv")):
        if (claims.parent / "report.html").exists():
            for name in ("figures", "report.html", "claims.tsv"):
                remove(claims.parent / name)


def _remove_from_settings(study: Study, participant: str) -> None:
    path = study.root / SETTINGS_FILE
    document = tomlkit.parse(before := settings_text(path))
    _table(document, "exclusions", "participants").pop(participant, None)
    overrides = _table(document, "eeg", "overrides")
    for key in list(overrides):
        if re.fullmatch(rf"{re.escape(participant)}(/\d+)?", key):
            del overrides[key]
    if (after := tomlkit.dumps(document)) != before:
        write_text(path, after)


def _table(table: Mapping[str, Any], *names: str) -> Any:
    for name in names:
        table = next((table[key] for key in table if column_key(key) == name), {})
    return table


def _remove_row(study: Study, participant: str) -> None:
    rows = read_participants(study)
    if (own := rows.pop(participant, None)) is not None:
        table = pd.DataFrame(rows.values(), columns=list(dict.fromkeys([*own, *COLUMNS])))
        write_tsv(table, study.root / PARTICIPANTS_FILE)


def _remove_for_good(folder: Path) -> None:
    """Where the folder is a link to another disk, what it leads to goes as well."""
    remove(folder.resolve())
    remove(folder)
