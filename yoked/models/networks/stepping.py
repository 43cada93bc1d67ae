"""A trained network that takes a task's encoding step by step, whatever its units are."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from yoked.core.encoding import Encoding, FloatArray
from yoked.core.responses.kind import Floats
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Trials
from yoked.models.networks.activity import in_stretches
from yoked.models.networks.examples import as_evidence, encode, with_answers, with_prior
from yoked.models.networks.family import NO_EXPECTATIONS, TrainedNetwork
from yoked.models.networks.priors import session_log_priors
from yoked.models.networks.readout import steps_to_lead, taught_outputs

if TYPE_CHECKING:
    from yoked.models.networks.own.recipe import OwnRecipe
    from yoked.models.networks.recurrent.recipe import RecurrentRecipe

_EXPECTATIONS = {
    "tracked": "A running average of the earlier answers is an input, so they form expectations.",
    "learning": "They go on learning after every trial, so they form expectations.",
    "none": NO_EXPECTATIONS,
}


@dataclass(frozen=True, eq=False, repr=False)
class TrainedSteppingNetwork(TrainedNetwork):
    """It may have a prior among its inputs, and it answers once an output leads by a threshold."""

    network: "RecurrentRecipe | OwnRecipe"

    @abstractmethod
    def _quiet_window(self, examples: Encoding) -> FloatArray:
        """Return its outputs in the response window, the same on every call."""

    @abstractmethod
    def _rates(self, inputs: FloatArray) -> FloatArray:
        """Return its units' activity without noise: (trials, steps, units)."""

    @property
    def expectation(self) -> str:
        return self.network.expectation

    @property
    def behaviour_note(self) -> str:
        return _EXPECTATIONS[self.expectation]

    def encode(
        self,
        task: Task,
        trials: Trials,
        rng: np.random.Generator,
        *,
        rows: slice | NDArray[np.intp] = slice(None),
    ) -> Encoding:
        """Return a session, or some `rows`, as this network receives it, tracked prior included.

        Where an answer is unknown, nothing is tracked or learned.
        """
        self._require_own(task)
        trials = with_answers(trials)
        examples = encode(task, self.network, trials.take(rows), None, self.input_noise, rng)
        if self.expectation == "tracked":
            log_priors = session_log_priors(trials, self.prior_rate or self.network.prior_rate)
            examples = with_prior(examples, self.prior_gain * log_priors[rows])
        if not task.choices:
            return examples
        is_known = trials.answer_index[rows] != NO_CHOICE
        return replace(examples, mask=examples.mask * is_known[:, None, None])

    def evidence(
        self, task: Task, trials: Trials, log_priors: FloatArray | None = None
    ) -> FloatArray:
        window = self._quiet_window(self._quiet_examples(task, trials, log_priors))
        return as_evidence(task, self.network, window)

    def report_outputs(self, task: Task, trials: Trials, seed: int = 0) -> dict[str, Floats]:
        window = self._quiet_window(self._quiet_examples(task, trials, None, seed))
        return taught_outputs(task, self.network, window)

    def activity(
        self, task: Task, trials: Trials, log_priors: FloatArray | None = None
    ) -> FloatArray:
        return in_stretches(self._rates, self._quiet_examples(task, trials, log_priors).inputs)

    def response_times(
        self, evidence: FloatArray, choices: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        network = self.network
        n_steps = steps_to_lead(evidence, choices, network.threshold)
        return n_steps * network.dt + network.non_decision_s

    def _quiet_examples(
        self, task: Task, trials: Trials, log_priors: FloatArray | None, seed: int = 0
    ) -> Encoding:
        """Encode trials with given log priors, or even ones, in place of those it would track."""
        self._require_own(task)
        rng = np.random.default_rng(seed)
        examples = encode(task, self.network, with_answers(trials), None, self.input_noise, rng)
        if self.expectation != "tracked":
            return examples
        even = np.zeros((len(trials), len(task.choices)), np.float32)
        return with_prior(examples, even if log_priors is None else log_priors)
