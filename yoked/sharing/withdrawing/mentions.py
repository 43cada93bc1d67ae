"""Finding the user's own files that mention a participant, however they were saved."""

import mmap
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from xml.sax.saxutils import escape

from yoked.study.enrolment.participants import PARTICIPANTS_FILE
from yoked.study.enrolment.withdrawn import WITHDRAWALS_FILE, WITHDRAWN_FILE
from yoked.study.folder import StudyFolder
from yoked.study.storage.strays import strays
from yoked.support.readers.limits import MAX_MB

_PACKED_TEXT = (".xlsx", ".xlsm", ".ods", ".docx", ".odt", ".zip")
_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".ods")
_UNSEARCHABLE = (".gz", ".tgz", ".bz2", ".xz", ".7z", ".rar", ".mat", ".parquet", ".rds", ".sav")
# participants.json explains the columns, with an ID as its example.
_NOT_SEARCHED = (
    "data",
    "simulated",
    ".git",
    ".locks",
    "participants.json",
    WITHDRAWALS_FILE,
    WITHDRAWN_FILE,
)


def mentions(study: StudyFolder, participant: str, spellings: Iterable[str]) -> Iterator[Path]:
    """Yield the files of a study that hold the ID as a word, and its git history if it has one.

    Tables are searched for the other `spellings` too. Other people's own files are not searched.
    """
    root, word = study.root, _as_word([participant])
    in_tables = _as_word({participant, *spellings})
    paths = [path for path in root.iterdir() if path.name not in _NOT_SEARCHED]
    paths += [stray.path for stray in strays(study)]
    for path in {inner for top in paths for inner in [top, *top.rglob("*")]}:
        if path.is_file():
            name = os.fsencode(path.relative_to(root))
            is_table = path.suffix.lower() in _TABLES and path != root / PARTICIPANTS_FILE
            if word.search(name) or _holds(path, in_tables if is_table else word):
                yield path
    yield from root.glob(".git")


def _as_word(ids: Iterable[str]) -> re.Pattern[bytes]:
    """Match the ID in every encoding that a table is imported from."""
    forms = set()
    for each in ids:
        forms |= {unicodedata.normalize(form, each) for form in ("NFC", "NFD")}
        forms |= {escape(each), each.replace('"', '""')}
    patterns = set()
    for text in forms:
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
                texts = (part.filename.encode() + b" " + archive.read(part) for part in parts)
                return is_too_large or any(map(word.search, texts))
        if path.suffix.lower() in _UNSEARCHABLE:
            return True
        if not path.stat().st_size:
            return False
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            return bool(word.search(text))
    except (OSError, RuntimeError, zipfile.BadZipFile, zlib.error):
        return True
