"""Telling one copy of a study from another, so that no two give out the same ID."""

import hashlib
import platform
from pathlib import Path

from yoked.support.files import write_text

HOME_FILE = ".home"
_LETTERS = "bcdfghjkmnpqrstvwxz"  # no vowels, so no words
_N_LETTERS = 4


def make_home(root: Path) -> None:
    """Mark a folder as the original. The mark is untrue in any copy that it travels to."""
    write_text(root / HOME_FILE, _place(root) + "\n")


def id_ending(root: Path) -> str:
    """Return the letters that end this copy's new IDs, which are none in the original."""
    place, home = _place(root), root / HOME_FILE
    if home.is_file() and home.read_bytes().strip() == place.encode():
        return ""
    return "".join(_LETTERS[byte % len(_LETTERS)] for byte in bytes.fromhex(place)[:_N_LETTERS])


def _place(root: Path) -> str:
    # A folder keeps its number on the disk when it is renamed, and a copy gets another.
    where = root.stat().st_ino or root.resolve()
    return hashlib.sha256(ascii((platform.node(), where)).encode()).hexdigest()[:16]
