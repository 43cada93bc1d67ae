"""Learning which of three arms pays best, when that changes without warning.

The design follows Zorowitz, Solis, Niv and Bennett (2023), Nature Human Behaviour 7: 1667. The
display and its timing are ours.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

import yoked as yk

POSITIONS_DEG = {"a": (-5.0, 0.0), "b": (0.0, 0.0), "c": (5.0, 0.0)}
LAST_PLACE = 15
COLORS = {"a": (0.9, 0.6, 0.0), "b": (0.35, 0.7, 0.9), "c": (0.8, 0.5, 0.65)}


@dataclass(frozen=True)
class Bandit(yk.Task):
    """Choose one of three arms, and learn from the points that it pays.

    >>> trials = yk.draw_schedule(Bandit(), seed=1, participant="p")
    >>> len(trials), int((trials["answer"] != trials["answer"].shift()).sum())
    (90, 6)
    """

    n_trials: int = yk.setting(90, "Trials in a session.")
    n_stable_trials: int = yk.setting(15, "Trials before another arm becomes the best.")
    p_best: float = yk.setting(0.8, "How often the best arm pays.")
    p_others: float = yk.setting(0.2, "How often the other arms pay.")
    deadline_s: float = yk.setting(10.0, "Time to choose.")
    outcome_s: float = yk.setting(1.0, "How long the outcome is shown.")

    choices, keys = ("a", "b", "c"), ("left", "down", "right")
    instructions = (
        "Choose one of three squares (a, b and c, from the left) to win points. One pays more "
        "often than the others. Which one it is changes from time to time, without warning."
    )
    column_ranges: ClassVar = {
        # The arms never change, so people choose ahead of time, and may answer at once.
        "response_time": yk.Range(0, 120, "s"),
        **{f"p_reward_{arm}": yk.Range(0, 1) for arm in choices},
    }
    conditions = ("trial_since_change",)
    column_labels: ClassVar = {"trial_since_change": "Trial since the best arm changed"}
    column_notes: ClassVar = {"trial_since_change": f"{LAST_PLACE} includes any later trials."}
    triggers: ClassVar = {"arms": 21, "reward": 31, "no reward": 32}
    observers = ("q-learning", "two-rate-q-learning")

    def __post_init__(self) -> None:
        rules = {
            "trial counts must be above 0": min(self.n_trials, self.n_stable_trials) > 0,
            "deadline_s must be above 0, and at most 60": 0 < self.deadline_s <= 60,
            "p_best must be above p_others, and both from 0 to 1": (
                0 <= self.p_others < self.p_best <= 1
            ),
        }
        yk.require_design(self, rules)

    def schedule(self, rng: np.random.Generator, *, session: int, cell: int) -> pd.DataFrame:
        # It is all one block, since a break would give away that the best arm had changed.
        stretch, n_arms = np.arange(self.n_trials) // self.n_stable_trials, len(self.choices)
        moves = rng.integers(1, n_arms, stretch[-1] + 1)
        best = np.take(self.choices, (rng.integers(n_arms) + moves.cumsum()) % n_arms)[stretch]
        p_rewards = {
            f"p_reward_{arm}": np.where(best == arm, self.p_best, self.p_others)
            for arm in self.choices
        }
        return pd.DataFrame({**p_rewards, "answer": best})

    def timeline(self, trial: yk.Trial) -> Sequence[yk.Event]:
        arms = tuple(self._arm(arm) for arm in self.choices)
        return [
            yk.Event("fixation", 0.5, (yk.FIXATION,)),
            yk.Event(
                "arms",
                self.deadline_s,
                arms,
                trigger=self.triggers["arms"],
                opens_response=True,
                ends_on_response=True,
                locks_eeg=True,
            ),
        ]

    def outcome(self, trial: yk.Trial, rng: np.random.Generator) -> Mapping[str, Any]:
        return {"reward": int(rng.random() < trial[f"p_reward_{trial['choice']}"])}

    def feedback(self, trial: yk.Trial, choice: str | None) -> Sequence[yk.Event]:
        """Show what the chosen arm paid, and never which arm was the best."""
        if choice is None:
            return [yk.Event("outcome", self.outcome_s, (yk.Text("Too late"),))]
        is_paid = (trial.get("reward") or 0) > 0
        points = yk.Text("+1" if is_paid else "0", position_deg=(POSITIONS_DEG[choice][0], 2.5))
        code = self.triggers["reward" if is_paid else "no reward"]
        return [yk.Event("outcome", self.outcome_s, (self._arm(choice), points), trigger=code)]

    def derive(self, table: pd.DataFrame) -> Mapping[str, Any]:
        if "answer" not in table:
            return {}
        sessions = table.groupby(["source", "instance", "participant", "session"])
        stretch = (table["answer"] != sessions["answer"].shift()).cumsum()
        place = 1 + table["trial"] - table["trial"].groupby(stretch).transform("first")
        return {"trial_since_change": place.clip(upper=LAST_PLACE).where(table["answer"].notna())}

    def _arm(self, arm: str) -> yk.Shape:
        return yk.Shape("rectangle", size_deg=3, color=COLORS[arm], position_deg=POSITIONS_DEG[arm])
