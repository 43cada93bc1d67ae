"""Opening a recording as an MNE Raw, whatever amplifier wrote it."""

import importlib.util
import os
import pkgutil
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import mne
import numpy as np
import pandas as pd

from yoked.eeg.io.annotations import add_breaks, is_marker
from yoked.eeg.io.bids import apply_sidecars
from yoked.eeg.io.channels import channel_names, prepare_channels, set_type
from yoked.eeg.io.events import read_events
from yoked.eeg.io.formats import (
    Format,
    recording_files,
    refuse_text_mode_copy,
    require_format,
    stored_events,
)
from yoked.eeg.io.limits import require_at_most
from yoked.eeg.io.vendors import CHECK_HEADER, SHORTEN
from yoked.eeg.recording_settings import RecordingSettings
from yoked.eeg.result import note
from yoked.eeg.settings import DEFAULTS
from yoked.support.errors import YokedError, YokedWarning
from yoked.support.tsv import read_tsv

FilePath = str | os.PathLike[str]

PADDING = "BAD_padding"

_CUT = re.compile(r"(New Segment|DC Correction)(/.*)?|(Comment/|EDGE )?[Bb]oundary|-99(\.0*)?")
"""How BrainVision, EEGLAB, MNE and ERPLAB mark the place where two stretches were joined."""
_BAD_STRETCH = re.compile(r"BAD|EDGE|[Bb]ad[_ ]")
_GAPS = ("BAD_ACQ_SKIP", "BAD_disconnection", "BAD boundary")
"""Annotations of time that the amplifier missed, and that was filled in."""
_SIGNS_OF_TRUNCATION = {
    "outside data range": "it has markers beyond the end of its data",
    "Invalid tag": "it ends in the middle of its data",
    "Split raw file detected but next file": "the file in which it goes on is missing",
    "the file is likely truncated": "it ends in the middle of a sample",
    "sample count from header doesn't match": "it does not hold the samples in its header",
    "Could not parse the XML file": "one of its files of events cannot be read",
}


def read_recording(
    path: FilePath | Sequence[FilePath],
    settings: RecordingSettings = DEFAULTS,
    *,
    events_file: FilePath | None = None,
) -> mne.io.BaseRaw:
    """Open a recording, with standard channel names, types and positions.

    The samples stay on disk where the format allows, and `settings.scale` is left to the steps
    that read them.

    Parameters
    ----------
    path
        A recording in any format of EEG that MNE reads or in XDF, or the parts of one that was
        restarted. Parts are joined, with a break between them.
    settings
        Gives names, eye channels, the montage and the XDF stream.
    events_file
        Events to use in place of the recording's own triggers: a BIDS ``events.tsv``, an event
        file of MNE's, or a table with `code` and one of `onset_s`, `onset_ms` and `sample`.
    """
    paths = [Path(path)] if isinstance(path, str | os.PathLike) else [Path(each) for each in path]
    if events_file is not None and len(paths) > 1:
        raise YokedError("An events file belongs to one recording, not to several parts.")
    parts = [_read_part(each, settings, events_file) for each in paths]
    for other, part in zip(paths[1:], parts[1:], strict=True):
        rate_hz, first_hz = part.info["sfreq"], parts[0].info["sfreq"]
        if type(part) is not type(parts[0]) or part.ch_names != parts[0].ch_names:
            raise YokedError(f"{other} has another format or other channels than {paths[0]}.")
        if rate_hz != first_hz:
            raise YokedError(f"{other} has {rate_hz:g} Hz, but {paths[0]} has {first_hz:g} Hz.")
    bads = list(dict.fromkeys(name for part in parts for name in part.info["bads"]))
    for part in parts:
        part.info["bads"] = bads
    try:
        is_loaded = any(part.preload for part in parts)
        raw = mne.concatenate_raws(parts, preload=is_loaded or None, verbose="error")
    except ValueError as error:
        raise YokedError(f"The parts of {paths[0]} cannot be joined: {error}") from error
    raw.info["line_freq"] = settings.mains_hz or raw.info["line_freq"]
    return raw


def chunks(raw: mne.io.BaseRaw, names: list[str], n_samples: int = 8192) -> Iterator[np.ndarray]:
    """Yield some channels in chunks, which spares a copy of the whole recording."""
    picks = [raw.ch_names.index(name) for name in names]
    for start in range(0, raw.n_times, n_samples):
        yield raw.get_data(picks, start, start + n_samples)


def _read_part(path: Path, settings: RecordingSettings, events: FilePath | None) -> mne.io.BaseRaw:
    raw = open_recording(path, settings)
    with _naming(path):
        prepare_channels(apply_sidecars(raw, path), settings)
        if events is not None:
            _replace_triggers(raw, read_events(Path(events), raw))
        elif (stored := stored_events(path)).is_file():
            _replace_triggers(raw, read_tsv(stored, text=["code", "label"]))
    return raw


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Make sure that an error says which recording it is about."""
    try:
        yield
    except YokedError as error:
        if str(path) in str(error):
            raise
        raise YokedError(f"{path}: {error}") from error


def _replace_triggers(raw: mne.io.BaseRaw, events: pd.DataFrame) -> None:
    """Put events in place of a recording's markers and trigger lines. Its pauses stay."""
    own = raw.annotations
    own.delete([i for i, name in enumerate(own.description) if is_marker(name)])
    set_type(raw, channel_names(raw, "stim"), "misc")
    is_inside = np.rint(events["onset_s"] * raw.info["sfreq"]).between(0, raw.n_times - 1)
    if not is_inside.all():
        note(f"{(~is_inside).sum()} of the events file's {len(events)} lie outside the recording.")
    events = events[is_inside]
    is_break = events["label"].str.fullmatch(_CUT) | events["code"].str.fullmatch(_CUT)
    _add_cuts(raw, events.loc[is_break, "onset_s"].to_numpy())
    events = events[~is_break]
    own.append(
        raw.first_time + events["onset_s"].to_numpy(),
        events["duration_s"].to_numpy(),
        [_as_annotation(label) for label in events["label"]],
        extras=[{"code": code} for code in events["code"]],
    )


