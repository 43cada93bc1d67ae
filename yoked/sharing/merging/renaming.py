"""A journal or a table under another ID. Nothing else in it changes."""

import csv
import io
import json
from pathlib import Path

from yoked.study.storage.records import BEGAN_AS, is_journal
from yoked.support.tsv import stored_rows


def renamed(path: Path, old: str, new: str) -> bytes:
    """Return a record's content with one ID in the place of another."""
    if old == new:
        return path.read_bytes()
    return _journal(path, old, new) if is_journal(path) else _table(path, old, new)


def _journal(path: Path, old: str, new: str) -> bytes:
    first, _, rest = path.read_bytes().partition(b"\n")
    header = json.loads(first) | {"participant": new}
    # The session's trials were drawn from the ID that it began under.
    if header.setdefault(BEGAN_AS, old) == new:
        del header[BEGAN_AS]
    before, after = (f'"participant":{json.dumps(each)}'.encode() for each in (old, new))
    return json.dumps(header, separators=(",", ":")).encode() + b"\n" + rest.replace(before, after)


def _table(path: Path, old: str, new: str) -> bytes:
    columns, *rows = stored_rows(path)
    place = columns.index("participant")
    for row in rows:
        if row[place] in (old, f"'{old}"):
            row[place] = new
    out = io.StringIO()
    line_end = "\r\n" if b"\r" in path.read_bytes() else "\n"
    csv.writer(out, delimiter="\t", lineterminator=line_end).writerows([columns, *rows])
    return out.getvalue().encode()
