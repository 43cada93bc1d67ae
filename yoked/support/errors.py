"""Errors and warnings that are meant for the user, not for a traceback."""

import importlib.util


class YokedError(ValueError):
    """Bad input. The message says what is wrong, where, and what to do."""


class YokedWarning(UserWarning):
    """A result that stands but deserves a look. The message gives a remedy."""


def require_extra(extra: str, *modules: str) -> None:
    """Raise with the install command unless the modules of an optional extra are present."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise YokedError(
                f"This needs {module}, which comes with yoked's '{extra}' extra. "
                f"Install yoked again as you did, with [{extra}] added: in its folder, "
                f'pip install ".[{extra}]"'
            )
