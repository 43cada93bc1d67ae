"""Keeping stale results from passing as current.

Every result in ``results`` was made from the inputs that ``results/made-from.json`` records. Before
that record changes, whatever rests on a changed input moves to ``results/out-of-date``. So the rule
holds wherever a command is stopped, and comparing the record with the study tells what is stale.

A command that has finished adds a receipt to the record. It lapses with any change to the inputs or
to the files in ``results``, and until then the command has nothing to do.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import BaseFileLock, FileLock, Timeout

from yoked.report.wording import first_of
from yoked.study.folder import Study, StudyFolder
from yoked.study.inputs import Fingerprints, Input, files_hash, fingerprints
from yoked.study.known_steps import known_steps
from yoked.support.errors import warn_user
from yoked.support.files import patiently, remove, write_text
from yoked.support.progress import console
from yoked.support.results import shows

RECORD_FILE = "made-from.json"
OUT_OF_DATE_FOLDER = "out-of-date"
CACHE_FOLDER = "cache"
EACH_FOLDER = "[!.]*"
"""Ends the pattern of folders that a command makes one at a time, leaving the others."""
_RECEIPTS = "finished"


class _Output(NamedTuple):
    """One step's files for one cohort."""

    command: str
    patterns: tuple[str, ...]
    rests_on: set[str]
    is_costly: bool


@shows()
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
            warn_user(
                f"The study's data changed meanwhile, so {_listed(stale, study.root)} may lack the "
                "latest. Run the command again."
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
    if not lines and any(_results(study.results)):
        return ["The results are up to date."]
    return lines


def leave_receipt(study: Study, command: str, receipt: dict[str, Any]) -> None:
    """Record that a command has finished. Call it last, within `updating`."""
    _drop_replaced(study)
    record = _record(study.results)
    receipts = record.get(_RECEIPTS, {}) | {command: receipt | {"files": _files_hash(study)}}
    _write_record(study.results, record | {_RECEIPTS: receipts})


def valid_receipt(study: Study, command: str) -> dict[str, Any] | None:
    """Return what a command left when it finished, if no input or result has changed since."""
    if not study.results.is_dir():
        return None
    with results_locked(study):
        record = _record(study.results)
        receipt = record.pop(_RECEIPTS, {}).get(command)
        if receipt and record == fingerprints(study) and receipt["files"] == _files_hash(study):
            return receipt
    return None


def _files_hash(study: Study) -> str:
    """Hash all the results, and the study's code, of which a plan fixes more than results use."""
    tops = [p for p in study.results.iterdir() if p.name not in (CACHE_FOLDER, RECORD_FILE)]
    below = (path for top in tops for path in top.rglob("*"))
    return files_hash(study.root, [*tops, *below, *study.root.glob("*.py")])


def aside_path(study: Study, result: Path) -> Path:
    """Return where a result lies while it is out of date."""
    return study.results / OUT_OF_DATE_FOLDER / result.relative_to(study.results)


def drop_out_of_date(study: Study, folder: Path, patterns: Iterable[str]) -> None:
    """Delete the earlier copies of the results in `folder` that a step has now dealt with."""
    for pattern in patterns:
        for path in list(aside_path(study, folder).glob(pattern)):
            remove(path)


def _lock(study: StudyFolder) -> BaseFileLock:
    return FileLock(study.root.resolve() / ".results.lock", is_singleton=True)


def _outputs() -> Iterator[_Output]:
    """List what the steps write. All else is left alone: the cache, logs and users' own files."""
    steps = known_steps()
    every_input = {*Input, *(name for step in steps for name in step.rests_on)}
    for step in steps:
        inputs = set(step.rests_on)
        if Input.EVERYTHING in inputs:
            inputs |= every_input - {Input.SIMULATED, Input.LIBRARIES}
        yield _Output(step.command, step.writes, inputs, step.is_costly)
        if step.needs_trials:
            patterns = tuple(f"pilots/{pattern}" for pattern in step.writes)
            yield _Output("analyze --pilots", patterns, inputs, step.is_costly)
            patterns = tuple(f"simulated/{pattern}" for pattern in step.writes)
            inputs = (inputs - {Input.TRIALS, Input.RECORDINGS}) | {Input.SIMULATED}
            yield _Output(f"{step.command} --simulated", patterns, inputs, step.is_costly)


def _order_of_remaking(output: _Output) -> int:
    """Put the report first, as its command remakes most, and fits before what rests on them."""
    n_inputs = len(output.rests_on)
    return -n_inputs if output.command.startswith("analyze") else n_inputs


def _results(folder: Path) -> Iterator[tuple[Path, _Output]]:
    for output in sorted(_outputs(), key=_order_of_remaking):
        for pattern in output.patterns:
            yield from ((path, output) for path in sorted(folder.glob(pattern)))


def _record(folder: Path) -> dict[str, Any]:
    """With no record, nothing is known of the results, and they all count as stale."""
    try:
        return dict(json.loads((folder / RECORD_FILE).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _write_record(folder: Path, record: dict[str, Any]) -> None:
    write_text(folder / RECORD_FILE, json.dumps(record, indent=2) + "\n")


def _changed(output: _Output, then: Fingerprints, now: Fingerprints) -> tuple[str, ...]:
    """Name the inputs of a step's files that have changed."""
    if not then.keys() >= now.keys():  # written by another version, or damaged
        return (str(Input.YOKED),)
    return tuple(name for name in now if name in output.rests_on and then[name] != now[name])


def _stale(study: Study, now: Fingerprints) -> list[Stale]:
    then = _record(study.results)
    return [
        Stale(path, output.command, changed)
        for path, output in _results(study.results)
        if (changed := _changed(output, then, now))
    ]


def _set_aside(study: Study, now: Fingerprints) -> bool:
    """Bring the record up to date, and say whether any result had to move for that."""
    then, has_moved = _record(study.results), False
    then.pop(_RECEIPTS, None)
    if then == now:
        return False
    aside = study.results / OUT_OF_DATE_FOLDER
    for path, output in list(_results(study.results)):
        if _changed(output, then, now):
            remove(aside_path(study, path))
            if output.is_costly:
                name = path.relative_to(study.results).as_posix()
                _write_record(aside, _record(aside) | {name: then})
            _move(path, aside_path(study, path))
            has_moved = True
    _write_record(study.results, now)
    _take_back(study, now)
    return has_moved


def _take_back(study: Study, now: Fingerprints) -> None:
    """Restore the costly results whose inputs are again those that they were made from."""
    aside = study.results / OUT_OF_DATE_FOLDER
    made_from = _record(aside)
    for path, output in list(_results(aside)):
        name = path.relative_to(aside).as_posix()
        is_current = not _changed(output, made_from.get(name, {}), now)
        if is_current and not (study.results / name).exists():
            _move(path, study.results / name)


def _move(path: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    patiently(path.rename, target)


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


def _listed(stale: list[Stale], root: Path) -> str:
    """Name tables first, since they tell which analyses are meant."""
    paths = [each.path for each in stale]
    paths.sort(key=lambda path: (path.parent.name == "figures", path.suffix != ".tsv"))
    return first_of([path.relative_to(root).as_posix() for path in paths], 3)
