"""Key presses, stamped by Psychtoolbox as they arrive and not when they are polled."""

import sys
from collections.abc import Iterable
from typing import NamedTuple

from yoked.lab.devices.clocks import Clock
from yoked.lab.devices.window import load_psychopy
from yoked.support.errors import YokedError
from yoked.support.names import unknown_name


class Press(NamedTuple):
    """A key going down, on the run's clock."""

    key: str
    time: float


class Keyboard:
    """Every keyboard of the machine.

    It reads Psychtoolbox's event queues themselves. PsychoPy's ``getKeys`` sorts presses by whether
    they were released, and so loses a tap that falls between two polls.
    """

    def __init__(self, clock: Clock, keys: Iterable[str]) -> None:
        load_psychopy()
        from psychopy.hardware.keyboard import keyNames
        from psychtoolbox import hid

        self._clock, self._names = clock, keyNames
        for key in keys:
            if key not in keyNames.values():
                raise unknown_name("key", key, sorted(set(keyNames.values())))
        try:
            # Windows offers its keyboards only as one.
            numbers = [None] if sys.platform == "win32" else hid.get_keyboard_indices()[0]
            self._queues = [hid.Keyboard(number) for number in numbers]
            for queue in self._queues:
                queue.queue_start()
        except Exception as error:
            raise YokedError(
                f"Cannot read the keyboard: {error}. On macOS, allow the terminal under Privacy > "
                "Input Monitoring. On Linux, log in to an X11 session, not Wayland."
            ) from error
        if not self._queues:
            raise YokedError("No keyboard was found. Plug one in, and try again.")

    def presses(self) -> list[Press]:
        """Return the presses since the last call, earliest first."""
        found = []
        for queue in self._queues:
            for _ in range(int(queue.flush(flush_type=0))):  # type 0 only counts
                event, _ = queue.queue_get_event()
                if event["Pressed"] and (key := self._names.get(int(event["Keycode"]))):
                    found.append(Press(key, event["Time"] - self._clock.device_offset()))
        return sorted(found, key=lambda press: press.time)

    def close(self) -> None:
        """Stop listening."""
        for queue in self._queues:
            queue.queue_stop()
