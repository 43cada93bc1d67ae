"""The job map: all that fitting, training or EEG analysis knows of workers and caches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import joblib
from threadpoolctl import threadpool_limits

from yoked.core.errors import YokedError
from yoked.core.progress import track

Item = TypeVar("Item")

Record = dict[str, Any]
"""A job's result: JSON values, with NumPy arrays at the top level, so it is stored unpickled."""


class JobMap(Protocol):
    """Calls a module-level function on each item, and returns the results in the items' order.

    A result must follow from the item alone, which holds its seed: a study reuses it for as long
    as the item and the code stay the same.
    """

    def __call__(
        self, function: Callable[[Item], Record], items: Sequence[Item], *, label: str
    ) -> list[Record]: ...


@dataclass(frozen=True)
class LocalJobs:
    """Runs jobs in this process or in `n_workers` local ones, opening no port, with progress."""

    n_workers: int = 1

    def __post_init__(self) -> None:
        if self.n_workers < 1:
            raise YokedError(f"The number of jobs must be at least 1, not {self.n_workers}.")

    def __call__(
        self, function: Callable[[Item], Record], items: Sequence[Item], *, label: str
    ) -> list[Record]:
        return list(track(self._results(function, items), total=len(items), label=label))

    def _results(
        self, function: Callable[[Item], Record], items: Sequence[Item]
    ) -> Iterator[Record]:
        # One thread a job everywhere, so that sums round alike for any number of workers.
        if self.n_workers == 1 or len(items) < 2:
            with threadpool_limits(1):
                yield from map(function, items)
            return
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            parallel = joblib.Parallel(self.n_workers, return_as="generator", max_nbytes=None)
            yield from parallel(joblib.delayed(function)(item) for item in items)


def job_map(jobs: JobMap | int) -> JobMap:
    """Read a public function's `jobs` option: a job map, or a number of local processes."""
    return LocalJobs(jobs) if isinstance(jobs, int) else jobs
