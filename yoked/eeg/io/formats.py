"""The formats that are read, and which files make up a recording. Nothing here loads MNE."""

import re
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

from yoked.eeg.io import brainvision, edf
from yoked.support.errors import YokedError
from yoked.support.files import read_text

SIMULATED_MARK = "Simulated by yoked"


@dataclass(frozen=True)
class Format:
    """One way of storing a recording."""

    name: str
    endings: tuple[str, ...]
    reader: str
    """The function that opens a path as an MNE Raw, as ``module:name``."""
    fits: Callable[[Path], bool] | None = None
    """Tells the format from others with the same ending."""
    needed: Callable[[Path], list[Path]] = lambda path: []
    """The other files without which it cannot be read."""
    optional: Callable[[Path], list[Path]] = lambda path: []
    """The other files that belong to it, if they exist."""
    truncation: Callable[[Path], str | None] = lambda path: None
    """Says how its size falls short of its header, and raises if the two cannot belong together."""
    library: str | None = None
    """A package that MNE needs for it, and that yoked does not install."""
    is_folder: bool = False
    is_loaded_whole: bool = False


def _start(path: Path, n_bytes: int = 16) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        return file.read(n_bytes)
    return b""


def _begins(pattern: bytes) -> Callable[[Path], bool]:
    return lambda path: bool(re.match(pattern, _start(path)))


def _beside(*endings: str) -> Callable[[Path], list[Path]]:
    return lambda path: [path.with_suffix(ending) for ending in endings]


def _fif_continuations(path: Path) -> list[Path]:
    """Return the files in which a FIF recording of over 2 GB goes on."""
    if "_split-01" in path.name:
        names = (path.name.replace("_split-01", f"_split-{n:02d}") for n in count(2))
    elif path.is_file() and path.stat().st_size > 1e9:
        names = (f"{path.stem}-{n}{path.suffix}" for n in count(1))
    else:
        return []
    return list(takewhile(Path.is_file, map(path.with_name, names)))


def _curry_header(path: Path) -> list[Path]:
    newer, older = _beside(".cdt.dpo", ".cdt.dpa")(path)
    return [newer if newer.exists() and not older.exists() else older]


def _persyst_samples(layout: Path) -> list[Path]:
    text = read_text(layout, max_mb=brainvision.MAX_MARKERS_MB)
    if not (named := re.search(r"(?im)^\s*File=(?:.*[/\\])?([^/\\\r\n]+)", text)):
        raise YokedError(f"{layout} is damaged, or is no Persyst layout: it names no File.")
    return [layout.parent / named[1].strip()]


def _bci2000_truncation(path: Path) -> str | None:
    fields = dict(re.findall(rb"(\w+)= *(\w+)", _start(path, 256).splitlines()[0]))
    width = 2 if fields.get(b"DataFormat", b"int16") == b"int16" else 4
    frame = width * int(fields[b"SourceCh"]) + int(fields[b"StatevectorLen"])
    is_whole = (path.stat().st_size - int(fields[b"HeaderLen"])) % frame == 0
    return None if is_whole else "it ends in the middle of a sample"


def _is_fieldtrip(path: Path) -> bool:
    """Look for FieldTrip's field names, which open a MATLAB structure and may be compressed."""
    start = _start(path, 2**16)
    with suppress(zlib.error):
        start = zlib.decompressobj().decompress(start[136:], 2**16) or start
    return all(name + b"\0" in start for name in (b"label", b"trial", b"fsample"))


