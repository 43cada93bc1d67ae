"""Where users' code meets yoked's: arguments are checked, and results show as tables."""

import dataclasses
import functools
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from html import escape
from types import GeneratorType
from typing import Any, TypeVar, cast

import pandas as pd

from yoked.support.arguments import checked_call
from yoked.support.errors import YokedError, is_ours
from yoked.support.notebooks import ShownOnce

Class = TypeVar("Class", bound=type)
Function = TypeVar("Function", bound=Callable[..., Any])
Part = tuple[str, pd.DataFrame | str]
"""A table or a sentence, under the name that gives it."""

_MOST_ROWS = 40
_N_ROWS_OF_LONGER = 10


def public(function: Function) -> Function:
    """Check the arguments that users give a function, and let a notebook show what it returns."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        caller = sys._getframe(1)
        if caller.f_globals is vars(dataclasses):  # by way of replace
            caller = caller.f_back or caller
        if is_ours(caller):
            return function(*args, **kwargs)
        checked = checked_call(function, args, kwargs)
        return _showable(function(*checked.args, **checked.kwargs))

    return cast(Function, call)


def shows(*names: str) -> Callable[[Class], Class]:
    """Have a class show these attributes in a notebook, and make its methods `public`.

    Each is a table, a dict, a list of records, one or more sentences, or a plain value. A method
    is called. With no names, all the fields are shown.
    """

    def decorate(cls: Class) -> Class:
        for name, member in list(vars(cls).items()):
            if isinstance(member, classmethod) and not name.startswith("_"):
                setattr(cls, name, classmethod(public(member.__func__)))
            elif inspect.isfunction(member) and not name.startswith("_"):
                setattr(cls, name, public(member))
        # A named tuple can have no base class, so these are set and not inherited.
        display = {"_shown": names, "_repr_html_": _as_html, "_repr_mimebundle_": _as_bundle}
        for name, member in display.items():
            setattr(cls, name, member)
        return cls

    return decorate


def _showable(value: Any) -> Any:
    if isinstance(value, ShownOnce):
        value.show_after_cell()
    if isinstance(value, GeneratorType):  # or a cell would do nothing, and say nothing
        value = list(value)
    if type(value) in (list, tuple) and any(hasattr(each, "_repr_html_") for each in value):
        return _List(value) if isinstance(value, list) else _Tuple(value)
    return value


def _parts(shown: Any) -> Iterator[Part]:
    if isinstance(shown, _List | _Tuple):
        if all(map(_is_record, shown)):
            yield from _named("", list(shown))
            return
        for place, each in enumerate(shown):
            yield from _parts(each) if hasattr(each, "_shown") else _named(f"[{place}]", each)
        return
    yield "", inspect.cleandoc(shown.__doc__).split("\n\n")[0].replace("`", "")
    plain: dict[str, Any] = {}
    others: list[Part] = []
    for name in shown._shown or _fields(shown):
        value = getattr(shown, name)
        if inspect.ismethod(value):
            try:
                name, value = f"{name}()", value()
            except YokedError:  # it does not apply to this result
                continue
        if isinstance(value, Iterable):
            others += _named(f".{name}", value)
        elif value is not None:
            plain[name] = value
    if plain:
        yield "", pd.DataFrame([plain])
    yield from others if others or plain else [("", "It is empty.")]
    if plots := [f".{name}()" for name in dir(type(shown)) if name.startswith("plot")]:
        yield "", f"Figures: {', '.join(plots)}"


def _named(name: str, value: Any) -> Iterator[Part]:
    """Yield what one value shows as, and nothing if it is empty."""
    if isinstance(value, str) or not isinstance(value, Iterable):
        if value:
            yield name, str(value)
    elif isinstance(value, pd.DataFrame):
        if len(value):
            is_blank = (value.dtypes == "float64") & value.isna().all()
            yield name, value.loc[:, ~is_blank.to_numpy()]
    elif isinstance(value, Mapping):
        if any(isinstance(each, pd.DataFrame | Mapping) for each in value.values()):
            for key, each in value.items():
                yield from _named(f"{name}[{key!r}]", each)
        else:
            yield from _named(name, pd.DataFrame(value.items(), columns=["name", "value"]))
    elif all(isinstance(each, str) for each in value):
        yield from (("" if place else name, each) for place, each in enumerate(value))
    else:
        rows = [_fields(each) if _is_record(each) else {"value": each} for each in value]
        yield from _named(name, pd.DataFrame(rows))


def _is_record(value: Any) -> bool:
    return hasattr(value, "_asdict") or dataclasses.is_dataclass(value)


def _fields(record: Any) -> dict[str, Any]:
    if isinstance(record, tuple):
        return record._asdict()  # type: ignore[attr-defined]
    return {each.name: getattr(record, each.name) for each in dataclasses.fields(record)}


def _options(table: pd.DataFrame) -> dict[str, Any]:
    return {
        "index": any(table.index.names) or not table.index.equals(pd.RangeIndex(len(table))),
        "max_rows": None if len(table) <= _MOST_ROWS else _N_ROWS_OF_LONGER,
        "show_dimensions": "truncate",
        "na_rep": "",
        "float_format": lambda x: f"{x:.1f}".removesuffix(".0") if abs(x) >= 1000 else f"{x:.4g}",
    }


def _html_of(parts: Iterable[Part]) -> str:
    blocks = []
    for name, part in parts:
        label = f"<code>{escape(name)}</code> " if name else ""
        if isinstance(part, str):
            blocks.append(f"<p>{label}{escape(part)}</p>")
        else:
            table = part.to_html(border=0, **_options(part))
            blocks.append(f'<div style="overflow-x: auto">{label}{table}</div>')
    # These classes keep text between two dollar signs from being set as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'


def _as_html(shown: Any) -> str:
    return _html_of(_parts(shown))


def _as_bundle(shown: Any, **_: Any) -> dict[str, str]:
    parts = list(_parts(shown))
    texts = (
        f"{name} {part}" if isinstance(part, str) else f"{name}\n{part.to_string(**_options(part))}"
        for name, part in parts
    )
    text = "\n\n".join(each.strip("\n") for each in texts)
    return {"text/html": _html_of(parts), "text/plain": text.strip()}


class _List(list[Any]):
    _repr_html_, _repr_mimebundle_ = _as_html, _as_bundle


class _Tuple(tuple[Any, ...]):
    _repr_html_, _repr_mimebundle_ = _as_html, _as_bundle
