"""The keys that run a session, kept apart from those that answer its trials."""

from collections.abc import Collection, Iterable, Mapping

from yoked.core.responses.controls import Control
from yoked.lab.settings import SessionSettings
from yoked.support.errors import YokedError

_ROWS = {"1234567890": 0.0, "qwertyuiop": 0.5, "asdfghjkl": 0.75, "zxcvbnm": 1.25}
"""Each row of a US keyboard, and how many key widths it is set in."""
_PLACES = {
    key: (row, inset + column)
    for row, (keys, inset) in enumerate(_ROWS.items())
    for column, key in enumerate(keys)
} | {"minus": (0, 10.0), "bracketleft": (1, 10.5), "semicolon": (2, 9.75)}
# These letters lie in the same place on English, French and German keyboards.
_CANDIDATES = {"pause_key": "prxeicnuktodsbvg", "warning_key": "xriecnuktodsbvg"}


def response_keys(controls: Mapping[str, Control]) -> list[str]:
    """Return every key that gives a response."""
    return list(dict.fromkeys(key for control in controls.values() for key in control.keys))


def with_session_keys(settings: SessionSettings, responses: Collection[str]) -> SessionSettings:
    """Choose the keys that the settings leave open, and refuse a key that has two jobs."""
    own = {name: getattr(settings, name) for name in _CANDIDATES}
    # The continue key may double as a response.
    taken = [*dict.fromkeys([*responses, settings.continue_key]), settings.abort_key]
    taken += filter(None, own.values())
    if len(set(taken)) < len(taken):
        raise YokedError(
            f"One key has two jobs among {', '.join(taken)}. Change keys, abort_key, pause_key, "
            "warning_key or continue_key under [session] in study.toml."
        )
    for name in [name for name, key in own.items() if not key]:
        free = [key for key in (*_CANDIDATES[name], "f2", "f4", "f8") if key not in taken]
        if not free:
            raise YokedError(f"No usual key is free. Set {name} under [session] in study.toml.")
        own[name] = next((key for key in free if not neighbours(key, responses)), free[0])
        taken.append(own[name])
    return settings.model_copy(update=own)


def neighbours(key: str, others: Iterable[str]) -> list[str]:
    """Return those of the other keys that touch this one, so that a finger can slip between them.

    >>> neighbours("p", ["l", "h"])
    ['l']
    """
    if key not in _PLACES:
        return []
    row, across = _PLACES[key]
    places = {other: _PLACES[other] for other in others if other in _PLACES}
    return [other for other, (y, x) in places.items() if max(abs(y - row), abs(x - across)) <= 1]
