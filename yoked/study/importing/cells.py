"""A user's table as cells of text, under the header that it turns out to have."""

from collections.abc import Collection
from itertools import islice
from pathlib import Path

import pandas as pd

from yoked.core.errors import YokedError
from yoked.core.names import column_key
from yoked.study.importing.rows import MAX_MB, N_TOP_ROWS, Row, read_rows

MAX_COLUMNS = 2000


def read_cells(
    path: Path,
    *,
    expected: Collection[str],
    sheet: str | None = None,
    encoding: str | None = None,
    max_mb: int = MAX_MB,
    allow_empty: bool = False,
) -> pd.DataFrame:
    """Return the stripped cells below the header, indexed by line number.

    The header is the row near the top that holds most of the `expected` column keys. Of a
    workbook's sheets, the one with such a header is read. ``attrs["left_out"]`` counts all
    that was passed over, as in ``{"empty rows": 2}``.
    """

    def n_expected(row: Row) -> int:
        return sum(column_key(cell) in expected for cell in row)

    rows, separator = read_rows(
        path,
        sheet=sheet,
        encoding=encoding,
        is_data=lambda row: n_expected(row) > 1,
        max_mb=max_mb,
        max_columns=MAX_COLUMNS,
    )
    header_line = max(islice(rows, N_TOP_ROWS), key=lambda n: n_expected(rows[n]), default=0)
    header = rows.get(header_line, [])
    body = {line: row for line, row in rows.items() if line > header_line and row != header}
    if not body and not allow_empty:
        raise YokedError(f"{path} is empty: it needs a header and at least one row below it.")
    named = [place for place, name in enumerate(header) if name]
    width = named[-1] + 1 if named else 0
    for line, row in body.items():
        if len(row) != width:
            body[line] = _fitted(row, width, separator, f"{path}, line {line}")
    cells = pd.DataFrame(body.values(), pd.Index(body, name="line"), range(width), dtype="str")
    cells = cells[named].set_axis([column_key(header[place]) for place in named], axis="columns")
    n_above = sum(line < header_line for line in rows)
    left_out = {
        "rows above the header": n_above,
        "repeated headers": len(rows) - n_above - len(body) - bool(header),
    }
    cells.attrs["left_out"] = {reason: count for reason, count in left_out.items() if count}
    return cells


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
