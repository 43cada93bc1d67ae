"""What every kind of response knows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.ranges import Range
from yoked.core.responses.controls import Control
from yoked.core.table import is_blank

Floats = NDArray[np.float64]
Values = NDArray[Any]
"""A response on each trial: labels with "" for none, or numbers with NaN."""
Density = Callable[[Floats], Floats]
"""Gives the density at reports of shape (trials,) or (points, trials), in that shape."""

SMALLEST_PROBABILITY = 1e-12
"""Keeps the likelihood of an 'impossible' response finite."""


@dataclass(frozen=True)
class Response(ABC):
    """A kind of response. Its name in `Task.responses` is the column of its values."""

    target: str | None = field(default=None, kw_only=True)
    """The column of the right answer, if there is one."""
    missing: ClassVar[Any] = np.nan

    def blank(self, n_trials: int) -> Values:
        """Return no response on any trial."""
        return np.full(n_trials, self.missing)

    def is_answered(self, values: Any) -> NDArray[np.bool_]:
        """Mark the trials on which it was given."""
        return ~is_blank(values)

    @abstractmethod
    def checked(self, table: pd.DataFrame, name: str) -> pd.Series:
        """Return a table's column in its proper type, or refuse a value that cannot be one."""

    @property
    @abstractmethod
    def control(self) -> Control:
        """How a person gives it."""

    @property
    @abstractmethod
    def examples(self) -> Sequence[Any]:
        """Values to try a task or an observer with: all of them, where they are few."""

    @property
    def limits(self) -> Range | None:
        """The numbers that a table can hold for it, and their unit. Labels have none."""
        return None

    @property
    def n_codes(self) -> int:
        """How many trigger codes it takes."""
        return 1

    def code_index(self, value: Any) -> int:
        """Return which of its trigger codes a value sends."""
        return 0

    @property
    @abstractmethod
    def chance(self) -> float:
        """The probability of a guess, or its density."""

    @abstractmethod
    def guess(self, n_trials: int) -> Any:
        """Return the prediction under which every value is equally likely."""

    @abstractmethod
    def likelihood(self, prediction: Any, values: Values) -> Floats:
        """Return each value's probability or density under an observer's prediction."""

    def log_likelihood(self, prediction: Any, values: Values) -> Floats:
        """Return the log of `likelihood`; 0 where there was no response."""
        logs = np.log(np.maximum(self.likelihood(prediction, values), SMALLEST_PROBABILITY))
        return np.where(self.is_answered(values), logs, 0.0)

    @abstractmethod
    def distribution(self, prediction: Any, n_trials: int) -> Floats:
        """Return a prediction as probabilities: (trials, levels), or (trials, narrow bins)."""

    @abstractmethod
    def sample(self, distribution: Floats, draws: Floats) -> Values:
        """Turn a uniform draw for each row of a `distribution` into a value."""

    @abstractmethod
    def error(self, values: Values, targets: Values) -> Floats:
        """Return how far each value is from its target; NaN where either is missing."""

    @property
    @abstractmethod
    def n_outputs(self) -> int:
        """How many of a network's outputs it takes."""

    @abstractmethod
    def network_target(self, values: Values) -> Floats:
        """Return the outputs (trials, outputs) that stand for these values."""

    @abstractmethod
    def read_out(self, outputs: NDArray[np.floating]) -> Values:
        """Return the values that outputs (trials, outputs) stand for."""


def time_column(name: str, names: Sequence[str]) -> str:
    """Return the column of a response's time, given all of a task's responses in order.

    >>> [time_column(name, ["choice", "confidence"]) for name in ("choice", "confidence")]
    ['response_time', 'confidence_time']
    """
    return "response_time" if name == names[0] else f"{name}_time"
