"""Testing models against epochs that are already cleaned, with no study."""

from collections.abc import Iterable, Sequence
from typing import Any

import mne
import pandas as pd

from yoked.core.model import TwinSource
from yoked.core.observer import Observer
from yoked.core.table import require_columns, require_one_record_a_session
from yoked.core.task import Task
from yoked.eeg.models.recording import Entrants, ModelPlan
from yoked.eeg.models.result import ModelResult, pool_models
from yoked.eeg.models.settings import EegModelSettings
from yoked.support.errors import YokedError
from yoked.support.settings import validate

_N_PERMUTATIONS = 1000


def compare_models(
    task: Task,
    trials: pd.DataFrame,
    epochs: Iterable[mne.BaseEpochs] | mne.BaseEpochs,
    models: Sequence[TwinSource | Observer],
    *,
    baseline_s: tuple[float, float] | None = (-0.2, 0.0),
    seed: int = 0,
    **settings: Any,
) -> ModelResult:
    """Test how much held-out EEG each model explains, beyond the stimulus and the responses.

    Parameters
    ----------
    task, trials
        Whole sessions, with the trials that have no epoch too, since models learn from those.
    epochs
        One for each session, with `participant`, `trial` and any `session` in its metadata. A
        generator keeps one in memory at a time.
    models
        Fits, networks, or observers as they stand. Each network gets an untrained control.
    baseline_s
        Each trial's mean over this time is subtracted.
    seed
        Of the cluster tests and the controls.
    settings
        Any of those under ``[eeg_models]``, such as ``window_s=(0.2, 0.6)``.
    """
    chosen, trials = validate(EegModelSettings, settings, "compare_models"), task.prepare(trials)
    require_one_record_a_session(trials)
    entrants, plan, records = Entrants(models, seed), None, {}
    for each in [epochs] if isinstance(epochs, mne.BaseEpochs) else epochs:
        key = _session_of(each)
        if plan is None:
            window_s = chosen.window_in((each.tmin, each.tmax))
            plan, trials = ModelPlan.of(task, trials, chosen, window_s, baseline_s)
        own = trials[(trials["participant"] == key[0]) & (trials["session"] == key[1])]
        if own.empty or key in records:
            fault = "has no rows in the trial table" if own.empty else "has two sets of epochs"
            raise YokedError(f"Participant {key[0]}, session {key[1]} {fault}.")
        if baseline_s and (baseline_s[0] < each.tmin - 0.01 or baseline_s[1] > each.tmax):
            raise YokedError(f"The epochs do not hold the baseline {baseline_s}. Set baseline_s.")
        session = task.as_trials(own)
        records[key] = plan.score_epochs(task, session, entrants.of(task, session), each)
    if plan is None:
        raise YokedError("There are no epochs to compare the models with.")
    return pool_models(records, plan, n_permutations=_N_PERMUTATIONS, seed=seed)


def _session_of(epochs: mne.BaseEpochs) -> tuple[str, int]:
    table = pd.DataFrame() if epochs.metadata is None else epochs.metadata
    require_columns(table.columns, ("participant", "trial"), "The epochs' metadata")
    keys = table.reindex(columns=["participant", "session"], fill_value=1).drop_duplicates()
    if len(keys) != 1:
        raise YokedError(f"Each set of epochs must hold one session, not {len(keys)}.")
    return str(keys["participant"].iloc[0]), int(keys["session"].iloc[0])
