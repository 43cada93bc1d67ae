"""Observers that set a criterion on noisy evidence, by what they believe about the categories.

They are the fixed, exponential and exponential-with-bias models of Norton, Acerbi, Ma and Landy
(2019), written for any task that derives `evidence`, `separation` and `category_sd`.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit, ndtr

from yoked.core.declarations import parameter
from yoked.core.design import example_session
from yoked.core.observer import Observer, Probabilities
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.models.observers.evidence import ANY_SIZE, REMEDIES, EvidenceScale, reversed_evidence
from yoked.models.observers.history import earlier_answers, expectations
from yoked.support.errors import YokedError

P_SLIP = 0.00005
"""Neither choice is ever less likely than this."""
LEAST_BELIEF = 1e-12
LEAST_SEPARATION = 1e-30
STIMULUS = ("evidence", "separation", "category_sd")
_NOISE = EvidenceScale("sigma", power=1, plausible=(0.5, 1.3), bounds=(0.05, 100))


def learning_rate() -> Any:
    """Declare `alpha`, so that it means the same in every observer."""
    return parameter(
        0.1, bounds=(0, 1), plausible=(0.02, 0.3), description="learning rate of the prior"
    )


def learned_belief(
    trials: Trials, alpha: float, w: float | NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return P(second choice): a running average of the answers, pulled towards one half.

    >>> learned_belief(Trials({"answer": np.array(["B", "B", "A"])}, ("A", "B")), 0.2, 1)
    array([0.5 , 0.6 , 0.68])
    """
    if not (alpha and np.any(w)):
        return np.full(len(trials), 0.5)
    belief = 0.5 + 0.5 * w * alpha * earlier_answers(trials, 1 - alpha)
    return np.clip(belief, LEAST_BELIEF, 1 - LEAST_BELIEF)


def require_two_choices(observer: Observer, task: Task) -> None:
    """Refuse a task that is not a choice between two."""
    if len(task.choices) != 2:
        raise YokedError(
            f"'{observer.name}' chooses between two, but '{task.name}' has {len(task.choices)}."
        )


@dataclass(frozen=True)
class _Criterion(Observer):
    """The ideal criterion, given a belief about which category is likelier."""

    requires: ClassVar[tuple[str, ...]] = (*STIMULUS, "answer")
    remedies = REMEDIES
    per_trial: ClassVar[tuple[str, ...]] = ("sigma",)
    sigma: float = parameter(
        6.0,
        bounds=(1 / ANY_SIZE, ANY_SIZE),
        plausible=(2, 16),
        unit="evidence",
        description="sensory noise",
    )

    @property
    @abstractmethod
    def _learning(self) -> tuple[float, float]:
        """The learning rate, and the weight of what is learned."""

    def belief(self, trials: Trials) -> NDArray[np.float64]:
        """Return how likely it thinks the second choice before each trial."""
        return learned_belief(trials, *self._learning)

    def predict(self, trials: Trials) -> Probabilities:
        variance = trials["category_sd"] ** 2 + self.sigma**2
        separation = np.maximum(trials["separation"], LEAST_SEPARATION)
        criterion = -variance * logit(self.belief(trials)) / separation
        p_second = P_SLIP + (1 - 2 * P_SLIP) * ndtr((trials["evidence"] - criterion) / self.sigma)
        return np.column_stack([1 - p_second, p_second])

    def gradient(
        self, trials: Trials, names: Sequence[str], weights: NDArray[np.float64]
    ) -> tuple[float, NDArray[np.float64]]:
        from yoked.models.observers import priors_kernel

        total, *derivatives = priors_kernel.score(
            *(np.ascontiguousarray(trials[name], float) for name in STIMULUS),
            trials.answer_index if "answer" in self.requires else trials.choice_index,
            trials.choice_index,
            weights,
            *map(float, (self.sigma, *self._learning)),
            P_SLIP,
            LEAST_BELIEF,
            LEAST_SEPARATION,
        )
        gradient = dict(zip(("sigma", "alpha", "w"), derivatives, strict=True))
        return total, np.array([gradient[name] for name in names])

    def latents(self, trials: Trials) -> Mapping[str, NDArray[np.float64]]:
        return expectations(trials, self.belief(trials))

    def for_task(self, task: Task) -> Self:
        """Expect noise of the size of the design's evidence, whose unit differs between tasks."""
        return _NOISE.for_design(self, example_session(task))

    def for_data(self, task: Task, trials: Trials) -> Self:
        return _NOISE.for_data(self, example_session(task), trials)

    def diagnose(self, session: Trials) -> str:
        return reversed_evidence(session)

    def check_fits(self, task: Task, trials: Trials) -> None:
        require_two_choices(self, task)
        super().check_fits(task, trials)


@dataclass(frozen=True)
class FixedCriterion(_Criterion):
    """Takes both categories to be equally likely, whatever has happened.

    >>> import pandas as pd
    >>> trial = pd.DataFrame({"evidence": [6.0], "separation": [16], "category_sd": [10]})
    >>> FixedCriterion(sigma=6).predict(trial).round(2)
    array([[0.16, 0.84]])
    """

    requires = STIMULUS

    @property
    def _learning(self) -> tuple[float, float]:
        return 0, 0


@dataclass(frozen=True)
class LearnedPrior(_Criterion):
    """Keeps a running average of the right answers, and uses it as its prior."""

    alpha: float = learning_rate()

    @property
    def _learning(self) -> tuple[float, float]:
        return self.alpha, 1


@dataclass(frozen=True)
class ConservativePrior(_Criterion):
    """Keeps a running average of the right answers, but its prior stays nearer to one half."""

    per_trial = ("sigma", "w")
    alpha: float = learning_rate()
    w: float = parameter(
        0.6, bounds=(0, 1), plausible=(0.3, 0.9), description="weight of the learned prior"
    )

    @property
    def _learning(self) -> tuple[float, float]:
        return self.alpha, self.w
