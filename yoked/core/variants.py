"""Other designs of one task, and trial tables whose sessions had them."""

import dataclasses
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from yoked.support.settings import validate

if TYPE_CHECKING:
    from yoked.core.task import Task

DESIGN_COLUMN = "own_design"
"""As JSON, the design values that a row's session had, where those are not all the task's."""


def design_values(task: "Task") -> dict[str, Any]:
    """Return what ``[design]`` can set, by name."""
    fields = dataclasses.fields(task)  # type: ignore[arg-type]
    return {field.name: getattr(task, field.name) for field in fields if field.init}


def variant(task: "Task", values: Mapping[str, Any], where: str) -> "Task":
    """Return the task with some of its design changed; `where` says whose the values are."""
    return validate(type(task), design_values(task) | dict(values), where) if values else task


def with_derived(task: "Task", table: pd.DataFrame) -> pd.DataFrame:
    """Add the task's derived columns, each session's by the design that it had."""
    if DESIGN_COLUMN not in table:
        return table.assign(**task.derive(table))
    parts = []
    for values, rows in table.groupby(table[DESIGN_COLUMN].fillna("{}")):
        own = variant(task, json.loads(str(values)), f"Column '{DESIGN_COLUMN}'")
        parts.append(rows.assign(**own.derive(rows)))
    derived = pd.concat(parts).sort_index()
    derived.attrs = table.attrs
    return derived
