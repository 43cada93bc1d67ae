"""Channels' names, types and positions, and the regions made of them."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

import mne
import numpy as np

from yoked.eeg.recording_settings import RecordingSettings
from yoked.eeg.result import note
from yoked.eeg.settings import DEFAULTS
from yoked.support.errors import YokedError
from yoked.support.names import unknown_name

STANDARD_MONTAGE = "colin27_1005"
_NUMBERED_MONTAGES = ("biosemi128", "biosemi160", "biosemi256")
_BIOSEMI_64 = [f"{bank}{number}" for bank in "AB" for number in range(1, 33)]
_OLD_NAMES = {"t3": "T7", "t4": "T8", "t5": "P7", "t6": "P8"}
_DECORATION = re.compile(r"^EEG[ ._-]+|^\d+-|[.\s]+$|-(REF|LE|AVG?|[AM][12])$", re.IGNORECASE)
_WITH_REFERENCE = re.compile(r"((?:EEG[ ._-]+)?\w+) ?[-:] ?([\w+/]+)", re.IGNORECASE)
_NUMBERED_ELECTRODE = re.compile(
    r"(?=.*\d)[A-Z\d]{1,5}|(EEG|E|Ch|Chan|Channel|Electrode)[ ._-]*\d+|EEG[ ._-].*", re.IGNORECASE
)
_FEWEST_FOR_A_CAP = 4
PHOTODIODE, MICROPHONE = "photodiode", "microphone"
_SENSOR_PATTERNS = {
    PHOTODIODE: r".*(PHOTO|DIODE).*|LIGHT.*|(PD|LUX)[ _-]?\d?",
    MICROPHONE: r"MIC[ _-]?\d?|(MI[CK]RO(PH|F)ON|AUDIO|SOUND).*",
}
TYPE_PATTERNS = {
    "eog": r".*EOG.*|HL|HR|V[AB]|[LIS]O[12]|[LR]OC",
    "ecg": r".*E[CK]G.*",
    "emg": r".*EMG.*",
    "stim": r"STATUS|TRIG(GER)?S?\d?|STIM?( ?\d+)?|MARKERS?",
    "misc": r"EXG?\d|AUX.*|.* AUX|ERG.*|GSR\d?|RESP|PLET|TEMP|ACC.*|GYRO.*",
}
_SMALL_CAP_ALPHA = ("P3", "Pz", "P4")


def prepare_channels(raw: mne.io.BaseRaw, settings: RecordingSettings = DEFAULTS) -> mne.io.BaseRaw:
    """Give a recording standard names, explicit types and a montage, in place.

    Positions that the file holds are kept. Where a montage fits, a channel that it lacks is not
    taken for EEG.
    """
    name_channels(raw, settings)
    set_type(raw, require_channels(raw, settings.eog_channels, "eog_channels"), "eog")
    if settings.onset_channel.lower() not in ("auto", "none"):
        set_type(raw, require_channels(raw, [settings.onset_channel], "onset_channel"), "misc")
    eeg = channel_names(raw, "eeg")
    if not eeg:
        raise YokedError(f"None of its channels is EEG: {', '.join(raw.ch_names[:12])}.")
    if settings.montage or not has_positions(raw.info):
        _attach_montage(raw, eeg, settings.montage)
    return raw


def name_channels(raw: mne.io.BaseRaw, settings: RecordingSettings) -> None:
    """Give channels their standard names, and the types that those imply."""
    require_channels(raw, settings.rename, "rename")
    names = [settings.rename.get(name, name) for name in raw.ch_names]
    if set(_BIOSEMI_64) <= set(names) and "C1" not in names and settings.montage is None:
        cap = dict(zip(_BIOSEMI_64, _montage("biosemi64").ch_names, strict=True))
        names = [cap.get(name, name) for name in names]
        message = "Channels A1 to B32 were named as on BioSemi's standard 64-channel cap."
        note(f"{message} Set rename if yours differs.")
    if repeated := [name for name, n in Counter(names).items() if n > 1]:
        raise YokedError(f"rename leaves two channels called {repeated[0]}.")
    standard = [standard_name(name) for name in _without_shared_reference(names)]
    n_uses = Counter(standard)
    names = [new if n_uses[new] == 1 else old for old, new in zip(names, standard, strict=True)]
    raw.rename_channels(dict(zip(raw.ch_names, names, strict=True)), verbose="error")

    kinds = {
        name: kind
        for kind, pattern in reversed(TYPE_PATTERNS.items())
        for name in channel_names(raw, "eeg", "misc")
        if re.fullmatch(pattern, name, re.IGNORECASE)
    }
    sensors = [name for sensor in _SENSOR_PATTERNS for name in sensor_channels(raw, sensor)]
    # A sensor that is the only trigger line is how its lab marks events.
    lines = set(channel_names(raw, "stim"))
    kinds |= {name: "misc" for name in sensors if name not in lines or lines - set(sensors)}
    raw.set_channel_types(kinds, on_unit_change="ignore", verbose="error")


def sensor_channels(raw: mne.io.BaseRaw, sensor: str) -> list[str]:
    """Return the channels whose names say that they are a photodiode, or a microphone."""
    pattern = re.compile(rf"(EEG[ ._-]+)?({_SENSOR_PATTERNS[sensor]})", re.IGNORECASE)
    return list(filter(pattern.fullmatch, raw.ch_names))


def standard_name(name: str) -> str:
    """Spell a channel as the 10-05 system does, if it belongs to it.

    >>> [standard_name(name) for name in ("Fcz.", "EEG FP1-REF", "T3", "EXG1")]
    ['FCz', 'Fp1', 'T7', 'EXG1']
    """
    return _spellings().get(_DECORATION.sub("", name).lower(), name)


def is_standard(name: str) -> bool:
    """Say whether a name, however it is spelt, is a place in the 10-05 system."""
    return standard_name(name).lower() in _spellings()


def channel_names(data: mne.io.BaseRaw | mne.BaseEpochs, *kinds: str) -> list[str]:
    """Return the channels of some types, bad ones included."""
    typed = zip(data.ch_names, data.get_channel_types(), strict=True)
    return [name for name, kind in typed if kind in kinds]


def set_type(raw: mne.io.BaseRaw, names: Sequence[str], kind: str) -> None:
    """Change the type of some channels, in place."""
    raw.set_channel_types(dict.fromkeys(names, kind), on_unit_change="ignore", verbose="error")


def require_channels(raw: mne.io.BaseRaw, names: Sequence[str] | dict, setting: str) -> list[str]:
    """Return the channels that a setting names, as the recording spells them."""
    found = [_as_spelt_in(raw.ch_names, name) for name in names]
    for name in found:
        if name not in raw.ch_names:
            raise unknown_name(f"channel in {setting}", name, raw.ch_names)
    return found


def region(present: Sequence[str], wanted: Sequence[str]) -> tuple[list[str], list[str]]:
    """Split a region's channels into those that a recording has and those that it lacks.

    >>> region(["P3", "Pz", "P4"], DEFAULTS.alpha_channels)
    (['P3', 'Pz', 'P4'], [])
    """
    if tuple(wanted) == DEFAULTS.alpha_channels and not {"P1", "P2"} & set(present):
        wanted = _SMALL_CAP_ALPHA if {"P3", "P4"} & set(present) else wanted
    wanted = [_as_spelt_in(present, name) for name in wanted]
    return [name for name in wanted if name in present], [n for n in wanted if n not in present]


def has_positions(info: mne.Info) -> bool:
    """Say whether every EEG channel has a place on the head."""
    positions = _eeg_positions(info)
    return bool(np.isfinite(positions).all() and np.any(positions, axis=1).all())


def flat_positions(info: mne.Info) -> np.ndarray:
    """Return (channels, 2) as seen from above, nose up, with the ears' level at radius 1."""
    if not has_positions(info):
        return np.full((len(info["chs"]), 2), np.nan)
    x, y, z = (np.array([channel["loc"][:3] for channel in info["chs"]]) - head_centre(info)).T
    radius = np.arctan2(np.hypot(x, y), z) / (np.pi / 2)
    azimuth = np.arctan2(y, x)
    return radius[:, None] * np.column_stack([np.cos(azimuth), np.sin(azimuth)])


