"""The PsychoPy window. Everything is built between trials, so that a frame only has to draw."""

import functools
import os
import platform
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
import PIL.Image

from yoked.core.stimuli.kind import Color
from yoked.lab.devices import desktop
from yoked.lab.devices.shader import FieldShader
from yoked.lab.scenes.layers import Label, Layer, Picture, Quads, Scene
from yoked.lab.scenes.luminance import to_levels
from yoked.lab.scenes.surfaces import Field
from yoked.lab.wording import Wording
from yoked.support.errors import YokedError, require_extra

Drawing = tuple[Callable[[], object], ...]
"""A scene that is ready to draw: one call for each layer."""

REHEARSAL_SIZE_PX = (700, 700)
_STAY_AWAKE_S = 10
_DISPLAY_LINK = "refreshEventHandlerMacOS"


def has_display() -> bool:
    """Say whether there is a screen to open a window on."""
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY"))


def require_drivers(*modules: str) -> None:
    """Raise unless PsychoPy's modules are there. On a newer Python the extra leaves them out."""
    if sys.version_info >= (3, 13) and not all(map(find_spec, modules)):
        raise YokedError(
            "Sessions with a screen or sound need PsychoPy, which needs Python 3.11 or 3.12; this "
            f"is {platform.python_version()}. Everything else works here."
        )
    require_extra("lab", *modules)


def load_psychopy() -> None:
    """Import PsychoPy without its changes to the search paths and its chatter."""
    require_drivers("psychopy", "psychtoolbox")
    os.environ.setdefault("PSYCHOPYNOPACKAGES", "1")
    desktop.claim_real_pixels()
    from psychopy import logging

    logging.console.setLevel(logging.ERROR)


class Window:
    """A full screen, or a small window for a rehearsal on a rig that is not described yet."""

    def __init__(self, background: Color, wording: Wording, *, screen: int, full: bool) -> None:
        if not has_display():
            raise YokedError(
                "There is no screen to open a window on: DISPLAY is not set. Use the rig's own "
                "desktop. Only a rehearsal with --fast runs without a screen."
            )
        load_psychopy()
        try:
            import pyglet
            from psychopy import visual

            desktop.prepare_screen(screen)
            self.psychopy = visual.Window(
                REHEARSAL_SIZE_PX,
                screen=screen,
                fullscr=full,
                color=to_levels(background).tolist(),
                colorSpace="rgb255",
                units="pix",
                title="yoked",
                allowGUI=not full,
                checkTiming=False,
                autoLog=False,
            )
        except Exception as error:
            raise YokedError(
                f"Cannot open a window on screen {screen}: {error}. Check the screen's number in "
                "the rig's file, and that the graphics driver offers OpenGL."
            ) from error
        self._visual, self._gl, self._wording = visual, pyglet.gl, wording
        self.psychopy.mouseVisible = not full
        width, height = map(int, self.psychopy.frameBufferSize)
        self.size_px = (width, height)
        # PsychoPy's pixels are points, each of which is several pixels on a Retina screen.
        self._pixels_a_point = width / self.psychopy.clientSize[0]
        self._shader = FieldShader(self._gl, self.size_px)
        self._label = functools.lru_cache(256)(self._label)  # type: ignore[method-assign]
        self._display_link = getattr(self.psychopy.backend, _DISPLAY_LINK, None)
        self._woken_at = 0.0
        self.psychopy.winHandle.activate()

    @property
    def hides_vsync(self) -> bool:
        """Whether flips keep step with or without vsync, as PsychoPy makes them from macOS 14."""
        return self._display_link is not None

    def has_focus(self) -> bool:
        """Say whether typing goes to this window."""
        return desktop.has_focus(self.psychopy.winHandle)

    def prepare(self, scene: Scene) -> Drawing:
        """Do everything for a scene but draw it."""
        return tuple(map(self._prepared, scene))

    def draw(self, drawing: Drawing) -> None:
        """Draw into the back buffer."""
        for draw_layer in drawing:
            draw_layer()

    def flip(self) -> None:
        """Show what was drawn. This returns when the refresh has begun."""
        self._stay_awake()
        self.psychopy.flip()

    def attend(self) -> None:
        """Answer the window system, which takes a silent window for a hung one."""
        self._stay_awake()
        self.psychopy.winHandle.dispatch_events()

    def ignore_refresh(self) -> None:
        """Let flips come at any time, for a rehearsal that keeps time by the clock."""
        self.psychopy.winHandle.set_vsync(False)
        vars(self.psychopy.backend).pop(_DISPLAY_LINK, None)  # a flip waits for it if it is there

    def close(self) -> None:
        """Give the screen back."""
        self.psychopy.close()

    def _stay_awake(self) -> None:
        if time.monotonic() > self._woken_at + _STAY_AWAKE_S:
            self._woken_at = time.monotonic()
            desktop.stay_awake(self.psychopy.winHandle)

    def _prepared(self, layer: Layer) -> Callable[[], object]:
        if isinstance(layer, Quads):
            pointers = (layer.corners.ctypes.data, layer.colors.ctypes.data)
            return functools.partial(self._draw_quads, layer, *pointers)
        if isinstance(layer, Field):
            return self._shader.prepare(layer)
        return (self._label(layer) if isinstance(layer, Label) else self._picture(layer)).draw

    def _draw_quads(self, quads: Quads, corners: int, colors: int) -> None:
        """Hand OpenGL the finished arrays, with no shader or texture to set up."""
        gl, (width, height) = self._gl, self.size_px
        gl.glPushMatrix()
        gl.glLoadIdentity()
        gl.glScalef(2 / width, 2 / height, 1)
        gl.glEnableClientState(gl.GL_VERTEX_ARRAY)
        gl.glEnableClientState(gl.GL_COLOR_ARRAY)
        gl.glVertexPointer(2, gl.GL_FLOAT, 0, corners)
        gl.glColorPointer(4, gl.GL_UNSIGNED_BYTE, 0, colors)
        gl.glDrawArrays(gl.GL_QUADS, 0, quads.corners.size)
        gl.glDisableClientState(gl.GL_COLOR_ARRAY)
        gl.glDisableClientState(gl.GL_VERTEX_ARRAY)
        gl.glPopMatrix()

    def _label(self, label: Label) -> Any:
        (width, height), scale = self.size_px, self._pixels_a_point
        text = self._visual.TextStim(
            self.psychopy,
            label.text,
            font=self._wording.font,
            languageStyle=self._wording.script,
            pos=(label.centre.real / scale, label.centre.imag / scale),
            height=label.height / scale,
            wrapWidth=min(0.9 * width, 1.1 * height) / scale,
            color=to_levels(label.color).tolist(),
            colorSpace="rgb255",
            autoLog=False,
        )
        text.draw()  # the first drawing uploads the glyphs
        self.psychopy.clearBuffer()
        return text

    def _picture(self, picture: Picture) -> Any:
        scale = self._pixels_a_point
        # PsychoPy prints an error for an image that is one pixel wide or high.
        repeats = [2 if length == 1 else 1 for length in picture.levels.shape]
        return self._visual.ImageStim(
            self.psychopy,
            PIL.Image.fromarray(np.tile(picture.levels, repeats)),
            pos=(picture.centre.real / scale, picture.centre.imag / scale),
            size=[length / scale for length in picture.size],
            interpolate=picture.levels.shape[1] > picture.size[0],
            autoLog=False,
        )
