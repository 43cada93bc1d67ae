"""A session's journal: one JSON record a line, only ever appended to, and synced each time.

The records are described in ``docs/reference/journal.md``. A later format may add records and
fields, but every format that was ever written must stay readable.
"""

import json
import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.lab.journal_fields import field_problem
from yoked.support.errors import YokedError
from yoked.support.files import patiently, sync, write_text

FORMAT = 1
REHEARSAL = "rehearsal"
"""The `source` of every trial that no participant did."""
LOST_FOCUS = "lost focus"
"""Why a trial is excluded whose response could have gone to another window."""
MAX_MB = 250
_MOST_LINE_BYTES = 10_000_000
_SESSION_FIELDS = ("source", "participant", "session")

Record = dict[str, Any]


@dataclass(frozen=True)
class Journal:
    """What a journal holds. A run is one sitting: resuming starts another, with a new clock."""

    header: Record
    records: list[Record]

    def of_type(self, kind: str) -> list[Record]:
        """Return the records of one type, in the order that they were written."""
        return [record for record in self.records if record["type"] == kind]

    @cached_property
    def runs(self) -> list[Record]:
        """Each run's software, rig, measured screen and calibration."""
        return self.of_type("run")

    @cached_property
    def rows(self) -> list[Record]:
        """The finished trials, as rows of a trial table."""
        return [record["row"] for record in self.of_type("trial")]

    @cached_property
    def trials(self) -> pd.DataFrame:
        """The finished trials, as a trial table."""
        table = pd.DataFrame(self.rows)
        times = (*response_columns(self.header).values(), "onset_s")
        return table.astype(dict.fromkeys(times, float)) if self.rows else table

    @property
    def finished(self) -> bool:
        """Whether every planned trial is there."""
        return len(self.rows) == self.header["n_planned"]


def read_journal(path: Path) -> Journal:
    """Read a journal, even one that a crash cut short or that is being written.

    Flip times are left out, being most of the file; `journal_records` gives them.
    """
    header, *records = _records(path, with_flips=False)
    return Journal(header, records)


def journal_trials(path: Path) -> pd.DataFrame:
    """Return a journal's finished trials as a trial table, which is empty if there are none."""
    return read_journal(path).trials


def journal_records(path: Path) -> Iterator[Record]:
    """Yield every whole record, the header first."""
    return _records(path, with_flips=True)


def read_header(path: Path) -> Record:
    """Return who did the session, and with which design, reading only the first line."""
    with patiently(lambda: path.open("rb")) as file:
        header = _parse(file.readline(_MOST_LINE_BYTES))
    if header is None or header["type"] != "session" or not isinstance(header.get("format"), int):
        raise _damaged(path, 1, "it is not the header of a session")
    if header["format"] > FORMAT:
        raise YokedError(
            f"{path} has journal format {header['format']}, and this yoked reads up to format "
            f"{FORMAT}. Update yoked."
        )
    if problem := field_problem(header):
        raise _damaged(path, 1, problem)
    return header


def _records(path: Path, *, with_flips: bool) -> Iterator[Record]:
    """Yield the records. A line that a crash cut short may end the file, or precede a new run."""
    if path.stat().st_size > MAX_MB * 1e6:
        raise YokedError(f"{path} is larger than a journal's limit of {MAX_MB} MB.")
    yield (header := read_header(path))
    first_cut_line = None
    n_runs = n_trials = 0
    with patiently(lambda: path.open("rb")) as file:
        file.readline()
        for number, line in enumerate(iter(partial(file.readline, _MOST_LINE_BYTES), b""), 2):
            if not line.strip():
                continue
            if (record := _parse(line if with_flips else _without_flips(line))) is None:
                first_cut_line = first_cut_line or number
                continue
            if first_cut_line and record["type"] != "run":
                raise _damaged(path, first_cut_line, "it is not a whole record")
            first_cut_line = None
            n_runs += record["type"] == "run"
            n_trials += record["type"] == "trial"
            if problem := field_problem(record) or _misplaced(record, header, n_runs, n_trials):
                raise _damaged(path, number, problem)
            if not with_flips:
                record.pop("flips_us", None)
            yield record


