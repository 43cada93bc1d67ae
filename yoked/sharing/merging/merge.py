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
from yoked.sharing.withdrawing.withdraw import erase, forget_lock
from yoked.study.enrolment.participants import InUse, is_claimed
from yoked.study.enrolment.withdrawn import Withdrawals
from yoked.study.folder import SessionFolder, Study
from yoked.study.freshness import results_locked, set_aside_stale_results
from yoked.study.storage.records import mark, owners, records_in
from yoked.study.storage.strays import MERGING_FILE, require_no_strays
from yoked.support.errors import YokedError
from yoked.support.files import remove, write_text
from yoked.support.names import listed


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
    disowned, pairs, own_steps = _disowned(study), [], Changes([], changes.notes, changes.conflicts)
    sessions = copy.session_folders(simulated=False)
    withdrawn = {mark(path, "") for f in sessions if f.participant not in ids for path in f.tables}
    for theirs in sessions:
        if (new := ids.get(theirs.participant)) is None:
            continue
        is_here = (new, theirs.session) in ours
        if not is_here and _marks(theirs) & disowned:
            changes.notes.append(f"Left out, since it was imported again here: {theirs.path}")
            continue
        folder = ours.get((new, theirs.session))
        folder = folder or study.session_folder(new, theirs.session, simulated=False)
        n_before = len(own_steps.steps)
        SessionPair(folder, theirs, own_steps, withdrawn).join()
        if len(own_steps.steps) > n_before:
            pairs.append((folder, is_here))
    disowned_there = _disowned(copy)
    for folder in ours.values() if disowned_there else ():
        if _marks(folder) & disowned_there:
            changes.conflicts.append(
                f"The trials in {folder.path} were imported again there, under another ID or "
                "number. Move this folder out of the study, or they would count twice."
            )
    # Decisions and former IDs go first, so that no interruption leaves a session without them.
    join_decisions(study, copy, ids, {folder.participant for folder, _ in pairs}, changes)
    for old, new in ids.items():
        here, there = (
            s.participant_folder(n, simulated=False) for s, n in ((study, new), (copy, old))
        )
        if there.exists():
            join_own_files(here, there, new, old, changes)
    changes.steps += own_steps.steps
    return [f for f, is_here in pairs if not is_here], [f for f, is_here in pairs if is_here]


def _marks(folder: SessionFolder) -> set[str]:
    return {mark(path, f"{folder.participant}/{folder.session}") for path in folder.tables}


def _disowned(study: Study) -> set[str]:
    """Return the marks of tables that were set aside for their wrong ID or session number."""
    return {
        mark(path, f"{owner.participant}/{owner.session}")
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
        forget_lock(study, participant)
    stored = Withdrawals.read(study.root)
    for entry in stored.entries if matching.leaving else ():
        if entry.salt in {each.salt for each in matching.leaving.values()}:
            matching.withdrawals.put(entry)
    if matching.withdrawals != stored:
        matching.withdrawals.write(study.root)
    remove(unfinished)
    if matching.leaving:
        changes.notes.append(
            f"Deleted here, since they withdrew there: {listed(matching.leaving)}."
        )
    changes.notes += [f"This may still hold their data: {path}" for path in sorted(left)]
