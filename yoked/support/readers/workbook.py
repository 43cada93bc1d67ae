"""One sheet of an Excel workbook, as it is displayed."""

import re
import warnings
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from yoked.support.errors import YokedError
from yoked.support.names import listed, look_up, spelled_as
from yoked.support.readers.limits import MAX_CELLS, MAX_MB, N_TOP_ROWS, past_limit
from yoked.support.readers.sheet_xml import merged_ranges

_MAX_SHEET_ROWS = 2**20  # Excel's own limit
_MOST_SHEETS_SEARCHED = 20
_NUMBER = re.compile(r"-?[\d.]+")


def workbook_rows(
    path: Path, name: str | None, is_data: Callable[[list[str]], bool], left_out: Counter[str]
) -> Iterator[list[str]]:
    """Yield the rows of the named sheet, or else of the one with a row that `is_data`."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MB * 1e6:
                raise past_limit(path, f"{MAX_MB} MB, once unpacked")
        with (
            warnings.catch_warnings(action="ignore", category=UserWarning),  # about cell styles
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            sheets = {sheet.title: sheet for sheet in book.worksheets}
            name = spelled_as(sheets, name or _data_sheet(path, sheets, is_data))
            left_out["other sheets"] += len(sheets) - 1
            sheet = look_up("sheet", name, sheets)
            yield from _sheet_rows(path, sheet, merged_ranges(path, sheet._worksheet_path))
    except YokedError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        LookupError,
        SyntaxError,
        TypeError,
        ValueError,
    ) as error:
        raise YokedError(f"{path} is damaged, or is not an Excel workbook.") from error


def _data_sheet(path: Path, sheets: dict[str, Any], is_data: Callable[[list[str]], bool]) -> str:
    def having(test: Callable[[list[str]], bool]) -> list[str]:
        tops = ((name, islice(_sheet_rows(path, s), N_TOP_ROWS)) for name, s in sheets.items())
        return [name for name, rows in tops if any(map(test, rows))]

    likely = list(sheets)
    if 1 < len(sheets) <= _MOST_SHEETS_SEARCHED:
        likely = having(is_data) or having(any) or likely[:1]
    if len(likely) > 1:
        raise YokedError(
            f"{path} has sheets {listed(likely)}. Save one of them alone or, to import trials, "
            "choose it with --sheet."
        )
    return likely[0]


def _sheet_rows(path: Path, sheet: Any, merged: Sequence[str] = ()) -> Iterator[list[str]]:
    """A small file can describe a huge sheet, so the limits are watched row by row."""
    sheet.reset_dimensions()
    n_cells = n_characters = 0
    rows = ([_as_displayed(cell) for cell in cells] for cells in sheet.rows)
    for line, row in enumerate(_unmerged(rows, merged), 1):
        n_cells, n_characters = n_cells + len(row), n_characters + sum(map(len, row))
        if line > _MAX_SHEET_ROWS:
            raise past_limit(path, f"{_MAX_SHEET_ROWS:,} rows")
        if n_cells > MAX_CELLS or n_characters > MAX_MB * 1e6:
            raise past_limit(path, f"{MAX_CELLS:,} cells or {MAX_MB} MB of text")
        while row and not row[-1]:
            row.pop()
        yield row


def _unmerged(rows: Iterable[list[str]], merged: Sequence[str]) -> Iterator[list[str]]:
    """Repeat a merged cell's value in the rows that it spans and, in a row of data, the columns.

    A title or a heading over several columns stays in the first, so as not to pass for their names.
    """
    from openpyxl.worksheet.cell_range import CellRange

    starting = defaultdict(list)
    for area in map(CellRange, merged):
        starting[area.min_row].append(area)
    spanning: dict[int, tuple[CellRange, str]] = {}
    for line, row in enumerate(rows, 1):
        for area in starting.pop(line, []):
            if area.min_col <= len(row):
                spanning[area.min_col - 1] = area, row[area.min_col - 1]
        spanning = {first: each for first, each in spanning.items() if each[0].max_row >= line}
        if spanning and any(row):
            is_data = any(map(_NUMBER.fullmatch, row))
            for first, (area, value) in spanning.items():
                end = area.max_col if is_data else area.min_col
                row += [""] * (end - len(row))
                row[first:end] = [value] * (end - first)
        yield row


def _as_displayed(cell: Any) -> str:
    if cell.value is None:
        return ""
    if isinstance(cell.value, bool) or not isinstance(cell.value, int | float) or cell.value % 1:
        return str(cell.value)
    # Excel holds the ID 007 as the number 7, with the format 000.
    n_digits = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
    return str(int(cell.value)).zfill(n_digits)
