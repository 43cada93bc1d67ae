"""Listeners who judge three tones, and differ in whether they allow for distractors.

They are the strategies of Sheth, Collina, Kording, Cohen and Geffen. Frequencies are in log10 Hz.
Each tone is heard with noise of its own, and by default the listener gives the likelier category.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit, ndtr

from yoked.core.declarations import parameter
from yoked.core.observer import Observer, Probabilities
from yoked.core.task import Task
from yoked.core.trials import Responses, Trials
from yoked.models.observers import evidence_sum
from yoked.models.observers.evidence_matching import mean_posterior
from yoked.models.observers.history import earlier_answers, expectations
from yoked.support.names import unknown_name

DecisionRule = Literal["likelier", "matching"]
TONES = ("tone_1_hz", "tone_2_hz", "tone_3_hz")
LOG_HZ = "log10 Hz"
DISTRACTOR_SPAN = 1.56112
"""The task's 30 tones span this much. Only its product with the odds of a signal matters."""
LEAST_PRIOR = 0.001
_METRIC_PERCEPTS = np.linspace(0.6, 4.6, 41)
_IS_OUTLYING = (_METRIC_PERCEPTS < 2.25) | (_METRIC_PERCEPTS > 3.15)


def _prior_of_low() -> Any:
    return parameter(
        0.5,
        bounds=(LEAST_PRIOR, 1 - LEAST_PRIOR),
        plausible=(0.35, 0.65),
        description="believed share of low trials",
    )


def _category_mean(default: float, category: str) -> Any:
    return parameter(
        default,
        bounds=(1.3, 4.3),
        plausible=(round(default - 0.1, 2), round(default + 0.1, 2)),
        unit=LOG_HZ,
        free=False,
        description=f"believed mean of the {category} category",
    )


def _log_tones(trials: Trials) -> NDArray[np.float64]:
    return np.log10(evidence_sum.frequencies(trials, TONES))


@dataclass(frozen=True)
class RandomChoice(Observer):
    """Ignores the tones, and answers low as often as it believes low trials to be."""

    choices = ("low", "high")
    folded = ("internalized_bias",)
    p_low: float = _prior_of_low()

    def predict(self, trials: Trials) -> Probabilities:
        return np.tile([self.p_low, 1 - self.p_low], (len(trials), 1))

    def latents(self, trials: Trials) -> Mapping[str, NDArray[np.float64]]:
        return expectations(trials, np.full(len(trials), 1 - self.p_low))

    def quantities(self) -> Mapping[str, float]:
        return {"internalized_bias": 2 * abs(self.p_low - 0.5)}


