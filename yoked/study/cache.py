"""Results kept job by job, so that only what is out of date is worked out again."""

import hashlib
import json
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle
import numpy as np
from joblib.hashing import NumpyHasher

from yoked.core.jobs import Item, JobMap, Record, Workers
from yoked.study.inputs import library_versions, source_hash
from yoked.support.files import replacing
from yoked.support.notebooks import kernel_shell

_JSON_ENTRY = "__json__"


@dataclass(frozen=True)
class CachedJobs(Workers):
    """Stores each result as it arrives, under a hash of its function, its item and the code."""

    folder: Path
    workers: JobMap

    def finished(
        self, function: Callable[[Item], Record], items: Sequence[Item]
    ) -> Iterator[tuple[int, Record]]:
        identity = (code_version(), _hash(function))
        paths = [self.folder / f"{_hash((identity, item))}.npz" for item in items]
        missing = []
        for position, path in enumerate(paths):
            if (record := _load(path)) is None:
                missing.append(position)
            else:
                yield position, record
        for index, record in self._run(function, [items[position] for position in missing]):
            yield missing[index], _store(paths[missing[index]], record)

    def _run(
        self, function: Callable[[Item], Record], items: list[Item]
    ) -> Iterable[tuple[int, Record]]:
        if isinstance(self.workers, Workers):
            return self.workers.finished(function, items)
        return enumerate(self.workers(function, items, label="Working"))


def _hash(value: Any) -> str:
    return _Hasher().hash(value)


class _Hasher(NumpyHasher):
    """Knows a script's or notebook's classes by their code, which changes under the same name."""

    def save(self, obj: Any) -> None:
        if isinstance(obj, type | FunctionType) and obj.__module__ == "__main__":
            script = Path(getattr(sys.modules["__main__"], "__file__", ""))
            is_in_cell = kernel_shell() or not script.is_file()
            obj = (obj.__qualname__, cloudpickle.dumps(obj) if is_in_cell else script.read_bytes())
        super().save(obj)


def uncached(jobs: JobMap) -> JobMap:
    """Return the workers behind a job map, for work whose items have no stable hash."""
    return jobs.workers if isinstance(jobs, CachedJobs) else jobs


def code_version() -> str:
    """Hash the source of yoked and its plug-ins, and the versions of the libraries that compute."""
    return hashlib.sha256(repr((source_hash(), library_versions())).encode()).hexdigest()


def _store(path: Path, record: Record) -> Record:
    arrays: dict[str, Any] = {k: v for k, v in record.items() if isinstance(v, np.ndarray)}
    rest = json.dumps(
        {k: v for k, v in record.items() if k not in arrays}, default=lambda x: x.tolist()
    )
    with replacing(path) as scratch:
        np.savez(
            scratch,
            allow_pickle=False,
            **arrays,
            **{_JSON_ENTRY: np.frombuffer(rest.encode(), "u1")},
        )
    # Through JSON here too, so that a first run and a cached one give the very same types.
    return json.loads(rest) | arrays


def _load(path: Path) -> Record | None:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            arrays = dict(stored)
        return json.loads(arrays.pop(_JSON_ENTRY).tobytes()) | arrays
    except (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile):
        return None
