"""``yoked withdraw``: removing one person's data, and all that was derived from it, for good."""

import os
import unicodedata
from contextlib import suppress
from itertools import count
from pathlib import Path
from urllib.parse import unquote

from yoked.sharing.withdrawing.belongings import find_copies, others_within
from yoked.sharing.withdrawing.mentions import mentions
from yoked.sharing.withdrawing.traces import (
    remove_derived,
    remove_from_recipes,
    remove_from_settings,
    remove_scratch,
)
from yoked.study.enrolment.participants import (
    PARTICIPANTS_FILE,
    claimed,
    lock_file,
    participant_cells,
    without_zeros,
    write_participants,
)
from yoked.study.enrolment.withdrawn import WITHDRAWN_FILE, Withdrawal, Withdrawals
from yoked.study.folder import StudyFolder
from yoked.study.freshness import results_locked
from yoked.study.storage.records import fingerprints_in, is_record, is_replaced, owners, records_in
from yoked.study.storage.strays import WITHDRAWING
from yoked.support.errors import YokedError
from yoked.support.files import patiently, remove
from yoked.support.names import listed, unknown_name


def require_participant(study: StudyFolder, participant: str) -> str:
    """Return the ID as the study spells its accents. Raise unless it has data or a record of it."""
    stored = _stored(study)
    known = {*_listed(study), *stored}
    spellings = (participant, unicodedata.normalize("NFC", participant))
    if not (found := next((each for each in spellings if each in known), None)):
        raise unknown_name("participant", participant, sorted(known))
    padded = sorted(each for each in stored if without_zeros(each) == found)
    if padded and found not in stored:
        raise YokedError(
            f"{found} has no data, but {padded[0]} has: a spreadsheet may have dropped the zeros "
            f"in {PARTICIPANTS_FILE}. If that is the person, run: yoked withdraw {padded[0]}"
        )
    own = study.participant_folder(found, simulated=False)
    records = filter(is_record, own.glob("ses-*/*"))
    inside = {owner.participant for path in records for owner in owners(path)}
    if inside and found not in inside:
        raise YokedError(
            f"{own} was renamed: its files are those of {listed(sorted(inside))}. If that is the "
            f"person, run: yoked withdraw {min(inside)}"
        )
    return found


def withdraw(study: StudyFolder | str | os.PathLike[str], participant: str) -> list[Path]:
    """Delete a person's data for good, with every result, and keep it from coming back.

    All of ``results`` goes, since group figures and cached jobs rest on that person too. If it is
    interrupted, run it again.

    Parameters
    ----------
    study
        An open study, or the folder of one, which serves even if the study cannot be opened.

    Returns
    -------
    Files in the study that mention the ID but may hold other people's data, such as the table that
    was imported. They are left to the user.
    """
    study = study if isinstance(study, StudyFolder) else StudyFolder.at(study)
    participant = require_participant(study, participant)
    with results_locked(study), claimed(study, participant), study.locked():
        require_participant(study, participant)  # another process may have been quicker
        left = erase(study, participant)
    remove(lock_file(study, participant))
    return left


def erase(study: StudyFolder, participant: str, entry: Withdrawal | None = None) -> list[Path]:
    """Do the work of `withdraw`, whose locks the caller holds. `entry` is another copy's record."""
    others = _stored(study) - {participant}
    spellings = {participant} | ({without_zeros(participant)} - others)
    _remove_for_good(study.results)
    folder = _interrupted(study).get(participant) or _set_apart(study, participant)
    kept = _keep_others(folder, participant)
    copies = find_copies(study, participant, folder)
    _record_withdrawal(
        study,
        participant,
        spellings,
        fingerprints_in(folder, participant) | copies.fingerprints,
        entry,
    )
    remove_scratch(study)
    remove_derived(study, participant)
    remove_from_settings(study, participant)
    remove_from_recipes(study, participant)
    unsure = _remove_rows(study, spellings, participant)
    for path in copies.theirs:
        remove(path)
    for simulated in (False, True):  # rehearsals, and a folder put back since an interruption
        own = study.participant_folder(participant, simulated=simulated)
        if _exists_as_spelled(own):
            _remove_for_good(own)
    _remove_for_good(folder)
    return sorted({*mentions(study, participant, spellings), *copies.doubtful, *unsure, *kept})


