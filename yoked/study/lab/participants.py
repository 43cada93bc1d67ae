"""``participants.tsv``: pseudonyms, counterbalancing cells, consent and screening."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import pandas as pd
from filelock import FileLock, Timeout

from yoked.core.errors import YokedError
from yoked.core.files import read_text
from yoked.core.tsv import unguarded, write_tsv
from yoked.study.folder import Study, participant_folder_name
from yoked.study.importing.cells import read_cells

PARTICIPANTS_FILE = "participants.tsv"
COLUMNS = ("participant", "cell", "consent_version", "screening", "notes")
_PSEUDONYM = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,31}")
_NO_VALUE = ("", "n/a", "na")

Participant = dict[str, str]
"""One row, as text. An empty string is a missing value."""


class InUse(YokedError):
    """Another process is running this participant."""


def read_participants(study: Study) -> dict[str, Participant]:
    """Return each enrolled participant's row by ID, however a spreadsheet saved the file."""
    path = study.root / PARTICIPANTS_FILE
    if len(_lines(study)) < 2:
        return {}
    cells = unguarded(read_cells(path, expected=COLUMNS))
    if "participant" not in cells or not cells.columns.is_unique:
        raise YokedError(f"{path} needs one column 'participant', and no column twice.")
    rows: dict[str, Participant] = {}
    for line, given in cells.iterrows():
        row = dict.fromkeys(COLUMNS, "") | {str(name): text for name, text in given.items()}
        row |= {name: "" for name in COLUMNS if row[name].lower() in _NO_VALUE}
        row["screening"], row["cell"] = (
            row["screening"].lower(),
            re.sub(r"[.,]0+$", "", row["cell"]),
        )
        cell_numbers = ["", *map(str, range(study.task.n_cells))]
        problems = {
            "the participant's ID is missing": not row["participant"],
            f"'{row['participant']}' is listed twice": row["participant"] in rows,
            f"cell must be from 0 to {cell_numbers[-1]}": row["cell"] not in cell_numbers,
            "screening must be passed or failed": row["screening"] not in ("", "passed", "failed"),
        }
        if problem := next((problem for problem, found in problems.items() if found), None):
            raise YokedError(f"{path}, line {line}: {problem}.")
        rows[row["participant"]] = row
    return rows


def enrol(study: Study, participant: str, values: Mapping[str, str]) -> None:
    """Add a participant or fill in their row, keeping every other row and column."""
    with study.locked():
        rows = read_participants(study)
        header = _lines(study)[:1] if not rows else []
        columns = [name for line in header for name in re.split("[\t,;]", line) if name.strip()]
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
            f"'{participant}' cannot be a participant's ID. Use a code such as p007, of up to 32 "
            "letters, digits, - and _, and never a name."
        )


def emptiest_cell(study: Study, rows: Mapping[str, Participant]) -> int:
    """Return the counterbalancing cell with the fewest participants, the lowest if several tie."""
    counts = cell_counts(study, rows)
    return counts.index(min(counts))


def cell_counts(study: Study, rows: Mapping[str, Participant]) -> list[int]:
    """Return how many participants each counterbalancing cell has, leaving out pilots."""
    taken = [row["cell"] for name, row in rows.items() if name not in study.pilots]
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


def _lines(study: Study) -> list[str]:
    path = study.root / PARTICIPANTS_FILE
    text = read_text(path, max_mb=10) if path.exists() else ""
    return [line for line in text.splitlines() if line.strip(" \t,;")]
