"""Draws gratings and noise on the graphics card, so that a frame of drift sends only its phase.

`Field.levels` says the same in NumPy, and a test holds the two equal.
"""

import ctypes
import functools
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoked.lab.scenes.contrast import DITHER_MARGIN, DITHER_STEPS, N_ENTRIES
from yoked.lab.scenes.surfaces import Field, Surface
from yoked.support.errors import YokedError

_VERTEX = """#version 120
varying vec2 at;
void main() { gl_Position = gl_Vertex; at = gl_MultiTexCoord0.xy; }
"""
_FRAGMENT = """#version 120
uniform sampler2D table, waves[{n_waves}];
uniform vec2 weights[{n_waves}];
varying vec2 at;
void main() {{
    float contrast = {contrast};
    float entry = (contrast + 1.0) * {last_entry} / 2.0 + 0.5;
    vec3 exact = texture2D(table, vec2(entry / ({last_entry} + 1.0), 0.5)).rgb;
    float dither = mix({margin}, 1.0 - {margin}, fract(dot(gl_FragCoord.xy, vec2{steps})));
    gl_FragColor = vec4(floor(exact + dither) / 255.0, texture2D(waves[0], at).b);
}}
"""


@dataclass(frozen=True)
class _Uploaded:
    """A surface on the card, which is freed once no drawing holds this."""

    program: int
    weights_at: int
    commands: int


class FieldShader:
    """The programs and textures of one window."""

    def __init__(self, gl: Any, size_px: tuple[int, int]) -> None:
        self._gl, self._size_px = gl, size_px
        self._uploaded: weakref.WeakKeyDictionary[Surface, _Uploaded] = weakref.WeakKeyDictionary()
        self._unused: list[tuple[int, list[int]]] = []
        self._programs: dict[int, int] = {}

    def prepare(self, field: Field) -> Callable[[], None]:
        """Return the call that draws a field."""
        is_new = field.surface not in self._uploaded
        if is_new:
            self._uploaded[field.surface] = self._upload(field.surface)
        weights = field.weights()
        packed = (ctypes.c_float * len(weights))(*weights)
        draw = functools.partial(self._draw, self._uploaded[field.surface], packed)
        if is_new:  # a driver finishes its work on the first drawing, which must not cost a frame
            draw()
            self._gl.glClear(self._gl.GL_COLOR_BUFFER_BIT)
        return draw

    def _draw(self, uploaded: _Uploaded, weights: Any) -> None:
        gl = self._gl
        gl.glUseProgram(uploaded.program)
        gl.glUniform2fv(uploaded.weights_at, len(weights) // 2, weights)
        gl.glCallList(uploaded.commands)

    def _upload(self, surface: Surface) -> _Uploaded:
        gl, n_waves = self._gl, len(surface.waves)
        self._free_unused()
        if n_waves not in self._programs:
            self._programs[n_waves] = self._compile(n_waves)
        textures = [self._texture(surface.scale.table[None], gl.GL_LINEAR)]
        textures += [self._texture(wave, gl.GL_NEAREST) for wave in surface.waves]
        left, bottom, right, top = 2 * np.array(surface.box) / np.tile(self._size_px, 2) - 1
        gl.glNewList(commands := gl.glGenLists(1), gl.GL_COMPILE)
        for unit, texture in enumerate(textures):
            gl.glActiveTexture(gl.GL_TEXTURE0 + unit)
            gl.glBindTexture(gl.GL_TEXTURE_2D, texture)
        gl.glBegin(gl.GL_QUADS)
        for across, up in ((0, 0), (1, 0), (1, 1), (0, 1)):
            gl.glTexCoord2f(across, up)
            gl.glVertex2f(right if across else left, top if up else bottom)
        gl.glEnd()
        for unit in reversed(range(len(textures))):
            gl.glActiveTexture(gl.GL_TEXTURE0 + unit)
            gl.glBindTexture(gl.GL_TEXTURE_2D, 0)
        gl.glUseProgram(0)
        gl.glEndList()
        program = self._programs[n_waves]
        uploaded = _Uploaded(program, gl.glGetUniformLocation(program, b"weights"), commands)
        # Only noted here, since garbage can be collected in mid-frame or after the window closes.
        weakref.finalize(uploaded, self._unused.append, (commands, textures))
        return uploaded

    def _free_unused(self) -> None:
        gl = self._gl
        while self._unused:
            commands, textures = self._unused.pop()
            gl.glDeleteLists(commands, 1)
            gl.glDeleteTextures(len(textures), (gl.GLuint * len(textures))(*textures))

    def _texture(self, values: NDArray[np.float32], between: int) -> int:
        gl, values = self._gl, np.ascontiguousarray(values)
        name, target, (n_rows, n_columns, _) = gl.GLuint(), gl.GL_TEXTURE_2D, values.shape
        gl.glGenTextures(1, ctypes.byref(name))
        gl.glBindTexture(target, name)
        for setting in (gl.GL_TEXTURE_MIN_FILTER, gl.GL_TEXTURE_MAG_FILTER):
            gl.glTexParameteri(target, setting, between)
        for setting in (gl.GL_TEXTURE_WRAP_S, gl.GL_TEXTURE_WRAP_T):
            gl.glTexParameteri(target, setting, gl.GL_CLAMP_TO_EDGE)
        source = (gl.GL_RGB, gl.GL_FLOAT, values.ctypes.data)
        gl.glTexImage2D(target, 0, gl.GL_RGBA32F_ARB, n_columns, n_rows, 0, *source)
        gl.glBindTexture(target, 0)
        return name.value

    def _compile(self, n_waves: int) -> int:
        gl = self._gl
        terms = (f"dot(texture2D(waves[{i}], at).rg, weights[{i}])" for i in range(n_waves))
        fragment = _FRAGMENT.format(
            n_waves=n_waves,
            contrast=" + ".join(terms),
            last_entry=float(N_ENTRIES - 1),
            margin=DITHER_MARGIN,
            steps=DITHER_STEPS,
        )
        program = gl.glCreateProgram()
        for kind, source in ((gl.GL_VERTEX_SHADER, _VERTEX), (gl.GL_FRAGMENT_SHADER, fragment)):
            shader, text = gl.glCreateShader(kind), ctypes.create_string_buffer(source.encode())
            gl.glShaderSource(shader, 1, ctypes.cast(text, ctypes.POINTER(gl.GLchar)), None)
            gl.glCompileShader(shader)
            gl.glAttachShader(program, shader)
        gl.glLinkProgram(program)
        gl.glGetProgramiv(program, gl.GL_LINK_STATUS, is_linked := gl.GLint())
        if not is_linked.value:
            raise YokedError(
                "The graphics driver cannot draw these gratings or noise. It needs OpenGL 2.1, "
                f"and a texture unit for each of the {n_waves} rates of drift that overlap."
            )
        gl.glUseProgram(program)
        for unit, name in enumerate(["table", *(f"waves[{i}]" for i in range(n_waves))]):
            gl.glUniform1i(gl.glGetUniformLocation(program, name.encode()), unit)
        gl.glUseProgram(0)
        return program
