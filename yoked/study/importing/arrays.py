"""A user's matrix or array of numbers: from text, a workbook or NumPy, with any labels it has."""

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

from yoked.core.errors import YokedError
from yoked.core.names import listed
from yoked.study.importing.rows import MAX_CELLS, Row, past_limit, read_rows
from yoked.study.importing.values import in_ascii, is_gap, sortable, to_numbers, with_gaps

Source = str | os.PathLike[str] | ArrayLike
"""A file, or the numbers themselves."""

_NUMBER = re.compile(r"[-+]?([\d.,\s]*\d[.,]?([eE][-+]?\d+)?|inf)", re.IGNORECASE)
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]$|N/A$)")  # but not a spreadsheet's #DIV/0!
_CLOCK = re.compile(r"(t|time|step|frame|sample)(?![a-z0-9])", re.IGNORECASE)
_FEWEST_IN_A_COUNT = 4
_MAX_NUMPY_BYTES = 8 * MAX_CELLS + 1000


class Labelled(NamedTuple):
    """Numbers, with NaN for gaps, and the names of their rows and columns if they have any."""

    values: NDArray[np.float64]
    row_names: tuple[str, ...] = ()
    column_names: tuple[str, ...] = ()


def is_file(source: Source) -> bool:
    """Tell a path from numbers."""
    return isinstance(source, str | os.PathLike)


def read_array(source: Source, *, may_be_numbered: bool = True) -> Labelled:
    """Read numbers, leaving out titles, a header and columns of text.

    If `may_be_numbered`, a first row or column that counts up evenly, as an index or a clock does,
    is left out too. Rows are put in the order of a first column that is named as a clock.
    """
    if not isinstance(source, str | os.PathLike):
        return _from_memory(source)
    path = Path(source)
    if path.suffix.lower() == ".mat":
        raise YokedError(f"{path}: save this variable as .csv first, with MATLAB's writematrix.")
    if path.suffix.lower() in (".npy", ".npz"):
        return Labelled(_from_numpy(path))
    return _from_text(path, may_be_numbered)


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


def _from_text(path: Path, may_be_numbered: bool) -> Labelled:
    rows = read_rows(path, is_data=lambda row: any(map(_is_number, row))).by_line
    rows = {line: row for line, row in rows.items() if not _COMMENT.match(row[0])}
    width = len(rows[max(rows)]) if rows else 0
    above = [rows.pop(line) for line in [*takewhile(lambda n: _is_text(rows[n], width), rows)]]
    if not rows:
        raise YokedError(f"{path} holds no numbers.")
    if may_be_numbered and not above and len(rows) > 1 and _counts_up(rows[min(rows)]):
        rows.pop(min(rows))
    cells = pd.DataFrame(rows.values(), pd.Index(rows, name="line"), dtype=object).fillna("")
    filled = np.flatnonzero((cells.to_numpy() != "").any(axis=0))
    cells = cells.iloc[:, filled[0] : filled[-1] + 1].set_axis(range(np.ptp(filled) + 1), axis=1)
    header = _header(above, cells.shape[1])
    if may_be_numbered and header and _CLOCK.match(header[0]):
        by_time = cells.sort_values(0, key=sortable)
        cells = by_time if _counts_up(by_time[0].tolist()) else cells
    # Only a column that starts with text can be one of names, which spares reading them all.
    labelled = [c for c, first in cells.iloc[0].items() if not _is_number(first)]
    labelled = [c for c in labelled if _names(cells[c].tolist())][: cells.shape[1] - 1]
    row_names = max((_names(cells[c].tolist()) for c in labelled), key=_n_distinct, default=())
    cells = cells.drop(columns=labelled)
    if may_be_numbered and cells.shape[1] > 1 and _is_index(cells, labelled):
        cells = cells.iloc[:, 1:]
    column_names = _names([header[c] for c in cells]) if header else ()
    return Labelled(_numbers(path, cells), row_names, column_names)


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell if cell.isascii() else in_ascii(cell)))


def _is_text(row: Row, width: int) -> bool:
    """A row of data has numbers or gaps, with a name or two beside them at most."""
    if len(row) != width and _names(row[:1]) and sum(map(_is_number, row)) < 2:
        return True  # a title such as "Run 2"
    has_name = len(row) != width or not _is_number(row[0])
    cells = [c for c in row[has_name:] if not is_gap(c)] or [c for c in row if not is_gap(c)]
    n_numbers = sum(_is_number(cell) or cell.startswith("#") for cell in cells)
    return n_numbers < len(cells) / 2


def _header(above: list[Row], width: int) -> Row:
    """Return a name for each column. R leaves out the corner above the names of the rows."""

    def aptness(row: Row) -> tuple[bool, int]:
        return width - 1 <= sum(map(bool, row)) <= width, _n_distinct(row)

    names = [name for name in max(reversed(above), key=aptness, default=[]) if name]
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


def _counts_up(cells: list[str]) -> bool:
    numbers = [cell for cell in cells if _is_number(cell)]
    if len(numbers) < max(_FEWEST_IN_A_COUNT, sum(map(bool, cells)) - 1):
        return False
    steps = np.diff(sortable(pd.Series(numbers, dtype="str")).to_numpy(float))
    return bool(0 < steps[0] < np.inf and np.allclose(steps, steps[0], rtol=1e-3, atol=0))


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
