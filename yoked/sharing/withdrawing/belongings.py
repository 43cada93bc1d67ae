"""Which stored files are one person's, where folders have been copied, renamed or mixed up."""

from dataclasses import dataclass, field
from pathlib import Path

from yoked.study.folder import PILOT_FILE, SETTINGS_FILE, StudyFolder
from yoked.study.storage.records import (
    fingerprint,
    first_id,
    is_journal,
    is_replaced,
    owners,
    records_in,
)
from yoked.support.folders import entries


@dataclass
class Copies:
    """What lies outside a person's own folder, but bears their ID."""

    theirs: list[Path] = field(default_factory=list)
    """Files and folders that hold nobody else's data."""
    doubtful: list[Path] = field(default_factory=list)
    fingerprints: set[str] = field(default_factory=set)


def find_copies(study: StudyFolder, participant: str, own: Path) -> Copies:
    """Look through the whole study, but for other studies within it."""
    data, first = study.data_folder(simulated=False), first_id(own, participant)
    nested = {path.parent for path in study.root.glob(f"*/**/{SETTINGS_FILE}")}
    records = {*records_in(study.root), *records_in(data)}  # data may be a link
    records = {p for p in records if not p.is_relative_to(own) and nested.isdisjoint(p.parents)}
    journals_by_session, own_fingerprints = (
        _journals_by_session(own, participant),
        {fingerprint(p, first) for p in records_in(own)},
    )
    copies, files = Copies(), set()
    for path in sorted(records):
        is_named = participant in {owner.participant for owner in owners(path)}
        if is_replaced(path):
            # Their file may once have been imported under another's ID, or another's under theirs.
            if fingerprint(path, first) in own_fingerprints:
                files.add(path)
            elif is_named:
                copies.doubtful.append(path)
        elif is_named and _may_be_anothers(path, participant, journals_by_session):
            copies.doubtful.append(path)
        elif is_named:
            files.add(path)
            copies.fingerprints.add(fingerprint(path, first))
    copies.theirs = sorted({_widest(path, files) for path in files}, reverse=True)
    copies.doubtful = [p for p in copies.doubtful if set(copies.theirs).isdisjoint(p.parents)]
    return copies


def others_within(own: Path, participant: str) -> list[Path]:
    """List the files and folders in a person's folder that may be somebody else's."""
    journals_by_session = _journals_by_session(own, participant)
    records = [path for path in records_in(own) if not is_replaced(path)]
    files = {path for path in records if _may_be_anothers(path, participant, journals_by_session)}
    return sorted({_widest(path, files, within=own) for path in files})


def _journals_by_session(own: Path, participant: str) -> dict[int, str]:
    """Return the fingerprint of each session that the person did in the lab."""
    # The shortest names come last and win, since a copy's name is longer.
    journals = sorted(own.glob("ses-*/journal.jsonl"), key=lambda path: -len(str(path)))
    return {
        owner.session: fingerprint(path)
        for path in journals
        for owner in owners(path)
        if owner.participant == participant
    }


def _may_be_anothers(path: Path, participant: str, journals_by_session: dict[int, str]) -> bool:
    """A second journal of one session is that of a namesake, enrolled on another computer."""
    found = owners(path, whole=True)
    if any(owner.participant != participant for owner in found):
        return True
    same_number = [
        journals_by_session[owner.session]
        for owner in found
        if owner.session in journals_by_session
    ]
    return is_journal(path) and bool(same_number) and fingerprint(path) not in same_number


def _widest(path: Path, files: set[Path], within: Path | None = None) -> Path:
    """Return a record's session or person folder, if all the trials there are among `files`."""

    def is_all_among(folder: Path) -> bool:
        return all(each in files or is_replaced(each) for each in records_in(folder))

    session, person = path.parent, path.parent.parent
    if "ses-" not in session.name.lower() or session == within or not is_all_among(session):
        return path
    is_personal = "sub-" in person.name.lower() or all(
        each.name == PILOT_FILE or each.name.startswith("ses-") for each in entries(person)
    )
    is_whole = is_personal and person != within and person.name not in ("data", "simulated")
    has_settings = (person / SETTINGS_FILE).exists()
    return person if is_whole and not has_settings and is_all_among(person) else session
