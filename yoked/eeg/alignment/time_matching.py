"""Fitting the line that turns the task's clock into the amplifier's.

Pairs of a trial and a trigger with the same code vote for an offset between the clocks. Each
leading offset is refined into a line, by pairing nearest neighbours and fitting again, under a
tolerance (the gate) that narrows at each step.
"""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yoked.eeg.arrays import Array, Indices, Mask
from yoked.support.errors import YokedError

Repeat = Literal["first", "last"] | None

SMALLEST_SHARE = 0.9
_FEWEST_PAIRS = 4
_FEWEST_COMPLETE = 10
_WIDE_GATE_S = 0.05
_LARGEST_DRIFT = 2e-3
_N_VOTERS = 48
"""Triggers vote in groups of this size, over which the clocks hardly drift apart."""
_N_LEADERS = 3
_MOST_STRETCHES = 64
_CODE_SPACING_S = 1e6
"""Laying codes this far apart on one axis lets one search find the nearest of the same code."""


class Events(NamedTuple):
    """Trials or triggers. `indices` are rows of their table, and an unknown counter is -1."""

    indices: Indices
    times: Array
    codes: Indices
    counters: Indices

    def take(self, chosen: NDArray | slice) -> "Events":
        return Events._make(column[chosen] for column in self)


class Match(NamedTuple):
    """Paired trials and triggers, and where the line puts all trials that lie in the segment."""

    rows: Indices
    triggers: Indices
    inside: Indices
    expected_s: Array
    drift_ppm: float
    n_discarded: int = 0
    """Pairs that were given up, because samples seem to have been lost beside them."""


class _Line(NamedTuple):
    """A fit of trigger times to trial times. `score` counts its pairs that no counter denies."""

    score: int
    slope: float
    offset: float
    rows: Indices
    triggers: Indices


def match_times(
    logged: Events,
    is_free: Mask,
    recorded: Events,
    span_s: tuple[float, float],
    *,
    runs: ArrayLike | None,
    gate_s: float,
    repeat: Repeat,
) -> Iterator[Match]:
    """Yield a match for each run of the task that one segment of a recording holds."""
    usable = np.flatnonzero(np.isfinite(logged.times))
    restarts = np.diff(logged.times[usable]) < 0
    if runs is not None:
        numbers = np.unique(np.asarray(runs, str)[usable], return_inverse=True)[1]
        restarts |= np.diff(numbers) != 0
    waiting = [
        logged.take(rows[is_free[rows]]) for rows in np.split(usable, np.flatnonzero(restarts) + 1)
    ]
    is_first = True
    # A few triggers left over after a good match are strays, or trials that were cut short.
    while is_first or (waiting and len(recorded.indices) >= _FEWEST_PAIRS):
        lines = [
            (line, i)
            for i, run in enumerate(waiting)
            for line in _candidate_lines(run, recorded, gate_s)
        ]
        lines.sort(key=lambda each: -each[0].score)
        try:
            match, (best, run) = _accept(lines, waiting, recorded, span_s, gate_s), lines[0]
            own = [line for line, number in lines if number == run]
            if repeats := [line for line in own if _is_repeat(line, best, waiting[run])]:
                chosen = _choose_repeat([best, *repeats], waiting[run], repeat)
                match = _accept([(chosen, run), *lines], waiting, recorded, span_s, gate_s)
        except YokedError:
            if is_first or (lines and lines[0][0].score > max(10, len(recorded.indices) / 2)):
                raise
            return
        yield match
        del waiting[run]
        recorded, is_first = recorded.take(~np.isin(recorded.indices, match.triggers)), False


def _is_repeat(line: _Line, best: _Line, run: Events) -> bool:
    """Say whether a line pairs the same trials with other triggers, as a code sent twice would.

    At a lag shorter than a trial, chance gives few such pairs, so a poorer fit is enough there.
    """
    lag_s = abs(_middle_s(line, run) - _middle_s(best, run))
    is_within_trial = lag_s < np.median(np.diff(run.times))
    return bool(
        (line.score > best.score / 3 if is_within_trial else _is_close_to(best, line))
        and np.isin(line.rows, best.rows).mean() > 0.5
        and np.isin(line.triggers, best.triggers).mean() < 0.5
    )


def _middle_s(line: _Line, run: Events) -> float:
    return float(line.slope * run.times.mean() + line.offset)


def _choose_repeat(repeats: list[_Line], run: Events, repeat: Repeat) -> _Line:
    if repeat is None:
        raise YokedError(
            "The triggers fit the trials in two ways, because each trial's code was sent more than "
            'once. Set repeated_trigger to "first" or "last", for the one that marks the target.'
        )
    pick = min if repeat == "first" else max
    return pick(repeats, key=lambda line: _middle_s(line, run))


