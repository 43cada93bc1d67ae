"""A rig's delays, measured from a recording of a photodiode or microphone, and stored."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import mne
import numpy as np
import pandas as pd

from yoked.core.events import Event, is_heard
from yoked.core.task import require_display
from yoked.eeg.alignment.edge_figure import edge_figure
from yoked.eeg.alignment.edges import Edges, NoEdges, find_edges, lit_durations
from yoked.eeg.arrays import Array, Mask
from yoked.eeg.io.channels import (
    MICROPHONE,
    PHOTODIODE,
    channel_names,
    is_standard,
    name_channels,
    require_channels,
    sensor_channels,
)
from yoked.eeg.io.reading import open_recording
from yoked.eeg.io.triggers import Triggers, find_triggers
from yoked.lab.findings import Finding
from yoked.lab.rig import RIG_FILE, TIMING_FOLDER
from yoked.lab.scenes.layers import n_frames
from yoked.lab.screen_fit import design_events
from yoked.report.rendering import render
from yoked.report.wording import first_of, in_words, span
from yoked.study.folder import Study
from yoked.study.sessions.running import study_rig
from yoked.support.editing import set_values
from yoked.support.errors import YokedError
from yoked.support.files import write_bytes
from yoked.support.tsv import write_tsv

_TABLES = {PHOTODIODE: "screen", MICROPHONE: "sound"}
_REMEDIES = {
    PHOTODIODE: "Check that it is plugged in, powered and over the square that photodiode sets in "
    "the rig's file, and that the square is dark between trials.",
    MICROPHONE: "Check that it is plugged in and powered. An EEG amplifier filters most tones "
    "away, so record at over three times their pitch, or through an envelope detector.",
}
_MOST_JITTER_S = 0.002
_MOST_SPARE_CHANNELS = 16


@dataclass(frozen=True)
class _Recording:
    raw: mne.io.BaseRaw
    triggers: Triggers
    events: list[Event]
    """Those of the task that have a trigger."""
    chosen_codes: Sequence[str]

    @property
    def sample_s(self) -> float:
        return float(1 / self.raw.info["sfreq"])

    def signal(self, channel: str) -> Array:
        return self.raw.get_data([self.raw.ch_names.index(channel)])[0]

    def shown(self, sensor: str) -> list[Event]:
        """Return the events that a sensor should pick up."""
        locking = [event for event in self.events if event.locks_eeg]
        if sensor == PHOTODIODE:
            return locking
        return list(filter(is_heard, locking)) or list(filter(is_heard, self.events))

    def trials(self, sensor: str) -> pd.DataFrame:
        """Return the triggers of those events."""
        counts = self.triggers.counts
        codes = sorted({str(event.trigger) for event in self.shown(sensor)} & set(counts))
        if codes := list(self.chosen_codes) or codes or (list(counts) if len(counts) == 1 else []):
            return self.triggers.select(codes).drop_duplicates("sample", ignore_index=True)
        raise YokedError(
            f"The recording has no trigger of an event that a {sensor} would pick up in this task: "
            f"{self.triggers.describe(text=True)}. Name the stimulus's codes with --event."
        )

    def edges(self, sensor: str, channel: str) -> Edges:
        samples = self.trials(sensor)["sample"].to_numpy()
        others = np.setdiff1d(self.triggers.table["sample"], samples)
        return find_edges(self.signal(channel), 1 / self.sample_s, samples, others=others)


def check_timing(
    study: Study,
    recording: str | os.PathLike[str],
    *,
    photodiode: str | None = None,
    microphone: str | None = None,
    events: Sequence[str] = (),
    rig: str | os.PathLike[str] | None = None,
) -> Iterator[Finding]:
    """Measure the screen's and the sound's delays, and write them to the rig's file.

    The channels are found by their names unless they are given, and the trigger codes follow from
    the task unless `events` lists them.
    """
    require_display(study.task, "Measuring a rig's timing")
    rig_file = Path(rig) if rig else study.root / RIG_FILE
    refresh_hz, settings = study_rig(study, rig_file).screen.refresh_hz, study.settings.eeg
    raw = open_recording(Path(recording), settings)
    # A recording of the rig alone lacks the cap's channels.
    rename = {old: new for old, new in settings.rename.items() if old in raw.ch_names}
    name_channels(raw, settings.model_copy(update={"rename": rename}))
    given = {
        sensor: require_channels(raw, [rename.get(name, name)], f"--{sensor}")[0]
        for sensor, name in {PHOTODIODE: photodiode, MICROPHONE: microphone}.items()
        if name
    }
    triggered = [event for event in design_events(study.task) if event.trigger]
    opened = _Recording(raw, find_triggers(raw, bits=settings.trigger_bits), triggered, events)
    for sensor, channel in (given or _named_sensors(opened) or _spare_sensor(opened)).items():
        try:
            yield from _measure(opened, sensor, channel, refresh_hz, rig_file)
        except NoEdges as error:
            detail = f"Channel {channel} {error}. Nothing was stored. {_REMEDIES[sensor]}"
            yield Finding("fail", sensor.capitalize(), detail)


def _named_sensors(opened: _Recording) -> dict[str, str]:
    found = {sensor: sensor_channels(opened.raw, sensor) for sensor in _TABLES}
    if found[PHOTODIODE] and not opened.shown(MICROPHONE):
        found[MICROPHONE] = []
    for sensor, names in found.items():
        if len(names) > 1:
            raise YokedError(f"{in_words(names)} could each be the {sensor}. Give --{sensor} NAME.")
    return {sensor: names[0] for sensor, names in found.items() if names}


def _spare_sensor(opened: _Recording) -> dict[str, str]:
    """Take the one spare channel that follows the stimuli, where it is plain what it must be."""
    raw, has_sound = opened.raw, bool(opened.shown(MICROPHONE))
    unplaced = [name for name in channel_names(raw, "eeg") if not is_standard(name)]
    spare = channel_names(raw, "misc") + (unplaced if len(unplaced) <= _MOST_SPARE_CHANNELS else [])
    alive = {}
    for name in spare[:_MOST_SPARE_CHANNELS]:
        with suppress(NoEdges):
            alive[name] = opened.edges(PHOTODIODE, name).oscillates
    if list(alive.values()) == [has_sound]:
        return {MICROPHONE if has_sound else PHOTODIODE: next(iter(alive))}
    follow = f"These follow the triggers: {in_words(alive)}." if alive else ""
    raise YokedError(
        "Give the sensor's channel, with --photodiode NAME or --microphone NAME. "
        f"{follow or 'No spare channel follows the triggers, so check that it is plugged in.'} "
        f"The recording has {first_of([*dict.fromkeys([*spare, *raw.ch_names])], 12)}."
    )


def _measure(
    opened: _Recording, sensor: str, channel: str, refresh_hz: float | None, rig_file: Path
) -> Iterator[Finding]:
    table, edges = _TABLES[sensor], opened.edges(sensor, channel)
    trials, n_found, device = opened.trials(sensor), edges.is_found.sum(), table.capitalize()
    if n_found < len(trials) / 2:
        raise NoEdges(f"shows an edge on only {n_found} of {len(trials)} trials")
    if sensor == PHOTODIODE and edges.oscillates:
        raise NoEdges("swings both ways like a sound, and does not step like a light")
    found = f"Channel {channel} has an edge on {n_found} of {len(trials)} trials."
    if edges.is_found.all():
        yield Finding("pass", sensor.capitalize(), found)
    else:
        lost = f"It has none on {_listed(~edges.is_found)}. Check the sensor, and watch a run."
        yield Finding("warn", sensor.capitalize(), f"{found} {lost}")
    yield _delay(edges, device, opened.sample_s)
    durations_s = None
    if sensor == PHOTODIODE:
        samples = trials["sample"].to_numpy()
        durations_s = lit_durations(opened.signal(channel), 1 / opened.sample_s, samples, edges)
        yield from _frames(opened, edges, durations_s, refresh_hz)

    stem = rig_file.parent / TIMING_FOLDER / f"{rig_file.stem}-{table}"
    figure = edge_figure(f"{device}, by channel {channel}", edges, durations_s)
    write_bytes(picture := Path(f"{stem}.png"), render((figure, ["png"]))["png"].tobytes())
    rows = trials[["code", "time_s"]].assign(delay_s=edges.delays_s, duration_s=durations_s)
    rows.insert(0, "trial", rows.index + 1)
    write_tsv(rows.round(5), Path(f"{stem}.tsv"))
    values = {"delay_s": round(edges.delay_s, 4), "jitter_s": round(edges.jitter_s, 4)}
    set_values(rig_file, table, values)
    stored = f"delay_s = {values['delay_s']} is now under [{table}] in {rig_file}"
    yield Finding("pass", "Stored", f"{stored}, for later sessions. Look at {picture}.")


def _delay(edges: Edges, device: str, sample_s: float) -> Finding:
    delays_ms = 1000 * edges.delays_s[edges.is_found]
    detail = (
        f"It begins {1000 * edges.delay_s:.1f} ms after its trigger, with a jitter (SD) of "
        f"{1000 * edges.jitter_s:.1f} ms and a range of {span(delays_ms.round(1))} ms. It is "
        f"half-way up {1000 * edges.half_rise_s:.1f} ms later. "
        f"A sample is {1000 * sample_s:.3g} ms."
    )
    if edges.jitter_s <= max(_MOST_JITTER_S, 0.6 * sample_s):
        return Finding("pass", f"{device} delay", detail)
    remedy = "No fixed delay mends that jitter. Record the sensor in every session."
    return Finding("warn", f"{device} delay", f"{detail} {remedy}")


def _frames(
    opened: _Recording, edges: Edges, durations_s: Array, refresh_hz: float | None
) -> Iterator[Finding]:
    """Judge the time lit by the design's, and name the trials that are a frame off the rest."""
    is_timed, shown = np.isfinite(durations_s), opened.shown(PHOTODIODE)
    if is_timed.any():
        lit_ms = 1000 * np.quantile(durations_s[is_timed], [0.5, 0, 1])
        lit = f"The square was lit for {lit_ms[0]:.0f} ms ({span(lit_ms[1:].round())})."
    else:
        lit = "The square's end could not be found."
    if not refresh_hz or opened.sample_s > 0.5 / refresh_hz:
        remedy = "record faster, at two samples a frame or more" if refresh_hz else "set refresh_hz"
        yield Finding("unknown", "Durations", lit)
        yield Finding("unknown", "Frames", f"To count missed frames, {remedy}.")
        return
    margin_s = max(0.5 / refresh_hz, 1.5 * opened.sample_s)
    is_missed, how = np.abs(edges.delays_s - edges.delay_s) > margin_s, "began"
    if not is_timed.any() or not shown or any(event.ends_on_response for event in shown):
        yield Finding("unknown", "Durations", f"{lit} There is no fixed time to compare it with.")
    else:
        asked_s = np.unique([n_frames(event.duration, refresh_hz) for event in shown]) / refresh_hz
        errors_s = durations_s - asked_s[np.abs(durations_s[:, None] - asked_s).argmin(axis=1)]
        usual_s = np.median(errors_s[is_timed])
        is_missed, how = is_missed | (np.abs(errors_s - usual_s) > margin_s), "began or ended"
        lit += f" The design has {span((1000 * asked_s).round())} ms."
        if abs(usual_s) <= margin_s:
            yield Finding("pass", "Durations", lit)
        else:
            remedy = "Check the screen's rate, and that the recording is of this design."
            yield Finding("warn", "Durations", f"{lit} {remedy}")
    if is_missed.any():
        missed = f"{is_missed.sum()} of {edges.is_found.sum()} trials {how} a frame off the rest"
        remedy = "Close other programs, and turn off the compositor and variable refresh."
        yield Finding("warn", "Frames", f"{missed}: {_listed(is_missed)}. {remedy}")
    else:
        yield Finding("pass", "Frames", f"No trial {how} a frame off the rest.")


def _listed(is_listed: Mask) -> str:
    return first_of([f"{row + 1}" for row in np.flatnonzero(is_listed)], 12)
