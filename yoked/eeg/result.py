"""What the analysis of one recording gives, and how that travels as a job's record."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from yoked.core.jobs import Record
from yoked.support.errors import YokedError, YokedWarning, warn_user
from yoked.support.files import replacing

ARRAY_FILES = {"map_": "-maps.npz", "ica_": "-ica.npz"}
REST = "(rest)"
"""The factor of rests in `spectra`, which no column of a task is called."""
ALL_TRIALS = ("trials", "all")
_EXCLUDED = "Excluded by setting,"
_TABLES = ("trials", "conditions", "ssvep", "spectra")


@dataclass
class RecordingResult:
    """One recording's measures. If it could not be analysed, `problem` says why."""

    name: str
    problem: str | None = None
    notes: list[str] = field(default_factory=list)
    """Everything that deserves a look."""
    trials: pd.DataFrame = field(default_factory=pd.DataFrame)
    """A row for every trial, in order; a rejected one has its reason and no measures."""
    conditions: pd.DataFrame = field(default_factory=pd.DataFrame)
    ssvep: pd.DataFrame = field(default_factory=pd.DataFrame)
    quality: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    """Maps, and courses: NAME has a row for each row of `conditions`, along NAME_axis."""
    spectra: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Those whose slope and peaks are to be fitted."""

    @property
    def is_excluded(self) -> bool:
        """Whether the settings left it out, which is no failure."""
        return (self.problem or "").startswith(_EXCLUDED)

    @property
    def lacks_channels(self) -> bool:
        """Whether it was cleaned, and then had none of the channels that were to be measured."""
        return "median_sd_uv" in self.quality and "regions" not in self.quality

    @property
    def lacks_alpha_peak(self) -> bool:
        """Whether bands were to follow its alpha peak, and it has none."""
        return self.quality.get("individual_alpha_hz", 0) is None

    def exclude(self, reason: str) -> None:
        """Leave the recording out."""
        self.problem = f"{_EXCLUDED} {self.name}: {reason}"

    @contextmanager
    def capturing(self, file: str, *, quoting: bool = True) -> Iterator[None]:
        """Keep warnings as notes, and an error as the problem, so that other recordings go on.

        Without `quoting`, other libraries' messages, which may repeat anything that a file holds,
        are given only by their kind.
        """
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", YokedWarning)
            try:
                yield
            except MemoryError:  # no fault of the recording, so it must not be kept as its result
                raise
            except Exception as error:
                foreign = f"It failed with {repr(error) if quoting else type(error).__name__}."
                cause = str(error) if isinstance(error, YokedError) else foreign
                self.problem = cause if file in cause else f"{file}: {cause}"
                self.conditions = self.ssvep = self.spectra = pd.DataFrame()
        self.notes += dict.fromkeys(
            str(each.message)
            if quoting or issubclass(each.category, YokedWarning)
            else f"A library gave a {each.category.__name__}."
            for each in caught
        )

    def replace_words(self, replacements: dict[str, str]) -> None:
        """Replace some words, such as file names, in the problem and the notes."""
        for word in sorted(replacements, key=len, reverse=True):
            self.problem = self.problem and self.problem.replace(word, replacements[word])
            self.notes = [each.replace(word, replacements[word]) for each in self.notes]

    def to_record(self) -> Record:
        """Return plain values and arrays, which can be stored without pickling."""
        tables = {
            name: {column: _plain(values) for column, values in getattr(self, name).items()}
            for name in _TABLES
        }
        rest = {name: getattr(self, name) for name in ("name", "problem", "notes", "quality")}
        return {"result": rest | tables} | self.arrays

    @classmethod
    def from_record(cls, record: Record) -> "RecordingResult":
        """Undo `to_record`."""
        values = record["result"] | {name: pd.DataFrame(record["result"][name]) for name in _TABLES}
        return cls(**values, arrays={key: record[key] for key in record if key != "result"})

    def write_arrays(self, folder: Path, stem: str) -> None:
        """Write the maps as ``STEM-maps.npz`` and the ICA as ``STEM-ica.npz``, if there are any."""
        for prefix, ending in ARRAY_FILES.items():
            own: dict[str, Any] = {
                name.removeprefix(prefix): values
                for name, values in self.arrays.items()
                if name.startswith(prefix)
            }
            if own and self.problem is None:
                with replacing(folder / f"{stem}{ending}") as scratch:
                    np.savez(scratch, allow_pickle=False, **own)

    def summary(self) -> dict[str, Any]:
        """Return the recording's row in a table of quality."""
        facts = {
            name: "; ".join(f"{k}: {v}" for k, v in value.items())
            if isinstance(value, dict)
            else value
            for name, value in self.quality.items()
            if not isinstance(value, list)
        }
        return {
            "recording": self.name,
            "problem": self.problem,
            **facts,
            "notes": " ".join(self.notes),
        }


def note(message: str) -> None:
    """Warn of something that deserves a look. Under `capturing`, it becomes one of the notes."""
    warn_user(message)


def _plain(values: pd.Series) -> list[Any]:
    if pd.api.types.is_numeric_dtype(values):
        return values.tolist()
    return values.astype(object).where(values.notna(), None).tolist()
