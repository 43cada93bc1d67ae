"""``yoked export-bids``."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from yoked.core.table import ANSWERED, SESSION_KEY
from yoked.core.variants import DESIGN_COLUMN
from yoked.sharing.bids.dataset import column_descriptions, describe, subject_labels, write_json
from yoked.study.designs import plain_design, session_task
from yoked.study.eeg.recordings import session_recordings
from yoked.study.folder import Study
from yoked.study.free_text import without_free_text
from yoked.study.store import load_trials
from yoked.support.errors import YokedError, require_extra
from yoked.support.files import replacing_folder
from yoked.support.folders import LEFT_BY_FILE_BROWSERS
from yoked.support.names import column_key, unknown_name
from yoked.support.progress import track
from yoked.support.sidecars import MISSING, label
from yoked.support.tsv import write_tsv


def export_bids(study: Study, out: str | os.PathLike[str], *, keep: Iterable[str] = ()) -> Path:
    """Write a study's trials and recordings as a BIDS data set, whole or not at all.

    Simulated participants form a derivative data set of their own: ``derivatives/simulated``, or
    `out` itself where the study has no people.

    Parameters
    ----------
    keep
        Imported columns of free text to export as they are, though they may name somebody.
    """
    out = Path(out).resolve()
    _require_unused(out)
    people, simulated = (
        load_trials(study, simulated=flag).drop(columns=DESIGN_COLUMN, errors="ignore")
        for flag in (False, True)
    )
    if people.empty and simulated.empty:
        raise YokedError(f"{study.root.resolve()} has no trials to export.")
    kept = [column_key(name) for name in ([keep] if isinstance(keep, str) else keep)]
    if absent := [name for name in kept if name not in people and name not in simulated]:
        raise unknown_name("column", absent[0], people.columns.union(simulated.columns))
    with replacing_folder(out) as scratch:
        if len(people):
            people = without_free_text(people, study.task, kept)
            _write_data_set(scratch, study, people, simulated=False)
        if len(simulated):
            root = scratch / "derivatives" / "simulated" if len(people) else scratch
            simulated = without_free_text(simulated, study.task, kept)
            _write_data_set(root, study, simulated, simulated=True)
        _require_unused(out)
    return out


def _require_unused(out: Path) -> None:
    names = {path.name.lower() for path in out.iterdir()} if out.is_dir() else set()
    if names - LEFT_BY_FILE_BROWSERS or out.is_file():
        raise YokedError(f"{out} already exists, and is never overwritten. Choose a new folder.")


def _write_data_set(root: Path, study: Study, trials: pd.DataFrame, *, simulated: bool) -> None:
    task, labels = study.task, subject_labels(trials["participant"].unique())
    sessions = trials.groupby(list(SESSION_KEY[2:]))
    for (participant, session), rows in track(sessions, total=len(sessions), label="Exporting"):
        subject = labels[participant]
        out = root / f"sub-{subject}" / f"ses-{session}"
        prefix = f"sub-{subject}_ses-{session}_task-{label(task.name)}"
        folder = study.session_folder(participant, session, simulated=simulated)
        stored = rows if task.choices else rows.drop(columns=ANSWERED, errors="ignore")
        write_tsv(stored, out / "beh" / f"{prefix}_beh.tsv", missing=MISSING)
        design = plain_design(session_task(study, folder))
        numbers = {name: value for name, value in design.items() if _has_no_text(value)}
        write_json(out / "beh" / f"{prefix}_beh.json", {"Design": numbers})
        if session_recordings(folder):
            require_extra("eeg", "mne", "pybv")
            from yoked.sharing.bids.eeg import write_recording

            write_recording(out / "eeg", prefix, study, folder, rows)
    sidecar = {"TaskName": label(task.name)}
    if task.has_display:
        sidecar["Instructions"] = task.instructions
    sidecar |= column_descriptions(task, stored.columns)
    write_json(root / f"task-{label(task.name)}_beh.json", sidecar)
    describe(root, study, labels, simulated=simulated)


def _has_no_text(value: Any) -> bool:
    """Text in a design may be a path, with a user's name in it."""
    if isinstance(value, list):
        return all(map(_has_no_text, value))
    return value is None or isinstance(value, int | float)
