"""One session's recording in BIDS: BrainVision files with fresh headers, and the task's events."""

import dataclasses
import warnings
from pathlib import Path

import mne
import numpy as np
import pandas as pd
from pybv import write_brainvision

from yoked.eeg.alignment.rests import rest_events
from yoked.eeg.io.annotations import segments
from yoked.eeg.io.formats import SIMULATED_MARK, is_simulated
from yoked.eeg.io.reading import read_recording
from yoked.eeg.io.triggers import find_triggers
from yoked.sharing.bids.amplifier import channels_table, is_voltage, recording_fields
from yoked.sharing.bids.dataset import column_descriptions, write_json
from yoked.sharing.bids.events import presentation, trial_events
from yoked.study.designs import session_task
from yoked.study.eeg.session import recorded_session
from yoked.study.folder import SessionFolder, Study
from yoked.support.errors import YokedError, warn_user
from yoked.support.sidecars import MISSING, label
from yoked.support.tsv import write_tsv

_TRIGGER_COLUMNS = {
    "trial_type": {"Description": "A trigger that could not be matched with a trial."},
    "value": {"Description": "The trigger's code."},
}


def write_recording(
    out: Path, prefix: str, study: Study, folder: SessionFolder, trials: pd.DataFrame
) -> None:
    """Write each unbroken stretch of a session's recording as one run, named from `prefix`."""
    task = session_task(study, folder)
    session = dataclasses.replace(recorded_session(study, folder, trials), task=task)
    settings = session.settings
    try:
        raw, placed, fit = session.align()
    except YokedError as error:
        raw, placed = read_recording(session.parts, settings), trials.assign(sample=np.nan)
        fit = {"screen_delay_s": settings.screen_delay_s or 0}
        message = f"Recording {session.name} is exported without trial events: {error}"
        warn_user(message)
    rate_hz = raw.info["sfreq"]
    events = trial_events(task, placed, rate_hz)
    columns = column_descriptions(task, events.columns)
    triggers = find_triggers(raw, bits=settings.trigger_bits).table
    # Free text in a recording's annotations may name somebody, so only numbered codes are kept.
    triggers = triggers[triggers["code"].str.fullmatch(r"[0-9]{1,5}")].astype({"code": int})
    if events.empty:
        events = pd.DataFrame({"onset": triggers["time_s"], "duration": 0})
        events = events.assign(trial_type="trigger", value=triggers["code"])
        columns = _TRIGGER_COLUMNS
    elif len(rests := rest_events(task, trials, triggers, fit["screen_delay_s"])):
        events = pd.concat([events, rests]).sort_values("onset")

    # Joined, the parts have the first one's header, though each may have had its own filters.
    parts = [raw]
    if len(session.parts) > 1:
        parts = [read_recording(part, settings) for part in session.parts]
    ends = np.cumsum([part.n_times for part in parts])
    for run, (start, stop) in enumerate(segments(raw), 1):
        name, number = f"{prefix}_run-{run}", int(np.searchsorted(ends, start, "right"))
        channels = channels_table(parts[number], settings)
        inside = triggers[triggers["sample"].between(start, stop - 1)]
        markers = np.column_stack([inside["sample"] - start, inside["code"]])
        _write_samples(out / f"{name}_eeg", raw, channels, (start, stop), markers, settings.scale)
        if is_simulated(session.parts[0]):
            with (out / f"{name}_eeg.vmrk").open("a", encoding="utf-8") as file:
                file.write(f"; {SIMULATED_MARK}\n")
        write_tsv(channels, out / f"{name}_channels.tsv", missing=MISSING)
        fields = {"TaskName": label(task.name), "RecordingDuration": (stop - start - 1) / rate_hz}
        fields |= recording_fields(parts[number], session.parts[number], channels)
        write_json(out / f"{name}_eeg.json", fields)
        timed = events.assign(onset=(events["onset"] - start / rate_hz).round(6))
        timed = timed[timed["onset"].between(0, (stop - start) / rate_hz, inclusive="left")]
        if len(timed):
            write_tsv(timed, out / f"{name}_events.tsv", missing=MISSING)
            write_json(out / f"{name}_events.json", columns | presentation(folder))


def _write_samples(
    stem: Path,
    raw: mne.io.BaseRaw,
    channels: pd.DataFrame,
    span: tuple[int, int],
    markers: np.ndarray,
    scale: float,
) -> None:
    """Write samples, channels' names and codes, and so no date, name or device's serial number."""
    picks = channels.index.to_numpy()
    data = raw.get_data(picks, *span)
    data *= np.where(is_voltage(raw)[picks], scale, 1)[:, None]
    with warnings.catch_warnings(action="ignore"):  # that some channels have no unit
        write_brainvision(
            data=data,
            sfreq=raw.info["sfreq"],
            ch_names=channels["name"].tolist(),
            fname_base=stem.name,
            folder_out=stem.parent,
            events=markers if len(markers) else None,
            unit=channels["units"].tolist(),
        )
