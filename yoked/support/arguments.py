"""Checking a call's arguments against the function's annotations."""

import inspect
import numbers
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from typing_extensions import get_protocol_members, is_protocol

from yoked.support.errors import YokedError
from yoked.support.names import did_you_mean, shown, unknown_name

_MOST_IN_USAGE = 4
_LISTS = (Sequence, Collection, Iterable, list, tuple)
_WANTED = {
    "int": "a whole number",
    "float": "a number",
    "bool": "True or False",
    "str": "text",
    "Path": "a path",
    "PathLike": "a path",
    "Mapping": "a dict",
    "dict": "a dict",
    "Callable": "a function",
    "type": "a class",
    "ndarray": "an array",
    "DataFrame": "a DataFrame",
    "Generator": "a random generator (as from np.random.default_rng)",
    "BaseRaw": "a recording (as from yoked.eeg.read_recording)",
    "BaseEpochs": "epochs (as from yoked.eeg.cut_epochs)",
    "Task": "a task such as yoked.experiments.Bandit()",
    "Observer": "an observer such as yoked.models.QLearning()",
    "Predictor": "an observer such as yoked.models.QLearning()",
    "Model": "a model such as yoked.models.QLearning()",
    "TwinSource": "the result of fit or train",
    "Family": "a network such as yoked.models.RateNetwork()",
    "TrainedRecurrentNetwork": "a trained network with one pool of units",
    "Study": "a study, or the path of its folder",
    "StudyFolder": "a study",
    "JobMap": "a job map",
}

_signature = cache(inspect.signature)


class _MismatchError(Exception):
    """Holds the value, or the item of it, that is of the wrong kind."""


