"""The variables of a MATLAB file, in the formats before 7.3."""

import math
import struct
import warnings
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from yoked.support.errors import YokedError
from yoked.support.readers.limits import MAX_CELLS, MAX_DEPTH, MAX_MB, past_limit, too_deep

MAX_ARRAYS = 2_000_000
_HEADER_BYTES = 128
_ARRAY, _COMPRESSED = 14, 15
_NUMBERS_AND_TEXT = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_SPARSE, _OPAQUE = 5, 17
_CONTAINERS = {1, 2, 3, 16, _OPAQUE}  # cells, structs, objects and functions


def matlab_variables(path: Path) -> dict[str, Any]:
    """Return the variables as SciPy reads them, with structs as dictionaries."""
    from scipy.io.matlab import loadmat

    if path.stat().st_size > MAX_MB * 1e6:
        raise past_limit(path, f"{MAX_MB} MB")
    try:
        _Validator(path).check()
        with warnings.catch_warnings(action="ignore"):  # objects all come under one name
            variables = loadmat(path, simplify_cells=True)
    except YokedError:
        raise
    except Exception as error:  # SciPy raises a dozen kinds for a damaged file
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


class _Validator:
    """Checks the sizes, types and nesting that a file declares, since SciPy can crash on them."""

    def __init__(self, path: Path) -> None:
        self.path, self.content = path, memoryview(path.read_bytes())
        self.order = "<" if self.content[_HEADER_BYTES - 2 : _HEADER_BYTES] == b"IM" else ">"
        self.n_bytes = self.n_arrays = self.n_cells = 0

    def check(self) -> None:
        if self.content[_HEADER_BYTES - 2 : _HEADER_BYTES] not in (b"IM", b"MI"):
            raise ValueError("no header")
        self._walk(self.content[_HEADER_BYTES:], 0)

    def _walk(self, content: memoryview, depth: int) -> list[int]:
        """Check a run of elements, and return their types."""
        if depth > MAX_DEPTH:
            raise too_deep(self.path)
        place, kinds = 0, []
        while place < len(content):
            kind, size = struct.unpack_from(f"{self.order}II", content, place)
            if kind >> 16:  # a small element, packed into its tag
                kind, size = kind & 0xFFFF, 0
            data = content[place + 8 : place + 8 + size]
            if len(data) < size:
                raise ValueError("cut short")
            place += 8 + size + (0 if kind == _COMPRESSED else -size % 8)
            kinds.append(kind)
            if kind == _COMPRESSED:
                self._walk(self._unpacked(data), depth + 1)
            elif kind == _ARRAY and data:
                self._check_array(data, depth + 1)
            elif kind != _ARRAY and kind not in _NUMBERS_AND_TEXT:
                raise ValueError("unknown type")
        return kinds

    def _unpacked(self, data: memoryview) -> memoryview:
        unpacked = zlib.decompressobj().decompress(data, MAX_MB * 10**6 - self.n_bytes + 1)
        self.n_bytes += len(unpacked)
        if self.n_bytes > MAX_MB * 1e6:
            raise past_limit(self.path, f"{MAX_MB} MB, once unpacked")
        return memoryview(unpacked)

    def _check_array(self, array: memoryview, depth: int) -> None:
        flags, _, shape_type, n_bytes = struct.unpack_from(f"{self.order}4I", array, 8)
        kind, is_complex = flags & 0xFF, bool(flags & 0x800)
        self.n_arrays += 1
        if kind != _OPAQUE:  # which declares no shape
            if shape_type not in _NUMBERS_AND_TEXT or not 2 <= n_bytes // 4 <= 32:
                raise ValueError("no shape")
            self.n_cells += math.prod(struct.unpack_from(f"{self.order}{n_bytes // 4}I", array, 24))
        if self.n_arrays > MAX_ARRAYS or self.n_cells > MAX_CELLS:
            raise past_limit(self.path, f"{MAX_ARRAYS:,} arrays or {MAX_CELLS:,} numbers")
        parts = self._walk(array, depth)
        # Flags, shape, name and values; a sparse array also has the places of its values.
        n_parts = 4 + is_complex + (2 if kind == _SPARSE else 0)
        if kind not in _CONTAINERS and (len(parts) != n_parts or set(parts) - _NUMBERS_AND_TEXT):
            raise ValueError("parts are missing")
