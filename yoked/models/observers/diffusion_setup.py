"""Suiting the diffusion observer to a table: its ranges, and the times that it refuses."""

import math

import numpy as np
from numpy.typing import NDArray

from yoked.core.observer import Observer
from yoked.core.trials import Trials
from yoked.models.observers.evidence import Kind, suited
from yoked.models.observers.signed import ANSWER, NONE, size_of
from yoked.support.errors import YokedError

Floats = NDArray[np.float64]
LAPSE_WINDOW_S = 5.0
_MOST_RATE = 40
_USUAL_MEDIAN_S, _USUAL_SLOWEST_S = 1.5, 3.0
LATE_BY_A_FEW_FRAMES_S = 0.1


def scored_times(trials: Trials) -> Floats:
    """Return the response times that a fit would score, if there are any."""
    if "response_time" not in trials or "choice" not in trials:
        return np.empty(0)
    times = trials["response_time"][trials.scored]
    return times[np.isfinite(times)]


def lapse_window_s(times: Floats) -> float:
    """Return the usual window of guesses, doubled until it holds the slowest response."""
    return LAPSE_WINDOW_S * 2 ** math.ceil(math.log2(max(times.max() / LAPSE_WINDOW_S, 1)))


def with_time_ranges(observer: Kind, trials: Trials) -> Kind:
    """Suit the boundary and the non-decision time to how long responses take."""
    slowness = _slowness(trials)
    room = math.ceil(scored_times(trials).max(initial=_USUAL_SLOWEST_S) / _USUAL_SLOWEST_S)
    root = math.sqrt(slowness)
    observer = suited(observer, "boundary", (0.2, 8 * room), (0.9 * root, 1.8 * root))
    return suited(observer, "non_decision_s", (0, 3 * room), (0.2 * slowness, 0.45 * slowness))


def with_signed_drift(observer: Kind, column: str, trials: Trials) -> Kind:
    """Let the drift have either sign, and suit it to the size of what it multiplies."""
    size = size_of(trials, column)
    most = _MOST_RATE * 10.0 ** -math.floor(math.log10(size))
    typical = 1 / size / math.sqrt(_slowness(trials))
    low = 0.2 if column == ANSWER else -1.5
    observer = suited(observer, "drift", (-most, most), (low * typical, 1.5 * typical))
    unit = "1/s" if column in (ANSWER, NONE) else f"1/s per unit of {column}"
    return observer.redeclaring("drift", unit=unit)


def require_in_time(observer: Observer, trials: Trials, deadline_s: float, window_s: float) -> None:
    """Refuse responses that come later than the model allows."""
    times = scored_times(trials)
    if (late := times > deadline_s + LATE_BY_A_FEW_FRAMES_S).any():
        raise YokedError(
            f"{late.sum()} response times, of up to {times.max():g} s, are past the "
            f"deadline of {deadline_s:g} s that '{observer.name}' assumes. Give times in "
            "seconds, and set the design's durations to those that people had."
        )
    if (late := times > window_s + LATE_BY_A_FEW_FRAMES_S).any():
        raise YokedError(
            f"{late.sum()} response times, of up to {times.max():g} s, are past the {window_s:g} s "
            f"within which '{observer.name}' guesses. Raise its option lapse_window_s, leave that "
            "unset, or exclude those trials."
        )


def _slowness(trials: Trials) -> float:
    """Stretching time by this factor scales the boundary by its root, and divides the drift so."""
    times = scored_times(trials)
    return max(float(np.median(times)) / _USUAL_MEDIAN_S, 1) if len(times) else 1
