"""Random-dot motion. Copy this file into a folder, then: yoked init FOLDER --task random-dots"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import yoked as yk


@dataclass(frozen=True)
class RandomDots(yk.Task):
    """Report whether a cloud of dots drifts left or right."""

    n_trials: int = yk.setting(320, "Trials in a session, in four blocks.")
    coherences: tuple[float, ...] = yk.setting((0.04, 0.08, 0.16, 0.32), "Shares that drift.")
    n_dots: int = yk.setting(100, "Dots in the cloud.")
    cloud_deg: float = yk.setting(8.0, "Width and height of the cloud.")
    speed_deg_s: float = yk.setting(5.0, "Speed of every dot.")
    update_hz: float = yk.setting(20.0, "Steps a second; it must divide the refresh rate.")
    motion_s: float = yk.setting(0.8, "Duration of the motion.")

    choices = ("left", "right")
    keys = ("f", "j")
    instructions = "Some of the dots drift together. Report whether they go left or right."
    triggers = {"left": 21, "right": 22}
    stimulus_columns = ("motion",)
    conditions = ("strength",)
    contrast = yk.Contrast("strength", "strong", "weak")
    psychometric = yk.Axis("motion", "Coherence towards the right")
    observers = ("psychometric",)

    def schedule(self, rng, *, session, cell):
        motion = rng.permutation(np.resize(np.outer(self.coherences, [-1, 1]), self.n_trials))
        return pd.DataFrame(
            {
                "block": 1 + 4 * np.arange(self.n_trials) // self.n_trials,
                "motion": motion,
                "strength": np.where(abs(motion) > np.median(self.coherences), "strong", "weak"),
                "answer": np.where(motion < 0, "left", "right"),
            }
        )

    def _headings(self, seed, motion):
        """Each dot's direction at each update, as a complex number of length 1."""
        turns = np.random.default_rng(seed).random(
            (round(self.motion_s * self.update_hz), self.n_dots)
        )
        turns[:, : round(abs(motion) * self.n_dots)] = 0.5 * (motion < 0)
        return np.exp(2j * np.pi * turns)

    def timeline(self, trial):
        def place(update):
            start = np.random.default_rng([trial["stimulus_seed"], 1]).random((self.n_dots, 2))
            path = self._headings(trial["stimulus_seed"], trial["motion"])[:update].sum(axis=0)
            moved = np.column_stack([path.real, path.imag]) * self.speed_deg_s / self.update_hz
            wrapped = (start + moved / self.cloud_deg) % 1 - 0.5
            return yk.Placement(wrapped * self.cloud_deg, np.zeros(self.n_dots))

        dots = yk.Elements(place, size_deg=(0.15, 0.15), shape="ellipse", period=1 / self.update_hz)
        onset = {
            "trigger": self.triggers[trial["answer"]],
            "opens_response": True,
            "locks_eeg": True,
        }
        return [
            yk.Event("fixation", 1.0, (yk.FIXATION,)),
            yk.Event("motion", self.motion_s, (dots, yk.FIXATION), **onset),
            yk.Event("respond", 1.5, (yk.FIXATION,), ends_on_response=True),
        ]

    def encode(self, trials, *, dt, noise, rng):
        """A network gets the mean rightward motion of the very dots that the person saw."""
        seeds = trials.stimulus_seeds()  # an imported trial has none, and gets dots like its own
        shown = [self._headings(seeds.get(row, row), m) for row, m in enumerate(trials["motion"])]
        drift = np.real(shown).mean(axis=2)
        seen = 4 * rng.normal(drift, 0.5 * noise)[..., None]
        inputs = yk.hold(seen, 1 / self.update_hz, dt=dt, n_steps=round(self.motion_s / dt))
        return yk.Encoding.of_choices(inputs, trials.answer_index, n_choices=2, opens=0)
