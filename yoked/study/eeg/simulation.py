"""Simulated recordings for a study's virtual participants."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from yoked.core.jobs import JobMap, Record, job_map
from yoked.core.model import Model
from yoked.core.observer import Observer
from yoked.core.table import is_included
from yoked.core.task import Task
from yoked.eeg.arrays import Array
from yoked.eeg.settings import EegSettings
from yoked.study.eeg.recordings import session_recordings
from yoked.study.folder import SessionFolder, Study
from yoked.study.freshness import set_aside_stale_results
from yoked.support.errors import YokedError, require_extra
from yoked.support.files import replacing_folder
from yoked.support.names import look_up
from yoked.support.seeds import derive_rng, derive_seed
from yoked.support.tsv import write_tsv

if TYPE_CHECKING:
    from yoked.eeg.simulation.artefacts import Artefacts
    from yoked.eeg.simulation.recording import Brain

TIMES_FILE = "simulated-times.tsv"
"""Beside a simulated recording: the onsets and response times that a lab would have logged."""
SIMULATED_MAINS_HZ = 60


@dataclass(frozen=True)
class _Job:
    task: Task
    trials: pd.DataFrame
    folder: SessionFolder
    seed: int
    rate_hz: float
    brain: "Brain | None"
    artefacts: "Artefacts"
    settings: EegSettings
    sources_uv: Array | None


def simulate_recordings(
    study: Study,
    trials: pd.DataFrame,
    *,
    seed: int = 0,
    jobs: JobMap | int = 1,
    n_trials: int | None = None,
    rate_hz: float = 256,
    brain: "Brain | None" = None,
    artefacts: "Artefacts | None" = None,
    models: Mapping[str, Model] | None = None,
    model_uv: float = 5.0,
) -> list[Path]:
    """Give each simulated session a BrainVision recording, and return those that are new.

    Alpha is lowered and theta raised on the surprising side of the task's planned contrast, and
    any measure's `effect` is added. That is planted, so it tests the pipeline and is no evidence
    about people.

    Parameters
    ----------
    study, trials
        The study, and sessions of its virtual participants. One that has a recording keeps it.
    seed
        With a participant's ID and session, it fixes the recording.
    jobs
        A number of local processes, or a job map.
    n_trials
        Records only this many trials a session, spread evenly over its main phase.
    rate_hz, brain, artefacts
        As in `yoked.eeg.simulate_recording`.
    models, model_uv
        By participant, an observer or a network whose state also drives the EEG from 0.2 to 0.6 s,
        and the SD of its largest source.
    """
    require_extra("eeg", "mne", "pybv")
    from yoked.eeg.simulation.artefacts import Artefacts

    if n_trials is not None and n_trials < 1:
        raise YokedError(f"A recording needs at least 1 trial, not {n_trials}.")
    artefacts = artefacts or Artefacts(mains_hz=study.settings.eeg.mains_hz or SIMULATED_MAINS_HZ)
    task, eeg, items = study.task, study.settings.eeg, []
    for (participant, session), rows in trials.groupby(["participant", "session"]):
        folder = study.session_folder(participant, session, simulated=True)
        session_rows = rows
        if n_trials is not None and len(main := rows[is_included(rows)]):
            rows = main.iloc[np.unique(np.linspace(0, len(main) - 1, n_trials).round()).astype(int)]
        if not session_recordings(folder):
            sources_uv = None
            if models is not None:
                state = _state(look_up("participant", str(participant), models), task, session_rows)
                sources_uv = model_uv * state[session_rows["trial"].isin(rows["trial"]).to_numpy()]
            items.append(_Job(task, rows, folder, seed, rate_hz, brain, artefacts, eeg, sources_uv))
    job_map(jobs)(_record_session, items, label="Simulating EEG")
    if items:
        set_aside_stale_results(study)
    return [path for item in items for path in session_recordings(item.folder)]


def _state(model: Model, task: Task, session: pd.DataFrame) -> Array:
    """Return the leading components of a model's latents or activity on each trial."""
    from yoked.eeg.models.features import model_features

    trials, refusal = task.as_trials(session), f"'{model.name}' cannot drive the EEG."
    ready = model.checked(task, trials) if isinstance(model, Observer) else model
    try:
        state = model_features(ready, task, trials).whole
    except YokedError as error:
        raise YokedError(f"{refusal} {error}") from error
    if not state.size:
        raise YokedError(f"{refusal} Its state is the same on every trial.")
    return state


def _record_session(job: _Job) -> Record:
    from yoked.eeg.simulation.recording import simulate_recording
    from yoked.eeg.simulation.session_log import log_session

    who = (job.folder.participant, job.folder.session)
    log = log_session(
        job.task, job.trials, derive_rng(job.seed, *who, "response times"), job.settings
    )
    recording = simulate_recording(
        log,
        seed=derive_seed(job.seed, *who, "eeg"),
        person_seed=derive_seed(job.seed, job.folder.participant, "eeg"),
        rate_hz=job.rate_hz,
        brain=job.brain,
        artefacts=job.artefacts,
        sources_uv=job.sources_uv,
    )
    with replacing_folder(job.folder.path / "eeg" / "part-1") as part:
        recording.write(part / "simulated.vhdr")
        write_tsv(
            log.trials[["trial", "onset_s", *job.task.time_columns.values()]], part / TIMES_FILE
        )
    return {}
