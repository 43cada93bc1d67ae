"""A user's module, and the settings with which it is trained."""

from dataclasses import dataclass, field
from typing import Any, Literal

from yoked.core.declarations import setting
from yoked.core.encoding import FloatArray
from yoked.core.task import Task
from yoked.core.trials import Responses
from yoked.models.networks.devices import device_rules, device_setting
from yoked.models.networks.family import UPDATES_A_ROUND, Family
from yoked.support.names import kebab_case

BLUEPRINT, FROZEN_HASH = "(blueprint)", "(frozen hash)"
"""Two arrays that are stored beside a module's weights, under names that none of them can have."""
MAX_GRADIENT_NORM = 1.0


@dataclass(frozen=True, kw_only=True)
class OwnRecipe(Family):
    """The settings of an `OwnNetwork`."""

    module: Any = field(kw_only=False)
    """The class, and not an instance of it."""
    dt: float = setting(0.02, "Time step, in seconds.")
    expectation: Literal["tracked", "none"] = setting(
        "tracked",
        "What carries history across trials: 'tracked' (a running prior as input) or 'none'.",
    )
    prior_rate: float = setting(0.05, "How far the tracked prior moves towards each answer.")
    threshold: float = setting(
        0.8, "Lead of one output at which it is chosen. It falls to 0 by the end of the trial."
    )
    non_decision_s: float = setting(0.25, "Non-decision time: added to each response time.")
    batch_size: int = setting(32, "Trials in each update.")
    learning_rate: float = setting(
        0.005, "Learning rate of Adam. It falls to 0 over the last half."
    )
    n_updates: int = setting(1000, "Updates in training; a multiple of 100.")
    device: str = device_setting()

    def __post_init__(self) -> None:
        kind = self.module if isinstance(self.module, type) else type(self.module)
        object.__setattr__(self, "name", kebab_case(kind.__name__))
        super().__post_init__()

    def _rules(self) -> dict[str, bool]:
        return {
            "give the module's class, such as MyNetwork, without brackets": (
                isinstance(self.module, type)
            ),
            "dt must be at least 0.0005 s": self.dt >= 0.0005,
            "expectation must be 'tracked' or 'none'": self.expectation in ("tracked", "none"),
            "rates must be above 0 and at most 1": all(
                0 < rate <= 1 for rate in (self.learning_rate, self.prior_rate)
            ),
            "threshold must be above 0": self.threshold > 0,
            "non_decision_s cannot be negative": self.non_decision_s >= 0,
            "batch_size must be from 1 to 5000": 1 <= self.batch_size <= 5000,
            f"n_updates must be above 0, and a multiple of {UPDATES_A_ROUND}": (
                self.n_updates > 0 and not self.n_updates % UPDATES_A_ROUND
            ),
            **device_rules(self.device),
        }

    @property
    def last_update(self) -> int:
        return self.n_updates

    def rate_at(self, n_updates: int) -> float:
        """Return Adam's rate for the update that follows so many."""
        return self.learning_rate * min(1, 2 * (1 - n_updates / self.n_updates))

    def decode(self, task: Task, window: FloatArray) -> Responses:
        """Return the choices and decision times that outputs in the response window amount to."""
        return task.decode(window, dt=self.dt, threshold=self.threshold)
