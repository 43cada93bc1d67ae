"""BrainVision's two text files, which people edit and rename by hand. Nothing here loads MNE."""

import re
import unicodedata
from itertools import dropwhile
from pathlib import Path

from yoked.eeg.result import note
from yoked.support.errors import YokedError
from yoked.support.files import read_text

MAX_HEADER_MB, MAX_MARKERS_MB = 5, 50
_SAMPLE_BYTES = {"INT_16": 2, "INT_32": 4, "IEEE_FLOAT_32": 4}
_KEYWORDS = ("dataformat", "dataorientation", "binaryformat")
_TITLE = "Brain Vision Data Exchange {} File Version 1.0\n"
_ENTRY = re.compile(r"^(\w+)[ \t]*=[ \t]*(.*)$", re.MULTILINE)


def header_fields(header: Path) -> dict[str, str]:
    """Return the first value of each entry, by its name in lower case."""
    entries = _ENTRY.findall(_tidied(header, MAX_HEADER_MB))
    return {name.lower(): value for name, value in reversed(entries)}


def sidecars(header: Path) -> list[Path]:
    """Return the data file that a header names, then any marker file. They may be missing."""
    fields = header_fields(header)
    if not fields.get("datafile"):
        raise YokedError(f"{header} is damaged, or is no BrainVision header: it names no DataFile.")
    names = [fields[key] for key in ("datafile", "markerfile") if fields.get(key)]
    return [_as_on_disk(header.parent / name.replace("$b", header.stem)) for name in names]


def truncation(header: Path) -> str | None:
    """Return how the data file falls short of its header, if it does."""
    fields, data = header_fields(header), sidecars(header)[0]
    if not (sample_bytes := _SAMPLE_BYTES.get(fields.get("binaryformat", ""))):
        return None
    n_channels = int(fields["numberofchannels"]) + (header.suffix.lower() == ".ahdr")
    n_stored = data.stat().st_size / (sample_bytes * n_channels)
    n_promised = int(fields.get("datapoints") or 0)
    if n_stored and n_stored % 1 == 0 and n_promised in (0, n_stored):
        return None
    # Stored channel by channel, a file of the wrong length has no sample in its place.
    if 0 < n_promised < n_stored or fields.get("dataorientation") == "VECTORIZED":
        raise YokedError(
            f"{header} is damaged or truncated: {data.name} does not have the length that the "
            "header gives. Copy both again from the recording computer, in binary mode."
        )
    return f"{data.name} stops short after {int(n_stored)} samples"


def write_tidy_copy(header: Path, folder: Path) -> Path:
    """Copy the header and markers in the one spelling that MNE reads, and return that header.

    MNE refuses markers in a Windows encoding, and finds none at all in some other spellings.
    """
    data, *markers = sidecars(header)
    for source in markers:
        text = _tidied(source, MAX_MARKERS_MB)
        if "[marker infos]" not in text.lower():
            note(f"{source.name} has no [Marker Infos]. If it should have markers, copy it again.")
        # MNE drops a New Segment that is the first marker, even if it lies inside the data.
        first = re.search(r"(?m)^Mk\d+=(New Segment,[^,]*,1,)?", text)
        if first and not first[1]:
            text = f"{text[: first.start()]}Mk0=New Segment,,1,1,0\n{text[first.start() :]}"
        # MNE also reads it once in the system's code page, and UTF-7 has ASCII's bytes alone.
        text = f"{_TITLE.format('Marker')}Codepage=UTF-7\n{text}"
        (folder / "tidy.vmrk").write_bytes(text.encode("utf-7"))
    names = {"datafile": str(data.absolute()), "markerfile": "tidy.vmrk" if markers else ""}
    text = _ENTRY.sub(
        lambda entry: f"{entry[1]}={names.get(entry[1].lower(), entry[2])}",
        _tidied(header, MAX_HEADER_MB),
    )
    copy = folder / f"tidy{header.suffix.lower()}"
    # Only with the micro sign is a channel taken for EEG, and the Greek letter looks the same.
    text = text.replace("\N{GREEK SMALL LETTER MU}V", "\N{MICRO SIGN}V")
    copy.write_bytes((_TITLE.format("Header") + text).encode())
    return copy


def _tidied(path: Path, max_mb: int) -> str:
    """Return a file's sections without stray spaces or anything above them."""
    lines = map(str.strip, re.split(r"\r\n?|\n", read_text(path, max_mb=max_mb)))
    sections = dropwhile(lambda line: not line.startswith("["), lines)
    return _ENTRY.sub(_tidy_entry, "\n".join([*sections, ""]))


def _tidy_entry(entry: re.Match[str]) -> str:
    name, value, key = entry[1], entry[2].strip('"'), entry[1].lower()
    if key == "codepage":
        return "Codepage=UTF-8"
    if key == "samplinginterval":
        value = value.replace(",", ".")
    name = name.capitalize() if re.fullmatch(r"mk\d+", key) else name
    return f"{name}={value.upper() if key in _KEYWORDS else value}"


def _as_on_disk(path: Path) -> Path:
    """Find a file as Windows and macOS do, which ignore case and how accents are encoded."""

    def key(each: Path) -> str:
        return unicodedata.normalize("NFC", each.name).casefold()

    if path.exists() or not path.parent.is_dir():
        return path
    alike = [each for each in path.parent.iterdir() if key(each) == key(path)]
    return alike[0] if len(alike) == 1 else path
