"""A user's matrix or array of numbers: from text, a workbook, NumPy or MATLAB, with its labels."""

import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from yoked.support.errors import YokedError
from yoked.support.names import listed
from yoked.support.readers.limits import MAX_CELLS, past_limit
from yoked.support.readers.matlab import matlab_variables
from yoked.support.readers.rows import Row, read_rows
from yoked.support.readers.unreadable import refuse_unreadable
from yoked.support.readers.values import in_ascii, is_gap, sortable, to_numbers, with_gaps

Source = str | os.PathLike[str] | ArrayLike
"""A file, or the numbers themselves."""

_NUMBER = re.compile(r"[-+]?([\d.,\s]*\d[.,]?([eE][-+]?\d+)?|inf)", re.IGNORECASE)
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]$|N/A$)")  # but not a spreadsheet's #DIV/0!
_CLOCK = re.compile(r"(t|time(stamp)?s?|step|frame|sample)(?![a-z0-9])", re.IGNORECASE)
_NEARLY_A_NUMBER = re.compile(r"^[-+]?[.,]?\d\S*$|\d[.,]\d+$")
_MIN_INDEX_LENGTH = 4
_ROUNDING, _JITTER = 1e-3, 0.5
"""How far an index's steps may differ, and a real clock's: a lost step differs by 1."""
_MAX_NUMPY_BYTES = 8 * MAX_CELLS + 1000


class Labelled(NamedTuple):
    """Numbers, with NaN for gaps, and the names of their rows and columns if they have any."""

    values: NDArray[np.float64]
    row_names: tuple[str, ...] = ()
    column_names: tuple[str, ...] = ()


def is_file(source: Source) -> bool:
    """Tell a path from numbers."""
    return isinstance(source, str | os.PathLike)


def read_array(
    source: Source, *, may_be_numbered: bool = True, rows_are_steps: bool = False
) -> Labelled:
    """Read numbers, leaving out titles, a header and columns of text.

    If `may_be_numbered`, a first row or column that counts up evenly, as an index or a clock does,
    is left out too. So is such a column that is named as a clock, wherever it stands, and rows
    are put in its order. If `rows_are_steps`, a row of empty cells is a step and is refused.
    """
    if not isinstance(source, str | os.PathLike):
        return _from_memory(source)
    path = Path(source)
    if path.suffix.lower() == ".mat":
        refuse_unreadable(path)
        return Labelled(_only_array(path, matlab_variables(path)))
    if path.suffix.lower() in (".npy", ".npz"):
        return Labelled(_from_numpy(path))
    return _from_text(path, may_be_numbered, rows_are_steps)


def _from_memory(given: ArrayLike) -> Labelled:
    try:
        values = np.array(given, float)
    except (TypeError, ValueError) as error:
        raise YokedError(f"This must be an array of numbers, or a file: {error}.") from error
    if not isinstance(given, pd.DataFrame):
        return Labelled(values)
    return Labelled(values, *(_names(list(map(str, axis))) for axis in given.axes))


def _from_numpy(path: Path) -> NDArray[np.float64]:
    if not path.is_file():
        raise YokedError(f"There is no file {path}.")
    try:
        arrays = _stored_arrays(path)
    except YokedError:
        raise
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise YokedError(
            f"{path} is damaged, or holds Python objects. Save plain numbers with numpy.save."
        ) from error
    return _only_array(path, arrays)


def _only_array(path: Path, arrays: dict[str, Any]) -> NDArray[np.float64]:
    if len(arrays) != 1:
        raise YokedError(f"{path} must hold one array, not {len(arrays)} ({listed(arrays)}).")
    [array] = arrays.values()
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "biuf":
        raise YokedError(f"{path} must hold real numbers.")
    if array.size > MAX_CELLS:
        raise past_limit(path, f"{MAX_CELLS:,} numbers")
    return array.astype(float)


def _stored_arrays(path: Path) -> dict[str, Any]:
    n_bytes = path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            n_bytes = sum(member.file_size for member in archive.infolist())
    if n_bytes > _MAX_NUMPY_BYTES:
        raise past_limit(path, f"{MAX_CELLS:,} numbers")
    with path.open("rb") as file:
        stored = np.load(file, allow_pickle=False)
        return {"": stored} if isinstance(stored, np.ndarray) else dict(stored)


def _from_text(path: Path, may_be_numbered: bool, rows_are_steps: bool) -> Labelled:
    found = read_rows(path, is_data=lambda row: any(map(_is_number, row)))
    rows = {line: row for line, row in found.by_line.items() if not _COMMENT.match(row[0])}
    width = len(rows[max(rows)]) if rows else 0
    above = [rows.pop(line) for line in [*takewhile(lambda n: _is_text(rows[n], width), rows)]]
    if not rows:
        raise YokedError(f"{path} holds no numbers.")
    could_count = may_be_numbered and len(rows) > 1 and not _header(above, width)
    if could_count and _counts_up(rows[min(rows)]):
        above = [rows.pop(min(rows))]
    longest = max(map(len, rows.values()))
    padded = [row + [""] * (longest - len(row)) for row in rows.values()]
    cells = pd.DataFrame(padded, pd.Index(rows, name="line"), dtype=object)
    cells = _trimmed(cells, above[-1] if above else [])
    header = _header(above, cells.shape[1])
    clocks = (
        _clocks(cells, header, _JITTER if rows_are_steps else _ROUNDING) if may_be_numbered else []
    )
    if clocks:
        cells = cells.sort_values(clocks[0], key=sortable).drop(columns=clocks)
    elif rows_are_steps:
        _refuse_empty_steps(path, cells, found.lines_of_gaps)
    labelled = _columns_of_names(cells)
    row_names = max((_names(cells[c].tolist()) for c in labelled), key=_n_distinct, default=())
    cells = cells.drop(columns=labelled)
    if may_be_numbered and cells.shape[1] > 1 and _is_index(cells, labelled):
        cells = cells.iloc[:, 1:]
    column_names = _names([header[c] for c in cells]) if header else ()
    return Labelled(_numbers(path, cells), row_names, column_names)


