"""Signal detection with confidence ratings."""

from collections.abc import Mapping, Sequence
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
_NUDGE = 1e-7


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
        description="criterion: above 0 favours the first choice",
    )
    step_1: float = _step("step from the criterion to a rating of 2")
    step_2: float = _step("step from a rating of 2 to 3")
    step_3: float = _step("step from a rating of 3 to 4")
    step_4: float = _step("step to a rating of 5, and to each higher one")
    p_lapse: float = lapse_parameter()

    def predict(self, trials: Trials) -> Floats:
        evidence, rows = np.unique(trials["evidence"], return_inverse=True)
        return _joint(vars(self), evidence, _n_levels(trials))[rows]

    def log_likelihood(self, trials: Trials) -> Floats:
        logs, cells = _log_table(vars(self), trials)
        return np.where(trials.choice_index == NO_CHOICE, 0.0, logs[0, cells])

    def gradient(
        self, trials: Trials, names: Sequence[str], weights: Floats
    ) -> tuple[float, Floats]:
        """Take all the forward differences at once, on counts of the responses."""
        nudges = _NUDGE * np.eye(len(names), len(names) + 1, 1)[..., None, None, None]
        nudged = {name: getattr(self, name) + by for name, by in zip(names, nudges, strict=True)}
        logs, cells = _log_table(vars(self) | nudged, trials)
        counts = np.bincount(cells, weights * (trials.choice_index != NO_CHOICE), logs.shape[1])
        return float(logs[0] @ counts), (logs[1:] - logs[0]) @ counts / _NUDGE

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


@dataclass(frozen=True)
class MetaDetection(SignalDetection):
    """Chooses as `signal-detection` does, but rates as if its d' were `m_ratio` times as large.

    This is the model behind meta-d' (Maniscalco and Lau, 2012), with one ratio at every strength.
    """

    m_ratio: float = parameter(
        0.6, bounds=(0, 5), plausible=(0.3, 1.3), description="meta-d' divided by d'"
    )


def _n_levels(trials: Trials) -> int:
    return len(trials.responses["confidence"].examples)


def _joint(values: Mapping[str, Any], evidence: Floats, n_levels: int) -> Floats:
    """Return probabilities by evidence, choice and rating, after any axis that `values` have."""
    evidence = evidence[:, None, None]
    d_prime = np.minimum(values["d_prime"] * abs(evidence) ** values["exponent"], _LARGEST_D_PRIME)
    # How far the sample's mean lies on each choice's side of the criterion.
    beyond = (np.sign(evidence) * d_prime / 2 - values["criterion"]) * [[-1], [1]]
    # Where each rating begins. The last step repeats on longer scales.
    levels = np.arange(n_levels)
    starts = values[_STEPS[-1]] * np.maximum(levels - len(_STEPS), 0)
    for k, name in enumerate(_STEPS):
        starts = starts + values[name] * (levels > k)
    log_tails = log_ndtr(values.get("m_ratio", 1.0) * beyond - starts)
    ratings = np.exp(log_tails - log_tails[..., :1])
    ratings[..., :-1] -= ratings[..., 1:].copy()
    return (1 - values["p_lapse"]) * ndtr(beyond) * ratings + values["p_lapse"] / (2 * n_levels)


def _log_table(values: Mapping[str, Any], trials: Trials) -> tuple[Floats, NDArray[np.intp]]:
    """Return rows of log probabilities, one for each set of `values`, and each trial's column.

    Designs have few levels of evidence, so each is worked out once.
    """
    evidence, n_levels = np.unique(trials["evidence"]), _n_levels(trials)
    joint = _joint(values, evidence, n_levels)
    # A rating of 0 stands for a choice that has none.
    joint = np.concatenate([joint.sum(axis=-1, keepdims=True), joint], axis=-1)
    logs = np.log(np.maximum(joint, SMALLEST_PROBABILITY))
    rows = 2 * evidence.searchsorted(trials["evidence"]) + (trials.choice_index == 1)
    cells = rows * (n_levels + 1) + np.fmax(trials["confidence"], 0).astype(np.intp)
    return logs.reshape(-1, 2 * len(evidence) * (n_levels + 1)), cells
