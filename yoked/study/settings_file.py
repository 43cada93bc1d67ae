"""The text of ``study.toml``, written from the settings' own declarations."""

import dataclasses
import textwrap
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import tomlkit
from pydantic import TypeAdapter

from yoked.core.task import Task
from yoked.study.exclusions import ExclusionSettings
from yoked.support.errors import YokedError
from yoked.support.names import look_up, shown
from yoked.support.settings import PLAIN_FIELDS, Settings

_FIRST_DECISIONS = {
    "exclusions": tuple(ExclusionSettings.model_fields),
    "fit": ("models",),
    "groups": ("column", "levels", "covariates", "planned"),
    "networks": ("n_networks",),
    "session": ("consent_version",),
    "eeg": ("mains_hz",),
}
_OPENING = (
    "These are the first things to decide. A line that starts with # is ignored, so delete the # "
    "before a setting to use it. All other settings have defaults: 'yoked settings fit' prints the "
    "whole of one table, and the manual's reference/settings.md has them all. To change one, write "
    "it under its table's heading, and add the heading if it is not here."
)


def new_settings_text(settings: Settings, task: Task) -> str:
    """Return a new study's file: the design, the first decisions, and what is not the default.

    Leaving the rest out is safe because a setting's default never changes between releases.
    """
    decisions = dict(_FIRST_DECISIONS)
    if not task.has_display:
        del decisions["session"]
    tables = _tables(settings)
    written = {
        name: list(_table(settings, name, asked=decisions.get(name, ())))
        for name in dict.fromkeys([*decisions, *tables])
    }
    absent = ", ".join(f"[{name}]" for name in tables if not written[name])
    lines = [*_comment(f"{_OPENING} The other tables are {absent}."), ""]
    lines += [*_entries(settings, _plain_fields(settings)), *_design(task)]
    return "\n".join([*lines, *(line for table in written.values() for line in table), ""])


def whole_settings_text(settings: Settings, task: Task, table: str | None = None) -> str:
    """Return every setting of the study, or of one table, with the value that is in force."""
    tables = {"design": _design(task)} | {
        name: _table(settings, name) for name in _tables(settings)
    }
    if table is not None:
        lines = list(look_up("table", table.strip("[]").partition(".")[0].lower(), tables))
    else:
        lines = list(_entries(settings, _plain_fields(settings)))
        lines += (line for each in tables.values() for line in each)
    return "\n".join([*lines, ""]).lstrip()


def design_lines(task: Task) -> Iterator[str]:
    """Yield the commented lines of a task's ``[design]`` table."""
    for field in dataclasses.fields(task):  # type: ignore[arg-type]
        value = getattr(task, field.name)
        try:
            yield from _entry(field.name, value, field.metadata.get("description"))
        except ValueError as error:
            raise YokedError(
                f"The setting '{field.name}' of '{task.name}' is {shown(repr(value))}, which "
                f"study.toml cannot hold. {PLAIN_FIELDS}"
            ) from error


def _design(task: Task) -> Iterator[str]:
    yield from ["", "[design]", *design_lines(task)]


def _table(
    parent: Settings, name: str, prefix: str = "", *, asked: Collection[str] | None = None
) -> Iterator[str]:
    """Yield a table and those within it: whole, or only the `asked` and the changed settings."""
    table, declared = getattr(parent, name), type(parent).model_fields[name]
    names = _plain_fields(table)
    if asked is not None:
        defaults = declared.get_default(call_default_factory=True)
        names = [n for n in names if n in asked or getattr(table, n) != getattr(defaults, n)]
    if names:
        yield from ["", *_comment(declared.description), f"[{prefix}{name}]"]
        yield from _entries(table, names)
    for inner in _tables(table):
        yield from _table(table, inner, f"{prefix}{name}.", asked=None if asked is None else ())


def _tables(settings: Settings) -> list[str]:
    return [name for name, value in settings if isinstance(value, Settings)]


def _plain_fields(settings: Settings) -> list[str]:
    """The study's own ``design`` is written from the task, which declares its fields."""
    is_whole_file = "format" in type(settings).model_fields
    skipped = [*_tables(settings), *(["design"] if is_whole_file else [])]
    return [name for name in type(settings).model_fields if name not in skipped]


def _entries(settings: Settings, names: Collection[str]) -> Iterator[str]:
    fields, plain = type(settings).model_fields, settings.model_dump(mode="json")
    for name in names:
        yield from _entry(name, plain[name], fields[name].description)


def _entry(name: str, value: Any, description: str | None) -> list[str]:
    line = f"# {name} =" if value is None else f"{name} = {_inline(value).as_string()}"
    return [*_comment(description), line]


def _comment(text: str | None) -> list[str]:
    return textwrap.wrap(text or "", 100, initial_indent="# ", subsequent_indent="# ")


def _inline(value: Any) -> Any:
    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        table.update({key: _inline(each) for key, each in value.items() if each is not None})
        return table
    if isinstance(value, list | tuple):
        array = tomlkit.array()
        array.extend(map(_inline, value))
        return array
    if isinstance(value, np.generic):
        return tomlkit.item(value.item())
    is_plain = isinstance(value, str | int | float)  # a path, a set or an enum is not
    return tomlkit.item(value if is_plain else TypeAdapter(Any).dump_python(value, mode="json"))
