"""How things are named, and how a mistyped name is answered."""

import difflib
import re
from collections.abc import Iterable, Mapping
from typing import TypeVar

from yoked.core.errors import YokedError

T = TypeVar("T")


def kebab_case(class_name: str) -> str:
    """Turn a class name into the name that commands and tables use.

    >>> kebab_case("RandomChoice")
    'random-choice'
    """
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", class_name).lower()


def did_you_mean(given: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known name, or nothing if none is near."""
    by_lower_case = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(given.lower(), by_lower_case, n=1, cutoff=0.5)
    return f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""


def unknown_name(kind: str, given: str, known: Iterable[str]) -> YokedError:
    """Build the error for a name that is not known, offering the nearest one that is."""
    known = list(known)
    hint, listed = did_you_mean(given, known), ", ".join(known) or "(none)"
    return YokedError(f"Unknown {kind} '{given}'.{hint} Choose from: {listed}.")


def look_up(kind: str, name: str, known: Mapping[str, T]) -> T:
    """Return ``known[name]``, or raise with the nearest known name."""
    if name not in known:
        raise unknown_name(kind, name, known)
    return known[name]
