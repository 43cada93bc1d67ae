"""The tables that yoked itself stores: UTF-8, tab-separated, with an empty cell for missing."""

import io
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from yoked.core.errors import YokedError
from yoked.core.files import replacing

# A spreadsheet would run text that starts like a formula, so such text is stored behind an
# apostrophe. Text that starts with apostrophes gets one more, which makes this reversible.
_FORMULA = r"^('*[=+\-@\t\r])"
_GUARDED = r"^'('*[=+\-@\t\r])"
_TEXT_COLUMNS = ("source", "participant", "answer", "choice", "excluded")


def write_tsv(table: pd.DataFrame, path: Path, *, missing: str = "") -> None:
    """Write a table atomically, with its text safe to open in a spreadsheet."""
    with replacing(path) as scratch:
        guarded = _replace_in_text(table, _FORMULA, r"'\1")
        guarded.to_csv(scratch, sep="\t", index=False, na_rep=missing, lineterminator="\n")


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


def unguarded(table: pd.DataFrame) -> pd.DataFrame:
    """Remove the apostrophes that `write_tsv` put before text that starts like a formula."""
    return _replace_in_text(table, _GUARDED, r"\1")


def _replace_in_text(table: pd.DataFrame, pattern: str, replacement: str) -> pd.DataFrame:
    text = table.select_dtypes(["object", "str", "category"]).astype("str")
    changed = {name: text[name].str.replace(pattern, replacement, regex=True) for name in text}
    table = table.assign(**changed)
    return table.set_axis(
        table.columns.astype("str").str.replace(pattern, replacement, regex=True), axis="columns"
    )