_MNE, _OURS = "mne.io:read_raw_", "yoked.eeg.io.vendors:read_"
KNOWN = (
    Format(
        "BrainVision",
        (".vhdr", ".ahdr"),
        _OURS + "brainvision",
        needed=brainvision.sidecars,
        truncation=brainvision.truncation,
    ),
    Format("BDF", (".bdf",), _OURS + "edf", truncation=edf.truncation),
    Format("EDF", (".edf",), _OURS + "edf", truncation=edf.truncation),
    Format("GDF", (".gdf",), _OURS + "gdf"),
    Format("EEGLAB", (".set",), _OURS + "eeglab", optional=_beside(".fdt"), is_loaded_whole=True),
    Format("FIF", (".fif", ".fif.gz"), _OURS + "fif", optional=_fif_continuations),
    Format("XDF", (".xdf",), "yoked.eeg.io.xdf:read_xdf", is_loaded_whole=True),
    Format(
        "ANT Neuro",
        (".cnt",),
        _OURS + "ant",
        fits=_begins(b"RIFF|RF64"),
        optional=_beside(".evt", ".seg", ".trg"),
        library="antio",
    ),
    Format("Neuroscan", (".cnt",), _OURS + "neuroscan"),
    Format("EGI simple binary", (".raw", ".egi"), _OURS + "egi", fits=_begins(b"\0\0\0[\2-\7]")),
    Format("EGI MFF", (".mff",), _OURS + "mff", library="mffpy", is_folder=True),
    Format(
        "Curry",
        (".cdt",),
        _OURS + "curry",
        needed=_curry_header,
        optional=_beside(".cdt.cef", ".cdt.ceo", ".cdt.hpi"),
        library="curryreader",
        is_loaded_whole=True,
    ),
    Format(
        "Curry 7",
        (".dat",),
        _OURS + "curry",
        fits=lambda path: any(map(Path.exists, _beside(".dap", ".rs3")(path))),
        needed=_beside(".dap", ".rs3"),
        optional=_beside(".cef", ".ceo"),
        library="curryreader",
        is_loaded_whole=True,
    ),
    Format(
        "BCI2000",
        (".dat",),
        _OURS + "bci2000",
        fits=_begins(b"BCI2000V=|HeaderLen="),
        truncation=_bci2000_truncation,
        is_loaded_whole=True,
    ),
    Format(
        "Nihon Kohden",
        (".eeg",),
        _OURS + "nihon_kohden",
        fits=_begins(rb"(EEG|QI|DAE)-\d{3}"),
        optional=_beside(".21E", ".PNT", ".pnt", ".LOG"),
    ),
    Format("Persyst", (".lay",), _OURS + "persyst", needed=_persyst_samples),
    Format("Nicolet", (".data",), _OURS + "nicolet", needed=_beside(".head")),
    Format("eXimia", (".nxe",), _OURS + "eximia"),
    Format("Neuroelectrics", (".nedf",), _OURS + "nedf", library="defusedxml"),
    Format("FieldTrip", (".mat",), _OURS + "fieldtrip", fits=_is_fieldtrip, is_loaded_whole=True),
    Format("CTF", (".ds",), _MNE + "ctf", is_folder=True),
    Format("KIT", (".con", ".sqd"), _MNE + "kit"),
)
FORMATS = {ending: each.name for each in KNOWN if not each.fits for ending in each.endings}
"""The endings that make a file a recording, whatever it holds."""
_MAIN_ENDINGS = {
    ".vhdr": (".eeg", ".vmrk"),
    ".ahdr": (".amrk",),
    ".set": (".fdt",),
    ".cdt or .dat": (".dpa", ".dpo", ".dap", ".rs3", ".cef", ".ceo"),
    ".EEG": (".21e", ".pnt"),
    ".data": (".head",),
}
"""For the file to give, the endings of companions that can be nothing else."""
_SHARED_ENDINGS = (".dat", ".log", ".evt", ".seg", ".trg", ".hpi")
_WITHOUT_SCALP_EEG = {
    "fNIRS": (".snirf", ".hdr"),
    "eye tracking": (".asc",),
    "recordings from inside the skull": (".mefd", ".ncs", ".ns1", ".ns2", ".ns3", ".ns5", ".ns6"),
}


def format_of(path: Path) -> Format | None:
    """Return the format of the recording that a path opens, or None if it opens none."""
    named = (each for each in KNOWN if path.name.lower().endswith(each.endings))
    return next((each for each in named if each.fits is None or each.fits(path)), None)


def is_recording_file(path: Path) -> bool:
    """Say whether a file or folder is a recording, or one of the files that go with one."""
    return bool(format_of(path) or _file_to_give(path))