def _misplaced(record: Record, header: Record, n_runs: int, n_trials: int) -> str | None:
    """Say how a record clashes with those before it. The counts include the record itself."""
    if record["type"] == "session":
        return "a second session begins here"
    if record.get("run") != n_runs or not n_runs:
        return "the start of its run is missing or repeated"
    if record["type"] == "end" and record["reason"] == "finished":
        return "trials are missing before it" if n_trials != header["n_planned"] else None
    if record["type"] != "trial":
        return None
    row = record["row"]
    if n_trials > header["n_planned"]:
        return f"the session has only {header['n_planned']} trials"
    if row["trial"] != n_trials:
        return f"trial {n_trials} should stand here"
    if row["run"] != n_runs or any(row[name] != header[name] for name in _SESSION_FIELDS):
        return "its trial is of another session than the first line names"
    if lacking := [name for name in _answer_columns(header) if name not in row]:
        return f"its row.{lacking[0]} is missing or garbled"
    if not 0 < record["n_timeline_events"] <= len(record["events"]):
        return "its events are garbled"
    return None


def response_columns(header: Record) -> dict[str, str]:
    """Return the column of each response of a session, in order, with that of its time."""
    return header.get("responses") or {"choice": "response_time"}


def _answer_columns(header: Record) -> list[str]:
    responses = response_columns(header)
    return [
        *responses,
        *responses.values(),
        *(["answer"] if header.get("has_answer", True) else []),
    ]


def _without_flips(line: bytes) -> bytes:
    """Drop the flip times that end a trial's line, if complete. That halves the time to parse."""
    start, opening, rest = line.rpartition(b',"flips_us":[')
    is_whole = opening and rest.translate(None, b"0123456789,").rstrip() == b"]}"
    return start + opening + b"]}" if is_whole else line


def stimulus_intervals(trial: Record) -> NDArray[np.float64]:
    """Return how long each frame of a trial's timeline stayed up, in seconds, from its record."""
    first, last = trial["events"][0], trial["events"][trial["n_timeline_events"] - 1]
    return np.divide(
        trial["flips_us"][first["flip"] + 1 : last["flip"] + last["n_frames"] + 1], 1e6
    )


def create_journal(path: Path, header: Mapping[str, Any]) -> None:
    """Start a journal, whole or not at all. The caller holds the participant's lock."""
    if path.exists():
        raise YokedError(f"{path} exists already, and a journal is never overwritten.")
    write_text(path, _line({"type": "session", "format": FORMAT, "at": _now(), **header}))
    if os.name == "posix":
        # A new file survives a power cut only once the folders that name it are synced too.
        for folder in path.resolve().parents[:4]:
            descriptor = os.open(folder, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)


class JournalWriter:
    """Appends the records of one run. Each is on the disk when `append` returns."""

    def __init__(self, path: Path, run: int) -> None:
        self.path, self.run = path, run

    def append(self, kind: str, /, **fields: Any) -> None:
        """Add a record, on a line of its own even if the last one was cut short."""
        line = _line({"type": kind, "run": self.run, "at": _now(), **fields}).encode()
        try:
            # Opened anew each time, so that a journal that was moved or unplugged is noticed.
            with patiently(lambda: self.path.open("rb+")) as file:
                file.seek(-1, os.SEEK_END)
                file.write(line if file.read(1) == b"\n" else b"\n" + line)
                sync(file)
        except OSError as error:
            remedy = "Free some space on that disk, or reconnect it."
            if isinstance(error, PermissionError):
                remedy = "Close any program that holds it, and check that you may write to it."
            raise JournalFailure(
                f"Cannot write to {self.path}: {error.strerror}. {remedy}"
            ) from error


class JournalFailure(YokedError):
    """The disk refused a record. Nothing more may be written in this run."""


def plain(value: Any) -> Any:
    """Return a value as it reads back from a journal: JSON's types, with None for missing.

    >>> plain({"a": (np.int64(1), np.nan)})
    {'a': [1, None]}
    """
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(name): plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or value is pd.NA:
        return None
    return value if isinstance(value, str | int) else str(value)


def _line(record: Mapping[str, Any]) -> str:
    line = json.dumps(plain(record), separators=(",", ":"), allow_nan=False) + "\n"
    if len(line) > _MOST_LINE_BYTES:
        raise YokedError(
            f"A journal's '{record['type']}' record would pass the limit of "
            f"{_MOST_LINE_BYTES / 1e6:g} MB. Shorten the notes, or the task's columns."
        )
    return line


def _parse(line: bytes) -> Record | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) and isinstance(record.get("type"), str) else None


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _damaged(path: Path, line: int, problem: str) -> YokedError:
    return YokedError(f"{path} is damaged at line {line}: {problem}. Restore it from a backup.")
