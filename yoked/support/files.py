"""Reading text, and writing files so that a crash leaves the old version or the new."""

import os
import re
import secrets
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

import chardet

from yoked.support.errors import YokedError
from yoked.support.names import shown

T = TypeVar("T")

LOCK_WAIT_S = 5.0 if sys.platform == "win32" else 0.0
"""Only on Windows does a program that has a file open keep others from it."""
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_MAX_REWRITTEN_MB = 10
# In Shift JIS or GBK, a letter's second byte can read as a space, which cells are stripped of.
_ENDS_IN_HALF_A_LETTER = re.compile(r'[^\0-\x7f]\xa0 *([\t\r\n,;|"]|$)')


def patiently(action: Callable[..., T], *arguments: Any) -> T:
    """Open, rename or delete something, waiting out a virus scanner's or sync client's lock."""
    deadline = time.monotonic() + LOCK_WAIT_S
    while True:
        try:
            return action(*arguments)
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.02)


def sync(file: IO[bytes]) -> None:
    """Return once what was written would survive a power cut."""
    file.flush()
    os.fsync(file.fileno())
    if sys.platform == "darwin":  # where that leaves it in the drive's own cache
        import fcntl

        with suppress(OSError):  # network disks do not offer this
            fcntl.fcntl(file, fcntl.F_FULLFSYNC)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = _scratch(path, path.suffix)
    try:
        yield scratch
        with patiently(scratch.open, "rb+") as written:
            os.fsync(written.fileno())
        patiently(scratch.replace, path)
    except OSError as error:
        # A full disk names no file, and the scratch file's name would mean nothing to a user.
        if error.errno and (
            not error.filename or str(scratch) in (error.filename, error.filename2)
        ):
            error.filename, error.filename2 = str(path), None
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder beside `path`, which takes its place once the block has succeeded.

    A crash leaves the old folder, the new one or none, and never a mixture.
    """
    new, old = _scratch(path), _scratch(path)
    try:
        new.mkdir(parents=True)
        yield new
        if path.exists():
            patiently(path.rename, old)
        patiently(new.rename, path)
    finally:
        for scratch in (new, old):
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a hidden folder in `parent`, for files that will be moved to their places."""
    # On Windows, what is made in a TemporaryDirectory stays unreadable to colleagues.
    (path := _scratch(parent / "folder")).mkdir(parents=True)
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


def remove(path: Path) -> None:
    """Delete a file, a link or a whole folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        patiently(shutil.rmtree, path)
    else:
        patiently(partial(path.unlink, missing_ok=True))


def copy_file(source: Path, target: Path) -> None:
    """Copy a file atomically, with its date, so that the two can be compared without reading."""
    with replacing(target) as scratch:
        shutil.copyfile(source, scratch)
        os.utime(scratch, ns=(source.stat().st_atime_ns, source.stat().st_mtime_ns))


def write_bytes(path: Path, content: bytes) -> None:
    """Write a file atomically."""
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    write_bytes(path, text.encode())


def rewrite_text(path: Path, text: str) -> None:
    """Save changes to a user's text file, as UTF-8 unless its encoding had to be assumed.

    Then it is kept, so that letters which were misread go back as the bytes that they were.
    """
    if not (before := assumed_text(path)):
        write_text(path, text)
        return
    has_new_letters = not "".join(set(text) - set(before)).isascii()
    if has_new_letters or _ENDS_IN_HALF_A_LETTER.search(before):
        raise YokedError(
            f"{path} is not UTF-8, so changing it could garble its letters. Save it as UTF-8 or, "
            "in Excel, as Unicode Text under the same name, and try again."
        )
    write_bytes(path, text.encode("cp1252"))


def assumed_text(path: Path) -> str:
    """Return a file's text if its letters rest on an assumed encoding, and else nothing."""
    if not path.is_file():
        return ""
    text, is_assumed = decoded(path, max_mb=_MAX_REWRITTEN_MB)
    return text if is_assumed else ""


def read_text(path: Path, *, max_mb: int) -> str:
    """Read a user's text file, saved as UTF-8, UTF-16 or Windows-1252."""
    return decoded(path, max_mb=max_mb)[0]


def decoded(path: Path, *, max_mb: int, encoding: str | None = None) -> tuple[str, bool]:
    """Return a file's text, and whether Windows-1252 had to be assumed for want of an `encoding`.

    Unicode shows itself, so `encoding` holds only for other files, and one name serves a mixture.
    """
    if not path.is_file():
        raise YokedError(f"There is no file {path}.")
    if path.stat().st_size > max_mb * 1e6:
        raise YokedError(f"{path} is larger than the limit of {max_mb} MB.")
    content = path.read_bytes()
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    name = found["encoding"] or "utf-8"
    is_unicode = bool(found["encoding"]) and name.lower().startswith("utf")
    name = name if is_unicode else encoding or name
    try:
        text = content.decode(name)
    except LookupError as error:
        raise YokedError(
            f"Unknown encoding '{shown(name)}'. Give one such as windows-1252 or cp932."
        ) from error
    except UnicodeError as error:
        raise YokedError(
            f"{path} is damaged, or is not text in {shown(name)}. Save it again as UTF-8 or, to "
            "import trials, name its encoding, as in --encoding cp932."
        ) from error
    return text, not (is_unicode or encoding or text.isascii())


def _scratch(path: Path, suffix: str = "") -> Path:
    return path.with_name(f".{secrets.token_hex(4)}.partial{suffix}")
