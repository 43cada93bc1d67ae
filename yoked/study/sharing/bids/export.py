"""``yoked export-bids``."""

import os
import secrets
import shutil
from pathlib import Path
from typing import Any

import pandas as pd

from yoked.core.errors import YokedError, require_extra
from yoked.core.progress import track
from yoked.core.table import SESSION_KEY
from yoked.core.task import Task
from yoked.core.tsv import write_tsv
from yoked.study.eeg.recordings import session_recordings
from yoked.study.folder import Study
from yoked.study.sharing.bids.dataset import MISSING, describe, label, subject_labels, write_json
from yoked.study.store import load_trials

_COLUMNS = {
    "source": "'human', or the model that answered in a simulated session.",
    "instance": "0 for people; a network's number or a repeat for models.",
    "participant": "The participant's ID in the study.",
    "session": "Number of the session.",
    "trial": "Number of the trial in its session, practice included.",
    "block": "Number of the block; 0 before the main phase.",
    "answer": "The right answer.",
    "choice": "The answer given; n/a for none.",
    "phase": "practice, staircase or main.",
    "excluded": "Why the trial does not count, where it does not.",
    "onset_s": "Onset of the event that EEG locks to, in seconds on the clock of its run.",
    "run": "1, and one more each time that the session was resumed.",
    "dropped_frames": "Screen refreshes that were missed during the trial.",
    "stimulus_seed": "Seed from which the stimulus can be drawn again.",
    "repeat_of": "The earlier trial whose stimulus this one repeats.",
}


def export_bids(study: Study, out: str | os.PathLike[str]) -> Path:
    """Write a study's trials and recordings as a BIDS data set, whole or not at all.

    Simulated participants form a derivative data set of their own: ``derivatives/simulated``, or
    `out` itself where the study has no people.
    """
    out = Path(out).resolve()
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise YokedError(f"{out} already exists, and is never overwritten. Choose a new folder.")
    people, simulated = (load_trials(study, simulated=flag) for flag in (False, True))
    if people.empty and simulated.empty:
        raise YokedError(f"{study.root.resolve()} has no trials to export.")
    scratch = out.with_name(f".{secrets.token_hex(4)}.partial")
    try:
        if len(people):
            _write_data_set(scratch, study, people, simulated=False)
        if len(simulated):
            root = scratch / "derivatives" / "simulated" if len(people) else scratch
            _write_data_set(root, study, simulated, simulated=True)
        if out.exists():
            out.rmdir()
        scratch.rename(out)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return out


def column_descriptions(task: Task, columns: pd.Index) -> dict[str, Any]:
    """Describe the columns that BIDS itself does not."""
    known = _COLUMNS | {axis.column: axis.label for axis in (task.prior, task.psychometric) if axis}
    return {
        name: {"Description": known.get(name, f"{name}, as the {task.name} task defines it.")}
        for name in columns.difference(["onset", "duration", "response_time"], sort=False)
    }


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
