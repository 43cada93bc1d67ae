"""One session's recording joined to its trials: aligned, and then measured as one job."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from yoked.core.contracts.analyses import MOST_LEVELS
from yoked.core.design import example_session
from yoked.core.events import is_heard
from yoked.core.jobs import Record, Workers
from yoked.core.outcomes import as_ended
from yoked.core.table import is_included, require_columns
from yoked.core.task import Task, response_times
from yoked.core.trials import Trials, to_table
from yoked.eeg.alignment.rests import rest_spans
from yoked.eeg.alignment.timing import (
    TrialTiming,
    among_correct,
    eeg_contrast,
    is_correct,
    lock_times,
    trial_timing,
)
from yoked.eeg.io.formats import recording_files
from yoked.eeg.measures.definitions import RESPONSE, is_response
from yoked.eeg.result import RecordingResult, note
from yoked.eeg.settings import EegSettings
from yoked.support.errors import YokedError

if TYPE_CHECKING:
    import mne

UNREADABLE = (
    "The recording cannot be read. The reason may quote the file, so only the console of "
    "'yoked analyze' or 'yoked eeg' shows it."
)
_MOST_RATES = 8
_TRIGGER_REACH_S = 0.1
_NO_TIMING = TrialTiming(None, 0.0, np.nan, np.nan, np.nan, ())


@dataclass(frozen=True)
class RecordedSession:
    """All that a session's EEG results follow from."""

    name: str
    task: Task
    trials: Trials
    parts: list[Path]
    settings: EegSettings
    shown_hz: dict[float, float]
    """The rate that the screen really gave for each one asked."""
    hashes: list[str]
    """Of the files, so that a cached result is not reused once one of them has changed."""
    ica_cache: Workers | None = None
    """Keeps the ICA, for the other analyses of this recording."""

    def read(self) -> "mne.io.BaseRaw":
        """Open the recording, with its parts joined."""
        from yoked.eeg.io.reading import read_recording

        return read_recording(self.parts, self.settings)

    def align(
        self, raw: "mne.io.BaseRaw | None" = None
    ) -> tuple["mne.io.BaseRaw", pd.DataFrame, dict[str, Any]]:
        """Return the recording with its parts joined, the trials placed in it, and the fit.

        The trials gain `trigger` (matched, imputed, missing or outside), `sample` (the trigger's,
        NaN where there is none), `residual_s`, `onset_delay_s` (from the trigger to the stimulus),
        and the fields of `TrialTiming`.
        """
        from yoked.eeg.alignment.onsets import onset_delays
        from yoked.eeg.alignment.pairing import align
        from yoked.eeg.io.triggers import as_code, find_triggers

        if not len(self.trials):
            raise YokedError("Its session has no trials.")
        table, settings = to_table([self.trials]), self.settings
        timings = self._timings(table)
        codes = table[settings.trigger_column] if settings.trigger_column else timings["code"]
        raw = self.read() if raw is None else raw
        triggers = find_triggers(raw, bits=settings.trigger_bits)
        has_times = "onset_s" in table and table["onset_s"].notna().any()
        sent = codes.notna().to_numpy()
        alignment = align(
            triggers,
            [as_code(code) for code in codes[sent]],
            pd.to_numeric(table["onset_s"][sent], errors="coerce") if has_times else None,
            runs=table["run"][sent] if "run" in table else None,
            trial_numbers=table["trial"][sent],
            tolerance_s=settings.trigger_tolerance_s,
            impute=settings.impute_onsets,
            repeat=settings.repeated_trigger,
        )
        placed = alignment.table.set_axis(table.index[sent]).reindex(table.index)
        placed["trigger"] = placed["trigger"].fillna("outside")
        counts = placed["trigger"].value_counts()
        placed["onset_delay_s"], delays = onset_delays(
            raw,
            placed["sample"],
            settings,
            triggers=triggers.table["sample"],
            trial_numbers=table["trial"],
            is_heard=self._is_heard(),
        )
        fit = triggers.facts() | {
            "matched_on": "times and codes" if has_times else "codes alone",
            **{
                f"n_{k}": int(counts.get(k, 0))
                for k in ("matched", "imputed", "missing", "outside")
            },
            "n_extra_triggers": len(alignment.extra),
            "drift_ppm": alignment.drifts_ppm[0] if alignment.drifts_ppm else None,
            "residual_sd_ms": 1000 * placed["residual_s"].std(),
            **delays,
        }
        return raw, table.assign(**timings.drop(columns="code"), **placed), fit

    def _is_heard(self) -> bool | None:
        """Say whether EEG locks to a sound. None if the timeline is not known."""
        if not self.task.has_display:
            return None
        try:
            events = self.task.timeline(next(iter(self.trials.rows())))
        except KeyError:
            return None
        return any(is_heard(event) for event in events if event.locks_eeg)

    def _timings(self, table: pd.DataFrame) -> pd.DataFrame:
        if column := self.settings.trigger_column:
            require_columns(table.columns, [column], "The setting trigger_column")
        try:
            timelines = [
                (self.task.timeline(t), response_times(self.task, t)) for t in self.trials.rows()
            ]
        except KeyError as error:
            if not column:
                raise YokedError(
                    f"The trials lack the column {error}, so their trigger codes do not follow "
                    "from the task. Set trigger_column to a column that holds them."
                ) from error
            return pd.DataFrame([_NO_TIMING] * len(table))
        return pd.DataFrame([trial_timing(*each) for each in timelines])

    def rates_hz(self, table: pd.DataFrame) -> tuple[float, ...]:
        """Return the flicker rates as the screen showed them."""
        asked = sorted({hz for rates in table["rates_hz"] for hz in rates})
        shown = [
            next((real for hz, real in self.shown_hz.items() if abs(hz - rate) < 0.05), rate)
            for rate in asked
        ]
        return self.settings.ssvep_hz or (tuple(shown) if len(shown) <= _MOST_RATES else ())


