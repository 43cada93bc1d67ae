"""Finding the user's own files that mention a participant, however they were saved."""

import mmap
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from xml.sax.saxutils import escape

from yoked.study.importing.rows import MAX_MB

_PACKED_TEXT = (".xlsx", ".xlsm", ".ods", ".docx", ".odt")


def mentions(root: Path, participant: str) -> Iterator[Path]:
    """Yield the files of a study that hold the ID as a word, and its git history if it has one."""
    word = _as_word(participant)
    for path in sorted(root.rglob("*")):
        top, *_ = path.relative_to(root).parts
        if top == ".git":
            yield from [path] * (path.parent == root)
        elif top not in ("data", "simulated") and path.is_file():
            name = os.fsencode(path.relative_to(root))
            if word.search(name) or _holds(path, word):
                yield path


def _as_word(participant: str) -> re.Pattern[bytes]:
    """Match the ID in every encoding that a table is imported from."""
    forms = {unicodedata.normalize(form, participant) for form in ("NFC", "NFD")}
    patterns = set()
    for text in forms | {escape(participant), participant.replace('"', '""')}:
        for encoding, pad in (("utf-8", b""), ("cp1252", b""), ("utf-16-le", b"\0")):
            with suppress(UnicodeEncodeError):
                own = re.escape(text.encode(encoding))
                # Looking back only after the ID lets the search skip quickly to it.
                patterns.add(rb"%b(?<![A-Za-z0-9.]%b%b)(?![A-Za-z0-9])" % (own, pad, own))
    return re.compile(b"|".join(sorted(patterns)))


def _holds(path: Path, word: re.Pattern[bytes]) -> bool:
    """A file that cannot be searched may hold the ID."""
    try:
        if path.suffix.lower() in _PACKED_TEXT and zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                parts = archive.infolist()
                is_too_large = sum(part.file_size for part in parts) > MAX_MB * 1e6
                return is_too_large or any(word.search(archive.read(part)) for part in parts)
        if not path.stat().st_size:
            return False
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            return bool(word.search(text))
    except (OSError, RuntimeError, zipfile.BadZipFile, zlib.error):
        return True
