"""What every benchmark shares: timing by turns, peak memory, and one table of ratios.

A benchmark is a module ``bench_NAME.py`` with a function ``rows()`` that yields `Row`. It
imports each peer where it is used, and runs its parts through `each_of`.
"""

import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import Console
from rich.table import Table
from threadpoolctl import threadpool_limits

_MAXRSS_A_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


@dataclass(frozen=True)
class Row:
    """One comparison. `ratio` is the peer's cost over yoked's, so more is better."""

    work: str
    peer: str
    ratio: float
    target: float | None = None
    agreement: str = ""
    peak_mb: float | None = None
    """Of a process that did yoked's side alone. If None, the benchmark's own is shown."""
    peak_has_peers: bool = False


class Failure(NamedTuple):
    """A benchmark, or a part of one, that could not be measured."""

    work: str
    reason: str


class Cost(NamedTuple):
    """Of a whole process."""

    cpu_s: float
    clock_s: float
    peak_mb: float


def each_of(parts: Mapping[str, Callable[[], Iterable[Row | Failure]]]) -> Iterator[Row | Failure]:
    """Yield the rows of each named part. One that fails says why, and the next still runs."""
    for name, part in parts.items():
        try:
            yield from part()
        except Exception as error:
            traceback.print_exc()
            yield Failure(name, f"{type(error).__name__}: {error}".partition("\n")[0])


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
    return result, seconds, own_peak_mb()


def own_peak_mb() -> float:
    """Return the most memory that this process has held."""
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _MAXRSS_A_MB


def peak_mb_of(work: Callable[..., Any], *arguments: Any) -> float:
    """Return the peak memory of a new process that makes this one call."""
    return in_own_process(work, *arguments)[2]


def run_python(folder: Path, *arguments: str, **environment: str) -> Cost:
    """Run Python in a folder. Its peak is never below the caller's, so call it from a light one."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.monotonic()
        process = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=folder,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"python {' '.join(arguments)} failed:\n{log.read()}")
    cpu_s = usage.ru_utime + usage.ru_stime
    return Cost(cpu_s, time.monotonic() - start, usage.ru_maxrss / _MAXRSS_A_MB)


def show(results: Iterable[Row | Failure]) -> None:
    """Print the table."""
    note = "ratio: the peer's cost over yoked's.  <: the peak of a process that ran peers too."
    table = Table("work", "against", "ratio", "target", "agreement", "peak MB", caption=note)
    for row in results:
        if isinstance(row, Failure):
            table.add_row(row.work, "", "FAILED", "", row.reason, "")
            continue
        target = "" if row.target is None else f"{row.target:.3g}"
        missed = row.target is not None and not row.ratio >= row.target
        peak = "" if row.peak_mb is None else f"{'<' * row.peak_has_peers}{row.peak_mb:.0f}"
        ratio = f"{row.ratio:.3g}" if row.ratio < 999 else f"{row.ratio:,.0f}"
        table.add_row(row.work, row.peer, ratio, target + " (missed)" * missed, row.agreement, peak)
    Console(width=None if sys.stdout.isatty() else 170, markup=False).print(table)
