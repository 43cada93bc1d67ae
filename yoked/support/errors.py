"""Errors and warnings that are meant for the user, not for a traceback."""

import importlib.util
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class YokedError(ValueError):
    """Bad input. The message says what is wrong, where, and what to do."""


class YokedWarning(UserWarning):
    """A result that stands but deserves a look. The message gives a remedy."""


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
