"""Triggers, decoded at the recording's own rate from its trigger lines and its annotations."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import mne
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.eeg.arrays import Indices
from yoked.eeg.io.annotations import annotation_samples, is_marker, segments
from yoked.eeg.io.channels import channel_names
from yoked.eeg.io.formats import SIMULATED_MARK
from yoked.eeg.io.limits import require_at_most
from yoked.eeg.result import note
from yoked.support.errors import YokedError
from yoked.support.results import shows

_NUMBERED = re.compile(r"(?:Stimulus/|Event/)?S? *(\d{1,9})(?:\.0*|_on)?", re.IGNORECASE)
_HALF = re.compile(r"(?:Stimulus/|Response/)?([SR]) *(\d{1,9})(?:_on)?", re.IGNORECASE)
_AMPLIFIERS_OWN = re.compile(
    r"-?[\d.]+|(Stimulus/|Response/|Optic/|Toggle/)?[SROT] *\d+(_on|_off)?"
    r"|SyncStatus/Sync O(n|ff)|Key(Pad|board) Response \d+",
    re.IGNORECASE,
)
"""Labels that nobody typed, and that so cannot hold a name."""
_TEXT = "with text"
_COMBINED_LINES = ("STI101", "STI 014", "Status")
_Row = tuple[int, str, str]
"""A trigger's sample, code and label."""


@shows("counts", "table")
@dataclass(frozen=True)
class Triggers:
    """What a recording's triggers say."""

    table: pd.DataFrame
    """A row a trigger, in order: `sample`, `time_s`, `segment`, `code`, and the file's `label`."""
    segments_s: list[tuple[float, float]]
    rate_hz: float
    idle_level: int | None = None
    """Where the trigger lines rest, in 16 bits; None if there are none."""
    glitch_samples: tuple[int, ...] = ()
    """Where a value of one sample was folded into the code that followed it."""

    @property
    def counts(self) -> dict[str, int]:
        """How often each code occurs."""
        return {str(code): int(n) for code, n in self.table["code"].value_counts().items()}

    def facts(self) -> dict[str, Any]:
        """Return what a table of quality says about them. Lines are shown at their own level."""
        labels = self.table["label"]
        shown = labels.where(labels.str.fullmatch(r"[1-9]\d*"), self.table["code"])
        return {
            "triggers": dict(_without_text(shown).most_common(16)),
            "idle_level": self.idle_level,
            "n_glitches": len(self.glitch_samples),
            "glitch_samples": " ".join(map(str, self.glitch_samples[:50])),
        }

    def select(self, events: Sequence[str]) -> pd.DataFrame:
        """Return the triggers with these codes or labels, each with its event as `condition`."""
        chosen, labels = [], self.table["label"].str.normalize("NFC")
        untyped = labels.str.replace("^[^/]*/", "", regex=True)
        for event in events:
            is_event = self.table["code"] == as_code(event)
            if not is_event.any():
                is_event = labels.eq(text := unicodedata.normalize("NFC", event)) | untyped.eq(text)
            chosen.append(self.table[is_event].assign(condition=event))
        absent = [event for event, rows in zip(events, chosen, strict=True) if rows.empty]
        problem = f"It has no event {' or '.join(map(repr, absent))}: {self.describe(text=True)}."
        if len(absent) == len(events):
            raise YokedError(problem)
        if absent:
            note(problem)
        return pd.concat(chosen).sort_values("sample", kind="stable", ignore_index=True)

    def describe(self, *, text: bool = False) -> str:
        """List the commonest codes, for a message. Free text is only counted, unless asked for."""
        counts = Counter(self.counts) if text else _without_text(self.table["code"])
        listed = [f"{code[:30]} (x{n})" for code, n in counts.most_common(12)]
        resting = "" if not self.idle_level else f"; its trigger lines rest at {self.idle_level}"
        said = f"its triggers are {', '.join(listed)}" if listed else "it has no triggers"
        return said + resting


def find_triggers(raw: mne.io.BaseRaw, *, bits: int = 8) -> Triggers:
    """Find a recording's triggers. Call it before filtering or resampling.

    Codes are text: a number such as ``"21"`` wherever the file gives one, as in BrainVision's
    ``Stimulus/S 21``, and otherwise the annotation as it stands.
    """
    marks = raw.annotations
    rows = [
        (sample, as_code(extra.get("code", label)), label)
        for sample, label, extra in zip(
            annotation_samples(raw), marks.description, marks.extras, strict=True
        )
        if is_marker(label) and SIMULATED_MARK not in label
    ]
    rows = _with_split_codes_joined(rows)
    idle_level, glitches = None, np.array([], int)
    if lines := channel_names(raw, "stim"):
        levels = _line_levels(raw, lines)
        idle_level = int(np.bincount(levels & 0xFFFF).argmax())
        levels &= (1 << bits) - 1
        samples, codes, glitches = decode_levels(levels)
        require_at_most(len(samples), "triggers", "Check the trigger cable, and trigger_bits.")
        labels = levels[samples + np.isin(samples, glitches)]
        # Some files list each trigger of their line as a marker too, up to a sample away.
        listed = {(sample + step, code) for sample, code, _ in rows for step in (-1, 0, 1)}
        on_line = zip(samples, map(str, codes), map(str, labels), strict=True)
        rows += [row for row in on_line if row[:2] not in listed]
    table = pd.DataFrame(rows, columns=["sample", "code", "label"])
    table = table.astype({"sample": int, "code": "str", "label": "str"})
    table = table.drop_duplicates(["sample", "code"]).sort_values("sample", kind="stable")
    rate_hz, limits = raw.info["sfreq"], np.array(segments(raw))
    table = table.reset_index(drop=True).assign(
        time_s=lambda rows: rows["sample"] / rate_hz,
        segment=lambda rows: np.searchsorted(limits[:, 0], rows["sample"], "right") - 1,
    )
    segments_s = [(start / rate_hz, stop / rate_hz) for start, stop in limits.tolist()]
    return Triggers(table, segments_s, rate_hz, idle_level, tuple(glitches.tolist()))


