"""Who is who in two copies of a study. People match by a session in common, not by their ID."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from yoked.sharing.merging.changes import Changes
from yoked.study.enrolment.participants import read_participants, require_pseudonym
from yoked.study.enrolment.withdrawn import Withdrawal, Withdrawals
from yoked.study.folder import Study
from yoked.study.storage.records import fingerprints_in
from yoked.support.errors import YokedError
from yoked.support.names import shown, unknown_name

People = dict[str, set[str]]
"""The fingerprints of each person's sessions, by ID. Somebody who is only enrolled has none."""


@dataclass
class Matching:
    """What becomes of everybody."""

    withdrawals: Withdrawals
    """Those of both copies."""
    ids: dict[str, str] = field(default_factory=dict)
    """The ID here of each person of the other copy who has not withdrawn."""
    leaving: dict[str, Withdrawal] = field(default_factory=dict)
    """People here who withdrew there."""


def people_of(study: Study) -> People:
    """Return everybody who has a folder or a row."""
    people: People = {name: set() for name in read_participants(study)}
    return people | {name: fingerprints_in(folder, name) for name, folder in study.people.items()}


def match(
    study: Study, other: Study, rename: Mapping[str, str], same: Collection[str], changes: Changes
) -> Matching:
    """Match the people of two copies. What only the user can know becomes a conflict."""
    ours, theirs = people_of(study), people_of(other)
    for name in (*rename, *same):
        if name not in theirs and not other.has_withdrawn(name):
            raise unknown_name(f"participant of {other.root}", name, sorted(theirs))
        if name in rename and name in same:
            raise YokedError(f"Give {shown(name)} to --rename or to --same, but not to both.")
    for new in rename.values():
        require_pseudonym(new)
    matching = Matching(Withdrawals.read(study.root))
    _take_withdrawals(matching, Withdrawals.read(other.root), ours, rename, same, changes)
    ours = {
        name: fingerprints for name, fingerprints in ours.items() if name not in matching.leaving
    }
    by_fingerprint = {
        fingerprint: name for name, fingerprints in ours.items() for fingerprint in fingerprints
    }
    strangers, n_gone = {}, 0
    for name, fingerprints in theirs.items():
        entry = matching.withdrawals.of_sessions(fingerprints)
        if not entry and name not in rename and (name in same or not fingerprints):
            entry = matching.withdrawals.of(name)
        if entry:
            matching.withdrawals.put(entry.adding(fingerprints=fingerprints))
            n_gone += 1
        elif known := sorted(
            {by_fingerprint[fingerprint] for fingerprint in fingerprints & by_fingerprint.keys()}
        ):
            matching.ids[name] = name if name in known else known[0]
        else:
            strangers[name] = fingerprints
    for name, fingerprints in strangers.items():
        new = rename.get(name, name)
        if problem := _clash(name, new, fingerprints, ours, matching, is_same=name in same):
            changes.conflicts.append(problem)
        else:
            matching.ids[name] = new
    if n_gone:
        changes.notes.append(
            f"Left out, since they have withdrawn: {n_gone}. {other.root} still holds their data, "
            "until you merge this study into it or delete it."
        )
    return matching


def _clash(
    name: str, new: str, fingerprints: set[str], ours: People, matching: Matching, *, is_same: bool
) -> str | None:
    taken = {each.casefold() for each in matching.ids.values()}
    taken |= {each.casefold() for each in ours if each != new}
    has_withdrawn = matching.withdrawals.of(new) is not None
    if new.casefold() in taken or (new != name and (ours.get(new) or has_withdrawn)):
        return f"The ID {shown(new)} is taken. Give another: --rename {shown(name)}=NEW"
    if has_withdrawn:
        return f"{shown(name)} has withdrawn here, and has other sessions there. {_choice(name)}"
    if fingerprints and ours.get(new) and not is_same:
        return f"Both copies have a {shown(name)}, with no session in common. {_choice(name)}"
    return None


def _choice(name: str) -> str:
    return (
        f"If these are two people, give the one there a new ID: --rename {shown(name)}=NEW. "
        f"If they are one person: --same {shown(name)}"
    )


def _take_withdrawals(
    matching: Matching,
    theirs: Withdrawals,
    ours: People,
    rename: Mapping[str, str],
    same: Collection[str],
    changes: Changes,
) -> None:
    joined = matching.withdrawals
    for entry in theirs.entries:
        if known := joined.version_of(entry):
            joined.put(known.adding(fingerprints=entry.sessions))
            continue
        leaving = [name for name, fingerprints in ours.items() if entry.has_session(fingerprints)]
        for name in [each for each in ours if entry.has_id(each) and each not in leaving]:
            if name in rename or (leaving and ours[name]):
                entry = entry.without(name).adding([rename[name]] if name in rename else [])
            elif name in same or not ours[name]:
                leaving.append(name)
            else:
                changes.conflicts.append(
                    f"{shown(name)} has withdrawn there, and has other sessions here. "
                    f"{_choice(name)}, which deletes their data."
                )
        if taken := [each for each in ours if entry.has_id(each) and each in rename.values()]:
            changes.conflicts.append(f"The ID {taken[0]} is taken. Give --rename another.")
        matching.leaving |= dict.fromkeys(leaving, entry)
        joined.put(entry)
    if sorted(joined.dates_only) != sorted(theirs.dates_only):
        joined.add_dates(theirs.dates_only)
        changes.notes.append(
            "One copy has a withdrawal that is known by its date alone, so yoked cannot tell whose "
            "it was. If that person is in this study now, run: yoked withdraw ID"
        )
