"""The fields of a dataclass that enter a stored hash, so that adding a field changes no hash."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Any

from yoked.support.names import column_key

IF_ABSENT = "if_absent"
"""In a field's metadata, what it was before it existed, where that is not its default."""


def stored_fields(instance: Any, original: Collection[str]) -> dict[str, Any]:
    """Return the `original` fields, and each later one that differs from its default.

    >>> from yoked.core.stimuli.marks import Text
    >>> stored_fields(Text("Go", height_deg=2), ["text"])
    {'text': 'Go', 'height_deg': 2}
    """
    return {
        field.name: getattr(instance, field.name)
        for field in dataclasses.fields(instance)
        if field.name in original or not is_default(instance, field.name)
    }


def is_default(instance: Any, name: str) -> bool:
    """Say whether a field has the value that a file which lacks it stands for."""
    field = instance.__dataclass_fields__[name]
    has_factory = field.default_factory is not dataclasses.MISSING
    default = field.default_factory() if has_factory else field.default
    return bool(getattr(instance, name) == field.metadata.get(IF_ABSENT, default))


def as_stored(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """Complete a file's values, so that a new default does not change what an older file means."""
    given = set(map(column_key, values))
    earlier = {
        field.name: field.metadata[IF_ABSENT]
        for field in dataclasses.fields(kind)
        if IF_ABSENT in field.metadata and column_key(field.name) not in given
    }
    return earlier | dict(values)
