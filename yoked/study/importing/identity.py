"""Whose trials a file holds, and of which session."""

import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

from yoked.core.table_reading import NAMES_A_PARTICIPANT
from yoked.study.importing.account import Account
from yoked.study.importing.columns import refuse_unmapped
from yoked.support.columns import refuse_rows, refuse_summary_rows
from yoked.support.errors import YokedError
from yoked.support.names import shown

# File names often hold a name or a date, and IDs reach reports and exports.
_CODE = re.compile(r"((participant|subject|subj|sub|ppt|pp|id|[a-z])[-_]?\d|\d)\d{0,2}", re.I)
_NAMES_A_SESSION = r"^(ses|sess|session|day|visit)_?(n|no|nr|num|number|id)?$"


def names_somebody(columns: Iterable[str], file_stem: str) -> bool:
    """Say whether a file with no column `participant` has anything that could be an ID."""
    is_alike = any(re.search(NAMES_A_PARTICIPANT, name) for name in columns)
    return is_alike or bool(_CODE.fullmatch(file_stem))


def participants(
    table: pd.DataFrame, unread: pd.DataFrame, given: str | None, file_stem: str, account: Account
) -> pd.Series:
    """Return each row's ID: the one given, the file's column, or a code that names the file."""
    if given is not None:
        if "participant" in table:
            if table["participant"].nunique() > 1:
                raise YokedError("--participant names one person, but the file holds several.")
            account.note("--participant replaces the file's own ID")
        table = table.assign(participant=str(given))
    elif "participant" not in table:
        refuse_unmapped("participant", NAMES_A_PARTICIPANT, unread.columns, "--participant ID")
        if not _CODE.fullmatch(file_stem):
            raise YokedError(
                "There is no column 'participant', and the file's name is not just a code, such "
                "as p01 or sub-01. Say whose trials these are with --participant ID."
            )
        table = table.assign(participant=file_stem)
        account.note("the participant is named after the file")
    refuse_summary_rows(table["participant"])
    return _as_ids(table)


def with_session(
    table: pd.DataFrame, unread: pd.DataFrame, given: int | None, account: Account
) -> pd.DataFrame:
    """Set the session that is given, and never run a person's sessions together unasked."""
    if given is not None:
        if "session" in table:
            if _varies(table["session"], table):
                raise YokedError(
                    "--session names one session, but the file holds several. Take one of them "
                    f"with --where session={shown(table['session'].dropna().iloc[0])}."
                )
            account.note("--session replaces the file's own number")
        return table.assign(session=str(given))
    if "session" not in table:
        named = [name for name in unread if re.search(_NAMES_A_SESSION, name)]
        varying = [name for name in named if _varies(unread[name], table)]
        refuse_unmapped("session", _NAMES_A_SESSION, varying, "--map session= with no name")
    return table


def _varies(column: pd.Series, table: pd.DataFrame) -> bool:
    return bool((column[table.index].groupby(table["participant"]).nunique() > 1).any())


def _as_ids(table: pd.DataFrame) -> pd.Series:
    """Spell accents one way, since macOS and Windows differ in that."""
    given = table["participant"]
    ids = {each: unicodedata.normalize("NFC", each.strip()) for each in given.dropna().unique()}
    refuse_rows(table, "participant", ~given.isin(filter(ids.get, ids)), "every trial needs one")
    unprintable = [each for each in ids if {"Cc", "Cs"} & set(map(unicodedata.category, each))]
    refuse_rows(
        table,
        "participant",
        given.isin(unprintable),
        "an ID cannot hold a line break, a tab or another control character",
    )
    return given.map(ids)
