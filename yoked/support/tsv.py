"""The tables that yoked itself stores: UTF-8, tab-separated, with an empty cell for missing."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from yoked.support.errors import YokedError
from yoked.support.files import write_text

# A spreadsheet would run text that starts like a formula, so such text is stored behind an
# apostrophe. Text that starts with apostrophes gets one more, which makes this reversible.
_FORMULA = re.compile(r"^('*[=+\-@\t\r])")
_GUARDED = re.compile(r"^'('*[=+\-@\t\r])")
_TEXT_COLUMNS = ("source", "participant", "answer", "choice", "excluded")


def write_tsv(table: pd.DataFrame, path: Path, *, missing: str = "") -> None:
    """Write a table atomically, with its text safe to open in a spreadsheet."""
    write_text(path, tsv_text(table, missing=missing))


def tsv_text(table: pd.DataFrame, *, missing: str = "") -> str:
    """Return what `write_tsv` would write."""
    guarded = _replace_in_text(table, _FORMULA, r"'\1")
    as_text = partial(guarded.to_csv, sep="\t", index=False, na_rep=missing)
    text = as_text(lineterminator="\n")
    # Python 3.11 quotes a cell that holds a carriage return only if lines end with one.
    return as_text(lineterminator="\r\n") if "\r" in text else text


def read_tsv(path: Path, *, text: Iterable[str] = ()) -> pd.DataFrame:
    """Read what `write_tsv` wrote. IDs, choices and the `text` columns never become numbers."""
    content = path.read_bytes()
    try:
        table = pd.read_csv(
            io.BytesIO(content),
            sep="\t",
            dtype=dict.fromkeys([*_TEXT_COLUMNS, *text], "str"),
            keep_default_na=False,
            na_values=[""],
        )
    except (pd.errors.ParserError, pd.errors.EmptyDataError, UnicodeDecodeError) as error:
        raise YokedError(f"{path} is damaged ({error}). Restore it from a backup.") from error
    return unguarded(table) if b"'" in content else table


def stored_rows(path: Path) -> Iterator[list[str]]:
    """Yield a stored table's header and rows with their cells as written, one at a time."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        yield from filter(None, csv.reader(file, delimiter="\t"))


def unguarded_cell(cell: str) -> str:
    """Do as `unguarded` does, for one cell."""
    return _GUARDED.sub(r"\1", cell)


def unguarded(table: pd.DataFrame) -> pd.DataFrame:
    """Remove the apostrophes that `write_tsv` put before text that starts like a formula."""
    return _replace_in_text(table, _GUARDED, r"\1")


def _replace_in_text(table: pd.DataFrame, pattern: re.Pattern[str], new: str) -> pd.DataFrame:
    table = table.set_axis([pattern.sub(new, str(name)) for name in table], axis="columns")
    for place in (place for place, kind in enumerate(table.dtypes) if kind.kind == "O"):
        cells = table.iloc[:, place].astype("str")
        if any(map(pattern.match, cells.dropna().unique().tolist())):
            table.isetitem(place, cells.str.replace(pattern, new, regex=True))
    return table
