"""Shows stimuli in the real window of a calibrated rig, and saves its pixels in a folder."""

import sys
from pathlib import Path

import numpy as np

import yoked as yk
from yoked.lab.devices.clocks import Clock
from yoked.lab.devices.ports import TriggerLine
from yoked.lab.devices.stage import Stage, open_window
from yoked.lab.needs import needs_of
from yoked.lab.rig import Rig
from yoked.lab.scenes.layers import make_canvas
from yoked.lab.scenes.stills import paint
from yoked.lab.wording import read_wording

GREY = (0.5, 0.5, 0.5)
PEAKS_CD_M2 = {"red_cd_m2": 25, "green_cd_m2": 85, "blue_cd_m2": 9}
BLACK_CD_M2 = 0.05
WIDTH_CM, DISTANCE_CM = 50, 100
CONTRASTS = (0.004, 0.01, 0.05, 0.3, 1.0)


def readings(curve=lambda share: share**2.2, levels=(0, 64, 128, 192, 255)):
    return {"levels": levels} | {
        name: [BLACK_CD_M2 + peak * curve(level / 255) for level in levels]
        for name, peak in PEAKS_CD_M2.items()
    }


def emitted(pixels, curve=lambda share: share**2.2):
    """What a photometer would read from each pixel."""
    return BLACK_CD_M2 + curve(pixels[..., :3] / 255) @ list(PEAKS_CD_M2.values())


def gabor(contrast, **more):
    return yk.Grating(2.5, contrast=contrast, sigma_deg=0.8, orientation_deg=30, **more)


class Grey(yk.Task):
    choices, keys, background = ("a", "b"), ("f", "j"), GREY

    def schedule(self, rng, *, session, cell):
        raise NotImplementedError

    def timeline(self, trial):
        return [yk.Event("respond", 1, opens_response=True)]


def main(folder):
    screen = {"width_cm": WIDTH_CM, "distance_cm": DISTANCE_CM, "refresh_hz": 100}
    rig, wording = Rig(screen=screen, luminance=readings()), read_wording()
    window = open_window(rig, wording, GREY)
    canvas = make_canvas(rig, needs_of(Grey(), [{"answer": "a"}]), wording, window.size_px)
    stage = Stage(Clock(), canvas, TriggerLine(rig.triggers), 100, window=window)

    def shot(*stimuli, frame=0):
        window.draw(stage.frames(yk.Event("shown", 0.5, stimuli))[frame])
        pixels = np.asarray(window.psychopy.getMovieFrame(buffer="back"))
        window.flip()
        return pixels

    shots = {f"gabor {contrast}": shot(gabor(contrast)) for contrast in (0, *CONTRASTS)}
    shots["drifted"] = shot(gabor(0.3, drift_hz=2), frame=10)
    mixture = (
        yk.Shape("rectangle", size_deg=(20, 1), color=(1, 0, 0)),
        yk.Noise(1, contrast=0.1, size_deg=(3, 2), position_deg=(-5, 2)),
        gabor(0.3, drift_hz=2, position_deg=(-5, 1)),
        yk.Grating(1, contrast=0.3, size_deg=3, drift_hz=-1, position_deg=(-4, 1)),
        yk.ImageFile(folder / "half.png", size_deg=3, position_deg=(5, 0.3)),
    )
    shots["mixture"] = shot(*mixture)
    shots["preview"] = np.asarray(paint(canvas.still(*mixture), window.size_px, GREY, "Arial"))
    np.savez(folder / "shots.npz", **shots)
    window.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
