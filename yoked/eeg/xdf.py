"""XDF files, in which every sample and marker has a time stamp of its own."""

import logging
from pathlib import Path
from typing import Any

import mne
import numpy as np
import pyxdf

from yoked.core.errors import YokedError
from yoked.core.names import unknown_name
from yoked.eeg.result import note
from yoked.eeg.settings import RecordingSettings

Stream = dict[str, Any]

_VOLTS = {"v": 1.0, "volt": 1.0, "volts": 1.0, "mv": 1e-3, "millivolts": 1e-3}
_MICROVOLT = 1e-6
"""What the format asks of EEG, and so what a stream that names no unit is taken to hold."""
_TYPES = {"eeg": "eeg", "": "eeg", "eog": "eog", "trg": "stim", "trigger": "stim", "stim": "stim"}


def read_xdf(path: Path, settings: RecordingSettings, *, break_name: str) -> mne.io.RawArray:
    """Read the EEG stream, broken at its gaps, with the markers placed by their time stamps."""
    streams, is_corrupt = _load(path)
    if is_corrupt or any("footer" not in each for each in streams):
        problem = f"{path} is damaged or truncated: not every stream runs to its proper end."
        if not settings.allow_truncated:
            raise YokedError(f"{problem} Set allow_truncated = true to use what is there.")
        note(problem)
    stream = _eeg_stream(path, streams, settings.xdf_stream)
    names, kinds, volts = _channels(stream)
    rate_hz, stamps = _rate_hz(path, stream), stream["time_stamps"]
    raw = mne.io.RawArray(
        stream["time_series"].T * volts[:, None], mne.create_info(names, rate_hz, kinds)
    )
    stretches = stream["info"]["segments"]
    for first, _ in stretches[1:]:
        raw.annotations.append(first / rate_hz, 0, break_name)
    n_outside = 0
    for markers in filter(_holds_markers, streams):
        times = markers["time_stamps"]
        texts = np.array([str(values[0]) for values in markers["time_series"]])
        samples = np.full(len(times), np.nan)
        for first, last in stretches:
            inside = (times > stamps[first] - 0.5 / rate_hz) & (
                times < stamps[last] + 1.5 / rate_hz
            )
            placed = np.interp(times[inside], stamps[first : last + 1], np.arange(first, last + 1))
            samples[inside] = placed
        found = np.isfinite(samples)
        raw.annotations.append(samples[found] / rate_hz, np.zeros(found.sum()), texts[found])
        n_outside += (~found).sum()
    if n_outside:
        note(f"In {path.name}, markers that fall outside the EEG are left out: {n_outside}.")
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
            streams, _ = pyxdf.load_xdf(file)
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


def _eeg_stream(path: Path, streams: list[Stream], name: str | None) -> Stream:
    signals = {
        _field(each["info"], "name"): each
        for each in streams
        if len(each["time_stamps"]) > 1 and not _holds_markers(each)
    }
    if name is not None:
        if name not in signals:
            raise YokedError(f"{path}: {unknown_name('xdf_stream', name, signals)}")
        return signals[name]
    found = [each for each in signals.values() if _field(each["info"], "type").lower() == "eeg"]
    if len(found) != 1:
        raise YokedError(
            f"{path} has {len(found)} streams of type EEG with samples in them. Set xdf_stream to "
            f"one of: {', '.join(signals) or '(none)'}."
        )
    return found[0]


def _channels(stream: Stream) -> tuple[list[str], list[str], np.ndarray]:
    listed = _field(_field(stream["info"], "desc"), "channels")
    n_channels = stream["time_series"].shape[1]
    channels = listed["channel"] if listed else []
    if len(channels) != n_channels:
        channels = [{}] * n_channels
    names = [_field(each, "label") or f"E{number}" for number, each in enumerate(channels, 1)]
    kinds = [_TYPES.get(_field(each, "type").lower(), "misc") for each in channels]
    volts = [_VOLTS.get(_field(each, "unit").lower(), _MICROVOLT) for each in channels]
    return names, kinds, np.where(np.array(kinds) == "stim", 1.0, volts)


def _rate_hz(path: Path, stream: Stream) -> float:
    """Return the nominal rate, unless the stamps show it to be off by more than clocks drift."""
    nominal = float(_field(stream["info"], "nominal_srate"))
    effective = float(stream["info"]["effective_srate"])
    if abs(effective - nominal) <= 3e-4 * nominal:
        return nominal
    message = f"{path.name} claims {nominal:g} Hz, but its time stamps show {effective:.3f} Hz."
    note(f"{message} That rate is used.")
    return effective
