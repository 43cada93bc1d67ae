"""Joining what two copies say about people: their rows, and their entries in ``study.toml``."""

from collections.abc import Mapping
from typing import Any

import tomlkit

from yoked.lab.journal import read_header
from yoked.sharing.merging.changes import Changes
from yoked.sharing.withdrawing.traces import PERSONAL_TABLES, is_about
from yoked.study.enrolment.participants import (
    PARTICIPANTS_FILE,
    Participant,
    fill_in,
    read_participants,
)
from yoked.study.folder import SETTINGS_FILE, Study
from yoked.support.editing import editing, key_in, table_in
from yoked.support.files import assumed_text
from yoked.support.names import plain, shown
from yoked.support.settings import read_toml


def join_rows(study: Study, other: Study, ids: Mapping[str, str], changes: Changes) -> None:
    """Add the rows and fill the empty cells that this copy lacks."""
    ours, joined = read_participants(study), {}
    for name, theirs in read_participants(other).items():
        if (new := ids.get(name)) is None:
            continue
        row = dict(ours.get(new, {}))
        for column, value in theirs.items():
            here = row.get(column, "")
            if column == "participant" or (here and plain(value) in ("", plain(here))):
                continue
            if not here:
                row[column] = value
            elif column == "notes":
                row[column] = _both_notes(here, value)
            elif column == "screening":
                row[column] = "failed"
            elif column == "consent_version" and (
                latest := _latest_consent(study, new, other, name)
            ):
                row[column] = latest
            else:
                changes.conflicts.append(
                    f"In {PARTICIPANTS_FILE}, {shown(new)} has {shown(column)} '{shown(here)}' "
                    f"here and '{shown(value)}' there. Make them agree or, if these are two "
                    f"people, add: --rename {shown(name)}=NEW"
                )
        if new not in ours or _filled(row) != _filled(ours[new]):
            joined[new] = row
    if not joined:
        return
    changes.do(fill_in, study, joined)
    if _non_ascii(joined) - _non_ascii(ours):
        for path in filter(
            assumed_text, [each.root / PARTICIPANTS_FILE for each in (study, other)]
        ):
            changes.conflicts.append(
                f"{path} is not UTF-8, so merging could garble its letters. Save it as UTF-8 or, "
                "in Excel, as Unicode Text under the same name."
            )


def join_decisions(
    study: Study, other: Study, ids: Mapping[str, str], arriving: set[str], changes: Changes
) -> None:
    """Take the exclusions and EEG overrides of the people whose sessions are `arriving`."""
    here, there = (read_toml(each.root / SETTINGS_FILE) for each in (study, other))
    for names in PERSONAL_TABLES:
        ours = table_in(here, *names)
        for key, value in table_in(there, *names).items():
            name = key if key in ids else next((n for n in ids if is_about(key, n)), None)
            if name is None or ours.get(new_key := ids[name] + key[len(name) :]) == value:
                continue
            setting = f"the entry for {shown(new_key)} under {'.'.join(names)} in {SETTINGS_FILE}"
            if new_key in ours or ids[name] not in arriving:
                changes.notes.append(f"Not merged, since it differs here: {setting}.")
            else:
                changes.do(_set, study, names, new_key, value)
                changes.notes.append(f"Taken over: {setting}.")


def _non_ascii(rows: Mapping[str, Participant]) -> set[str]:
    texts = (text for row in rows.values() for text in (*row, *row.values()))
    return {text for text in texts if not text.isascii()}


def _filled(row: Participant) -> Participant:
    return {column: value for column, value in row.items() if value}


def _both_notes(ours: str, theirs: str) -> str:
    return "; ".join(dict.fromkeys([*ours.split("; "), *theirs.split("; ")]))


def _latest_consent(study: Study, new: str, other: Study, name: str) -> str | None:
    folders = (
        study.participant_folder(new, simulated=False),
        other.participant_folder(name, simulated=False),
    )
    headers = [read_header(path) for each in folders for path in each.glob("ses-*/journal.jsonl")]
    latest = max(headers, key=lambda header: header["at"], default={})
    return latest.get("consent_version")


def _set(study: Study, names: tuple[str, ...], key: str, value: Any) -> None:
    with editing(study.root / SETTINGS_FILE) as document:
        table: Any = document
        for name in names:
            spelled = key_in(table, name)
            if spelled not in table:
                table[spelled] = tomlkit.table() if table is document else tomlkit.inline_table()
            table = table[spelled]
        if isinstance(value, Mapping):
            (inline := tomlkit.inline_table()).update(value)
            value = inline
        table[key] = value
