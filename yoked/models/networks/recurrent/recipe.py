"""The settings of a pool of recurrent units, and the equations that a family must supply."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from yoked.core.declarations import setting
from yoked.core.dynamics import Dynamics
from yoked.core.encoding import FloatArray
from yoked.core.task import Task
from yoked.core.trials import Responses
from yoked.models.networks.adam import Batch, TrainingState, Weights
from yoked.models.networks.devices import AUTO, device_rules, device_setting, torch_device
from yoked.models.networks.family import UPDATES_A_ROUND, Family
from yoked.support.errors import require_extra

_LATE_SHARE = 0.7


@dataclass(frozen=True, kw_only=True)
class RecurrentRecipe(Family):
    """A pool of recurrent units, which takes a trial step by step as a few input channels."""

    trained: ClassVar[tuple[str, ...]]
    """Which of its weights learn."""
    gives_reports: ClassVar[bool] = True
    """Whether its outputs can stand for anything but one choice."""
    max_gradient_norm: ClassVar[float] = math.inf
    """A longer gradient is scaled down to this."""

    n_units: int = setting(100, "Units in each network.")
    dt: float = setting(0.01, "Time step, in seconds.")
    expectation: Literal["tracked", "learning", "none"] = setting(
        "tracked",
        "What carries history across trials: 'tracked' (a running prior as input), 'learning' "
        "(a weight update after every trial) or 'none'.",
    )
    prior_rate: float = setting(0.05, "How far the tracked prior moves towards each answer.")
    online_rate: float = setting(0.001, "Learning rate of any update after every trial.")
    threshold: float = setting(
        0.8, "Lead of one output at which it is chosen. It falls to 0 by the end of the trial."
    )
    non_decision_s: float = setting(0.25, "Non-decision time: added to each response time.")
    batch_size: int = setting(32, "Trials in each update.")
    learning_rate: float = setting(0.01, "Learning rate of Adam.")
    late_rate_factor: float = setting(
        0.2, "Factor on the late learning rate: from 70% of min_updates."
    )
    min_updates: int = setting(1000, "Fewest updates in training; a multiple of 100.")
    max_updates: int = setting(3000, "Most updates in training; a multiple of 100.")
    stop_accuracy: float = setting(
        0.7,
        "Accuracy on fresh trials above which training stops. With no choice, that is the share "
        "of reports that are nearer their own target than another trial's.",
    )
    stop_loss: float | None = setting(
        None, "Mean loss below which they must also be, if it is set."
    )
    stop_scoring: Literal["choice", "strict"] = setting(
        "choice",
        "Scoring of that accuracy: the 'choice', or 'strict' outputs near their targets.",
    )
    n_check_trials: int = setting(500, "Fresh trials in each check of the stop rule.")
    engine: Literal["kernel", "torch"] = setting(
        "kernel", "'kernel' is compiled for CPUs. 'torch' trains all at once, on the device."
    )
    device: str = device_setting()

    @property
    def last_update(self) -> int:
        return self.max_updates

    @property
    def trains_together(self) -> bool:
        return self.engine == "torch"

    def _rules(self) -> dict[str, bool]:
        counts = (self.n_units, self.batch_size, self.n_check_trials)
        rates = (self.learning_rate, self.late_rate_factor, self.online_rate, self.prior_rate)
        fewest, most = self.min_updates, self.max_updates
        return {
            "n_units, batch_size and n_check_trials must be whole numbers from 1 to 5000": all(
                isinstance(count, int | np.integer) and 1 <= count <= 5000 for count in counts
            ),
            "dt must be at least 0.0005 s": self.dt >= 0.0005,
            "expectation must be 'tracked', 'learning' or 'none'": (
                self.expectation in ("tracked", "learning", "none")
            ),
            "rates must be above 0 and at most 1": all(0 < rate <= 1 for rate in rates),
            "threshold must be above 0": self.threshold > 0,
            "non_decision_s cannot be negative": self.non_decision_s >= 0,
            "min_updates must be from 0 to max_updates": 0 <= fewest <= most,
            f"min_updates and max_updates must be multiples of {UPDATES_A_ROUND}": not (
                fewest % UPDATES_A_ROUND or most % UPDATES_A_ROUND
            ),
            "stop_accuracy must be from 0 to 1": 0 <= self.stop_accuracy <= 1,
            "stop_scoring must be 'choice' or 'strict'": self.stop_scoring in ("choice", "strict"),
            "engine must be 'kernel' or 'torch'": self.engine in ("kernel", "torch"),
            **device_rules(self.device),
            f"device '{self.device}' needs engine = 'torch', since the kernel runs on CPUs": (
                self.engine == "torch" or self.device in (AUTO, "cpu")
            ),
        }

    @abstractmethod
    def initial_weights(self, n_inputs: int, n_outputs: int, rng: np.random.Generator) -> Weights:
        """Draw an untrained network."""

    @abstractmethod
    def torch_module(self, weights: Sequence[Weights]) -> Any:
        """Return the definition: an `autograd.Stack` that runs these networks side by side."""

    @abstractmethod
    def losses(self, outputs: Any, targets: Any, mask: Any) -> Any:
        """Return each trial's loss, from arrays or tensors that end in (steps, outputs)."""

    @abstractmethod
    def dynamics(self, weights: Weights) -> Dynamics:
        """Return a network that can be run and dissected."""

    @abstractmethod
    def learn_on_cpu(
        self, batch: Batch, batch_size: int, rate: float
    ) -> tuple[TrainingState, FloatArray]:
        """Do as `learn` for one network, without torch. Tests hold it equal to the definition."""

    def rate_at(self, n_updates: int) -> float:
        """Return Adam's rate for the round that follows so many updates."""
        is_late = n_updates >= _LATE_SHARE * self.min_updates
        return self.learning_rate * (self.late_rate_factor if is_late else 1)

    def as_targets(self, outputs: FloatArray) -> FloatArray:
        """Return outputs on the scale of the task's targets, which is what the task decodes."""
        return outputs

    def as_support(self, outputs: FloatArray) -> FloatArray:
        """Return outputs as a twin reads them: near that scale, but never saturating."""
        return outputs

    def decode(self, task: Task, window: FloatArray) -> Responses:
        """Return the choices and decision times that outputs in the response window amount to."""
        return task.decode(self.as_targets(window), dt=self.dt, threshold=self.threshold)

    def learn(
        self, batches: Sequence[Batch], *, batch_size: int, rate: float
    ) -> list[tuple[TrainingState, FloatArray]]:
        """Update once every `batch_size` trials. Return each new state, and the outputs given."""
        if self.engine == "kernel":
            return [self.learn_on_cpu(each, batch_size, rate) for each in batches]
        require_extra("networks", "torch")
        from yoked.models.networks import autograd

        return autograd.learn(
            self.torch_module([each.state.weights for each in batches]),
            self.losses,
            batches,
            device=torch_device(self.device),
            n_units=self.n_units,
            max_gradient_norm=self.max_gradient_norm,
            batch_size=batch_size,
            rate=rate,
        )
