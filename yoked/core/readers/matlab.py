"""The variables of a MATLAB file, in the formats before 7.3."""

import math
import struct
import warnings
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from yoked.core.errors import YokedError
from yoked.core.readers.limits import MAX_CELLS, MAX_DEPTH, MAX_MB, past_limit, too_deep

MAX_ARRAYS = 2_000_000
_HEADER_BYTES = 128
_ARRAY, _COMPRESSED = 14, 15
_NUMBERS_AND_TEXT = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_OPAQUE = 17


def matlab_variables(path: Path) -> dict[str, Any]:
    """Return the variables as SciPy reads them, with structs as dictionaries."""
    from scipy.io.matlab import MatReadError, loadmat

    if path.stat().st_size > MAX_MB * 1e6:
        raise past_limit(path, f"{MAX_MB} MB")
    try:
        _Outline(path).check()
        with warnings.catch_warnings(action="ignore"):  # objects all come under one name
            variables = loadmat(path, simplify_cells=True)
    except YokedError:
        raise
    except (MatReadError, OSError, TypeError, ValueError, struct.error, zlib.error) as error:
        raise YokedError(
            f"{path} is damaged, or is not a MATLAB file of format 5 to 7. Copy it again, or load "
            "it in MATLAB and save it with save('trials.mat', '-v7')."
        ) from error
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def matlab_values(path: Path) -> dict[str, Any]:
    """Return the variables as plain text, numbers, lists and dictionaries."""
    return {name: _plain(path, value) for name, value in matlab_variables(path).items()}


def _plain(path: Path, value: Any) -> Any:
    from scipy.io.matlab import MatlabFunction, MatlabObject, MatlabOpaque, mat_struct

    if isinstance(value, MatlabOpaque | MatlabObject):
        raise YokedError(
            f"{path} holds a table, a string array or another object that only MATLAB can read. "
            "In MATLAB, load it and run writetable(trials, 'trials.csv'), or for a struct "
            "writetable(struct2table(trials), 'trials.csv')."
        )
    if isinstance(value, MatlabFunction):
        return "function"
    if isinstance(value, mat_struct):
        value = {name: getattr(value, name) for name in value._fieldnames}
    if isinstance(value, dict):
        return {name: _plain(path, field) for name, field in value.items()}
    if isinstance(value, np.ndarray):
        if not value.size:
            return ""
        if value.dtype.kind != "O":
            return value.tolist()
    if isinstance(value, list | np.ndarray):
        return [_plain(path, item) for item in value]
    return value


class _Outline:
    """SciPy trusts the sizes, types and nesting that a file declares, and can crash on them."""

    def __init__(self, path: Path) -> None:
        self.path, self.content = path, memoryview(path.read_bytes())
        self.order = "<" if self.content[_HEADER_BYTES - 2 : _HEADER_BYTES] == b"IM" else ">"
        self.n_bytes = self.n_arrays = self.n_cells = 0

    def check(self) -> None:
        if self.content[_HEADER_BYTES - 2 : _HEADER_BYTES] not in (b"IM", b"MI"):
            raise ValueError("no header")
        self._walk(self.content[_HEADER_BYTES:], 0)

    def _walk(self, content: memoryview, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise too_deep(self.path)
        place = 0
        while place < len(content):
            kind, size = struct.unpack_from(f"{self.order}II", content, place)
            if kind >> 16:  # a small element, packed into its tag
                kind, size = kind & 0xFFFF, 0
            data = content[place + 8 : place + 8 + size]
            place += 8 + size
            if kind == _COMPRESSED:
                self._walk(self._unpacked(data), depth + 1)
                continue
            place += -size % 8
            if kind == _ARRAY:
                self._count(data)
                self._walk(data, depth + 1)
            elif kind not in _NUMBERS_AND_TEXT:
                raise ValueError("unknown type")

    def _unpacked(self, data: memoryview) -> memoryview:
        unpacked = zlib.decompressobj().decompress(data, MAX_MB * 10**6 - self.n_bytes + 1)
        self.n_bytes += len(unpacked)
        if self.n_bytes > MAX_MB * 1e6:
            raise past_limit(self.path, f"{MAX_MB} MB, once unpacked")
        return memoryview(unpacked)

    def _count(self, array: memoryview) -> None:
        self.n_arrays += 1
        if array:
            flags, _, _, n_bytes = struct.unpack_from(f"{self.order}4I", array, 8)
            if flags & 0xFF != _OPAQUE:  # which declares no shape
                n_axes = min(n_bytes // 4, 32)
                self.n_cells += math.prod(struct.unpack_from(f"{self.order}{n_axes}I", array, 24))
        if self.n_arrays > MAX_ARRAYS or self.n_cells > MAX_CELLS:
            raise past_limit(self.path, f"{MAX_ARRAYS:,} arrays or {MAX_CELLS:,} numbers")
