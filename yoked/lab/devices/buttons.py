"""Button boxes and gamepads. Each button stands for a key, which the rig's file names."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from yoked.lab.devices.clocks import Clock
from yoked.lab.devices.keyboard import Press
from yoked.lab.rig import ButtonBoxSettings, GamepadSettings
from yoked.support.errors import YokedError, require_extra
from yoked.support.names import unknown_name

_XID_START, _XID_BYTES, _XID_IS_DOWN, _XID_PORT = ord("k"), 6, 0x10, 0x0F
_MOST_STEPS = 8


class Buttons(ABC):
    """A device with numbered buttons."""

    name: str
    """What the rig's check calls it."""

    def __init__(self, keys: Mapping[int, str], clock: Clock) -> None:
        self.keys, self._clock = keys, clock
        self.seen: set[int] = set()
        """Every button that has been pressed, whether or not it stands for a key."""
        self._arrived: deque[tuple[int, float]] = deque()

    def presses(self) -> list[Press]:
        """Return the presses since the last call, earliest first."""
        self._poll()
        arrived = [self._arrived.popleft() for _ in range(len(self._arrived))]
        self.seen.update(button for button, _ in arrived)
        return [Press(self.keys[button], time) for button, time in arrived if button in self.keys]

    @abstractmethod
    def close(self) -> None:
        """Give the device back."""

    @abstractmethod
    def _poll(self) -> None:
        """Bring `_arrived` up to date, or raise if the device is known to be gone."""


class ButtonBox(Buttons):
    """A box on a serial port. A thread waits for its bytes, and stamps each on arrival."""

    name = "Button box"

    def __init__(self, settings: ButtonBoxSettings, clock: Clock) -> None:
        super().__init__(settings.buttons, clock)
        require_extra("lab", "serial")
        from serial import Serial

        self._port, self._error = settings.port, ""
        try:
            self._serial = Serial(settings.port, settings.baud, timeout=0.1, exclusive=True)
        except (OSError, ValueError) as error:
            raise self._failure("cannot be opened", error) from error
        self._closing = threading.Event()
        decode = _PROTOCOLS[settings.protocol]
        self._thread = threading.Thread(target=self._listen, args=(decode,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._serial.close()

    def _poll(self) -> None:
        if self._error:
            raise self._failure("has stopped working", self._error)

    def _listen(self, decode: Callable[[Iterator[int]], Iterator[int]]) -> None:
        try:
            for button in decode(self._bytes()):
                self._arrived.append((button, self._clock.now()))
        except Exception as error:  # nobody else would hear of it
            self._error = str(error) or type(error).__name__

    def _bytes(self) -> Iterator[int]:
        while not self._closing.is_set():
            yield from self._serial.read(self._serial.in_waiting or 1)

    def _failure(self, what: str, cause: object) -> YokedError:
        return YokedError(
            f"The button box on '{self._port}' {what}: {cause}. Check its cable, [button_box] in "
            "the rig's file, and that no other program holds the port."
        )


def _rising_bits(states: Iterator[int]) -> Iterator[int]:
    """Each byte holds the state of buttons 1 to 8, from its lowest bit up."""
    before = 0
    for state in states:
        yield from (bit + 1 for bit in range(8) if (state & ~before) >> bit & 1)
        before = state


def _xid_presses(stream: Iterator[int]) -> Iterator[int]:
    """Cedrus's packets: 'k', a byte for the port, direction and button, and four of a timer."""
    packet: list[int] = []
    for byte in stream:
        if packet or byte == _XID_START:
            packet.append(byte)
        # Ports other than 0 are light sensors, voice keys and the like.
        if len(packet) == 2 and byte & _XID_IS_DOWN and not byte & _XID_PORT:
            yield byte >> 5 or 8
        if len(packet) == _XID_BYTES:
            packet.clear()


_PROTOCOLS: dict[str, Callable[[Iterator[int]], Iterator[int]]] = {
    "bytes": iter,
    "bits": _rising_bits,
    "xid": _xid_presses,
}


class Gamepad(Buttons):
    """A gamepad or joystick, through pyglet. A press is stamped by the frame that notices it."""

    name = "Gamepad"

    def __init__(self, settings: GamepadSettings, clock: Clock) -> None:
        super().__init__(settings.buttons, clock)
        try:
            pads, self._step = _connected_pads()
            self._pad = _chosen(pads, settings.name)
            self._pad.open()
        except YokedError:
            raise
        except Exception as error:  # each system's driver has its own kinds
            raise YokedError(
                f"Cannot open a gamepad: {error}. Plug it in. On Linux, join the group input."
            ) from error
        self._pad.push_handlers(on_joybutton_press=self._pressed)

    def close(self) -> None:
        self._pad.close()

    def _poll(self) -> None:
        # A step serves one source of events, and an unplugged pad is always ready on Linux.
        for _ in range(_MOST_STEPS):
            if not self._step(0):
                return

    def _pressed(self, pad: object, index: int) -> None:
        self._arrived.append((index + 1, self._clock.now()))


def _connected_pads() -> tuple[list[Any], Callable[[float], bool]]:
    """Return pyglet's joysticks, and the step of its event loop, without which they are silent."""
    import pyglet

    return pyglet.input.get_joysticks(), pyglet.app.platform_event_loop.step


def _chosen(pads: list[Any], name: str) -> Any:
    if not pads:
        raise LookupError("none was found")
    named = [pad for pad in pads if name.lower() in pad.device.name.lower()]
    if not named:
        raise unknown_name("gamepad", name, [pad.device.name for pad in pads])
    if len(named) > 1:
        raise YokedError(
            f"There are several gamepads: {', '.join(pad.device.name for pad in named)}. Unplug "
            "the others, or set name under [gamepad] in the rig's file."
        )
    return named[0]
