"""A user's text file or workbook as rows of text, within the limits on size."""

import csv
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from yoked.core.errors import YokedError
from yoked.core.files import read_text
from yoked.core.names import listed, look_up, spelled_as

MAX_MB = 250
MAX_LINES = 5_000_000
MAX_CELLS = 50_000_000
MAX_CELL_LENGTH = 131_072  # the csv module's own limit
N_TOP_ROWS = 100
"""How far down a header is looked for."""
_MAX_SHEET_ROWS = 2**20  # Excel's own limit
_MOST_SHEETS_SEARCHED = 20
_SEPARATORS = ",;\t| "
_SNIFFED_CHARACTERS = 20_000
# Files that were joined end to end have byte-order marks inside them.
_INVISIBLE = re.compile("[\ufeff\u200b]")
_NUMBER, _WORD = r"[-+.]?\d", rf'[^{_SEPARATORS}"\r\n]++'
_NUMBER_OR_PHRASE = re.compile(rf"(?P<number>(?={_NUMBER}){_WORD})|{_WORD}( (?!{_NUMBER}){_WORD})*")
_TRAILING_SPACES = re.compile(r"(?<! ) ++(?=[\r\n]|\Z)")

Row = list[str]


class Rows(NamedTuple):
    """The stripped cells of every row that is not blank."""

    by_line: dict[int, Row]
    separator: str = ""


def read_rows(
    path: Path,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    is_data: Callable[[Row], bool] = any,
    max_mb: int = MAX_MB,
    max_columns: int = MAX_CELLS,
) -> Rows:
    """Read a table. In a workbook, `is_data` tells a row that marks the sheet to be read."""
    if path.suffix.lower() in (".xls", ".ods"):
        raise YokedError(f"{path}: save this workbook as .xlsx or .csv first.")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about cell styles
            return Rows(_within_limits(path, _workbook(path, sheet, is_data), max_columns))
    text = _INVISIBLE.sub("", read_text(path, max_mb=max_mb, encoding=encoding))
    if "\0" in text:
        raise YokedError(f"{path} is damaged, or is not a text table: it holds NUL bytes.")
    if (n_lines := max(text.count("\n"), text.count("\r"))) > MAX_LINES:
        raise past_limit(path, f"{MAX_LINES:,} lines")
    separator = _sniffed_separator(text)
    if text.count(separator) + n_lines > MAX_CELLS:
        raise past_limit(path, f"{MAX_CELLS:,} cells")
    rows = _within_limits(path, _records(path, text, separator), max_columns)
    _refuse_damage(path, text, rows)
    return Rows(_with_corner(text, rows), separator)


def past_limit(path: Path, limit: str) -> YokedError:
    """Build the error for a file that is too large."""
    return YokedError(f"{path} is past the limit of {limit}. Split it, or leave some of it out.")


def _within_limits(path: Path, rows: Iterable[tuple[int, Row]], max_columns: int) -> dict[int, Row]:
    kept: dict[int, Row] = {}
    width = 0
    for line, row in rows:
        if (width := max(width, len(row))) > max_columns:
            raise past_limit(path, f"{max_columns:,} columns")
        if any(stripped := list(map(str.strip, row))):
            kept[line] = stripped
        if width * len(kept) > MAX_CELLS:
            raise past_limit(path, f"{MAX_CELLS:,} cells")
    return kept


def _sniffed_separator(text: str) -> str:
    import clevercsv

    # It gets only an outline: sentences mislead it, and some long words take it minutes.
    start = text[:_SNIFFED_CHARACTERS]
    outline = _NUMBER_OR_PHRASE.sub(lambda found: "1" if found["number"] else "a", start)
    sample = "\n".join(line for line in outline.splitlines() if line.strip())
    dialect = clevercsv.Detector().detect(
        sample, delimiters=list(_SEPARATORS), method="consistency"
    )
    return (dialect and dialect.delimiter) or ","


def _records(path: Path, text: str, separator: str) -> Iterator[tuple[int, Row]]:
    text = _TRAILING_SPACES.sub("", text) if separator == " " else text
    # StringIO would take four bytes a character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            yield reader.line_num, row
    except csv.Error as error:
        raise YokedError(
            f"{path}, line {reader.line_num}: a cell is past the limit of {MAX_CELL_LENGTH:,} "
            "characters, or a quote never closes."
        ) from error


def _refuse_damage(path: Path, text: str, rows: dict[int, Row]) -> None:
    last = [len(row) for row in islice(reversed(rows.values()), 3)]
    if len(last) == 3 and not text.endswith(("\n", "\r")) and last[0] < last[1] == last[2]:
        raise YokedError(
            f"{path} ends in the middle of line {max(rows)}, so it may have been cut short. "
            "Copy it again, or delete that line."
        )
    if text.count('"') % 2:
        for line in (n for n, row in rows.items() if re.search("[\r\n]", "".join(row))):
            raise YokedError(f"{path} is damaged: a quote before line {line} never closes.")


def _with_corner(text: str, rows: dict[int, Row]) -> dict[int, Row]:
    """R's write.table numbers its rows, in quotes, and leaves that column out of the header."""
    if 1 in rows and re.match(r'[^\n]*\n"\d+"', text):
        header, *body = rows.values()
        if all(len(row) == len(header) + 1 for row in body) and any(row[-1] for row in body):
            header.insert(0, "")
    return rows


def _workbook(
    path: Path, name: str | None, is_data: Callable[[Row], bool]
) -> Iterator[tuple[int, Row]]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MB * 1e6:
                raise past_limit(path, f"{MAX_MB} MB, once unpacked")
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            sheets = {sheet.title: sheet for sheet in book.worksheets}
            name = spelled_as(sheets, name or _data_sheet(path, sheets, is_data))
            yield from enumerate(_sheet_rows(path, look_up("sheet", name, sheets)), 1)
    except YokedError:
        raise
    except (zipfile.BadZipFile, zlib.error, LookupError, SyntaxError, ValueError) as error:
        raise YokedError(f"{path} is damaged, or is not an Excel workbook.") from error


def _data_sheet(path: Path, sheets: dict[str, Any], is_data: Callable[[Row], bool]) -> str:
    def having(test: Callable[[Row], bool]) -> list[str]:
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


def _sheet_rows(path: Path, sheet: Any) -> Iterator[Row]:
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
