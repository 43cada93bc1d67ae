"""How large a user's table may be."""

from pathlib import Path

from yoked.support.errors import YokedError

MAX_MB = 250
MAX_LINES = 5_000_000
MAX_CELLS = 50_000_000
MAX_CELL_LENGTH = 131_072  # the csv module's own limit
MAX_DEPTH = 30
N_TOP_ROWS = 100
"""How far down a header is looked for."""


def past_limit(path: Path, limit: str) -> YokedError:
    """Build the error for a file that is too large."""
    return YokedError(f"{path} is past the limit of {limit}. Split it, or leave some of it out.")


def too_deep(path: Path) -> YokedError:
    """Build the error for a file whose values lie within too many others."""
    return past_limit(path, f"{MAX_DEPTH} levels of nesting")
