"""The patches and the tone whose readings go into a rig's file."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np

from yoked.lab.devices.clocks import Clock
from yoked.lab.devices.inputs import Inputs
from yoked.lab.devices.keyboard import Keyboard
from yoked.lab.devices.speaker import Speaker
from yoked.lab.devices.stage import open_window
from yoked.lab.plan import Plan
from yoked.lab.scenes.layers import Label, Picture
from yoked.lab.scenes.loudness import REFERENCE_DBFS, REFERENCE_HZ
from yoked.stimuli.tones import tone_sequence

LEVELS = (0, 64, 128, 192, 255)


def show_patches(plan: Plan) -> None:
    """Show each primary at each level in turn, for a photometer, drawn as stimuli are."""
    clock, settings = Clock(), plan.settings
    keys = (settings.continue_key, settings.abort_key)
    with (
        closing(open_window(plan.rig, plan.wording, (0.0, 0.0, 0.0))) as window,
        closing(Keyboard(clock, keys)) as keyboard,
    ):
        height, inputs = window.size_px[1], Inputs(window, keyboard, [])
        for name, levels in _patches(plan.rig.luminance.levels or LEVELS):
            words = f"{name}. Next: {keys[0].upper()}. Stop: {keys[1].upper()}."
            caption = Label(words, -0.45j * height, height / 40, (0.5, 0.5, 0.5))
            drawing = window.prepare((Picture(levels, 0j, (height / 2, height / 2)), caption))
            while not (pressed := {press.key for press in inputs.presses()} & set(keys)):
                window.draw(drawing)
                window.flip()
                clock.sleep_until(clock.now() + 0.05)
            if settings.abort_key in pressed:
                return


def play_reference_tone(plan: Plan, *, frequency_hz: float = REFERENCE_HZ, seconds: float) -> None:
    """Play a tone at the reference level and with no correction, for a sound level meter."""
    clock, rate = Clock(), plan.rig.sound.rate_hz
    tone = tone_sequence([frequency_hz], rate, tone_s=seconds, gap_s=0, ramp_s=0.1)
    with closing(Speaker(plan.rig.sound, clock)) as speaker:
        speaker.play(tone * np.float32(10 ** (REFERENCE_DBFS / 20)))
        clock.sleep_until(clock.now() + seconds + 0.3)


def _patches(levels: tuple[int, ...]) -> Iterator[tuple[str, np.ndarray]]:
    for primary, name in zip(np.eye(3), ("red", "green", "blue"), strict=True):
        for level in levels:
            yield f"{name}_cd_m2 at level {level}", np.full((2, 2, 3), level * primary, np.uint8)