def _is_close_to(best: _Line, rival: _Line) -> bool:
    """Say whether chance could explain the lead, which is up to about the root of the score."""
    return bool(rival.score >= best.score - max(0.1 * best.score, np.sqrt(best.score)))


def _accept(
    lines: list[tuple[_Line, int]],
    runs: list[Events],
    recorded: Events,
    span_s: tuple[float, float],
    gate_s: float,
) -> Match:
    """Turn the first line into a match, or raise if it fits poorly or has a close rival."""
    check = "Check that the recording is this session's, and that onset_s is in seconds."
    if not lines or lines[0][0].score < _FEWEST_PAIRS:
        raise YokedError(
            f"Under {_FEWEST_PAIRS} of the {len(recorded.indices)} trial triggers fit the trials' "
            f"times. {check}"
        )
    best, run = lines[0][0], runs[lines[0][1]]
    expected_s = best.slope * run.times + best.offset
    is_inside = (expected_s >= span_s[0]) & (expected_s < span_s[1])
    is_inside[best.rows] = True
    if len(best.rows) < SMALLEST_SHARE * is_inside.sum():
        raise YokedError(
            f"At best, {len(best.rows)} of the {is_inside.sum()} trials inside the recording have "
            f"a trigger at the right time, and {SMALLEST_SHARE:.0%} must. {check} If triggers "
            "come with a varying delay, raise trigger_tolerance_s. If the amplifier lost samples, "
            "save what came before and after as files of their own, and give both."
        )
    trial_of = np.full(len(recorded.indices), -1)
    trial_of[best.triggers] = run.indices[best.rows]
    is_complete = _is_complete(best, run, recorded)
    for line, number in lines[1:]:
        earlier = trial_of[line.triggers]
        n_disputed = np.sum((earlier >= 0) & (earlier != runs[number].indices[line.rows]))
        is_beaten = line.score < best.score if is_complete else not _is_close_to(best, line)
        if n_disputed > line.score / 2 and not is_beaten:
            raise YokedError(
                f"The triggers fit the trials in two ways, with {best.score} and {line.score} "
                "pairs, so which is which cannot be told. Trials need varying codes or intervals."
            )
    is_trusted = _trusted(best, recorded, expected_s, is_inside, gate_s)
    kept = is_trusted[best.rows]
    if not kept.all() and _lost_whole_intervals(best, recorded, expected_s, gate_s):
        raise YokedError(
            "Some triggers come at the times of trials with other codes, as when an amplifier "
            "loses samples for a whole number of trials. Where that began cannot be told. Save "
            "what came before and after as files of their own, and give both."
        )
    return Match(
        run.indices[best.rows[kept]],
        recorded.indices[best.triggers[kept]],
        run.indices[is_inside],
        np.where(is_trusted, expected_s, np.nan)[is_inside],
        (best.slope - 1) * 1e6,
        int((~kept).sum()),
    )


def _lost_whole_intervals(line: _Line, recorded: Events, expected_s: Array, gate_s: float) -> bool:
    """Say whether most unpaired triggers come exactly when some trial was due."""
    unpaired_s = np.delete(recorded.times, line.triggers)
    n_on_time = np.sum(np.abs(unpaired_s[:, None] - expected_s).min(axis=1) <= gate_s)
    return bool(n_on_time >= 2 and n_on_time > len(unpaired_s) / 2)


def _is_complete(line: _Line, run: Events, recorded: Events) -> bool:
    """Say whether every trial has its trigger, and no extra one could be a further trial."""
    if not line.score == len(line.rows) == len(run.indices) >= _FEWEST_COMPLETE:
        return False
    paired, unpaired = recorded.times[line.triggers], np.delete(recorded.times, line.triggers)
    reach_s = 1.5 * np.median(np.diff(run.times))
    return not ((unpaired > paired.min() - reach_s) & (unpaired < paired.max() + reach_s)).any()


