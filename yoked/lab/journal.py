"""A session's journal: one JSON record a line, only ever appended to, and synced each time.

The records are described in ``docs/journal.md``. A later format may add records and fields, but
every format that was ever written must stay readable.
"""

import json
import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.errors import YokedError
from yoked.core.files import write_text

FORMAT = 1
REHEARSAL = "rehearsal"
"""The `source` of every trial that no participant did."""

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
        return table.astype({"response_time": float, "onset_s": float}) if self.rows else table

    @property
    def finished(self) -> bool:
        """Whether every planned trial is there."""
        return len(self.rows) == self.header["n_planned"]


def read_journal(path: Path) -> Journal:
    """Read a journal, even one that a crash cut short or that is being written.

    Flip times are left out, being most of the file; `journal_records` gives them.
    """
    header, *records = (
        {name: value for name, value in record.items() if name != "flips_us"}
        for record in journal_records(path)
    )
    return Journal(header, records)


def journal_trials(path: Path) -> pd.DataFrame:
    """Return a journal's finished trials as a trial table, which is empty if there are none."""
    return read_journal(path).trials


def read_header(path: Path) -> Record:
    """Return who did the session, and with which design, reading only the first line."""
    with path.open("rb") as file:
        header = _parse(file.readline())
    if header is None or header["type"] != "session" or not isinstance(header.get("format"), int):
        raise _damaged(path, 1, "it is not the header of a session")
    if header["format"] > FORMAT:
        raise YokedError(
            f"{path} has journal format {header['format']}, and this yoked reads up to format "
            f"{FORMAT}. Update yoked."
        )
    return header


def journal_records(path: Path) -> Iterator[Record]:
    """Yield every whole record, the header first.

    Only a crash tears a line, so a torn line may stand at the end or before the next run. Anywhere
    else it is damage, as is a trial that is missing or repeated.
    """
    yield read_header(path)
    torn, n_trials = 0, 0
    with path.open("rb") as file:
        file.readline()
        for number, line in enumerate(file, 2):
            if not line.strip():
                continue
            if (record := _parse(line)) is None:
                torn = torn or number
                continue
            if torn and record["type"] != "run":
                raise _damaged(path, torn, "it is not a whole record")
            torn = 0
            if record["type"] == "trial":
                n_trials += 1
                if not isinstance(row := record.get("row"), dict) or row.get("trial") != n_trials:
                    raise _damaged(path, number, f"trial {n_trials} should stand here")
            yield record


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
        """Add a record, on a line of its own even if the last one was torn."""
        line = _line({"type": kind, "run": self.run, "at": _now(), **fields}).encode()
        try:
            # Opened anew each time, so that a journal that was moved or unplugged is noticed.
            with self.path.open("rb+") as file:
                file.seek(-1, os.SEEK_END)
                file.write(line if file.read(1) == b"\n" else b"\n" + line)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise JournalFailure(
                f"Cannot write to {self.path}: {error.strerror}. Free some space on that disk, "
                "or reconnect it."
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
    return json.dumps(plain(record), separators=(",", ":"), allow_nan=False) + "\n"


def _parse(line: bytes) -> Record | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) and "type" in record else None


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _damaged(path: Path, line: int, problem: str) -> YokedError:
    return YokedError(f"{path} is damaged at line {line}: {problem}. Restore it from a backup.")
