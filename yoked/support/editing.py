"""Changing a user's settings file, with its comments and spellings kept."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit

from yoked.support.files import rewrite_text
from yoked.support.names import column_key
from yoked.support.settings import settings_text


@contextmanager
def editing(path: Path) -> Iterator[tomlkit.TOMLDocument]:
    """Yield a settings file, and save any change with its comments as they were."""
    document = tomlkit.parse(before := settings_text(path))
    yield document
    if (after := tomlkit.dumps(document)) != before:
        rewrite_text(path, after)


def key_in(table: Mapping[str, Any], name: str) -> str:
    """Return a setting's name as a table spells it, or as it is given if the table lacks it."""
    return next((key for key in table if column_key(key) == column_key(name)), name)


def table_in(table: Mapping[str, Any], *names: str) -> Any:
    """Return a nested table however its names are spelled, or an empty one."""
    for name in names:
        table = table.get(key_in(table, name), {})
        if not isinstance(table, Mapping):
            return {}
    return table
