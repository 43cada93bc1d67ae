"""Reading text, and writing files so that a crash leaves the old version or the new."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from charset_normalizer import from_path

from yoked.core.errors import YokedError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{secrets.token_hex(4)}.partial{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def read_text(path: Path, *, max_mb: int) -> str:
    """Read a user's text file, saved as UTF-8, UTF-16 or Windows-1252."""
    if not path.is_file():
        raise YokedError(f"There is no file {path}.")
    if path.stat().st_size > max_mb * 1e6:
        raise YokedError(f"{path} is larger than the limit of {max_mb} MB.")
    decoded = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=0.5).best()
    if decoded is None:
        raise YokedError(f"{path} is damaged, or is not text. Save it again as UTF-8.")
    return str(decoded)
