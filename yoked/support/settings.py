"""Settings files: reading TOML, and checking it with messages that name the setting."""

import dataclasses
import datetime
import math
import re
import tomllib
import types
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    PydanticSchemaGenerationError,
    TypeAdapter,
    ValidationError,
)

from yoked.support.errors import YokedError
from yoked.support.files import read_text
from yoked.support.names import column_key, shown, spelled_as, unknown_name

T = TypeVar("T")
PLAIN_FIELDS = (
    "Use numbers, words, or tuples of them. For a constant, leave out the type after its name."
)

MAX_MB = 1
MAX_NESTING = 30
MAX_COUNT = 100_000
MAX_SECONDS = 86_400
# tomllib's time and memory grow with the square of the number of parts in a dotted key.
_DEEP_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:\\.|[^"\n])*+"|'[^'\n]*+')[ \t]*+){{{MAX_NESTING}}}"""
)
_MISTYPED = (
    'Write text in plain "quotes", numbers with a decimal point, and true and false in lower case.'
)
_GIVEN_TWICE = (
    "That table or setting is already given further up, and each can stand only once. Make your "
    "change up there, under the heading that the file already has, and delete the repeat."
)


class Settings(BaseModel):
    """A table of settings. Each field's description becomes its comment in ``study.toml``."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)


def settings_text(path: Path) -> str:
    """Return a settings file's text, with the line ends that TOML allows."""
    return re.sub(r"\r{1,2}\n|\r", "\n", read_text(path, max_mb=MAX_MB))


def read_toml(path: Path) -> dict[str, Any]:
    """Read a settings file."""
    text = settings_text(path)
    too_deep = YokedError(f"{path} is nested past the limit of {MAX_NESTING} levels.")
    if _DEEP_KEY.search(text):
        raise too_deep
    try:
        values = tomllib.loads(text)
    except RecursionError as error:
        raise too_deep from error
    except ValueError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else text.rpartition("\n")[2]
        quoted = f": {shown(line)}" if line else ""
        remedy = _GIVEN_TWICE if str(error).startswith("Cannot ") else _MISTYPED
        raise YokedError(f"{path} is not valid TOML: {shown(error)}{quoted}\n{remedy}") from error
    if _is_deeper(values, MAX_NESTING):
        raise too_deep
    return values


def validate(kind: type[T], values: Mapping[str, Any], where: str) -> T:
    """Build settings or a dataclass from a user's values.

    Names and fixed choices may be in any letter case. Counts (``n_...``) and durations (``..._s``)
    are held to limits that no real study nears, unless they are a dataclass's own defaults.
    """
    try:
        built = TypeAdapter(kind).validate_python(_as_declared(kind, values, ""))
        _check_limits(built)
        return built
    except YokedError as error:
        raise YokedError(f"{where}: {error}") from error
    except PydanticSchemaGenerationError as error:
        raise YokedError(
            f"{where}: {kind.__name__} has a field of a type that cannot be a setting, such as an "
            f"array or a range. {PLAIN_FIELDS}"
        ) from error
    except ValidationError as error:
        first = error.errors()[0]
        name = shown(".".join(map(str, first["loc"])))
        if cause := first.get("ctx", {}).get("error"):
            problem = f"{name}: {cause}" if name else str(cause)
        elif first["type"] == "missing":
            problem = f"{name} is missing."
        else:
            problem = f"{name} is {shown(repr(first['input']))}. {first['msg']}."
        raise YokedError(f"{where}: {problem}") from error


def _is_deeper(value: Any, n_levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return n_levels == 0 or any(_is_deeper(each, n_levels - 1) for each in inner)


def _as_declared(kind: Any, value: Any, name: str) -> Any:
    """Return a value, and the names in it, as its declaration spells them."""
    if isinstance(value, Mapping) and (fields := _field_types(kind)) is not None:
        return _table(fields, value, f"{name}." if name else "")
    kinds = _alternatives(kind)
    if isinstance(value, datetime.date) and str in kinds:
        return value.isoformat()
    if isinstance(value, str):
        literals = [typing.get_args(each) for each in kinds if typing.get_origin(each) is Literal]
        choices = {str(choice): choice for each in literals for choice in each}
        if float in kinds and re.fullmatch(r"-?(0,\d+|\d+,(\d\d?|\d{4,}))", value):
            return value.replace(",", ".")  # but not 1,234, which could be either
        return choices.get(spelled_as(choices, value), value)
    return value


def _table(fields: dict[str, Any], values: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    names = {column_key(name): name for name in fields}
    checked = {}
    for given, value in values.items():
        name = given if given in fields else names.get(column_key(given))
        if name is None:
            raise unknown_name("setting", prefix + given, [prefix + known for known in fields])
        if name in checked:
            raise YokedError(f"{prefix}{name} is set twice.")
        checked[name] = _as_declared(fields[name], value, prefix + name)
    return checked


def _check_limits(settings: Any, prefix: str = "") -> None:
    for name in _field_types(type(settings)) or ():
        if (value := getattr(settings, name, None)) == getattr(type(settings), name, None):
            continue
        _check_limits(value, f"{prefix}{name}.")
        items = value if isinstance(value, list | tuple) else [value]
        for size in (abs(each) for each in items if isinstance(each, int | float)):
            if isinstance(size, float) and math.isnan(size):
                raise YokedError(f"{prefix}{name} must be a number, not nan.")
            if name.startswith("n_") and size > MAX_COUNT:
                raise YokedError(f"{prefix}{name} is past the limit of {MAX_COUNT:,}.")
            if name.endswith("_s") and not name.endswith("_per_s") and size > MAX_SECONDS:
                raise YokedError(f"{prefix}{name} is past the limit of {MAX_SECONDS:,} seconds.")


def _alternatives(kind: Any) -> tuple[Any, ...]:
    is_union = typing.get_origin(kind) in (typing.Union, types.UnionType)
    return typing.get_args(kind) if is_union else (kind,)


def _field_types(kind: Any) -> dict[str, Any] | None:
    if dataclasses.is_dataclass(kind):
        return {field.name: field.type for field in dataclasses.fields(kind)}
    if typing.get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, BaseModel):
        return {name: field.annotation for name, field in kind.model_fields.items()}
    return None
