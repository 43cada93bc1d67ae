"""Signal detection with confidence ratings."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr, ndtr

from yoked.core.declarations import lapse_parameter, parameter
from yoked.core.observer import Observer
from yoked.core.responses.discrete import Rating
from yoked.core.responses.kind import SMALLEST_PROBABILITY, Floats
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Trials
from yoked.support.errors import YokedError

_STEPS = ("step_1", "step_2", "step_3", "step_4")
_LARGEST_D_PRIME = 200


def _step(description: str) -> Any:
    return parameter(
        0.45, bounds=(0, 10), plausible=(0.2, 0.8), unit="SD of the noise", description=description
    )


@dataclass(frozen=True)
class SignalDetection(Observer):
    """Compares one noisy sample with a criterion, and is surer the farther it lies from it.

    d' is `d_prime` times the size of `evidence` to the power `exponent`. Each rating takes a
    further step from the criterion, on either side. Beyond five levels the last step repeats.
    """

    fitted_to = "choice+confidence"
    requires = ("evidence",)
    d_prime: float = parameter(
        1.8, bounds=(0, 50), plausible=(0.8, 2.8), description="sensitivity where evidence is ±1"
    )
    exponent: float = parameter(
        1.0, bounds=(0.05, 4), plausible=(0.6, 1.5), description="how d' grows with the evidence"
    )
    criterion: float = parameter(
        0.0,
        bounds=(-5, 5),
        plausible=(-0.5, 0.5),
        unit="SD of the noise",
        description="above 0 favours the first choice",
    )
    step_1: float = _step("from the criterion to where a rating of 2 begins")
    step_2: float = _step("from there to a rating of 3")
    step_3: float = _step("from there to a rating of 4")
    step_4: float = _step("from there to a rating of 5, and to each higher one")
    p_lapse: float = lapse_parameter()

    def predict(self, trials: Trials) -> Floats:
        joint, rows = self._by_evidence(trials)
        return joint[rows]

    def log_likelihood(self, trials: Trials) -> Floats:
        joint, rows = self._by_evidence(trials)
        # The first column is for a choice with no rating.
        joint = np.concatenate([joint.sum(axis=2, keepdims=True), joint], axis=2)
        logs = np.log(np.maximum(joint, SMALLEST_PROBABILITY))
        ratings, choices = np.fmax(trials["confidence"], 0).astype(int), trials.choice_index
        return np.where(choices == NO_CHOICE, 0.0, logs[rows, choices, ratings])

    def _by_evidence(self, trials: Trials) -> tuple[Floats, NDArray[np.intp]]:
        """Return the joint probabilities at each level of evidence, and each trial's level."""
        evidence, rows = np.unique(trials["evidence"], return_inverse=True)
        d_prime = np.minimum(self.d_prime * np.abs(evidence) ** self.exponent, _LARGEST_D_PRIME)
        beyond = (np.sign(evidence) * d_prime / 2 - self.criterion)[:, None, None] * [[-1], [1]]
        n_levels = len(trials.responses["confidence"].examples)
        steps = [getattr(self, _STEPS[min(k, len(_STEPS) - 1)]) for k in range(n_levels - 1)]
        tails = log_ndtr(self._m_ratio() * beyond - np.cumsum([0, *steps, np.inf]))
        joint = ndtr(beyond) * -np.diff(np.exp(tails - tails[..., :1]))
        return (1 - self.p_lapse) * joint + self.p_lapse / (2 * n_levels), rows

    def for_data(self, task: Task, trials: Trials) -> Self:
        """Hold fixed what these trials cannot tell: unused steps, and growth with one strength."""
        if "evidence" not in trials or "confidence" not in task.responses:
            return self
        unused = list(_STEPS[len(task.responses["confidence"].examples) - 1 :])
        strengths = np.abs(trials["evidence"])
        if len(np.unique(strengths[strengths > 0])) < 2:
            unused.append("exponent")
        return self.redeclaring(*unused, free=False, shared=False) if unused else self

    def check_fits(self, task: Task, trials: Trials) -> None:
        super().check_fits(task, trials)
        if len(task.choices) != 2 or not isinstance(task.responses["confidence"], Rating):
            raise YokedError(f"'{self.name}' needs two choices, and confidence as a yk.Rating.")

    def _m_ratio(self) -> float:
        return 1.0


@dataclass(frozen=True)
class MetaDetection(SignalDetection):
    """Chooses as `signal-detection` does, but rates as if its d' were `m_ratio` times as large.

    This is the model behind meta-d' (Maniscalco and Lau, 2012), with one ratio at every strength.
    """

    m_ratio: float = parameter(
        0.6, bounds=(0, 5), plausible=(0.3, 1.3), description="meta-d' divided by d'"
    )

    def _m_ratio(self) -> float:
        return self.m_ratio
