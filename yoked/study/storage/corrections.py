"""Replacing an imported session's files, so that a crash leaves all the old ones or all the new.

The old files are copied to ``replaced/K``, which appears at once, with the new ones in its ``new``.
From then on ``new`` is what the session holds, until its files have taken their places.
"""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from yoked.study.folder import DESIGN_FILE, SessionFolder
from yoked.support.files import copy_file, patiently, remove, replacing_folder

REPLACED_FOLDER = "replaced"
_NEW = "new"


def current(folder: SessionFolder) -> SessionFolder:
    """Return where a session's trials and design lie, even if a replacement was interrupted."""
    pending = folder.path.glob(f"{REPLACED_FOLDER}/[0-9]*/{_NEW}")
    return dataclasses.replace(folder, path=next(pending, folder.path))


@contextmanager
def replacing_session(folder: SessionFolder) -> Iterator[Path]:
    """Yield an empty folder, whose files become the session's. The caller holds the lock."""
    finish_replacing(folder)
    with replacing_folder(next_kept(folder)) as kept:
        for path in _own_files(folder):
            copy_file(path, kept / path.name)
        yield kept / _NEW
    finish_replacing(folder)


def finish_replacing(folder: SessionFolder) -> None:
    """Put the files of a replacement in their places. It can be stopped and called again."""
    if (new := current(folder)) == folder:
        return
    for path in _own_files(folder):
        remove(path)
    for path in _own_files(new):
        copy_file(path, folder.path / path.name)
    remove(patiently(new.path.rename, new.path.with_name(f".{_NEW}.partial")))


def next_kept(folder: SessionFolder) -> Path:
    """Return the place for the next version that this session sets aside."""
    home = folder.path / REPLACED_FOLDER
    taken = [int(path.name) for path in home.glob("*") if path.name.isdecimal()]
    return home / str(1 + max(taken, default=0))


def _own_files(folder: SessionFolder) -> list[Path]:
    return [*folder.tables, *folder.path.glob(DESIGN_FILE)]
