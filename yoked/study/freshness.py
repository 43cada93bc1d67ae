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
from yoked.study.inputs import Fingerprints, Input, fingerprints
from yoked.study.known_steps import known_steps
from yoked.support.errors import YokedWarning
from yoked.support.files import remove, write_text
from yoked.support.progress import console

RECORD_FILE = "made-from.json"
OUT_OF_DATE_FOLDER = "out-of-date"


EACH_FOLDER = "[!.]*"
"""Ends the pattern of folders that a command makes one at a time, leaving the others."""


class _Output(NamedTuple):
    """One step's files for one cohort."""

    command: str
    patterns: tuple[str, ...]
    rests_on: set[str]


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
        Stale(path, output.command, ())
        for path, output in _results(aside)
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


def _outputs() -> Iterator[_Output]:
    """What no step writes is left alone: the cache, logs and users' own files."""
    for step in known_steps():
        inputs = set(step.rests_on)
        yield _Output(step.command, step.writes, inputs)
        if step.needs_trials:
            pilots, simulated = (
                tuple(f"{folder}/{pattern}" for pattern in step.writes)
                for folder in ("pilots", "simulated")
            )
            yield _Output("analyze --pilots", pilots, inputs)
            inputs = inputs - {Input.TRIALS, Input.RECORDINGS} | {Input.SIMULATED}
            yield _Output(f"{step.command} --simulated", simulated, inputs)


def _results(folder: Path) -> Iterator[tuple[Path, _Output]]:
    for output in _outputs():
        for pattern in output.patterns:
            yield from ((path, output) for path in sorted(folder.glob(pattern)))


def _record(study: Study) -> Fingerprints:
    """With no record, nothing is known of the results, and they all count as stale."""
    try:
        return dict(json.loads((study.results / RECORD_FILE).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _stale(study: Study, now: Fingerprints) -> list[Stale]:
    record = _record(study)
    # A record that lacks an input was written by another version, or is damaged.
    is_known = record.keys() >= now.keys()
    changed = [name for name in now if record[name] != now[name]] if is_known else [Input.YOKED]
    return [
        Stale(path, output.command, reasons)
        for path, output in _results(study.results)
        if (reasons := tuple(str(name) for name in changed if _rests_on(output, name)))
    ]


def _rests_on(output: _Output, name: str) -> bool:
    is_of_a_cohort = name in (Input.TRIALS, Input.RECORDINGS, Input.SIMULATED)
    if Input.EVERYTHING not in output.rests_on:
        return name in output.rests_on
    return not is_of_a_cohort or (name == Input.SIMULATED) == (Input.SIMULATED in output.rests_on)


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

    def place(path: Path, output: _Output) -> tuple[Path, tuple[str, ...]]:
        is_one_of_many = output.patterns[0].endswith(EACH_FOLDER)
        return path if is_one_of_many else path.parent, output.patterns

    aside = study.results / OUT_OF_DATE_FOLDER
    made = {place(aside_path(study, path), output) for path, output in _results(study.results)}
    for path, output in list(_results(aside)):
        if place(path, output) in made:
            remove(path)
    if not any(_results(aside)):
        remove(aside)


def _listed(stale: list[Stale], root: Path, most: int = 3) -> str:
    names = [each.path.relative_to(root).as_posix() for each in stale]
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)
