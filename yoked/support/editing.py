"""Changing a user's settings file, with its comments and spellings kept."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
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


def set_values(path: Path, table: str, values: Mapping[str, float]) -> None:
    """Set numbers in one table. A new one goes below its commented example, if it has one."""
    text = settings_text(path)
    for name, value in values.items():
        text = _below_example(text, table, name, value) or _in_table(text, table, name, value)
    rewrite_text(path, text)


def _below_example(text: str, table: str, name: str, value: float) -> str | None:
    if key_in(own := table_in(tomllib.loads(text), table), name) in own:
        return None
    for example in re.finditer(rf"^#\s*{re.escape(name)}\s*=.*$", text, re.MULTILINE):
        edited = f"{text[: example.end()]}\n{name} = {value!r}{text[example.end() :]}"
        with suppress(tomllib.TOMLDecodeError):  # another table's example, which is in use
            if name in table_in(tomllib.loads(edited), table):
                return edited
    return None


def _in_table(text: str, table: str, name: str, value: float) -> str:
    document = tomlkit.parse(text)
    own = document.setdefault(key_in(document, table), tomlkit.table())
    own[key_in(own, name)] = value
    return tomlkit.dumps(document)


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
