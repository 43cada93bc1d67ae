"""What openpyxl does not tell while it streams a sheet: merged cells and uncalculated formulas."""

import re
import zipfile
from pathlib import Path
from xml.etree.ElementTree import Element, iterparse

from yoked.support.errors import YokedError
from yoked.support.names import shown

_FORMULA_OR_MERGE = re.compile(rb"[<:](f[\s>/]|mergeCell)")
_RECALCULATES_ON_OPENING = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")
_CHUNK_BYTES, _OVERLAP_BYTES = 2**20, 32


def merged_ranges(path: Path, sheet_file: str) -> list[str]:
    """Return a sheet's merged ranges, such as ``A2:A9``. Refuse a formula that has no value."""
    ranges = []
    with zipfile.ZipFile(path) as archive:
        if not _contains(archive, sheet_file, _FORMULA_OR_MERGE):
            return []
        books = [name for name in archive.namelist() if name.endswith("workbook.xml")]
        is_pending = any(_contains(archive, name, _RECALCULATES_ON_OPENING) for name in books)
        with archive.open(sheet_file) as xml:
            for _, element in iterparse(xml):
                tag = element.tag.rpartition("}")[2]
                if tag == "mergeCell":
                    ranges.append(element.attrib["ref"])
                elif tag == "c" and _is_uncalculated(element, is_pending):
                    raise YokedError(
                        f"{path}: the formula in cell {shown(element.get('r', '?'))} has no saved "
                        "value. Open the file in a spreadsheet, have it recalculate, and save it."
                    )
                elif tag == "row":
                    element.clear()
    return ranges


def _is_uncalculated(cell: Element, is_pending: bool) -> bool:
    """Programs that cannot calculate write no value, or a 0 and a request to recalculate."""
    parts = {part.tag.rpartition("}")[2]: part.text or "" for part in cell}
    if "f" not in parts or "is" in parts:
        return False
    if parts.get("v") == "":
        return cell.get("t") != "str"  # else its value is empty text
    return "v" not in parts or (is_pending and parts["v"] == "0")


def _contains(archive: zipfile.ZipFile, name: str, pattern: re.Pattern[bytes]) -> bool:
    """Search a part of the workbook, which is far quicker than parsing it."""
    end = b""
    with archive.open(name) as part:
        while chunk := part.read(_CHUNK_BYTES):
            if pattern.search(end + chunk):
                return True
            end = chunk[-_OVERLAP_BYTES:]
    return False
