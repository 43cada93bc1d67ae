"""Observers that learn the value of each choice from its rewards, and choose by a softmax.

Only the chosen value moves, by a share of the prediction error: ``Q += alpha * (reward - Q)``.
"""

import itertools
import math
from abc import abstractmethod
from bisect import bisect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from yoked.core.declarations import parameter, setting
from yoked.core.guards import is_built_in
from yoked.core.observer import Observer, Probabilities
from yoked.core.outcomes import earnings_of
from yoked.core.responses.kind import SMALLEST_PROBABILITY
from yoked.core.table import is_blank
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Responses, Trials
from yoked.support.errors import YokedError

_LEAST_LOG = math.log(SMALLEST_PROBABILITY)


def _rate(description: str) -> Any:
    return parameter(0.5, bounds=(0, 1), plausible=(0.02, 0.98), description=description)


@dataclass(frozen=True, kw_only=True)
class _ValueLearner(Observer):
    requires: ClassVar[tuple[str, ...]] = ("choice", "reward")
    beta: float = parameter(
        5.0, bounds=(0, 30), plausible=(1, 15), unit="1/reward", description="inverse temperature"
    )
    q_start: float = parameter(
        0.5,
        bounds=(-1000, 1000),
        plausible=(0, 1),
        unit="reward",
        free=False,
        description="each choice's value at the start of a session",
    )
    by: str = setting("", "The column whose levels each have values of their own.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.by:
            vars(self)["requires"] = (*type(self).requires, self.by)

    @property
    @abstractmethod
    def _rates(self) -> tuple[float, float]:
        """The learning rates for positive and for negative prediction errors."""

    def values(self, trials: Trials) -> NDArray[np.float64]:
        """Return the value of each choice before each trial."""
        from yoked.models.observers import q_learning_kernel

        rates = (np.full(len(trials), rate, float) for rate in self._rates)
        choices, rewards, positive, negative = trials.choice_index, _rewards(trials), *rates
        n_choices, start = len(trials.choices), float(self.q_start)
        values = np.empty((len(trials), n_choices))
        for rows in self._problems(trials):
            values[rows] = q_learning_kernel.values(
                choices[rows], rewards[rows], n_choices, positive[rows], negative[rows], start
            )
        return values

    def _problems(self, trials: Trials) -> list[Any]:
        """Return the rows of each set of options that is learned apart, such as a game."""
        if not self.by:
            return [slice(None)]
        codes = np.unique(trials[self.by], return_inverse=True)[1]
        return np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])

    def predict(self, trials: Trials) -> Probabilities:
        values = self.values(trials)
        odds = np.exp(np.reshape(self.beta, (-1, 1)) * (values - values.max(axis=1, keepdims=True)))
        return odds / odds.sum(axis=1, keepdims=True)

    def gradient(
        self, trials: Trials, names: Sequence[str], weights: NDArray[np.float64]
    ) -> tuple[float, NDArray[np.float64]]:
        from yoked.models.observers import q_learning_kernel

        choices, rewards = trials.choice_index, _rewards(trials)
        rest = len(trials.choices), *map(float, (*self._rates, self.q_start, self.beta)), _LEAST_LOG
        scores = [
            q_learning_kernel.score(choices[rows], rewards[rows], weights[rows], *rest)
            for rows in self._problems(trials)
        ]
        total, d_positive, d_negative, d_start, d_beta = map(sum, zip(*scores, strict=True))
        gradient = {
            "alpha": d_positive + d_negative,
            "alpha_positive": d_positive,
            "alpha_negative": d_negative,
            "q_start": d_start,
            "beta": d_beta,
        }
        return total, np.array([gradient[name] for name in names])

    def draw(self, task: Task, trials: Trials, rng: np.random.Generator) -> Responses:
        """Choose and learn in one pass, which gives what any observer's `draw` would."""
        earnings = earnings_of(task, trials)
        if list(earnings.blanks) != ["reward"] or self.by or not is_built_in(self):
            return super().draw(task, trials, rng)
        q = [self.q_start] * len(task.choices)
        beta, positive, negative = (
            np.full(len(trials), each).tolist() for each in (self.beta, *self._rates)
        )
        choices, rewards = np.empty(len(trials), np.intp), np.empty(len(trials))
        for row, uniform in enumerate(rng.random(len(trials)).tolist()):
            top = max(q)
            *edges, total = itertools.accumulate(math.exp(beta[row] * (x - top)) for x in q)
            choices[row] = chosen = bisect(edges, uniform * total)
            rewards[row] = earnings.of_choice(row, task.choices[chosen])["reward"]
            if not math.isnan(error := rewards.item(row) - q[chosen]):
                q[chosen] += (positive if error > 0 else negative)[row] * error
        return Responses(choices, np.full(len(trials), np.nan), {"reward": rewards})

    def latents(self, trials: Trials) -> Mapping[str, NDArray[np.float64]]:
        chosen = self.values(trials)[np.arange(len(trials)), trials.choice_index]
        chosen[trials.choice_index == NO_CHOICE] = np.nan
        return {"chosen_value": chosen, "prediction_error": _rewards(trials) - chosen}

    def check_fits(self, task: Task, trials: Trials) -> None:
        super().check_fits(task, trials)
        if trials["reward"].dtype.kind == "U" or np.isinf(trials["reward"]).any():
            raise YokedError(f"'{self.name}' needs a finite number in 'reward', such as 0 or 1.")
        is_answered = trials.choice_index != NO_CHOICE
        if is_answered.any() and np.isnan(_rewards(trials)[is_answered]).all():
            raise YokedError(f"'{self.name}' learns from 'reward', which is blank throughout.")
        if self.by and (n_blank := is_blank(trials[self.by])[is_answered].sum()):
            raise YokedError(
                f"'{self.name}' learns each level of '{self.by}' apart, but that column is blank "
                f"on {n_blank:,} of the answered trials. Fill it in."
            )


@dataclass(frozen=True, kw_only=True)
class QLearning(_ValueLearner):
    """Learns each choice's value from its rewards, at one rate.

    >>> trials = Trials({"choice": np.array(["a", "a"]), "reward": np.ones(2)}, ("a", "b"))
    >>> QLearning(alpha=0.4).values(trials)
    array([[0.5, 0.5],
           [0.7, 0.5]])
    """

    name = "q-learning"
    per_trial = ("alpha", "beta")
    alpha: float = _rate("learning rate")

    @property
    def _rates(self) -> tuple[float, float]:
        return self.alpha, self.alpha


@dataclass(frozen=True, kw_only=True)
class TwoRateQLearning(_ValueLearner):
    """Learns at one rate from rewards that beat its expectation, and at another from the rest."""

    name = "two-rate-q-learning"
    per_trial = ("alpha_positive", "alpha_negative", "beta")
    alpha_positive: float = _rate("learning rate for positive prediction errors")
    alpha_negative: float = _rate("learning rate for negative prediction errors")

    @property
    def _rates(self) -> tuple[float, float]:
        return self.alpha_positive, self.alpha_negative


def _rewards(trials: Trials) -> NDArray[np.float64]:
    return np.ascontiguousarray(trials["reward"], float)