def head_centre(info: mne.Info) -> np.ndarray:
    """Return the centre of the sphere through the electrodes; a usual one if they are few."""
    positions = _eeg_positions(info)
    if len(positions) < 16:
        return np.array([0.0, 0.015, 0.045])
    design = np.column_stack([2 * positions, np.ones(len(positions))])
    return np.linalg.lstsq(design, (positions**2).sum(axis=1))[0][:3]


def _eeg_positions(info: mne.Info) -> np.ndarray:
    return np.array([info["chs"][i]["loc"][:3] for i in mne.pick_types(info, eeg=True, exclude=())])


def _as_spelt_in(present: Sequence[str], name: str) -> str:
    """Find a channel by the name that its file gave it, too."""
    pair = _WITH_REFERENCE.fullmatch(name)
    spellings = [name, standard_name(name), standard_name(pair[1] if pair else name)]
    return next((each for each in spellings if each in present), standard_name(name))


def _without_shared_reference(names: list[str]) -> list[str]:
    """Turn Pz-CPz into Pz if most channels end so. In a bipolar montage, the endings differ."""
    found = [_WITH_REFERENCE.fullmatch(name) for name in names]
    pairs = {pair[0]: (pair[1], pair[2].lower()) for pair in found if pair and is_standard(pair[1])}
    n_uses = Counter(ending for _, ending in pairs.values())
    enough = max(1, 0.75 * len(pairs))
    sites = {name: site for name, (site, ending) in pairs.items() if n_uses[ending] > enough}
    return [sites.get(name, name) for name in names]


