"""``--where``: which of a file's rows are wanted."""

import re
import unicodedata
from collections.abc import Mapping

import pandas as pd

from yoked.core.table_reading import NAMES_A_PARTICIPANT
from yoked.study.importing.account import Account
from yoked.study.importing.columns import column_of, their_name
from yoked.support.errors import YokedError
from yoked.support.names import column_key, listed, plain, shown, unknown_name
from yoked.support.readers.values import in_ascii

_MOST_VALUES_NAMED = 5


def selected(
    cells: pd.DataFrame, where: Mapping[str, str], matches: Mapping[str, str], account: Account
) -> pd.DataFrame:
    """Return the rows that have every wanted value, or one of ``a|b``.

    A name that ends in ``!`` leaves those rows out instead.
    """
    for given, wanted in where.items():
        name, is_negated = given.removesuffix("!"), given.endswith("!")
        column = column_of(cells, theirs := _column(cells, name, matches))
        present = column.unique().tolist()
        accept = _same_ids if _holds_ids(theirs, matches) else _same_values
        found = []
        for value in [wanted] if accept(present, wanted.strip()) else wanted.split("|"):
            if not (alike := accept(present, value.strip())) and not is_negated:
                raise unknown_name(f"value of '{name}'", value, present)
            found += alike
        unwanted = column.isin(found) == is_negated
        if not unwanted.any():
            account.note(f"--where {shown(given)}={shown(wanted)} leaves no row out")
        others = listed(column[unwanted].replace("", "empty").unique(), most=_MOST_VALUES_NAMED)
        cells = account.leave_out(cells, unwanted, f"by --where, whose {shown(name)} is {others}")
    if cells.empty:
        raise YokedError("--where leaves no row.")
    return cells


def worth_remembering(
    cells: pd.DataFrame, where: Mapping[str, str], matches: Mapping[str, str]
) -> dict[str, str]:
    """Leave out conditions on participant or session, which would drop the next file's rows."""
    return {
        name: wanted
        for name, wanted in where.items()
        if not _holds_ids(theirs := _column(cells, name.removesuffix("!"), matches), matches)
        and theirs not in ("session", matches.get("session"))
    }


def _column(cells: pd.DataFrame, name: str, matches: Mapping[str, str]) -> str:
    """A column may be given by the file's name for it, or by the study's."""
    theirs = their_name(cells, name)
    return theirs if theirs in cells else matches.get(column_key(name), theirs)


def _holds_ids(theirs: str, matches: Mapping[str, str]) -> bool:
    if "participant" in matches:
        return theirs in ("participant", matches["participant"])
    return bool(re.search(NAMES_A_PARTICIPANT, theirs))


def _same_ids(present: list[str], wanted: str) -> list[str]:
    """An ID is text, so 007 is not 7. Letter case counts only if the ID is there as it is given."""
    wanted = unicodedata.normalize("NFC", wanted)
    ids = {each: unicodedata.normalize("NFC", each) for each in present}
    exact = [each for each in present if ids[each] == wanted]
    return exact or [each for each in present if ids[each].casefold() == wanted.casefold()]


def _same_values(present: list[str], wanted: str) -> list[str]:
    meant = _meaning(wanted)
    return [each for each in present if _meaning(each) == meant]


def _meaning(cell: str) -> str | float:
    number = in_ascii(cell).replace(",", ".")
    is_number = re.fullmatch(r"[-+]?(\d++\.?\d*+|\.\d++)([eE][-+]?\d++)?", number)
    return float(number) if is_number else plain(cell)
