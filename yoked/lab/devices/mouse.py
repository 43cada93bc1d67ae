"""The pointer and its clicks, as the window hears of them."""

from typing import NamedTuple

from yoked.core.stimuli.kind import Point
from yoked.lab.devices.clocks import Clock
from yoked.lab.devices.window import Window
from yoked.lab.scenes.layers import Canvas

_LEFT_BUTTON = 1


class Click(NamedTuple):
    """The left button going down, on the run's clock."""

    position_deg: Point
    time: float


class Mouse:
    """A click is stamped when it is heard of, which is up to a frame after it was made."""

    position_deg: Point = (0.0, 0.0)

    def __init__(self, window: Window, canvas: Canvas, clock: Clock) -> None:
        self._window, self._canvas, self._clock = window, canvas, clock
        self._handle, self._clicks = window.psychopy.winHandle, list[Click]()
        self._is_always_visible = window.psychopy.mouseVisible
        self._handle.push_handlers(
            on_mouse_motion=self._moved, on_mouse_drag=self._moved, on_mouse_press=self._pressed
        )

    def show(self) -> None:
        """Put the pointer at the centre, so that one report cannot bias the next."""
        self._handle.set_mouse_position(self._handle.width // 2, self._handle.height // 2)
        self.position_deg = (0.0, 0.0)
        self._window.psychopy.mouseVisible = True

    def hide(self) -> None:
        """Take the pointer off a full screen."""
        self._window.psychopy.mouseVisible = self._is_always_visible

    def clicks(self) -> list[Click]:
        """Return the clicks since the last call."""
        self._window.attend()
        clicks, self._clicks = self._clicks, []
        return clicks

    def _moved(self, x: int, y: int, *_: int) -> None:
        # The window counts in points, each of which is several pixels on a Retina screen.
        width, height = self._handle.width, self._handle.height
        points = complex(x + 0.5 - width / 2, y - 0.5 - height / 2)  # a click's rows start at 1
        self.position_deg = self._canvas.to_degrees(points * self._window.size_px[0] / width)

    def _pressed(self, x: int, y: int, button: int, modifiers: int) -> None:
        self._moved(x, y)
        if button == _LEFT_BUTTON:
            self._clicks.append(Click(self.position_deg, self._clock.now()))
