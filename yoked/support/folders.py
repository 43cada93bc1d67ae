"""What a folder holds, without the files that systems and programs leave in it unasked."""

import re
from collections.abc import Iterator
from pathlib import Path

LEFT_BY_FILE_BROWSERS = {".ds_store", "._.ds_store", "thumbs.db", "desktop.ini", ".directory"}
"""In lower case. These alone are safe to delete."""
_LEFT_BY_OTHER_PROGRAMS = re.compile(
    r"\._.*|ehthumbs\.db|Icon\r|\.localized|@eaDir|\.git(keep|ignore|attributes)|\.dropbox.*"
    r"|\.stfolder|~\$.*|\.~lock\..*|\.nfs\w+|\..*\.partial.*",
    re.IGNORECASE,
)


def entries(folder: Path) -> list[Path]:
    """List what a folder holds, but for scratch and an operating system's own files."""
    paths = folder.iterdir() if folder.is_dir() else []
    return sorted(path for path in paths if not _is_clutter(path.name))


def files_in(path: Path) -> Iterator[Path]:
    """Yield a file, or a folder's files at any depth. Links to folders are followed at the top."""
    if not path.is_dir():
        yield path
    for each in entries(path):
        yield from [each] if each.is_symlink() else files_in(each)


def _is_clutter(name: str) -> bool:
    return name.lower() in LEFT_BY_FILE_BROWSERS or bool(_LEFT_BY_OTHER_PROGRAMS.fullmatch(name))
