"""Each benchmark in a process of its own, so that a crash or a missing peer costs no other row."""

import importlib
import multiprocessing
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection

from benchmarks.measure import Failure, Row, each_of, own_peak_mb


def results_of(module: str) -> Iterator[Row | Failure]:
    """Yield the rows of a benchmark as they come, and what went wrong."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_send_rows, args=(module, sender))
    process.start()
    sender.close()
    with receiver, suppress(EOFError, BrokenPipeError):  # Windows gives the second
        # Its helpers may outlive it, and hold the pipe open.
        while process.is_alive() or receiver.poll():
            if receiver.poll(0.1):
                yield receiver.recv()
    process.join()
    if process.exitcode:
        yield Failure(module, f"its process ended with status {process.exitcode}")


def _send_rows(module: str, sender: Connection) -> None:
    for result in each_of({module: lambda: importlib.import_module(module).rows()}):
        if isinstance(result, Row) and result.peak_mb is None:
            result = replace(result, peak_mb=own_peak_mb(), peak_has_peers=True)
        sender.send(result)
