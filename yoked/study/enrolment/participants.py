"""``participants.tsv``: pseudonyms, counterbalancing cells, consent and screening."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from yoked.study.folder import Study, StudyFolder, participant_folder_name
from yoked.support.columns import SUMMARY_ROW
from yoked.support.errors import YokedError
from yoked.support.files import read_text, rewrite_text
from yoked.support.names import shown
from yoked.support.readers.cells import read_cells
from yoked.support.tsv import tsv_text, unguarded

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


def participants_path(study: StudyFolder, *, simulated: bool = False) -> Path:
    """Return the file's place. Simulated participants have one of their own, beside their data."""
    return (study.data_folder(simulated=True) if simulated else study.root) / PARTICIPANTS_FILE


def read_participants(study: Study, *, simulated: bool = False) -> dict[str, Participant]:
    """Return each enrolled participant's row by ID, however a spreadsheet saved the file."""
    return _read(study, simulated=simulated)[1]


def summary_rows(study: Study) -> list[str]:
    """Return what stands in place of an ID in rows such as "Total", which are nobody."""
    return [row["participant"] for row in _read(study)[2]]


def participant_cells(study: StudyFolder, *, simulated: bool = False) -> pd.DataFrame:
    """Return the file's cells by line number, with their values unchecked."""
    path = participants_path(study, simulated=simulated)
    if not path.exists() or not read_text(path, max_mb=MAX_MB).strip():
        return pd.DataFrame(columns=["participant"], dtype="str")
    cells = unguarded(
        read_cells(path, expected=COLUMNS, allow_empty=True, keep_unnamed=True, max_mb=MAX_MB)
    )
    if "participant" not in cells or not cells.columns.is_unique:
        raise YokedError(f"{path} needs one column 'participant', and no column twice.")
    return cells


def write_participants(study: StudyFolder, table: pd.DataFrame, *, simulated: bool = False) -> None:
    """Write the whole file. Hold the study's lock."""
    # Letters that may have been misread must not change case.
    spellings = participant_cells(study, simulated=simulated).attrs.get("spellings", {})
    path = participants_path(study, simulated=simulated)
    try:
        rewrite_text(path, tsv_text(table.rename(columns=spellings)))
    except PermissionError as error:
        raise YokedError(f"Cannot update {path}. Close it in any spreadsheet.") from error


def enrol(
    study: Study, participant: str, values: Mapping[str, str], *, simulated: bool = False
) -> None:
    """Add a participant or fill in their row, keeping every other row and column."""
    with study.locked():
        fill_in(study, {participant: values}, simulated=simulated)


def fill_in(
    study: Study, people: Mapping[str, Mapping[str, str]], *, simulated: bool = False
) -> None:
    """Do as `enrol` does, for several people at once. Hold the study's lock."""
    columns, rows, summaries = _read(study, simulated=simulated)
    filled = rows | {
        name: rows.get(name, {}) | dict(values) | {"participant": name}
        for name, values in people.items()
    }
    if filled != rows:
        table = pd.DataFrame([*filled.values(), *summaries])
        columns = list(dict.fromkeys([*columns, *COLUMNS, *table]))
        write_participants(study, table.reindex(columns=columns), simulated=simulated)


def require_pseudonym(participant: str) -> None:
    """Refuse an ID that could not be a code."""
    if not _PSEUDONYM.fullmatch(participant):
        raise YokedError(
            f"'{shown(participant)}' cannot be a participant's ID. Use a code such as p007, of "
            "up to 32 letters, digits, - and _, and never a name."
        )


def without_zeros(participant: str) -> str:
    """Return an ID as a spreadsheet would save it.

    >>> without_zeros("007"), without_zeros("p007")
    ('7', 'p007')
    """
    return re.sub(r"^0+(?=[0-9]+$)", "", participant)


def emptiest_cell(study: Study, rows: Mapping[str, Participant]) -> int:
    """Return the counterbalancing cell with the fewest participants, the lowest if several tie."""
    counts = cell_counts(study, rows)
    return counts.index(min(counts))


def cell_counts(study: Study, rows: Mapping[str, Participant]) -> list[int]:
    """Return how many participants each counterbalancing cell has, leaving out pilots."""
    taken = [rows[name]["cell"] for name in rows.keys() - study.pilots]
    return [taken.count(str(cell)) for cell in range(study.task.n_cells)]


@contextmanager
def claimed(study: StudyFolder, participant: str, *, wait_s: float = 0.5) -> Iterator[None]:
    """Hold a participant for one process. The system lets go if that process dies."""
    lock = FileLock(lock_file(study, participant))
    try:
        lock.acquire(timeout=wait_s)
    except Timeout as error:
        raise InUse(f"Another 'yoked run' is running participant {participant}.") from error
    try:
        yield
    finally:
        lock.release()


def is_claimed(study: StudyFolder, participant: str) -> bool:
    """Say whether a process is running this participant now."""
    try:
        with claimed(study, participant, wait_s=0):
            return False
    except InUse:
        return True


def lock_file(study: StudyFolder, participant: str) -> Path:
    """Return the file by which a participant is claimed. Its name holds their ID."""
    return study.root / ".locks" / participant_folder_name(participant.casefold())


def _read(
    study: Study, *, simulated: bool = False
) -> tuple[list[str], dict[str, Participant], list[Participant]]:
    """Return the file's columns, its people's rows by ID, and the rows that sum them up."""
    path = participants_path(study, simulated=simulated)
    cells = participant_cells(study, simulated=simulated)
    rows: dict[str, Participant] = {}
    summaries: list[Participant] = []
    cell_numbers = ["", *map(str, range(study.task.n_cells))]
    for line, given in cells.to_dict("index").items():
        row = dict.fromkeys(COLUMNS, "") | given
        if _is_summary(study, row, follows_one=bool(summaries)):
            summaries.append(row)
            continue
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
    return cells.columns.tolist(), rows, summaries


def _is_summary(study: Study, row: Participant, *, follows_one: bool) -> bool:
    """Tell a row such as Total from a person. SD may be initials, unless it follows a summary."""
    name = row["participant"]
    if not SUMMARY_ROW.fullmatch(name) or (name.lower() == "sd" and not follows_one):
        return False
    is_screened = row["screening"].lower() in ("passed", "failed")
    return not is_screened and not study.participant_folder(name, simulated=False).exists()
