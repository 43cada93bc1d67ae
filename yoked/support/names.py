"""How things are named, which spellings mean the same, and how a mistyped name is answered."""

import difflib
import re
import shlex
import subprocess
import sys
import unicodedata
from collections.abc import Iterable, Mapping
from typing import TypeVar

from yoked.support.errors import YokedError

T = TypeVar("T")

_MOST_LISTED = 60
_LONGEST_SHOWN = 80
_TRAILING_POINT = re.compile(r"^(-?\d+)[.,]0+$|(?<=[^\W\d])\.$")


def kebab_case(class_name: str) -> str:
    """Turn a class name into the name that commands and tables use.

    >>> kebab_case("RandomChoice")
    'random-choice'
    """
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", class_name).lower()


def column_key(name: str) -> str:
    """Normalise the letter case and the separators in the name of a column or a setting.

    >>> column_key(" Response Time ")
    'response_time'
    """
    # import.toml files its recipes under these keys, so they must stay as they are.
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def plain(label: str) -> str:
    """Normalise a label's letter case and spaces, and drop a final point or '.0'.

    >>> plain(" Very  Low."), plain("2,0")
    ('very low', '2')
    """
    words = unicodedata.normalize("NFKC", label).casefold().split()
    return _TRAILING_POINT.sub(r"\1", " ".join(words))


def spelled_as(known: Iterable[str], given: str) -> str:
    """Return the one known label that `given` is a spelling of, or else `given`.

    >>> spelled_as(["low", "high"], "HIGH "), spelled_as(["low", "high"], "loud")
    ('high', 'loud')
    """
    alike = {label for label in known if plain(label) == plain(given)}
    return alike.pop() if len(alike) == 1 else given


def refuse_case_clashes(participants: Iterable[str]) -> None:
    """Refuse IDs that are likely one person's, and whose folders Windows and macOS would merge."""
    spelling: dict[str, str] = {}
    for participant in participants:
        other = spelling.setdefault(participant.strip().casefold(), participant)
        if other != participant:
            raise YokedError(
                f"Participants '{other}' and '{participant}' differ only in letter case or "
                "spaces. Spell them alike if they are one person, or give one another ID."
            )


def shown(value: object) -> str:
    r"""Return a user's text for a message: short, on one line, and harmless to a terminal.

    >>> print(shown("a\x1b[0m"))
    a\x1b[0m
    """
    text = str(value)
    characters = (c if c.isprintable() else ascii(c)[1:-1] for c in text[:_LONGEST_SHOWN])
    return "".join(characters) + ("..." if len(text) > _LONGEST_SHOWN else "")


def as_typed(word: str) -> str:
    """Quote one word of a command, in the double quotes that Windows' prompt needs too.

    >>> print(as_typed("rt=time"), as_typed("rt=Reaction time"))
    rt=time "rt=Reaction time"
    """
    if shlex.quote(word) == word:
        return word
    if not re.search(r'["$`!\\]', word):
        return f'"{word}"'
    return subprocess.list2cmdline([word]) if sys.platform == "win32" else shlex.quote(word)


def listed(values: Iterable[object], *, most: int = _MOST_LISTED) -> str:
    """List a user's names or values for a message.

    >>> listed("abcd", most=2)
    'a, b and 2 more'
    """
    values = list(values)
    others = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(shown, values[:most])) + others


def did_you_mean(given: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known name, or nothing if none is near."""
    by_lower_case = {shown(name).lower(): shown(name) for name in known}
    nearest = difflib.get_close_matches(shown(given).lower(), by_lower_case, n=1, cutoff=0.5)
    return f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""


def unknown_name(kind: str, given: str, known: Iterable[str]) -> YokedError:
    """Build the error for a name that is not known, offering the nearest one that is."""
    known = list(known)
    hint, choices = did_you_mean(given, known), listed(known) or "(none)"
    return YokedError(f"Unknown {kind} '{shown(given)}'.{hint} Choose from: {choices}.")


def look_up(kind: str, name: str, known: Mapping[str, T]) -> T:
    """Return ``known[name]``, or raise with the nearest known name."""
    if name not in known:
        raise unknown_name(kind, name, known)
    return known[name]
