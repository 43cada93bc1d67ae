"""The events of a recorded session, on its recording's clock."""

from typing import Any

import pandas as pd

from yoked.core.events import event_onsets
from yoked.core.outcomes import as_finished, blank_outcome
from yoked.core.task import Task, response_times
from yoked.core.trials import Trial, recorded
from yoked.lab.journal import read_journal
from yoked.lab.quality import summary
from yoked.study.folder import SessionFolder


def trial_events(task: Task, placed: pd.DataFrame, rate_hz: float) -> pd.DataFrame:
    """Lay out each trial's timeline around the sample at which its trigger was found."""
    described = placed.columns.intersection(
        ["trial", "phase", *task.conditions, "answer", *task.all_responses, *blank_outcome(task)]
    )
    rows = [
        {
            "onset": trial["sample"] / rate_hz + trial["onset_delay_s"] + onset,
            "duration": duration,
            "trial_type": name,
            "response_time": response_time,
        }
        | {column: None if trial[column] == "" else trial[column] for column in described}
        for trial in task.as_trials(placed[placed["sample"].notna()]).rows()
        for name, onset, duration, response_time in _timeline(task, trial)
    ]
    columns = ["onset", "duration", "trial_type", "response_time", *described]
    return pd.DataFrame(rows, columns=columns).astype({"onset": float}).sort_values("onset")


def _timeline(task: Task, trial: Trial) -> list[tuple[str, float, float | None, float | None]]:
    """List each event's name, onset and duration, and the time of the response that it opens."""
    times = response_times(task, trial)
    try:
        ending = task.feedback(as_finished(task, trial), recorded(trial, "choice", None))
        events = [*task.timeline(trial), *ending]
    except KeyError:  # an imported table that does not say what was shown
        return [("trial", 0.0, None, times[True])]
    onsets = event_onsets(events, times)
    lock = next((at for event, at in zip(events, onsets, strict=False) if event.locks_eeg), 0.0)
    return [
        (event.name, start - lock, round(end - start, 6), times.get(event.opens_response))
        for event, start, end in zip(events, onsets, onsets[1:], strict=False)
    ]


def presentation(folder: SessionFolder) -> dict[str, Any]:
    """Say how the events were shown, where the session was run with yoked."""
    if not folder.journal.exists():
        return {}
    facts = summary(read_journal(folder.journal))
    known = {"SoftwareName": "yoked", "SoftwareVersion": facts["versions"].get("yoked")}
    known |= {"ScreenRefreshRate": facts["refresh_hz"]}
    return {"StimulusPresentation": {name: value for name, value in known.items() if value}}
