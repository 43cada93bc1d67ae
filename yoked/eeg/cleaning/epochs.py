"""Cutting trials out of a cleaned recording, and saying why any is rejected."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import mne
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from yoked.core.labels import level_label
from yoked.eeg.arrays import Array, Mask
from yoked.eeg.cleaning.fir import convolve
from yoked.eeg.io.annotations import annotation_samples, segments
from yoked.eeg.io.channels import region
from yoked.eeg.io.limits import require_at_most
from yoked.eeg.settings import DEFAULTS
from yoked.support.errors import YokedError
from yoked.support.results import shows

NO_ONSET = "no trigger"
_HALF_TAPS = 12
_FLAT_UV = 0.1
_STANDARD_BAD_MARKS = ("BAD_padding", "BAD_ACQ_SKIP", "BAD_disconnection", "BAD_impedance")


class NoEpochsError(YokedError):
    """Every trial was rejected."""


@shows("conditions", "trials")
@dataclass(frozen=True)
class Measures:
    """What a step measured."""

    trials: pd.DataFrame
    """A row an epoch, under its place in the trial table."""
    conditions: pd.DataFrame
    """A row for each `factor` and `condition`."""
    courses: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Rows as in `conditions`, and a column for each time or frequency."""


def cut_epochs(
    raw: mne.io.BaseRaw,
    onsets_s: ArrayLike,
    *,
    trials: pd.DataFrame | None = None,
    span_s: tuple[float, float] = DEFAULTS.epoch_s,
    reject_uv: float = DEFAULTS.reject_uv,
) -> mne.EpochsArray:
    """Cut an epoch around each onset, with no voltage baseline.

    An onset between two samples is met exactly, by band-limited interpolation, so decimating the
    recording costs no timing.

    Parameters
    ----------
    raw
        Low-passed and cleaned.
    onsets_s
        From the start of the recording; NaN for a trial that has none.
    trials
        Becomes the metadata. A reason in its column `rejected` leaves that trial out.
    span_s, reject_uv
        The epoch, and the largest peak-to-peak range that any EEG channel may have in it.

    Returns
    -------
    Epochs
        `selection` gives each epoch's row, and `drop_log` every other row's reason.
    """
    rate_hz, onsets = raw.info["sfreq"], np.asarray(onsets_s, float)
    first, last = math.floor(span_s[0] * rate_hz), math.ceil(span_s[1] * rate_hz)
    trials = pd.DataFrame(index=range(len(onsets))) if trials is None else trials
    reasons = trials["rejected"].fillna("").tolist() if "rejected" in trials else [""] * len(onsets)
    centres = np.round(onsets * rate_hz, 6)
    starts = np.floor(centres) + first - _HALF_TAPS + 1
    stops = np.floor(centres) + last + _HALF_TAPS + 1
    unusable = why_unusable(raw, starts, stops)
    reasons = [given or found for given, found in zip(reasons, unusable, strict=True)]
    candidates = [row for row, reason in enumerate(reasons) if not reason]
    shape = (len(candidates), len(raw.ch_names), last - first + 1)
    require_at_most(math.prod(shape), "samples in its epochs", "Check the events, and epoch_s.")
    data = np.empty(shape)
    kept: list[int] = []
    is_judged = np.array(raw.get_channel_types()) != "eog"
    for row in candidates:
        chunk = raw.get_data(start=int(starts[row]), stop=int(stops[row]))
        data[len(kept)] = chunk = convolve(chunk, _delay_taps(centres[row] % 1)[::-1])
        ranges_uv = np.ptp(chunk, axis=1) * 1e6 * is_judged
        if ranges_uv.max() > reject_uv:
            reasons[row] = f"over {reject_uv:g} µV at {raw.ch_names[ranges_uv.argmax()]}"
        elif ranges_uv.max() < _FLAT_UV:
            reasons[row] = "flat"
        else:
            kept.append(row)
    if not kept:
        raise NoEpochsError(f"None of its {len(onsets)} trials is left: {count_reasons(reasons)}.")
    return mne.EpochsArray(
        data[: len(kept)],
        raw.info,
        events=np.column_stack([kept, np.zeros_like(kept), np.ones_like(kept)]),
        tmin=first / rate_hz,
        metadata=trials.reset_index(drop=True).iloc[kept] if len(trials.columns) else None,
        selection=kept,
        drop_log=tuple((reason,) if reason else () for reason in reasons),
        verbose="error",
    )


def why_unusable(raw: mne.io.BaseRaw, starts: Array, stops: Array) -> list[str]:
    """Say for each stretch of samples why it cannot be used, or give an empty string."""
    found = np.full(len(starts), "", object)
    begins = annotation_samples(raw)
    ends = begins + raw.annotations.duration * raw.info["sfreq"]
    for name, begin, end in zip(raw.annotations.description, begins, ends, strict=True):
        if name.lower().startswith("bad"):
            # Somebody typed any other name, and it may say who the person is.
            shown = name if name in _STANDARD_BAD_MARKS else "bad"
            found[(starts < end) & (stops > begin)] = f"marked {shown}"
    firsts, lasts = np.array(segments(raw)).T
    is_whole = (starts >= 0) & (stops <= lasts[np.searchsorted(firsts, starts, "right") - 1])
    found[~is_whole] = "cut off by the recording's start, end or a pause"
    found[np.isnan(starts)] = NO_ONSET
    return found.tolist()


def count_reasons(reasons: Sequence[str]) -> str:
    """Count the reasons for rejection, commonest first.

    >>> count_reasons(["over 150 µV at Fz", "", "flat", "over 150 µV at T7"])
    '2 over 150 µV; 1 flat'
    """
    kinds = Counter(re.sub(" µV at .*", " µV", reason) for reason in reasons if reason)
    return "; ".join(f"{n} {kind}" for kind, n in kinds.most_common())


def group_rows(table: pd.DataFrame, by: Sequence[str]) -> tuple[pd.MultiIndex, Mask]:
    """Return each level of each factor, and (levels, rows) marking the rows at that level."""
    names, members = [], []
    for factor in by:
        codes, levels = pd.factorize(table[factor], sort=True)
        names += [(factor, level_label(x)) for x in levels]
        members += [codes == code for code in range(len(levels))]
    index = pd.MultiIndex.from_tuples(names, names=["factor", "condition"])
    return index, np.array(members, bool).reshape(len(names), len(table))


def group_epochs(epochs: mne.BaseEpochs, by: Sequence[str]) -> tuple[pd.MultiIndex, Mask]:
    """Group epochs by columns of their metadata; with none named, they form one group."""
    if by:
        return group_rows(epochs.metadata, by)
    return group_rows(pd.DataFrame({"trials": ["all"] * len(epochs)}), ["trials"])


def group_means(members: Mask, values: Array) -> Array:
    """Return each group's mean along the first axis."""
    return np.tensordot(members / members.sum(axis=1, keepdims=True), values, 1)


def region_uv(epochs: mne.BaseEpochs, channels: Sequence[str]) -> Array | None:
    """Return (trials, channels, times) in µV for those of a region that are there, or None."""
    present, _ = region(epochs.ch_names, channels)
    return epochs.get_data(present, verbose="error") * 1e6 if present else None


def _delay_taps(fraction: float) -> Array:
    """Return a Kaiser-windowed sinc that reads a signal a fraction of a sample later."""
    distances = np.arange(1 - _HALF_TAPS, _HALF_TAPS + 1) - fraction
    taps = np.sinc(distances) * np.i0(8 * np.sqrt(1 - (distances / _HALF_TAPS) ** 2))
    return taps / taps.sum()
