"""The observer that knows nothing, and so suits every task."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from yoked.core.observer import Observer
from yoked.core.task import Task
from yoked.core.trials import Trials


@dataclass(frozen=True)
class Guessing(Observer):
    """Gives every response equally often, whatever the stimulus."""

    _responses: tuple[str, ...] = field(default=(), repr=False)
    """All of the task's responses, where it asks for more than a choice."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._responses:
            vars(self)["fitted_to"] = "+".join(self._responses)

    def for_task(self, task: Task) -> Self:
        return self._replace(_responses=tuple(task.all_responses) if task.responses else ())

    def with_lapses(self) -> Observer:
        """Leave ratings and reports as they are, since a lapse is only another guess."""
        return self if self._responses else super().with_lapses()

    def predict(self, trials: Trials) -> Any:
        if not self._responses:
            n_choices = len(trials.choices) or 2
            return np.full((len(trials), n_choices), 1 / n_choices)
        return {name: trials.all_responses[name].guess(len(trials)) for name in self._responses}
