"""MNE's readers, each with what its defaults leave out or get wrong put right.

Every reader gives volts, marks a cut in the signal with the annotation `BREAK`, and refuses data
that was cut into epochs.
"""

import io
import locale
import mmap
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from urllib.parse import unquote

import mne
import numpy as np
from mne.io import BaseRaw

from yoked.eeg.io import brainvision
from yoked.eeg.io.annotations import BREAK, add_breaks
from yoked.eeg.io.channels import TYPE_PATTERNS, channel_names, is_standard, set_type
from yoked.eeg.io.edf import EdfLayout
from yoked.eeg.io.formats import recording_files
from yoked.eeg.io.limits import require_at_most
from yoked.eeg.result import note
from yoked.support.errors import YokedError
from yoked.support.files import read_text

CHECK_HEADER = "Check its header."
SHORTEN = "Export only the part and the channels that are needed."
_EPOCHED = "It is epoched: it holds separate trials or averages. Give the continuous recording."
_VOLTS = {"v": 1.0, "mv": 1e-3, "nv": 1e-9} | dict.fromkeys(
    ("uv", "µv", "âµv", "î¼v", "\x83êv", "muv", "microv", "uvolt", "microvol"), 1e-6
)
_SCALED_BY_MNE = ("uV", "µV", "\x83ÊV", "mV", "V")
_OTHER_UNITS = re.compile(r"%|bpm|g|mg|m/s.*|deg.*|°.*|[mu]?s|k?ohms?|mmhg|hz|bool.*|a\.u\.")
_NEW_EPOCH, _CMS_IN_RANGE, _BATTERY_LOW = 1 << 0, 1 << 4, 1 << 6
_GDF_NEW_SEGMENT = str(0x7FFE)
_EGI_DIGITAL_INPUT = re.compile(r"DIN(\d)|DI(\d\d)|D(\d\d\d)")


