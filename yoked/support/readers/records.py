"""The table among named values, as JSON and MATLAB hold them: a list of trials, or of columns."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from yoked.support.errors import YokedError
from yoked.support.names import listed, look_up, shown, spelled_as
from yoked.support.readers.limits import MAX_CELLS, MAX_DEPTH, past_limit, too_deep

Values = dict[str, Any]
"""Text, numbers, and lists and dictionaries of them."""

_NEXT_VALUE = re.compile(r"\S")
_WHO = re.compile("subj|particip|session", re.IGNORECASE)
_LOOSE = "loose"


class _Number(str):
    """A number as it was written, like the cells of any other table."""


def json_values(path: Path, text: str) -> Values:
    """Parse one JSON value, or several in a row, as JATOS and JSON Lines write them."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> Values:
        if len(values := dict(pairs)) < len(pairs):
            [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
            raise YokedError(f"{path} has '{shown(name)}' twice in one object. Rename one.")
        return values

    if sum(map(text.count, ",[{")) > MAX_CELLS:
        raise past_limit(path, f"{MAX_CELLS:,} cells")
    decoder = json.JSONDecoder(
        parse_float=_Number, parse_int=_Number, object_pairs_hook=without_repeats
    )
    parts, place = [], 0
    try:
        while start := _NEXT_VALUE.search(text, place):
            part, place = decoder.raw_decode(text, start.start())
            parts.append(part)
    except RecursionError:
        raise too_deep(path) from None
    except json.JSONDecodeError as error:
        raise YokedError(
            f"{path} is not valid JSON: {error}. Correct it there or, if it was cut short, copy "
            "it again."
        ) from error
    if len(parts) == 1 and isinstance(parts[0], dict):
        return parts[0]
    return {"trials": [row for part in parts for row in (part if type(part) is list else [part])]}


def table_rows(
    path: Path,
    values: Values,
    name: str | None,
    is_data: Callable[[list[str]], bool],
    left_out: Counter[str],
) -> list[list[str]]:
    """Return the header and rows of the named table, or else of the one that `is_data`."""
    loose = {key: value for key, value in values.items() if _is_column(value)}
    # A saved workspace also holds the last trial's values, which must not pass for columns.
    who = {k: v for k, v in values.items() if _WHO.search(k) and not isinstance(v, list | dict)}
    tables = {key: value for key, value in values.items() if _is_table(value)}
    if loose:
        tables[_LOOSE] = loose
    if not tables:
        raise YokedError(
            f"{path} holds no table: among {listed(values) or 'its values'} there is no list of "
            "trials, and no column. A table that is nested deeper is not read, so save it alone. "
            "In MATLAB: trials = data.trials; save('trials.mat', 'trials')."
        )
    likely = [key for key, table in tables.items() if is_data(_header(table))] or list(tables)
    if name is None and len(likely) > 1:
        raise YokedError(f"{path} has tables {listed(likely)}. Choose one with --sheet.")
    name = spelled_as(tables, name or likely[0])
    table = look_up("table", name, tables)
    used = loose if table is loose else [name]
    left_out["other variables"] += len(values) - len(used) - len(who)
    records = _records(path, table)
    return _rows(path, [who | record for record in records] if who else records)


def _is_column(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and not _is_table(value)


def _is_table(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_is_column, value.values()))
    if not isinstance(value, list) or not value:
        return False
    return all(isinstance(row, dict) for row in value) or _has_header(value)


def _has_header(rows: list[Any]) -> bool:
    """A cell array has a row of names above rows that hold numbers."""
    if not all(isinstance(row, list) and len(row) == len(rows[0]) for row in rows):
        return False
    is_text = [all(type(cell) is str for cell in row) for row in rows]
    return is_text[0] and not all(is_text) and len(set(rows[0])) == len(rows[0])


def _header(table: Values | list[Any]) -> list[str]:
    if isinstance(table, dict):
        return list(table)
    if isinstance(table[0], list):
        return table[0]
    return list(dict.fromkeys(name for record in table for name in record))


def _records(path: Path, table: Values | list[Any]) -> list[Values]:
    if isinstance(table, list):
        if isinstance(table[0], dict):
            return table
        return [dict(zip(table[0], row, strict=True)) for row in table[1:]]
    fields = dict(_flat(path, table))
    columns = {name: value for name, value in fields.items() if isinstance(value, list) and value}
    if all(isinstance(column[0], list) for column in columns.values()):
        raise YokedError(
            f"{path}: the columns of {listed(columns)} have no names. Save them as .csv with a "
            "header. In MATLAB: writetable(array2table(numbers, 'VariableNames', "
            "{'choice', 'rt'}), 'trials.csv')."
        )
    if len(lengths := {len(column): name for name, column in columns.items()}) > 1:
        sizes = listed((f"{name} has {n:,}" for n, name in lengths.items()), most=6)
        raise YokedError(
            f"{path} is no flat table, since its columns differ in length: {sizes}. Save those "
            "that have a value for each trial alone, or as .csv."
        )
    if len(fields) * max(lengths) > MAX_CELLS:
        raise past_limit(path, f"{MAX_CELLS:,} cells")
    rows = zip(*columns.values(), strict=True)
    return [fields | dict(zip(columns, row, strict=True)) for row in rows]


def _rows(path: Path, records: list[Values]) -> list[list[str]]:
    cells = [{name: _cell(path, value) for name, value in _flat(path, r)} for r in records]
    header = _header(cells)
    if len(header) * len(cells) > MAX_CELLS:
        raise past_limit(path, f"{MAX_CELLS:,} cells")
    return [header, *([row.get(name, "") for name in header] for row in cells)]


def _flat(path: Path, values: Values, prefix: str = "", depth: int = 1) -> Iterator[Any]:
    """Yield names and values, with `a.b` for the `b` within `a`."""
    if depth > MAX_DEPTH:
        raise too_deep(path)
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _flat(path, value, f"{prefix}{name}.", depth + 1)
        else:
            yield prefix + name, value


def _cell(path: Path, value: Any, depth: int = 1) -> str:
    if depth > MAX_DEPTH:
        raise too_deep(path)
    if isinstance(value, list):
        return "[" + ", ".join(_cell(path, item, depth + 1) for item in value) + "]"
    if isinstance(value, dict):
        items = (f"{name}: {_cell(path, item, depth + 1)}" for name, item in value.items())
        return "{" + ", ".join(items) + "}"
    if value is None or isinstance(value, bool):
        return json.dumps(value)  # as in jsPsych's own CSV
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)
