"""What the presenter notes during a trial, and the measures that follow from it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from yoked.lab.journal import stimulus_intervals
from yoked.lab.session.answers import Timed


@dataclass
class TrialLog:
    """What happened since the last trial was recorded. Times are on the run's clock."""

    flips: list[float] = field(default_factory=list)
    events: list[dict[str, Any]] = field(default_factory=list)
    codes: list[tuple[int, float]] = field(default_factory=list)
    actions: list[Timed] = field(default_factory=list)
    sounds: list[dict[str, Any]] = field(default_factory=list)
    locked: float | None = None
    n_timeline_events: int = 0
    due: float | None = None
    """When the trial before it ended; None after a screen of words."""
    trial: dict[str, Any] = field(default_factory=dict)
    """The trial with its responses and outcome, once it is over."""

    def record(self) -> dict[str, Any]:
        """Return the log as a journal keeps it, to the microsecond."""
        flips_us = np.rint(np.multiply(self.flips, 1e6)).astype(np.int64)
        actions = [(action, round(time, 6)) for action, time in self.actions]
        clicks = [(*np.round(at, 4), time) for at, time in actions if not isinstance(at, str)]
        gap_s = None if self.due is None else round(self.events[0]["onset_s"] - self.due, 6)
        return {
            "events": [event | {"onset_s": round(event["onset_s"], 6)} for event in self.events],
            "n_timeline_events": self.n_timeline_events,
            "gap_s": gap_s,
            "codes": [(code, round(time, 6)) for code, time in self.codes],
            "keys": [(key, time) for key, time in actions if isinstance(key, str)],
            **({"clicks": clicks} if clicks else {}),
            "sounds": self.sounds,
            "flips_us": np.diff(flips_us, prepend=0),
        }

    def measures(self, *, frame_s: float) -> dict[str, Any]:
        """Return the trial's timing, as columns of the trial table."""
        n_late = np.rint(stimulus_intervals(self.record()) / frame_s) - 1
        return {
            "onset_s": round(self.events[0]["onset_s"] if self.locked is None else self.locked, 6),
            "dropped_frames": int(n_late.clip(0).sum()),
        }
