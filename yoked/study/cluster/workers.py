"""Where a command's jobs run: in local processes, on a Dask scheduler, or through Slurm."""

import atexit
import logging
import shutil
import subprocess
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from pickle import PicklingError
from typing import Any, Self

import cloudpickle
import joblib

from yoked.core.jobs import CannotTravel, Item, LocalJobs, Record, Workers, one_thread
from yoked.study.cache import code_version
from yoked.study.folder import Study
from yoked.study.plugins.catalog import MODULE_PREFIX
from yoked.support.errors import YokedError, require_extra
from yoked.support.progress import console

_MOST_BY_DEFAULT = 8
_CONNECT_TIMEOUT_S = 10


def choose_workers(n_jobs: int | None, cluster: str | None, study: Path) -> Workers:
    """Return what ``--jobs`` and ``--cluster`` ask for."""
    if cluster is None:
        return LocalJobs(n_jobs or min(joblib.cpu_count(), _MOST_BY_DEFAULT))
    if cluster == "slurm":
        return SlurmJobs(Study.open(study), n_jobs)
    if n_jobs is not None:
        raise YokedError("A scheduler has its own workers, so --jobs does not go with its address.")
    return DaskJobs(cluster)


class _Cluster(Workers):
    """Connects when the first job comes, and lets go on leaving a ``with`` block or at exit."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if "_connection" in vars(self):
            vars(self).pop("_connection")[0].close()

    @abstractmethod
    def _connect(self, opened: ExitStack) -> Any:
        """Return a Dask client, leaving whatever must be closed to `opened`."""

    @cached_property
    def _connection(self) -> tuple[ExitStack, Any]:
        require_extra("cluster", "distributed", "dask_jobqueue", "cryptography")
        with ExitStack() as opened:
            client = self._connect(opened)
            atexit.register(self.__exit__)
            return opened.pop_all(), client

    def finished(
        self, function: Callable[[Item], Record], items: Sequence[Item]
    ) -> Iterator[tuple[int, Record]]:
        if not items:
            return
        _, client = self._connection
        from distributed import KilledWorker, as_completed

        if not client.nthreads():
            console.print("Waiting for the cluster's workers ...")
        # Packed here: Dask would send a study's own classes by a name that workers cannot import.
        packed = (_packed(function, item) for item in items)
        positions = {
            client.submit(_run_packed, job, code_version(), pure=False): position
            for position, job in enumerate(packed)
        }
        try:
            for future in as_completed(list(positions), loop=client.loop):
                yield positions.pop(future), future.result()
        except KilledWorker as error:
            raise YokedError(
                "One job killed worker after worker. Give them more memory."
            ) from error
        finally:
            client.cancel(list(positions))


@dataclass(frozen=True)
class DaskJobs(_Cluster):
    """Runs jobs on the Dask scheduler at an address. A job whose worker dies is run again."""

    address: str

    def _connect(self, opened: ExitStack) -> Any:
        from distributed import Client

        if not self.address:  # Dask would start a cluster of its own, with open ports
            raise YokedError("Give a scheduler's address, such as tcp://HOST:8786, or 'slurm'.")
        try:
            client = Client(self.address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise YokedError(
                f"No Dask scheduler answers at '{self.address}' ({error}). Give an address such as "
                "tcp://HOST:8786, or 'slurm'."
            ) from error
        opened.callback(client.close)
        return client


@dataclass(frozen=True)
class SlurmJobs(_Cluster):
    """Keeps workers going as Slurm jobs, as the study's ``[slurm]`` table says."""

    study: Study
    n_workers: int | None = None

    def _connect(self, opened: ExitStack) -> Any:
        import dask
        from dask_jobqueue import SLURMCluster
        from distributed import Client

        from yoked.study.cluster.nodes import Scheduler, Worker

        if not shutil.which("sbatch"):
            raise YokedError("There is no sbatch here. Use --cluster slurm on a login node.")
        settings, folder = self.study.settings.slurm, self.study.results.resolve() / "slurm"
        folder.mkdir(parents=True, exist_ok=True)
        cluster = SLURMCluster(
            cores=1,
            processes=1,
            memory=settings.memory,
            walltime=settings.walltime,
            queue=settings.queue,
            account=settings.account,
            job_extra_directives=list(settings.directives),
            job_name="yoked",
            log_directory=str(folder),
            # A scheduler runs what it is sent, so only holders of this run's keys may reach it.
            security=True,
            shared_temp_directory=str(folder),
            scheduler_cls=Scheduler,
            scheduler_options={"host": settings.host, "dashboard": False},
            worker_extra_args=[
                *dask.config.get("jobqueue.slurm.worker-extra-args"),
                *["--no-dashboard", "--worker-class", f"{Worker.__module__}.{Worker.__name__}"],
            ],
            silence_logs=logging.ERROR,
        )
        opened.callback(cluster.close)
        # Dask would retry a refused job for ever, in silence.
        trial = subprocess.run(
            ["sbatch", "--test-only"], input=cluster.job_script(), capture_output=True, text=True
        )
        if trial.returncode:
            said = " ".join(trial.stderr.splitlines()[-2:])
            raise YokedError(f"Slurm refuses the job ({said}). Check [slurm] in study.toml.")
        # Adaptive scaling also replaces a worker that has reached its time limit.
        n_workers = self.n_workers or settings.n_workers
        cluster.adapt(minimum_jobs=n_workers, maximum_jobs=n_workers)
        opened.callback((client := Client(cluster, set_as_default=False)).close)
        return client


def _packed(function: Callable[[Item], Record], item: Item) -> bytes:
    try:
        return cloudpickle.dumps((function, item))
    except (PicklingError, TypeError) as error:
        raise CannotTravel from error


def _run_packed(job: bytes, expected_version: str) -> Record:
    if code_version() != expected_version:
        raise YokedError(
            "A worker has other versions of yoked or its libraries than this machine, so its "
            "results could differ. Install the same on both, and restart the workers."
        )
    try:
        function, item = cloudpickle.loads(job)
    except ModuleNotFoundError as error:
        if not str(error.name).startswith(MODULE_PREFIX):
            raise YokedError(f"A worker lacks '{error.name}'. Install it there too.") from error
        raise CannotTravel from error
    with one_thread():
        return function(item)
