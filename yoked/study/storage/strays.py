"""Stray files: everything among a study's data and plans that yoked does not read."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from yoked.eeg.io.formats import format_of
from yoked.study.enrolment.withdrawn import Withdrawals
from yoked.study.folder import (
    DESIGN_FILE,
    JOURNAL_FILE,
    PILOT_FILE,
    PLANS_FOLDER,
    SETTINGS_FILE,
    TABLE_NAME,
    StudyFolder,
    is_participant_folder,
    participant_folder_name,
    participant_of,
)
from yoked.study.storage.records import FORMER_ID_FILE, is_journal, is_record, owners
from yoked.support.errors import YokedError
from yoked.support.folders import entries, files_in
from yoked.support.names import shown

MERGING_FILE = "merge-unfinished.txt"
"""In ``data`` while a merge is under way."""
WITHDRAWING = re.compile(r"\.withdrawn-(\d+)-sub-(.*)")
"""The name of a person's folder while it is being deleted."""
_MOST_SHOWN = 10
_SESSION = re.compile(r"ses-([0-9]+)")
_BESIDE_TRIALS = re.compile(r"sheet-run-[0-9]+\.txt|design\.json|replaced")
# What file managers and sync programs add to a name. OneDrive adds the computer's, in capitals.
_COPY_MARK = re.compile(r"\(\d+\)|^ \d+$|^-[A-Z][A-Z0-9-]{3,}$|(?i:cop[yi]|kopi|[ck]onfli)")
_FILES_ABOUT_PEOPLE = ("participants.tsv", "withdrawn.json", "withdrawals.tsv")
_UNREAD = "is not read by yoked."


class Stray(NamedTuple):
    """A file or folder that is not part of the study as it lies."""

    path: Path
    problem: str
    """The rest of a sentence about it, with the remedy."""
    stops: bool = True
    """Whether it could be or hide somebody's data."""

    def described(self, root: Path) -> str:
        """Return a line for a user."""
        return f"{'/'.join(map(shown, self.path.relative_to(root).parts))} {self.problem}"


def strays(study: StudyFolder) -> list[Stray]:
    """List all that is out of place. It reads one line of each session, so it is quick."""
    return [*_in_data(study), *_in_plans(study), *_beside_settings(study.root)]


def require_no_strays(study: StudyFolder, *, but: str | None = None) -> None:
    """Raise if anybody's data could be missed, or counted twice. `but` names a file to allow."""
    found = [each for each in strays(study) if each.stops and each.path.name != but]
    if found:
        lines = [each.described(study.root) for each in found[:_MOST_SHOWN]]
        if len(found) > _MOST_SHOWN:
            lines.append(f"'yoked status' lists {len(found) - _MOST_SHOWN} more.")
        raise YokedError(
            f"In {study.root.resolve()}, somebody's data could be missed or counted twice:"
            + "".join(f"\n  {line}" for line in lines)
        )


def describe_strays(study: StudyFolder) -> list[str]:
    """Return the lines in which ``yoked status`` accounts for the folder."""
    found, lines = strays(study), []
    for stops, heading in ((True, "These stop analysis and export:"), (False, "Also here:")):
        if described := [f"  {s.described(study.root)}" for s in found if s.stops == stops]:
            lines += [heading, *described]
    return lines


def _in_data(study: StudyFolder) -> Iterator[Stray]:
    data, withdrawals = study.data_folder(simulated=False), Withdrawals.read(study.root)
    if data.is_symlink() and not data.exists():
        yield _unknown(data)
    for path in entries(data):
        if path.name == MERGING_FILE:
            yield Stray(path, "shows that a merge was interrupted. Run that 'yoked merge' again.")
        elif leaving := WITHDRAWING.fullmatch(path.name):
            remedy = f"Run: yoked withdraw {shown(unquote(leaving[2]))}"
            yield Stray(path, f"is left from an interrupted withdrawal. {remedy}", stops=False)
        elif not path.is_dir() or not is_participant_folder(path):
            yield _unknown(path, is_personal=path.is_dir() and path.name[:4].lower() == "sub-")
        elif withdrawals.of(participant := participant_of(path)):
            remedy = f"Run: yoked withdraw {shown(participant)}"
            yield Stray(path, f"is the folder of somebody who has withdrawn. {remedy}")
        else:
            yield from _in_person(path, participant)


def _in_person(folder: Path, participant: str) -> Iterator[Stray]:
    numbers = set()
    for path in sorted(entries(folder), key=lambda each: len(each.name)):
        if path.name in (PILOT_FILE, FORMER_ID_FILE):
            continue
        session = _SESSION.fullmatch(path.name)
        if session and path.is_dir() and int(session[1]) not in numbers:
            numbers.add(int(session[1]))
            yield from _in_session(path, participant, int(session[1]))
        elif re.fullmatch(r"pilot.*\.txt", path.name) and not (folder / PILOT_FILE).exists():
            yield Stray(
                path, f"marks no pilot under this name. Call it {PILOT_FILE}, or delete it."
            )
        else:
            yield _unknown(path, is_personal=True)
    if not entries(folder):
        yield Stray(folder, "is empty.", stops=False)


