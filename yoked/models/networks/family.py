"""What a family of networks must provide: its settings, a trainer and a trained network.

A new family subclasses these three. `training` runs any of them, and no other code asks which it
has.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from yoked.core.encoding import FloatArray
from yoked.core.jobs import LocalJobs
from yoked.core.model import Twin
from yoked.core.responses.kind import Floats
from yoked.core.task import Task
from yoked.core.trials import Responses, Trials
from yoked.models.networks.adam import TrainingState, Weights
from yoked.models.networks.responses import ACCURACY
from yoked.models.networks.twins.fits import fit_twins
from yoked.support.errors import YokedError
from yoked.support.names import kebab_case

UPDATES_A_ROUND = 100
"""The learning curve gains a point, and the stop rule is checked, this often."""
NO_EXPECTATIONS = "Nothing carries over from one trial to the next, so they form no expectations."


@dataclass(frozen=True, kw_only=True)
class Family(ABC):
    """A kind of network, and how to train it. `yoked.train` turns it into participants."""

    name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        cls.name = kebab_case(cls.__name__)

    def __post_init__(self) -> None:
        if broken := [rule for rule, holds in self._rules().items() if not holds]:
            raise YokedError(f"For '{self.name}', {broken[0]}.")

    @abstractmethod
    def _rules(self) -> dict[str, bool]:
        """Return whether each rule on the settings holds."""

    @property
    @abstractmethod
    def last_update(self) -> int:
        """Where training ends at the latest."""

    @property
    def trains_together(self) -> bool:
        """Whether all the networks make one job, in place of a job each."""
        return False

    def suited_to(self, task: Task) -> Self:
        """Return the settings that hold on a task. With no choices, there is no prior to track."""
        if not task.choices and getattr(self, "expectation", "") == "tracked":
            return replace(self, expectation="none")  # type: ignore[call-arg]
        return self

    @abstractmethod
    def trainer_type(self) -> type["Trainer[Any]"]:
        """Return the class that updates its weights."""

    @abstractmethod
    def trained_type(self) -> type["TrainedNetwork"]:
        """Return the class that answers trials with those weights."""


AnyFamily = TypeVar("AnyFamily", bound=Family)


@dataclass(frozen=True)
class Trainer(ABC, Generic[AnyFamily]):
    """Trains a family's networks on a task, from one checkpoint to the next."""

    task: Task
    network: AnyFamily
    seed: int
    first_update: int = 0
    """Where that checkpoint lies."""

    @abstractmethod
    def initial_weights(self, numbers: range) -> list[Weights]:
        """Draw untrained networks. Each follows from the seed and its own number."""

    @abstractmethod
    def train_round(
        self, states: Sequence[TrainingState], rngs: Sequence[np.random.Generator]
    ) -> tuple[list[TrainingState], NDArray[np.float64]]:
        """Make `UPDATES_A_ROUND` updates. Return the states, and rows of loss and `performance`."""

    def meets_stop_rule(self, state: TrainingState, rng: np.random.Generator) -> bool:
        """Say whether a network is done. By default, it is once it has had every update."""
        return state.n_updates >= self.network.last_update


