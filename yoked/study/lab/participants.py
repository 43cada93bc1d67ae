"""``participants.tsv``: pseudonyms, counterbalancing cells, consent and screening."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import pandas as pd
from filelock import FileLock, Timeout

from yoked.core.errors import YokedError
from yoked.core.files import read_text
from yoked.core.names import shown
from yoked.core.tsv import unguarded, write_tsv
from yoked.study.folder import Study, participant_folder_name
from yoked.study.importing.cells import read_cells

PARTICIPANTS_FILE = "participants.tsv"
FILLED_IN = ("cell", "consent_version", "screening")
"""The columns that a session fills in."""
COLUMNS = ("participant", *FILLED_IN, "notes")
MAX_MB = 10
_PSEUDONYM = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,31}")
_NO_VALUE = ("", "n/a", "na")

Participant = dict[str, str]
"""One row, as text. An empty string is a missing value."""


class InUse(YokedError):
    """Another process is running this participant."""


def read_participants(study: Study) -> dict[str, Participant]:
    """Return each enrolled participant's row by ID, however a spreadsheet saved the file."""
    return _read(study)[1]


def enrol(study: Study, participant: str, values: Mapping[str, str]) -> None:
    """Add a participant or fill in their row, keeping every other row and column."""
    with study.locked():
        columns, rows = _read(study)
        row = {"participant": participant} | rows.get(participant, {}) | dict(values)
        if row != rows.get(participant):
            table = pd.DataFrame([*(rows | {participant: row}).values()])
            table = table.reindex(columns=list(dict.fromkeys([*columns, *COLUMNS, *table])))
            try:
                write_tsv(table, study.root / PARTICIPANTS_FILE)
            except PermissionError as error:
                raise YokedError(
                    f"Cannot update {study.root / PARTICIPANTS_FILE}. Close it in any spreadsheet."
                ) from error


def require_pseudonym(participant: str) -> None:
    """Refuse an ID that could not be a code."""
    if not _PSEUDONYM.fullmatch(participant):
        raise YokedError(
            f"'{shown(participant)}' cannot be a participant's ID. Use a code such as p007, of "
            "up to 32 letters, digits, - and _, and never a name."
        )


def emptiest_cell(study: Study, rows: Mapping[str, Participant]) -> int:
    """Return the counterbalancing cell with the fewest participants, the lowest if several tie."""
    counts = cell_counts(study, rows)
    return counts.index(min(counts))


def cell_counts(study: Study, rows: Mapping[str, Participant]) -> list[int]:
    """Return how many participants each counterbalancing cell has, leaving out pilots."""
    taken = [rows[name]["cell"] for name in rows.keys() - study.pilots]
    return [taken.count(str(cell)) for cell in range(study.task.n_cells)]


@contextmanager
def claimed(study: Study, participant: str, *, wait_s: float = 0.5) -> Iterator[None]:
    """Hold a participant for one process. The system lets go if that process dies."""
    lock = _lock(study, participant)
    try:
        lock.acquire(timeout=wait_s)
    except Timeout as error:
        raise InUse(f"Another 'yoked run' is running participant {participant}.") from error
    try:
        yield
    finally:
        lock.release()


def is_claimed(study: Study, participant: str) -> bool:
    """Say whether a process is running this participant now."""
    try:
        with claimed(study, participant, wait_s=0):
            return False
    except InUse:
        return True


def _lock(study: Study, participant: str) -> FileLock:
    return FileLock(study.root / ".locks" / participant_folder_name(participant.casefold()))


def _read(study: Study) -> tuple[list[str], dict[str, Participant]]:
    """Return the file's columns, and its rows by ID."""
    path = study.root / PARTICIPANTS_FILE
    if not path.exists() or not read_text(path, max_mb=MAX_MB).strip():
        return [], {}
    cells = unguarded(read_cells(path, expected=COLUMNS, allow_empty=True, max_mb=MAX_MB))
    if "participant" not in cells or not cells.columns.is_unique:
        raise YokedError(f"{path} needs one column 'participant', and no column twice.")
    rows: dict[str, Participant] = {}
    cell_numbers = ["", *map(str, range(study.task.n_cells))]
    for line, given in cells.to_dict("index").items():
        row = dict.fromkeys(COLUMNS, "") | given
        row |= {name: "" for name in FILLED_IN if row[name].lower() in _NO_VALUE}
        row["participant"] = name = unicodedata.normalize("NFC", row["participant"])
        row["screening"] = row["screening"].lower()
        row["cell"] = re.sub(r"[.,]0+$", "", row["cell"])
        problems = {
            "the participant's ID is missing": not name,
            f"'{shown(name)}' is listed twice": name in rows,
            f"cell must be from 0 to {cell_numbers[-1]}": row["cell"] not in cell_numbers,
            "screening must be passed or failed": row["screening"] not in ("", "passed", "failed"),
        }
        if problem := next((problem for problem, found in problems.items() if found), None):
            raise YokedError(f"{path}, line {line}: {problem}.")
        rows[name] = row
    return cells.columns.tolist(), rows
