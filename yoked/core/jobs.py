"""The job map: all that fitting, training or EEG analysis knows of workers and caches."""

import os
import sys
import threading
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from itertools import starmap
from pickle import PicklingError
from typing import Any, Protocol, TypeVar

import joblib
from joblib.externals.loky.process_executor import BrokenProcessPool, TerminatedWorkerError
from threadpoolctl import ThreadpoolController

from yoked.support.errors import YokedError, warn_user
from yoked.support.progress import track

Item = TypeVar("Item")

Record = dict[str, Any]
"""A job's result: JSON values, with NumPy arrays at the top level, so it is stored unpickled."""

_share_of_workers = ContextVar("share_of_workers", default=1)


class CannotTravel(YokedError):
    """A job holds something of a user's that cannot be copied to another process."""

    def __str__(self) -> str:
        return (
            "Your task or model uses something that cannot be sent to other processes, such as a "
            "function with @cache, a lock or an open file. Take it out, or use --jobs 1."
        )


class JobMap(Protocol):
    """Calls a module-level function on each item, and returns the results in the items' order.

    A result must follow from the item alone, which holds its seed: a study reuses it for as long
    as the item and the code stay the same.
    """

    def __call__(
        self, function: Callable[[Item], Record], items: Sequence[Item], *, label: str
    ) -> list[Record]: ...


class Workers(ABC):
    """A job map that hands over each result as soon as it is finished, wherever it ran."""

    @abstractmethod
    def finished(
        self, function: Callable[[Item], Record], items: Sequence[Item]
    ) -> Iterator[tuple[int, Record]]:
        """Yield each item's position with its result, in any order."""

    def __call__(
        self, function: Callable[[Item], Record], items: Sequence[Item], *, label: str
    ) -> list[Record]:
        results = dict(track(self.finished(function, items), total=len(items), label=label))
        return [results[position] for position in range(len(items))]


@dataclass(frozen=True)
class LocalJobs(Workers):
    """Runs jobs in this process or in `n_workers` local ones, opening no port."""

    n_workers: int = 1

    def __post_init__(self) -> None:
        if self.n_workers < 1:
            raise YokedError(f"The number of jobs must be at least 1, not {self.n_workers}.")

    def finished(
        self, function: Callable[[Item], Record], items: Sequence[Item]
    ) -> Iterator[tuple[int, Record]]:
        share = max(self.n_workers // max(len(items), 1), 1)
        jobs = [(function, position, item, share) for position, item in enumerate(items)]
        if self.n_workers > 1 and len(items) > 1:
            left = set(range(len(items)))
            try:
                with _started(jobs, self.n_workers, "generator_unordered") as results:
                    for position, record in results:
                        left.remove(position)
                        yield position, record
            except CannotTravel as error:
                warn_user(f"The work is done in one process, which is slower. {error}")
            jobs = [(function, position, items[position], 1) for position in sorted(left)]
        # One thread a job everywhere, so that sums round alike for any number of workers.
        with one_thread():
            yield from starmap(_call_with_position, jobs)


def ahead(
    function: Callable[[Item], Record], items: Sequence[Item]
) -> Generator[Record, None, None]:
    """Yield results in order, within a job, while its share of the workers makes the next ones.

    A job has a share where local workers outnumber the jobs. At most two results wait for each.
    """
    if (n_workers := _share_of_workers.get()) == 1:
        yield from map(function, items)
        return
    jobs = [(function, position, item, 1) for position, item in enumerate(items)]
    with ExitStack() as stack:
        waiting: Iterable[tuple[int, Record]] = ()
        for first in range(0, len(jobs), n_workers):
            following = _started(jobs[first : first + n_workers], n_workers, "generator")
            ready, waiting = waiting, stack.enter_context(following)
            yield from (record for _, record in ready)
        yield from (record for _, record in waiting)


@contextmanager
def _started(jobs: Sequence[Any], n_workers: int, return_as: str) -> Iterator[Iterator[Any]]:
    """Start jobs in local processes. Leaving the block cancels those that are unfinished."""
    # joblib replaces a worker whose memory has grown, which loses no job.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
    # The worker is told our ID, since we may be killed before it has started and can ask.
    watching = {"initializer": _end_with_parent, "initargs": (os.getpid(),)}
    with joblib.parallel_config("loky", inner_max_num_threads=1, **watching):
        pool = joblib.Parallel(n_workers, return_as=return_as, max_nbytes=None)
        results = pool(starmap(joblib.delayed(_call_with_position), jobs))
    try:
        yield results
    except TerminatedWorkerError as error:
        raise YokedError(
            "A worker process was killed, most often for want of memory. Run it again with fewer "
            "--jobs."
        ) from error
    except (BrokenProcessPool, PicklingError) as error:
        raise CannotTravel from error
    finally:
        # joblib warns of the jobs that an interruption cancels.
        with warnings.catch_warnings(action="ignore"):
            results.close()


def one_thread() -> AbstractContextManager[Any]:
    """Hold the numerical libraries to one thread, within a ``with`` block."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    # Finding them costs as much as a small fit, and only an import can bring another.
    return ThreadpoolController()


def _end_with_parent(parent: int) -> None:
    """Keep a worker from living on, with all its memory, after its command was killed."""

    def watch() -> None:
        if sys.platform == "win32":  # where a launcher stands between, and the ID never changes
            import _winapi

            with suppress(OSError):  # it has gone already
                process = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent)
                _winapi.WaitForSingleObject(process, _winapi.INFINITE)
        else:
            while os.getppid() == parent:
                time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _call_with_position(
    function: Callable[[Item], Record], position: int, item: Item, share: int
) -> tuple[int, Record]:
    token = _share_of_workers.set(share)
    try:
        return position, function(item)
    finally:
        _share_of_workers.reset(token)


def job_map(jobs: JobMap | int) -> JobMap:
    """Read a public function's `jobs` option: a job map, or a number of local processes."""
    return LocalJobs(jobs) if isinstance(jobs, int) else jobs
