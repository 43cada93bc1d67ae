"""Responses with a few levels: choices and ratings. A prediction is (trials, levels)."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.ranges import Range
from yoked.core.responses.controls import Buttons, Control, Keys, Slider
from yoked.core.responses.kind import Floats, Response, Values
from yoked.core.table import as_labels
from yoked.support.columns import as_numbers, refuse_rows
from yoked.support.errors import YokedError

_N_DIGITS = 9


class Discrete(Response):
    """What choices and ratings share."""

    @property
    @abstractmethod
    def levels(self) -> Sequence[Any]:
        """Its values, in the order of a prediction's columns."""

    def index(self, values: Values) -> NDArray[np.intp]:
        """Return each value's place in `levels`, or -1 where there is none."""
        index = np.full(len(values), -1, np.intp)
        for place, level in enumerate(self.levels):
            index[values == level] = place
        return index

    @property
    def examples(self) -> Sequence[Any]:
        return self.levels

    @property
    def n_codes(self) -> int:
        return len(self.levels)

    def code_index(self, value: Any) -> int:
        return self.levels.index(value)

    @property
    def chance(self) -> float:
        return 1 / len(self.levels)

    def guess(self, n_trials: int) -> Floats:
        return np.full((n_trials, len(self.levels)), self.chance)

    def likelihood(self, prediction: Floats, values: Values) -> Floats:
        return self.distribution(prediction, len(values))[range(len(values)), self.index(values)]

    def distribution(self, prediction: Floats, n_trials: int) -> Floats:
        if np.shape(prediction) != (shape := (n_trials, len(self.levels))):
            raise YokedError(f"predict must give probabilities of shape {shape} for {self}.")
        return np.asarray(prediction, float)

    def sample(self, distribution: Floats, draws: Floats) -> Values:
        passed = draws[:, None] >= distribution.cumsum(axis=1)[:, :-1]
        return self._at(passed.sum(axis=1))

    @property
    def n_outputs(self) -> int:
        return len(self.levels)

    def network_target(self, values: Values) -> Floats:
        return (self.index(values)[:, None] == np.arange(len(self.levels))).astype(float)

    def read_out(self, outputs: NDArray[np.floating]) -> Values:
        return self._at(outputs.argmax(axis=1))

    def _at(self, index: NDArray[np.intp]) -> Values:
        return np.array([*self.levels, self.missing])[index]


@dataclass(frozen=True)
class Choice(Discrete):
    """One of a few labels, each with a key. With no keys, they are buttons to click."""

    choices: tuple[str, ...]
    keys: tuple[str, ...] = ()
    _: KW_ONLY
    withheld: str | None = None
    """The choice that not responding means. It has no key."""
    missing = ""

    def __post_init__(self) -> None:
        is_text = not isinstance(self.choices, str) and all(type(x) is str for x in self.choices)
        if not is_text or not len(set(self.choices)) == len(self.choices) > 1:
            raise YokedError(f"A Choice needs two or more different labels, not {self.choices!r}.")

    @property
    def levels(self) -> Sequence[str]:
        return self.choices

    @property
    def control(self) -> Control:
        given = [choice for choice in self.choices if choice != self.withheld]
        if not self.keys:
            return Buttons({choice: choice for choice in given})
        if not len(set(self.keys)) == len(self.keys) == len(given):
            raise YokedError(f"Each of {', '.join(given)} needs a key of its own.")
        return Keys(dict(zip(self.keys, given, strict=True)))

    def checked(self, table: pd.DataFrame, name: str) -> pd.Series:
        labels = as_labels(table[name].astype("str"), self.choices)
        unknown = labels.notna() & ~labels.isin(self.choices)
        refuse_rows(table, name, unknown, f"it must be one of {', '.join(self.choices)}")
        return labels

    def error(self, values: Values, targets: Values) -> Floats:
        is_known = self.is_answered(values) & self.is_answered(targets)
        return np.where(is_known, values != targets, np.nan)


@dataclass(frozen=True)
class Rating(Discrete):
    """A whole number from 1 to `n_levels`, by the digit keys unless given others or the mouse.

    >>> Rating(3).control
    Keys(values={'1': 1, '2': 2, '3': 3})
    """

    n_levels: int
    _: KW_ONLY
    keys: tuple[str, ...] = ()
    mouse: bool = False
    """Whether it is a scale to click, as it always is with over nine levels and no keys."""
    labels: tuple[str, ...] = ()
    """Words along the scale, such as its two ends."""

    def __post_init__(self) -> None:
        if not isinstance(self.n_levels, int) or self.n_levels < 2:
            raise YokedError(f"A Rating needs 2 or more levels, not {self.n_levels!r}.")
        if self.keys and not len(set(self.keys)) == len(self.keys) == self.n_levels:
            raise YokedError(f"Each of a Rating's {self.n_levels} levels needs a key of its own.")

    @property
    def levels(self) -> Sequence[int]:
        return range(1, self.n_levels + 1)

    @property
    def limits(self) -> Range:
        return Range(1, self.n_levels)

    @property
    def control(self) -> Control:
        if self.mouse or (self.n_levels > _N_DIGITS and not self.keys):
            return Slider(1, self.n_levels, step=1, labels=self.labels)
        return Keys(dict(zip(self.keys or map(str, self.levels), self.levels, strict=True)))

    @property
    def n_codes(self) -> int:
        return self.n_levels if self.n_levels <= _N_DIGITS else 1

    def code_index(self, value: Any) -> int:
        return int(value) - 1 if self.n_codes > 1 else 0

    def checked(self, table: pd.DataFrame, name: str) -> pd.Series:
        numbers = as_numbers(table, name).astype(float)
        unknown = numbers.notna() & ~numbers.isin(self.levels)
        refuse_rows(table, name, unknown, f"it must be a whole number from 1 to {self.n_levels}")
        return numbers

    def error(self, values: Values, targets: Values) -> Floats:
        return np.subtract(values, targets, dtype=float)