@dataclass(frozen=True)
class _Listener(Observer):
    """Adds up each tone's evidence, and answers high if the sum outweighs its prior for low."""

    requires: ClassVar[tuple[str, ...]] = TONES
    choices = ("low", "high")
    folded = ("internalized_bias",)
    mu_low: float = _category_mean(2.55, "low")
    mu_high: float = _category_mean(2.85, "high")
    sigma: float = parameter(
        0.1,
        bounds=(0.01, 1),
        plausible=(0.05, 0.25),
        unit=LOG_HZ,
        free=False,
        description="believed SD of each category",
    )
    sigma_sensory: float = parameter(
        0.2, bounds=(0.02, 2), plausible=(0.1, 0.35), unit=LOG_HZ, description="sensory noise"
    )
    decision_rule: DecisionRule = field(default="likelier", kw_only=True)
    """Give the 'likelier' category, or each as often as it is likely, by probability 'matching'."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.decision_rule not in get_args(DecisionRule):
            raise unknown_name("decision_rule", str(self.decision_rule), get_args(DecisionRule))

    @property
    def _percept_sd(self) -> float:
        return math.hypot(self.sigma, self.sigma_sensory)

    @property
    def _distractor_height(self) -> float:
        """How likely any percept is as a distractor, relative to a signal heard at its mean."""
        p_distractor = getattr(self, "p_distractor", 0.0)
        peak = 1 / (self._percept_sd * math.sqrt(2 * math.pi))
        return p_distractor / DISTRACTOR_SPAN / ((1 - p_distractor) * peak)

    def belief_in_low(self, trials: Trials) -> NDArray[np.float64]:
        """Return how likely it thinks the low category before each trial."""
        return np.full(len(trials), self.p_low)  # type: ignore[attr-defined]

    def evidence(self, percepts: ArrayLike) -> NDArray[np.float64]:
        """Return the log likelihood ratio, high to low, of tones heard at these log10 Hz."""
        low, high = (-0.5 * z**2 for z in self._distances(percepts))
        if self._distractor_height == 0:
            return high - low
        # With log1p, the faint evidence of a far-off tone keeps its sign and size.
        as_low, as_high = (np.log1p(np.exp(x) / self._distractor_height) for x in (low, high))
        return as_high - as_low

    def relevance(self, frequency_hz: ArrayLike) -> NDArray[np.float64]:
        """Return how likely it thinks a tone to be a signal, if heard alone at this frequency.

        >>> Probabilistic().relevance([90, 355, 500]).round(2)
        array([0.09, 0.82, 0.84])
        """
        low, high = (np.exp(-0.5 * z**2) for z in self._distances(np.log10(frequency_hz)))
        if self._distractor_height == 0:
            return np.ones_like(low)
        signal = self.p_low * low + (1 - self.p_low) * high  # type: ignore[attr-defined]
        return signal / (signal + self._distractor_height)

    def relevance_metric(self) -> float:
        """Return the share of one tone's influence on the posterior that outlying tones have.

        It is near 0 for a listener who disregards distractors, and near 1 for one who heeds them.

        >>> round(Probabilistic().relevance_metric(), 4), round(Signal().relevance_metric(), 4)
        (0.3452, 0.9454)
        """
        evidence = self.evidence(_METRIC_PERCEPTS)
        others = np.add.outer(evidence, evidence).ravel() - logit(self.p_low)  # type: ignore[attr-defined]
        posterior = expit(np.add.outer(evidence, others)).mean(axis=1)
        influence = np.abs(posterior - (posterior[0] + posterior[-1]) / 2)
        return (
            float(influence[_IS_OUTLYING].sum() / influence.sum()) if influence.any() else math.nan
        )

    def quantities(self) -> Mapping[str, float]:
        return {
            "relevance_metric": self.relevance_metric(),
            "internalized_bias": 2 * abs(self.p_low - 0.5),  # type: ignore[attr-defined]
        }

    def latents(self, trials: Trials) -> Mapping[str, NDArray[np.float64]]:
        each = {f"relevance_{n}": self.relevance(trials[name]) for n, name in enumerate(TONES, 1)}
        mean = {"relevance": np.mean(list(each.values()), axis=0)}
        return expectations(trials, 1 - self.belief_in_low(trials)) | mean | each

    def sample(self, trials: Trials, rng: np.random.Generator) -> Responses:
        heard = rng.normal(_log_tones(trials), self.sigma_sensory)
        criterion = logit(self.belief_in_low(trials))
        if self.decision_rule == "matching":
            criterion = rng.logistic(criterion)
        is_high = self.evidence(heard).sum(axis=1) > criterion
        return Responses(is_high.astype(np.intp), np.full(len(trials), np.nan))

    def for_task(self, task: Task) -> Self:
        """Believe in the design's own categories, unless given other values."""
        if not hasattr(task, "means_log_hz") or not hasattr(task, "sd_log_hz"):
            return self
        design = (*task.means_log_hz, task.sd_log_hz)
        listener = self
        for name, value in zip(("mu_low", "mu_high", "sigma"), design, strict=True):
            declared, usual = self.parameters()[name], getattr(_Listener, name)
            is_unset = not declared.given and getattr(self, name) == usual
            if is_unset and value != usual:
                span = np.multiply(declared.plausible, value / usual).clip(*declared.bounds)
                listener = listener.with_values({name: value})
                if "plausible" not in declared.chosen:
                    listener = listener.redeclaring(name, plausible=tuple(span.round(4).tolist()))
        return listener

    def _distances(self, percepts: ArrayLike) -> list[NDArray[np.float64]]:
        means = (self.mu_low, self.mu_high)
        return [np.subtract(percepts, mean) / self._percept_sd for mean in means]

    @property
    def _gain(self) -> float:
        """How steeply evidence rises with the percept, where there are no distractors."""
        return abs(self.mu_high - self.mu_low) / self._percept_sd**2

    def _predict_matching(self, trials: Trials) -> Probabilities:
        tones, criteria = _log_tones(trials), logit(self.belief_in_low(trials))
        p_high = mean_posterior(
            self.evidence, tones, criteria, noise=self.sigma_sensory, gain=self._gain
        )
        return np.column_stack([1 - p_high, p_high])

    def _predict_without_distractors(self, trials: Trials) -> Probabilities:
        """With no distractors, evidence is linear in the percept, so its sum is normal."""
        mean = self.evidence(_log_tones(trials)).sum(axis=1) - logit(self.belief_in_low(trials))
        z = mean / max(self._gain * self.sigma_sensory * math.sqrt(3), 1e-12)
        return np.column_stack([ndtr(-z), ndtr(z)])


@dataclass(frozen=True)
class Signal(_Listener):
    """Takes every tone for a signal, so that the mean of the three decides."""

    p_low: float = _prior_of_low()

    def predict(self, trials: Trials) -> Probabilities:
        if self.decision_rule == "matching":
            return self._predict_matching(trials)
        return self._predict_without_distractors(trials)


