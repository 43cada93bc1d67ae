"""Errors and warnings that are meant for the user, not for a traceback."""

import importlib.util
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any


class YokedError(ValueError):
    """Bad input. The message says what is wrong, where, and what to do."""

    def _render_traceback_(self) -> list[str]:
        """Have IPython show the message and the user's own lines, and none of ours."""
        frames = [
            (frame, line)
            for error in filter(None, (self, self.__cause__))
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__") == "__main__"
        ]
        places = traceback.StackSummary.extract(iter(frames))
        return [*(f"line {each.lineno}: {each.line}" for each in places), f"YokedError: {self}"]


class YokedWarning(UserWarning):
    """A result that stands but deserves a look. The message gives a remedy."""


def is_ours(frame: FrameType) -> bool:
    """Say whether a frame runs yoked's own code."""
    return str(frame.f_globals.get("__name__")).startswith("yoked.")


def warn_user(message: str) -> None:
    """Give a `YokedWarning`, at the line from which the user called yoked."""
    frames = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
    outermost = max(level for level, frame in enumerate(frames, 1) if is_ours(frame))
    warnings.warn(message, YokedWarning, stacklevel=outermost + 1)


@contextmanager
def noting_warnings() -> Iterator[list[str]]:
    """List the text of each `YokedWarning`, even an ignored one, and pass them on as they come."""
    messages: list[str] = []
    filters, show = list(warnings.filters), warnings.showwarning

    def note(message: Any, category: type[Warning], filename: str, lineno: int, *rest: Any) -> None:
        if not issubclass(category, YokedWarning):
            show(message, category, filename, lineno, *rest)
        elif str(message) not in messages:
            messages.append(str(message))
            with warnings.catch_warnings():
                warnings.filters, warnings.showwarning = filters, show
                warnings.warn_explicit(message, category, filename, lineno)

    with warnings.catch_warnings():
        warnings.simplefilter("always", YokedWarning)
        warnings.showwarning = note  # type: ignore[assignment]
        yield messages


def require_extra(extra: str, *modules: str) -> None:
    """Raise with the install command unless the modules of an optional extra are present."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise YokedError(
                f"This needs {module}, which comes with yoked's '{extra}' extra. "
                f"Install yoked again as you did, with [{extra}] added: in its folder, "
                f'pip install ".[{extra}]"'
            )
