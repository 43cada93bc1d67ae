"""``yoked merge``: taking into a study all that another copy of it has gained."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from yoked.sharing.merging.changes import Changes
from yoked.sharing.merging.enrolment import join_decisions, join_rows
from yoked.sharing.merging.matching import Matching, match
from yoked.sharing.merging.other import left_behind, opened
from yoked.sharing.merging.plans import join_plans
from yoked.sharing.merging.sessions import SessionPair, join_own_files
from yoked.sharing.withdrawing.withdraw import erase
from yoked.study.enrolment.participants import InUse, is_claimed, lock_file
from yoked.study.enrolment.withdrawn import Withdrawals
from yoked.study.folder import SessionFolder, Study
from yoked.study.freshness import results_locked, set_aside_stale_results
from yoked.study.storage.records import fingerprint, owners, records_in
from yoked.study.storage.strays import MERGING_FILE, require_no_strays
from yoked.support.errors import YokedError
from yoked.support.files import remove, write_text
from yoked.support.names import listed
from yoked.support.results import shows


@shows()
@dataclass(frozen=True)
class Merged:
    """What a merge did."""

    added: list[SessionFolder]
    """Sessions that this copy lacked."""
    updated: list[SessionFolder]
    """Sessions that had been continued, corrected or given a recording there."""
    renamed: dict[str, str]
    """The ID here of each person who has another there."""
    notes: list[str]
    """Withdrawals, plans, and all that was not taken."""


def merge(
    study: Study,
    other: str | os.PathLike[str],
    *,
    rename: Mapping[str, str] | None = None,
    same: Collection[str] = (),
) -> Merged:
    """Take in the people, sessions, recordings, plans and withdrawals of another copy of a study.

    The other copy is only read. Any conflict is raised before anything is written. If it is
    interrupted, run it again.

    Parameters
    ----------
    other
        The other copy's folder, or a single journal.
    rename
        New IDs for people there whose IDs belong to somebody else here: ``{"p001": "p101"}``.
    same
        IDs that are of one person, although the two copies have no session of theirs in common.
    """
    same = [same] if isinstance(same, str) else same
    with opened(study, Path(other)) as copy, results_locked(study), study.locked():
        require_no_strays(study, but=MERGING_FILE)
        require_no_strays(copy)
        changes = Changes()
        matching = match(study, copy, rename or {}, same, changes)
        added, updated = _join_sessions(study, copy, matching.ids, changes)
        join_rows(study, copy, matching.ids, changes)
        if Path(other).is_dir():
            join_plans(study, copy, matching.ids, changes)
            changes.notes += left_behind(study, copy)
        if changes.conflicts:
            conflicts = "".join(f"\n  {each}" for each in dict.fromkeys(changes.conflicts))
            raise YokedError(f"Nothing was merged:{conflicts}")
        for participant in {*matching.leaving, *(folder.participant for folder in updated)}:
            if is_claimed(study, participant):
                raise InUse(f"{participant} is doing a session here. Merge when it has ended.")
        _apply(study, matching, changes)
    set_aside_stale_results(study)
    renamed = {old: new for old, new in matching.ids.items() if old != new}
    return Merged(added, updated, renamed, changes.notes)


def _join_sessions(
    study: Study, copy: Study, ids: Mapping[str, str], changes: Changes
) -> tuple[list[SessionFolder], list[SessionFolder]]:
    """Return the sessions that will be new, and those that will change."""
    ours = {(f.participant, f.session): f for f in study.session_folders(simulated=False)}
    misfiled = _misfiled(study)
    added: list[SessionFolder] = []
    updated: list[SessionFolder] = []
    session_changes = Changes(notes=changes.notes, conflicts=changes.conflicts)
    sessions = copy.session_folders(simulated=False)
    withdrawn = {
        fingerprint(path) for f in sessions if f.participant not in ids for path in f.tables
    }
    for theirs in sessions:
        if (new := ids.get(theirs.participant)) is None:
            continue
        here = ours.get((new, theirs.session))
        if not here and _fingerprints(theirs) & misfiled:
            changes.notes.append(f"Left out, since it was imported again here: {theirs.path}")
            continue
        folder = here or study.session_folder(new, theirs.session, simulated=False)
        n_before = len(session_changes.steps)
        SessionPair(folder, theirs, session_changes, withdrawn).join()
        if len(session_changes.steps) > n_before:
            (updated if here else added).append(folder)
    misfiled_there = _misfiled(copy)
    for folder in ours.values():
        if misfiled_there and _fingerprints(folder) & misfiled_there:
            changes.conflicts.append(
                f"The trials in {folder.path} were imported again there, under another ID or "
                "number. Move this folder out of the study, or they would count twice."
            )
    # Decisions and former IDs go first, so that no interruption leaves a session without them.
    join_decisions(study, copy, ids, {folder.participant for folder in added + updated}, changes)
    for old, new in ids.items():
        if (there := copy.participant_folder(old, simulated=False)).exists():
            join_own_files(study.participant_folder(new, simulated=False), there, new, old, changes)
    changes.steps += session_changes.steps
    return added, updated


def _fingerprints(folder: SessionFolder) -> set[str]:
    return {fingerprint(path, f"{folder.participant}/{folder.session}") for path in folder.tables}


def _misfiled(study: Study) -> set[str]:
    """Return the fingerprints of tables that were set aside for a wrong ID or session number."""
    return {
        fingerprint(path, f"{owner.participant}/{owner.session}")
        for folder in study.session_folders(simulated=False)
        for path in records_in(folder.path)
        for owner in owners(path) - {(folder.participant, folder.session)}
    }


def _apply(study: Study, matching: Matching, changes: Changes) -> None:
    unfinished = study.data_folder(simulated=False) / MERGING_FILE
    if changes.steps or matching.leaving:
        write_text(unfinished, "A merge was interrupted. Run that 'yoked merge' again.\n")
    for step in changes.steps:
        step()
    left = set()
    for participant, entry in matching.leaving.items():
        left |= set(erase(study, participant, entry))
        remove(lock_file(study, participant))
    stored = Withdrawals.read(study.root)
    for entry in stored.entries:
        if any(entry.salt == each.salt for each in matching.leaving.values()):
            matching.withdrawals.put(entry)
    if matching.withdrawals != stored:
        matching.withdrawals.write(study.root)
    remove(unfinished)
    if matching.leaving:
        changes.notes.append(
            f"Deleted here, since they withdrew there: {listed(matching.leaving)}."
        )
    changes.notes += [f"This may still hold their data: {path}" for path in sorted(left)]