def _without_text(codes: pd.Series) -> Counter[str]:
    """Count codes, and together all that somebody may have typed."""
    return Counter(code if _AMPLIFIERS_OWN.fullmatch(code) else _TEXT for code in codes)


def _line_levels(raw: mne.io.BaseRaw, lines: list[str]) -> NDArray[np.int64]:
    """Return the whole numbers on the channel that carries the triggers."""
    names = [name for name in _COMBINED_LINES if name in lines][:1] or lines
    values = raw.get_data(names, verbose="error")
    values = np.where(np.abs(values) < 2**62, values, 0)
    active = np.flatnonzero(np.ptp(values, axis=1))
    line = values[row := active[0] if len(active) else 0]
    if len(active) > 1:
        note(
            f"The triggers were read from {names[row]} alone, though {names[active[1]]} changes "
            "too. To read another channel, set rename to call it Status."
        )
    # Stored among the EEG, codes are taken for microvolts. Unlike noise, they hold their level.
    if 0 < np.ptp(line) < 0.5 and np.mean(np.diff(line) == 0) > 0.5:
        line = line * 1e6
    return np.rint(line).astype(np.int64)


def _with_split_codes_joined(rows: list[_Row]) -> list[_Row]:
    """Join the codes that a BrainVision amplifier split: low four bits as S, high four as R.

    A real response meets a stimulus only by chance, so the file as a whole decides.
    """
    halves: dict[str, dict[int, int]] = {"S": {}, "R": {}}
    for sample, _, label in rows:
        if half := _HALF.fullmatch(label):
            halves[half[1].upper()][sample] = int(half[2])
    low, high = halves["S"], halves["R"]
    # The lines do not all switch at once, so the halves can be a sample apart.
    partners = {at: at + step for at in high for step in (1, -1, 0) if at + step in low}
    is_common = len(partners) >= max(1, min(2, len(high)), len(high) / 10)
    if not is_common or max([*low.values(), *high.values()]) > 15:
        return rows
    note("Its codes were split over S and R markers, and were joined: S 5 with R 1 is 21.")
    joined = dict(low)
    for at, code in high.items():
        partner = partners.get(at, at)
        joined[min(at, partner)] = 16 * code + joined.pop(partner, 0)
    others = [row for row in rows if not _HALF.fullmatch(row[2])]
    return others + [(at, str(code), str(code)) for at, code in joined.items()]


def as_code(label: object) -> str:
    """Return the code that a marker's text, or a table's cell, stands for.

    >>> [as_code(label) for label in ("Stimulus/S 21", 21.0, "Response/R 21", "13Hz")]
    ['21', '21', 'Response/R 21', '13Hz']
    """
    numbered = _NUMBERED.fullmatch(text := unicodedata.normalize("NFC", str(label).strip()))
    return str(int(numbered[1])) if numbered else text


def decode_levels(
    levels: NDArray[np.int64],
) -> tuple[Indices, NDArray[np.int64], Indices]:
    """Return the sample and code of each step to a new code, and the samples of folded glitches.

    >>> samples, codes, glitches = decode_levels(np.array([0, 4, 5, 5, 2, 2, 0, 0, 7, 0, 0]))
    >>> samples.tolist(), codes.tolist(), glitches.tolist()
    ([1, 4, 8], [5, 2, 7], [1])
    """
    starts = np.concatenate([[0], np.flatnonzero(np.diff(levels)) + 1])
    values, lengths = levels[starts], np.diff(starts, append=len(levels))
    # Lines that are high from start to end are not connected, and are no part of any code.
    always_high, time_at = np.bitwise_and.reduce(values), np.bincount(values, lengths)
    commonest = time_at.argmax()
    if commonest == always_high:
        values = values & ~always_high
    elif commonest == values[0] and time_at[commonest] > len(levels) / 2:
        values = np.where(values == commonest, 0, values)
    # Lines do not all switch at once, so a sample can catch them between two codes.
    is_glitch = (lengths == 1) & (values != 0) & (np.append(values[1:], 0) != 0)
    is_glitch &= np.append(lengths[1:], 0) > 1
    # The same happens on the way down: a last sample with only some of the code's lines.
    before, before_length = np.append(0, values[:-1]), np.append(0, lengths[:-1])
    is_tail = (lengths == 1) & (before_length > 1) & (values & ~before == 0)
    onsets = starts - np.append(False, is_glitch[:-1])
    is_event = (values != 0) & ~is_glitch & ~is_tail & (starts > 0)
    return onsets[is_event], values[is_event], starts[is_glitch]
