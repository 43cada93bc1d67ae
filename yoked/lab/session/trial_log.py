"""What the presenter notes during a trial, and the measures that follow from it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from yoked.lab.devices.keyboard import Press
from yoked.lab.journal import stimulus_intervals


@dataclass
class TrialLog:
    """What happened since the last trial was recorded. Times are on the run's clock."""

    flips: list[float] = field(default_factory=list)
    events: list[dict[str, Any]] = field(default_factory=list)
    codes: list[tuple[int, float]] = field(default_factory=list)
    keys: list[Press] = field(default_factory=list)
    sounds: list[dict[str, Any]] = field(default_factory=list)
    opened: float | None = None
    locked: float | None = None
    response: Press | None = None
    n_timeline_events: int = 0

    def record(self) -> dict[str, Any]:
        """Return the log as a journal keeps it, to the microsecond."""
        flips_us = np.rint(np.multiply(self.flips, 1e6)).astype(np.int64)
        return {
            "events": [event | {"onset_s": round(event["onset_s"], 6)} for event in self.events],
            "n_timeline_events": self.n_timeline_events,
            "codes": [(code, round(time, 6)) for code, time in self.codes],
            "keys": [(key, round(time, 6)) for key, time in self.keys],
            "sounds": self.sounds,
            "flips_us": np.diff(flips_us, prepend=0),
        }

    def measures(self, *, frame_s: float, anticipation_s: float) -> dict[str, Any]:
        """Return the trial's timing, as columns of the trial table."""
        response_time = excluded = None
        if self.response and self.opened is not None:
            response_time = round(self.response.time - self.opened, 6)
            # Where the window opens only after the stimulus, a quick answer is no guess.
            evidence_began = self.opened if self.locked is None else min(self.opened, self.locked)
            if self.response.time - evidence_began < anticipation_s:
                excluded = "anticipation"
        n_late = np.rint(stimulus_intervals(self.record()) / frame_s) - 1
        return {
            "response_time": response_time,
            "excluded": excluded,
            "onset_s": round(self.events[0]["onset_s"] if self.locked is None else self.locked, 6),
            "dropped_frames": int(n_late.clip(0).sum()),
        }
