"""All that can press a key, as one stream of presses."""

from collections.abc import Collection, Sequence

from yoked.lab.devices.buttons import Buttons
from yoked.lab.devices.keyboard import Keyboard, Press
from yoked.lab.devices.window import Window


class Inputs:
    """The keyboards, which count only while the window has the focus, and any buttons."""

    def __init__(self, window: Window, keyboard: Keyboard, buttons: Sequence[Buttons]) -> None:
        self.buttons, self._window, self._keyboard = buttons, window, keyboard
        self.has_focus = window.has_focus()
        """Whether the window had the focus when the keyboards were last read."""

    def typed(self, from_anywhere: Collection[str] = ()) -> list[Press]:
        """Return the keyboards' presses since the last call, without those in other windows."""
        presses, had_focus = self._keyboard.presses(), self.has_focus
        self.has_focus = self._window.has_focus()
        if had_focus and self.has_focus:
            return presses
        return [press for press in presses if press.key in from_anywhere]

    def presses(self, from_anywhere: Collection[str] = ()) -> list[Press]:
        """Return every device's presses since the last call, earliest first."""
        pressed = [press for device in self.buttons for press in device.presses()]
        return sorted(self.typed(from_anywhere) + pressed, key=lambda press: press.time)
