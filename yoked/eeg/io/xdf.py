"""XDF files, in which every sample and marker has a time stamp of its own."""

import logging
from itertools import pairwise
from pathlib import Path
from typing import Any

import mne
import numpy as np
import pyxdf

from yoked.eeg.io.annotations import add_breaks
from yoked.eeg.io.time_stamps import SampleTimes, fit_sample_times
from yoked.eeg.recording_settings import RecordingSettings
from yoked.eeg.result import note
from yoked.support.errors import YokedError
from yoked.support.names import unknown_name

Stream = dict[str, Any]

_PREFIXES = {"": 1.0, "m": 1e-3, "milli": 1e-3, "n": 1e-9, "nano": 1e-9}
_PREFIXES |= dict.fromkeys(("u", "\N{MICRO SIGN}", "\N{GREEK SMALL LETTER MU}", "micro"), 1e-6)
_VOLTS = {
    prefix + unit: size for prefix, size in _PREFIXES.items() for unit in ("v", "volt", "volts")
}
_MICROVOLT = 1e-6
"""What the format asks of EEG, and so what a stream that names no unit is taken to hold."""
_TYPES = {
    **dict.fromkeys(("eeg", ""), "eeg"),
    **dict.fromkeys(("eog", "heog", "veog"), "eog"),
    **dict.fromkeys(("trg", "trig", "trigger", "stim", "marker", "markers"), "stim"),
}


def read_xdf(path: Path, settings: RecordingSettings) -> mne.io.RawArray:
    """Read the EEG stream, broken at its gaps, with the markers placed by their time stamps."""
    streams, is_corrupt = _load(path)
    if is_corrupt or any("footer" not in each for each in streams):
        problem = f"{path} is damaged or truncated: not every stream runs to its proper end."
        if not settings.allow_truncated:
            raise YokedError(f"{problem} Set allow_truncated = true to use what is there.")
        note(problem)
    parts = _eeg_streams(path, streams, settings.xdf_stream)
    times = _sample_times(path, parts)
    rate_hz = _rate_hz(path, parts[0], times)
    names, kinds, volts = _channels(path, parts[0])
    data = np.concatenate([each["time_series"] for each in parts]).T * volts[:, None]
    raw = mne.io.RawArray(data, mne.create_info(names, rate_hz, kinds))

    breaks = np.array([start for start, _ in times.segments[1:]], int)
    add_breaks(raw, breaks / rate_hz)
    if len(breaks):
        lost_s = (times.times_s[breaks] - times.times_s[breaks - 1] - 1 / rate_hz).clip(0).sum()
        note(
            f"In {path.name}, the EEG has gaps: {len(breaks)}, of {lost_s:.2f} s in all. Nothing "
            "is measured across one."
        )
    n_unplaced = 0
    for markers in filter(_holds_markers, streams):
        texts = np.array([str(values[0]) for values in markers["time_series"]])
        samples = times.samples_at(_stamps(markers))
        found = np.isfinite(samples)
        raw.annotations.append(samples[found] / rate_hz, np.zeros(found.sum()), texts[found])
        n_unplaced += (~found).sum()
    if n_unplaced:
        note(
            f"In {path.name}, markers are left out that fall outside the EEG, in a gap, or where "
            f"its time stamps are too uneven to place them: {n_unplaced}."
        )
    return raw


def _load(path: Path) -> tuple[list[Stream], bool]:
    """Return the streams, and whether pyxdf had to skip damage, which it only logs."""
    logged: list[logging.LogRecord] = []
    logger = logging.getLogger("pyxdf.pyxdf")

    def keep(record: logging.LogRecord) -> bool:
        logged.append(record)
        return False

    logger.addFilter(keep)
    try:
        with path.open("rb") as file:
            # Its dejittering draws one line through any gap under a second or 500 samples.
            streams, _ = pyxdf.load_xdf(file, dejitter_timestamps=False)
    finally:
        logger.removeFilter(keep)
    return streams, any(record.levelno >= logging.ERROR for record in logged)


def _field(node: Any, name: str) -> Any:
    """Return the first child of an XML node as pyxdf gives it, or an empty string."""
    return (node.get(name) or [""])[0] or "" if node else ""


def _holds_markers(stream: Stream) -> bool:
    info = stream["info"]
    is_irregular = float(_field(info, "nominal_srate")) == 0
    return len(stream["time_stamps"]) > 0 and (
        _field(info, "channel_format") == "string"
        or (is_irregular and _field(info, "channel_count") == "1")
    )


