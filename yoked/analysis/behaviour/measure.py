"""What can be measured of a response or an outcome, alike for people and for their twins."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.labels import capitalised

ALL = "all"
"""The condition and level of a measure over all trials."""

Values = Callable[[pd.DataFrame], pd.Series]
"""Gives a number for each trial, or NaN where the trial does not count towards the measure."""
Summary = Callable[[pd.DataFrame, Any], pd.Series]
"""Gives a number for each group of trials. The groups are whatever `groupby` takes."""


@dataclass(frozen=True)
class Measure:
    """One number for a set of trials, with the words for it."""

    name: str
    """Its column in the tables."""
    noun: str
    unit: str
    column: str
    """The response or outcome that it is of."""
    of: Summary
    smallest_miss: float = 0.0
    """A twin that is nearer than this to its person is not said to differ."""
    is_tested: bool = False
    """Whether contrasts and ANOVAs take it."""
    is_headline: bool = False
    """Whether it has a sentence of its own, and a place in the opening figure."""
    is_compared: bool = True
    """False for a ratio that is too noisy to give by condition, or to set beside twins."""
    sides: tuple[str, ...] = ()
    """For a difference between right and wrong answers, the names of those two measures."""
    definition: str = ""
    """Its sentence in the methods."""
    caution: str = ""

    @property
    def label(self) -> str:
        """Its heading in a table, or along an axis."""
        return capitalised(f"{self.noun} ({self.unit})" if self.unit else self.noun)

    @property
    def scale(self) -> int:
        """The factor that takes a table's values to the `unit`."""
        if self.column == "response_time":
            return 1000
        return 100 if self.unit == "%" else 1

    @property
    def difference_unit(self) -> str:
        """The unit of a difference between two of its values."""
        return "percentage points" if self.unit == "%" else self.unit

    @property
    def decimals(self) -> int:
        """Enough to show the `smallest_miss`."""
        smallest = self.scale * self.smallest_miss
        return int(np.clip(np.ceil(-np.log10(smallest)), 1, 6)) if smallest else 2

    def spelled(self, value: float, *, with_unit: bool = True) -> str:
        """Give a value as a sentence does."""
        number = f"{self.scale * value:z.{self.decimals}f}"
        if self.unit == "%":
            return f"{number}%"
        return f"{number} {self.unit}" if self.unit and with_unit else number


@dataclass(frozen=True)
class Distribution:
    """How a response, or its error, is spread over bins of equal width."""

    name: str
    noun: str
    label: str
    """Its axis."""
    column: str
    values: Values
    edges: NDArray[np.float64]

    def shares(self, trials: pd.DataFrame, groups: Any) -> pd.DataFrame:
        """Return each group's share of trials in each bin. The end bins take whatever is beyond."""
        values = self.values(trials).to_numpy(float)
        centres = (self.edges[:-1] + self.edges[1:]) / 2
        is_in = np.digitize(values, self.edges[1:-1])[:, None] == np.arange(len(centres))
        counts = pd.DataFrame(is_in & ~np.isnan(values)[:, None], trials.index, centres.round(9))
        counts = counts.groupby(groups).sum()
        return counts.div(counts.sum(axis=1), axis=0).dropna()


def mean_of(values: Values) -> Summary:
    """Summarise by the mean."""
    return lambda trials, groups: values(trials).groupby(groups).mean()


def circular_mean_of(values: Values, period: float) -> Summary:
    """Summarise angles by the direction of their mean vector, which guesses do not pull to 0."""

    def summary(trials: pd.DataFrame, groups: Any) -> pd.Series:
        radians = values(trials) * (2 * np.pi / period)
        sine, cosine = (part(radians).groupby(groups).mean() for part in (np.sin, np.cos))
        return np.arctan2(sine, cosine) * (period / (2 * np.pi))

    return summary
