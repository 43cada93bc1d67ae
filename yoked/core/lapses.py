"""Lapses, which can be added to any observer: on some trials it guesses instead."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from yoked.core.declarations import parameter
from yoked.core.design import response_window_s
from yoked.core.observer import Observer, Probabilities
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Responses, Trials
from yoked.support.errors import YokedError


def lapse_parameter(*, free: bool = True) -> Any:
    """Declare `p_lapse`, so that it means the same in every observer."""
    return parameter(
        0.02,
        bounds=(0, 0.5),
        plausible=(0.005, 0.08),
        free=free,
        description="share of trials answered by a guess",
    )


@dataclass(frozen=True)
class Lapsing(Observer):
    """An observer that on a share of trials picks any choice, at any time before the deadline.

    It is made by `Observer.with_lapses`, and has the name, parameters and methods of `attentive`.

    >>> from yoked.models import Signal
    >>> list(Signal().with_lapses().parameters())[-2:]
    ['p_low', 'p_lapse']
    """

    attentive: Observer
    p_lapse: float = lapse_parameter()
    deadline_s: float | None = None

    @classmethod
    def of(cls, attentive: Observer) -> Self:
        """Add lapses to an observer."""
        lapsing = cls(attentive).named(attentive.name)
        vars(lapsing)["_redeclared"] = {**attentive.parameters(), **cls.parameters()}
        return lapsing

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("requires", "choices", "fitted_to", "__doc__"):
            vars(self)[name] = getattr(self.attentive, name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "attentive":
            raise AttributeError(name)
        return getattr(self.attentive, name)

    def with_values(self, values: Mapping[str, float]) -> Self:
        self._require_parameters(values)
        others = {name: value for name, value in values.items() if name != "p_lapse"}
        return self._replace(
            attentive=self.attentive.with_values(others),
            p_lapse=values.get("p_lapse", self.p_lapse),
        )

    def for_task(self, task: Task) -> Self:
        declared = dict(self.parameters())
        lapse = declared.pop("p_lapse")
        attentive = self.attentive._replace()
        vars(attentive)["_redeclared"] = declared
        attentive = attentive.for_task(task)
        deadline_s = None if self.fitted_to == "choice" else response_window_s(task)
        copy = self._replace(attentive=attentive, deadline_s=deadline_s)
        vars(copy)["_redeclared"] = {**attentive.parameters(), "p_lapse": lapse}
        return copy

    def check_fits(self, task: Task, trials: Trials) -> None:
        self.attentive.check_fits(task, trials)

    def predict(self, trials: Trials) -> Probabilities:
        attentive = self.attentive.predict(trials)
        return (1 - self.p_lapse) * attentive + self.p_lapse / attentive.shape[1]

    def log_likelihood(self, trials: Trials) -> NDArray[np.float64]:
        attentive = np.exp(self.attentive.log_likelihood(trials))
        mixed = (1 - self.p_lapse) * attentive + self.p_lapse * self._guess(trials)
        return np.where(self._has_response(trials), np.log(mixed), 0.0)

    def gradient(
        self, trials: Trials, names: Sequence[str], weights: NDArray[np.float64]
    ) -> tuple[float, NDArray[np.float64]]:
        weights = weights * self._has_response(trials)
        attentive, guess = np.exp(self.attentive.log_likelihood(trials)), self._guess(trials)
        mixed = (1 - self.p_lapse) * attentive + self.p_lapse * guess
        slopes = {"p_lapse": weights @ ((guess - attentive) / mixed)}
        if others := [name for name in names if name != "p_lapse"]:
            # A trial speaks about the other parameters as far as it was not a lapse.
            attended = weights * (1 - self.p_lapse) * attentive / mixed
            slopes |= zip(others, self.attentive.gradient(trials, others, attended)[1], strict=True)
        return float(weights @ np.log(mixed)), np.array([slopes[name] for name in names])

    def sample(self, trials: Trials, rng: np.random.Generator) -> Responses:
        if "choice" in self.requires and self.fitted_to == "choice":
            return super().sample(trials, rng)
        choices, times = self.attentive.sample(trials, rng)
        lapsed = rng.random(len(trials)) < self.p_lapse
        guesses = rng.integers(self._n_choices(trials), size=len(trials))
        if self.fitted_to != "choice":
            times = np.where(lapsed, rng.uniform(0, self._deadline(), len(trials)), times)
        return Responses(np.where(lapsed, guesses, choices), times)

    def latents(self, trials: Trials) -> Mapping[str, NDArray[np.float64]]:
        return self.attentive.latents(trials)

    def quantities(self) -> Mapping[str, float]:
        return self.attentive.quantities()

    def _has_response(self, trials: Trials) -> NDArray[np.bool_]:
        answered = trials.choice_index != NO_CHOICE
        if self.fitted_to == "choice":
            return answered
        return answered & np.isfinite(trials["response_time"])

    def _n_choices(self, trials: Trials) -> int:
        return len(trials.choices) or self.attentive.predict(trials).shape[1]

    def _guess(self, trials: Trials) -> float:
        """Return a guess's probability, or its density in time."""
        return 1 / self._n_choices(trials) / (1 if self.fitted_to == "choice" else self._deadline())

    def _deadline(self) -> float:
        if self.deadline_s is None:
            raise YokedError(f"The lapses of '{self.name}' need a deadline: call for_task(task).")
        return self.deadline_s
