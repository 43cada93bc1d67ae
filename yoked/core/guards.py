"""Users' code fails with one message that names it, wherever it is called from."""

import functools
import inspect
import os
import sysconfig
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from yoked.core.errors import YokedError

_NOT_THE_USERS = (
    f"{Path(__file__).parents[1]}{os.sep}",
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
)


def is_built_in(thing: object) -> bool:
    """Say whether a task or observer is yoked's own. A user's subclass of one is not."""
    return type(thing).__module__.startswith("yoked.")


def describe_error(error: BaseException) -> str:
    """Give an exception in a line, with the last place that it passed in the user's code."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(_NOT_THE_USERS)]
    own = [
        frame for frame in own if frame.filename.endswith(".py") and Path(frame.filename).exists()
    ]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {str(error).strip().rstrip('.')}{place}"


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
