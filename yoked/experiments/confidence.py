"""Judging a masked grating, and then rating one's confidence.

The columns follow Hellmann, Zehetleitner and Rausch (2023), Psychological Review 130: 1521, and so
do the SOAs that a 60 Hz screen can show. The stimuli and the rest of the timing are ours.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

import yoked as yk

UNIT_SOA_S = 0.05
"""The SOA whose `evidence` is 1, and so at which an observer's `d_prime` holds."""


@dataclass(frozen=True)
class Confidence(yk.Task):
    """Say whether a masked grating was horizontal or vertical, and how sure you are."""

    soas_s: tuple[float, ...] = yk.setting(
        (0.0167, 0.0333, 0.0667, 0.1333), "How long the grating can last before the mask."
    )
    n_blocks: int = yk.setting(5, "Blocks, with a break after each.")
    n_repeats: int = yk.setting(10, "Trials of each SOA and orientation in a block.")
    n_practice: int = yk.setting(8, "Practice trials, at the longest SOA and with feedback.")
    size_deg: float = yk.setting(3.0, "Width of the grating and the mask.")
    grating_contrast: float = yk.setting(0.2, "The grating's Michelson contrast.")
    mask_s: float = yk.setting(0.5, "Duration of the mask.")
    deadline_s: float = yk.setting(5.0, "Time for each answer.")

    choices = ("horizontal", "vertical")
    keys = ("f", "j")
    responses: ClassVar = {"confidence": yk.Rating(5, labels=("Guessing", "Certain"))}
    instructions = (
        "Stripes will flash, and a pattern will cover them. Say whether they were horizontal or "
        "vertical. Then say how sure you are, from 1 (guessing) to 5 (certain)."
    )
    stimulus_columns = ("soa_s",)
    column_ranges: ClassVar = {"soa_s": yk.Range(0, 2, "s")}
    column_labels: ClassVar = {"soa_s": "SOA (s)"}
    conditions = ("soa_s",)
    psychometric = yk.Axis("signed_soa_s", "SOA (s), negative for horizontal")
    triggers: ClassVar = {"horizontal": 21, "vertical": 22}
    observers = ("signal-detection", "meta-detection")
    background = (0.5, 0.5, 0.5)

    def __post_init__(self) -> None:
        if min(self.soas_s, default=0) <= 0 or min(self.n_blocks, self.n_repeats) < 1:
            raise yk.YokedError("soas_s, n_blocks and n_repeats must each be above 0.")
        if self.n_practice < 0:
            raise yk.YokedError("n_practice cannot be negative.")

    def schedule(self, rng: np.random.Generator, *, session: int, cell: int) -> pd.DataFrame:
        answers = rng.choice(self.choices, self.n_practice)
        rows: list[tuple[Any, ...]] = [
            (0, "practice", max(self.soas_s), str(answer)) for answer in answers
        ]
        crossed = [(soa, answer) for soa in self.soas_s for answer in self.choices] * self.n_repeats
        for block in range(1, self.n_blocks + 1):
            rows += [(block, "main", *crossed[k]) for k in rng.permutation(len(crossed))]
        return pd.DataFrame(rows, columns=["block", "phase", "soa_s", "answer"])

    def timeline(self, trial: yk.Trial) -> Sequence[yk.Event]:
        size, angle = (self.size_deg, self.size_deg), 90 * self.choices.index(trial["answer"])
        grating = yk.Grating(
            1.0, contrast=self.grating_contrast, size_deg=size, orientation_deg=angle
        )
        seed = int(np.nan_to_num(trial.get("stimulus_seed", 0)))  # imported trials have none
        mask = yk.Noise(seed, contrast=0.8, size_deg=size, check_deg=0.5, distribution="binary")
        ask = yk.Text("Horizontal or vertical?")
        rate = yk.Text("How sure? 1 (guessing) to 5 (certain)")
        return [
            yk.Event("fixation", 0.75, (yk.FIXATION,)),
            yk.Event(
                "grating",
                trial.get("soa_s", UNIT_SOA_S),
                (grating,),
                trigger=self.triggers[trial["answer"]],
                opens_response=True,
                locks_eeg=True,
            ),
            yk.Event("mask", self.mask_s, (mask,)),
            yk.Event("respond", self.deadline_s, (ask,), ends_on_response=True),
            yk.Event(
                "rate", self.deadline_s, (rate,), opens_response="confidence", ends_on_response=True
            ),
        ]

    def feedback(self, trial: yk.Trial, choice: str | None) -> Sequence[yk.Event]:
        if trial.get("phase") == "practice" or choice is None:
            return super().feedback(trial, choice)
        return [yk.Event("pause", 0.5)]

    def derive(self, table: pd.DataFrame) -> Mapping[str, Any]:
        if "answer" not in table:
            return {}
        sign = table["answer"].map({"horizontal": -1.0, "vertical": 1.0})
        if "soa_s" not in table:  # imported trials of one difficulty
            return {"evidence": sign}
        return {
            "signed_soa_s": sign * table["soa_s"],
            "evidence": sign * table["soa_s"] / UNIT_SOA_S,
        }

    def encode(
        self, trials: yk.Trials, *, dt: float, noise: float, rng: np.random.Generator
    ) -> yk.Encoding:
        """A channel for each orientation gets noisy samples for 0.2 s, stronger with the SOA."""
        signal = np.maximum(trials["evidence"][:, None, None] * [-1, 1], 0)
        samples = rng.normal(signal, 1.6 * noise, (len(trials), 4, 2))
        inputs = yk.hold(samples, 0.05, dt=dt, n_steps=round(0.4 / dt))
        return yk.Encoding.of_choices(inputs, trials.answer_index, n_choices=2, opens=0)
