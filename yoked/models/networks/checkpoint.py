"""A network part of the way through training, as a job map can store it."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from yoked.core.jobs import Record
from yoked.core.task import Task
from yoked.models.networks.adam import TrainingState
from yoked.models.networks.family import UPDATES_A_ROUND, Family, TrainedNetwork
from yoked.models.networks.responses import measure_of


@dataclass(frozen=True)
class Checkpoint:
    """One network's training so far."""

    number: int
    state: TrainingState
    curve: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 2)))
    """Mean loss and performance over the training trials of each round."""
    met_stop_rule: bool = False

    def is_final(self, network: Family) -> bool:
        return self.met_stop_rule or self.state.n_updates >= network.last_update

    def as_trained(self, task: Task, network: Family) -> TrainedNetwork:
        return network.trained_type()(
            network,
            task.name,
            self.number,
            self.state.weights,
            self.curve,
            self.met_stop_rule,
            measure=measure_of(task),
        )

    def as_record(self) -> Record:
        record: Record = {"curve": self.curve, "met_stop_rule": self.met_stop_rule}
        record |= {f"weights.{name}": array for name, array in self.state.weights.items()}
        record |= {f"moments.{name}": array for name, array in self.state.moments.items()}
        return {f"{self.number}.{key}": value for key, value in record.items()}

    @classmethod
    def from_record(cls, record: Record, number: int) -> "Checkpoint":
        # Copies, so that the next stage's item hashes alike whether this one ran or was read back.
        def under(prefix: str) -> Record:
            keys = sorted(key for key in record if key.startswith(prefix))
            return {key.removeprefix(prefix): record[key].copy() for key in keys}

        curve = record[f"{number}.curve"].copy()
        weights, moments = under(f"{number}.weights."), under(f"{number}.moments.")
        state = TrainingState(weights, moments, len(curve) * UPDATES_A_ROUND)
        return cls(number, state, curve, record[f"{number}.met_stop_rule"])
