"""One sheet of an Excel workbook, as it is displayed."""

import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from yoked.support.errors import YokedError
from yoked.support.names import listed, look_up, spelled_as
from yoked.support.readers.limits import MAX_CELLS, MAX_MB, N_TOP_ROWS, past_limit

_MAX_SHEET_ROWS = 2**20  # Excel's own limit
_MOST_SHEETS_SEARCHED = 20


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
            yield from _sheet_rows(path, look_up("sheet", name, sheets))
    except YokedError:
        raise
    except (zipfile.BadZipFile, zlib.error, LookupError, SyntaxError, ValueError) as error:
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


def _sheet_rows(path: Path, sheet: Any) -> Iterator[list[str]]:
    """A small file can describe a huge sheet, so the limits are watched row by row."""
    sheet.reset_dimensions()
    n_cells = n_characters = 0
    for line, cells in enumerate(sheet.rows, 1):
        row = ["" if cell.value is None else _as_displayed(cell) for cell in cells]
        n_cells, n_characters = n_cells + len(row), n_characters + sum(map(len, row))
        if line > _MAX_SHEET_ROWS:
            raise past_limit(path, f"{_MAX_SHEET_ROWS:,} rows")
        if n_cells > MAX_CELLS or n_characters > MAX_MB * 1e6:
            raise past_limit(path, f"{MAX_CELLS:,} cells or {MAX_MB} MB of text")
        while row and not row[-1]:
            row.pop()
        yield row


def _as_displayed(cell: Any) -> str:
    if isinstance(cell.value, bool) or not isinstance(cell.value, int | float) or cell.value % 1:
        return str(cell.value)
    # Excel holds the ID 007 as the number 7, with the format 000.
    n_digits = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
    return str(int(cell.value)).zfill(n_digits)
