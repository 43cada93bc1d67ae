"""Settings files: reading TOML, and checking it with messages that name the setting."""

import dataclasses
import tomllib
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from yoked.core.errors import YokedError
from yoked.core.files import read_text
from yoked.core.names import unknown_name

T = TypeVar("T")


class Settings(BaseModel):
    """A table of settings. Each field's description becomes its comment in a new study."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)


def read_toml(path: Path) -> dict[str, Any]:
    """Read a settings file."""
    try:
        return tomllib.loads(read_text(path, max_mb=1))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise YokedError(
            f"{path} is not valid TOML: {error}. Text needs quotes, and numbers a decimal point."
        ) from error


def validate(kind: type[T], values: Mapping[str, Any], where: str) -> T:
    """Build settings or a dataclass from a user's values. Names may be in any letter case."""
    try:
        return TypeAdapter(kind).validate_python(_with_known_names(kind, values, ""))
    except YokedError as error:
        raise YokedError(f"{where}: {error}") from error
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        if cause := first.get("ctx", {}).get("error"):
            problem = f"{name}: {cause}" if name else str(cause)
        elif first["type"] == "missing":
            problem = f"{name} is missing."
        else:
            problem = f"{name} is {first['input']!r}. {first['msg']}."
        raise YokedError(f"{where}: {problem}") from error


def _with_known_names(kind: Any, values: Any, prefix: str) -> Any:
    fields = _field_types(kind)
    if fields is None or not isinstance(values, Mapping):
        return values
    checked = {}
    for given, value in values.items():
        name = given if given in fields else given.lower()
        if name not in fields:
            raise unknown_name("setting", prefix + given, [prefix + known for known in fields])
        if name in checked:
            raise YokedError(f"{prefix}{name} is set twice.")
        checked[name] = _with_known_names(fields[name], value, f"{prefix}{name}.")
    return checked


def _field_types(kind: Any) -> dict[str, Any] | None:
    if dataclasses.is_dataclass(kind):
        return {field.name: field.type for field in dataclasses.fields(kind)}
    if typing.get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, BaseModel):
        return {name: field.annotation for name, field in kind.model_fields.items()}
    return None
