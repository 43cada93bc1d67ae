"""Finding all that one session's EEG analysis needs: its files, trials, design and rig."""

import hashlib
from pathlib import Path
from typing import Any

import pandas as pd

from yoked.core.events import is_heard
from yoked.core.jobs import LocalJobs
from yoked.eeg.session import RecordedSession, files_of
from yoked.eeg.settings import DEFAULTS
from yoked.lab.journal import read_journal
from yoked.study.cache import CachedJobs
from yoked.study.cohort import Cohort
from yoked.study.designs import session_task
from yoked.study.eeg.recordings import session_recordings
from yoked.study.eeg.simulation import SIMULATED_MAINS_HZ, TIMES_FILE
from yoked.study.folder import SessionFolder, Study
from yoked.study.freshness import CACHE_FOLDER
from yoked.support.tsv import read_tsv

_EQUIPMENT = (
    "scale",
    "rename",
    "montage",
    "eog_channels",
    "trigger_column",
    "screen_delay_s",
    "onset_channel",
)
"""Settings that describe a lab's own equipment, which simulated recordings did not pass through."""


def recorded_sessions(
    cohort: Cohort, trials: pd.DataFrame | None = None
) -> dict[tuple[str, int], RecordedSession]:
    """Return the sessions that have EEG, by participant and number, as the items of jobs.

    They hold paths and no samples. `trials` replaces the cohort's table, as to add columns.
    """
    trials = cohort.trials if trials is None else trials
    return {
        (folder.participant, folder.session): recorded_session(cohort.study, folder, trials)
        for folder in cohort.session_folders
        if session_recordings(folder)
    }


def recorded_session(study: Study, folder: SessionFolder, trials: pd.DataFrame) -> RecordedSession:
    """Gather a session's recording, its trials from a table, and what its rig measured."""
    participant, session, parts = folder.participant, folder.session, session_recordings(folder)
    rows = trials[(trials["participant"] == participant) & (trials["session"] == session)]
    task = session_task(study, folder)
    settings = study.settings.eeg.for_session(participant, session)
    shown_hz: dict[float, float] = {}
    measured: dict[str, Any] = {}
    if folder.journal.exists() and len(rows):
        first = task.timeline(rows.iloc[0].to_dict())
        device = "sound" if any(is_heard(x) for x in first if x.locks_eeg) else "screen"
        for run in read_journal(folder.journal).runs:
            delay_s = run["rig"][device]["delay_s"]
            measured = {"mains_hz": run["rig"]["mains_hz"], "screen_delay_s": delay_s}
            shown_hz |= {r["asked_hz"]: r["shown_hz"] for r in run["timing"].get("rates", ())}
    elif parts and (times := parts[0].with_name(TIMES_FILE)).exists():
        logged = read_tsv(times).set_index("trial").reindex(rows["trial"]).set_axis(rows.index)
        rows, measured = rows.assign(**logged), {"mains_hz": SIMULATED_MAINS_HZ}
        settings = settings.model_copy(update={k: getattr(DEFAULTS, k) for k in _EQUIPMENT})
    unset = {name: value for name, value in measured.items() if getattr(settings, name) is None}
    return RecordedSession(
        f"{participant}/{session}",
        task,
        task.as_trials(rows),
        [part.resolve() for part in parts],
        settings.model_copy(update=unset),
        shown_hz,
        [_digest(file) for part in parts for file in files_of(part)],
        CachedJobs((study.results / CACHE_FOLDER).resolve(), LocalJobs()),
    )


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
