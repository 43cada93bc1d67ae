"""What every benchmark shares: timing by turns, peak memory, and one table of ratios.

A benchmark is a module ``bench_NAME.py`` with a function ``rows()`` that yields `Row`.
"""

import multiprocessing
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

from rich.console import Console
from rich.table import Table
from threadpoolctl import threadpool_limits


@dataclass(frozen=True)
class Row:
    """One comparison. `ratio` is the peer's cost over yoked's, so more is better."""

    work: str
    peer: str
    ratio: float
    target: float | None = None
    agreement: str = ""
    peak_mb: float | None = None


def median_seconds(
    contenders: Mapping[str, Callable[[], object]],
    *,
    n_rounds: int = 3,
    clock: Callable[[], float] = time.process_time,
) -> dict[str, float]:
    """Time the contenders by turns on one thread, so that a busy moment costs them alike."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    with threadpool_limits(1):
        for _ in range(n_rounds):
            for name, work in contenders.items():
                start = clock()
                work()
                seconds[name].append(clock() - start)
    return {name: statistics.median(times) for name, times in seconds.items()}


def in_own_process(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float, float]:
    """Call a module-level function in a new process: its result, CPU seconds and peak MB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_measured, work, *arguments).result()


def _measured(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float, float]:
    with threadpool_limits(1):
        start = time.process_time()
        result = work(*arguments)
        seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return result, seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


def show(rows: Iterable[Row]) -> None:
    """Print the table."""
    table = Table("work", "against", "ratio", "target", "agreement", "peak MB")
    for row in rows:
        target = "" if row.target is None else f"{row.target:g}"
        missed = row.target is not None and row.ratio < row.target
        peak = "" if row.peak_mb is None else f"{row.peak_mb:.0f}"
        table.add_row(
            row.work,
            row.peer,
            f"{row.ratio:.3g}",
            target + " (missed)" * missed,
            row.agreement,
            peak,
        )
    Console(width=None if sys.stdout.isatty() else 170, markup=False).print(table)
