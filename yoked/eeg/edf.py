"""What MNE does not tell of an EDF or BDF file: missing records, gaps and BioSemi's status."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

SUFFIXES = (".edf", ".bdf")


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
    def shortfall(self) -> str | None:
        """How the file's size falls short of its header, if it does."""
        if self.n_stored >= self.n_promised:
            return None
        return f"it holds {self.n_stored} of the {self.n_promised} records in its header"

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