def _as_annotation(label: str) -> str:
    """Keep a condition such as "bad" or "edges" from being taken for a bad stretch or a break."""
    return label if is_marker(label) or _BAD_STRETCH.match(label) else f"Event/{label}"


def open_recording(path: Path, settings: RecordingSettings) -> mne.io.BaseRaw:
    """Open a file as it is and mark its breaks, refusing one that is damaged or cut short."""
    recording_files(path)
    kind = require_format(path)
    if kind.library and importlib.util.find_spec(kind.library) is None:
        raise YokedError(
            f"{path} is in the {kind.name} format, for which MNE needs the package "
            f"{kind.library}. Install it beside yoked: pip install {kind.library}"
        )
    try:
        with _naming(path), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            refuse_text_mode_copy(path)
            if truncation := kind.truncation(path):
                _require_allowed(path, truncation, settings)
            with mne.use_log_level("warning"):
                raw = _open(path, kind, settings)
                _mark_breaks(raw)
    except (YokedError, MemoryError, PermissionError):
        raise
    except FileNotFoundError as error:
        raise YokedError(f"{path} needs a file that is not beside it: {error}") from error
    except ImportError as error:
        raise YokedError(f"{path} cannot be read until a package is installed: {error}") from error
    except Exception as error:  # the readers fail in many ways on a file that is not whole
        raise YokedError(
            f"{path} is damaged, truncated or not {kind.name} ({error}). "
            "Copy it again from the recording computer."
        ) from error
    said = " ".join(str(warning.message) for warning in caught)
    signs = [cause for sign, cause in _SIGNS_OF_TRUNCATION.items() if sign in said]
    if truncation := truncation or next(iter(signs), None):
        _require_allowed(path, truncation, settings)
        note(f"{path.name} is truncated: {truncation}.")
    for warning in caught:
        if warning.category is YokedWarning:
            note(str(warning.message))
    return raw


def _require_allowed(path: Path, truncation: str, settings: RecordingSettings) -> None:
    if not settings.allow_truncated:
        raise YokedError(
            f"{path} is truncated: {truncation}. Copy it again from the recording computer, "
            "or set allow_truncated = true to use what is there."
        )


def _open(path: Path, kind: Format, settings: RecordingSettings) -> mne.io.BaseRaw:
    if kind.is_loaded_whole:
        require_at_most(path.stat().st_size / 1e6, "MB to load at once", SHORTEN)
    read = pkgutil.resolve_name(kind.reader)
    raw = read(path, settings) if kind.name == "XDF" else read(path)
    n_channels, rate_hz = len(raw.ch_names), raw.info["sfreq"]
    require_at_most(n_channels, "channels", CHECK_HEADER)
    require_at_most(rate_hz, "samples a second", CHECK_HEADER)
    require_at_most(n_channels * (raw.n_times / rate_hz / 3600), "channel-hours", SHORTEN)
    return raw


def _mark_breaks(raw: mne.io.BaseRaw) -> None:
    """Mark pauses alike for every format, and the constant samples that fill a last record."""
    rate_hz, marks = raw.info["sfreq"], raw.annotations
    is_cut = np.array([bool(_CUT.fullmatch(name)) for name in marks.description], bool)
    is_gap = np.array([name in _GAPS for name in marks.description], bool)
    onsets_s = marks.onset - raw.first_time
    cuts_s = [*onsets_s[is_cut | is_gap], *(onsets_s + marks.duration)[is_gap]]
    marks.delete(np.flatnonzero(is_cut))
    ending = raw.get_data(start=max(0, raw.n_times - round(10 * rate_hz)))
    changes = np.flatnonzero((ending != ending[:, -1:]).any(axis=0))
    n_padding = ending.shape[1] - 1 - changes[-1] if len(changes) else 0
    if n_padding > 2:
        cuts_s.append(start_s := (raw.n_times - n_padding) / rate_hz)
        marks.append(raw.first_time + start_s, n_padding / rate_hz, PADDING)
    _add_cuts(raw, np.array(cuts_s))


def _add_cuts(raw: mne.io.BaseRaw, times_s: np.ndarray) -> None:
    """Mark a break at the first sample after each cut, which may lie halfway between two."""
    samples = np.unique(np.ceil(times_s * raw.info["sfreq"] - 0.25))
    require_at_most(len(times_s), "pauses", "Give the continuous recording, not an epoched one.")
    add_breaks(raw, samples[(samples > 0) & (samples < raw.n_times)] / raw.info["sfreq"])