def _stored(study: StudyFolder) -> set[str]:
    """Return everybody who has data, by the names of folders and by what the files say."""
    records = [p for p in records_in(study.data_folder(simulated=False)) if not is_replaced(p)]
    inside = {owner.participant for path in records for owner in owners(path)}
    return {*study.people, *inside, *_interrupted(study)}


def _listed(study: StudyFolder) -> list[str]:
    with suppress(YokedError):
        return [unicodedata.normalize("NFC", x) for x in participant_cells(study)["participant"]]
    return []


def _exists_as_spelled(folder: Path) -> bool:
    """Where a disk ignores letter case, `Path.exists` would take the folder of 'NA' for 'na'."""
    return any(each.name == folder.name for each in folder.parent.glob("*/"))


def _interrupted(study: StudyFolder) -> dict[str, Path]:
    """Return the folder of each withdrawal that was interrupted."""
    folders = study.data_folder(simulated=False).glob("*/")
    return {
        unquote(m[2]): folder for folder in folders if (m := WITHDRAWING.fullmatch(folder.name))
    }


def _set_apart(study: StudyFolder, participant: str) -> Path:
    """Take the whole folder out of the data in one step, so that nobody analyses half of it."""
    own = study.participant_folder(participant, simulated=False)
    apart = own.with_name(f".withdrawn-0-{own.name}")
    if _exists_as_spelled(own):
        patiently(own.rename, apart)
    else:
        apart.mkdir(parents=True)
    return apart


def _record_withdrawal(
    study: StudyFolder,
    participant: str,
    spellings: set[str],
    fingerprints: set[str],
    entry: Withdrawal | None,
) -> None:
    try:
        withdrawals = Withdrawals.read(study.root)
    except YokedError:
        # Under this name it stops analysis until somebody has seen to it.
        damaged = study.root / WITHDRAWN_FILE
        patiently(damaged.rename, _unused_path(damaged.with_stem(f"{damaged.stem} (damaged copy)")))
        withdrawals = Withdrawals.read(study.root)
    entry = entry or withdrawals.of(participant) or Withdrawal.today()
    withdrawals.put(entry.adding(spellings, fingerprints))
    withdrawals.write(study.root)


def _remove_rows(study: StudyFolder, spellings: set[str], participant: str) -> list[Path]:
    """Return the file if a row of theirs may be left, as where both 7 and 007 took part."""
    try:
        cells = participant_cells(study)
    except YokedError:
        return []  # it is searched like any other file
    ids = cells["participant"].str.normalize("NFC")
    is_theirs = ids.isin(spellings)
    if is_theirs.any():
        try:
            write_participants(study, cells[~is_theirs])
        except YokedError:  # a spreadsheet has it open
            return [study.root / PARTICIPANTS_FILE]
    may_be_left = not is_theirs.any() and (ids == without_zeros(participant)).any()
    return [study.root / PARTICIPANTS_FILE] if may_be_left else []


def _keep_others(folder: Path, participant: str) -> list[Path]:
    """Move out what lies in a person's folder but may be somebody else's."""
    others = others_within(folder, participant)
    return [patiently(path.rename, _unused_path(folder.with_name(path.name))) for path in others]


def _unused_path(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem} ({number})") for number in count(2))
    return next(each for each in numbered if not each.exists()) if path.exists() else path


def _remove_for_good(folder: Path) -> None:
    """Where the folder is a link to another disk, what it leads to goes as well."""
    remove(folder.resolve())
    remove(folder)
