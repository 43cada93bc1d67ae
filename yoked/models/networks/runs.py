"""A network part of the way through training, which is what a checkpoint holds."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from yoked.core.jobs import Record
from yoked.models.networks.family import UPDATES_A_ROUND, Family, Learner

ROUNDS_A_STAGE = 5
DIVERGED = "Training diverged. Lower learning_rate, or scale the inputs down."


@dataclass(frozen=True)
class Run:
    """One network's training so far."""

    number: int
    learner: Learner
    curve: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 2)))
    """Mean loss and accuracy over the training trials of each round."""
    met_stop_rule: bool = False

    @property
    def n_updates(self) -> int:
        return self.learner.n_updates

    def goes_on(self, network: Family) -> bool:
        return not self.met_stop_rule and self.n_updates < network.last_update

    def as_record(self) -> Record:
        record: Record = {"curve": self.curve, "met_stop_rule": self.met_stop_rule}
        record |= {f"weights.{name}": array for name, array in self.learner.weights.items()}
        record |= {f"moments.{name}": array for name, array in self.learner.moments.items()}
        return {f"{self.number}.{key}": value for key, value in record.items()}

    @classmethod
    def from_record(cls, record: Record, number: int) -> "Run":
        # Copies, so that the next stage's item hashes alike whether this one ran or was read back.
        def under(prefix: str) -> Record:
            keys = sorted(key for key in record if key.startswith(prefix))
            return {key.removeprefix(prefix): record[key].copy() for key in keys}

        curve = record[f"{number}.curve"].copy()
        weights, moments = under(f"{number}.weights."), under(f"{number}.moments.")
        learner = Learner(weights, moments, len(curve) * UPDATES_A_ROUND)
        return cls(number, learner, curve, record[f"{number}.met_stop_rule"])
