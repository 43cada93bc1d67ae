"""What PsychoPy's window leaves to each system: scaling, screens, focus and staying awake."""

import ctypes
import sys
from typing import Any

_PER_MONITOR_AWARE = 2
_PER_MONITOR_CONTEXT = ctypes.c_void_p(-3)


def claim_real_pixels() -> None:
    """Stop Windows from stretching the picture on a scaled screen. Call it before any window."""
    if sys.platform == "win32":
        ctypes.windll.shcore.SetProcessDpiAwareness(_PER_MONITOR_AWARE)
        # That is refused if the program that hosts Python has chosen already, and this is not.
        ctypes.windll.user32.SetThreadDpiAwarenessContext(_PER_MONITOR_CONTEXT)


def n_screens() -> int:
    """Count the screens that PsychoPy can open a window on."""
    import pyglet

    display = pyglet.canvas.get_display()
    n_monitors = len(display.get_screens())
    if sys.platform == "linux":  # a monitor is either part of one X screen, or one of its own
        return max(n_monitors, _xlib().XScreenCount(display._display))
    return n_monitors


def has_focus(window: Any) -> bool:
    """Ask the system whether typing goes to this pyglet window."""
    if sys.platform == "win32":
        foreground = ctypes.windll.user32.GetForegroundWindow
        foreground.restype = ctypes.c_void_p
        return bool(foreground() == window._hwnd)
    if sys.platform == "darwin":
        return bool(window._nswindow.isKeyWindow())
    focused, unused = _xlib().Window(), ctypes.c_int()
    _xlib().XGetInputFocus(window._x_display, ctypes.byref(focused), ctypes.byref(unused))
    return focused.value in (window._window, window._view)


def stay_awake(window: Any) -> None:
    """Restart the system's idle timer, which a break or a button box would let run out."""
    if sys.platform == "linux":  # where PsychoPy's own call does nothing
        _xlib().XResetScreenSaver(window._x_display)
    else:
        from psychopy.platform_specific import sendStayAwake

        sendStayAwake()


def _xlib() -> Any:
    from pyglet.libs.x11 import xlib

    return xlib
