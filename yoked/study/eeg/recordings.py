"""A study's EEG recordings: finding a session's, and adding to them without changing any."""

import filecmp
import os
import re
import shutil
import unicodedata
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from yoked.eeg.io.bids import bids_events, copy_sidecars
from yoked.eeg.io.formats import (
    format_of,
    is_simulated,
    recording_files,
    recordings_among,
    stored_events,
)
from yoked.eeg.recording_settings import RecordingSettings
from yoked.study.folder import SessionFolder, Study
from yoked.study.freshness import set_aside_stale_results
from yoked.support.errors import YokedError, require_extra
from yoked.support.files import patiently, scratch_folder, sync
from yoked.support.names import unknown_name
from yoked.support.tsv import write_tsv

if TYPE_CHECKING:
    import mne

FilePath = str | os.PathLike[str]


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
        if "." not in (path.name[0], path.parent.name[0]) and format_of(path)
    ]
    return recordings_among(sorted(found, key=lambda path: (len(path.parent.name), path)))


def attach_recordings(
    study: Study,
    files: Iterable[FilePath],
    *,
    participant: str | None = None,
    session: int | None = None,
    events: FilePath | None = None,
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
    replace
        Move all that the session had recorded to ``replaced/K/eeg/`` in its folder first.
    """
    require_extra("eeg", "mne")
    paths = recordings_among(map(Path, files))
    if len(paths) != 1 and events is not None:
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
            scratch_dir = scratch.enter_context(scratch_folder(offered[path].path))
            staged[path] = _stage(study, path, offered[path], scratch_dir, events)
        for path in offered.keys() - staged.keys():
            _require_same_markers(study, path, offered[path], events)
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
        owner = next(
            (each for each in folders if any(_same_samples(path, p) for p in parts[each])), None
        )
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
    numbered = re.search(r"(?<![a-z])ses(?:sion)?[-_]?(\d+)", path.stem, re.IGNORECASE)
    stem = path.stem.replace(numbered[0], "") if numbered else path.stem
    named = [participant] if participant else [each for each in known if _is_named_in(each, stem)]
    words = (
        word for word in [stem, *re.split(r"[\W_]+", stem)] if word and _is_named_in(word, stem)
    )
    if any(map(study.has_withdrawn, named or words)):
        raise YokedError(f"{path} is of somebody who has withdrawn, so it is not imported.")
    if not known:
        raise YokedError(f"{path} needs trials to belong to. Import or run the session first.")
    if participant is None:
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


def _is_named_in(participant: str, stem: str) -> bool:
    """Say whether an ID is a word of a name. A bare number may be a date or a part, so is not."""
    # macOS stores an accent apart from its letter, where it would pass for the end of a word.
    participant, stem = (unicodedata.normalize("NFC", text) for text in (participant, stem))
    before = word_start = r"(?<![^\W_])"
    if participant.isdigit():
        before = rf"(?:^|{word_start}(?:sub|subject|participant)[-_]?)"
    return bool(re.search(rf"{before}{re.escape(participant)}(?![^\W_])", stem, re.IGNORECASE))


def _same_samples(first: Path, second: Path) -> bool:
    """Compare the samples, since renaming a recording rewrites its header."""
    largest = [
        max(recording_files(p), key=lambda file: file.stat().st_size) for p in (first, second)
    ]
    return filecmp.cmp(largest[0], largest[1], shallow=False)


def _stage(
    study: Study,
    source: Path,
    folder: SessionFolder,
    scratch_dir: Path,
    events: FilePath | None,
) -> Path:
    """Check a recording and copy it to a scratch folder, with its events."""
    from yoked.eeg.io.events import read_events
    from yoked.eeg.io.reading import open_recording

    raw = open_recording(source, _settings(study, folder))
    files = recording_files(source)
    copied = {file.resolve() for file in files}
    for file in (Path(name) for name in raw.filenames if name):
        if file.resolve() not in copied:
            raise YokedError(
                f"{source} keeps samples in {file}, which its name does not lead to. Save the "
                "recording again under one name, from the program that made it."
            )
    copy = scratch_dir / source.name
    if events := events or _events_beside(source, raw):
        table = read_events(Path(events), raw)
    for file in files:
        (target := scratch_dir / file.relative_to(source.parent)).parent.mkdir(
            parents=True, exist_ok=True
        )
        with Path(shutil.copyfile(file, target)).open("rb+") as written:
            sync(written)
    copy_sidecars(source, scratch_dir)
    if events:
        write_tsv(table, stored_events(copy))
    return copy


def _events_beside(path: Path, raw: "mne.io.BaseRaw") -> Path | None:
    """Return the events that a BIDS data set holds for a recording, if they are to be used."""
    from yoked.eeg.io.triggers import find_triggers

    if bids_events(path, has_markers=False) is None:
        return None
    return bids_events(path, has_markers=not find_triggers(raw).table.empty)


def _require_joinable(
    study: Study, folder: SessionFolder, kept: list[Path], copies: dict[Path, Path]
) -> None:
    """Read a session's parts as they will be stored, and name the user's files in any error."""
    from yoked.eeg.io.reading import read_recording

    try:
        read_recording([*kept, *copies.values()], _settings(study, folder))
    except YokedError as error:
        message = str(error)
        for source, copy in copies.items():
            message = message.replace(str(copy), str(source))
        raise YokedError(message) from error


def _require_same_markers(
    study: Study, path: Path, folder: SessionFolder, events: FilePath | None
) -> None:
    """Refuse to pass over corrected markers or events of samples that are already stored."""
    from yoked.eeg.io.reading import open_recording, read_recording
    from yoked.eeg.io.triggers import find_triggers

    stored = next((part for part in session_recordings(folder) if _same_samples(path, part)), None)
    if stored is None:  # it was given twice in this import
        return
    if not events and not bids_events(path, has_markers=False) and _same_files(path, stored):
        return
    settings = _settings(study, folder)
    events = events or _events_beside(path, open_recording(path, settings))
    # Without events of its own, it is the same recording if its own markers are.
    given = read_recording(path, settings, events_file=events)
    kept = read_recording(stored, settings)
    marked = (given, kept) if events else (open_recording(p, settings) for p in (path, stored))
    one, other = (find_triggers(raw).table for raw in marked)
    if not one.equals(other) or given.info["bads"] != kept.info["bads"]:
        raise YokedError(
            f"Participant {folder.participant} already has the samples of {path}, with other "
            "markers, events or bad channels. To use the new ones, add --replace."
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
            if len(earlier) == len(copies) and all(map(_same_files, earlier, copies.values())):
                continue
            (kept := _next_folder(folder.path / "replaced", "")).mkdir(parents=True)
            patiently(eeg.rename, kept / "eeg")
        eeg.mkdir(exist_ok=True)
        for path, copy in copies.items():
            if not any(_same_samples(copy, part) for part in session_recordings(folder)):
                patiently(copy.parent.rename, _next_folder(eeg, "part-"))
                new.add(path)
    return new


def _same_files(first: Path, second: Path) -> bool:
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
