"""Posner cueing. Copy this file into a folder, then: yoked init FOLDER --task posner"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import yoked as yk


@dataclass(frozen=True)
class Posner(yk.Task):
    """An arrow points to the side on which a bar will probably appear. Report its tilt."""

    n_trials: int = yk.setting(320, "Trials in a session, in four blocks.")
    p_valid: float = yk.setting(0.75, "Share of targets on the cued side.")
    wait_s: tuple[float, float] = yk.setting((1.0, 1.4), "Range of the wait after the cue.")
    tilts_deg: tuple[float, ...] = yk.setting((1, 2, 4, 8), "Tilts of the bar, either way.")

    choices = ("anticlockwise", "clockwise")
    keys = ("f", "j")
    instructions = "Look at the cross, and attend where the arrow points. Report the tilt."
    triggers = {"left": 11, "right": 12, "valid": 21, "invalid": 22}
    stimulus_columns = ("tilt",)
    conditions = ("validity", "cued")
    contrast = yk.Contrast("validity", "invalid", "valid", measure="response_time")
    psychometric = yk.Axis("tilt", "Clockwise tilt (degrees)")
    observers = ("psychometric", "diffusion")
    eeg_measures = {
        # Attention lowers alpha on the side of the head opposite the cued place.
        "attention": {
            "label": "lateralised alpha",
            "channels": ["PO7", "PO8", "O1", "O2"],
            "side_column": "cued",
            "band_hz": [8, 12],
            "window_s": [0.5, 1.0],
            "effect": -1.5,
        },
        "p3": {
            "label": "P3",
            "channels": ["Pz", "CPz"],
            "locked_to": "target",
            "window_s": [0.3, 0.5],
            "effect": 3,
        },
    }

    def schedule(self, rng, *, session, cell):
        number = np.arange(self.n_trials)
        tilts = np.outer(self.tilts_deg, [-1, -1, 1, 1])  # each way once for each cue
        trials = pd.DataFrame(
            {
                "validity": np.where(number < self.p_valid * self.n_trials, "valid", "invalid"),
                "cued": np.resize(["left", "right"], self.n_trials),
                "tilt": np.resize(tilts, self.n_trials),
                "delay_s": rng.uniform(*self.wait_s, self.n_trials).round(1),
            }
        ).sample(frac=1, random_state=rng, ignore_index=True)
        trials["answer"] = np.where(trials["tilt"] < 0, "anticlockwise", "clockwise")
        return trials.assign(block=1 + 4 * number // self.n_trials)

    def derive(self, table):
        return {"evidence": table["tilt"]} if "tilt" in table else {}  # for the diffusion observer

    def timeline(self, trial):
        cued, validity = trial["cued"], trial["validity"]
        is_left = (cued == "left") == (validity == "valid")
        arrow = yk.Text("<" if cued == "left" else ">")
        place = (-6 if is_left else 6, 0)
        bar = yk.Shape(
            "rectangle", size_deg=(0.1, 1), orientation_deg=-trial["tilt"], position_deg=place
        )
        onset = {"trigger": self.triggers[validity], "opens_response": True}
        return [
            yk.Event("fixation", 1.0, (yk.FIXATION,)),
            yk.Event("cue", 0.2, (arrow,), trigger=self.triggers[cued], locks_eeg=True),
            yk.Event("wait", trial["delay_s"], (yk.FIXATION,)),
            yk.Event("target", 0.1, (bar, yk.FIXATION), **onset),
            yk.Event("respond", 1.5, (yk.FIXATION,), ends_on_response=True),
        ]
