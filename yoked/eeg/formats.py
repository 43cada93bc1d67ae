"""Which files make up a recording, and whether they are whole. Nothing here loads MNE."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path

from yoked.core.errors import YokedError
from yoked.core.files import read_text
from yoked.eeg import brainvision, edf
from yoked.eeg.details import details_file, events_file

FORMATS = {
    ".vhdr": "BrainVision",
    ".bdf": "BDF",
    ".edf": "EDF",
    ".set": "EEGLAB",
    ".fif": "FIF",
    ".xdf": "XDF",
}
SIDECAR_SUFFIXES = (".eeg", ".vmrk", ".fdt")
SIMULATED_MARK = "Simulated by yoked"


def recordings_among(paths: Iterable[Path]) -> list[Path]:
    """Return the files to open, once each, leaving out those that belong to another one given."""
    given = list(dict.fromkeys(paths))
    mains = [path for path in given if path.suffix.lower() in FORMATS]
    continued = {part for path in mains for part in _fif_continuations(path)}
    stems, named = {path.with_suffix("") for path in mains}, set()
    for header in (path for path in mains if path.suffix.lower() == ".vhdr"):
        with suppress(YokedError):  # a broken header is reported when it is opened
            named.update(brainvision.sidecars(header))
    return [
        path
        for path in given
        if path not in continued
        and path not in named
        and not (path.suffix.lower() in SIDECAR_SUFFIXES and path.with_suffix("") in stems)
    ]


def recording_files(path: Path) -> list[Path]:
    """Return a recording's files, with the events and details that were imported with it."""
    return [*_own_files(path), *filter(Path.is_file, [events_file(path), details_file(path)])]


def _own_files(path: Path) -> list[Path]:
    """Return a recording's own file, followed by its sidecars, which must all be there."""
    suffix = path.suffix.lower()
    if not path.is_file():
        raise YokedError(f"There is no file {path}.")
    if suffix in SIDECAR_SUFFIXES:
        header = ".set" if suffix == ".fdt" else ".vhdr"
        raise YokedError(f"{path} is only part of a recording. Give its {header} file.")
    if suffix not in FORMATS:
        known = ", ".join(f"{name} ({ending})" for ending, name in FORMATS.items())
        raise YokedError(f"{path} is not a recording that yoked reads: {known}.")
    if path.stat().st_size == 0:
        raise YokedError(f"{path} is empty. Copy it again from the recording computer.")
    if suffix == ".set":
        return [path, *filter(Path.is_file, [path.with_suffix(".fdt")])]
    if suffix != ".vhdr":
        return [path, *_fif_continuations(path)]
    sidecars = brainvision.sidecars(path)
    for sidecar in sidecars:
        if sidecar.parent != path.parent or not sidecar.is_file():
            raise YokedError(
                f"{path} needs the file {sidecar.name} beside it. Copy it there or, if the files "
                "were renamed, correct the header's DataFile and MarkerFile lines."
            )
    return [path, *sidecars]


def is_simulated(path: Path) -> bool:
    """Say whether yoked's simulator wrote a recording."""
    markers = (file for file in recording_files(path) if file.suffix == ".vmrk")
    texts = (read_text(file, max_mb=brainvision.MAX_MARKERS_MB) for file in markers)
    return any(SIMULATED_MARK in text for text in texts)


def truncation(path: Path) -> str | None:
    """Return how a file's size falls short of its header, if it does."""
    if path.suffix.lower() in edf.SUFFIXES:
        return edf.EdfLayout.read(path).shortfall
    return brainvision.shortfall(path) if path.suffix.lower() == ".vhdr" else None


def _fif_continuations(path: Path) -> list[Path]:
    """Return the files in which a FIF recording of over 2 GB goes on."""
    if path.suffix.lower() != ".fif":
        return []
    if "_split-01" in path.name:
        names = (path.name.replace("_split-01", f"_split-{n:02d}") for n in count(2))
    elif path.is_file() and path.stat().st_size > 1e9:
        names = (f"{path.stem}-{n}{path.suffix}" for n in count(1))
    else:
        return []
    return list(takewhile(Path.is_file, map(path.with_name, names)))
