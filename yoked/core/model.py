"""What analysis knows of models: they respond to trials, and some are made for each person."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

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
