"""A journal or a table under another ID. Nothing else in it changes."""

import csv
import io
import json
from pathlib import Path

from yoked.study.storage.records import BEGAN_AS, is_journal


def renamed(path: Path, old: str, new: str) -> bytes:
    """Return a record's content with one ID in the place of another."""
    content = path.read_bytes()
    if old == new:
        return content
    return _journal(content, old, new) if is_journal(path) else _table(content, old, new)


def _journal(content: bytes, old: str, new: str) -> bytes:
    first, _, rest = content.partition(b"\n")
    header = json.loads(first) | {"participant": new}
    # The session's trials were drawn from the ID that it began under.
    if header.setdefault(BEGAN_AS, old) == new:
        del header[BEGAN_AS]
    before, after = (f'"participant":{json.dumps(each)}'.encode() for each in (old, new))
    return json.dumps(header, separators=(",", ":")).encode() + b"\n" + rest.replace(before, after)


def _table(content: bytes, old: str, new: str) -> bytes:
    text = content.decode("utf-8-sig")
    columns, *rows = filter(None, csv.reader(io.StringIO(text, newline=""), delimiter="\t"))
    place = columns.index("participant")
    for row in rows:
        if row[place] in (old, f"'{old}"):
            row[place] = new
    out = io.StringIO()
    line_end = "\r\n" if "\r" in text else "\n"
    csv.writer(out, delimiter="\t", lineterminator=line_end).writerows([columns, *rows])
    return out.getvalue().encode()
