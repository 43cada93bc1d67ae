"""Events that were saved in a file of their own, beside the recording."""

import csv
import io
import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from yoked.eeg.io.limits import require_at_most
from yoked.eeg.result import note
from yoked.support.errors import YokedError
from yoked.support.files import read_text

if TYPE_CHECKING:
    import mne

MAX_MB = 50
_SECONDS_PER_UNIT = {
    **dict.fromkeys(("onset_s", "time_s", "seconds"), 1.0),
    **dict.fromkeys(("onset_ms", "time_ms"), 0.001),
}
_SAMPLE_COLUMNS = ("sample", "samples")
_CODE_COLUMNS = ("code", "value", "trigger", "marker", "event_id", "event", "type", "description")
_MNE_FILE = re.compile(r".*(\.fif(\.gz)?|\.eve|\.lst|[-_]eve\.txt)", re.IGNORECASE)
_BLANK = ("", "n/a", "na", "nan")
_AGREEMENT_S = 0.01


def read_events(path: Path, raw: "mne.io.BaseRaw") -> pd.DataFrame:
    """Return a row an event: `onset_s` from the first sample stored, `duration_s`, `code`, `label`.

    The file is a BIDS ``events.tsv``, one of MNE's event files, or a table whose header states
    the unit of its times.
    """
    if not path.is_file():
        raise YokedError(f"There is no events file {path}.")
    events = _mne_events(path, raw) if _MNE_FILE.fullmatch(path.name) else _table_events(path, raw)
    if events.empty:
        raise YokedError(f"{path} holds no events.")
    require_at_most(len(events), "triggers", f"Check {path}.")
    onsets_s, length_s = events["onset_s"], raw.n_times / raw.info["sfreq"]
    if onsets_s.between(0, length_s).mean() <= 0.5:
        raise YokedError(
            f"The events in {path} run from {onsets_s.min():g} to {onsets_s.max():g} s, but the "
            f"recording lasts {length_s:g} s. Check their unit, that they count from the "
            "recording's first sample, and that the two files belong together."
        )
    return events.sort_values("onset_s", kind="stable", ignore_index=True)


def _mne_events(path: Path, raw: "mne.io.BaseRaw") -> pd.DataFrame:
    import mne

    try:
        samples, _, codes = mne.read_events(path, verbose="error").T
    except Exception as error:  # MNE fails in many ways on a file of another kind
        raise YokedError(f"{path} is not an event file of MNE's ({error}).") from error
    onsets_s = (samples - raw.first_samp) / raw.info["sfreq"]
    texts = codes.astype(str)
    return pd.DataFrame({"onset_s": onsets_s, "duration_s": 0.0, "code": texts, "label": texts})


def _table_events(path: Path, raw: "mne.io.BaseRaw") -> pd.DataFrame:
    cells = _cells(path)
    is_bids = "onset" in cells and ("duration" in cells or path.name.endswith("events.tsv"))
    onsets_s = _onsets_s(cells, path, raw, is_bids=is_bids)
    named = [name for name in _CODE_COLUMNS if name in cells]
    if is_bids and ("value" in cells or "trial_type" in cells):
        named = ["value"] if "value" in cells else []
    if len(named) > 1 and "code" not in named:
        raise YokedError(
            f"In {path}, the codes could be in {' or '.join(named)}. Call the right one 'code'."
        )
    if not named and "trial_type" not in cells:
        raise YokedError(
            f"{path} has no column of codes. Name it 'code'. Its columns are {', '.join(cells)}."
        )
    codes = cells[named[0] if named else "trial_type"]
    labels = cells["trial_type"].fillna(codes) if "trial_type" in cells else codes
    # MNE-BIDS may number the kinds of marker afresh, and keep the code only in the label.
    codes = codes.mask(labels.str.fullmatch(r"Stimulus/S *\d+"), labels)
    has_durations = is_bids and "duration" in cells
    events = pd.DataFrame(
        {
            "onset_s": onsets_s,
            "duration_s": _numbers(cells["duration"], path).fillna(0) if has_durations else 0.0,
            "code": codes.fillna(labels),
            "label": labels,
        }
    )
    # BIDS allows for an event whose time is unknown.
    is_blank = events["code"].isna() | (is_bids & events["onset_s"].isna())
    if is_blank.any():
        note(f"In the events file, {is_blank.sum()} rows have no code or time, and were left out.")
        events = events[~is_blank]
    if (is_untimed := events["onset_s"].isna()).any():
        raise YokedError(
            f"In {path}, the event on line {is_untimed.idxmax()} has no time. Give it one, or "
            "delete that line."
        )
    return events


