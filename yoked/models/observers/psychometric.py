"""The normal and logistic psychometric functions, which describe responses and explain none."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from yoked.core.declarations import lapse_parameter, parameter
from yoked.core.guards import is_built_in
from yoked.core.predictions import numeric_gradient
from yoked.core.responses.kind import SMALLEST_PROBABILITY
from yoked.core.trials import NO_CHOICE, Trials
from yoked.models.observers.curve import AXIS_UNIT, Curve, Floats, Scale, shape_remedies
from yoked.support.errors import YokedError

_LOGISTIC_SD = math.pi / math.sqrt(3)


@dataclass(frozen=True)
class Psychometric(Curve):
    """Responds along an S-shaped function of one stimulus column, and sometimes guesses.

    The function is a cumulative `distribution`, normal or logistic, with its midpoint at
    `threshold` and an SD of `spread`. The options `axis`, `of_accuracy`, `falling` and `chance` say
    what it is a curve of, which way it runs, and where its floor is.

    >>> import pandas as pd
    >>> curve = Psychometric(threshold=2, spread=1, p_lapse=0.1, axis="contrast")
    >>> curve.predict(pd.DataFrame({"contrast": [-9, 2, 9]}))[:, 1]
    array([0.05, 0.5 , 0.95])
    """

    usual_axis = "evidence"
    requires: ClassVar[tuple[str, ...]] = (usual_axis,)
    per_trial = ("threshold", "spread", "p_lapse")
    remedies = shape_remedies("psychometric")
    threshold: float = parameter(
        0.0, bounds=(-1e9, 1e9), plausible=(-2, 2), unit=AXIS_UNIT, description="midpoint"
    )
    spread: float = parameter(
        5.0, bounds=(1e-9, 1e9), plausible=(2, 16), unit=AXIS_UNIT, description="SD of the curve"
    )
    p_lapse: float = lapse_parameter()
    distribution: Literal["normal", "logistic"] = "normal"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.distribution not in ("normal", "logistic"):
            raise YokedError(
                f"distribution must be 'normal' or 'logistic', not {self.distribution!r}. The "
                "Weibull function is the observer 'weibull'."
            )

    def quantities(self) -> Mapping[str, float]:
        """Give the slope at the threshold too, with the curve scaled to run from 0 to 1."""
        peak = 1 / math.sqrt(2 * math.pi) if self.distribution == "normal" else _LOGISTIC_SD / 4
        return {"slope": self._sign * peak / self.spread, **super().quantities()}

    def gradient(
        self, trials: Trials, names: Sequence[str], weights: Floats
    ) -> tuple[float, Floats]:
        if not is_built_in(self):
            return numeric_gradient(self, trials, names, weights)
        return super().gradient(trials, names, weights)

    def trial_gradient(
        self, trials: Trials, names: Sequence[str], weights: Floats
    ) -> tuple[float, Floats]:
        if not is_built_in(self):
            raise NotImplementedError("A subclass may have changed the curve.")
        choice, n_choices = trials.choice_index, len(trials.choices)
        weights = weights * (choice != NO_CHOICE)
        levels = np.where(weights == 0, 0, trials[self.requires[0]])  # these may be blank
        p_chosen = np.where(weights == 0, 1, self.predict(trials)[np.arange(len(choice)), choice])
        floored = np.maximum(p_chosen, SMALLEST_PROBABILITY)

        # How the choice's probability, and then its weighted logarithm, follow the curve's height.
        if self._is_of_accuracy:
            answer = trials.answer_index
            follows = np.where(choice == answer, 1, -1 / (n_choices - 1)) * (answer != NO_CHOICE)
        else:
            follows = 2.0 * choice - 1
        d_height = weights * follows * (p_chosen > SMALLEST_PROBABILITY) / floored
        chance = 1 / n_choices if self._is_of_accuracy and self.chance is None else self.chance
        d_known = d_height * (1 - (chance or 0))

        rise, z = self._rise(levels), (levels - self.threshold) / self.spread
        if self.distribution == "normal":
            density = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
        else:
            density = _LOGISTIC_SD * rise * (1 - rise)
        d_threshold = -self._sign * d_known * (1 - self.p_lapse) * density / self.spread
        gradient = {
            "threshold": d_threshold,
            "spread": d_threshold * z,
            "p_lapse": d_known * ((0.5 if chance is None else 0) - rise),
        }
        return float(weights @ np.log(floored)), np.array([gradient[name] for name in names])

    @property
    def _sign(self) -> int:
        return -1 if self.falling else 1

    def _rise(self, levels: Floats) -> Floats:
        z = self._sign * (levels - self.threshold) / self.spread
        return ndtr(z) if self.distribution == "normal" else expit(_LOGISTIC_SD * z)

    def _level(self, share: float) -> float:
        z = ndtri(share) if self.distribution == "normal" else logit(share) / _LOGISTIC_SD
        return self.threshold + float(z) * self.spread

    def _scales(self, levels: Floats) -> dict[str, Scale]:
        middle = float(np.mean(levels))
        # An adaptive task schedules one level, whose SD is 0 only up to rounding.
        sd = float(np.std(levels)) if np.ptp(levels) else abs(middle) / 2 or 1
        return {
            "threshold": Scale(*(middle + step * sd for step in (-100, -0.3, 0, 0.3, 100))),
            "spread": Scale(*(step * sd for step in (0.001, 0.4, 0.8, 1.3, 1000))),
        }
