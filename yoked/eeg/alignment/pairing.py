"""Pairing trials with triggers by time and code, never by row order."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from yoked.core.triggers import COUNTER_CODES
from yoked.eeg.alignment.code_matching import match_codes
from yoked.eeg.alignment.time_matching import Events, Match, Repeat, match_times
from yoked.eeg.arrays import Indices, Mask
from yoked.eeg.result import note
from yoked.support.errors import YokedError
from yoked.support.results import shows

if TYPE_CHECKING:
    from yoked.eeg.io.triggers import Triggers

_OUT_OF_STEP = "The triggers fall out of step with the trials, as when an amplifier loses samples."


@shows()
@dataclass(frozen=True)
class Alignment:
    """Where each trial lies in a recording."""

    table: pd.DataFrame
    """A row a trial: `trigger` (matched, imputed, missing or outside), `sample`, `residual_s`."""
    extra: pd.DataFrame
    """Triggers with a trial's code that belong to no trial."""
    drifts_ppm: list[float]
    """How much faster the amplifier's clock ran, for each segment and run that was fitted."""


def align(
    triggers: "Triggers",
    codes: ArrayLike,
    onsets_s: ArrayLike | None = None,
    *,
    runs: ArrayLike | None = None,
    trial_numbers: ArrayLike | None = None,
    tolerance_s: float = 0.01,
    impute: bool = False,
    repeat: Repeat = None,
) -> Alignment:
    """Find each trial's trigger, and refuse if the match is poor or another is nearly as good.

    Each unbroken segment of the recording is fitted on its own. If only some segments are refused,
    that is a warning, and their trials count as outside the recording.

    Parameters
    ----------
    triggers
        From `find_triggers`.
    codes
        The code that each trial sent, with the trials in the order that they ran.
    onsets_s
        When it did, on the task's clock. Without times, trials are matched on their codes alone,
        and only where one reading fits.
    runs
        Changes wherever the task's clock was restarted.
    trial_numbers
        If the recording holds yoked's rolling counter, it settles what times and codes cannot.
    tolerance_s
        The furthest that a trigger may lie from the fitted line; never under 1.5 samples.
    impute
        Gives a trial whose trigger was lost the sample that the line implies, if the trials on
        both sides of it lie on that line.
    repeat
        ``"first"`` or ``"last"``: which trigger to take where every trial sent its code again at
        a fixed delay. By default that is refused.
    """
    known, row_codes = np.unique(np.asarray(codes, str), return_inverse=True)
    found, n_rows = triggers.table, len(row_codes)
    for name, given in {"onsets_s": onsets_s, "runs": runs, "trial_numbers": trial_numbers}.items():
        if given is not None and np.shape(given) != (n_rows,):
            raise YokedError(f"{name} needs one value for each of the {n_rows} codes.")
    trigger_codes = pd.Index(known).get_indexer(found["code"])
    if not (is_trial := trigger_codes >= 0).any():
        raise YokedError(
            f"The trials' codes are {', '.join(known[:12])}, but {triggers.describe()}. Check the "
            "trigger cable, and the settings trigger_bits and trigger_column."
        )
    counters = np.full(len(found), -1) if trial_numbers is None else _counters(found, is_trial)
    recorded = Events(np.arange(len(found)), found["time_s"].to_numpy(), trigger_codes, counters)
    times = np.full(n_rows, np.nan) if onsets_s is None else np.asarray(onsets_s, float)
    numbers = np.zeros(n_rows, int) if trial_numbers is None else np.asarray(trial_numbers, int)
    logged = Events(np.arange(n_rows), times, row_codes, numbers % len(COUNTER_CODES))
    gate_s = max(tolerance_s, 1.5 / triggers.rate_hz)
    by_times = partial(match_times, runs=runs, gate_s=gate_s, repeat=repeat)
    match = _by_codes if onsets_s is None else by_times

    paired, expected_s = np.full(n_rows, -1), np.full(n_rows, np.nan)
    is_inside, drifts_ppm, refusals = np.zeros(n_rows, bool), [], []
    n_discarded = 0
    segment_of = np.where(is_trial, found["segment"], -1)
    for segment in pd.Series(segment_of[is_trial]).value_counts().index:
        span_s = triggers.segments_s[segment]
        try:
            for each in match(logged, paired < 0, recorded.take(segment_of == segment), span_s):
                paired[each.rows], is_inside[each.inside] = each.triggers, True
                expected_s[each.inside] = each.expected_s
                n_discarded += each.n_discarded
                if np.isfinite(each.drift_ppm):
                    drifts_ppm.append(each.drift_ppm)
        except YokedError as error:
            refusals.append((span_s, error))
    if (paired < 0).all():
        raise refusals[0][1] if refusals else YokedError(_OUT_OF_STEP)
    if n_discarded:
        note(f"{_OUT_OF_STEP} Trials beside that place are left out: {n_discarded}.")
    for (start, end), refusal in refusals:
        note(f"Triggers from {start:.0f} to {end:.0f} s of the recording are not used. {refusal}")

    is_matched, is_imputed = paired >= 0, (paired < 0) & np.isfinite(expected_s) & impute
    implied = np.where(is_imputed, np.rint(expected_s * triggers.rate_hz), np.nan)
    states = np.select(
        [is_matched, is_imputed, is_inside], ["matched", "imputed", "missing"], "outside"
    )
    table = {
        "trigger": states,
        "sample": np.where(is_matched, found["sample"].to_numpy()[paired], implied),
        "residual_s": np.where(is_matched, recorded.times[paired] - expected_s, np.nan),
    }
    extra = found[is_trial & ~np.isin(recorded.indices, paired)]
    return Alignment(pd.DataFrame(table), extra, drifts_ppm)


def _by_codes(
    logged: Events, is_free: Mask, recorded: Events, span_s: tuple[float, float]
) -> Iterator[Match]:
    rows, triggers = match_codes(logged.codes, recorded.codes)
    if not is_free[rows].all():
        raise YokedError("Their codes fit trials that another part of the recording holds.")
    inside = np.arange(rows.min(), rows.max() + 1)
    yield Match(rows, recorded.indices[triggers], inside, np.full(len(inside), np.nan), np.nan)


def _counters(found: pd.DataFrame, is_trial: Mask) -> Indices:
    """Return the counter sent just before each trial's trigger, or -1; all -1 if none rolls."""
    counts = pd.Index(map(str, COUNTER_CODES)).get_indexer(found["code"])
    relevant = np.flatnonzero((counts >= 0) | is_trial)
    before = np.full(len(found), -1)
    before[relevant[1:]] = counts[relevant[:-1]]
    steps = np.diff(before[is_trial & (before >= 0)]) % len(COUNTER_CODES)
    return before if (steps == 1).sum() > is_trial.sum() / 2 else np.full(len(found), -1)
