"""A study's EEG recordings: finding a session's, and adding to them without changing any."""

import filecmp
import os
import re
import shutil
import unicodedata
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from yoked.core.errors import YokedError, require_extra
from yoked.core.names import unknown_name
from yoked.core.tsv import write_tsv
from yoked.eeg.details import RecordingDetails, events_file
from yoked.eeg.formats import (
    FORMATS,
    SIDECAR_SUFFIXES,
    is_simulated,
    recording_files,
    recordings_among,
)
from yoked.eeg.settings import RecordingSettings
from yoked.study.folder import SessionFolder, Study
from yoked.study.freshness import set_aside_stale_results

FilePath = str | os.PathLike[str]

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
    files: Iterable[FilePath],
    *,
    participant: str | None = None,
    session: int | None = None,
    events: FilePath | None = None,
    details: RecordingDetails | None = None,
    replace: bool = False,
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
    events
        A file of events for the one recording given, to use in place of its own triggers.
    details
        Channel types, bad channels and mains frequency of the one recording given.
    replace
        Move all that the session had recorded to ``replaced/K/eeg/`` in its folder first.
    """
    require_extra("eeg", "mne")
    paths = recordings_among(map(Path, files))
    if len(paths) != 1 and (events is not None or details is not None):
        raise YokedError(
            f"An events file belongs to one recording, but {len(paths)} were given. Import them "
            "one at a time."
        )
    folders = study.session_folders(simulated=False)
    offered: dict[Path, SessionFolder] = {}
    for path in paths:
        if path.name.startswith("."):
            raise YokedError(f"{path} is a hidden file. If it is a recording, rename it.")
        if is_simulated(path):
            raise YokedError(
                f"{path} was simulated by yoked, so it cannot be a person's recording."
            )
        offered[path] = _session_of(study, path, folders, participant, session)
    with ExitStack() as scratch:
        staged = {}
        for path in _not_yet_stored(offered, folders, replace=replace):
            room = scratch.enter_context(_scratch_folder(offered[path]))
            staged[path] = _stage(study, path, offered[path], room, events, details)
        for path in offered.keys() - staged.keys():
            _require_same_additions(study, path, offered[path], events, details)
        for folder in dict.fromkeys(offered[path] for path in staged):
            kept = [] if replace else session_recordings(folder)
            _require_joinable(
                study, folder, kept, {p: c for p, c in staged.items() if offered[p] == folder}
            )
        with study.locked():
            new = _store(offered, staged, replace=replace)
    set_aside_stale_results(study)
    return [Attached(path, folder, path in new) for path, folder in offered.items()]


def _not_yet_stored(
    offered: dict[Path, SessionFolder], folders: list[SessionFolder], *, replace: bool
) -> list[Path]:
    """Return the recordings that their sessions lack, refusing one that another session has."""
    emptied = set(offered.values()) if replace else set()
    parts = {each: [] if each in emptied else session_recordings(each) for each in folders}
    new = []
    for path, folder in offered.items():
        owner = next((each for each in folders if any(_same(path, p) for p in parts[each])), None)
        if owner not in (None, folder):
            raise YokedError(
                f"{path} is already the recording of participant {owner.participant}, session "
                f"{owner.session}. If that is wrong, import the right one for them with "
                f"--replace, or delete it from {owner.path / 'eeg'}."
            )
        if owner is None:
            parts[folder].append(path)
            new.append(path)
    return new


def _session_of(
    study: Study,
    path: Path,
    folders: list[SessionFolder],
    participant: str | None,
    session: int | None,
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


@contextmanager
def _scratch_folder(folder: SessionFolder) -> Iterator[Path]:
    # On Windows, what is made in a TemporaryDirectory stays unreadable to colleagues.
    (path := folder.path / f".{uuid.uuid4().hex}.partial").mkdir()
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


def _stage(
    study: Study,
    source: Path,
    folder: SessionFolder,
    room: Path,
    events: FilePath | None,
    details: RecordingDetails | None,
) -> Path:
    """Check a recording and copy it to a scratch folder, with its events and details."""
    from yoked.eeg.events import read_events
    from yoked.eeg.reading import open_recording

    raw = open_recording(source, _settings(study, folder))
    files = recording_files(source)
    copied = {file.resolve() for file in files}
    for file in (Path(name) for name in raw.filenames if name):
        if file.resolve() not in copied:
            raise YokedError(
                f"{source} keeps samples in {file}, which its name does not lead to. Save the "
                "recording again under one name, from the program that made it."
            )
    copy = room / source.name
    if events is not None:
        table = read_events(Path(events), raw)
    for file in files:
        (target := room / file.relative_to(source.parent)).parent.mkdir(parents=True, exist_ok=True)
        with Path(shutil.copyfile(file, target)).open("rb+") as written:
            os.fsync(written.fileno())
    if events is not None:
        write_tsv(table, events_file(copy))
    if details is not None:
        details.write_beside(copy)
    return copy


def _require_joinable(
    study: Study, folder: SessionFolder, kept: list[Path], copies: dict[Path, Path]
) -> None:
    """Read a session's parts as they will be stored, and name the user's files in any error."""
    from yoked.eeg.reading import read_recording

    try:
        read_recording([*kept, *copies.values()], _settings(study, folder))
    except YokedError as error:
        message = str(error)
        for source, copy in copies.items():
            message = message.replace(str(copy), str(source))
        raise YokedError(message) from error


def _require_same_additions(
    study: Study,
    path: Path,
    folder: SessionFolder,
    events: FilePath | None,
    details: RecordingDetails | None,
) -> None:
    """Refuse to pass over events or details that differ from those stored with a recording."""
    from yoked.eeg.events import read_events
    from yoked.eeg.reading import open_recording

    if events is None and details is None:
        return
    stored = next(part for part in session_recordings(folder) if _same(path, part))
    is_same = details in (None, RecordingDetails.beside(stored))
    if events is not None:
        table = read_events(Path(events), open_recording(path, _settings(study, folder)))
        with _scratch_folder(folder) as room:
            write_tsv(table, given := room / "events.tsv")
            kept = events_file(stored)
            is_same &= kept.is_file() and kept.read_bytes() == given.read_bytes()
    if not is_same:
        raise YokedError(
            f"Participant {folder.participant} already has {path}, with other events or channel "
            "details. To use the new ones, add --replace."
        )


def _store(
    offered: dict[Path, SessionFolder], staged: dict[Path, Path], *, replace: bool
) -> set[Path]:
    """Give each staged part its folder, whole or not at all. Return those that were still new."""
    new = set()
    for folder in dict.fromkeys(offered[path] for path in staged):
        eeg = folder.path / "eeg"
        copies = {path: copy for path, copy in staged.items() if offered[path] == folder}
        if replace and (earlier := session_recordings(folder)):
            if len(earlier) == len(copies) and all(map(_identical, earlier, copies.values())):
                continue
            (kept := _next_folder(folder.path / "replaced", "")).mkdir(parents=True)
            eeg.rename(kept / "eeg")
        eeg.mkdir(exist_ok=True)
        for path, copy in copies.items():
            if not any(_same(copy, part) for part in session_recordings(folder)):
                copy.parent.rename(_next_folder(eeg, "part-"))
                new.add(path)
    return new


def _identical(first: Path, second: Path) -> bool:
    """Compare every file of two recordings, markers and events included."""
    ones, others = recording_files(first), recording_files(second)
    return len(ones) == len(others) and all(
        filecmp.cmp(one, other, shallow=False) for one, other in zip(ones, others, strict=True)
    )


def _next_folder(parent: Path, prefix: str) -> Path:
    numbers = (path.name.removeprefix(prefix) for path in parent.glob(f"{prefix}*"))
    return parent / f"{prefix}{max((int(n) for n in numbers if n.isdigit()), default=0) + 1}"


def _settings(study: Study, folder: SessionFolder) -> RecordingSettings:
    return study.settings.eeg.for_session(folder.participant, folder.session)
