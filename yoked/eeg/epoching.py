"""A recording's cleaned epochs, with their trials: the very ones that yoked measures."""

from collections.abc import Callable

import mne
import pandas as pd

from yoked.core.jobs import Record
from yoked.eeg.cleaning.epochs import cut_epochs
from yoked.eeg.cleaning.recording import clean_recording
from yoked.eeg.files import RecordedFile, event_trials
from yoked.eeg.io.channels import channel_names
from yoked.eeg.io.reading import read_recording
from yoked.eeg.io.triggers import find_triggers
from yoked.eeg.result import RecordingResult
from yoked.eeg.session import RecordedSession, attempt, place_trials
from yoked.eeg.settings import EegSettings

Work = Callable[[mne.BaseEpochs], Record]


def cleaned_epochs(
    raw: mne.io.BaseRaw, trials: pd.DataFrame, settings: EegSettings, *, keep_eog: bool = False
) -> mne.EpochsArray:
    """Clean a recording, and cut an epoch at each trial's `time_s`.

    A reason in the column `rejected` leaves a trial out. The kept rows become the metadata. The
    EOG is only filtered, and rejects no trial.
    """
    cleaned, filtered, *_ = clean_recording(raw, settings)
    if keep_eog and (eog := channel_names(filtered, "eog")):
        cleaned.add_channels([filtered.pick(eog)], force_update_info=True)
    del filtered
    return cut_epochs(
        cleaned,
        trials["time_s"],
        trials=trials,
        span_s=settings.epoch_s,
        reject_uv=settings.reject_uv,
    )


def from_epochs(session: RecordedSession, work: Work, *, keep_eog: bool = False) -> Record:
    """Within a job, return what `work` makes of a session's epochs, which then leave memory.

    Their metadata is the session's rows of the trial table. If the session is left out or anything
    fails, the record has only `problem`, a sentence that names the session and is fit to be stored.
    """
    record: Record = {}

    def run(raw: mne.io.BaseRaw, _: RecordingResult) -> None:
        table, _fit = place_trials(session, raw)
        trials = table[list(dict.fromkeys([*session.trials.columns, "time_s", "rejected"]))]
        record.update(work(cleaned_epochs(raw, trials, session.settings, keep_eog=keep_eog)))

    problem = attempt(session, run).problem
    return {"problem": problem} if problem else record


def from_file_epochs(file: RecordedFile, work: Work, *, keep_eog: bool = False) -> Record:
    """As `from_epochs`, for a bare recording. Its trials have a `condition`."""
    result, settings = RecordingResult(file.name), file.settings
    if settings.exclude:
        result.exclude(settings.exclude)
    else:
        with result.capturing(str(file.path)):
            raw = read_recording(file.path, settings, events_file=file.events_file)
            triggers = find_triggers(raw, bits=settings.trigger_bits)
            trials, _ = event_trials(raw, triggers, file.events, settings)
            trials = trials.assign(trial=range(1, len(trials) + 1))
            trials = trials[["trial", "condition", "time_s", "sample", "rejected"]]
            return work(cleaned_epochs(raw, trials, settings, keep_eog=keep_eog))
    return {"problem": result.problem}
