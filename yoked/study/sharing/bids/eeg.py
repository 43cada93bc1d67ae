"""One session's recording in BIDS: BrainVision files with fresh headers, and the task's events."""

import warnings
from pathlib import Path
from typing import Any

import mne
import mne_bids
import numpy as np
import pandas as pd

from yoked.core.errors import YokedError, YokedWarning
from yoked.core.events import event_onsets
from yoked.core.sidecars import MISSING
from yoked.core.task import Task
from yoked.core.trials import Trial, Trials
from yoked.core.tsv import write_tsv
from yoked.eeg.formats import SIMULATED_MARK, is_simulated
from yoked.eeg.reading import read_recording, segments
from yoked.eeg.triggers import find_triggers
from yoked.lab.journal import read_journal
from yoked.lab.quality import summary
from yoked.study.eeg.session import RecordedSession
from yoked.study.folder import SessionFolder, Study
from yoked.study.sharing.bids.dataset import column_descriptions, label, write_json


def write_recording(
    root: Path, study: Study, folder: SessionFolder, trials: pd.DataFrame, *, subject: str
) -> None:
    """Write each unbroken stretch of a session's recording as one run."""
    session = RecordedSession.find(study, folder, trials)
    try:
        raw, placed, _ = session.align()
    except YokedError as error:
        raw, placed = read_recording(session.parts, session.settings), trials.assign(sample=np.nan)
        message = f"Recording {session.name} is exported without trial events: {error}"
        warnings.warn(message, YokedWarning, stacklevel=2)
    events = _events(study.task, placed, raw.info["sfreq"], session.settings.screen_delay_s or 0)
    triggers = find_triggers(raw, bits=session.settings.trigger_bits).table
    # Free text in a recording's annotations may name somebody, so only numbered codes are kept.
    triggers = triggers[triggers["code"].str.fullmatch(r"\d+")]
    for run, (start, stop) in enumerate(segments(raw), 1):
        path = mne_bids.BIDSPath(
            subject, str(folder.session), label(study.task.name), run=run, datatype="eeg", root=root
        )
        inside = triggers[triggers["sample"].between(start, stop - 1)]
        codes = inside["code"].astype(int)
        with warnings.catch_warnings(action="ignore"):  # about conversions that are asked for
            written = mne_bids.write_raw_bids(
                _bare_copy(raw, start, stop, session.settings.scale),
                path,
                np.column_stack([inside["sample"] - start, 0 * codes, codes])
                if len(codes)
                else None,
                {str(code): int(code) for code in codes.unique()} or None,
                format="BrainVision",
                allow_preload=True,
                overwrite=True,
                verbose="error",
            )
        if is_simulated(session.parts[0]):
            _mark_as_simulated(written.fpath)
        timed = events.assign(onset=(events["onset"] - start / raw.info["sfreq"]).round(6))
        timed = timed[timed["onset"].between(0, (stop - start) / raw.info["sfreq"])]
        if len(timed):
            table = path.copy().update(suffix="events", extension=".tsv").fpath
            write_tsv(timed, table, missing=MISSING)
            sidecar = column_descriptions(study.task, timed.columns) | _presentation(folder)
            write_json(table.with_suffix(".json"), sidecar)


def _bare_copy(raw: mne.io.BaseRaw, start: int, stop: int, scale: float) -> mne.io.BaseRaw:
    """Copy samples, channel names and types, and so no date, name or device's serial number."""
    picks = [index for index, kind in enumerate(raw.get_channel_types()) if kind != "stim"]
    names = [raw.ch_names[index] for index in picks]
    info = mne.create_info(names, raw.info["sfreq"], raw.get_channel_types(picks))
    info["line_freq"] = raw.info["line_freq"]
    data = raw.get_data(picks, start, stop)
    data *= scale
    return mne.io.RawArray(data, info, verbose="error")


def _mark_as_simulated(header: Path) -> None:
    with header.with_suffix(".vmrk").open("a", encoding="utf-8") as file:
        file.write(f"; {SIMULATED_MARK}\n")


def _events(task: Task, placed: pd.DataFrame, rate_hz: float, delay_s: float) -> pd.DataFrame:
    """Lay out each trial's timeline around the sample at which its trigger was found."""
    described = placed.columns.intersection(
        ["trial", "phase", *task.conditions, "answer", "choice"]
    )
    rows = [
        {
            "onset": trial["sample"] / rate_hz + delay_s + onset,
            "duration": duration,
            "trial_type": name,
            "response_time": trial.get("response_time") if opens else None,
        }
        | {column: None if trial[column] == "" else trial[column] for column in described}
        for trial in Trials.from_table(placed[placed["sample"].notna()]).rows()
        for name, onset, duration, opens in _timeline(task, trial)
    ]
    columns = ["onset", "duration", "trial_type", "response_time", *described]
    return pd.DataFrame(rows, columns=columns).astype({"onset": float}).sort_values("onset")


def _timeline(task: Task, trial: Trial) -> list[tuple[str, float, float | None, bool]]:
    try:
        events = [*task.timeline(trial), *task.feedback(trial, trial["choice"] or None)]
    except KeyError:  # an imported table that does not say what was shown
        return [("trial", 0.0, None, True)]
    onsets = event_onsets(events, trial.get("response_time"))
    lock = next((at for event, at in zip(events, onsets, strict=False) if event.locks_eeg), 0.0)
    return [
        (event.name, start - lock, round(end - start, 6), event.opens_response)
        for event, start, end in zip(events, onsets, onsets[1:], strict=False)
    ]


def _presentation(folder: SessionFolder) -> dict[str, Any]:
    if not folder.journal.exists():
        return {}
    facts = summary(read_journal(folder.journal))
    known = {"SoftwareName": "yoked", "SoftwareVersion": facts["versions"].get("yoked")}
    known |= {"ScreenRefreshRate": facts["refresh_hz"]}
    return {"StimulusPresentation": {name: value for name, value in known.items() if value}}
