"""Reports on a line or a circle. A prediction is a `Density`."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.ranges import Range
from yoked.core.responses.controls import Colors, Control, Slider, Wheel
from yoked.core.responses.kind import Density, Floats, Response, Values
from yoked.support.columns import as_numbers, refuse_rows
from yoked.support.errors import YokedError

N_BINS = 1440
"""Reports are drawn from this many bins, and evenly within one. Likelihoods use none."""


class Report(Response):
    """What continuous and circular reports share."""

    @property
    @abstractmethod
    def span(self) -> tuple[float, float]:
        """The lowest and highest report."""

    @property
    def bin_centres(self) -> Floats:
        """The report in the middle of each column of a `distribution`."""
        return self._at((np.arange(N_BINS) + 0.5) / N_BINS)

    @property
    def examples(self) -> Sequence[float]:
        return self._at(np.array([0.1, 0.5, 0.8])).tolist()

    def guess(self, n_trials: int) -> Density:
        return lambda reports: np.full(np.shape(reports), self.chance)

    def likelihood(self, prediction: Density, values: Values) -> Floats:
        return self._density(prediction, np.where(np.isnan(values), self.examples[1], values))

    def distribution(self, prediction: Density, n_trials: int) -> Floats:
        reports = np.broadcast_to(self.bin_centres[:, None], (N_BINS, n_trials))
        return self._density(prediction, reports).T / (self.chance * N_BINS)

    def sample(self, distribution: Floats, draws: Floats) -> Values:
        cumulative, rows = distribution.cumsum(axis=1), np.arange(len(draws))
        mass = draws * cumulative[:, -1]
        bins = (mass[:, None] >= cumulative[:, :-1]).sum(axis=1)
        beyond = (cumulative[rows, bins] - mass) / distribution[rows, bins]
        return self._at((bins + 1 - beyond.clip(0, 1)) / N_BINS)

    def _density(self, prediction: Any, reports: Floats) -> Floats:
        density = prediction(reports) if callable(prediction) else np.nan
        if np.shape(density) != reports.shape:
            raise YokedError(
                "For a report, predict must return a function that gives the density at each of "
                "an array of reports, in the same shape."
            )
        return np.asarray(density, float)

    def _at(self, share: Floats) -> Floats:
        low, high = self.span
        return low + share * (high - low)


@dataclass(frozen=True)
class Continuous(Report):
    """A number from `low` to `high`, clicked on a line. Densities are per unit of that number."""

    low: float = 0.0
    high: float = 1.0
    _: KW_ONLY
    labels: tuple[str, ...] = ()
    """Words along the line, such as its two ends."""

    def __post_init__(self) -> None:
        if not -np.inf < self.low < self.high < np.inf:
            raise YokedError(f"A report runs from low to high, not {self.low} to {self.high}.")

    @property
    def span(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def limits(self) -> Range:
        return Range(self.low, self.high)

    @property
    def control(self) -> Control:
        return Slider(self.low, self.high, labels=self.labels)

    @property
    def chance(self) -> float:
        return 1 / (self.high - self.low)

    def checked(self, table: pd.DataFrame, name: str) -> pd.Series:
        numbers = as_numbers(table, name).astype(float)
        outside = (numbers < self.low) | (numbers > self.high)
        refuse_rows(table, name, outside, f"it must be from {self.low:g} to {self.high:g}")
        return numbers

    def error(self, values: Values, targets: Values) -> Floats:
        return np.subtract(values, targets, dtype=float)

    @property
    def n_outputs(self) -> int:
        return 1

    def network_target(self, values: Values) -> Floats:
        return ((values - self.low) * self.chance)[:, None]

    def read_out(self, outputs: NDArray[np.floating]) -> Values:
        return self._at(outputs[:, 0].astype(float).clip(0, 1))


@dataclass(frozen=True)
class Circular(Report):
    """An angle in degrees, clicked on a wheel; `period` is 180 for orientations.

    A table may count from 0 or from minus half the period. Densities are per radian, with the
    period taken as the whole circle, so a guess has the density 1 / 2π.

    >>> Circular().error(np.array([350.0, 10.0]), np.array([10.0, -20.0])).tolist()
    [-20.0, 30.0]
    """

    period: float = 360.0
    _: KW_ONLY
    radius_deg: float = 6.0
    colors: Colors | None = None
    """The wheel's colour at each value, for a colour wheel."""
    rotation: str | None = None
    """A column that turns the wheel by so many degrees on each trial."""

    def __post_init__(self) -> None:
        if not 0 < self.period <= 360:
            raise YokedError(f"A period must be above 0 and up to 360 degrees, not {self.period}.")

    @property
    def span(self) -> tuple[float, float]:
        return 0.0, self.period

    @property
    def limits(self) -> Range:
        return Range(-self.period / 2, self.period, "deg")

    @property
    def control(self) -> Control:
        return Wheel(self.period, self.radius_deg, self.colors, self.rotation)

    @property
    def chance(self) -> float:
        return 1 / (2 * np.pi)

    def checked(self, table: pd.DataFrame, name: str) -> pd.Series:
        numbers, low = as_numbers(table, name).astype(float), -self.period / 2
        outside = (numbers < low) | (numbers > self.period)
        refuse_rows(table, name, outside, f"it must be in degrees, from {low:g} to {self.period:g}")
        return numbers

    def error(self, values: Values, targets: Values) -> Floats:
        half = self.period / 2
        return (np.subtract(values, targets, dtype=float) + half) % self.period - half

    @property
    def n_outputs(self) -> int:
        return 2

    def network_target(self, values: Values) -> Floats:
        angles = values * (2 * np.pi / self.period)
        return np.column_stack([np.cos(angles), np.sin(angles)])

    def read_out(self, outputs: NDArray[np.floating]) -> Values:
        return self._at(np.arctan2(outputs[:, 1], outputs[:, 0], dtype=float) / (2 * np.pi) % 1)
