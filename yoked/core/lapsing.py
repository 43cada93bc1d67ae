"""Lapses, added to an observer that has none of its own."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from yoked.core.declarations import lapse_parameter
from yoked.core.design import response_window_s
from yoked.core.joint import predicted_kinds
from yoked.core.model import is_of_choices, is_timed
from yoked.core.observer import Observer
from yoked.core.table import is_answered
from yoked.core.task import Task
from yoked.core.trials import Responses, Trials
from yoked.support.errors import YokedError


@dataclasses.dataclass(frozen=True)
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
        for name in ("requires", "choices", "fitted_to", "folded", "remedies", "__doc__"):
            vars(self)[name] = getattr(self.attentive, name)
        vars(self)["per_trial"] = self.attentive.per_trial
        vars(self)["momentary"] = (*self.attentive.momentary, "p_lapse")

    @property
    def unwrapped(self) -> Observer:
        return self.attentive.unwrapped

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

    def with_trial_values(self, values: Mapping[str, Any]) -> Self:
        others = {name: value for name, value in values.items() if name != "p_lapse"}
        copy = self._replace()
        vars(copy)["attentive"] = self.attentive.with_trial_values(others)
        vars(copy)["p_lapse"] = values.get("p_lapse", self.p_lapse)
        return copy

    def options(self) -> dict[str, Any]:
        return self.attentive.options()

    def with_options(self, **options: Any) -> Self:
        return self._replace(attentive=self.attentive.with_options(**options))

    def for_task(self, task: Task) -> Self:
        deadline_s = response_window_s(task) if is_timed(self) else None
        return self._replace(deadline_s=deadline_s)._adapted(lambda inner: inner.for_task(task))

    def for_data(self, task: Task, trials: Trials) -> Self:
        return self._adapted(lambda inner: inner.for_data(task, trials))

    def diagnose(self, session: Trials) -> str:
        return self.attentive.diagnose(session)

    def _adapted(self, adapt: Callable[[Observer], Observer]) -> Self:
        declared = dict(self.parameters())
        lapse = declared.pop("p_lapse")
        attentive = self.attentive._replace()
        vars(attentive)["_redeclared"] = declared
        attentive = adapt(attentive)
        copy = self._replace(attentive=attentive)
        vars(copy)["_redeclared"] = {**attentive.parameters(), "p_lapse": lapse}
        return copy

    def check_fits(self, task: Task, trials: Trials) -> None:
        self.attentive.check_fits(task, trials)

    def predict(self, trials: Trials) -> Any:
        attentive = self.attentive.predict(trials)
        if isinstance(attentive, Mapping) or (is_timed(self) and not is_of_choices(self)):
            raise YokedError(f"Lapses cannot be added to '{self.name}'. Write them into predict.")
        if callable(attentive):
            [kind] = predicted_kinds(self, trials).values()
            return lambda x: (1 - self.p_lapse) * attentive(x) + self.p_lapse * kind.chance
        p_lapse = np.reshape(self.p_lapse, (-1,) + (1,) * (attentive.ndim - 1))
        return (1 - p_lapse) * attentive + p_lapse / np.prod(attentive.shape[1:])

    @property
    def samples_from_predict(self) -> bool:
        return not is_timed(self)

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
        partials = {"p_lapse": weights @ ((guess - attentive) / mixed)}
        if others := [name for name in names if name != "p_lapse"]:
            # For the other parameters, weight each trial by the probability that it was no lapse.
            attended = weights * (1 - self.p_lapse) * attentive / mixed
            partials |= zip(
                others, self.attentive.gradient(trials, others, attended)[1], strict=True
            )
        return float(weights @ np.log(mixed)), np.array([partials[name] for name in names])

    def sample(self, trials: Trials, rng: np.random.Generator) -> Responses:
        if not is_of_choices(self) or ("choice" in self.requires and not is_timed(self)):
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
        answered = is_answered(trials.columns)
        if not is_timed(self):
            return answered
        return answered & np.isfinite(trials["response_time"])

    def _n_choices(self, trials: Trials) -> int:
        return len(trials.choices) or self.attentive.predict(trials).shape[1]

    def _guess(self, trials: Trials) -> float | NDArray[np.float64]:
        """Return a guess's probability, or its density in time."""
        if not is_of_choices(self):
            kinds = predicted_kinds(self, trials).items()
            chances = [np.where(k.is_answered(trials[name]), k.chance, 1) for name, k in kinds]
            return np.prod(chances, axis=0)
        return 1 / self._n_choices(trials) / (1 if self.fitted_to == "choice" else self._deadline())

    def _deadline(self) -> float:
        if self.deadline_s is None:
            raise YokedError(f"The lapses of '{self.name}' need a deadline: call for_task(task).")
        return self.deadline_s