def read_brainvision(path: Path) -> BaseRaw:
    """Open BrainVision's files, however their text was saved."""
    fields = brainvision.header_fields(path)
    require_at_most(int(fields["numberofchannels"]), "channels", CHECK_HEADER)
    is_segmented = fields.get("segmentationtype", "NOTSEGMENTED").upper() != "NOTSEGMENTED"
    if is_segmented or fields.get("averaged", "").upper() == "YES":
        raise YokedError(_EPOCHED)
    # MNE would pass over these, and take the bytes for plain samples.
    usual = {"DataType": "TIMEDOMAIN", "UseBigEndianOrder": "NO"}
    for name, value in (usual | {"DataOffset": "0", "TrailerSize": "0"}).items():
        if (given := fields.get(name.lower()) or value).upper() != value:
            raise YokedError(f"{name}={given} cannot be read. Export it again with {name}={value}.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        return mne.io.read_raw_brainvision(brainvision.write_tidy_copy(path, Path(scratch)))


def read_edf(path: Path) -> BaseRaw:
    """Open EDF or BDF, with each channel's unit and with BioSemi's pauses."""
    layout, is_bdf = EdfLayout.read(path), path.suffix.lower() == ".bdf"
    lines = [name for name in layout.labels if re.fullmatch(TYPE_PATTERNS["stim"], name, re.I)]
    if is_bdf:  # MNE then takes the stored bits as they are, which is right for these alone
        lines = [name for name in lines if name.lower() in ("status", "trigger")]
    else:
        # MNE rounds a trigger line down, so that 20.999 is 20, but a slow one must not be smoothed.
        lines = [name for name in lines if layout.is_slow(name)]
    read = mne.io.read_raw_bdf if is_bdf else mne.io.read_raw_edf
    layout.refuse_gaps()
    try:
        raw = read(path, stim_channel=lines or None)
    except Exception:  # annotations from older systems are not UTF-8
        raw = read(path, stim_channel=lines or None, encoding="latin1")
    units = dict(zip(raw.ch_names, layout.signal_units, strict=True))
    units = {name: units[name] for name in channel_names(raw, "eeg")}
    set_type(raw, [name for name in units if _OTHER_UNITS.fullmatch(units[name].lower())], "misc")
    # Read in chunks, a channel slower than the rest would get a glitch at every seam.
    if layout.has_mixed_rates:
        _load(raw)
    for unit in set(units.values()) - set(_SCALED_BY_MNE):
        _scale(raw, [name for name in units if units[name] == unit], _VOLTS.get(unit.lower(), 1))
    if is_bdf and "Status" in layout.labels:
        add_breaks(raw, np.divide(_biosemi_pauses(layout), raw.info["sfreq"]))
    return raw


def read_gdf(path: Path) -> BaseRaw:
    """Open GDF, whose event 0x7FFE starts a new segment."""
    raw = mne.io.read_raw_gdf(path)
    header, rate_hz = raw._raw_extras[0], raw.info["sfreq"]
    event_rate_hz = header.get("event_sfreq")
    if event_rate_hz is None:  # MNE does not keep that of version 1
        with path.open("rb") as file:
            file.seek(header["data_offset"] + header["n_records"] * header["bytes_tot"] + 1)
            event_rate_hz = int.from_bytes(file.read(3), "little")
    if len(raw.annotations) and event_rate_hz and abs(event_rate_hz - rate_hz) >= 1:
        raise YokedError(
            f"Its events are counted at {event_rate_hz:g} Hz and its samples at "
            f"{rate_hz:g} Hz, which MNE does not allow for. Convert it to EDF+ with BioSig."
        )
    if len(set(header["n_samps"])) > 1:
        _load(raw)
    return _rename_to_break(raw, _GDF_NEW_SEGMENT)


def read_eeglab(path: Path) -> BaseRaw:
    """Open a continuous EEGLAB data set."""
    with warnings.catch_warnings():
        # A boundary may lie half a sample before the data, which is no sign of truncation.
        warnings.filterwarnings("ignore", "Omitted .* outside data range")
        try:  # MNE cannot leave the samples of a file called .SET on disk
            raw = mne.io.read_raw_eeglab(path, preload=path.suffix == ".SET")
        except TypeError as error:
            if "read_epochs_eeglab" in str(error):
                raise YokedError(_EPOCHED) from error
            raise
    samples = Path(raw.filenames[0])
    if samples.suffix == ".fdt" and samples.stat().st_size > 4 * len(raw.ch_names) * raw.n_times:
        raise YokedError(
            f"{samples.name} is longer than {path.name} says, so it is damaged or belongs to "
            "another data set. Copy both again."
        )
    return raw


def read_fif(path: Path) -> BaseRaw:
    """Open raw FIF data. Active shielding matters to MEG alone."""
    try:
        return mne.io.read_raw_fif(path, allow_maxshield="yes")
    except ValueError as error:
        if "No raw data" in str(error) and _is_epoched_fif(path):
            raise YokedError(_EPOCHED) from error
        raise


def read_ant(path: Path) -> BaseRaw:
    """Open ANT Neuro's CNT. MNE cannot join parts that are left on disk."""
    # On a file without this part, antio crashes the whole process.
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content.rfind(b"[StartDate]") < 0:
            raise YokedError(
                "It is truncated, or lacks the description of the recording that antio needs. Copy "
                "it again, or export it as BrainVision."
            )
    with utf8_paths():
        raw = _load(mne.io.read_raw_ant(path, impedance_annotation="BAD_impedance"))
    return _rename_to_break(raw, "Amplifier disconnected", "Amplifier reconnected")


@contextmanager
def utf8_paths() -> Iterator[None]:
    """Let a C library open paths with accents. Windows would read them in its own code page."""
    before = locale.setlocale(locale.LC_CTYPE)
    if sys.platform == "win32":
        locale.setlocale(locale.LC_CTYPE, ".UTF-8")
    try:
        yield
    finally:
        locale.setlocale(locale.LC_CTYPE, before)


def read_neuroscan(path: Path) -> BaseRaw:
    """Open Neuroscan's CNT, where an event with no code is a pause or a DC correction."""
    try:
        raw = mne.io.read_raw_cnt(path)
    except RuntimeError as error:
        if re.search("bytes per sample|larger than 2Gb", str(error)):
            raise YokedError(
                "Its header does not tell whether samples have 16 or 32 bits. If the file is "
                "whole, open it with mne.io.read_raw_cnt, giving data_format, and save it as FIF."
            ) from error
        raise
    # MNE puts every event one sample before its place in the data, which a cut cannot bear.
    raw.annotations.onset[raw.annotations.description == "0"] += 1 / raw.info["sfreq"]
    # Its positions are only those of the traces on the screen.
    return _rename_to_break(raw, "0").set_montage(None)


def read_egi(path: Path) -> BaseRaw:
    """Open EGI's simple binary format, where an event is a track that stays high for a while."""
    with path.open("rb") as file:
        header = file.read(30)
    if header[3] % 2:
        raise YokedError(_EPOCHED)
    raw = mne.io.read_raw_egi(path)
    marks = raw.annotations
    events = list(zip(np.rint(marks.onset * raw.info["sfreq"]), marks.description, strict=True))
    known = set(events)
    marks.delete([i for i, (sample, name) in enumerate(events) if (sample - 1, name) in known])
    # With bits and a range, MNE converts to microvolts and leaves it there.
    if any(header[26:28]) and any(header[28:30]):
        _scale(raw, channel_names(raw, "eeg"), 1e-6)
    return _rename_to_break(_with_egi_codes(raw), "epoc")


def read_mff(path: Path) -> BaseRaw:
    """Open EGI's MFF folder, with a cut wherever the recording was started again."""
    import mffpy

    folder = mffpy.Reader(str(path))
    if folder.mff_flavor != "continuous":
        raise YokedError(_EPOCHED)
    # For every chunk that is read, MNE opens the folder again and mffpy prints a remark.
    with redirect_stdout(io.StringIO()):
        raw = _load(_with_egi_codes(mne.io.read_raw_egi(path)))
        add_breaks(raw, np.array([epoch.t0 for epoch in folder.epochs][1:]))
    return raw


def read_curry(path: Path) -> BaseRaw:
    """Open a continuous Curry recording."""
    header = read_text(recording_files(path)[1], max_mb=brainvision.MAX_HEADER_MB)
    fields = dict(re.findall(r"(\w+)[ \t]*=[ \t]*(\S+)", header))
    if int(fields.get("NumTrials", 1)) > 1:
        raise YokedError(_EPOCHED)
    if fields.get("DataSampOrder") == "CHAN":
        raise YokedError("It is stored channel by channel. Save it from Curry as Raw Float.")
    raw = mne.io.read_raw_curry(path)
    if not isinstance(raw, BaseRaw):
        raise YokedError(_EPOCHED)
    return _with_standard_positions(raw)


def read_bci2000(path: Path) -> BaseRaw:
    """Open a BCI2000 file, with the names, offsets and gains that MNE leaves in its header."""
    raw = mne.io.read_raw_bci2k(path, preload=True)
    with path.open("rb") as file:
        header = file.read(brainvision.MAX_HEADER_MB * 10**6).decode("latin-1")
    eeg = channel_names(raw, "eeg")

    def listed(name: str) -> list[str]:
        found = re.search(rf"\s{name}=[ \t]*(\d+)(.*)", header)
        return found[2].split()[: int(found[1])] if found else []

    gains = [re.fullmatch(r"(.*\d\.?)([a-zA-Z]*)", text) for text in listed("SourceChGain")]
    volts = [float(gain[1]) * _VOLTS[gain[2].lower() or "uv"] for gain in gains if gain]
    offsets = [float(text) for text in listed("SourceChOffset")] or [0.0] * len(eeg)
    if min(len(volts), len(offsets)) < len(eeg):
        raise YokedError("Its header lacks a SourceChGain or SourceChOffset for some channels.")
    for row in range(len(eeg)):
        raw[row] = (raw.get_data([row]) - offsets[row]) * volts[row]
    return raw.rename_channels(dict(zip(eeg, map(unquote, listed("ChannelNames")), strict=False)))


def read_nihon_kohden(path: Path) -> BaseRaw:
    """Open a Nihon Kohden recording, in which MNE takes any name with a Z for no electrode."""
    raw = mne.io.read_raw_nihon(path)
    set_type(raw, [name for name in channel_names(raw, "misc") if is_standard(name)], "eeg")
    set_type(raw, channel_names(raw, "stim"), "misc")  # analogue marks, which hold no codes
    if not path.with_suffix(".21E").exists():
        note(f"{path.name} has no .21E file beside it, so its channels have their default names.")
    if not path.with_suffix(".LOG").exists():
        note(f"{path.name} has no .LOG file beside it, so it has no events.")
    # MNE misreads a chunk that spans two blocks.
    return _load(raw) if BREAK in _labels(raw) else raw


def read_persyst(path: Path) -> BaseRaw:
    """Open a Persyst layout and its samples, unless the layout shows gaps."""
    raw, text = mne.io.read_raw_persyst(path), read_text(path, max_mb=brainvision.MAX_MARKERS_MB)
    if re.search(r"(?im)^HeaderLength=\s*0*[1-9]", text):
        raise YokedError("Its samples follow a header, which MNE would misread. Export it as EDF.")
    section = re.search(r"(?i)\[SampleTimes\]([^\[]*)", text)
    stamps = np.array(re.findall(r"(\d+)=([\d.]+)", section[1]) if section else [], float)
    if len(stamps) and np.ptp(stamps[:, 1] - stamps[:, 0] / raw.info["sfreq"]) > 1:
        raise YokedError(
            "It has gaps. Export each unbroken stretch as a file of its own, and give them all as "
            "parts of one recording."
        )
    return raw


def read_nicolet(path: Path) -> BaseRaw:
    """Open a Nicolet recording as scalp EEG."""
    return mne.io.read_raw_nicolet(path, "eeg")


def read_eximia(path: Path) -> BaseRaw:
    """Open an eXimia recording, which MNE leaves in microvolts. Its inputs hold no codes."""
    raw = mne.io.read_raw_eximia(path)
    _scale(raw, channel_names(raw, "eeg", "eog"), 1e-6)
    return raw.drop_channels(channel_names(raw, "stim"))


def read_nedf(path: Path) -> BaseRaw:
    """Open a Neuroelectrics recording. MNE fails on a chunk that starts inside a record."""
    return _load(mne.io.read_raw_nedf(path))


def read_fieldtrip(path: Path) -> BaseRaw:
    """Open a FieldTrip structure of one trial. Its unit is unstated, so `scale` may be needed."""
    from scipy.io import whosmat

    try:
        name = whosmat(path)[0][0]
    except NotImplementedError:  # MATLAB's version 7.3
        name = "data"
    try:
        raw = mne.io.read_raw_fieldtrip(path, None, name)
    except RuntimeError as error:
        if re.search("does not seem to be raw|non-uniform|different length", str(error)):
            raise YokedError(_EPOCHED) from error
        raise
    set_type(raw, [name for name in channel_names(raw, "misc") if is_standard(name)], "eeg")
    # Without a description of the electrodes, MNE also leaves them no valid place.
    info = mne.create_info(raw.ch_names, raw.info["sfreq"], raw.get_channel_types())
    return mne.io.RawArray(raw.get_data(), info)


def _is_epoched_fif(path: Path) -> bool:
    with suppress(Exception):  # a file that is cut short fails here too
        return bool(mne.read_epochs(path, preload=False).ch_names)
    with suppress(Exception):
        return bool(mne.read_evokeds(path))
    return False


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


def _with_egi_codes(raw: BaseRaw) -> BaseRaw:
    """Read DIN1, DI21 and D128 as numbers, and drop the tracks that repeat the annotations."""
    for name, extra in zip(raw.annotations.description, raw.annotations.extras, strict=True):
        if found := _EGI_DIGITAL_INPUT.fullmatch(name):
            extra["code"] = "".join(found.groups(""))
    return raw.drop_channels(channel_names(raw, "stim"))


def _with_standard_positions(raw: BaseRaw) -> BaseRaw:
    """Forget positions whose axes are uncertain, where the channels' names give them anyway."""
    eeg = channel_names(raw, "eeg")
    if sum(map(is_standard, eeg)) > len(eeg) / 2:
        raw.set_montage(None)
    return raw


def _labels(raw: BaseRaw) -> set[str]:
    return set(raw.annotations.description)


def _rename_to_break(raw: BaseRaw, *names: str) -> BaseRaw:
    raw.annotations.rename(dict.fromkeys(_labels(raw) & set(names), BREAK))
    return raw


def _load(raw: BaseRaw) -> BaseRaw:
    require_at_most(8e-6 * len(raw.ch_names) * raw.n_times, "MB to load at once", SHORTEN)
    return raw.load_data()


def _scale(raw: BaseRaw, names: Sequence[str], factor: float) -> None:
    if factor != 1:
        _load(raw).apply_function(lambda values: values * factor, picks=list(names))
