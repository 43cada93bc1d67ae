"""Keeping stale results from passing as current.

Every result in ``results`` was made from the inputs that ``results/made-from.json`` records. Before
that record changes, whatever rests on a changed input moves to ``results/out-of-date``. So the rule
holds wherever a command is stopped, and comparing the record with the study tells what is stale.
"""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import BaseFileLock, FileLock, Timeout

from yoked.study.folder import Study, StudyFolder
from yoked.study.inputs import Fingerprints, Input, changed_inputs, fingerprints
from yoked.support.errors import YokedWarning
from yoked.support.files import remove, write_text
from yoked.support.progress import console

RECORD_FILE = "made-from.json"
OUT_OF_DATE_FOLDER = "out-of-date"


class _Kind(NamedTuple):
    command: str
    patterns: str
    rests_on: set[Input]


_EACH_FOLDER = "/[!.]*"
_TASK = {Input.YOKED, Input.TASK}
_OBSERVERS = _TASK | {Input.FIT, Input.OWN_OBSERVERS}
_NETWORKS = _TASK | {Input.NETWORKS}
_TRIALS = _TASK | {Input.TRIALS, Input.EXCLUSIONS}
_FITS = _TRIALS | _OBSERVERS

# What is not listed is left alone: the cache, logs, users' own files and the imaging matrices.
_OF_THE_STUDY = (
    _Kind("train", "networks/networks.tsv networks/learning_curves.tsv networks/*.npz", _NETWORKS),
    _Kind("dissect", "dissection/[!.]*.tsv dissection/arrays.npz", _NETWORKS | {Input.IMAGING}),
    _Kind("dissect", "dissection/report.html dissection/figures", _NETWORKS | {Input.IMAGING}),
    _Kind("recover", "recovery", _OBSERVERS),
    _Kind("power", "power", _OBSERVERS),
    _Kind("power --eeg", "eeg-power", _TASK),
    _Kind("preview", "preview", _TASK | {Input.SESSION}),
)
_EVERYTHING = set(Input) - {Input.SIMULATED}
_OF_A_COHORT = (
    _Kind("analyze", "report.html methods.md sessions.tsv figures/figure-*", _EVERYTHING),
    _Kind("analyze", "networks/twins.tsv networks/circuit.tsv", _FITS | _NETWORKS),
    _Kind("analyze", "networks/field_potential.tsv", _FITS | _NETWORKS | {Input.EEG}),
    _Kind("analyze", "behaviour exclusions.tsv", _TRIALS),
    _Kind("fit", "fits.tsv", _FITS),
    _Kind("fit --hierarchical", "hierarchical" + _EACH_FOLDER, _FITS),
    _Kind("compare", "comparison*.tsv", _FITS | _NETWORKS | {Input.COMPARE}),
    _Kind("eeg", "eeg", _FITS | {Input.EEG, Input.RECORDINGS}),
    _Kind("replicate", "replications" + _EACH_FOLDER, _EVERYTHING),
)


class Stale(NamedTuple):
    """A result that no longer follows from the study."""

    path: Path
    """Where it lies now."""
    command: str
    """What makes it again."""
    changed: tuple[str, ...]
    """What has changed; empty once the result has been moved to ``out-of-date``."""


@contextmanager
def updating(study: Study, made_from: Fingerprints | None = None) -> Iterator[None]:
    """Write results within this block, which one process enters at a time. It nests.

    `made_from` is for data that was read earlier. By default it is the study as it is now.
    """
    with results_locked(study) as is_outermost:
        if not is_outermost:
            yield
            return
        made_from = made_from or fingerprints(study)
        _set_aside(study, made_from)
        yield
        _drop_replaced(study)
        if stale := _stale(study, fingerprints(study)):
            warnings.warn(
                f"The study's data changed meanwhile, so {_listed(stale, study.root)} may lack the "
                "latest. Run the command again.",
                YokedWarning,
                stacklevel=3,
            )


@contextmanager
def results_locked(study: StudyFolder) -> Iterator[bool]:
    """Wait until no other process writes results. Yields False if this one was already at it."""
    lock = _lock(study)
    try:
        lock.acquire(timeout=0.5)
    except Timeout:
        console.print(
            "Waiting for another yoked command, which is writing this study's results ..."
        )
        lock.acquire()
    try:
        yield lock.lock_counter == 1
    finally:
        lock.release()


