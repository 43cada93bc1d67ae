"""The command line. Each command imports its work when it runs, so ``--help`` stays quick."""

import sys
import warnings

from yoked.cli import (  # noqa: F401
    dissection,
    eeg,
    inference,
    lab,
    lifecycle,
    networks,
    planning,
    replication,
    study,
)
from yoked.cli.app import app
from yoked.core.errors import YokedError, YokedWarning


def main() -> None:
    """Run a command. Bad input ends in one message and exit status 1, never in a traceback."""
    format_others = warnings.formatwarning
    warnings.formatwarning = lambda message, category, *rest, **named: (
        f"Warning: {message}\n"
        if issubclass(category, YokedWarning)
        else format_others(message, category, *rest, **named)
    )
    app.registered_commands.sort(
        key=lambda each: each.name or getattr(each.callback, "__name__", "")
    )
    try:
        app(prog_name="yoked")
    except (YokedError, OSError) as error:
        sys.exit(f"Error: {error}")
