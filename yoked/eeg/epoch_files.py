"""Cleaned epochs as FIF files, which plain MNE opens."""

import os
from collections.abc import Sequence
from pathlib import Path

import mne
import pandas as pd

from yoked.core.jobs import JobMap, Record, job_map
from yoked.core.labels import level_labels
from yoked.eeg.epoching import from_epochs, from_file_epochs
from yoked.eeg.files import EPOCHS_ENDING, RecordedFile, file_stems, recorded_files, writing_to
from yoked.eeg.io.formats import is_simulated
from yoked.eeg.session import RecordedSession, factors
from yoked.eeg.settings import DEFAULTS, EegSettings
from yoked.eeg.single_trials import require_window
from yoked.support.errors import YokedError, warn_user
from yoked.support.files import patiently, scratch_folder

ENDING = "-epo.fif"


def save_epochs(
    epochs: mne.BaseEpochs, path: Path, settings: EegSettings, *, by: str | None, simulated: bool
) -> Record:
    """Write epochs against their voltage baseline. The column `by` gives their events' names."""
    require_window(settings.erp_baseline_s, settings.epoch_s, "erp_baseline_s")
    trials = epochs.metadata.drop(columns="rejected")
    if by is not None:
        names = level_labels(trials[by]).astype(object).fillna("n/a")
        codes, levels = pd.factorize(names, sort=True)
        epochs.events[:, 2] = codes + 1
        epochs.event_id = {name: code for code, name in enumerate(levels, 1)}
    with mne.use_log_level("error"):
        epochs.metadata = trials
        epochs.info["description"] = "SIMULATED by yoked" if simulated else "Cleaned by yoked"
        epochs.apply_baseline(settings.erp_baseline_s)
        # Not under a scratch name: MNE splits a file at 2 GB, and each part names the next.
        with scratch_folder(path.parent) as scratch:
            epochs.save(scratch / path.name)
            for part in scratch.iterdir():
                patiently(part.replace, path.with_name(part.name))
    return {"file": path.name}


def save_session_epochs(item: tuple[RecordedSession, Path, bool]) -> Record:
    """Write one session's epochs, as a job. The item says where, and whether they are simulated."""
    session, path, simulated = item

    def save(epochs: mne.BaseEpochs) -> Record:
        by = next(iter(factors(session.task, epochs.metadata)), None)
        return save_epochs(epochs, path, session.settings, by=by, simulated=simulated)

    return from_epochs(session, save, keep_eog=True)


def write_file_epochs(
    paths: Sequence[str | os.PathLike[str]],
    out: str | os.PathLike[str],
    *,
    events: Sequence[str | int],
    events_files: Sequence[str | os.PathLike[str]] = (),
    settings: EegSettings = DEFAULTS,
    jobs: JobMap | int = 1,
) -> list[Path]:
    """Write bare recordings' cleaned epochs to ``recordings`` in `out`, and return the files.

    The other arguments are those of `analyze_files`. A warning names each recording that fails.
    """
    if not events:
        raise YokedError("Epochs are cut around events. Name one or more, each with --event.")
    files, folder = recorded_files(paths, events, events_files, settings), Path(out) / "recordings"
    stems = file_stems([each.name for each in files])
    items = [
        (each, folder.absolute() / f"{stem}{EPOCHS_ENDING}")
        for each, stem in zip(files, stems, strict=True)
    ]
    with writing_to(Path(out)):
        return written(job_map(jobs)(_save_file_epochs, items, label="Writing epochs"), folder)


def written(records: list[Record], folder: Path) -> list[Path]:
    """Return the files that some jobs wrote, and warn of each recording that has none."""
    for problem in (each["problem"] for each in records if "problem" in each):
        warn_user(f"A recording has no epochs. {problem}")
    return [folder / each["file"] for each in records if "file" in each]


def _save_file_epochs(item: tuple[RecordedFile, Path]) -> Record:
    file, path = item

    def save(epochs: mne.BaseEpochs) -> Record:
        simulated = is_simulated(file.path)
        return save_epochs(epochs, path, file.settings, by="condition", simulated=simulated)

    return from_file_epochs(file, save, keep_eog=True)
