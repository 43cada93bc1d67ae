"""Fingerprints of everything that a study's results are made from."""

import hashlib
import importlib
from collections.abc import Iterable
from enum import StrEnum
from functools import cache
from importlib.metadata import distributions, entry_points
from pathlib import Path

from yoked.study.enrolment.withdrawn import WITHDRAWALS_FILE
from yoked.study.folder import Study
from yoked.study.known_steps import known_steps
from yoked.study.plugins.catalog import ENTRY_POINT_GROUP
from yoked.study.store import has_trials
from yoked.support.files import patiently

_HEAD_BYTES = 2**18
_READ_WHOLE = (".tsv", ".jsonl")
_LIBRARIES = (
    "numpy",
    "scipy",
    "numba",
    "mne",
    "specparam",
    "scikit-learn",
    "torch",
    "pymc",
    "nutpie",
)


class Input(StrEnum):
    """One thing that results can rest on, in the words that tell a user of its change."""

    YOKED = "yoked itself"
    TASK = "the task, its design or the seed"
    OWN_OBSERVERS = "your own observers"
    EXCLUSIONS = "[exclusions]"
    SESSION = "[session]"
    RECORDS = "the study's name, plan or withdrawals"
    TRIALS = "the trials"
    RECORDINGS = "the recordings"
    SIMULATED = "the simulated participants"
    LIBRARIES = "the version of a library"
    EVERYTHING = "everything"
    """Short for every input but the libraries."""


Fingerprints = dict[str, str]
"""A hash for each `Input`, and for each input that a step brings."""


def fingerprints(study: Study) -> Fingerprints:
    """Hash a study's settings and code as they were opened, and its data as it is now.

    Only contents count, and no dates, so a copy of a study has the fingerprints of the original.
    """
    settings, root = study.settings, study.root
    people, simulated = (_stored_files(study.data_folder(simulated=kind)) for kind in (False, True))
    # Until there are people, the simulated participants stand in for them.
    analysed = people if has_trials(study) else people | simulated
    records = [*study.plan_files.values(), *root.glob(WITHDRAWALS_FILE)]
    # The modules of a study's own files are named by their content.
    own = sorted({each.__module__ for each in study.catalog.local_observers.values()})
    parts = {
        Input.YOKED: source_hash(),
        Input.TASK: (type(study.task).__module__, settings.task, settings.design, settings.seed),
        Input.OWN_OBSERVERS: own,
        Input.EXCLUSIONS: settings.exclusions.model_dump_json(),
        Input.SESSION: settings.session.model_dump_json(),
        **{name: each for step in known_steps() for name, each in step.inputs(study).items()},
        Input.RECORDS: (settings.name, [file_hash(path) for path in sorted(records)]),
        Input.TRIALS: [each for each in analysed.items() if "/eeg/" not in each[0]],
        Input.RECORDINGS: [each for each in analysed.items() if "/eeg/" in each[0]],
        Input.SIMULATED: simulated,
        Input.LIBRARIES: library_versions(),
    }
    return {str(name): _hash([repr(part).encode()]) for name, part in parts.items()}


@cache
def source_hash() -> str:
    """Hash the source of yoked and of its installed plug-ins."""
    packages = {point.module.partition(".")[0] for point in entry_points(group=ENTRY_POINT_GROUP)}
    paths = []
    for package in ["yoked", *sorted(packages)]:
        origin = Path(str(importlib.import_module(package).__file__))
        paths += sorted(origin.parent.rglob("*.py")) if origin.stem == "__init__" else [origin]
    return _hash(path.read_bytes().replace(b"\r\n", b"\n") for path in paths)


@cache
def library_versions() -> dict[str, str]:
    """Return the versions of the installed libraries that compute results."""
    return installed_versions(_LIBRARIES)


def installed_versions(names: Iterable[str]) -> dict[str, str]:
    """Return each package's version, leaving out those that are not installed."""
    found = {name: next(iter(distributions(name=name)), None) for name in names}
    return {name: package.version for name, package in found.items() if package}


def _stored_files(folder: Path) -> dict[str, str]:
    """Hash each participant's files. Hidden ones are scratch, or an operating system's."""
    names = (path.relative_to(folder.parent).as_posix() for path in folder.glob("sub-*/**/*"))
    paths = {name: folder.parent / name for name in sorted(names) if "/." not in name}
    return {name: file_hash(path) for name, path in paths.items() if path.is_file()}


def files_hash(root: Path, paths: Iterable[Path]) -> str:
    """Hash the names of files and folders under `root`, and the files. Hidden ones do not count."""
    names = sorted(path.relative_to(root).as_posix() for path in paths)
    return _hash(
        repr((name, (root / name).is_file() and file_hash(root / name))).encode()
        for name in names
        if "/." not in name
    )


def file_hash(path: Path) -> str:
    """Hash a table or journal whole. Of others, which can be gigabytes, hash the size and start."""
    with patiently(lambda: path.open("rb")) as file:
        content = file.read(-1 if path.suffix in _READ_WHOLE else _HEAD_BYTES)
    return _hash([content, str(path.stat().st_size).encode()])


def _hash(parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:20]