def checked_call(
    function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> inspect.BoundArguments:
    """Return a call's arguments as their annotations have them, or say what to give instead."""
    name, signature = function.__qualname__.removesuffix(".__init__"), _signature(function)
    parameters = signature.parameters
    in_order = [x for x, each in parameters.items() if each.kind is each.POSITIONAL_OR_KEYWORD]
    in_order = [x for x in in_order if x not in ("self", "cls")]
    usage = f"{name}({', '.join(in_order)})" if len(in_order) <= _MOST_IN_USAGE else name
    unknown = [x for x in kwargs if x not in parameters]
    if unknown and not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        known = [x for x in parameters if x not in ("self", "cls")]
        raise unknown_name(f"argument of {name}", unknown[0], known)
    try:
        call = signature.bind_partial(*args, **kwargs)
    except TypeError as error:
        raise YokedError(f"{usage} got {error}. Give the others by name.") from None
    for key, value in call.arguments.items():
        parameter = parameters[key]
        if parameter.kind is parameter.VAR_KEYWORD or value is parameter.default:
            continue
        try:
            if parameter.kind is parameter.VAR_POSITIONAL:
                call.arguments[key] = tuple(_as_kind(each, parameter.annotation) for each in value)
            else:
                call.arguments[key] = _as_kind(value, parameter.annotation)
        except _MismatchError as mismatch:
            [culprit] = mismatch.args
            verb = "be" if culprit is value else "hold"
            raise YokedError(
                f"In {usage if key in in_order else name}, {key} cannot {verb} {_given(culprit)}. "
                f"Give {_wanted(parameter.annotation)}."
                f"{_hint(culprit, parameter.annotation) or _as_documented(function, key)}"
            ) from None
    try:
        return signature.bind(*call.args, **call.kwargs)
    except TypeError as error:
        raise YokedError(f"{usage} is {error}.") from None


def _as_kind(value: Any, annotation: Any) -> Any:
    """Return the value if it is of one of the annotation's kinds, or else made into one."""
    kinds = _kinds(annotation)
    if any(_is_kind(value, kind) for kind in kinds):
        return value
    culprit = value
    for kind in kinds:
        try:
            return _converted(value, kind)
        except _MismatchError as mismatch:
            culprit = culprit if mismatch.args[0] is value else mismatch.args[0]
    raise _MismatchError(culprit)


def _kinds(annotation: Any) -> list[Any]:
    """List a union's members, with the usual arrays for `ArrayLike`, which admits any text."""
    kinds = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
    if not set(get_args(ArrayLike)) <= set(kinds):
        return list(kinds)
    others = [kind for kind in kinds if kind not in get_args(ArrayLike)]
    if os.PathLike[str] in others:
        others.append(str)
    return [np.ndarray, pd.Series, pd.DataFrame, list, tuple, float, *others]


def _is_kind(value: Any, kind: Any) -> bool:
    origin = get_origin(kind) or kind
    if isinstance(kind, str) and kind.isidentifier():  # a class that its module does not import
        return kind in [each.__name__ for each in type(value).__mro__]
    if origin is Literal:
        return isinstance(value, str | int) and value in get_args(kind)
    if kind in (Any, inspect.Parameter.empty) or not inspect.isclass(origin):
        return True
    if origin in _LISTS and get_args(kind):
        return False  # its items are checked as it is converted
    if origin in (int, float):
        return isinstance(value, int | origin) and not isinstance(value, bool)
    if is_protocol(origin):
        has_members = all(hasattr(value, name) for name in get_protocol_members(origin))
        return has_members and not inspect.isclass(value)
    return isinstance(value, origin)


def _converted(value: Any, kind: Any) -> Any:
    """Make the changes that lose nothing and that can mean only one thing."""
    origin = get_origin(kind) or kind
    if origin in _LISTS and get_args(kind):
        return _as_list(value, kind)
    if isinstance(value, np.generic) and _is_kind(value.item(), kind):
        return value.item()
    if origin is bool and isinstance(value, numbers.Integral) and value in (0, 1):
        return bool(value)
    if isinstance(value, str | os.PathLike):
        if origin is Path:
            return Path(value)
        if hasattr(origin, "open"):  # a study
            return origin.open(value)
    elif origin is np.ndarray and isinstance(value, Collection) and not isinstance(value, Mapping):
        with suppress(ValueError):  # rows of unequal length
            return np.asarray(value)
    raise _MismatchError(value)


def _as_list(value: Any, kind: Any) -> Any:
    """Check each item. One item alone, such as a column's name, stands for a list of it."""
    origin, kinds = get_origin(kind), get_args(kind)
    is_list = isinstance(value, Iterable) and not isinstance(value, str | Mapping | pd.DataFrame)
    given = list(value) if is_list and getattr(value, "ndim", None) != 0 else [value]
    if origin is not tuple or ... in kinds:
        kinds = kinds[:1] * len(given)
    if len(kinds) != len(given):
        raise _MismatchError(value)
    items = list(map(_as_kind, given, kinds))
    is_unchanged = is_list and all(new is old for new, old in zip(items, given, strict=True))
    if is_unchanged and isinstance(value, Sequence):
        return value
    return tuple(items) if origin is tuple else items


def _wanted(annotation: Any) -> str:
    kinds = [kind for kind in _kinds(annotation) if kind is not NoneType]
    if np.ndarray in kinds:
        return "an array or a file" if str in kinds else "an array"
    if any(get_origin(kind) is os.PathLike for kind in kinds):
        kinds = [kind for kind in kinds if kind is not str]
    *others, last = dict.fromkeys(_in_words(kind, kinds) for kind in kinds)
    return f"{', '.join(others)}, or {last}" if others else last


def _in_words(kind: Any, beside: Sequence[Any]) -> str:
    origin, items = get_origin(kind) or kind, get_args(kind)
    if origin is Literal:
        *others, last = map(repr, items)
        return f"{', '.join(others)} or {last}" if others else last
    if origin is tuple and ... not in items:
        return f"{len(items)} values in brackets ({'; '.join(map(_wanted, items))})"
    if origin in _LISTS:
        is_said = all(each in beside or each is str for each in _kinds(items[0]))
        is_said &= len(beside) > 1
        return "a list of those" if is_said else f"a list in which each is {_wanted(items[0])}"
    name = getattr(origin, "__name__", origin)
    return _WANTED.get(name, f"an instance of {name}")


def _hint(value: Any, annotation: Any) -> str:
    kinds = _kinds(annotation)
    if str in kinds and isinstance(name := getattr(value, "name", None), str):
        return f" Its name is '{shown(name)}'."
    if inspect.isclass(value):
        return f" It may only lack its brackets: {value.__name__}()."
    if pd.DataFrame in kinds and isinstance(value, str | os.PathLike):
        return " Read a file with pd.read_csv."
    choices = [each for kind in kinds if get_origin(kind) is Literal for each in get_args(kind)]
    return did_you_mean(value, choices) if isinstance(value, str) else ""


def _as_documented(function: Callable[..., Any], name: str) -> str:
    """Quote the first sentence that a docstring has under a parameter's name."""
    found = re.search(rf"^{name}\n +(.*?\.)(\s|$)", inspect.getdoc(function) or "", re.M | re.S)
    return f" Its help says: {' '.join(found[1].split())}" if found else ""


def _given(value: Any) -> str:
    if inspect.isclass(value):
        return f"the class {value.__name__}"
    if isinstance(value, str | os.PathLike):
        return f"the {'text' if isinstance(value, str) else 'path'} '{shown(value)}'"
    if value is None or isinstance(value, numbers.Number):
        return shown(value)
    name = type(value).__name__
    return f"{'an' if name[0] in 'AEIOUaeiou' else 'a'} {name}"
