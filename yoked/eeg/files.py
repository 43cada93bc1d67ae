"""Recordings on their own, with no study: each one's power at rest, or around named events."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError
from yoked.core.files import replacing
from yoked.core.jobs import JobMap, Record, job_map
from yoked.core.tsv import write_tsv
from yoked.eeg.formats import is_simulated, recordings_among
from yoked.eeg.result import RecordingResult
from yoked.eeg.settings import BANDS, DEFAULTS, EegSettings

_FIRST_COLUMNS = ["recording", "condition", "n_trials", *(f"{band}_db" for band in BANDS)]


@dataclass(frozen=True)
class FileResults:
    """The results of several recordings, those that failed included."""

    recordings: list[RecordingResult]

    @property
    def conditions(self) -> pd.DataFrame:
        """A row for each recording and condition."""
        return self._joined("conditions", _FIRST_COLUMNS)

    @property
    def trials(self) -> pd.DataFrame:
        """A row for each event, or for each window of a resting recording."""
        return self._joined("trials", ["recording", "trial", "condition", "time_s", "rejected"])

    @property
    def quality(self) -> pd.DataFrame:
        """A row a recording: its problem, or its channels, cleaning, triggers and losses."""
        return pd.DataFrame([each.summary() for each in self.recordings])

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Write the tables, and each recording's maps and ICA solution."""
        folder = Path(folder)
        for name in ("trials", "conditions", "quality"):
            write_tsv(getattr(self, name), folder / f"{name}.tsv")
        write_or_remove(self._joined("ssvep", ["recording", "condition"]), folder / "ssvep.tsv")
        for each in self.recordings:
            write_arrays(each, folder / "recordings", each.name.replace("/", "_"))

    def _joined(self, table: str, first: list[str]) -> pd.DataFrame:
        measured = (each for each in self.recordings if each.problem is None)
        parts = [getattr(each, table).assign(recording=each.name) for each in measured]
        joined = pd.concat(parts or [pd.DataFrame()], ignore_index=True)
        rest = [name for name in joined if name not in (*first, "factor")]
        return joined.reindex(columns=first + rest)


def analyze_files(
    paths: Sequence[str | os.PathLike[str]],
    *,
    events: Sequence[str | int] = (),
    settings: EegSettings = DEFAULTS,
    jobs: JobMap | int = 1,
) -> FileResults:
    """Analyse recordings that belong to no study. One that fails does not stop the rest.

    Parameters
    ----------
    paths
        The recordings. Each is named by its file's stem, or by more where stems repeat.
    events
        Trigger numbers or annotations' texts, each a condition. Power is then in dB against the
        pooled baseline. With none, a recording is resting data, in dB re 1 µV²/Hz.
    settings
        Its `overrides` go by the recordings' names.
    jobs
        A number of local processes, or a job map.
    """
    files = recordings_among(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))
    if not files:
        raise YokedError("At least one recording is needed.")
    wanted = list(dict.fromkeys(map(str, events)))
    items = [
        (name, path, wanted, settings.for_session(name, 1))
        for name, path in zip(_names(files), files, strict=True)
    ]
    records = job_map(jobs)(_analyze_file, items, label="Analysing EEG")
    return FileResults([RecordingResult.from_record(record) for record in records])


def write_or_remove(table: pd.DataFrame, path: Path) -> None:
    """Write a table or, if it has no rows, make sure that no earlier one stays."""
    if len(table):
        write_tsv(table, path)
    else:
        path.unlink(missing_ok=True)


def write_arrays(result: RecordingResult, folder: Path, stem: str) -> None:
    """Write a recording's maps as ``STEM-maps.npz``, and its ICA as ``STEM-ica.npz``."""
    for prefix, path in (
        ("map_", folder / f"{stem}-maps.npz"),
        ("ica_", folder / f"{stem}-ica.npz"),
    ):
        own: dict[str, Any] = {
            k.removeprefix(prefix): v for k, v in result.arrays.items() if k.startswith(prefix)
        }
        if own and result.problem is None:
            with replacing(path) as scratch:
                np.savez(scratch, allow_pickle=False, **own)
        else:
            path.unlink(missing_ok=True)


def _names(files: list[Path]) -> list[str]:
    stems = Counter(path.stem for path in files)
    names = Counter(path.name for path in files)
    return [
        path.stem
        if stems[path.stem] == 1
        else path.name
        if names[path.name] == 1
        else path.as_posix()
        for path in files
    ]


def _analyze_file(item: tuple[str, Path, list[str], EegSettings]) -> Record:
    from yoked.eeg import pipeline
    from yoked.eeg.reading import read_recording
    from yoked.eeg.triggers import find_triggers

    name, path, events, settings = item
    result = RecordingResult(name)
    if settings.exclude:
        result.exclude(settings.exclude)
        return result.to_record()
    with result.listening(str(path)):
        raw = read_recording(path, settings)
        result.quality["simulated"] = is_simulated(path)
        triggers = find_triggers(raw, bits=settings.trigger_bits)
        result.quality |= triggers.facts()
        if not events:
            pipeline.add_rest(result, raw, settings)
        else:
            found = triggers.select(events)
            trials = found.assign(
                time_s=found["time_s"] + (settings.screen_delay_s or 0), rejected=None
            )
            pipeline.add_trials(result, raw, trials, settings, by=["condition"])
            result.trials = pd.concat(
                [trials[["condition", "time_s", "sample"]], result.trials], axis=1
            )
        result.trials["trial"] = np.arange(1, len(result.trials) + 1)
    return result.to_record()
