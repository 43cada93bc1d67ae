"""``yoked export-bids``."""

import os
from pathlib import Path

import pandas as pd

from yoked.core.errors import YokedError, require_extra
from yoked.core.files import replacing_folder
from yoked.core.progress import track
from yoked.core.table import SESSION_KEY
from yoked.core.tsv import write_tsv
from yoked.study.eeg.recordings import session_recordings
from yoked.study.folder import Study
from yoked.study.sharing.bids.dataset import (
    MISSING,
    column_descriptions,
    describe,
    label,
    subject_labels,
    write_json,
)
from yoked.study.store import load_trials


def export_bids(study: Study, out: str | os.PathLike[str]) -> Path:
    """Write a study's trials and recordings as a BIDS data set, whole or not at all.

    Simulated participants form a derivative data set of their own: ``derivatives/simulated``, or
    `out` itself where the study has no people.
    """
    out = Path(out).resolve()
    _require_unused(out)
    people, simulated = (load_trials(study, simulated=flag) for flag in (False, True))
    if people.empty and simulated.empty:
        raise YokedError(f"{study.root.resolve()} has no trials to export.")
    with replacing_folder(out) as scratch:
        if len(people):
            _write_data_set(scratch, study, people, simulated=False)
        if len(simulated):
            root = scratch / "derivatives" / "simulated" if len(people) else scratch
            _write_data_set(root, study, simulated, simulated=True)
        _require_unused(out)
    return out


def _require_unused(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise YokedError(f"{out} already exists, and is never overwritten. Choose a new folder.")


def _write_data_set(root: Path, study: Study, trials: pd.DataFrame, *, simulated: bool) -> None:
    task, labels = study.task, subject_labels(trials["participant"].unique())
    sessions = trials.groupby(list(SESSION_KEY[2:]))
    for (participant, session), rows in track(sessions, total=len(sessions), label="Exporting"):
        subject = labels[participant]
        name = f"sub-{subject}_ses-{session}_task-{label(task.name)}_beh.tsv"
        write_tsv(rows, root / f"sub-{subject}" / f"ses-{session}" / "beh" / name, missing=MISSING)
        folder = study.session_folder(participant, session, simulated=simulated)
        if session_recordings(folder):
            require_extra("eeg", "mne", "mne_bids", "pybv")
            from yoked.study.sharing.bids.eeg import write_recording

            write_recording(root, study, folder, rows, subject=subject)
    sidecar = {"TaskName": label(task.name), "Instructions": task.instructions}
    sidecar |= column_descriptions(task, trials.columns)
    write_json(root / f"task-{label(task.name)}_beh.json", sidecar)
    describe(root, study, labels, simulated=simulated)