@cache
def _montage(name: str) -> mne.channels.DigMontage:
    if name not in (known := mne.channels.get_builtin_montages()):
        raise unknown_name("montage", name, known)
    return mne.channels.make_standard_montage(name)


@cache
def _spellings() -> dict[str, str]:
    return {name.lower(): name for name in _montage(STANDARD_MONTAGE).ch_names} | _OLD_NAMES


def _attach_montage(raw: mne.io.BaseRaw, eeg: list[str], chosen: str | None) -> None:
    # Headsets add channels such as COUNTER or CQ_O1, which may outnumber the electrodes.
    electrodes = [name for name in eeg if is_standard(name) or _NUMBERED_ELECTRODE.fullmatch(name)]
    if len(electrodes) < _FEWEST_FOR_A_CAP:
        electrodes = eeg
    for name in [chosen] if chosen else [STANDARD_MONTAGE, *_NUMBERED_MONTAGES]:
        placed = set(_montage(name).ch_names)
        n_unplaced = len(set(electrodes) - placed)
        if name in _NUMBERED_MONTAGES and not chosen:
            # Numbered caps share names across sizes, so only a full match can be trusted.
            fits = placed <= set(eeg) and n_unplaced <= 16
        else:
            fits = n_unplaced < len(placed & set(eeg))
        if fits:
            _keep_as_eeg(raw, placed, "are not in the montage")
            raw.set_montage(_montage(name), on_missing="ignore", verbose="error")
            return
    if chosen:
        lacking = next(name for name in eeg if name not in placed)
        raise YokedError(f"The montage '{chosen}' lacks most channels, such as {lacking}.")
    _keep_as_eeg(raw, {*electrodes, *filter(_is_derivation, eeg)}, "name no electrode")


def _is_derivation(name: str) -> bool:
    """Say whether a channel is one electrode less another, such as Fp1-F7 or E12-Cz."""
    pair = _WITH_REFERENCE.fullmatch(name)
    return bool(pair and (is_standard(pair[1]) or _NUMBERED_ELECTRODE.fullmatch(pair[1])))


def _keep_as_eeg(raw: mne.io.BaseRaw, kept: set[str], reason: str) -> None:
    if others := [name for name in channel_names(raw, "eeg") if name not in kept]:
        message = f"These channels {reason}, so are not EEG: {', '.join(others)}."
        note(f"{message} Set rename to place them.")
        set_type(raw, others, "misc")