def factors(task: Task, trials: pd.DataFrame) -> list[str]:
    """Return the columns that EEG is broken down by, that of the planned contrast first."""
    contrast = eeg_contrast(task)
    names = dict.fromkeys([*([contrast.column] if contrast else []), *task.conditions])
    return [name for name in names if name in trials and 0 < trials[name].nunique() <= MOST_LEVELS]


def plans_correct_trials(
    task: Task, settings: EegSettings, trials: pd.DataFrame | None = None
) -> bool:
    """Say whether the planned contrast will leave out errors, by the rule of the analysis.

    Without `trials`, it goes by an example session in which each trial gets every choice.
    """
    contrast = eeg_contrast(task)
    if settings.planned_trials != "correct" or not task.choices or contrast is None:
        return False
    if trials is None:
        example = list(example_session(task).rows())
        trials = pd.DataFrame(
            {**as_ended(task, trial, choice), "choice": choice}
            for choice in task.choices
            for trial in example
        )
        trials = trials.assign(**task.derive(trials))
    if contrast.column not in trials:
        return is_correct(task, trials) is not None
    return among_correct(task, trials) is not None


def analyze_session(session: RecordedSession) -> Record:
    """Align and measure one session. Whatever goes wrong becomes the result's `problem`."""
    return attempt(session, partial(_measure, session)).to_record()


def attempt(
    session: RecordedSession, work: Callable[["mne.io.BaseRaw", RecordingResult], object]
) -> RecordingResult:
    """Work on a session's recording, unless it is left out. The result is fit to be stored."""
    from yoked.eeg.cleaning.components import sharing_ica

    result = RecordingResult(session.name)
    if len(session.trials) and not is_included(session.trials.columns).any():
        result.exclude("none of its trials is included.")
    elif session.settings.exclude:
        result.exclude("it is listed under [eeg.overrides] in study.toml.")
    else:
        with result.capturing(session.name, quoting=False), sharing_ica(session.ica_cache):
            try:
                raw = session.read()
            except YokedError as error:
                raise YokedError(UNREADABLE) from error
            work(raw, result)
        result.replace_words(_neutral_names(session.parts))
    return result


def files_of(part: Path) -> list[Path]:
    """Return a recording's files, or only the one given if others are missing."""
    try:
        return recording_files(part)
    except YokedError:  # reading the recording says what is missing
        return [part]


def _neutral_names(parts: list[Path]) -> dict[str, str]:
    """Return what results call each file, since people name files after participants."""
    return {
        spelling: f"part {number} of the recording" if len(parts) > 1 else "the recording's file"
        for number, part in enumerate(parts, 1)
        for file in files_of(part)
        for spelling in (str(file), file.name)
    }


def overlap_note(onsets_s: pd.Series, settings: EegSettings) -> str | None:
    """Say so where trials come so fast, as in a stream, that a baseline is of the trial before."""
    interval_s = onsets_s.diff().median()
    spans_s = (band.window_s[1] - band.baseline_s[0] for band in settings.mapped_bands.values())
    if not interval_s < max(spans_s, default=0):
        return None
    return (
        f"Trials come every {interval_s:.2g} s, so the power baseline begins before the previous "
        "trial's windows end. Compare conditions, and do not read a change from baseline as a "
        "change from rest."
    )