def _trimmed(cells: pd.DataFrame, header: Row) -> pd.DataFrame:
    """Leave out empty margins. A numbered unit or region with no values is a gap, and no margin."""
    places = np.flatnonzero((cells.to_numpy() != "").any(axis=0)).tolist()
    numbered = [place for place, name in enumerate(header) if re.search(r"\d", name)]
    if len(numbered) > _MIN_INDEX_LENGTH:
        places += numbered
    cells = cells.reindex(columns=range(min(places), max(places) + 1), fill_value="")
    return cells.set_axis(range(cells.shape[1]), axis="columns")


def _clocks(cells: pd.DataFrame, header: Row, tolerance: float) -> list[int]:
    named = [place for place, name in enumerate(header) if _CLOCK.match(name)]
    even = [c for c in named if _counts_up(cells[c].sort_values(key=sortable).tolist(), tolerance)]
    return even[: cells.shape[1] - 1]


def _refuse_empty_steps(path: Path, cells: pd.DataFrame, lines: list[int]) -> None:
    if within := [line for line in lines if cells.index[0] < line < cells.index[-1]]:
        raise YokedError(
            f"{path}, line {within[0]} has only empty cells, as a lost step would. Fill it or, if "
            "it is no step, delete it."
        )


def _columns_of_names(cells: pd.DataFrame) -> list[int]:
    """List the columns of text at either side. One amid the numbers is damaged, and stays."""
    # Only a column that starts with text can be one of names, which spares reading them all.
    text = [c for c, first in cells.iloc[0].items() if not _is_number(first)]
    text = [c for c in text if _names(cells[c].tolist())][: cells.shape[1] - 1]
    numbers = cells.columns.difference([0, *text])  # the first may number the rows
    return [c for c in text if not numbers.min() < c < numbers.max()]


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell if cell.isascii() else in_ascii(cell)))


def _is_text(row: Row, width: int) -> bool:
    """Tell a title or header from a row of data, which is mostly numbers and gaps."""
    if width == 1 and _NEARLY_A_NUMBER.search(" ".join(row)):
        return False  # a mistyped first value, such as 1.O or 'about 0.5'
    if len(row) != width and _names(row[:1]) and sum(map(_is_number, row)) < 2:
        return True  # a title such as "Run 2"
    values = row[1:] if len(row) != width or not _is_number(row[0]) else row
    cells = [c for c in values if not is_gap(c)] or [c for c in row if not is_gap(c)]
    n_numbers = sum(_is_number(cell) or cell.startswith("#") for cell in cells)
    return n_numbers < len(cells) / 2


def _header(above: list[Row], width: int) -> Row:
    """Return a name for each column. R leaves out the corner above the names of the rows."""

    def fit(row: Row) -> tuple[bool, int]:
        return width - 1 <= sum(map(bool, row)) <= width, _n_distinct(row)

    names = [name for name in max(reversed(above), key=fit, default=[]) if name]
    return ["", *names][-width:] if len(names) >= max(width - 1, 1) else []


def _n_distinct(cells: Iterable[str]) -> int:
    return len(set(cells) - {""})


def _names(cells: list[str]) -> tuple[str, ...]:
    if any(map(_is_number, cells)) or sum(map(is_gap, cells)) >= len(cells) / 2:
        return ()
    return tuple(" ".join(unicodedata.normalize("NFC", cell).split()) for cell in cells)


def _is_index(cells: pd.DataFrame, labelled: list[int]) -> bool:
    is_leftmost = all(column > cells.columns[0] for column in labelled)
    return is_leftmost and _counts_up(cells.iloc[:, 0].tolist())


def _counts_up(cells: list[str], tolerance: float = _ROUNDING) -> bool:
    numbers = [cell for cell in cells if _is_number(cell)]
    if len(numbers) < max(_MIN_INDEX_LENGTH, sum(map(bool, cells)) - 1):
        return False
    steps = np.diff(sortable(pd.Series(numbers, dtype="str")).to_numpy(float))
    usual = np.median(steps)
    return bool(0 < usual < np.inf and np.allclose(steps, usual, rtol=tolerance, atol=0))


def _numbers(path: Path, cells: pd.DataFrame) -> NDArray[np.float64]:
    try:
        return cells.to_numpy().astype(float)
    except ValueError:  # gaps or decimal commas, which take far longer to read
        lines = cells.index.repeat(cells.shape[1])
        text = pd.Series(cells.to_numpy().ravel(), lines, "str", name="of numbers")
    try:
        is_infinite = text.str.fullmatch(r"[-+]?inf", case=False)
        numbers = to_numbers(with_gaps(text).mask(is_infinite), files_mark=None)
    except YokedError as error:
        problem = str(error).replace("Column 'of numbers'", "a cell")
        raise YokedError(f"{path}: {problem}") from error
    return numbers.to_numpy(float, copy=True, na_value=np.nan).reshape(cells.shape)
