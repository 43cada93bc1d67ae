"""Opening a recording as an MNE Raw, whatever amplifier wrote it."""

import os
import re
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import mne
import numpy as np
import pandas as pd

from yoked.core.errors import YokedError, YokedWarning
from yoked.core.tsv import read_tsv
from yoked.eeg import brainvision, edf
from yoked.eeg.channels import channel_names, prepare_channels
from yoked.eeg.details import RecordingDetails, events_file
from yoked.eeg.edf import EdfLayout
from yoked.eeg.events import read_events
from yoked.eeg.formats import FORMATS, recording_files, truncation
from yoked.eeg.limits import require_at_most
from yoked.eeg.result import note
from yoked.eeg.settings import DEFAULTS, RecordingSettings

FilePath = str | os.PathLike[str]

BREAK = "EDGE boundary"
"""The annotation at which a recording was paused or restarted. MNE's filters stop there too."""
PADDING = "BAD_padding"

_VENDORS_BREAKS = re.compile(r"New Segment/.*|boundary")
_SIGNS_OF_TRUNCATION = {
    "outside data range": "it has markers beyond the end of its data",
    "Invalid tag": "it ends in the middle of its data",
    "Split raw file detected but next file": "the file in which it goes on is missing",
}
_CHECK_HEADER = "Check its header."
_SHORTEN = "Export only the part and the channels that are needed."
_NEW_EPOCH, _CMS_IN_RANGE, _BATTERY_LOW = 1 << 0, 1 << 4, 1 << 6


def read_recording(
    path: FilePath | Sequence[FilePath],
    settings: RecordingSettings = DEFAULTS,
    *,
    events_file: FilePath | None = None,
) -> mne.io.BaseRaw:
    """Open a recording, with standard channel names, types and positions.

    The samples stay on disk, except those of XDF, and `settings.scale` is left to the steps that
    read them.

    Parameters
    ----------
    path
        A BrainVision, BDF, EDF, EEGLAB, FIF or XDF file, or the parts of a recording that was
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
    try:
        raw = mne.concatenate_raws(parts, verbose="error")
    except ValueError as error:
        raise YokedError(f"The parts of {paths[0]} cannot be joined: {error}") from error
    raw.info["line_freq"] = settings.mains_hz or raw.info["line_freq"]
    return raw


def segments(raw: mne.io.BaseRaw) -> list[tuple[int, int]]:
    """Return the first and one past the last sample of each unbroken stretch."""
    is_break = [name.lower().startswith("edge") for name in raw.annotations.description]
    breaks = annotation_samples(raw)[np.array(is_break, bool)]
    limits = np.unique(np.clip([0, *breaks, raw.n_times], 0, raw.n_times)).tolist()
    return list(pairwise(limits))


def is_marker(annotation: str) -> bool:
    """Say whether an annotation marks an event, and not a pause or a bad stretch."""
    return not annotation.lower().startswith(("bad", "edge"))


def add_breaks(raw: mne.io.BaseRaw, times_s: np.ndarray) -> None:
    """Mark pauses, at times counted from the first sample stored."""
    raw.annotations.append(raw.first_time + times_s, np.zeros(len(times_s)), [BREAK] * len(times_s))


def pieces(raw: mne.io.BaseRaw, names: list[str], n_samples: int = 8192) -> Iterator[np.ndarray]:
    """Yield some channels bit by bit, which spares a copy of the whole recording."""
    picks = [raw.ch_names.index(name) for name in names]
    for start in range(0, raw.n_times, n_samples):
        yield raw.get_data(picks, start, start + n_samples)


def annotation_samples(raw: mne.io.BaseRaw) -> np.ndarray:
    """Return the sample at which each annotation starts, counted from the first one stored."""
    return np.rint((raw.annotations.onset - raw.first_time) * raw.info["sfreq"]).astype(int)


def _read_part(path: Path, settings: RecordingSettings, events: FilePath | None) -> mne.io.BaseRaw:
    try:
        raw = prepare_channels(
            open_recording(path, settings), settings, RecordingDetails.beside(path)
        )
        if events is not None:
            _replace_triggers(raw, read_events(Path(events), raw))
        elif (stored := events_file(path)).is_file():
            _replace_triggers(raw, read_tsv(stored, text=["code", "label"]))
        return raw
    except YokedError as error:
        if str(path.with_suffix("")) in str(error):
            raise
        raise YokedError(f"{path}: {error}") from error


def _replace_triggers(raw: mne.io.BaseRaw, events: pd.DataFrame) -> None:
    """Put events in place of a recording's markers and trigger lines. Its pauses stay."""
    own = raw.annotations
    own.delete([i for i, name in enumerate(own.description) if is_marker(name)])
    lines = channel_names(raw, "stim")
    raw.set_channel_types(dict.fromkeys(lines, "misc"), on_unit_change="ignore", verbose="error")
    is_inside = np.rint(events["onset_s"] * raw.info["sfreq"]).between(0, raw.n_times - 1)
    if not is_inside.all():
        note(f"{(~is_inside).sum()} of the events file's {len(events)} lie outside the recording.")
    events = events[is_inside]
    is_break = events["label"].str.fullmatch(_VENDORS_BREAKS) | events["code"].eq("boundary")
    add_breaks(raw, events.loc[is_break, "onset_s"].to_numpy())
    events = events[~is_break]
    own.append(
        raw.first_time + events["onset_s"].to_numpy(),
        events["duration_s"].to_numpy(),
        events["label"].tolist(),
        extras=[{"code": code} for code in events["code"]],
    )


