"""Cleaned epochs as FIF files, which plain MNE opens."""

from pathlib import Path

import mne
import pandas as pd

from yoked.core.jobs import Record
from yoked.core.labels import level_label
from yoked.eeg.epoching import from_epochs
from yoked.eeg.session import RecordedSession, factors
from yoked.eeg.settings import EegSettings

ENDING = "-epo.fif"


def save_epochs(
    epochs: mne.BaseEpochs, path: Path, settings: EegSettings, *, by: str | None, simulated: bool
) -> Record:
    """Write epochs against their voltage baseline. The column `by` gives their events' names."""
    trials = epochs.metadata.drop(columns="rejected")
    if by is not None:
        names = trials[by].astype(object).map(level_label, na_action="ignore").fillna("n/a")
        codes, levels = pd.factorize(names, sort=True)
        epochs.events[:, 2] = codes + 1
        epochs.event_id = {name: code for code, name in enumerate(levels, 1)}
    with mne.use_log_level("error"):
        epochs.metadata = trials
        epochs.info["description"] = "SIMULATED by yoked" if simulated else "Cleaned by yoked"
        epochs.apply_baseline(settings.erp_baseline_s).save(path)
    return {"file": path.name}


def save_session_epochs(item: tuple[RecordedSession, Path, bool]) -> Record:
    """Write one session's epochs, as a job. The item says where, and whether they are simulated."""
    session, path, simulated = item

    def save(epochs: mne.BaseEpochs) -> Record:
        by = next(iter(factors(session.task, epochs.metadata)), None)
        return save_epochs(epochs, path, session.settings, by=by, simulated=simulated)

    return from_epochs(session, save, keep_eog=True)
