"""A user's matrix or array of numbers: from text, a workbook or NumPy, with any labels it has."""

import os
import re
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from yoked.core.errors import YokedError
from yoked.study.importing.cells import MAX_CELLS, read_rows
from yoked.study.importing.values import to_numbers, with_gaps

Source = str | os.PathLike[str] | ArrayLike
"""A file, or the numbers themselves."""

_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?([\d.,\s]*\d[.,]?([eE][-+]?\d+)?|inf)", re.IGNORECASE)
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]$|N/A$)")  # but not a spreadsheet's #DIV/0!
_FEWEST_IN_A_COUNT = 4


class Labelled(NamedTuple):
    """Numbers, with NaN for gaps, and the names of their rows and columns if they have any."""

    values: NDArray[np.float64]
    row_names: tuple[str, ...] = ()
    column_names: tuple[str, ...] = ()


def is_file(source: Source) -> bool:
    """Tell a path from numbers."""
    return isinstance(source, str | os.PathLike)


def read_array(source: Source, *, may_be_numbered: bool = True) -> Labelled:
    """Read numbers, leaving out titles, a header and a first column of names.

    If `may_be_numbered`, a first row or column that counts up evenly, as an index or a clock does,
    is left out too.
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
    too_large = YokedError(f"{path} is past the limit of {MAX_CELLS:,} numbers. Split it.")
    sizes = [path.stat().st_size]
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                sizes = [member.file_size for member in archive.infolist()]
        if sum(sizes) <= 8 * MAX_CELLS + 1000:
            with path.open("rb") as file:
                stored = np.load(file, allow_pickle=False)
                arrays = {"": stored} if isinstance(stored, np.ndarray) else dict(stored)
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        raise YokedError(
            f"{path} is damaged, or holds Python objects. Save plain numbers with numpy.save."
        ) from error
    if sum(sizes) > 8 * MAX_CELLS + 1000:
        raise too_large
    if len(arrays) != 1:
        raise YokedError(f"{path} must hold one array, not {len(arrays)} ({', '.join(arrays)}).")
    [array] = arrays.values()
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "biuf":
        raise YokedError(f"{path} must hold real numbers.")
    if array.size > MAX_CELLS:
        raise too_large
    return array.astype(float)


def _from_text(path: Path, may_be_numbered: bool) -> Labelled:
    rows = {line: [cell.strip() for cell in row] for line, row in read_rows(path).items()}
    rows = {line: row for line, row in rows.items() if not _COMMENT.match(row[0])}
    if rows and len(last := rows[max(rows)]) == 1 and len(last[0].split()) > 1:
        rows = {line: " ".join(row).split() for line, row in rows.items()}  # as savetxt writes
    header: list[str] = []
    for line in list(rows):
        if _holds_numbers(rows[line]):
            break
        header = rows.pop(line)
    if not rows:
        raise YokedError(f"{path} holds no numbers.")
    if max(map(len, rows.values())) * len(rows) > MAX_CELLS:
        raise YokedError(f"{path} is past the limit of {MAX_CELLS:,} numbers. Split it.")
    if may_be_numbered and not header and len(rows) > 1 and _counts_up(rows[min(rows)]):
        rows.pop(min(rows))
    cells = pd.DataFrame(rows.values(), pd.Index(rows, name="line"), dtype=object).fillna("")
    filled = np.flatnonzero((cells != "").any())
    cells = cells.iloc[:, filled[0] : filled[-1] + 1]
    first, row_names = cells.iloc[:, 0].tolist(), ()
    if cells.shape[1] > 1 and (_names(first) or (may_be_numbered and _counts_up(first))):
        cells, row_names = cells.iloc[:, 1:], _names(first)  # type: ignore[assignment]
    named = [name for name in header if name]
    column_names = _names(named[-cells.shape[1] :]) if len(named) >= cells.shape[1] else ()
    return Labelled(_numbers(path, cells), row_names, column_names)


def _holds_numbers(row: list[str]) -> bool:
    """A row of data has a name at most, and then numbers or gaps, of which some are numbers."""
    filled = with_gaps(pd.Series(row, dtype="str")).dropna()
    cells = filled.loc[1:] if len(filled.loc[1:]) else filled
    return cells.empty or bool(cells.map(_NUMBER.fullmatch).notna().mean() >= 0.5)


def _names(cells: list[str]) -> tuple[str, ...]:
    are_names = with_gaps(pd.Series(cells, dtype="str")).notna().mean() > 0.5
    return tuple(cells) if are_names and not any(map(_NUMBER.fullmatch, cells)) else ()


def _counts_up(cells: list[str]) -> bool:
    numbers = [cell.replace(",", ".") for cell in cells if _NUMBER.fullmatch(cell)]
    if len(numbers) < max(_FEWEST_IN_A_COUNT, sum(map(bool, cells)) - 1):
        return False
    steps = np.diff(pd.to_numeric(pd.Series(numbers), errors="coerce").to_numpy(float))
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
        raise YokedError(
            f"{path}: {str(error).replace('''Column 'of numbers' ''', 'a cell ')}"
        ) from error
    return numbers.to_numpy(float, copy=True, na_value=np.nan).reshape(cells.shape)
