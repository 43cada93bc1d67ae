"""Users' code fails with one message that names it, wherever it is called from."""

import functools
import inspect
import os
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from yoked.support.errors import YokedError

_NOT_THE_USERS = (
    f"{Path(__file__).parents[1]}{os.sep}",
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
)


def is_built_in(thing: object) -> bool:
    """Say whether a task or observer is yoked's own. A user's subclass of one is not."""
    return type(thing).__module__.startswith("yoked.")


def overrides(thing: object, method: str) -> bool:
    """Say whether a task or observer replaces the method that its base class has."""
    return sum(method in vars(cls) for cls in type(thing).__mro__) > 1


def describe_error(error: BaseException) -> str:
    """Give an exception in a line, with the last place that it passed in the user's code."""
    text, place = f"{type(error).__name__}: {str(error).strip().rstrip('.')}", _users_place(error)
    return f"{text} ({place})" if place else text


def _users_place(error: BaseException) -> str | None:
    # Code that has travelled to a worker has lost its file's name, but its module has not.
    frames = traceback.walk_tb(error.__traceback__)
    places = [(frame.f_globals.get("__file__"), line) for frame, line in frames]
    own = [(file, line) for file, line in places if file and not file.startswith(_NOT_THE_USERS)]
    return f"{Path(own[-1][0]).name}, line {own[-1][1]}" if own else None


@contextmanager
def rendering(task: Any) -> Iterator[None]:
    """Name a user's task if one of its stimuli fails, as when a file has just been moved."""
    try:
        yield
    except YokedError:
        raise
    except Exception as error:
        if is_built_in(task) or not _users_place(error):
            raise
        raise YokedError(f"The task '{task.name}' failed with {describe_error(error)}.") from error


def guard_methods(cls: type, kind: str, *names: str) -> None:
    """Turn whatever these methods of a class raise for a user's subclass into a `YokedError`."""
    for name in names:
        if inspect.isfunction(method := vars(cls).get(name)):
            setattr(cls, name, _guarded(method, kind, name))


def _guarded(method: Callable[..., Any], kind: str, name: str) -> Callable[..., Any]:
    @functools.wraps(method)
    def guarded(self: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return method(self, *arguments, **options)
        except (YokedError, MemoryError):
            raise
        except Exception as error:
            if is_built_in(self):
                raise
            raise YokedError(
                f"The {kind} '{self.name}' failed in {name}, with {describe_error(error)}."
            ) from error

    return guarded
