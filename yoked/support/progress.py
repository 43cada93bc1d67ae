"""Progress of long work, on standard error."""

import multiprocessing
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import track as track_live

from yoked.support.notebooks import kernel_shell

T = TypeVar("T")

# A notebook's kernel claims to be a terminal, but shows rich's bars only through ipywidgets.
console = Console(
    stderr=True,
    highlight=False,
    markup=False,
    soft_wrap=True,
    force_jupyter=False,
    force_terminal=False if kernel_shell() else None,
)
_SECONDS_BETWEEN_LINES = 5


class OccasionalLines:
    """Prints a line of progress only if five seconds have passed since the last, or the start."""

    def __init__(self) -> None:
        self._last_line = time.monotonic()

    def print(self, text: str) -> None:
        if time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            console.print(f"  {text}")
            self._last_line = time.monotonic()


def track(items: Iterable[T], *, total: int, label: str) -> Iterator[T]:
    """Yield the items behind a progress bar or, in a log, a line every few seconds."""
    if kernel_shell():
        yield from _track_in_one_line(items, total, label)
        return
    # Workers would draw their bars over one another.
    if console.is_terminal and not multiprocessing.parent_process():
        yield from track_live(items, escape(label), total=total, console=console, transient=True)
        return
    lines = OccasionalLines()
    for n_done, item in enumerate(items, 1):
        lines.print(f"{label}: {n_done} of {total}")
        yield item


def _track_in_one_line(items: Iterable[T], total: int, label: str) -> Iterator[T]:
    """Count in a line that is written over, once the work has taken a second."""
    last_line, is_shown = time.monotonic(), False
    try:
        for n_done, item in enumerate(items, 1):
            if time.monotonic() - last_line > 1 or (is_shown and n_done == total):
                print(f"\r{label}: {n_done} of {total}", end="", flush=True)
                last_line, is_shown = time.monotonic(), True
            yield item
    finally:
        if is_shown:
            print(flush=True)