@dataclass(frozen=True)
class Probabilistic(_Listener):
    """Weighs each tone by how likely it is to be a signal and not a distractor.

    >>> import pandas as pd
    >>> tones = pd.DataFrame([[336, 379, 2906]], columns=TONES)
    >>> Probabilistic().predict(tones).round(2), Signal().predict(tones).round(2)
    (array([[0.75, 0.25]]), array([[0.09, 0.91]]))
    """

    p_distractor: float = parameter(
        0.3, bounds=(0, 0.99), plausible=(0.05, 0.8), description="believed share of distractors"
    )
    p_low: float = _prior_of_low()

    def predict(self, trials: Trials) -> Probabilities:
        if self.decision_rule == "matching":
            return self._predict_matching(trials)
        if self.p_distractor == 0:
            return self._predict_without_distractors(trials)
        p_low = evidence_sum.p_below(self._hearing, self._criterion(trials), trials, TONES)
        return np.column_stack([p_low, 1 - p_low])

    def gradient(
        self, trials: Trials, names: Sequence[str], weights: NDArray[np.float64]
    ) -> tuple[float, NDArray[np.float64]]:
        if self.p_distractor == 0 or self.decision_rule == "matching":
            return super().gradient(trials, names, weights)
        hearing, criterion = self._hearing, self._criterion(trials)
        total, d, d_criterion = evidence_sum.score(hearing, criterion, trials, TONES, weights)
        d_sd = (d.percept_sd + d.log_height / self._percept_sd) / self._percept_sd
        gradient = {
            "mu_low": (d.midpoint - d.half_distance) / 2,
            "mu_high": (d.midpoint + d.half_distance) / 2,
            "sigma": d_sd * self.sigma,
            "sigma_sensory": d_sd * self.sigma_sensory + d.noise,
            "p_distractor": d.log_height / (self.p_distractor * (1 - self.p_distractor)),
            **self._gradient_of_prior(trials, d_criterion),
        }
        return total, np.array([gradient[name] for name in names])

    @property
    def _hearing(self) -> evidence_sum.Hearing:
        return evidence_sum.Hearing(
            midpoint=(self.mu_high + self.mu_low) / 2,
            half_distance=(self.mu_high - self.mu_low) / 2,
            percept_sd=self._percept_sd,
            noise=self.sigma_sensory,
            log_height=math.log(self._distractor_height),
        )

    def _criterion(self, trials: Trials) -> float | NDArray[np.float64]:
        return math.log(self.p_low / (1 - self.p_low))

    def _gradient_of_prior(
        self, trials: Trials, d_criterion: NDArray[np.float64]
    ) -> dict[str, float]:
        return {"p_low": d_criterion.sum() / (self.p_low * (1 - self.p_low))}


@dataclass(frozen=True)
class LearningProbabilistic(Probabilistic):
    """A probabilistic listener whose long-term prior is swayed by the last few right answers."""

    requires = (*TONES, "answer")
    momentary = (
        *("mu_low", "mu_high", "sigma", "sigma_sensory"),
        *("p_distractor", "p_low", "previous_weight"),
    )
    previous_weight: float = parameter(
        0.05,
        bounds=(-0.5, 0.5),
        plausible=(0, 0.12),
        description="shift of the prior towards the previous trial's category",
    )
    memory_trials: float = parameter(
        1.5,
        bounds=(0.1, 20),
        plausible=(0.5, 3),
        unit="trials",
        description="time constant with which that shift fades",
    )

    def belief_in_low(self, trials: Trials) -> NDArray[np.float64]:
        recent = self._recent_lows(trials, self.memory_trials)
        return np.clip(self.p_low + self.previous_weight * recent, LEAST_PRIOR, 1 - LEAST_PRIOR)

    def _recent_lows(self, trials: Trials, memory_trials: float) -> NDArray[np.float64]:
        return -earlier_answers(trials, math.exp(-1 / memory_trials))

    def _criterion(self, trials: Trials) -> NDArray[np.float64]:
        return logit(self.belief_in_low(trials))

    def _gradient_of_prior(
        self, trials: Trials, d_criterion: NDArray[np.float64]
    ) -> dict[str, float]:
        recent, step = self._recent_lows(trials, self.memory_trials), 1e-7
        d_recent_d_memory = (self._recent_lows(trials, self.memory_trials + step) - recent) / step
        belief = self.p_low + self.previous_weight * recent
        inside = (belief >= LEAST_PRIOR) & (belief <= 1 - LEAST_PRIOR)
        d_belief = np.divide(
            d_criterion, belief * (1 - belief), np.zeros(len(belief)), where=inside
        )
        return {
            "p_low": d_belief.sum(),
            "previous_weight": d_belief @ recent,
            "memory_trials": self.previous_weight * (d_belief @ d_recent_d_memory),
        }