@dataclass(frozen=True, eq=False, repr=False)
class TrainedNetwork(ABC):
    """One trained network, which gives a task's responses."""

    curve_note: ClassVar[str]
    """What the report adds to the caption of its learning curve."""
    stop_advice: ClassVar[str] = (
        "Raise max_updates or n_units, or lower stop_accuracy if the task allows no better."
    )
    """What to do about one that never met the stop rule."""
    has_field_potential: ClassVar[bool] = False
    """Whether it has the `dynamics` and `encode` that a field potential is measured from."""

    network: Family
    task_name: str
    number: int
    weights: Weights
    curve: NDArray[np.float64]
    """Mean loss and `measure` over the training trials of every 100 updates."""
    met_stop_rule: bool
    input_noise: float = 1.0
    """Scales the task's sensory noise, which was 1 in training."""
    prior_gain: float = 1.0
    """Scales the log prior that it tracks. At 0 it forms no expectations."""
    prior_rate: float | None = None
    """If set, it replaces the family's."""
    measure: str = ACCURACY
    """'accuracy' or, on a task with no choice, the mean 'error' in the report's own unit."""

    def __reduce__(self) -> tuple[Any, ...]:
        # Leaves out cached properties, which would change the hash of a job's inputs.
        return type(self), tuple(getattr(self, each.name) for each in fields(self))

    def __repr__(self) -> str:
        return f"<{self.name} {self.number}, trained on {self.task_name}>"

    @property
    def name(self) -> str:
        """Becomes the `source` of its trials."""
        return self.network.name

    @property
    def n_updates(self) -> int:
        """How long it trained."""
        return len(self.curve) * UPDATES_A_ROUND

    @property
    def stop_accuracy(self) -> float | None:
        """The accuracy that its stop rule asks for, if that asks for one."""
        return None

    @property
    def has_circuit(self) -> bool:
        """Whether its `dynamics` has excitatory and inhibitory units, to be clustered."""
        return False

    @property
    @abstractmethod
    def size_note(self) -> str:
        """Its size, in the words that follow "a network of" in the report."""

    @property
    @abstractmethod
    def behaviour_note(self) -> str:
        """What a reader must know to compare its answers with people's."""

    @abstractmethod
    def respond(self, task: Task, trials: Trials, rng: np.random.Generator) -> Responses:
        """Answer one session in order."""

    @property
    def expectation(self) -> str:
        """What carries history: 'tracked' (a prior among its inputs), 'learning' or 'none'."""
        return "none"

    @abstractmethod
    def evidence(
        self, task: Task, trials: Trials, log_priors: FloatArray | None = None
    ) -> FloatArray:
        """Return its support for each choice in the response window: (trials, steps, choices).

        This is all that fitting a twin needs. It is the same on every call: the units have no
        noise, the senses have `input_noise` from a fixed seed, and nothing is learned. A network
        that tracks a prior gets `log_priors` (trials, choices) as that input, or else zeros.
        """

    def report_outputs(self, task: Task, trials: Trials, seed: int = 0) -> dict[str, Floats]:
        """Return its last outputs for each other response with a target.

        It is run as for `evidence`, but the encoding draws from `seed`.
        """
        return {}

    def activity(
        self, task: Task, trials: Trials, log_priors: FloatArray | None = None
    ) -> FloatArray:
        """Return its units' mean activity (trials, stretches, units), run as for `evidence`."""
        raise YokedError(f"The activity of a '{self.name}' cannot be read out for the EEG.")

    def untrained(self, task: Task, seed: int) -> Self:
        """Return it with the weights from which training with this seed starts."""
        trainer = self.network.trainer_type()(task, self.network, seed)
        [weights] = trainer.initial_weights(range(self.number, self.number + 1))
        return replace(self, weights=weights, curve=self.curve[:0], met_stop_rule=False)

    def learned_evidence(self, task: Task, trials: Trials) -> FloatArray:
        """Return what learning after each trial of a session adds to its `evidence`."""
        raise YokedError(f"A '{self.name}' does not learn during a session.")

    def response_times(
        self, evidence: FloatArray, choices: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        """Return the time that it takes to reach these choices on this evidence; NaN if untimed."""
        return np.full(len(choices), np.nan)

    def with_noise(self, input_noise: float) -> Self:
        """Return the same network with more or less sensory noise."""
        return replace(self, input_noise=input_noise)

    def with_prior(self, gain: float, rate: float | None = None) -> Self:
        """Return the same network with its expectations scaled, and tracked at another rate."""
        return replace(self, prior_gain=gain, prior_rate=rate)

    def arrays(self) -> dict[str, Any]:
        """Return all that another program needs to run it, by name."""
        return dict(self.weights)

    def twins(self, task: Task, session: Trials) -> Iterable[Twin]:
        """Return this network, fitted to the person's responses."""
        return self.twins_together(task, [session])[0]

    def twins_together(self, task: Task, sessions: Sequence[Trials]) -> list[list[Twin]]:
        """Return each session's twin. A person's sessions are fitted together."""
        fits = fit_twins(task, [self], sessions, jobs=LocalJobs())
        return [list(fits.twins(task, session)) for session in sessions]

    def _require_own(self, task: Task) -> None:
        if task.name != self.task_name:
            raise YokedError(f"This network was trained on '{self.task_name}', not '{task.name}'.")
