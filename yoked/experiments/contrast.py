"""Contrast detection: which of two intervals held a faint Gabor, at a contrast that adapts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

import yoked as yk
from yoked.models import Weibull

CONTRASTS = np.geomspace(0.001, 1, 61).round(6)
"""What can be shown, in steps of 0.05 log units. Every other one can be the threshold."""
GRID = {"threshold": CONTRASTS[::2], "slope": (1.5, 2, 2.7, 3.5, 4.5), "p_lapse": (0.01, 0.04, 0.1)}


@dataclass(frozen=True)
class ContrastDetection(yk.Task):
    """Say which of two intervals held a faint Gabor. Its contrast follows the answers."""

    placement: Literal["threshold", "quest-plus", "staircase"] = yk.setting(
        "threshold",
        "Placement of trials: Bayesian at the threshold, quest-plus, or a 3-down-1-up staircase.",
    )
    n_trials: int = yk.setting(150, "Trials after the practice.")
    n_block_trials: int = yk.setting(50, "Trials between breaks.")
    n_practice: int = yk.setting(6, "Practice trials, which place nothing.")
    start_contrast: float = yk.setting(0.2, "Contrast of the practice, and a staircase's first.")
    frequency_cpd: float = yk.setting(2.0, "Spatial frequency, in cycles a degree.")
    sigma_deg: float = yk.setting(0.7, "SD of the Gabor's envelope.")
    interval_s: float = yk.setting(0.2, "Duration of each interval.")
    gap_s: float = yk.setting(0.5, "Time between the intervals.")
    deadline_s: float = yk.setting(3.0, "Time to answer after the second interval.")

    name = "contrast"
    choices = ("first", "second")
    keys = ("f", "j")
    instructions = (
        "A ring will appear twice. Faint stripes will be inside it once. Say whether that was the "
        "first time or the second, and guess if you saw none."
    )
    stimulus_columns = ("contrast",)
    column_ranges: ClassVar = {"contrast": yk.Range(0, 1)}
    psychometric = yk.Axis("contrast", "Contrast")
    triggers: ClassVar = {
        "first-blank": 20,
        "first-gabor": 21,
        "second-blank": 30,
        "second-gabor": 31,
    }
    observers = ("weibull",)
    background = (0.5, 0.5, 0.5)

    def __post_init__(self) -> None:
        known = ("threshold", "quest-plus", "staircase")
        rules = {
            f"placement must be one of {', '.join(known)}": self.placement in known,
            "trial counts must be above 0": min(self.n_trials, self.n_block_trials) > 0,
            "n_practice cannot be negative": self.n_practice >= 0,
            "start_contrast must be from 0.001 to 1": 0.001 <= self.start_contrast <= 1,
        }
        yk.require_design(self, rules)

    @property
    def placer(self) -> yk.Staircase | yk.QuestPlus:
        """What chooses each contrast."""
        if self.placement == "staircase":
            return yk.Staircase("contrast", step=(0.2, 0.2, 0.1), log=True, limits=(0.001, 1))
        aim = "threshold" if self.placement == "threshold" else ()
        return yk.QuestPlus(Weibull(), stimuli={"contrast": CONTRASTS}, grid=GRID, aim=aim)

    def schedule(self, rng: np.random.Generator, *, session: int, cell: int) -> pd.DataFrame:
        n_trials = self.n_practice + self.n_trials
        blocks = yk.block_columns(n_trials, self.n_practice, self.n_block_trials)
        answers = rng.choice(self.choices, n_trials)
        return pd.DataFrame({**blocks, "contrast": self.start_contrast, "answer": answers})

    def next_trial(self, scheduled: yk.Trial, history: Sequence[yk.Trial]) -> Mapping[str, Any]:
        return self.placer.place(self, scheduled, history)

    def timeline(self, trial: yk.Trial) -> Sequence[yk.Event]:
        gabor = yk.Grating(
            self.frequency_cpd,
            contrast=trial["contrast"],
            sigma_deg=self.sigma_deg,
            orientation_deg=90,
        )
        ring = yk.Shape("ring", size_deg=9 * self.sigma_deg, color=(0.3, 0.3, 0.3), line_deg=0.05)

        def interval(name: str) -> yk.Event:
            has_gabor = name == trial["answer"]
            shown = (gabor, ring) if has_gabor else (ring,)
            code = self.triggers[f"{name}-gabor" if has_gabor else f"{name}-blank"]
            return yk.Event(name, self.interval_s, shown, trigger=code, locks_eeg=name == "first")

        ask = (yk.Text("First or second?"),)
        return [
            yk.Event("fixation", 0.5, (yk.FIXATION,)),
            yk.Event("wait", 0.2),  # the cross would mask a Gabor that followed at once
            interval("first"),
            yk.Event("gap", self.gap_s),
            interval("second"),
            yk.Event("after", 0.2, opens_response=True),
            yk.Event("respond", self.deadline_s, ask, ends_on_response=True),
        ]

    def training_schedule(self, rng: np.random.Generator) -> pd.DataFrame:
        table = super().training_schedule(rng)
        return table.assign(contrast=rng.choice(CONTRASTS, len(table)))

    def encode(
        self, trials: yk.Trials, *, dt: float, noise: float, rng: np.random.Generator
    ) -> yk.Encoding:
        """One channel sees the compressed contrast, and another the ring, in periods of 0.1 s."""
        has_gabor = trials.answer_index[:, None] == [0, 1]
        signal = has_gabor * np.log1p(trials["contrast"] / 0.01)[:, None]
        periods = np.zeros((len(trials), 3, 2))
        periods[:, ::2, 0], periods[:, ::2, 1] = rng.normal(signal, noise), 1
        inputs = yk.hold(periods, 0.1, dt=dt, n_steps=round(0.5 / dt))
        return yk.Encoding.of_responses(inputs, trials, opens=round(0.3 / dt))
