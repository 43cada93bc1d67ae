"""A study's EEG recordings: finding a session's, and adding to them without changing any."""

import filecmp
import os
import re
import shutil
import tempfile
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from yoked.core.errors import YokedError, require_extra
from yoked.core.names import unknown_name
from yoked.eeg.formats import (
    FORMATS,
    SIDECAR_SUFFIXES,
    is_simulated,
    recording_files,
    recordings_among,
)
from yoked.study.folder import SessionFolder, Study
from yoked.study.freshness import set_aside_stale_results

if TYPE_CHECKING:
    import mne

SUFFIXES = (*FORMATS, *SIDECAR_SUFFIXES)
"""How the files of a recording end, in lower case."""


class Attached(NamedTuple):
    """A recording that was offered to a study."""

    source: Path
    folder: SessionFolder
    is_new: bool
    """False if the session already had it."""


def session_recordings(folder: SessionFolder) -> list[Path]:
    """Return the parts of a session's recording in the order added: one, unless it restarted."""
    eeg = folder.path / "eeg"
    found = [
        path
        for path in [*eeg.glob("*"), *eeg.glob("*/*")]
        if path.suffix.lower() in FORMATS and "." not in (path.name[0], path.parent.name[0])
    ]
    return recordings_among(sorted(found, key=lambda path: (len(path.parent.name), path)))


def attach_recordings(
    study: Study,
    files: Iterable[str | os.PathLike[str]],
    *,
    participant: str | None = None,
    session: int | None = None,
) -> list[Attached]:
    """Copy recordings, with their sidecars, to the sessions that they belong to.

    Every file is checked before any is copied. Several files for one session are the parts of a
    recording that was restarted, in any order.

    Parameters
    ----------
    participant
        By default, the one participant of the study whose ID stands in a file's name.
    session
        By default, the participant's only session, or the ``ses-N`` in a file's name.
    """
    require_extra("eeg", "mne")
    from yoked.eeg.reading import read_recording

    folders = study.session_folders(simulated=False)
    parts = {folder: session_recordings(folder) for folder in folders}
    offered = []
    for path in recordings_among(map(Path, files)):
        if path.name.startswith("."):
            raise YokedError(f"{path} is a hidden file. If it is a recording, rename it.")
        if is_simulated(path):
            raise YokedError(
                f"{path} was simulated by yoked, so it cannot be a person's recording."
            )
        folder = _session_of(path, folders, participant, session)
        owner = next((each for each in folders if any(_same(path, p) for p in parts[each])), None)
        if owner not in (None, folder):
            raise YokedError(
                f"{path} is already the recording of participant {owner.participant}, session "
                f"{owner.session}. If that is wrong, delete it from {owner.path / 'eeg'}."
            )
        if owner is None:
            parts[folder].append(path)
        offered.append(Attached(path, folder, owner is None))
    for folder in {each.folder for each in offered if each.is_new}:
        settings = study.settings.eeg.for_session(folder.participant, folder.session)
        _require_whole(read_recording(parts[folder], settings), parts[folder])
    attached = [each._replace(is_new=each.is_new and _copy(study, each)) for each in offered]
    set_aside_stale_results(study)
    return attached


def _session_of(
    path: Path, folders: list[SessionFolder], participant: str | None, session: int | None
) -> SessionFolder:
    known = list(dict.fromkeys(folder.participant for folder in folders))
    if not known:
        raise YokedError(f"{path} needs trials to belong to. Import or run the session first.")
    numbered = re.search(r"(?<![a-z])ses(?:sion)?[-_]?(\d+)", path.stem, re.IGNORECASE)
    if participant is None:
        stem = path.stem.replace(numbered[0], "") if numbered else path.stem
        named = [each for each in known if _stands_in(each, stem)]
        if len(named) != 1:
            fits = f"fits {' and '.join(named)}" if named else "holds no participant's ID"
            raise YokedError(f"The name of {path} {fits}. Say whose it is with --participant ID.")
        participant = named[0]
    if participant not in known:
        raise YokedError(
            f"{unknown_name('participant', participant, known)} Trials come before their recording."
        )
    sessions = {folder.session: folder for folder in folders if folder.participant == participant}
    if session is None and numbered:
        session = int(numbered[1])
    if session is None and len(sessions) == 1:
        (session,) = sessions
    if session not in sessions:
        raise YokedError(
            f"Participant {participant} has these sessions: {', '.join(map(str, sessions))}. Say "
            f"which one {path} belongs to with --session N."
        )
    return sessions[session]


def _stands_in(participant: str, stem: str) -> bool:
    """Say whether an ID is a word of a name. A bare number may be a date or a part, so is not."""
    # macOS stores an accent apart from its letter, where it would pass for the end of a word.
    participant, stem = (unicodedata.normalize("NFC", text) for text in (participant, stem))
    before = r"(?:^|(?<![^\W_])(?:sub|subject|participant)[-_]?)"
    if not participant.isdigit():
        before = r"(?<![^\W_])"
    return bool(re.search(rf"{before}{re.escape(participant)}(?![^\W_])", stem, re.IGNORECASE))


def _same(first: Path, second: Path) -> bool:
    """Compare the samples, since renaming a recording rewrites its header."""
    largest = [
        max(recording_files(p), key=lambda file: file.stat().st_size) for p in (first, second)
    ]
    return filecmp.cmp(largest[0], largest[1], shallow=False)


def _require_whole(raw: "mne.io.BaseRaw", parts: list[Path]) -> None:
    """Refuse a recording whose samples lie in a file that would be left behind."""
    copied = {file.resolve() for part in parts for file in recording_files(part)}
    for file in (Path(name) for name in raw.filenames if name):
        if file.resolve() not in copied:
            raise YokedError(
                f"{parts[-1]} keeps samples in {file}, which its name does not lead to. Save the "
                "recording again under one name, from the program that made it."
            )


def _copy(study: Study, offered: Attached) -> bool:
    """Give a part a folder of its own, whole or not at all, and say if it was still new."""
    eeg = offered.folder.path / "eeg"
    eeg.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", ".", dir=offered.folder.path) as scratch:
        (part := Path(scratch) / "part").mkdir()
        for file in recording_files(offered.source):
            with Path(shutil.copyfile(file, part / file.name)).open("rb+") as written:
                os.fsync(written.fileno())
        with study.locked():
            if any(_same(offered.source, path) for path in session_recordings(offered.folder)):
                return False
            taken = [int(p.name[5:]) for p in eeg.glob("part-*") if p.name[5:].isdigit()]
            part.rename(eeg / f"part-{max(taken, default=0) + 1}")
    return True
