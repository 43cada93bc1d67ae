"""Categorising an ellipse's orientation while the categories' probabilities jump about.

The categories, probabilities and run lengths follow the covert-criterion task of Norton, Acerbi, Ma
and Landy (2019), PLoS Computational Biology 15(7): e1006681. Sizes and timing are ours.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from yoked.core.declarations import setting
from yoked.core.encoding import Encoding, hold
from yoked.core.events import Event
from yoked.core.ranges import Range
from yoked.core.schedule import REPEATS_DESCRIPTION, block_columns
from yoked.core.stimuli.kind import Placement
from yoked.core.stimuli.marks import FIXATION, Elements, Text
from yoked.core.table import require_columns
from yoked.core.task import Axis, Task, require_design
from yoked.core.trials import Trial, Trials
from yoked.experiments.expectation_labels import (
    EXPECTATION_NOTE,
    LIKELY_MINUS_RARE,
    expectation_labels,
)
from yoked.stimuli.tuning import tuning_curves
from yoked.support.columns import refuse_rows

NETWORK_STIMULUS_S = 0.3
NETWORK_DECISION_S = 0.2
NETWORK_NOISE_SD = 8.0
"""In degrees, once for each trial."""


@dataclass(frozen=True)
class Orientation(Task):
    """Say which of two overlapping categories a tilted ellipse came from.

    Orientations are degrees clockwise from the midpoint of the categories, which is vertical.

    >>> Orientation().choices
    ('A', 'B')
    """

    n_trials: int = setting(800, "Trials in the session.")
    n_block_trials: int = setting(200, "Trials between breaks. They ignore the jumps.")
    n_practice: int = setting(20, "Practice trials, with both categories equally likely.")
    p_a_levels: tuple[float, ...] = setting(
        (0.2, 0.35, 0.5, 0.65, 0.8), "Values between which P(A) jumps."
    )
    run_lengths: tuple[int, int] = setting((80, 120), "Fewest and most trials between jumps.")
    separation_deg: float = setting(16.0, "Distance between the category means.")
    category_sd_deg: float = setting(10.0, "SD of each category.")
    ellipse_deg: tuple[float, float] = setting((4.0, 2.0), "Length and width of the ellipse.")
    fixation_s: float = setting(0.5, "Fixation before the ellipse.")
    stimulus_s: float = setting(0.3, "Duration of the ellipse.")
    deadline_s: float = setting(3.0, "Further time to answer, once it has gone.")
    p_repeated: float = setting(0.0, REPEATS_DESCRIPTION)

    choices = ("A", "B")
    keys = ("f", "j")
    instructions = (
        "An ellipse will appear briefly. Ellipses of category A tend to lean left, and those of "
        "category B right, but the two overlap. Report the category. How often each occurs will "
        "change from time to time."
    )
    stimulus_columns = ("stimulus_deg", "mean_a_deg", "mean_b_deg", "category_sd_deg", "p_a")
    column_ranges: ClassVar = {
        **dict.fromkeys(("stimulus_deg", "mean_a_deg", "mean_b_deg"), Range(unit="deg")),
        "category_sd_deg": Range(0, unit="deg"),
        "p_a": Range(0, 1),
    }
    conditions = ("expectation", "p_a")
    column_notes: ClassVar = {
        "expectation": EXPECTATION_NOTE,
        "p_a": "The true probability of category A, which jumps from time to time.",
    }
    contrast = LIKELY_MINUS_RARE
    anovas = ({"expectation": ("likely", "neutral", "rare")},)
    prior = Axis("p_a", "P(A)")
    psychometric = Axis("evidence", "Orientation from the categories' midpoint (degrees)")
    triggers: ClassVar = {"A": 21, "B": 22}
    observers = ("fixed-criterion", "learned-prior", "conservative-prior")
    power_observers = ("conservative-prior", "fixed-criterion")

    def __post_init__(self) -> None:
        levels, (fewest, most) = self.p_a_levels, self.run_lengths
        rules = {
            "trial counts must be above 0": min(self.n_trials, self.n_block_trials) > 0,
            "n_practice cannot be negative": self.n_practice >= 0,
            "p_a_levels must hold two or more different values": len(set(levels)) > 1,
            "p_a_levels must be from 0 to 1": all(0 <= level <= 1 for level in levels),
            "run_lengths must be the fewest, then the most": 0 < fewest <= most,
            "separation and SD must be above 0": min(self.separation_deg, self.category_sd_deg) > 0,
            "durations must be above 0": min(self.fixation_s, self.stimulus_s, self.deadline_s) > 0,
        }
        require_design(self, rules)

    def schedule(self, rng: np.random.Generator, *, session: int, cell: int) -> pd.DataFrame:
        runs: list[float] = []
        while len(runs) < self.n_trials:
            level = rng.choice([p for p in self.p_a_levels if not runs or p != runs[-1]])
            runs += [level] * rng.integers(*self.run_lengths, endpoint=True)
        p_a = np.array([0.5] * self.n_practice + runs[: self.n_trials])
        is_a = rng.random(len(p_a)) < p_a
        mean_b = self.separation_deg / 2
        return pd.DataFrame(
            {
                **block_columns(len(p_a), self.n_practice, self.n_block_trials),
                "stimulus_deg": rng.normal(np.where(is_a, -mean_b, mean_b), self.category_sd_deg),
                "mean_a_deg": -mean_b,
                "mean_b_deg": mean_b,
                "category_sd_deg": self.category_sd_deg,
                "p_a": p_a,
                "answer": np.where(is_a, *self.choices),
            }
        )

    def timeline(self, trial: Trial) -> Sequence[Event]:
        placement = Placement(np.zeros((1, 2)), np.array([90 - trial["stimulus_deg"]]))
        ellipse = Elements(lambda update: placement, size_deg=self.ellipse_deg, shape="ellipse")
        return [
            Event("fixation", self.fixation_s, (FIXATION,)),
            Event(
                "stimulus",
                self.stimulus_s,
                (ellipse,),
                trigger=self.triggers[trial["answer"]],
                opens_response=True,
                locks_eeg=True,
            ),
            Event("respond", self.deadline_s, (Text("A or B?"),), ends_on_response=True),
        ]

    def derive(self, table: pd.DataFrame) -> Mapping[str, Any]:
        derived: dict[str, Any] = expectation_labels(table, "p_a", "A")
        if {"stimulus_deg", "mean_a_deg", "mean_b_deg"} <= set(table):
            mean_a, mean_b = table["mean_a_deg"], table["mean_b_deg"]
            refuse_rows(table, "mean_b_deg", mean_a == mean_b, "the two means must differ")
            towards_b = np.sign(mean_b - mean_a)
            derived["evidence"] = towards_b * (table["stimulus_deg"] - (mean_a + mean_b) / 2)
            derived["separation"] = (mean_b - mean_a).abs()
        if "category_sd_deg" in table:
            derived["category_sd"] = table["category_sd_deg"]
        return derived

    def encode(
        self, trials: Trials, *, dt: float, noise: float, rng: np.random.Generator
    ) -> Encoding:
        """Eleven channels tuned to orientation see the ellipse, and then nothing."""
        require_columns(trials.columns, ("evidence",), "A network")
        seen = rng.normal(trials["evidence"], noise * NETWORK_NOISE_SD)
        channels = tuning_curves(seen[:, None], span=(-50, 50), n_channels=11)
        n_steps = round((NETWORK_STIMULUS_S + NETWORK_DECISION_S) / dt)
        inputs = hold(channels, NETWORK_STIMULUS_S, dt=dt, n_steps=n_steps)
        return Encoding.of_choices(inputs, trials.answer_index, n_choices=2, opens=0)
