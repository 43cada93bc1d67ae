"""A starter task. Edit it, then run `yoked check --no-rig` and `yoked preview`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import yoked as yk


@dataclass(frozen=True)
class Tilt(yk.Task):
    """Report whether a briefly shown bar leans left or right."""

    name = "tilt"

    # The design. Each field can also be set under [design] in study.toml.
    n_trials: int = yk.setting(240, "Trials in a session.")
    n_block_trials: int = yk.setting(60, "Trials between breaks.")
    tilts_deg: tuple[float, ...] = yk.setting((1.0, 2.0, 4.0, 8.0), "Tilts from vertical.")
    stimulus_s: float = yk.setting(0.2, "How long the bar is shown.")

    choices = ("left", "right")
    keys = ("f", "j")
    instructions = "A bar will appear briefly. Report whether its top leans left or right."
    triggers = {"left": 21, "right": 22}

    # What the analysis needs to know.
    stimulus_columns = ("tilt_deg",)
    conditions = ("difficulty",)
    contrast = yk.Contrast("difficulty", "easy", "hard")
    psychometric = yk.Axis("tilt_deg", "Tilt to the right (degrees)")
    observers = ("psychometric",)

    def schedule(self, rng, *, session, cell):
        """One row a trial, with the right answer. Draw only from rng."""
        signed = [side * tilt for tilt in self.tilts_deg for side in (-1, 1)]
        tilts = rng.permutation(np.resize(signed, self.n_trials))
        return pd.DataFrame(
            {
                "block": 1 + np.arange(self.n_trials) // self.n_block_trials,
                "tilt_deg": tilts,
                "difficulty": np.where(abs(tilts) > np.median(self.tilts_deg), "easy", "hard"),
                "answer": np.where(tilts < 0, "left", "right"),
            }
        )

    def timeline(self, trial):
        """What the person sees. Angles run anticlockwise from horizontal."""
        placement = yk.Placement(np.zeros((1, 2)), np.array([90 - trial["tilt_deg"]]))
        bar = yk.Elements(lambda update: placement, size_deg=(3.0, 0.2))
        return [
            yk.Event("fixation", 1.0, (yk.FIXATION,)),
            yk.Event(
                "bar",
                self.stimulus_s,
                (bar,),
                trigger=self.triggers[trial["answer"]],
                opens_response=True,
                locks_eeg=True,
            ),
            yk.Event("respond", 2.0, (yk.FIXATION,), ends_on_response=True),
        ]

    def encode(self, trials, *, dt, noise, rng):
        """What a network gets: the tilt, with sensory noise, for as long as the bar is shown."""
        seen = rng.normal(trials["tilt_deg"], 3 * noise) / max(self.tilts_deg)
        n_steps = round((self.stimulus_s + 0.2) / dt)
        inputs = yk.hold(seen[:, None, None], self.stimulus_s, dt=dt, n_steps=n_steps)
        return yk.Encoding.of_choices(inputs, trials.answer_index, n_choices=2, opens=0)
