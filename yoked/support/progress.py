"""Progress of long work, on standard error."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import track as track_live

T = TypeVar("T")

console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
_SECONDS_BETWEEN_LINES = 5


def track(items: Iterable[T], *, total: int, label: str) -> Iterator[T]:
    """Yield the items behind a progress bar or, in a log, a line every few seconds."""
    if console.is_terminal:
        yield from track_live(items, escape(label), total=total, console=console, transient=True)
        return
    last_line = time.monotonic()
    for n_done, item in enumerate(items, 1):
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            console.print(f"  {label}: {n_done} of {total}")
            last_line = time.monotonic()
        yield item
