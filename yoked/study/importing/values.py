"""Cells of text as the values that they stand for: gaps, lists, numbers and labels."""

from collections.abc import Iterable, Mapping

import pandas as pd

from yoked.core.errors import YokedError
from yoked.core.table import LONGEST_USUAL_RESPONSE_S, as_numbers, refuse_rows

UNITS = ("s", "ms")
_GAPS = ("", "na", "n/a", "#n/a", "nan", "none", "null", "undefined", "--", "[]")
_PLAINLY_MILLISECONDS = 100


def with_gaps(cells: pd.Series) -> pd.Series:
    """Mark the usual spellings of 'no value' as missing."""
    return cells.mask(cells.str.lower().isin(_GAPS))


def list_item(cells: pd.Series, position: int) -> pd.Series:
    """Take one item from cells such as ``['left', 'right']``. A plain value is a list of one."""
    if position == 0 and not cells.str.startswith("[").any():
        return cells
    inner = cells.str.extract(r"^\[(.*)\]$", expand=False)
    items = inner.str.split(r"\s*,\s*|\s+", regex=True).str.get(position).astype("str")
    items = items.str.strip("'\" ").fillna("")
    return items.where(inner.notna(), cells if position == 0 else "")


def decimal_mark(columns: Iterable[pd.Series]) -> str | None:
    """Return the decimal mark that these columns prove, or None if they prove neither or both."""
    marks = set()
    for cells in columns:
        for mark in ".,":
            fractions = cells[cells.str.fullmatch(rf".*\d*[{mark}]\d+([eE][-+]?\d+)?")]
            fractions = fractions[fractions.str.fullmatch(r"[-+−\d.,eE\s]+")]  # noqa: RUF001
            if not fractions.str.fullmatch(_grouped(mark)).all():
                marks.add(mark)
    return marks.pop() if len(marks) == 1 else None


def to_numbers(cells: pd.Series, *, files_mark: str | None) -> pd.Series:
    """Read numbers with either decimal mark, refusing a 1,234 that could be read two ways."""
    name = str(cells.name)
    text = cells.str.replace("\N{MINUS SIGN}", "-").str.replace(r"\s(?=\d{3}\b)", "", regex=True)
    mark = decimal_mark([text]) or files_mark
    if mark is None:
        refuse_rows(
            cells.to_frame(),
            name,
            text.str.fullmatch(_grouped(",")),
            "its comma could mark decimals or thousands. Save the file with decimal points",
        )
    else:
        other = "," if mark == "." else "."
        is_grouped = text.str.fullmatch(_grouped(other) + rf"([{mark}]\d*)?")
        text = text.mask(is_grouped, text.str.replace(other, ""))
    text = text.str.replace(",", ".")
    is_number = pd.to_numeric(text, errors="coerce").notna()
    numbers = as_numbers(text.where(is_number, cells).to_frame(), name)
    # to_numeric can be off in the last digit, and a table must survive export and import exactly.
    return text.astype(float) if numbers.dtype.kind == "f" else numbers


def to_labels(cells: pd.Series, known: Iterable[str]) -> pd.Series:
    """Spell labels as the task does, whatever their letter case."""
    spellings = {label.casefold(): label for label in known}
    return cells.where(cells.isin(spellings.values()), renamed(cells, spellings))


def renamed(cells: pd.Series, names: Mapping[str, str]) -> pd.Series:
    """Replace the values that `names` lists, in any letter case, and 1.0 as well as 1."""
    lookup = {theirs.casefold(): ours for theirs, ours in names.items()}
    keys = cells.str.casefold().str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)
    return cells.mask(keys.isin(lookup), keys.map(lookup).astype("str"))


def response_time_unit(times: pd.Series, participants: pd.Series, stated: str | None) -> str:
    """Return the unit of a file's response times, refusing where their size leaves doubt."""
    medians = times.groupby(participants).median().dropna()
    if stated is not None and (stated == "ms" or (medians <= LONGEST_USUAL_RESPONSE_S).all()):
        return stated
    if (medians <= LONGEST_USUAL_RESPONSE_S / 3).all():
        return "s"
    if stated is None and (medians >= _PLAINLY_MILLISECONDS).all():
        return "ms"
    raise YokedError(
        f"Participants' median response times run from {medians.min():g} to {medians.max():g}, "
        f"which {'cannot be seconds' if stated else 'leaves their unit in doubt'}. If the whole "
        "file has one unit, give it with --unit response_time=ms or --unit response_time=s."
    )


def _grouped(mark: str) -> str:
    return rf"[-+]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+"