def set_aside_stale_results(study: Study) -> None:
    """Call after changing a study. It never waits, and never fails the change that was made."""
    lock = _lock(study)
    if lock.is_locked or not study.results.is_dir():
        return
    # If this cannot be done now, the record stays as it is, and the next command sees to it.
    with suppress(OSError), lock.acquire(blocking=False):
        if _set_aside(study, fingerprints(study)):
            aside = study.results / OUT_OF_DATE_FOLDER
            console.print(f"Earlier results are now out of date, and were moved to {aside}.")


def stale_results(study: Study) -> list[Stale]:
    """List the results that no longer follow from a study's data, settings and code."""
    if not study.results.is_dir():
        return []
    aside = study.results / OUT_OF_DATE_FOLDER
    waiting = [
        Stale(path, kind.command, ())
        for path, kind in _results(aside)
        if not (study.results / path.relative_to(aside)).exists()
    ]
    return _stale(study, fingerprints(study)) + waiting


def describe_stale_results(study: Study) -> list[str]:
    """Return the lines in which ``yoked status`` says what is out of date."""
    stale, lines = stale_results(study), []
    if changed := dict.fromkeys(name for each in stale for name in each.changed):
        lines.append(f"Changed since results were made: {'; '.join(changed)}.")
    for command in dict.fromkeys(each.command for each in stale):
        names = _listed([each for each in stale if each.command == command], study.root)
        lines.append(f"Out of date: {names}. Run: yoked {command}")
    return lines or ["The results are up to date."] * any(_results(study.results))


def aside_path(study: Study, result: Path) -> Path:
    """Return where a result lies while it is out of date."""
    return study.results / OUT_OF_DATE_FOLDER / result.relative_to(study.results)


def _lock(study: StudyFolder) -> BaseFileLock:
    return FileLock(study.root.resolve() / ".results.lock", is_singleton=True)


def _results(folder: Path) -> Iterator[tuple[Path, _Kind]]:
    kinds = [("", kind) for kind in (*_OF_THE_STUDY, *_OF_A_COHORT)]
    for kind in _OF_A_COHORT:
        simulated = kind.rests_on - {Input.TRIALS, Input.RECORDINGS} | {Input.SIMULATED}
        kinds += [
            ("pilots/", kind._replace(command="analyze --pilots")),
            ("simulated/", _Kind(f"{kind.command} --simulated", kind.patterns, simulated)),
        ]
    for prefix, kind in kinds:
        for pattern in kind.patterns.split():
            yield from ((path, kind) for path in sorted(folder.glob(prefix + pattern)))


def _record(study: Study) -> Fingerprints:
    """With no record, nothing is known of the results, and they all count as stale."""
    try:
        return dict(json.loads((study.results / RECORD_FILE).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _stale(study: Study, now: Fingerprints) -> list[Stale]:
    record = _record(study)
    changed = changed_inputs(record, now) if record else {Input.YOKED}
    return [
        Stale(path, kind.command, tuple(each.value for each in Input if each in reasons))
        for path, kind in _results(study.results)
        if (reasons := changed & kind.rests_on)
    ]


def _set_aside(study: Study, now: Fingerprints) -> list[Stale]:
    if _record(study) == now:
        return []
    for each in (stale := _stale(study, now)):
        remove(aside := aside_path(study, each.path))
        aside.parent.mkdir(parents=True, exist_ok=True)
        each.path.rename(aside)
    write_text(study.results / RECORD_FILE, json.dumps(now, indent=2) + "\n")
    return stale


def _drop_replaced(study: Study) -> None:
    """A command's new files replace all of its old ones, whose names may have been others."""

    def place(path: Path, kind: _Kind) -> tuple[Path, str]:
        return path if kind.patterns.endswith(_EACH_FOLDER) else path.parent, kind.patterns

    aside = study.results / OUT_OF_DATE_FOLDER
    made = {place(aside_path(study, path), kind) for path, kind in _results(study.results)}
    for path, kind in list(_results(aside)):
        if place(path, kind) in made:
            remove(path)
    if not any(_results(aside)):
        remove(aside)


def _listed(stale: list[Stale], root: Path, most: int = 3) -> str:
    names = [each.path.relative_to(root).as_posix() for each in stale]
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)
