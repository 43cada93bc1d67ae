"""Cells of text as the values that they stand for: gaps, lists, numbers and labels."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from yoked.support.columns import as_numbers, refuse_rows
from yoked.support.names import plain

_GAPS = {"", "na", "n/a", "#n/a", "nan", "none", "null", "undefined", "--", "[]"}
_GROUPED = {mark: rf"[-+]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+" for mark in ".,"}
_GROUPING_SPACE = re.compile(r"(?<=\d)[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}\b)")


def is_gap(cell: str) -> bool:
    """Say whether a cell is one of the usual spellings of 'no value'."""
    return cell.lower() in _GAPS


def with_gaps(cells: pd.Series, *, labels: Iterable[str] = ()) -> pd.Series:
    """Mark gaps as missing, except where they are `labels`, as a task's 'none' may be."""
    meant = set(map(plain, labels))
    gaps = [cell for cell in _distinct(cells) if is_gap(cell) and plain(cell) not in meant]
    return cells.mask(cells.isin(gaps)) if gaps else cells


def list_item(cells: pd.Series, position: int) -> pd.Series:
    """Take one item from cells such as ``['left', 'right']``. A plain value is a list of one."""
    if position == 0 and not cells.str.startswith("[").any():
        return cells
    inner = cells.str.extract(r"^\[(.*)\]$", expand=False)
    lists = inner.fillna("").str.strip().str.split(r"\s*,\s*|\s+", regex=True)
    items = lists.str.get(position).astype("str")
    items = items.str.strip("'\" ").fillna("")
    return items.where(inner.notna(), cells if position == 0 else "")


def in_ascii(number: str) -> str:
    """Return a number as a keyboard types it, with no spaces or apostrophes between thousands."""
    typed = unicodedata.normalize("NFKC", number).replace("\N{MINUS SIGN}", "-")
    return _GROUPING_SPACE.sub("", typed)


def decimal_mark(columns: Iterable[pd.Series]) -> str | None:
    """Return the decimal mark that these columns prove, or None if they prove neither or both."""
    cells = [cell for column in columns for cell in _distinct(column)]
    marks = [
        m for m in ".," if any(_is_decimal_mark(m, in_ascii(cell)) for cell in cells if m in cell)
    ]
    return marks[0] if len(marks) == 1 else None


def to_numbers(cells: pd.Series, *, files_mark: str | None) -> pd.Series:
    """Read numbers with either decimal mark, refusing a 1,234 that could be read two ways."""
    name, text = str(cells.name), cells
    if re.search(r"[^-+0-9.eE]", "".join(_distinct(cells))) or files_mark == ",":
        text = _with_decimal_points(cells, files_mark)
    numbers = pd.to_numeric(text, errors="coerce")
    # A cell that is no number is quoted as the file has it.
    numbers = as_numbers(numbers.where(numbers.notna() | cells.isna(), cells).to_frame(), name)
    if numbers.dtype.kind == "i":
        return numbers
    if files_mark is None and decimal_mark([cells]) is None:
        _refuse_points_among_hundreds(cells, numbers)
    # to_numeric can be off in the last digit, and a table must survive export and import exactly.
    return text.astype(float)


def sortable(cells: pd.Series) -> pd.Series:
    """Read a clock or a counter just well enough to sort by. What is no number is missing."""
    return pd.to_numeric(cells.str.replace(",", "."), errors="coerce")


def renamed(cells: pd.Series, names: Mapping[str, str]) -> pd.Series:
    """Replace the values that `names` lists, in any letter case, and 1.0 as well as 1."""
    if not names:
        return cells
    ours = {plain(theirs): name for theirs, name in names.items()}
    return cells.map({c: names.get(c, ours.get(plain(c), c)) for c in _distinct(cells)})


def differ(read: pd.Series, other: pd.Series) -> pd.Series:
    """Mark where a value that was read is not the other's, beyond a file's rounding."""
    if read.dtype.kind in "if" and other.dtype.kind in "if":
        return read.notna() & ~np.isclose(read, other, rtol=1e-3, atol=1e-3)
    return read.notna() & (read.astype("str") != other.astype("str"))


def _distinct(cells: pd.Series) -> list[str]:
    return list(cells.dropna().unique().tolist())


def _is_decimal_mark(mark: str, cell: str) -> bool:
    is_fraction = re.fullmatch(rf"[-+\d.,]*[{mark}]\d+([eE][-+]?\d+)?", cell)
    return bool(is_fraction) and not re.fullmatch(_GROUPED[mark], cell)


def _with_decimal_points(cells: pd.Series, files_mark: str | None) -> pd.Series:
    text = cells.map(in_ascii, na_action="ignore").astype("str")
    if (mark := decimal_mark([text]) or files_mark) is None:
        _refuse_ambiguous(cells, text.str.fullmatch(_GROUPED[","]), "comma")
    else:
        other = "," if mark == "." else "."
        is_grouped = text.str.fullmatch(_GROUPED[other] + rf"([{mark}]\d*)?")
        text = text.mask(is_grouped, text.str.replace(other, ""))
    return text.str.replace(",", ".")


def _refuse_points_among_hundreds(cells: pd.Series, numbers: pd.Series) -> None:
    """Among 512 and 730, a 1.250 is more likely a German 1250 than an English 1.25."""
    has_point = cells.str.fullmatch(_GROUPED["."])
    if 10 * numbers[has_point].abs().max() < numbers[~has_point].abs().median():
        _refuse_ambiguous(cells, has_point, "point")


def _refuse_ambiguous(cells: pd.Series, is_doubtful: pd.Series, mark: str) -> None:
    rule = (
        f"its {mark} could mark decimals or thousands. Save the file with decimal points, and "
        "with no mark between thousands"
    )
    refuse_rows(cells.to_frame(), str(cells.name), is_doubtful, rule)
