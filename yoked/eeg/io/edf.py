"""What MNE does not tell of an EDF or BDF file: missing records, gaps and BioSemi's status."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from yoked.eeg.result import note
from yoked.support.errors import YokedError

_ANNOTATIONS = ("EDF Annotations", "BDF Annotations")


@dataclass(frozen=True)
class EdfLayout:
    """Where the samples of an EDF or BDF file lie."""

    path: Path
    header_bytes: int
    width: int
    """Bytes in a sample."""
    n_promised: int
    channel_bytes: list[int]
    """In each record."""
    labels: list[str]
    units: list[str]
    record_s: float

    @classmethod
    def read(cls, path: Path) -> "EdfLayout":
        with path.open("rb") as file:
            fixed = file.read(256)
            n_channels = int(fixed[252:256])
            rest = file.read(256 * n_channels)
        width, counts = 3 if fixed[0] == 255 else 2, rest[216 * n_channels :]
        units = rest[96 * n_channels :]
        return cls(
            path,
            256 * (n_channels + 1),
            width,
            int(fixed[236:244].strip(b"\0")),
            [width * int(counts[8 * i : 8 * i + 8]) for i in range(n_channels)],
            [rest[16 * i : 16 * i + 16].decode("latin-1").strip() for i in range(n_channels)],
            [units[8 * i : 8 * i + 8].strip().decode("latin-1") for i in range(n_channels)],
            float(fixed[244:252].strip(b"\0").replace(b",", b".")),
        )

    @property
    def n_stored(self) -> int:
        return (self.path.stat().st_size - self.header_bytes) // sum(self.channel_bytes)

    @property
    def signals(self) -> list[int]:
        """The indices of the channels that hold no annotations."""
        return [i for i, label in enumerate(self.labels) if label not in _ANNOTATIONS]

    @property
    def signal_units(self) -> list[str]:
        return [self.units[place] for place in self.signals]

    @property
    def has_mixed_rates(self) -> bool:
        return len({self.channel_bytes[place] for place in self.signals}) > 1

    def is_slow(self, label: str) -> bool:
        """Say whether a channel has fewer samples than another."""
        most = max(self.channel_bytes[place] for place in self.signals)
        return self.channel_bytes[self.labels.index(label)] < most

    def refuse_gaps(self) -> None:
        """Refuse records that do not follow on: MNE closes them up, and misplaces later markers.

        The header's own word on this (EDF+C or EDF+D) is often wrong, either way.
        """
        if not self.signals or self.n_stored < 2:
            return
        first_s, last_s = self.start_s(0), self.start_s(self.n_stored - 1)
        if first_s is None or last_s is None:
            return
        gaps_s = last_s - first_s - (self.n_stored - 1) * self.record_s
        n_samples = max(self.channel_bytes[place] for place in self.signals) / self.width
        if abs(gaps_s) > self.record_s / n_samples:
            raise YokedError(
                f"{self.path} has gaps (EDF+D) of {gaps_s:.3g} s in all. Export each unbroken "
                "stretch as a file of its own, and give them all as parts of one recording."
            )

    def start_s(self, number: int) -> float | None:
        """Return when a record starts, if EDF+ states that where it should."""
        label = next((label for label in self.labels if label in _ANNOTATIONS), None)
        found = label and re.match(rb"[+-][\d.]+(?=\x14\x14)", self.records(label, [number])[0])
        return float(found[0]) if found else None

    def records(self, label: str, numbers: Iterable[int]) -> list[bytes]:
        """Return one channel's bytes in some records."""
        place, sizes = self.labels.index(label), self.channel_bytes
        first, step = self.header_bytes + sum(sizes[:place]), sum(sizes)
        found = []
        with self.path.open("rb", buffering=0) as file:
            for number in numbers:
                file.seek(first + number * step)
                found.append(file.read(sizes[place]))
        return found

    def status_top_byte(self) -> NDArray[np.uint8]:
        """Return bits 16 to 23 of a BioSemi Status channel, which MNE does not keep."""
        status = self.records("Status", range(self.n_stored))
        return np.frombuffer(b"".join(status), np.uint8)[2::3]


def truncation(path: Path) -> str | None:
    """Return how a file falls short of its header, if it does. One that is longer is refused."""
    layout = EdfLayout.read(path)
    n_stored, n_promised = layout.n_stored, layout.n_promised
    if n_stored < n_promised:
        return f"it holds {n_stored} of the {n_promised} records in its header"
    record_bytes = sum(layout.channel_bytes)
    excess = path.stat().st_size - layout.header_bytes - n_promised * record_bytes
    # A recorder that crashed leaves the count at -1 or 0, or at its last update.
    if n_promised > 0 and (n_stray := excess % record_bytes):
        with path.open("rb") as file:
            file.seek(-n_stray, os.SEEK_END)
            is_padding = n_stray > 1 and not file.read().strip(b"\0\x1a ")
        # Either shows that no sample has moved.
        is_plain = len(layout.signals) == len(layout.labels)
        if (is_plain and is_padding) or layout.start_s(n_stored - 1) is not None:
            return f"its end is damaged, with {n_stray:,} bytes after the last whole record"
        raise YokedError(
            f"{path} is damaged: it is {excess:,} bytes longer than its header says, as after a "
            "transfer in text mode. Copy it again from the recording computer, in binary mode."
        )
    if n_promised > 0 and excess:
        note(f"{path.name} holds {n_stored} whole records, though its header says {n_promised}.")
    return None
