"""What analysis knows of models: they respond to trials, and some are made for each person."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from yoked.core.declarations import Parameter
from yoked.core.task import Task
from yoked.core.trials import Responses, Trials


@runtime_checkable
class Model(Protocol):
    """Anything that responds to trials."""

    @property
    def name(self) -> str:
        """Becomes the `source` of its trials."""

    def respond(self, task: Task, trials: Trials, rng: np.random.Generator) -> Responses:
        """Answer one session in order, reading only the current stimulus and earlier trials."""


class Predictor(Protocol):
    """An `Observer`, as the checks and the sampler that it calls see it."""

    name: ClassVar[str]
    requires: ClassVar[tuple[str, ...]]
    fitted_to: ClassVar[str]

    @property
    def parameters(self) -> Callable[[], Mapping[str, Parameter]]: ...
    def with_values(self, values: Mapping[str, float]) -> Self: ...
    def for_task(self, task: Task) -> Self: ...
    def for_data(self, task: Task, trials: Trials) -> Self: ...

    def check_fits(self, task: Task, trials: Trials) -> None: ...
    def predict(self, trials: Trials) -> Any: ...
    def log_likelihood(self, trials: Trials) -> NDArray[np.float64]: ...
    def sample(self, trials: Trials, rng: np.random.Generator) -> Responses: ...
    def draw(self, task: Task, trials: Trials, rng: np.random.Generator) -> Responses: ...
    def gradient(
        self, trials: Trials, names: Sequence[str], weights: NDArray[np.float64]
    ) -> tuple[float, NDArray[np.float64]]: ...


def predicted_responses(observer: Predictor) -> tuple[str, ...]:
    """Return the columns of the responses that an observer is fitted to, without their time."""
    return tuple(name for name in observer.fitted_to.split("+") if name != "time")


def is_timed(observer: Predictor) -> bool:
    """Say whether an observer's likelihood is of the response time too."""
    return "time" in observer.fitted_to.split("+")


def is_of_choices(observer: Predictor) -> bool:
    """Say whether an observer predicts the choice and no other response."""
    return observer.fitted_to in ("choice", "choice+time")


class Twin(NamedTuple):
    """A model that stands in for one person."""

    model: Model
    instance: int | None = None
    """A network's number. None for a model whose instances are repeats with fresh noise."""


@runtime_checkable
class TwinSource(Protocol):
    """Fits, or a set of networks: something that can give a person's session its twins."""

    def twins(self, task: Task, session: Trials) -> Iterable[Twin]:
        """Return the models that are to face this session's trials."""


def twins_of(source: TwinSource, task: Task, sessions: Sequence[Trials]) -> list[list[Twin]]:
    """Return each session's twins, all at once from a source that has `twins_together`.

    A source whose twins are costly to make offers that, so that they can be made in parallel.
    """
    if together := getattr(source, "twins_together", None):
        return together(task, sessions)
    return [list(source.twins(task, session)) for session in sessions]