def open_recording(path: Path, settings: RecordingSettings) -> mne.io.BaseRaw:
    """Open a file as it is and mark its breaks, refusing one that is damaged or cut short."""
    recording_files(path)
    try:
        with warnings.catch_warnings(record=True) as heard, mne.use_log_level("warning"):
            warnings.simplefilter("always")
            shortfall = truncation(path)
            raw = None if shortfall and not settings.allow_truncated else _open(path, settings)
            if raw is not None:
                _mark_breaks(raw, path)
    except (YokedError, MemoryError, PermissionError):
        raise
    except FileNotFoundError as error:
        raise YokedError(f"{path} needs a file that is not beside it: {error}") from error
    except Exception as error:  # the readers fail in many ways on a file that is not whole
        raise YokedError(
            f"{path} is damaged, truncated or not {FORMATS[path.suffix.lower()]} ({error}). "
            "Copy it again from the recording computer."
        ) from error
    said = " ".join(str(warning.message) for warning in heard)
    signs = [cause for sign, cause in _SIGNS_OF_TRUNCATION.items() if sign in said]
    if shortfall := shortfall or next(iter(signs), None):
        if not settings.allow_truncated:
            raise YokedError(
                f"{path} is truncated: {shortfall}. Copy it again from the recording computer, "
                "or set allow_truncated = true to use what is there."
            )
        note(f"{path.name} is truncated: {shortfall}.")
    assert raw is not None
    for warning in heard:
        if warning.category is YokedWarning:
            note(str(warning.message))
    return raw


