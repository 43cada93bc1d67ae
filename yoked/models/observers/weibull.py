"""The Weibull function, the usual curve of accuracy against contrast."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from yoked.core.declarations import lapse_parameter, parameter
from yoked.core.design import example_session
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Trials
from yoked.models.observers.curve import AXIS_UNIT, Curve, Floats, Scale, shape_remedies
from yoked.support.errors import YokedError

_CONTRASTS = Scale(1e-4, 0.005, 0.02, 0.08, 1)


@dataclass(frozen=True)
class Weibull(Curve):
    """Sees the stimulus with probability 1 - exp(-(level / threshold)^slope), or else guesses.

    It has the options of `Psychometric`, but is a curve of accuracy wherever trials have a right
    answer. With two choices and no lapses, 82% of answers are then right at the threshold.

    >>> trials = Trials({"contrast": np.array([0, 0.02, 1]), "answer": np.full(3, "a")}, "ab")
    >>> Weibull(threshold=0.02, p_lapse=0).predict(trials)[:, 0].round(2)
    array([0.5 , 0.82, 1.  ])
    """

    usual_axis = "contrast"
    requires = (usual_axis, "answer")
    per_trial = ("threshold", "slope", "p_lapse")
    remedies = shape_remedies("weibull")
    threshold: float = parameter(
        0.02,
        bounds=(1e-12, 1e12),
        plausible=(0.005, 0.08),
        unit=AXIS_UNIT,
        description="level that is seen on 63% of trials, lapses aside",
    )
    slope: float = parameter(
        3.0, bounds=(0.2, 40), plausible=(1.5, 4.5), description="steepness on a log axis"
    )
    p_lapse: float = lapse_parameter()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._is_of_shares and self.threshold > 1:
            raise YokedError(
                f"threshold of '{self.name}' must be a contrast from {_CONTRASTS.lowest:g} to 1, "
                f"as in 0.05 for 5%, not {self.threshold:g}."
            )

    def quantities(self) -> Mapping[str, float]:
        """Give log10 of the sensitivity too, the scale on which thresholds are usually averaged."""
        return {"log_sensitivity": -np.log10(self.threshold), **super().quantities()}

    def for_task(self, task: Task) -> Self:
        example = example_session(task)
        if not self.axis and (self.usual_axis in example or task.psychometric is None):
            return self._replace(axis=self.usual_axis).for_task(task)
        if self.of_accuracy is None:
            return self._replace(of_accuracy=_has_answers(example)).for_task(task)
        return super().for_task(task)

    def check_fits(self, task: Task, trials: Trials) -> None:
        super().check_fits(task, trials)
        axis, levels = self.requires[0], trials[self.requires[0]]
        if (levels < 0).any():
            raise YokedError(
                f"'{self.name}' needs levels of 0 or more, but '{axis}' goes down to "
                f"{np.nanmin(levels):g}. For signed levels or logarithms, fit 'psychometric'."
            )
        if self._is_of_shares and (levels > 1).any():
            raise YokedError(
                f"The design gives '{axis}' from 0 to 1, as in 0.05 for 5%, but the trials' goes "
                f"up to {np.nanmax(levels):g}. Give both in one unit."
            )

    @property
    def _is_of_accuracy(self) -> bool:
        return self.of_accuracy is not False

    @property
    def _is_of_shares(self) -> bool:
        return self.parameters()["threshold"].bounds == (_CONTRASTS.lowest, _CONTRASTS.highest)

    def _rise(self, levels: Floats) -> Floats:
        with np.errstate(over="ignore"):
            exponent = -((levels / self.threshold) ** self.slope)
        return np.exp(exponent) if self.falling else -np.expm1(exponent)

    def _level(self, share: float) -> float:
        return self.threshold * (-math.log1p(-share)) ** (1 / self.slope)

    def _scales(self, levels: Floats) -> dict[str, Scale]:
        shown = levels[levels > 0]
        if not len(shown) or (self.axis == self.usual_axis and shown.max() <= 1):
            return {"threshold": _CONTRASTS}
        least, low, middle, high, most = np.quantile(shown, [0, 0.25, 0.5, 0.75, 1]).tolist()
        return {"threshold": Scale(least / 100, low / 1.5, middle, high * 1.5, most * 100)}


def _has_answers(trials: Trials) -> bool:
    return "answer" in trials and bool((trials.answer_index != NO_CHOICE).any())
