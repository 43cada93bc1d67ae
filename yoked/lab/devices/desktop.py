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


def prepare_screen(screen: int) -> None:
    """Let the next window open on this screen, or raise if there is none with that number."""
    import pyglet

    display = pyglet.canvas.get_display()
    # On Linux, a monitor is either part of the first X screen or an X screen of its own.
    n_x_screens = _xlib().XScreenCount(display._display) if sys.platform == "linux" else 1
    if screen >= (n_screens := max(len(display.get_screens()), n_x_screens)):
        raise LookupError(f"the screens here are numbered 0 to {n_screens - 1}")
    if 0 < screen < n_x_screens:
        # Otherwise pyglet asks to share its hidden window's context, which is on the first.
        pyglet.gl.current_context = None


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
