"""Records, which are journals and trial tables: whose they are, by their contents."""

import csv
import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from yoked.lab.journal import read_header
from yoked.study.storage.corrections import REPLACED_FOLDER
from yoked.support.errors import YokedError
from yoked.support.tsv import stored_rows, unguarded_cell

FORMER_ID_FILE = "former-id.json"
"""In the folder of a person whose ID a merge has changed."""
BEGAN_AS = "began_as"
"""In the header of a journal whose ID a merge has changed."""
_RECORD_NAME = re.compile(r"journal.*\.jsonl|trials-from-.*\.tsv", re.IGNORECASE)

_TABLE_HASHES: dict[bytes, str] = {}


class Owner(NamedTuple):
    """Who a file says that it is about."""

    participant: str
    session: int


def is_record(path: Path) -> bool:
    """Say whether a file is named like a journal or a stored table, or like a copy of one."""
    return bool(_RECORD_NAME.search(path.name)) and not path.name.startswith("._")


def is_journal(path: Path) -> bool:
    """Tell a journal from a table."""
    return ".jsonl" in path.name.lower()


def is_replaced(path: Path) -> bool:
    """Say whether a file is of an import that was set aside, whatever ID it bore then."""
    return any(up.name == REPLACED_FOLDER and up.parent.name[:4] == "ses-" for up in path.parents)


def records_in(folder: Path) -> list[Path]:
    """List the journals and tables in a folder, at any depth."""
    return sorted(path for path in folder.rglob("*") if is_record(path) and path.is_file())


def owners(path: Path, *, whole: bool = False) -> set[Owner]:
    """Return who a record is about, by its first trial or by all. Empty if it is unreadable."""
    found = set()
    with suppress(OSError, YokedError, ValueError, LookupError, csv.Error):
        if is_journal(path):
            header = read_header(path)
            return {Owner(header["participant"], header["session"])}
        rows = stored_rows(path)
        columns = next(rows, [])
        for row in rows:
            participant, session = (row[columns.index(name)] for name in Owner._fields)
            found.add(Owner(unguarded_cell(participant), int(session)))
            if not whole:
                break
    return found


def fingerprint(path: Path, first_id: str = "") -> str:
    """Return a hash that identifies a journal or table in every copy of a study.

    It stays the same as a journal grows. `first_id` is the ID under which the trials were first
    stored, so it also outlasts a change of ID.
    """
    content: object
    try:
        if is_journal(path):
            header = read_header(path)
            content = [header["at"], header["session"]]
        else:
            content = _table_hash(path)
    except (YokedError, ValueError, LookupError, csv.Error):
        content = hashlib.sha256(path.read_bytes()).hexdigest()
    return hashlib.sha256(json.dumps([first_id, content]).encode()).hexdigest()


def first_id(folder: Path, participant: str) -> str:
    """Return the ID under which the person in this folder was first stored."""
    try:
        return str(json.loads((folder / FORMER_ID_FILE).read_bytes())["participant"])
    except (OSError, ValueError, LookupError, TypeError):
        return participant


def fingerprints_in(folder: Path, participant: str) -> set[str]:
    """Return the fingerprints of a person's sessions, with those of imports that were replaced."""
    first = first_id(folder, participant)
    # An import that bore a wrong ID says nothing of who is who.
    return {
        fingerprint(path, first)
        for path in records_in(folder)
        if not is_replaced(path) or participant in {each.participant for each in owners(path)}
    }


def _table_hash(path: Path) -> str:
    """Hash all cells but the ID. A merge meets each table several times, so it is parsed once."""
    key = hashlib.sha256(path.read_bytes()).digest()
    if key not in _TABLE_HASHES:
        rows = list(stored_rows(path))
        place = rows[0].index("participant")
        cells = "\n".join("\t".join(row[:place] + row[place + 1 :]) for row in rows)
        _TABLE_HASHES[key] = hashlib.sha256(cells.encode()).hexdigest()
    return _TABLE_HASHES[key]
