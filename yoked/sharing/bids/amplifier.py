"""What is known of how a recording was made. Whatever is not known is given as n/a."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import mne
import numpy as np
import pandas as pd

from yoked.eeg.io import brainvision
from yoked.eeg.io.bids import CHANNEL_TYPES, stated_fields
from yoked.eeg.io.channels import TYPE_PATTERNS, channel_names, is_standard, require_channels
from yoked.eeg.recording_settings import RecordingSettings
from yoked.support.sidecars import MISSING

# A file's format says nothing of its amplifier, and a sidecar's text may name a person. So only
# these words of a sidecar are passed on, with the names of electrodes.
_MAKERS = (
    *("ANT Neuro", "BioSemi", "Bittium", "Brain Products", "Cognionics", "Compumedics", "EGI"),
    *("Emotiv", "g.tec", "mBrainTrain", "Natus", "Neuroelectrics", "Neuroscan", "Nihon Kohden"),
    *("OpenBCI", "TMSi"),
)
_REFERENCE_WORDS = {"average", "common", "linked", "left", "right", "and", "cms", "drl", "nose"}
_REFERENCE_WORDS |= {"mastoid", "mastoids", "ear", "ears", "earlobe", "earlobes", "vertex"}
_ROUNDING = 1e-4  # of the signal's size


def is_voltage(raw: mne.io.BaseRaw) -> np.ndarray:
    """Mark the channels whose samples are in volts."""
    return np.array([each["unit"] == mne.io.constants.FIFF.FIFF_UNIT_V for each in raw.info["chs"]])


def channels_table(raw: mne.io.BaseRaw, settings: RecordingSettings) -> pd.DataFrame:
    """Return ``_channels.tsv``. A channel that nobody has judged has no status."""
    types = [CHANNEL_TYPES.get(kind, "MISC") for kind in raw.get_channel_types()]
    table = pd.DataFrame({"name": raw.ch_names, "type": types})
    table["units"] = np.where(is_voltage(raw), "µV", MISSING)
    for name, hz in _pass_band(raw.info).items():
        table[name] = np.where(table["type"] == "EEG", hz, np.nan)
    bad = [*raw.info["bads"], *require_channels(raw, settings.bad_channels, "bad_channels")]
    good = require_channels(raw, settings.good_channels, "good_channels")
    table["status"] = table["name"].map(dict.fromkeys(bad, "bad") | dict.fromkeys(good, "good"))
    # Triggers go out as markers. A line that an events file overruled would give wrong ones again.
    is_line = table["name"].str.fullmatch(TYPE_PATTERNS["stim"], case=False)
    return table[(table["type"] != "TRIG") & ~is_line]


def recording_fields(raw: mne.io.BaseRaw, part: Path, channels: pd.DataFrame) -> dict[str, Any]:
    """Return the fields of ``_eeg.json`` that all runs of a recording share."""
    stated, counts = stated_fields(part), Counter(channels["type"])
    band = {name: hz for name, hz in _pass_band(raw.info).items() if not np.isnan(hz)}
    about = "In Hz, as the recording states it. The amplifier may have applied it."
    return {
        "Manufacturer": _maker(str(stated.get("Manufacturer"))),
        "SamplingFrequency": raw.info["sfreq"],
        "PowerLineFrequency": raw.info["line_freq"] or MISSING,
        "SoftwareFilters": {"PassBand": band | {"Description": about}} if band else MISSING,
        "EEGReference": _reference(raw, part, stated),
        "RecordingType": "continuous",
        **{f"{kind}ChannelCount": counts[kind] for kind in ("EEG", "EOG", "ECG", "EMG", "MISC")},
        "TriggerChannelCount": 0,
    }


def _pass_band(info: mne.Info) -> dict[str, float]:
    """Return the filters' edges. MNE gives the widest band where a file states none."""
    low_hz, high_hz = info["highpass"], info["lowpass"]
    return {
        "low_cutoff": float(f"{low_hz:g}") if low_hz > 0 else np.nan,
        "high_cutoff": float(f"{high_hz:g}") if high_hz < 0.999 * info["sfreq"] / 2 else np.nan,
    }


def _maker(stated: str) -> str:
    def spelled(text: str) -> str:
        return re.sub(r"\W", "", text).lower()

    return next((name for name in _MAKERS if spelled(stated).startswith(spelled(name))), MISSING)


def _reference(raw: mne.io.BaseRaw, part: Path, stated: dict[str, Any]) -> str:
    """Trust the samples first, since a header often outlives a change of reference."""
    eeg = channel_names(raw, "eeg")
    for names in (eeg, [name for name in eeg if name not in raw.info["bads"]]):
        if len(names) > 2:
            data = raw.get_data(
                [raw.ch_names.index(n) for n in names], 0, 10 * int(raw.info["sfreq"])
            )
            data -= data[:, :1]
            if data.mean(axis=0).std() < _ROUNDING * np.median(data.std(axis=1)):
                return "average"
    text = str(stated.get("EEGReference", MISSING))
    if text == MISSING and part.suffix.lower() == ".vhdr":
        text = _reference_in_header(part)
    words = re.findall(r"[^\s,/+()]+", text)
    is_known = [w.lower() in _REFERENCE_WORDS or w in raw.ch_names or is_standard(w) for w in words]
    return text if words and all(is_known) else MISSING


def _reference_in_header(header: Path) -> str:
    fields = brainvision.header_fields(header)
    entries = [text.split(",") for name, text in fields.items() if re.fullmatch(r"ch\d+", name)]
    named = {entry[1].strip() for entry in entries if len(entry) > 1 and is_standard(entry[0])}
    return named.pop() if len(named) == 1 else MISSING
