"""Measuring a screen's refresh rate, and deciding whether a task fits its frames."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from yoked.lab.devices.clocks import Clock
from yoked.lab.needs import Needs
from yoked.lab.scenes.layers import n_frames

RATE_TOLERANCE = 0.005
"""Screens run a little off their nominal rate, as 59.94 Hz does."""
DURATION_TOLERANCE = 0.05
VSYNC_UNKNOWN = (
    "macOS paces the flips itself, so software cannot tell whether each was shown on its refresh. "
    "Measure it with a photodiode."
)
_COMMON_RATES_HZ = (60, 75, 85, 100, 120, 144, 165, 200, 240, 300, 360, 480)


@dataclass(frozen=True)
class Refresh:
    """A screen as measured."""

    hz: float
    sd_ms: float
    vsync: bool | None
    """None if flips are steady for a reason that says nothing of vsync."""


def measure_refresh(
    flip: Callable[[], object], clock: Clock, *, hides_vsync: bool = False
) -> Refresh:
    """Time 120 flips, stalling before half of them.

    A free-running screen can look steady too. Only one that waits for the refresh keeps its
    interval when the program takes longer over a frame.
    """

    def intervals(stall: float) -> np.ndarray:
        stamps = []
        for _ in range(21):
            clock.sleep_until(clock.now() + stall)
            flip()
            stamps.append(clock.now())
        return np.diff(stamps)

    stall = 0.35 * float(np.median(intervals(0)))
    batches = np.array([intervals(each) for each in (0, stall) * 3])
    free, stalled = np.median(batches[::2]), np.median(batches[1::2])
    usual = batches[np.abs(batches / free - 1) < 0.2]
    if abs(stalled / free - 1) > 0.05 or usual.size < 0.8 * batches.size:
        return Refresh(float(1 / free), float(1000 * batches[::2].std()), vsync=False)
    return Refresh(
        float(1 / usual.mean()), float(1000 * usual.std()), None if hides_vsync else True
    )


def screen_problem(refresh: Refresh, declared_hz: float | None, needs: Needs) -> str | None:
    """Say why a screen cannot show a task in time, and what to do; None if it can."""
    if refresh.vsync is False:
        return (
            f"The screen has no steady vertical sync: flips came at about {refresh.hz:.0f} Hz and "
            "did not keep to a refresh. Turn on vsync in the graphics driver, turn off variable "
            "refresh, and use a real screen, not a remote or virtual one."
        )
    if declared_hz and not math.isclose(refresh.hz, declared_hz, rel_tol=RATE_TOLERANCE):
        return (
            f"The screen runs at {refresh.hz:.2f} Hz, but the rig's refresh_hz is {declared_hz:g}. "
            "Set that rate in the system's display settings, and check the screen's number."
        )
    if not (found := list(misfits(refresh.hz, needs.periods, needs.durations))):
        return None
    fitting = fitting_rates(needs.periods, needs.durations)
    change = f"Set the screen to {fitting}, or change" if fitting else "Change"
    return (
        f"A {refresh.hz:.4g} Hz screen {' It '.join(found[:3])} {change} the design as "
        "'yoked check' says."
    )


def fitting_rates(periods: Sequence[float], durations: Mapping[float, str]) -> str:
    """List the lowest few common refresh rates that can show these, if there are any."""
    rates = [hz for hz in _COMMON_RATES_HZ if not any(misfits(hz, periods, durations))]
    return " or ".join(f"{hz} Hz" for hz in rates[:3])


def counting_rate(refresh_hz: float, periods: Sequence[float]) -> float:
    """Return the nominal rate at which seconds become frames on a screen that fits.

    Counting at a measured 100.4 Hz would give a long event a frame that none of its updates covers.

    >>> counting_rate(100.4, [0.02, 0.03])
    100.0
    """
    return n_frames(periods[0], refresh_hz) / periods[0] if periods else refresh_hz


def pacing_rate(needs: Needs) -> float:
    """Return a frame rate that fits the task, for a rehearsal to keep by the clock."""
    rates = (*_COMMON_RATES_HZ, *range(60, 1001))
    fitting = (hz for hz in rates if not any(misfits(hz, needs.periods, needs.durations)))
    return counting_rate(next(fitting, 1000), needs.periods)


def mains_problem(periods: Sequence[float], mains_hz: float | None) -> str | None:
    """Say if a stimulus updates at the mains frequency, whose hum would bury its EEG response."""
    for hz in (mains_hz,) if mains_hz else (50, 60):
        if any(abs(1 / period - hz) < 1 for period in periods):
            which = "is the mains frequency" if mains_hz else "may be the mains frequency here"
            remedy = "" if mains_hz else " set mains_hz in the rig's file, or"
            return (
                f"A stimulus updates at {hz:g} Hz, which {which}. EEG cannot tell the response "
                f"to it from hum. If you need that response,{remedy} choose another rate."
            )
    return None


def misfits(
    refresh_hz: float, periods: Sequence[float], durations: Mapping[float, str]
) -> Iterator[str]:
    """Yield what a screen cannot do, of some update periods and events' durations."""
    for period in periods:
        frames = period * refresh_hz
        if not math.isclose(frames, n_frames(period, refresh_hz), rel_tol=RATE_TOLERANCE):
            nearest = " and ".join(f"{refresh_hz / n:.4g}" for n in _around(frames))
            yield f"cannot update at {1 / period:.4g} Hz (nearest: {nearest} Hz)."
    for seconds, name in durations.items():
        frames = seconds * refresh_hz
        if not math.isclose(frames, n_frames(seconds, refresh_hz), rel_tol=DURATION_TOLERANCE):
            nearest = " and ".join(f"{n / refresh_hz:.3g}" for n in _around(frames))
            yield f"cannot show '{name}' for {seconds:.3g} s (nearest: {nearest} s)."


def _around(frames: float) -> list[int]:
    return [n for n in (math.floor(frames), math.floor(frames) + 1) if n]
