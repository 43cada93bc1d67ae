"""What a BIDS data set says of a recording, beside what its own file says. Nothing loads MNE."""

import io
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from yoked.eeg.result import note
from yoked.support.errors import YokedError
from yoked.support.files import read_text, write_text
from yoked.support.names import listed
from yoked.support.sidecars import MISSING, described, sidecars_of

if TYPE_CHECKING:
    import mne

CHANNEL_TYPES = {
    "eeg": "EEG",
    "eog": "EOG",
    "ecg": "ECG",
    "emg": "EMG",
    "resp": "RESP",
    "gsr": "GSR",
    "temperature": "TEMP",
    "stim": "TRIG",
}
"""MNE's types and those of BIDS. Any other is miscellaneous in both."""

_KINDS = {theirs: ours for ours, theirs in CHANNEL_TYPES.items()} | {"HEOG": "eog", "VEOG": "eog"}
_CHANNEL_COLUMNS = ["type", "status", "low_cutoff", "high_cutoff"]
_MAX_MB = 100


def stated_fields(recording: Path) -> dict[str, Any]:
    """Return the fields of a recording's ``_eeg.json``, if it has one."""
    return described(recording) if _is_named_by_bids(recording) else {}


def bids_events(recording: Path, *, has_markers: bool = True) -> Path | None:
    """Return a recording's ``_events.tsv``, if that should take the place of its markers.

    It should if it gives codes under `value`, or if the recording has no markers of its own.
    """
    if path := _table_of(recording, "events.tsv"):
        events = _read_table(path, "onset")
        names = ["value"] if has_markers else ["value", "trial_type"]
        if events.filter(names).notna().any(axis=None):
            return path
    return None


def copy_sidecars(recording: Path, folder: Path) -> None:
    """Put beside a recording's copy all that its data set says of it, inherited or not."""
    if fields := stated_fields(recording):
        write_text(folder / f"{recording.stem}.json", json.dumps(fields, indent=2) + "\n")
    if channels := _table_of(recording, "channels.tsv"):
        name = recording.stem.removesuffix("eeg") + "channels.tsv"
        write_text(folder / name, read_text(channels, max_mb=_MAX_MB))


def apply_sidecars(raw: "mne.io.BaseRaw", recording: Path) -> "mne.io.BaseRaw":
    """Set the mains frequency, channel types, bad channels and pass band, in place."""
    fields = stated_fields(recording)
    if mains_hz := _positive(fields.get("PowerLineFrequency")):
        raw.info["line_freq"] = mains_hz
    rate_hz = raw.info["sfreq"]
    stated_hz = _positive(fields.get("SamplingFrequency")) or rate_hz
    if not math.isclose(stated_hz, rate_hz, rel_tol=1e-3):
        raise YokedError(
            f"{recording} has {rate_hz:g} samples a second, but its _eeg.json gives "
            f"SamplingFrequency as {stated_hz:g}. Correct the one that is wrong."
        )
    if path := _table_of(recording, "channels.tsv"):
        channels = _channels(path, raw.ch_names)
        _set_types(raw, channels["type"].dropna().str.upper())
        bad = channels.index[channels["status"].str.lower() == "bad"]
        raw.info["bads"] = list(dict.fromkeys([*raw.info["bads"], *bad]))
        _narrow_pass_band(raw.info, channels[channels["type"].str.upper() == "EEG"])
    return raw


def _is_named_by_bids(recording: Path) -> bool:
    return recording.stem.endswith("_eeg")


def _table_of(recording: Path, ending: str) -> Path | None:
    found = sidecars_of(recording, ending) if _is_named_by_bids(recording) else []
    return found[-1] if found else None


def _read_table(path: Path, first: str) -> pd.DataFrame:
    text = io.StringIO(read_text(path, max_mb=_MAX_MB))
    try:
        table = pd.read_csv(text, sep="\t", dtype="str", keep_default_na=False, index_col=False)
    except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise YokedError(f"{path} is not a table ({error}). Correct it.") from error
    table = table.rename(columns=lambda name: name.strip().lower()).apply(lambda c: c.str.strip())
    if first not in table or not table.columns.is_unique:
        raise YokedError(
            f"{path} needs a column '{first}', tabs between its columns, and no column twice."
        )
    return table.mask(table.isin(["", MISSING]))


def _channels(path: Path, present: list[str]) -> pd.DataFrame:
    """Return the rows of ``_channels.tsv``, by the names that the recording gives its channels."""
    table = _read_table(path, "name").dropna(subset="name").set_index("name")
    table = table.reindex(columns=_CHANNEL_COLUMNS).astype("str")
    spellings = {name.casefold(): name for name in present}
    table = table.rename(
        lambda name: name if name in present else spellings.get(name.casefold(), name)
    )
    status = table["status"].dropna().str.lower()
    if len(unknown := status[~status.isin(["good", "bad"])]):
        raise YokedError(
            f"{path} gives {unknown.index[0]} the status '{unknown.iloc[0]}'. It must be good, bad "
            "or n/a."
        )
    if len(absent := table.index.difference(present, sort=False)):
        problem = f"{path.name} lists channels that the recording lacks: {listed(absent)}."
        # Under another name, a bad channel or an eye channel would pass for good EEG.
        if set(present) - set(table.index):
            raise YokedError(f"{problem} In {path}, spell them as it does: {listed(present)}.")
        note(problem)
    return table[table.index.isin(present)]


def _set_types(raw: "mne.io.BaseRaw", types: pd.Series) -> None:
    # Some converters call every channel EEG, the trigger line among them.
    before = dict(zip(raw.ch_names, raw.get_channel_types(), strict=True))
    kinds = {n: _KINDS.get(kind, "misc") for n, kind in types.items() if before[n] != "stim"}
    raw.set_channel_types(kinds, on_unit_change="ignore", verbose="error")


def _narrow_pass_band(info: "mne.Info", eeg: pd.DataFrame) -> None:
    low_hz = max([info["highpass"], *filter(None, map(_positive, eeg["low_cutoff"]))])
    high_hz = min([info["lowpass"], *filter(None, map(_positive, eeg["high_cutoff"]))])
    if low_hz < high_hz:  # else the data set has the two columns the wrong way round
        with info._unlock():  # MNE lets only its own filters and readers set these
            info.update(highpass=low_hz, lowpass=high_hz)


def _positive(value: Any) -> float | None:
    try:
        return float(value) if 0 < float(value) < math.inf else None
    except (TypeError, ValueError):
        return None
