"""The command line. Each command imports its work when it runs, so ``--help`` stays quick."""

import errno
import io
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
from yoked.support.errors import YokedError, YokedWarning

_REMEDIES: dict[int | None, str] = {
    errno.ENOSPC: "Free some space, and run the command again.",
    errno.EROFS: "Work on a copy in a folder that you can write to.",
    errno.EACCES: "Check its permissions, and that no other program has it open.",
}


def main() -> None:
    """Run a command. Bad input ends in one message and exit status 1, never in a traceback."""
    for stream in (sys.stdout, sys.stderr):
        # Windows would give a file or a pipe its local code page, which lacks most letters.
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    format_others = warnings.formatwarning
    warnings.formatwarning = lambda message, category, *rest, **named: (
        f"Warning: {message}\n"
        if issubclass(category, YokedWarning)
        else format_others(message, category, *rest, **named)
    )
    try:
        app(prog_name="yoked")
    except YokedError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {_explained(error)}")
    except MemoryError:
        sys.exit("Error: This needs more memory than there is. Try fewer --jobs, or less data.")


def _explained(error: OSError) -> str:
    if not error.strerror:
        return str(error)
    where = f"{error.filename}: " if error.filename else ""
    return f"{where}{error.strerror}. {_REMEDIES.get(error.errno, '')}".rstrip()
