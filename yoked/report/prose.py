"""Settings and columns as a paper's methods name them: in words, never as a file spells them."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any

from yoked.core.labels import column_label
from yoked.core.task import Task
from yoked.report.wording import in_words

_UNITS = {"s": " s", "ms": " ms", "hz": " Hz", "deg": "°", "db": " dB", "px": " px", "mm": " mm"}
# A name with underscores, or one in backticks. A file's name and a channel's, as in EEG_01, stay.
_RAW_NAME = re.compile(r"`+([\w-]+)`+|\b(?=\w*[a-z])([^\W\d_][^\W_]*(?:_[^\W_]+)+)\b(?!\.\w)")


def worded(text: str, task: Task) -> str:
    """Put each column's label in the place of its name.

    >>> from yoked.experiments import Orientation
    >>> worded("It saw p_a, alpha_db and n_dots at EEG_01 (my_net.py).", Orientation())
    'It saw P(A), alpha (dB) and number of dots at EEG_01 (my_net.py).'
    """
    return _RAW_NAME.sub(lambda name: in_a_sentence(column_label(task, name[1] or name[2])), text)


def phrase(name: str, description: str | None) -> str:
    """Name a setting by its description, up to the first full stop, colon or semicolon.

    >>> phrase("gap_s", "Time between the tones. At least a frame."), phrase("n_dots", None)
    ('time between the tones', 'number of dots')
    """
    opening = re.split(r"(?<!\.\w)[.:;](?:\s|$)", description or "", maxsplit=1)[0]
    words = re.sub(r"^n ", "number of ", _split_unit(name)[0].replace("_", " "))
    return in_a_sentence(opening or words)


def stated_fields(instance: Any, values: Mapping[str, Any]) -> str:
    """State values of a dataclass's fields, each after its `phrase`. Unset ones are left out.

    >>> from yoked.experiments import Orientation
    >>> stated_fields(Orientation(), {"stimulus_s": 0.3, "ellipse_deg": (4.0, 2.0)})
    'duration of the ellipse (0.3 s); length and width of the ellipse (4° and 2°)'
    """
    fields = dataclasses.fields(instance) if dataclasses.is_dataclass(instance) else ()
    described = {field.name: field.metadata.get("description") for field in fields}
    spelled = {name: _spelled(value, _split_unit(name)[1]) for name, value in values.items()}
    return "; ".join(
        f"{phrase(name, described.get(name))} ({value})" for name, value in spelled.items() if value
    )


def _spelled(value: Any, unit: str) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.10g}{unit}"
    if dataclasses.is_dataclass(value):
        return stated_fields(value, vars(value))
    if isinstance(value, Mapping):
        return ", ".join(f"{key}: {_spelled(each, unit)}" for key, each in value.items())
    if isinstance(value, list | tuple):
        is_nested = any(isinstance(each, list | tuple) for each in value)
        items = [_spelled(each, unit) for each in value]
        return "; ".join(items) if is_nested else in_words(items)
    return "" if value is None else str(value)


def _split_unit(name: str) -> tuple[str, str]:
    """Part a name from its unit. But sd_log_hz is not in hertz, nor turns_per_s in seconds."""
    if speed := re.fullmatch(r"(.+)_(deg|px|mm|cm|m)(?:_per)?_s", name):
        return speed[1], f"{_UNITS.get(speed[2], f' {speed[2]}')}/s"
    stem, _, last = name.rpartition("_")
    if not stem or last not in _UNITS or stem.endswith(("_per", "_log")):
        return name, ""
    return stem, _UNITS[last]


def in_a_sentence(label: str) -> str:
    """Lower the capital that opens a label, unless it opens an abbreviation such as SD or P(A)."""
    is_word = re.match(r"[^\W\d_](?: |[^\W\d_A-Z]+\b)", label)
    return label[0].lower() + label[1:] if is_word else label