def _stamps(stream: Stream) -> np.ndarray:
    """Return a stream's stamps less the delay that it declares, which pyxdf leaves in."""
    timing = _field(_field(stream["info"], "desc"), "synchronization")
    return stream["time_stamps"] - float(_field(timing, "offset_mean") or 0)


def _eeg_streams(path: Path, streams: list[Stream], name: str | None) -> list[Stream]:
    """Return the EEG in order of time: one stream, or several if its program was restarted."""
    signals = [s for s in streams if len(s["time_stamps"]) > 1 and not _holds_markers(s)]
    names = [_field(each["info"], "name") for each in signals]
    labelled = {
        own if names.count(own) == 1 else f"{own}#{each['info']['stream_id']}": each
        for own, each in zip(names, signals, strict=True)
    }
    if name in labelled:
        return [labelled[name]]
    if name is not None and name not in names:
        raise YokedError(f"{path}: {unknown_name('xdf_stream', name, labelled)}")
    found = [
        each
        for own, each in zip(names, signals, strict=True)
        if name in (None, own) and _field(each["info"], "type").lower() == "eeg"
    ]
    found.sort(key=lambda each: each["time_stamps"][0])
    if not found or not all(_continues(*pair) for pair in pairwise(found)):
        raise YokedError(
            f"{path} has {len(found)} streams of type EEG with samples in them. Set xdf_stream to "
            f"one of: {', '.join(labelled) or '(none)'}."
        )
    return found


def _continues(earlier: Stream, later: Stream) -> bool:
    """Say whether a stream is another one started again, and not a second amplifier's."""
    same = ("name", "hostname", "channel_count", "nominal_srate")
    return (
        all(_field(earlier["info"], name) == _field(later["info"], name) for name in same)
        and _listed_channels(earlier) == _listed_channels(later)
        and earlier["time_stamps"][-1] < later["time_stamps"][0]
    )


def _sample_times(path: Path, parts: list[Stream]) -> SampleTimes:
    stamps = np.concatenate([_stamps(each) for each in parts])
    if not (np.isfinite(stamps).all() and np.ptp(stamps) > 0):
        raise YokedError(
            f"{path} has no usable time stamps on its EEG. Check the program that sent it."
        )
    restarts, n_before = [], 0
    for each in parts:
        clock_resets = [first for first, _ in each["info"].get("clock_segments", ())]
        restarts += [n_before + first for first in (0, *clock_resets)]
        n_before += len(each["time_stamps"])
    return fit_sample_times(stamps, restarts)


def _listed_channels(stream: Stream) -> list[Any]:
    listed = _field(_field(stream["info"], "desc"), "channels")
    return listed.get("channel", []) if listed else []


def _channels(path: Path, stream: Stream) -> tuple[list[str], list[str], np.ndarray]:
    """Return each channel's name, its type, and the volts that one of its units stands for."""
    channels, n_channels = _listed_channels(stream), stream["time_series"].shape[1]
    if len(channels) != n_channels:
        if channels:
            note(
                f"{path.name} describes {len(channels)} channels but holds {n_channels}, so they "
                "are called E1, E2 and so on. Set rename to name them."
            )
        channels = [{}] * n_channels
    names = [_field(each, "label") or f"E{number}" for number, each in enumerate(channels, 1)]
    units = [_field(each, "unit").strip().lower() for each in channels]
    kinds = [
        "stim" if unit == "code" else _TYPES.get(_field(each, "type").strip().lower(), "misc")
        for unit, each in zip(units, channels, strict=True)
    ]
    if any(unit and unit not in _VOLTS for unit, k in zip(units, kinds, strict=True) if k == "eeg"):
        note(f"The EEG of {path.name} is in no unit of voltage. It is read as µV, times scale.")
    volts = np.array([_VOLTS.get(unit, _MICROVOLT) for unit in units])
    if stream["time_series"].dtype.kind == "i":  # BrainAmp's raw counts come with their step size
        volts *= [float(_field(each, "scaling_factor") or 1) for each in channels]
    return names, kinds, np.where(np.array(kinds) == "stim", 1.0, volts)


def _rate_hz(path: Path, stream: Stream, times: SampleTimes) -> float:
    """Return the nominal rate, unless the stamps show it to be off by more than clocks drift."""
    nominal = float(_field(stream["info"], "nominal_srate"))
    if abs(times.rate_hz - nominal) <= 3e-4 * nominal:
        return nominal
    message = f"{path.name} claims {nominal:g} Hz, but its time stamps show {times.rate_hz:.3f} Hz."
    note(f"{message} That rate is used.")
    return times.rate_hz
