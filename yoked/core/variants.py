"""Other designs of one task, and trial tables whose sessions had them."""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeVar

from yoked.support.settings import validate

AnyTask = TypeVar("AnyTask")

DESIGN_COLUMN = "own_design"
"""As JSON, the design values that a row's session had, where those are not all the task's."""


def design_values(task: Any) -> dict[str, Any]:
    """Return what ``[design]`` can set, by name."""
    fields = dataclasses.fields(task)
    return {field.name: getattr(task, field.name) for field in fields if field.init}


def variant(task: AnyTask, values: Mapping[str, Any], where: str) -> AnyTask:
    """Return the task with some of its design changed; `where` says whose the values are."""
    return validate(type(task), design_values(task) | dict(values), where) if values else task
