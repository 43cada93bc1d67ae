"""A user's table as cells of text, under the header that it turns out to have."""

import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path

import pandas as pd

from yoked.support.errors import YokedError
from yoked.support.names import column_key, shown
from yoked.support.readers.limits import MAX_MB, N_TOP_ROWS
from yoked.support.readers.rows import Row, read_rows
from yoked.support.readers.unreadable import refuse_summary

MAX_COLUMNS = 2000
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*")


def read_cells(
    path: Path,
    *,
    expected: Collection[str],
    sheet: str | None = None,
    encoding: str | None = None,
    max_mb: int = MAX_MB,
    allow_empty: bool = False,
    keep_unnamed: bool = False,
) -> pd.DataFrame:
    """Return the stripped cells below the header, indexed by line number.

    The header is the row near the top that holds most of the `expected` column keys. Of a file's
    sheets or variables, the one with such a header is read. ``attrs["left_out"]`` counts all that
    was passed over, as in ``{"empty rows": 2}``, and ``attrs["spellings"]`` has the header's own
    spelling of each key that is not ASCII. With `keep_unnamed`, a filled column that has no name
    gets one such as ``column_3``.
    """

    def n_expected(row: Row) -> int:
        return sum(column_key(cell) in expected for cell in row)

    found = read_rows(
        path,
        sheet=sheet,
        encoding=encoding,
        is_data=lambda row: n_expected(row) > 1,
        max_mb=max_mb,
        max_columns=MAX_COLUMNS,
    )
    rows, left_out = found.by_line, found.left_out
    top = [0] if 0 in rows else list(islice(rows, N_TOP_ROWS))
    header_line = max(top, key=lambda line: n_expected(rows[line]), default=0)
    header = rows.pop(header_line, [])
    refuse_summary(path, header)
    repeats = _repeated_headers(path, rows, header, header_line)
    above = {line: rows.pop(line) for line in top if line < header_line}
    body = {line: row for line, row in rows.items() if line not in repeats}
    if not body and not allow_empty:
        raise YokedError(f"{path} is empty: it needs a header and at least one row below it.")
    _refuse_data_above(path, above, body, header_line)
    if keep_unnamed:
        filled = {place for row in body.values() for place, cell in enumerate(row) if cell}
        header = [
            f"column_{place + 1}" if not name and place in filled else name
            for place, name in enumerate(header)
        ]
    named = [place for place, name in enumerate(header) if name]
    width = named[-1] + 1 if named else 0
    for line, row in body.items():
        if len(row) != width:
            body[line] = _fitted(row, width, found.separator, f"{path}, line {line}")
    cells = pd.DataFrame(body.values(), pd.Index(body, name="line"), range(width), dtype="str")
    left_out["rows above the header"] = len(above)
    left_out["repeated headers"] = len(rows) - len(body)
    left_out["columns with no name"] = int((cells.drop(columns=named) != "").any().sum())
    cells = cells[named].set_axis([column_key(header[place]) for place in named], axis="columns")
    cells.attrs = {"left_out": dict(+left_out), "is_encoding_assumed": found.is_encoding_assumed}
    cells.attrs["spellings"] = {column_key(name): name for name in header if not name.isascii()}
    return cells


def refuse_doubtful_letters(cells: pd.DataFrame, stored: pd.DataFrame) -> None:
    """Refuse to store letters from `cells` that depend on an encoding which nobody has named.

    Every encoding of Windows agrees on ASCII, and a table has too few words to tell them apart.
    """
    if not cells.attrs.get("is_encoding_assumed"):
        return
    values = [column.dropna().unique().tolist() for _, column in stored.items()]
    texts = (str(value) for column in [stored.columns, *values] for value in column)
    if doubtful := next((text for text in texts if not text.isascii()), None):
        raise YokedError(
            "The file is not UTF-8, and does not say what its letters are. If "
            f"'{shown(doubtful)}' is spelled right, give --encoding windows-1252. If not, name "
            "another, such as windows-1250 (Central Europe), windows-1251 (Cyrillic), cp932 "
            "(Japanese) or mac-roman, or save the file as UTF-8."
        )


def _repeated_headers(path: Path, rows: dict[int, Row], header: Row, header_line: int) -> set[int]:
    """Return the lines that repeat the header, as in joined files. Refuse a different header."""
    names, repeats = set(header) - {""}, set()
    for line, row in rows.items():
        if len(names.intersection(row)) <= len(names) / 2 or any(map(_NUMBER.fullmatch, row)):
            continue
        if "\t".join(row).rstrip() == "\t".join(header).rstrip():
            repeats.add(line)
        elif len(names) > 3 or names.issubset(row):
            first, second = sorted([line, header_line])
            raise YokedError(
                f"{path} has a header at line {first}, and one with other columns at line "
                f"{second}. Save each table as a file of its own."
            )
    return repeats


def _refuse_data_above(
    path: Path, above: dict[int, Row], body: dict[int, Row], header_line: int
) -> None:
    """Refuse trials above the header, which are left by a sort that included the header."""

    def form(row: Row) -> dict[int, bool]:
        return {place: bool(_NUMBER.fullmatch(cell)) for place, cell in enumerate(row) if cell}

    forms = [form(row) for row in islice(body.values(), N_TOP_ROWS)] if above else []
    for line, row in above.items():
        if any(form(row).values()) and form(row) in forms:
            raise YokedError(
                f"{path}, line {line} looks like data, but lies above the header in line "
                f"{header_line}. Move the header to the top, or delete what is above it."
            )


def _fitted(row: Row, width: int, separator: str, where: str) -> Row:
    if any(row[width:]):
        raise YokedError(
            f"{where}: there are more cells than the header names. Every column needs a name, and "
            "a value that holds the separator, such as 0,5, needs quotes around it."
        )
    if len(row) < width and separator == " ":
        raise YokedError(
            f"{where}: there are fewer cells than the header names, and between spaces there is "
            "no telling which are empty. Save the table with commas or tabs."
        )
    return row[:width] + [""] * (width - len(row))