def recordings_among(paths: Iterable[Path]) -> list[Path]:
    """Return the files to open, once each, leaving out those that belong to another one given."""
    given = list(dict.fromkeys(paths))
    mains = [path for path in given if format_of(path)]
    companions = {file for path in mains for file in _companions(path)}
    stems = {path.with_suffix("") for path in mains}
    # A broken header names no files, but those with its name are no recordings either.
    return [
        path
        for path in given
        if path not in companions
        and (format_of(path) or not (_file_to_give(path) and path.with_suffix("") in stems))
    ]


def recording_files(path: Path) -> list[Path]:
    """Return every file of a recording, its own first. Those that it needs must be there."""
    if not path.exists():
        raise YokedError(f"There is no file {path}.")
    kind = require_format(path)
    if kind.is_folder != path.is_dir():
        wanted = "folder. If it is an archive, unpack it" if kind.is_folder else "file"
        raise YokedError(f"{path} is not {kind.name}, which is a {wanted}.")
    if kind.is_folder:
        own = sorted(file for file in path.rglob("[!.]*") if file.is_file())
    else:
        own = [path] if path.stat().st_size else []
    if not own:
        raise YokedError(f"{path} is empty. Copy it again from the recording computer.")
    for file in (needed := kind.needed(path)):
        if file.parent != path.parent or not file.is_file():
            raise YokedError(
                f"{path} needs the file {file.name} beside it. Copy it there or, if the files "
                "were renamed, correct the names in the header."
            )
    return [*own, *needed, *filter(Path.is_file, [*kind.optional(path), *_additions(path)])]


def require_format(path: Path) -> Format:
    """Return a recording's format, or say what else the path is."""
    if kind := format_of(path):
        return kind
    if main := _file_to_give(path):
        raise YokedError(f"{path} is only part of a recording. Give its {main} file.")
    for content, endings in _WITHOUT_SCALP_EEG.items():
        if path.suffix.lower() in endings:
            raise YokedError(f"{path} has a format for {content}, which holds no scalp EEG.")
    known = ", ".join(f"{each.name} ({each.endings[0]})" for each in KNOWN)
    raise YokedError(f"{path} is not a recording that yoked reads: {known}.")


def stored_events(recording: Path) -> Path:
    """Return where the events that were imported with a recording are kept."""
    return recording.with_name(f"{recording.name}.yoked-events.tsv")


def is_simulated(path: Path) -> bool:
    """Say whether yoked's simulator wrote a recording."""
    markers = (file for file in recording_files(path) if file.suffix == ".vmrk")
    texts = (read_text(file, max_mb=brainvision.MAX_MARKERS_MB) for file in markers)
    return any(SIMULATED_MARK in text for text in texts)


def refuse_text_mode_copy(path: Path) -> None:
    """Refuse samples in which every byte 10 follows a byte 13, as if they were lines of text."""
    file = max(recording_files(path), key=lambda each: each.stat().st_size)
    start = _start(file, 2**20)
    # A header may be text, so the second half is judged.
    samples = start[len(start) // 2 :]
    is_binary = samples.count(b"\0") > 0 and not samples.isascii()
    if is_binary and samples.count(b"\r\n") >= max(10, samples.count(b"\n") - 1):
        raise YokedError(
            f"{file} is damaged: it was copied as text, which added a byte wherever it seemed to "
            "end a line. Copy it again from the recording computer, in binary mode."
        )


def _additions(path: Path) -> list[Path]:
    """Return the files that can say more of a recording: imported events, and those of BIDS."""
    start = path.stem.removesuffix("_eeg")
    by_bids = [f"{start}_eeg.json", f"{start}_channels.tsv"] if start != path.stem else []
    return [stored_events(path), *map(path.with_name, by_bids)]


def _companions(path: Path) -> list[Path]:
    with suppress(YokedError):  # a broken header is reported when it is opened
        if kind := format_of(path):
            return [*kind.needed(path), *kind.optional(path), *_additions(path)]
    return []


def _file_to_give(path: Path) -> str | None:
    """Return the ending of the main file, if this one only goes with a recording."""
    suffix = path.suffix.lower()
    if suffix in _SHARED_ENDINGS and path.parent.is_dir():
        alike = (each for each in path.parent.iterdir() if each.name.startswith(path.stem))
        return next((each.suffix for each in alike if path in _companions(each)), None)
    return next((main for main, endings in _MAIN_ENDINGS.items() if suffix in endings), None)
