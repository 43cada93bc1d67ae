"""Which files make up a recording, and whether they are whole. Nothing here loads MNE."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from yoked.core.errors import YokedError
from yoked.core.files import read_text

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
_SAMPLE_BYTES = {"INT_16": 2, "INT_32": 4, "IEEE_FLOAT_32": 4}


def recordings_among(paths: Iterable[Path]) -> list[Path]:
    """Return the files to open, once each, leaving out those that belong to another one given."""
    given = list(dict.fromkeys(paths))
    mains = [path for path in given if path.suffix.lower() in FORMATS]
    continued = {part for path in mains for part in _fif_continuations(path)}
    stems = {path.with_suffix("") for path in mains}
    named = {
        sidecar
        for path in mains
        if path.suffix.lower() == ".vhdr" and not stems.issuperset(p.with_suffix("") for p in given)
        for sidecar in _brainvision_sidecars(path)
    }
    return [
        path
        for path in given
        if path not in continued | named
        and not (path.suffix.lower() in SIDECAR_SUFFIXES and path.with_suffix("") in stems)
    ]


def recording_files(path: Path) -> list[Path]:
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
    sidecars = _brainvision_sidecars(path)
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
    return any(SIMULATED_MARK.encode() in file.read_bytes() for file in markers)


def truncation(path: Path) -> str | None:
    """Return how a file's size falls short of its header, if it does."""
    if path.suffix.lower() in (".edf", ".bdf"):
        layout = EdfLayout.read(path)
        if layout.n_stored < layout.n_promised:
            return f"it holds {layout.n_stored} of the {layout.n_promised} records in its header"
    elif path.suffix.lower() == ".vhdr":
        header, data = _brainvision_header(path), _brainvision_sidecars(path)[0]
        if sample_bytes := _SAMPLE_BYTES.get(header.get("binaryformat", "")):
            n_stored = data.stat().st_size / (sample_bytes * int(header["numberofchannels"]))
            if n_stored % 1 or n_stored < int(header.get("datapoints", 1)):
                return f"{data.name} stops short after {int(n_stored)} samples"
    return None


@dataclass(frozen=True)
class EdfLayout:
    """Where the samples of an EDF or BDF file lie."""

    path: Path
    header_bytes: int
    n_promised: int
    channel_bytes: list[int]
    """In each record."""
    labels: list[str]
    is_discontinuous: bool

    @classmethod
    def read(cls, path: Path) -> "EdfLayout":
        with path.open("rb") as file:
            fixed = file.read(256)
            n_channels = int(fixed[252:256])
            rest = file.read(256 * n_channels)
        width, counts = 3 if fixed[0] == 255 else 2, rest[216 * n_channels :]
        return cls(
            path,
            256 * (n_channels + 1),
            int(fixed[236:244].strip(b"\0")),
            [width * int(counts[8 * i : 8 * i + 8]) for i in range(n_channels)],
            [rest[16 * i : 16 * i + 16].decode("latin-1").strip() for i in range(n_channels)],
            fixed[195:197] == b"+D",
        )

    @property
    def n_stored(self) -> int:
        return (self.path.stat().st_size - self.header_bytes) // sum(self.channel_bytes)

    @property
    def has_mixed_rates(self) -> bool:
        signals = (i for i, label in enumerate(self.labels) if not label.endswith("Annotations"))
        return len({self.channel_bytes[place] for place in signals}) > 1

    def records(self, label: str) -> list[bytes]:
        """Return one channel's bytes in each record."""
        place, sizes = self.labels.index(label), self.channel_bytes
        starts = self.header_bytes + sum(sizes[:place]) + sum(sizes) * np.arange(self.n_stored)
        found = []
        with self.path.open("rb", buffering=0) as file:
            for start in starts:
                file.seek(start)
                found.append(file.read(sizes[place]))
        return found

    def status_top_byte(self) -> NDArray[np.uint8]:
        """Return bits 16 to 23 of a BioSemi Status channel, which MNE does not keep."""
        return np.frombuffer(b"".join(self.records("Status")), np.uint8)[2::3]


def _brainvision_header(path: Path) -> dict[str, str]:
    lines = re.findall(r"^(\w+)[ \t]*=(.*)$", read_text(path, max_mb=5), re.MULTILINE)
    return {name.lower(): value.strip() for name, value in reversed(lines)}


def _brainvision_sidecars(path: Path) -> list[Path]:
    header = _brainvision_header(path)
    if not header.get("datafile"):
        raise YokedError(f"{path} is damaged, or is no BrainVision header: it names no DataFile.")
    return [path.parent / header[key] for key in ("datafile", "markerfile") if header.get(key)]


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
