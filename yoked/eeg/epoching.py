"""A recording's cleaned epochs, with their trials: the very ones that yoked measures."""

from collections.abc import Callable

import mne
import pandas as pd

from yoked.core.jobs import Record
from yoked.core.table import is_included
from yoked.eeg.cleaning.epochs import cut_epochs
from yoked.eeg.cleaning.recording import clean_recording
from yoked.eeg.io.channels import channel_names
from yoked.eeg.result import RecordingResult
from yoked.eeg.session import UNREADABLE, RecordedSession, _neutral_names
from yoked.eeg.settings import EegSettings
from yoked.support.errors import YokedError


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


def session_epochs(session: RecordedSession, *, keep_eog: bool = False) -> mne.EpochsArray:
    """Return a session's cleaned epochs, with its rows of the trial table as their metadata."""
    try:
        raw = session.read()
    except YokedError as error:
        raise YokedError(UNREADABLE) from error
    raw, table, _ = session.align(raw)
    reasons = pd.Series("not in the recording", table.index, "str")
    reasons = reasons.where(table["trigger"] == "outside")
    if "excluded" in table:
        reasons = ("excluded: " + table["excluded"].astype("str")).fillna(reasons)
    if "phase" in table:
        reasons = table["phase"].where(table["phase"] != "main", reasons)
    delay_s = session.settings.screen_delay_s or 0.0
    table = table.assign(time_s=table["sample"] / raw.info["sfreq"] + delay_s, rejected=reasons)
    trials = table[list(dict.fromkeys([*session.trials.columns, "time_s", "rejected"]))]
    return cleaned_epochs(raw, trials, session.settings, keep_eog=keep_eog)


def from_epochs(
    session: RecordedSession, work: Callable[[mne.BaseEpochs], Record], *, keep_eog: bool = False
) -> Record:
    """Within a job, return what `work` makes of a session's epochs, which then leave memory.

    If the session is left out or anything fails, the record has only `problem`, a sentence that
    names the session and is fit to be stored.
    """
    result = RecordingResult(session.name)
    if len(session.trials) and not is_included(session.trials.columns).any():
        result.exclude("none of its trials is included.")
    elif session.settings.exclude:
        result.exclude("it is listed under [eeg.overrides] in study.toml.")
    else:
        with result.capturing(session.name, quoting=False):
            return work(session_epochs(session, keep_eog=keep_eog))
        result.replace_words(_neutral_names(session.parts))
    return {"problem": result.problem}
