"""Joining the frozen plans of two copies, and working out who is a pilot under the one in force."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from yoked.lab.journal import read_header
from yoked.sharing.merging.changes import Changes
from yoked.study.folder import PILOT_FILE, PLANS_FOLDER, SessionFolder, Study
from yoked.study.plans import MERGED_PILOT_NOTE, frozen_plan
from yoked.study.storage.strays import plan_hash
from yoked.support.files import copy_file, read_text, write_text
from yoked.support.folders import entries
from yoked.support.names import listed


def join_plans(study: Study, other: Study, ids: Mapping[str, str], changes: Changes) -> None:
    """Take the plans that this copy lacks. Whoever took part before the last is a pilot."""
    ours, theirs = study.plan_files, other.plan_files
    for number in sorted(ours.keys() & theirs.keys()):
        if plan_hash(ours[number]) != plan_hash(theirs[number]):
            changes.conflicts.append(
                "The copies have frozen different plans. Move the one that does not count out of "
                f"its study, with its draft and any later plans: {ours[number]} or {theirs[number]}"
            )
            return
    sides = [(study, {f.participant: f.participant for f in _people(study)}), (other, dict(ids))]
    is_theirs_later = max(theirs, default=0) > max(ours, default=0)
    (lead, lead_ids), (rest, rest_ids) = reversed(sides) if is_theirs_later else sides
    marks = {
        new: read_text(lead.participant_folder(name, simulated=False) / PILOT_FILE, max_mb=1)
        for name in lead.pilots
        if (new := lead_ids.get(name))
    }
    late = {rest_ids[name] for name in rest.pilots if name in rest_ids}
    if max(theirs, default=0) != max(ours, default=0):
        known = {lead_ids.get(folder.participant) for folder in _people(lead)}
        unknown = {name: new for name, new in rest_ids.items() if new not in known}
        late |= _before_the_plan(lead, rest, unknown, changes)
    for name, note in (dict.fromkeys(late, MERGED_PILOT_NOTE) | marks).items():
        path = study.participant_folder(name, simulated=False) / PILOT_FILE
        if not path.exists() or (is_theirs_later and read_text(path, max_mb=1) != note):
            changes.do(write_text, path, note)
    # Plans come last: until they are here, a merge that is run again finds the same pilots.
    for path in sorted(entries(other.root / PLANS_FOLDER), key=lambda p: p in theirs.values()):
        target = study.root / PLANS_FOLDER / path.name
        if path.is_file() and not target.exists():
            changes.do(copy_file, path, target)
    if is_theirs_later:
        changes.notes.append(f"The other copy's {theirs[max(theirs)].name} is now in force here.")


def _before_the_plan(
    lead: Study, rest: Study, ids: Mapping[str, str], changes: Changes
) -> set[str]:
    """Find who began before a plan that their copy has not seen."""
    plan, pilots = frozen_plan(lead), rest.pilots
    assert plan
    began: dict[str, list[datetime]] = {}
    for folder in _people(rest):
        if folder.participant in ids and folder.participant not in pilots:
            began.setdefault(ids[folder.participant], []).extend(_start(folder.journal))
    frozen_at = datetime.fromisoformat(plan.frozen_at)
    before = {name for name, times in began.items() if times and min(times) < frozen_at}
    if rest.plan_files and began:
        last = lead.plan_files[max(lead.plan_files)]
        changes.conflicts.append(
            "In one copy the plan was frozen again, while people took part under the earlier one "
            f"in the other ({listed(began, most=5)}). Move {last} and its draft out of that study."
        )
    if before:
        changes.notes.append(
            f"Pilots, who began before the plan was frozen: {listed(sorted(before))}."
        )
    if undated := [name for name, times in began.items() if not times]:
        changes.notes.append(
            f"Imported in the copy that had no plan, and not counted as pilots: {listed(undated)}. "
            f"To make one a pilot, put an empty {PILOT_FILE} in their folder."
        )
    return before


def _people(study: Study) -> list[SessionFolder]:
    return study.session_folders(simulated=False)


def _start(journal: Path) -> list[datetime]:
    return [datetime.fromisoformat(read_header(journal)["at"])] if journal.exists() else []
