"""Recordings on their own, with no study: each one's power at rest, or around named events."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from filelock import FileLock

from yoked.core.jobs import JobMap, Record, job_map
from yoked.core.task import Contrast
from yoked.eeg.io.formats import is_simulated, recordings_among
from yoked.eeg.measures.definitions import RESPONSE
from yoked.eeg.result import ARRAY_FILES, RecordingResult, note
from yoked.eeg.settings import DEFAULTS, EegSettings
from yoked.support.errors import YokedError
from yoked.support.files import remove
from yoked.support.names import unknown_name
from yoked.support.results import shows
from yoked.support.tsv import write_tsv

if TYPE_CHECKING:
    import mne

    from yoked.eeg.group.differences import Differences
    from yoked.eeg.io.triggers import Triggers
    from yoked.eeg.spectra.result import Spectra

POOLED = "(all pooled)"
QUALITY_PAGE, DECODING_PAGE = "quality.html", "decoding/decoding.html"
EPOCHS_ENDING = "-cleaned-epo.fif"
_TABLES = (
    "conditions.tsv",
    "trials.tsv",
    "quality.tsv",
    "ssvep.tsv",
    "differences.tsv",
    "waves.tsv",
    "aperiodic.tsv",
    "peaks.tsv",
    "spectra.tsv",
    *(
        f"decoding/{name}.tsv"
        for name in ("peaks", "course", "participants", "clusters", "generalisation", "sessions")
    ),
)
_OWN_HEADER = rb"(recording\t(condition|trial|problem|measure)|column)\t"
_LONGEST_STEM = 200


class RecordedFile(NamedTuple):
    """All that a bare recording's results follow from."""

    name: str
    path: Path
    events_file: Path | None
    events: list[str]
    settings: EegSettings


@shows("quality", "conditions")
@dataclass(frozen=True)
class FileResults:
    """The results of several recordings, those that failed included."""

    recordings: list[RecordingResult]
    settings: EegSettings = DEFAULTS
    contrast: Contrast | None = None
    """The first event minus the second."""

    @property
    def conditions(self) -> pd.DataFrame:
        """A row for each recording and condition."""
        return self._joined("conditions", ["recording", "condition", "n_trials", *self.planned])

    @property
    def planned(self) -> list[str]:
        """The columns of the measures that matter most."""
        return [each.column for each in self.settings.measured.values() if each.planned]

    @cached_property
    def differences(self) -> "Differences":
        """The contrast in each recording, and in the trials of all of them, as of one person."""
        from yoked.eeg.group.differences import Differences, differences
        from yoked.eeg.group.pooling import SessionResult

        measures = list(self.settings.measured.values())
        runs = [SessionResult(r.name, 1, r) for r in self.recordings if r.problem is None]
        if not runs or not (self.contrast or any(each.side_column for each in measures)):
            return Differences(pd.DataFrame(), pd.DataFrame())
        if len(runs) > 1:
            runs += [each._replace(participant=POOLED) for each in runs]
        tables = differences(runs, self.contrast, measures)
        return Differences(*(each.rename(columns={"participant": "recording"}) for each in tables))

    @cached_property
    def spectra(self) -> "Spectra | None":
        """Each recording's aperiodic slopes and peaks, if the settings ask for them."""
        if not self.settings.spectra:
            return None
        from yoked.eeg.group.pooling import SessionResult
        from yoked.eeg.spectra.result import fit_spectra

        runs = [SessionResult(r.name, 1, r) for r in self.recordings if r.problem is None]
        return fit_spectra(runs, self.settings)

    @property
    def spectra_tables(self) -> dict[str, pd.DataFrame]:
        """The tables of `spectra`, by recording and condition."""
        return {
            name: table.drop(columns="factor").rename(columns={"participant": "recording"})
            for name, table in (self.spectra.tables if self.spectra else {}).items()
        }

    @property
    def trials(self) -> pd.DataFrame:
        """A row for each event, or for each window of a resting recording."""
        return self._joined("trials", ["recording", "trial", "condition", "time_s", "rejected"])

    @property
    def quality(self) -> pd.DataFrame:
        """A row a recording: its problem, or its channels, cleaning, triggers and losses."""
        return pd.DataFrame([each.summary() for each in self.recordings])

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Write the tables, maps and ICA solutions, in place of any earlier ones."""
        with writing_to(folder := Path(folder)):
            # All go before any comes, so that a crash never leaves two analyses mixed.
            # MNE numbers the parts of a file that is over 2 GB.
            endings = (*ARRAY_FILES.values(), EPOCHS_ENDING.replace(".fif", "*.fif"))
            arrays = (folder.glob(f"recordings/*{ending}") for ending in endings)
            names = (QUALITY_PAGE, DECODING_PAGE, *_TABLES)
            for earlier in chain((folder / name for name in names), *arrays):
                remove(earlier)
            stems = file_stems([each.name for each in self.recordings])
            for each, stem in zip(self.recordings, stems, strict=True):
                each.write_arrays(folder / "recordings", stem)
            if len(ssvep := self._joined("ssvep", ["recording", "condition"])):
                write_tsv(ssvep, folder / "ssvep.tsv")
            for name, table in zip(("differences", "waves"), self.differences, strict=True):
                if len(table):
                    write_tsv(table, folder / f"{name}.tsv")
            for name, table in self.spectra_tables.items():
                write_tsv(table, folder / f"{name}.tsv")
            for name in ("quality", "trials", "conditions"):
                write_tsv(getattr(self, name), folder / f"{name}.tsv")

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
    events_files: Sequence[str | os.PathLike[str]] = (),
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
        pooled baseline. With none, a recording is resting data, in dB re 1 µV²/Hz. The
        second is subtracted from the first in `differences`.
    events_files
        A file of events for each recording, in the same order, in place of its own triggers.
    settings
        Its `overrides` go by the recordings' names. Any new `measures` replace the standard four.
    jobs
        A number of local processes, or a job map.
    """
    items = recorded_files(paths, events, events_files, settings)
    settings, wanted = settings.for_files(), items[0].events
    records = job_map(jobs)(_analyze_file, items, label="Analysing EEG")
    contrast = Contrast("condition", *wanted[:2]) if len(wanted) > 1 else None
    return FileResults([RecordingResult.from_record(each) for each in records], settings, contrast)


