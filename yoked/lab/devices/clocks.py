"""The one clock of a run, and the fake one that makes a rehearsal fast."""

import time


class Clock:
    """Seconds since the run began, on a counter that no time server can step."""

    def __init__(self) -> None:
        self._origin = time.perf_counter()

    def now(self) -> float:
        """Return the time."""
        return time.perf_counter() - self._origin

    def sleep_until(self, moment: float) -> None:
        """Wait, unless the moment has passed."""
        time.sleep(max(0.0, moment - self.now()))

    def device_offset(self) -> float:
        """Return how far Psychtoolbox's clock, which stamps keys and sound, is ahead of this one.

        On Linux that clock is wall time, which can jump, so the offset is read anew at each use.
        """
        from psychtoolbox import GetSecs

        while True:
            before, theirs, after = self.now(), GetSecs(), self.now()
            if after - before < 1e-4:  # otherwise the process was interrupted in between
                return theirs - (before + after) / 2


class FakeClock(Clock):
    """Moves only when it is waited on, and then at once."""

    def __init__(self) -> None:
        self._now = 0.0

    def now(self) -> float:
        return self._now

    def sleep_until(self, moment: float) -> None:
        self._now = max(self._now, moment)
