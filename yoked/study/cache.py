"""Results kept job by job, so that only what is out of date is worked out again."""

import hashlib
import json
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import joblib
import numpy as np

import yoked
from yoked.core.files import replacing
from yoked.core.jobs import Item, JobMap, Record

_JSON_ENTRY = "__json__"
_LIBRARIES = ("numpy", "scipy", "numba", "mne", "scikit-learn", "torch", "pymc", "nutpie")


@dataclass(frozen=True)
class CachedJobs:
    """A job map that stores each result under a hash of its function, its item and the code."""

    folder: Path
    workers: JobMap

    def __call__(
        self, function: Callable[[Item], Record], items: Sequence[Item], *, label: str
    ) -> list[Record]:
        identity = (code_version(), joblib.hash(function))
        paths = [self.folder / f"{joblib.hash((identity, item))}.npz" for item in items]
        records = {path: record for path in paths if (record := _load(path)) is not None}
        missing = {
            path: item for path, item in zip(paths, items, strict=True) if path not in records
        }
        jobs = [(path.resolve(), item) for path, item in missing.items()]
        results = self.workers(partial(_run_and_store, function), jobs, label=label)
        records.update(zip(missing, results, strict=True))
        return [records[path] for path in paths]


@cache
def code_version() -> str:
    """Return a hash of yoked's source and of the versions of the libraries that compute for it."""
    digest = hashlib.sha256()
    for path in sorted(Path(yoked.__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    for library in _LIBRARIES:
        try:
            digest.update(version(library).encode())
        except PackageNotFoundError:
            continue
    return digest.hexdigest()


def _run_and_store(function: Callable[[Item], Record], job: tuple[Path, Item]) -> Record:
    path, item = job
    record = function(item)
    arrays: dict[str, Any] = {k: v for k, v in record.items() if isinstance(v, np.ndarray)}
    rest = json.dumps({k: v for k, v in record.items() if k not in arrays}, default=_plain)
    with replacing(path) as scratch:
        np.savez(
            scratch,
            allow_pickle=False,
            **arrays,
            **{_JSON_ENTRY: np.frombuffer(rest.encode(), "u1")},
        )
    # Through JSON here too, so that a first run and a cached one give the very same types.
    return json.loads(rest) | arrays


def _plain(value: np.generic) -> Any:
    return value.tolist()


def _load(path: Path) -> Record | None:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            arrays = dict(stored)
        return json.loads(arrays.pop(_JSON_ENTRY).tobytes()) | arrays
    except (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile):
        return None