def recorded_files(
    paths: Sequence[str | os.PathLike[str]],
    events: Sequence[str | int],
    events_files: Sequence[str | os.PathLike[str]],
    settings: EegSettings,
) -> list[RecordedFile]:
    """Check the arguments of `analyze_files`, and return each recording as the item of a job."""
    files = recordings_among(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))
    if not files:
        raise YokedError("At least one recording is needed.")
    sources = [events_files] if isinstance(events_files, str | os.PathLike) else events_files
    if sources and len(sources) != len(files):
        raise YokedError(
            f"Give one events file for each recording, in the same order: there are {len(sources)} "
            f"for {len(files)}."
        )
    settings = settings.for_files()
    wanted, names = list(dict.fromkeys(map(str, events))), _names(files)
    for name in settings.overrides or {}:
        if name.removesuffix("/1") not in names:
            raise YokedError(f"In overrides: {unknown_name('recording', name, names)}")
    return [
        RecordedFile(
            name, path, Path(source) if source else None, wanted, settings.for_session(name, 1)
        )
        for name, path, source in zip_longest(names, files, sources)
    ]


def require_no_foreign_tables(folder: Path) -> None:
    """Refuse a folder in which writing would replace a table of the user's own."""
    if folder.exists() and not folder.is_dir():
        raise YokedError(f"The results need a folder, and {folder} is a file.")
    for name in _TABLES:
        with suppress(FileNotFoundError), (folder / name).open("rb") as table:
            if not re.match(_OWN_HEADER, table.read(20)):
                raise YokedError(
                    f"{folder / name} is not as yoked wrote it, and would be replaced. Choose "
                    "another folder, or move that file."
                )


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Write into a folder of results within this block, one process at a time. It nests."""
    require_no_foreign_tables(folder)
    with FileLock(folder.resolve() / ".eeg.lock", is_singleton=True):
        yield


def _names(files: list[Path]) -> list[str]:
    """Name each file by the least that tells it from the others."""
    spellings = [(path.stem, path.name, path.as_posix()) for path in files]
    n_uses = Counter(name for own in spellings for name in set(own))
    return [next((name for name in own if n_uses[name] == 1), own[-1]) for own in spellings]


def file_stems(names: list[str]) -> list[str]:
    """Make names fit for files, and distinct even where letter case is ignored."""
    stems = [re.sub(r"[/\\:]", "_", name).lstrip(".")[-_LONGEST_STEM:] for name in names]
    n_uses = Counter(stem.casefold() for stem in stems)
    return [
        stem if n_uses[stem.casefold()] == 1 else f"{stem}~{number}"
        for number, stem in enumerate(stems, 1)
    ]


def event_trials(
    raw: "mne.io.BaseRaw", triggers: "Triggers", events: Sequence[str], settings: EegSettings
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return a bare recording's trials, and the facts of any sensor that timed them.

    The trials have `condition`, `time_s`, `sample` and `rejected`.
    """
    from yoked.eeg.alignment.onsets import onset_delays

    found = triggers.select(events)
    numbers, sent = found.index.to_series() + 1, triggers.table["sample"]
    delays_s, facts = onset_delays(
        raw, found["sample"], settings, triggers=sent, trial_numbers=numbers
    )
    trials = found.assign(time_s=found["time_s"] + delays_s, rejected=None)
    return trials, facts if "onset_channel" in facts else {}


