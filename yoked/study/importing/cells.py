"""A user's text table or workbook as cells of text, under the header that it turns out to have."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Collection
from pathlib import Path

import clevercsv
import pandas as pd

from yoked.core.errors import YokedError
from yoked.core.files import read_text
from yoked.core.names import look_up

MAX_MB = 250
MAX_COLUMNS = 2000
MAX_CELLS = 50_000_000
_ROWS_SEARCHED_FOR_HEADER = 30
_SNIFFED_CHARACTERS = 20_000


def column_key(name: str) -> str:
    """Return a column's name without the differences that nobody means.

    >>> column_key(" Response Time ")
    'response_time'
    """
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def read_rows(path: Path, sheet: str | None = None) -> dict[int, list[str]]:
    """Return the cells of every row that is not blank, by line number."""
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    rows = _workbook_rows(path, sheet) if is_workbook else _text_rows(path)
    return {line: row for line, row in rows.items() if any(map(str.strip, row))}


def read_cells(path: Path, *, expected: Collection[str], sheet: str | None = None) -> pd.DataFrame:
    """Return the stripped cells below the header, indexed by line number.

    The header is the row near the top that holds most of the `expected` column keys.
    """
    rows = read_rows(path, sheet)
    if len(rows) < 2:
        raise YokedError(f"{path} is empty: it needs a header and at least one row below it.")
    width = max(map(len, rows.values()))
    if width > MAX_COLUMNS or width * len(rows) > MAX_CELLS:
        raise YokedError(
            f"{path} is past the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. "
            "Split it, or remove the columns that are not needed."
        )
    header_line = max(
        list(rows)[:_ROWS_SEARCHED_FOR_HEADER],
        key=lambda line: (sum(column_key(cell) in expected for cell in rows[line]), -line),
    )
    cells = pd.DataFrame(
        [row + [""] * (width - len(row)) for row in rows.values()],
        pd.Index(rows, name="line"),
        dtype="str",
    )
    cells = cells.apply(lambda column: column.str.strip())
    header, body = cells.loc[header_line], cells.loc[header_line + 1 :]
    return _under_header(path, header, body[~body.eq(header).all(axis="columns")])


def _under_header(path: Path, header: pd.Series, body: pd.DataFrame) -> pd.DataFrame:
    named = header.index[header != ""]
    overflow = (body.loc[:, named[-1] + 1 :] != "").any(axis="columns")
    if overflow.any():
        raise YokedError(
            f"{path}, line {overflow.idxmax()}: there are more cells than the header names. "
            "A value that holds the separator, such as 0,5, needs quotes around it."
        )
    if body.empty:
        raise YokedError(f"{path} has a header but no rows.")
    return body[named].set_axis([column_key(name) for name in header[named]], axis="columns")


def _text_rows(path: Path) -> dict[int, list[str]]:
    if path.suffix.lower() in (".xls", ".ods"):
        raise YokedError(f"{path}: save this workbook as .xlsx or .csv first.")
    text = read_text(path, max_mb=MAX_MB)
    if "\0" in text:
        raise YokedError(f"{path} is damaged, or is not a text table: it holds NUL bytes.")
    if text.count("\n") > MAX_CELLS // 10:
        raise YokedError(f"{path} is past the limit of {MAX_CELLS // 10:,} lines. Split it.")
    sample = "\n".join(line for line in text[:_SNIFFED_CHARACTERS].splitlines() if line.strip())
    dialect = clevercsv.Detector().detect(sample, delimiters=list(",;\t|"), method="consistency")
    separator = dialect and dialect.delimiter
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator or ",", skipinitialspace=True
    )
    try:
        rows = {reader.line_num: row for row in reader}  # noqa: B035 (the key moves on)
    except csv.Error as error:
        raise YokedError(f"{path} is damaged near line {reader.line_num}: {error}.") from error
    widths = [len(row) for row in rows.values()][-3:]
    if len(widths) == 3 and not text.endswith(("\n", "\r")) and widths[0] == widths[1] > widths[2]:
        raise YokedError(
            f"{path} ends in the middle of line {reader.line_num}, so it may have been cut short. "
            "Copy it again, or delete that line."
        )
    if text.count('"') % 2 and any("\n" in cell for row in rows.values() for cell in row):
        line = next(line for line, row in rows.items() if any("\n" in cell for cell in row))
        raise YokedError(f"{path} is damaged: a quote that opens before line {line} never closes.")
    return rows


def _workbook_rows(path: Path, sheet: str | None) -> dict[int, list[str]]:
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > MAX_MB * 1e6:
            raise YokedError(f"{path} unpacks to more than {MAX_MB} MB. Save it as CSV instead.")
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about cell styles
            sheets = pd.read_excel(path, None, header=None, dtype="str", keep_default_na=False)
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise YokedError(f"{path} is damaged, or is not an Excel workbook.") from error
    filled = {name: cells for name, cells in sheets.items() if not cells.empty}
    if sheet is None and len(filled) > 1:
        raise YokedError(f"{path} has sheets {', '.join(filled)}. Choose one with --sheet.")
    chosen = look_up("sheet", sheet, filled) if sheet else next(iter(filled.values()), None)
    return {} if chosen is None else dict(enumerate(chosen.fillna("").to_numpy().tolist(), 1))