def _trusted(
    line: _Line, recorded: Events, expected_s: Array, is_inside: Mask, gate_s: float
) -> Mask:
    """Mark the trials over which the recording kept step with the task.

    Lost samples move every later trigger off the line. A trial next to the loss may hold it, and
    one beyond it can pair only by chance.
    """
    order = np.argsort(line.rows)
    rows, paired_s = line.rows[order], recorded.times[line.triggers[order]]
    is_trusted = np.zeros(len(expected_s), bool)
    is_trusted[rows[0] : rows[-1] + 1] = True
    steps_s = np.abs(np.diff(paired_s - expected_s[rows]))
    for place in np.flatnonzero(steps_s > max(gate_s, 8 * np.median(steps_s))):
        is_trusted[rows[place] : rows[place + 1] + 1] = False

    # From each end, distrust the span in which unpaired trials most exceed a third of all, if
    # unpaired triggers lie there too: they have moved, and were not simply lost.
    unpaired_s, inside = np.delete(recorded.times, line.triggers), np.flatnonzero(is_inside)
    for from_end, sign in ((inside, -1), (inside[::-1], 1)):
        is_unpaired = ~np.isin(from_end, rows)
        evidence = np.cumsum(np.where(is_unpaired, 2, -1))
        n_astray = min(int(evidence.argmax()) + 1, len(from_end) - 1)
        n_spare = np.sum(sign * (unpaired_s - expected_s[from_end[n_astray]]) > 0)
        n_unpaired = is_unpaired[:n_astray].sum()
        if evidence.max() > 0 and n_unpaired >= 2 and n_spare >= n_unpaired / 2:
            is_trusted[from_end[: n_astray + 1]] = False
    return is_trusted


def _candidate_lines(run: Events, recorded: Events, gate_s: float) -> list[_Line]:
    """Return the lines that follow from the leading offsets of each stretch of triggers."""
    wide_s = max(_WIDE_GATE_S, 2 * gate_s)
    lines: list[_Line] = []
    n_triggers = len(recorded.indices)
    stretches = np.array_split(np.arange(n_triggers), max(1, n_triggers // _N_VOTERS))
    for stretch in stretches[:: math.ceil(len(stretches) / _MOST_STRETCHES)]:
        voters = recorded.take(stretch)
        same_count = (voters.counters < 0) | (voters.counters == run.counters[:, None])
        rows, triggers = np.nonzero((voters.codes == run.codes[:, None]) & same_count)
        offsets = voters.times[triggers] - run.times[rows]
        order = np.argsort(offsets)
        offsets, rows, triggers = offsets[order], rows[order], stretch[triggers[order]]
        n_votes = np.searchsorted(offsets, offsets + 2 * wide_s) - np.arange(len(offsets))
        for _ in range(_N_LEADERS):
            if not len(n_votes) or n_votes[leader := n_votes.argmax()] < 2:
                break
            seed = slice(leader, leader + n_votes[leader])
            x, y = run.times[rows[seed]], recorded.times[triggers[seed]]
            n_votes[np.abs(offsets - offsets[leader]) < 3 * wide_s] = 0
            if all(abs(np.median(y - line.slope * x) - line.offset) > wide_s for line in lines):
                lines.append(_refine(run, recorded, x, y, np.geomspace(wide_s, gate_s, 3)))
    return lines


def _refine(run: Events, recorded: Events, x: Array, y: Array, gates_s: Array) -> _Line:
    """Fit a line to some pairs of trial times `x` and trigger times `y`, and extend it to all."""
    keys = recorded.times + _CODE_SPACING_S * recorded.codes
    order = np.argsort(keys)
    midpoints = (keys[order][1:] + keys[order][:-1]) / 2
    for step, gate_s in enumerate([gates_s[0], gates_s[0], *gates_s, gates_s[-1]]):
        slope, offset = _fit(x, y, robust=step < 3)
        wanted = slope * run.times + offset + _CODE_SPACING_S * run.codes
        nearest = order[np.searchsorted(midpoints, wanted)]
        distances = np.abs(keys[nearest] - wanted)
        rows = np.flatnonzero(distances <= gate_s)
        rows = rows[np.argsort(distances[rows])]
        triggers, closest = np.unique(nearest[rows], return_index=True)
        rows = rows[closest]
        if len(rows) < 2:
            break
        x, y = run.times[rows], recorded.times[triggers]
    counters = recorded.counters[triggers]
    # A counter that disagrees speaks against the line; one that was lost says nothing.
    score = np.sum((counters < 0) | (counters == run.counters[rows]))
    return _Line(int(score), slope, offset, rows, triggers)


def _fit(x: Array, y: Array, *, robust: bool) -> tuple[float, float]:
    """Return slope and offset: from medians while chance pairs may be in, then least squares."""
    if robust:
        order, half = np.argsort(x), len(x) // 2
        early, late = order[:half], order[-half:]
        slope = np.median((y[late] - y[early]) / np.maximum(x[late] - x[early], 1e-9))
    else:
        slope = (x - x.mean()) @ (y - y.mean()) / max(len(x) * x.var(), 1e-9)
    slope = float(np.clip(slope, 1 - _LARGEST_DRIFT, 1 + _LARGEST_DRIFT))
    return slope, float((np.median if robust else np.mean)(y - slope * x))
