"""The fields of a dataclass that enter a stored hash, so that adding a field changes no hash."""

import dataclasses
from collections.abc import Collection
from typing import Any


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
    """Say whether a field has the value that its class gives it."""
    field = instance.__dataclass_fields__[name]
    has_factory = field.default_factory is not dataclasses.MISSING
    default = field.default_factory() if has_factory else field.default
    return bool(getattr(instance, name) == default)
