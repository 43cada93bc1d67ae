"""A user's file as rows of text, within the limits on size."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from yoked.support.errors import YokedError
from yoked.support.files import decoded
from yoked.support.readers.limits import MAX_CELL_LENGTH, MAX_CELLS, MAX_LINES, MAX_MB, past_limit
from yoked.support.readers.matlab import matlab_values
from yoked.support.readers.records import json_values, table_rows
from yoked.support.readers.unreadable import refuse_unreadable
from yoked.support.readers.workbook import workbook_rows

_SEPARATORS = ",;\t| "
JSPSYCH_COLUMNS = frozenset({"trial_type", "trial_index"})
_SNIFFED_CHARACTERS = 20_000
# Files that were joined end to end have byte-order marks inside them.
_INVISIBLE = re.compile("[\ufeff\u200b]")
_JSON = re.compile(r'\s*+\[?\s*+\{\s*+"')
_NUMBER, _WORD = r"[-+.]?\d", rf'[^{_SEPARATORS}"\r\n]++'
_NUMBER_OR_PHRASE = re.compile(rf"(?P<number>(?={_NUMBER}){_WORD})|{_WORD}( (?!{_NUMBER}){_WORD})*")
_DECIMAL_COMMA = re.compile(r"(?<![^;\t| ])[-+]?\d++,\d++([eE][-+]?\d+)?(?![^;\t| ])")
_TRAILING_SPACES = re.compile(r"(?<! ) ++(?=[\r\n]|\Z)")

Row = list[str]


@dataclass
class Rows:
    """The stripped cells of every row that is not blank, and what else the file had."""

    by_line: dict[int, Row] = field(default_factory=dict)
    """In JSON and MATLAB files, the names are line 0 and the first trial is line 1."""
    separator: str = ""
    left_out: Counter[str] = field(default_factory=Counter)
    lines_of_gaps: list[int] = field(default_factory=list)
    """Rows that have cells, all of them empty."""
    is_encoding_assumed: bool = False


def read_rows(
    path: Path,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    is_data: Callable[[Row], bool] = any,
    max_mb: int = MAX_MB,
    max_columns: int = MAX_CELLS,
) -> Rows:
    """Read a table. Where a file has several, `is_data` tells a row that marks the one to read."""
    refuse_unreadable(path)
    rows = Rows()
    found: Iterable[tuple[int, Row]]
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        found = enumerate(workbook_rows(path, sheet, is_data, rows.left_out), 1)
        return _filled(path, rows, found, max_columns)
    if path.suffix.lower() == ".mat":
        found = enumerate(table_rows(path, matlab_values(path), sheet, is_data, rows.left_out))
        return _filled(path, rows, found, max_columns)
    text, rows.is_encoding_assumed = decoded(path, max_mb=max_mb, encoding=encoding)
    text = _INVISIBLE.sub("", text)
    if path.suffix.lower() == ".json" or _JSON.match(text):
        found = enumerate(table_rows(path, json_values(path, text), sheet, is_data, rows.left_out))
        return _filled(path, rows, found, max_columns)
    if "\0" in text:
        raise YokedError(f"{path} is damaged, or is not a text table: it holds NUL bytes.")
    if (n_lines := max(text.count("\n"), text.count("\r"))) > MAX_LINES:
        raise past_limit(path, f"{MAX_LINES:,} lines")
    rows.separator = _sniffed_separator(text)
    if text.count(rows.separator) + n_lines > MAX_CELLS:
        raise past_limit(path, f"{MAX_CELLS:,} cells")
    _filled(path, rows, _records(path, text, rows.separator), max_columns)
    _refuse_damage(path, text, rows)
    _name_row_numbers(text, rows.by_line)
    return rows


def _filled(path: Path, rows: Rows, found: Iterable[tuple[int, Row]], max_columns: int) -> Rows:
    width, is_jspsych = 0, False
    for line, row in found:
        if (width := max(width, len(row))) > max_columns:
            raise past_limit(path, f"{max_columns:,} columns")
        is_jspsych = is_jspsych or (not rows.by_line and JSPSYCH_COLUMNS.issubset(row))
        # jsPsych writes the space bar as a space, which stripping would turn into a miss.
        named = ["space" if cell == " " else cell for cell in row] if is_jspsych else row
        if any(stripped := list(map(str.strip, named))):
            rows.by_line[line] = stripped
        else:
            rows.left_out["empty rows"] += 1
            if len(row) > 1:
                rows.lines_of_gaps.append(line)
        if width * len(rows.by_line) > MAX_CELLS:
            raise past_limit(path, f"{MAX_CELLS:,} cells")
    return rows


def _sniffed_separator(text: str) -> str:
    import clevercsv

    lines = [_simplified(line) for line in text[:_SNIFFED_CHARACTERS].splitlines() if line.strip()]
    dialect = clevercsv.Detector().detect(
        "\n".join(lines), delimiters=list(_SEPARATORS), method="consistency"
    )
    return (dialect and dialect.delimiter) or ","


def _simplified(line: str) -> str:
    """Reduce a line's numbers to 1 and its words to a, leaving the separators.

    Sentences and decimal commas mislead the sniffer, and some long words take it minutes.
    """
    whole, n_numbers = _DECIMAL_COMMA.subn("1", line)
    if n_numbers > 1 and "," not in whole:
        line = whole
    return _NUMBER_OR_PHRASE.sub(lambda found: "1" if found["number"] else "a", line)


def _records(path: Path, text: str, separator: str) -> Iterator[tuple[int, Row]]:
    text = _TRAILING_SPACES.sub("", text) if separator == " " else text
    # StringIO would take four bytes a character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    # Saved again by a spreadsheet, jsPsych's space bar has lost its quotes.
    header = lines.readline(_SNIFFED_CHARACTERS).strip().replace('"', "").split(separator)
    lines.seek(0)
    is_padded = separator == " " or not JSPSYCH_COLUMNS.issubset(header)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=is_padded)
    before = width = 0
    try:
        for row in reader:
            if reader.line_num > before + 1 and _holds_rows(row, separator, width):
                raise YokedError(
                    f"{path} is damaged: a quote in line {before + 1} never closes there, so the "
                    "next lines would be read as part of one cell. Delete that quote."
                )
            before, width = reader.line_num, len(row) or width
            yield before, row
    except csv.Error as error:
        raise YokedError(
            f"{path}, line {reader.line_num}: a cell is past the limit of {MAX_CELL_LENGTH:,} "
            "characters, or a quote never closes."
        ) from error


def _holds_rows(row: Row, separator: str, width: int) -> bool:
    """Say whether each line of a row that runs over several has the separators of a whole row."""
    lines = filter(None, separator.join(row).splitlines())
    return all(line.count(separator) == width - 1 for line in lines)


def _refuse_damage(path: Path, text: str, found: Rows) -> None:
    rows = found.by_line
    last = [len(row) for row in islice(reversed(rows.values()), 3)]
    if len(last) == 3 and not text.endswith(("\n", "\r")) and last[0] < last[1] == last[2]:
        raise YokedError(
            f"{path} ends in the middle of line {max(rows)}, so it may have been cut short. "
            "Copy it again, or delete that line."
        )
    if text.count('"') % 2:
        broken = [line for line, row in rows.items() if re.search("[\r\n]", "".join(row))]
        if broken:
            raise YokedError(f"{path} is damaged: a quote before line {broken[0]} never closes.")


def _name_row_numbers(text: str, rows: dict[int, Row]) -> None:
    """R's write.table numbers its rows, in quotes, and leaves that column out of the header."""
    if 1 in rows and re.match(r'[^\n]*\n"\d+"', text):
        header, *body = rows.values()
        if all(len(row) == len(header) + 1 for row in body) and any(row[-1] for row in body):
            header.insert(0, "")