def _open(path: Path, settings: RecordingSettings) -> mne.io.BaseRaw:
    suffix = path.suffix.lower()
    if suffix in (".xdf", ".set"):
        require_at_most(path.stat().st_size / 1e6, "MB to load at once", _SHORTEN)
    if suffix == ".xdf":
        from yoked.eeg.xdf import read_xdf

        raw = read_xdf(path, settings, break_name=BREAK)
    elif suffix == ".vhdr":
        n_channels = int(brainvision.header_fields(path)["numberofchannels"])
        require_at_most(n_channels, "channels", _CHECK_HEADER)
        with tempfile.TemporaryDirectory() as scratch:
            raw = mne.io.read_raw(brainvision.write_tidy_copy(path, Path(scratch)))
    elif suffix in edf.SUFFIXES:
        try:
            raw = mne.io.read_raw(path)
        except Exception:  # annotations from older systems are not UTF-8
            raw = mne.io.read_raw(path, encoding="latin1")
    else:  # MNE cannot leave the samples of a file called .SET on disk
        raw = mne.io.read_raw(path, preload=path.suffix == ".SET")
    n_channels, rate_hz = len(raw.ch_names), raw.info["sfreq"]
    require_at_most(n_channels, "channels", _CHECK_HEADER)
    require_at_most(rate_hz, "samples a second", _CHECK_HEADER)
    require_at_most(n_channels * (raw.n_times / rate_hz / 3600), "channel-hours", _SHORTEN)
    # Read in pieces, a channel slower than the rest would get a glitch at every seam.
    if suffix in edf.SUFFIXES and EdfLayout.read(path).has_mixed_rates:
        require_at_most(8e-6 * n_channels * raw.n_times, "MB to load at once", _SHORTEN)
        raw.load_data()
    return raw


def _mark_breaks(raw: mne.io.BaseRaw, path: Path) -> None:
    """Mark pauses alike for every format, and the constant samples that fill a last record."""
    rate_hz, names = raw.info["sfreq"], raw.annotations.description
    is_break = np.array([bool(_VENDORS_BREAKS.fullmatch(name)) for name in names], bool)
    breaks = [*annotation_samples(raw)[is_break]]
    raw.annotations.delete(np.flatnonzero(is_break))
    if path.suffix.lower() in edf.SUFFIXES:
        layout = EdfLayout.read(path)
        if layout.is_discontinuous:
            _refuse_gaps(layout, raw)
        if path.suffix.lower() == ".bdf" and "Status" in layout.labels:
            breaks += _biosemi_pauses(layout)
    ending = raw.get_data(start=max(0, raw.n_times - round(10 * rate_hz)))
    changes = np.flatnonzero((ending != ending[:, -1:]).any(axis=0))
    n_padding = ending.shape[1] - 1 - changes[-1] if len(changes) else 0
    if n_padding > 2:
        breaks.append(start := raw.n_times - n_padding)
        raw.annotations.append(raw.first_time + start / rate_hz, n_padding / rate_hz, PADDING)
    require_at_most(len(breaks), "pauses", "Give the continuous recording, not an epoched one.")
    add_breaks(raw, np.divide(breaks, rate_hz))


def _refuse_gaps(layout: EdfLayout, raw: mne.io.BaseRaw) -> None:
    """Refuse EDF+D with real gaps: MNE closes them up, and would misplace every later marker."""
    label = next(label for label in layout.labels if label.endswith("Annotations"))
    starts = [float(record.split(b"\x14")[0]) for record in layout.records(label)]
    record_s = raw.n_times / raw.info["sfreq"] / len(starts)
    if not np.allclose(np.diff(starts), record_s, atol=1 / raw.info["sfreq"]):
        raise YokedError(
            f"{layout.path} has gaps (EDF+D). Export each unbroken stretch as a file of its own, "
            "and give them all as parts of one recording."
        )


def _biosemi_pauses(layout: EdfLayout) -> list[int]:
    status = layout.status_top_byte()
    if not status.any():  # not written by a BioSemi amplifier
        return []
    if share := np.mean(status & _CMS_IN_RANGE == 0):
        note(
            f"In {layout.path.name}, CMS was out of range for {share:.0%} of the time: the CMS or "
            "DRL electrode had poor contact, and the signal is unreliable there."
        )
    if (status & _BATTERY_LOW).any():
        note(f"In {layout.path.name}, the amplifier's battery was low. Check the signal's end.")
    return (np.flatnonzero(np.diff((status & _NEW_EPOCH).view(np.int8)) == 1) + 1).tolist()