def _lock_s(triggers: "Triggers", trials: pd.DataFrame, locked_to: str) -> np.ndarray:
    """Time the nearest marker on one side of each trial's event, short of the next trial's."""
    relation, _, codes = locked_to.partition(":")
    markers_s = triggers.select([each.strip() for each in codes.split(",")])["time_s"].to_numpy()
    sent_s = trials["sample"].to_numpy() / triggers.rate_hz
    delays_s = trials["time_s"].to_numpy() - sent_s
    sign = -1 if relation == "before" else 1
    # Looking back is looking ahead in reversed time.
    onsets_s, markers_s = sign * sent_s, np.sort(sign * markers_s)
    limits_s = np.append(np.sort(onsets_s), np.inf)
    ends_s = limits_s[np.searchsorted(limits_s, onsets_s + 1e-9)]
    first = np.searchsorted(markers_s, onsets_s + 1e-9)
    n_between = np.searchsorted(markers_s, ends_s + 1e-9) - first
    if n_lacking := (n_between == 0).sum():
        note(f"{n_lacking} of {len(trials)} trials have no marker for '{locked_to}'.")
    if n_several := (n_between > 1).sum():
        note(
            f"{n_several} of {len(trials)} trials have several markers for '{locked_to}', and take "
            "the nearest. Name every kind of trial with --event, or one may take another's marker."
        )
    lags_s = np.where(n_between > 0, np.append(markers_s, np.nan)[first] - onsets_s, np.nan)
    # Another stimulus has the usual delay, and a response has none.
    return sign * lags_s - delays_s + (0 if relation == RESPONSE else np.median(delays_s))


def _analyze_file(item: RecordedFile) -> Record:
    from yoked.eeg import pipeline
    from yoked.eeg.io.reading import read_recording
    from yoked.eeg.io.triggers import find_triggers

    name, path, events_file, events, settings = item
    result = RecordingResult(name)
    if settings.exclude:
        result.exclude(settings.exclude)
        return result.to_record()
    with result.capturing(str(path)):
        raw = read_recording(path, settings, events_file=events_file)
        result.quality["simulated"] = is_simulated(path)
        triggers = find_triggers(raw, bits=settings.trigger_bits)
        result.quality |= triggers.facts()
        if events_file and not events:
            raise YokedError(
                f"Name the events to analyse, with --event: {triggers.describe(text=True)}."
            )
        if not events:
            pipeline.add_rest(result, raw, settings)
        else:
            trials, facts = event_trials(raw, triggers, events, settings)
            result.quality |= facts
            for lock in {each.locked_to for each in settings.measured.values() if each.locked_to}:
                trials[pipeline.lock_column(lock)] = _lock_s(triggers, trials, lock)
            pipeline.add_trials(result, raw, trials, settings, by=["condition"])
            result.trials = pd.concat(
                [trials[["condition", "time_s", "sample"]], result.trials], axis=1
            )
        result.trials["trial"] = np.arange(1, len(result.trials) + 1)
    return result.to_record()