def _in_session(folder: Path, participant: str, session: int) -> Iterator[Stray]:
    has_trials = False
    for path in entries(folder):
        if (path.name == JOURNAL_FILE or TABLE_NAME.fullmatch(path.name)) and path.is_file():
            if owners(path) - {(participant, session)}:
                yield _unknown(folder)
                return
            has_trials = True
        elif path.name == "eeg" and path.is_dir():
            yield from _in_recordings(path)
        elif _is_copy(path, DESIGN_FILE):
            yield _copy_of(path, DESIGN_FILE)
        elif not _BESIDE_TRIALS.fullmatch(path.name):
            yield _unknown(path, is_personal=True)
    if not has_trials:
        yield Stray(folder, "has no journal and no trials.", stops=False)


def _in_recordings(eeg: Path) -> Iterator[Stray]:
    """Find copies of a recording's files, which would be read as further parts of it."""
    for folder in [eeg, *filter(Path.is_dir, entries(eeg))]:
        inside = entries(folder)
        for path in inside:
            original = next((each for each in inside if _is_copy(path, each.name)), None)
            is_too_deep = folder != eeg and path.is_dir() and not path.suffix
            if original:
                yield _copy_of(path, original.name)
            elif path.name.startswith(".") or not path.exists() or is_too_deep:
                yield _unknown(path, is_personal=True)


def _unknown(path: Path, *, is_personal: bool = False) -> Stray:
    """Describe an unexpected path by its contents. `is_personal`: it is in somebody's folder."""
    files = list(files_in(path))
    if any(not file.exists() or file.suffix == ".icloud" for file in files):
        return Stray(path, "stands for something that is not on this computer. Fetch or delete it.")
    if records := [file for file in files if is_record(file)]:
        return Stray(path, _about_trials(path, records))
    if is_personal and any(map(format_of, [path, *path.rglob("*")])):
        return Stray(
            path,
            "has a recording that no session uses. Move it out of the study and, if it belongs "
            "to a session, add it with: yoked import FILE",
        )
    return Stray(path, _UNREAD, stops=False)


def _about_trials(path: Path, records: list[Path]) -> str:
    found = sorted({owner for record in records for owner in owners(record)})
    if not found:
        return "is named like stored trials, but cannot be read. Move it out of the study."
    participant, session = found[0]
    whose = f"holds trials of {shown(participant)}, session {session}"
    place = f"data/{participant_folder_name(participant)}/ses-{session}"
    data = next((each for each in path.parents if each.name == "data"), path.parent)
    home = data.parent / place
    is_miscased = _is_miscased(path, home) or _is_miscased(path, home.parent)
    if path.is_dir() and (is_miscased or not any(map(is_record, entries(home)))):
        return f"{whose}, which belong in {place}. Rename or move the folder to put them there."
    if all(map(is_journal, records)):
        return (
            f"{whose}, and is not read. Move it out of the study. Unless it is a mere copy, then "
            "add each journal with: yoked merge FILE"
        )
    return (
        f"{whose}, and is not read. Move it out of the study. If these are the right trials, "
        "then store them with: yoked import --replace FILE"
    )


def _is_miscased(path: Path, proper: Path) -> bool:
    """Say whether the proper name finds this very folder, as it does on Windows and macOS."""
    is_alike = path.name != proper.name and path.name.lower() == proper.name.lower()
    return is_alike and proper.exists() and path.samefile(proper)


def _in_plans(study: StudyFolder) -> Iterator[Stray]:
    plans = study.plan_files
    known = {*plans.values()}
    known |= {path.with_name(f"preregistration-{number}.md") for number, path in plans.items()}
    for path in entries(study.root / PLANS_FOLDER):
        if path in known:
            continue
        hashes = {plan_hash(file) for file in files_in(path) if ".json" in file.name} - {None}
        if path.suffix == ".icloud":
            yield _unknown(path)
        elif hashes - {plan_hash(each) for each in plans.values()}:
            yield Stray(
                path,
                "holds a frozen plan that the study does not have. If it is the one in force, "
                f"call it plan-{max(plans, default=0) + 1}.json. If not, move it out of the study.",
            )
        else:
            yield Stray(path, "is a copy of a plan." if hashes else _UNREAD, stops=False)


def plan_hash(path: Path) -> str | None:
    """Return the hash that a frozen plan gives for itself, if the file is one."""
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        plan = json.loads(path.read_bytes())
        if "frozen_at" in plan:
            return str(plan["hash"])
    return None


def _beside_settings(root: Path) -> Iterator[Stray]:
    for path in entries(root):
        for name in _FILES_ABOUT_PEOPLE:
            if _is_copy(path, name):
                yield _copy_of(path, name)
        if _is_copy(path, SETTINGS_FILE):
            yield Stray(path, _UNREAD, stops=False)
        elif _is_copy(path, "data") or _is_copy(path, PLANS_FOLDER):
            yield _copy_of(path, "data" if path.name.startswith("data") else PLANS_FOLDER)


def _is_copy(path: Path, name: str) -> bool:
    stem, suffix = Path(name).stem, Path(name).suffix
    added = path.name.removeprefix(stem).removesuffix(suffix)
    is_whole = path.name == stem + added + suffix and (bool(suffix) or path.is_dir())
    return is_whole and bool(_COPY_MARK.search(added))


def _copy_of(path: Path, name: str) -> Stray:
    return Stray(
        path,
        f"is a second version of {shown(name)}. See that {shown(name)} has all that you need from "
        "it, and then move it out of the study.",
    )
