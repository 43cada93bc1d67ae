"""A trial as still pictures and a sound file. Nothing flickers, and no screen is needed."""

import re
from pathlib import Path

import numpy as np
import PIL.Image
from matplotlib import font_manager
from PIL import ImageDraw, ImageFont
from scipy.io import wavfile

from yoked.core.events import Event, event_onsets
from yoked.core.outcomes import as_ended
from yoked.core.stimuli.kind import Color
from yoked.core.task import Task
from yoked.core.trials import Trial
from yoked.lab.controls import shown_timeline
from yoked.lab.plan import Plan
from yoked.lab.scenes.contrast import ASSUMED, calibration_problem
from yoked.lab.scenes.layers import Label, Picture, Scene, make_canvas
from yoked.lab.scenes.luminance import to_levels
from yoked.lab.scenes.surfaces import Field
from yoked.support.errors import warn_user
from yoked.support.files import replacing

SIZE_PX = (1600, 900)
_OVERSAMPLING = 2


def shown_events(task: Task, trial: Trial) -> list[Event]:
    """Return every event of a trial that is answered rightly."""
    choice = trial.get("answer", next(iter(task.choices), None))
    return [*shown_timeline(task, trial), *task.feedback(as_ended(task, trial, choice), choice)]


def write_stills(plan: Plan, trial: Trial, folder: Path) -> list[Path]:
    """Write the first frame of each event, answered rightly, and the trial's sound."""
    size = (SIZE_PX[0] * _OVERSAMPLING, SIZE_PX[1] * _OVERSAMPLING)
    events = shown_events(plan.task, trial)
    for stimulus in (each for event in events for each in event.stimuli):
        stimulus.check()
    canvas = make_canvas(plan.rig, plan.needs, plan.wording, size)
    if problem := calibration_problem(plan.rig, plan.needs):
        warn_user(f"{problem} The preview {ASSUMED}.")
    written = []
    for number, event in enumerate(events, 1):
        (scene,) = canvas.scenes(event, [(0,) * len(event.stimuli)])
        picture = paint(scene, size, plan.task.background, plan.wording.font)
        written.append(folder / f"{number}-{re.sub(r'[^A-Za-z0-9]+', '-', event.name)}.png")
        with replacing(written[-1]) as scratch:
            picture.reduce(_OVERSAMPLING).save(scratch)
    if (samples := plan.mixer().mix(events, event_onsets(events))) is not None:
        written.append(folder / "sound.wav")
        with replacing(written[-1]) as scratch:
            wavfile.write(scratch, plan.rig.sound.rate_hz, samples)
    return written


def paint(scene: Scene, size_px: tuple[int, int], background: Color, font: str) -> PIL.Image.Image:
    """Draw a scene as the window does."""
    picture = PIL.Image.new("RGB", size_px, tuple(to_levels(background)))
    pen, origin = ImageDraw.Draw(picture), complex(*size_px) / 2
    for layer in scene:
        if isinstance(layer, Label):
            at = origin + layer.centre.conjugate()
            face = font_manager.findfont(font_manager.FontProperties(family=[font, "DejaVu Sans"]))
            pen.multiline_text(
                (at.real, at.imag),
                layer.text,
                fill=tuple(to_levels(layer.color)),
                font=ImageFont.truetype(face, max(layer.height, 1)),
                anchor="mm",
                align="center",
            )
        elif isinstance(layer, Picture):
            width, height = (max(1, round(length)) for length in layer.size)
            corner = origin + layer.centre.conjugate() - complex(width, height) / 2
            image = PIL.Image.fromarray(layer.levels).resize((width, height), resample=0)
            picture.paste(image, (round(corner.real), round(corner.imag)), image.convert("RGBA"))
        elif isinstance(layer, Field):
            image, box = PIL.Image.fromarray(layer.levels()), layer.surface.box
            picture.paste(image, (box.left, size_px[1] - box.top), image)
        else:
            # Pillow puts whole coordinates at the centres of pixels.
            points = (origin - (0.5 + 0.5j) + layer.corners.conj()).astype(complex).view(float)
            for corners, color in zip(points.round(), layer.colors.view(np.uint8), strict=True):
                pen.polygon(corners.tolist(), fill=tuple(color[:3]))
    return picture
