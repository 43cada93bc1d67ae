"""Choosing where a command's jobs run."""

from pathlib import Path

import joblib

from yoked.core.jobs import JobMap, LocalJobs

_MOST_BY_DEFAULT = 8


def choose_workers(n_jobs: int | None, cluster: str | None, study: Path) -> JobMap:
    """Return local processes."""
    return LocalJobs(n_jobs or min(joblib.cpu_count(only_physical_cores=False), _MOST_BY_DEFAULT))