def _onsets_s(
    cells: pd.DataFrame, path: Path, raw: "mne.io.BaseRaw", *, is_bids: bool
) -> pd.Series:
    rate_hz = raw.info["sfreq"]
    units = _SECONDS_PER_UNIT | dict.fromkeys(_SAMPLE_COLUMNS, 1 / rate_hz)
    units = {"onset": 1.0} if is_bids else units
    readings = {name: _numbers(cells[name], path) * s for name, s in units.items() if name in cells}
    if not readings:
        raise YokedError(
            f"{path} does not state the unit of its times: its first line has "
            f"{', '.join(cells.columns[:8])}. Name that column onset_s, onset_ms or sample, "
            "counted from 0 at the recording's first sample, and name the column of codes 'code'."
        )
    (name, onsets_s), *others = readings.items()
    for other, other_s in others:
        if ((onsets_s - other_s).abs() > max(_AGREEMENT_S, 2 / rate_hz)).any():
            raise YokedError(
                f"In {path}, {name} and {other} give different times at the recording's "
                f"{rate_hz:g} Hz. Delete the column that does not count from its first sample."
            )
    if name in _SAMPLE_COLUMNS:
        if (_numbers(cells[name], path).dropna() % 1).any():
            raise YokedError(
                f"In {path}, {name} holds fractions. If they are seconds, name the column onset_s."
            )
        if raw.first_samp:
            raise YokedError(
                f"The recording's first sample has the number {raw.first_samp}, so the samples in "
                f"{path} could count from that or from 0. Save them with mne.write_events, or "
                "give onset_s in seconds from the first sample."
            )
    return onsets_s


def _cells(path: Path) -> pd.DataFrame:
    """Return a table as text, with its columns in lower case and its rows by line number."""
    text = read_text(path, max_mb=MAX_MB)
    separator = max("\t;,", key=text.lstrip().partition("\n")[0].count)
    try:
        lines = list(csv.reader(io.StringIO(text, newline=None), delimiter=separator))
    except csv.Error as error:
        raise YokedError(f"{path} is not a table of events ({error}).") from error
    rows = {n: [cell.strip() for cell in row] for n, row in enumerate(lines, 1)}
    rows = {number: row for number, row in rows.items() if any(row)}
    if not rows:
        raise YokedError(f"{path} holds no events.")
    names = [re.sub(r"\W+", "_", name.lower()).strip("_") for name in rows.pop(min(rows))]
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise YokedError(f"{path} has two columns called {repeated[0]}. Rename one.")
    if ragged := [number for number, row in rows.items() if len(row) != len(names)]:
        raise YokedError(f"In {path}, line {ragged[0]} does not have {len(names)} cells.")
    cells = pd.DataFrame(list(rows.values()), index=list(rows), columns=names, dtype="str")
    cells = cells[[name for name in names if name]]
    return cells.mask(cells.map(str.lower).isin(_BLANK))


def _numbers(column: pd.Series, path: Path) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    if (is_wrong := column.notna() & ~np.isfinite(numbers)).any():
        line = is_wrong.idxmax()
        raise YokedError(
            f"In {path}, {column.name} on line {line} is '{column[line][:30]}'. It must be a "
            "number, with a point for decimals and no other marks."
        )
    return numbers
