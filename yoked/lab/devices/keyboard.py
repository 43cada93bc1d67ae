"""Key presses, stamped by Psychtoolbox as they arrive and not when they are polled."""

import ctypes
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from yoked.lab.devices.clocks import Clock
from yoked.lab.devices.window import load_psychopy
from yoked.support.errors import YokedError
from yoked.support.names import unknown_name

_SCAN_CODES = {
    0x02: (*"1234567890", "minus", "equal"),
    0x10: (*"qwertyuiop", "bracketleft", "bracketright"),
    0x1E: (*"asdfghjkl", "semicolon", "apostrophe", "quoteleft", "lshift", "backslash"),
    0x2C: (*"zxcvbnm", "comma", "period", "slash", "rshift"),
    0x56: ("less",),
}
"""Runs of keys on a US keyboard, each by the scan code of its first."""
_SCAN_CODE_TO_VIRTUAL_KEY = 3


class Press(NamedTuple):
    """A key going down, on the run's clock."""

    key: str
    time: float


class Keyboard:
    """Every keyboard of the machine, whichever window has the focus.

    It reads Psychtoolbox's event queues themselves. PsychoPy's ``getKeys`` sorts presses by whether
    they were released, and so loses a tap that falls between two polls.
    """

    def __init__(self, clock: Clock, keys: Iterable[str]) -> None:
        load_psychopy()
        from psychopy.hardware.keyboard import keyNames
        from psychtoolbox import hid

        self._clock, self._names = clock, keyNames
        if sys.platform == "win32":
            to_virtual = ctypes.windll.user32.MapVirtualKeyW
            self._names = by_place(keyNames, lambda x: to_virtual(x, _SCAN_CODE_TO_VIRTUAL_KEY))
        for key in keys:
            if key not in self._names.values():
                raise unknown_name("key", key, sorted(set(self._names.values())))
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


def by_place(names: Mapping[int, str], virtual_key: Callable[[int], int]) -> dict[int, str]:
    """Undo the layout, through which Psychtoolbox passes each key's scan code on Windows."""
    placed = {
        virtual_key(code): name
        for first, run in _SCAN_CODES.items()
        for code, name in enumerate(run, first)
    }
    return {code: name for code, name in names.items() if name not in placed.values()} | placed
