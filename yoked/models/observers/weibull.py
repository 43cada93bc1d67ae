"""The Weibull function, the usual curve of accuracy against contrast."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from yoked.core.declarations import lapse_parameter, parameter
from yoked.core.observer import Observer, Probabilities
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Trials
from yoked.support.errors import YokedError


@dataclass(frozen=True)
class Weibull(Observer):
    """Sees the stimulus with probability 1 - exp(-(contrast / threshold)^slope), or else guesses.

    With two choices and no lapses, 82% of answers are right at the threshold.

    >>> trials = Trials({"contrast": np.array([0, 0.02, 1]), "answer": np.full(3, "a")}, "ab")
    >>> Weibull(threshold=0.02, p_lapse=0).predict(trials)[:, 0].round(2)
    array([0.5 , 0.82, 1.  ])
    """

    requires = ("contrast", "answer")
    of_accuracy = True
    """It reads `answer` as where the stimulus was, and not as feedback."""
    threshold: float = parameter(
        0.02,
        bounds=(1e-4, 1),
        plausible=(0.005, 0.08),
        description="contrast that is seen on 63% of trials, lapses aside",
    )
    slope: float = parameter(
        3.0, bounds=(0.5, 12), plausible=(1.5, 4.5), description="steepness on a log axis"
    )
    p_lapse: float = lapse_parameter()

    def predict(self, trials: Trials) -> Probabilities:
        p_seen = -np.expm1(-((trials["contrast"] / self.threshold) ** self.slope))
        answer, n_choices = trials.answer_index[:, None], len(trials.choices)
        p_known = (1 - self.p_lapse) * p_seen[:, None] * (answer != NO_CHOICE)
        return (1 - p_known) / n_choices + p_known * (answer == np.arange(n_choices))

    def quantities(self) -> Mapping[str, float]:
        """Give log10 of the sensitivity, the scale on which thresholds are usually averaged."""
        return {"log_sensitivity": float(-np.log10(self.threshold))}

    def check_fits(self, task: Task, trials: Trials) -> None:
        super().check_fits(task, trials)
        if (is_outside := (trials["contrast"] < 0) | (trials["contrast"] > 1)).any():
            raise YokedError(
                f"'{self.name}' reads contrast from 0 to 1, as in 0.05 for 5%, but one is "
                f"{trials['contrast'][is_outside][0]:g}. For another scale, fit 'psychometric'."
            )