def place_trials(
    session: RecordedSession, raw: "mne.io.BaseRaw"
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return the session's whole table placed in its recording, and the alignment's fit.

    It gains the columns of `RecordedSession.align`, the event's `time_s` in the recording,
    `response_s` from there, and in `rejected` any reason to leave a trial out beforehand.
    """
    _, table, fit = session.align(raw)
    reasons = pd.Series("not in the recording", table.index, "str")
    reasons = reasons.where(table["trigger"] == "outside")
    if "excluded" in table:
        reasons = ("excluded: " + table["excluded"].astype("str")).fillna(reasons)
    if "phase" in table:
        reasons = table["phase"].where(table["phase"] != "main", reasons)
    # The stimulus follows its trigger by the screen's delay. A response does not.
    delay_s = table["onset_delay_s"]
    return table.assign(
        time_s=table["sample"] / raw.info["sfreq"] + delay_s,
        response_s=table["opens_s"] + table.get("response_time", np.nan) - delay_s,
        rejected=reasons,
    ), fit


def _measure(session: RecordedSession, raw: "mne.io.BaseRaw", result: RecordingResult) -> None:
    from yoked.eeg.io.triggers import find_triggers
    from yoked.eeg.pipeline import add_trials, lock_column

    table, result.quality = place_trials(session, raw)
    result.trials = placed = table[["trial", "trigger", "sample", "residual_s"]]
    if "onset_channel" in result.quality:
        result.trials = placed = placed.assign(onset_delay_s=table["onset_delay_s"])
    is_outside, included = table["trigger"] == "outside", is_included(table)
    was_timed = table["onset_s"].notna() if result.quality["drift_ppm"] is not None else True
    if n_outside := (is_outside & included & was_timed).sum():
        note(f"{n_outside} of {included.sum()} trials lie outside the recording.")

    settings = session.settings.for_task(session.task)
    settings = settings.model_copy(update={"ssvep_hz": session.rates_hz(table)})
    measures, is_wanted = settings.measured.values(), table["rejected"].isna()
    by, mapped = factors(session.task, table[is_wanted]) or ["trials"], None
    sides = [each.side_column for each in measures if each.side_column]
    own = ["block", "dropped_frames", "flicker_s", "flicker_end_s", "time_s", "response_s"]
    trials = table.filter([*dict.fromkeys([*by, *sides, *own, "rejected"])]).assign(trials="all")
    correct = among_correct(session.task, table[is_wanted])
    if correct and settings.planned_trials == "correct" and f"{by[0]}_correct" == correct[0].column:
        mapped = correct[0].column
        trials[mapped], by = correct[1], [*by, mapped]
    for lock in {each.locked_to for each in measures if each.locked_to} - {RESPONSE}:
        trials[lock_column(lock)] = _lock_s(session, raw, table, lock)
    if trials["flicker_s"].isna().all():
        trials = trials.drop(columns=["flicker_s", "flicker_end_s"])
    if overlap := overlap_note(trials["time_s"], settings):
        note(overlap)
    rests = None
    if settings.needs_spectra:
        rests = rest_spans(
            session.task, table, find_triggers(raw, bits=settings.trigger_bits).table
        )
    add_trials(result, raw, trials, settings, by=by, mapped=mapped, rests=rests)
    result.trials = pd.concat([placed, result.trials], axis=1)


def _lock_s(
    session: RecordedSession, raw: "mne.io.BaseRaw", table: pd.DataFrame, locked_to: str
) -> pd.Series:
    """Time another event or a response, from `time_s`. An event's own trigger has the last word."""
    from yoked.eeg.io.triggers import as_code, find_triggers

    planned = lock_times(session.task, list(session.trials.rows()), locked_to).set_axis(table.index)
    if is_response(locked_to):
        return planned["time_s"] - table["onset_delay_s"]
    if planned["code"].isna().all() or session.settings.trigger_column:
        note(f"'{locked_to}' has no trigger of its own, so its time is that of the design.")
        return planned["time_s"]
    triggers = find_triggers(raw, bits=session.settings.trigger_bits).table
    found_s = pd.Series(np.nan, table.index)
    for code, rows in planned.groupby("code"):
        sent_s = triggers.loc[triggers["code"] == as_code(code), "time_s"].to_numpy()
        for row, start_s in (table["sample"][rows.index] / raw.info["sfreq"]).items():
            errors_s = np.abs(sent_s - start_s - rows["time_s"][row])
            if (errors_s < _TRIGGER_REACH_S).any():
                found_s[row] = sent_s[errors_s.argmin()] - start_s
    is_due = planned["time_s"].notna() & table["sample"].notna() & table["rejected"].isna()
    if n_lost := (is_due & found_s.isna()).sum():
        note(f"{n_lost} of {is_due.sum()} trials lack the trigger of '{locked_to}'.")
    # How late the sensor found this trial's own event says nothing of another's.
    return found_s - (table["onset_delay_s"] - table["onset_delay_s"].median())
