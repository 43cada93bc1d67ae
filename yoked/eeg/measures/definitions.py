"""Named measures: what a user declares, and the columns, curves and words that follow from it."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import AfterValidator, BeforeValidator, Field

from yoked.core.labels import capitalised
from yoked.report.wording import in_words, span
from yoked.support.errors import YokedError
from yoked.support.settings import Settings

RESPONSE = "response"
LATERAL = "contralateral minus ipsilateral"
HEMISPHERES, SIDES = ("contralateral", "ipsilateral"), ("left", "right")
_PLACE = re.compile(r"(Fp|AF|F|FT|FC|T|C|TP|CP|P|PO|O)(\d+)", re.IGNORECASE)


def _ascending(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] >= pair[1]:
        raise YokedError(f"give the lower limit first, not {list(pair)}.")
    return pair


def _joined(value: object) -> object:
    """Put together again a text that the command line took for a list, at its commas."""
    return ",".join(map(str, value)) if isinstance(value, list) else value


_Limit = Annotated[float, Field(ge=-10_000, le=10_000)]
Span = Annotated[tuple[_Limit, _Limit], AfterValidator(_ascending)]
Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)
]


class MeasureSettings(Settings):
    """An ``[eeg.measures.NAME]`` table. It may change only a part of a measure that exists."""

    channels: Names | None = Field(None, min_length=1)
    window_s: Span | None = None
    band_hz: Span | None = None
    around_peak_hz: Span | None = None
    locked_to: Annotated[str | None, BeforeValidator(_joined)] = Field(None, min_length=1)
    baseline_s: Span | None = None
    side_column: str | None = None
    sides: tuple[str | float, str | float] | None = None
    peak: Literal["negative", "positive"] | None = None
    slope_s: Span | None = None
    label: str | None = Field(None, min_length=1, max_length=60)
    planned: bool | None = None
    effect: float | None = Field(None, ge=-30, le=30)


class Quantity(NamedTuple):
    """A column of the results."""

    column: str
    label: str
    unit: str
    count_column: str
    """The column that counts the trials in it."""


class Course(NamedTuple):
    """A curve over time, by the name that `EegResult.curves` takes."""

    name: str
    label: str
    locked_to: str | None
    window_s: tuple[float, float]
    count_column: str


@dataclass(frozen=True, kw_only=True)
class Measure(ABC):
    """One number a trial, from some channels in a window."""

    unit: ClassVar[str]
    suffix: ClassVar[str]
    directions: ClassVar[tuple[str, str]]
    """The words for a fall and for a rise."""

    name: str
    label: str
    channels: tuple[str, ...]
    window_s: tuple[float, float]
    baseline_s: tuple[float, float]
    """Around the measure's event or, if it locks to a response, around the task's."""
    locked_to: str | None = None
    """An event's name, ``response`` or ``response:NAME``. None is the event with `locks_eeg`."""
    side_column: str | None = None
    """Makes it lateralised. `channels` are then pairs, each with its left one first."""
    sides: tuple[str | float, str | float] | None = None
    planned: bool = True
    effect: float | None = None
    """What simulations assume."""
    response_s: tuple[float, float] | None = None
    """A second window, around the first response."""

    def __post_init__(self) -> None:
        if not self.side_column:
            return
        if len(self.channels) % 2 or not all(
            map(_is_pair, self.channels[::2], self.channels[1::2])
        ):
            raise YokedError(
                "with side_column, channels must be pairs, each with its left one first, as in "
                '["PO7", "PO8", "P7", "P8"].'
            )

    @property
    def column(self) -> str:
        """Its own column, such as `alpha_db`."""
        return f"{self.name}_{self.suffix}"

    @property
    def count_column(self) -> str:
        """The column that counts its trials."""
        return f"n_{self.name}" if self.locked_to or self.side_column else "n_trials"

    @property
    def title(self) -> str:
        """Its label, to begin a line."""
        return capitalised(self.label)

    @property
    @abstractmethod
    def subject(self) -> str:
        """What a sentence calls it."""

    @property
    def has_response_window(self) -> bool:
        """Whether `response_s` is measured, which needs the usual event and no sides."""
        return bool(self.response_s) and self.count_column == "n_trials"

    @property
    @abstractmethod
    def quantities(self) -> list[Quantity]:
        """Its columns, with its own first."""

    @property
    @abstractmethod
    def courses(self) -> list[Course]:
        """Its curves, with its own first."""

    def is_left(self, trials: pd.DataFrame) -> pd.Series:
        """Return 1 for a trial on the left, 0 on the right, and NaN for one with no side."""
        if self.side_column not in trials:
            raise YokedError(
                f"The measure {self.name} needs the column '{self.side_column}' for its sides, "
                "and the trials lack it."
            )
        values = trials[self.side_column]
        if self.sides is None and pd.api.types.is_numeric_dtype(values):
            if (values < 0).any():
                return (values < 0).astype(float).where(values.abs() > 0)
            raise YokedError(
                f"No value of '{self.side_column}' is negative, which would mean left. Give the "
                f"left value and the right one in measures.{self.name}.sides."
            )
        left, right = map(_as_side, self.sides or SIDES)
        found = values.map(_as_side).map({left: 1.0, right: 0.0}).astype(float)
        if found.isna().all():
            raise YokedError(
                f"No value of '{self.side_column}' is '{left}' or '{right}'. Give the left value "
                f"and the right one in measures.{self.name}.sides."
            )
        return found

    def describe(self, event: str, channels: tuple[str, ...] | None = None) -> str:
        """Say where and when it is measured. `event` is the one that the task locks EEG to."""
        where = f"at {in_words(channels or self.channels)}"
        if self.side_column:
            where += f", {LATERAL} to '{self.side_column}'"
        return f"{where}, {span(self.window_s)} s from the {event_name(self.locked_to, event)}"

    def changed(self, changes: dict[str, Any]) -> Self:
        """Return it with other settings."""
        if foreign := [name for name in changes if name not in self.__dataclass_fields__]:
            raise YokedError(f"{foreign[0]} does not apply to a measure in {self.unit}.")
        return replace(self, **changes)


@dataclass(frozen=True, kw_only=True)
class BandPower(Measure):
    """Power in a band, against the baseline pooled over a recording's trials."""

    unit, suffix = "dB", "db"
    directions = "lower", "higher"

    band_hz: tuple[float, float]
    around_peak_hz: tuple[float, float] | None = None
    """Makes it follow each recording's alpha peak. Until that is known, `band_hz` takes 10 Hz."""

    @property
    def subject(self) -> str:
        return f"{self.label} power"

    @property
    def baseline_words(self) -> str:
        """Its baseline, with the event if that is not the task's."""
        is_own = self.locked_to and not is_response(self.locked_to)
        return f"{span(self.baseline_s)} s" + (f" from the {self.locked_to}" if is_own else "")

    @property
    def is_mapped(self) -> bool:
        """Whether the maps that are cut at the task's event show it. If not, it has its own."""
        return not (self.locked_to or self.side_column)

    @property
    def quantities(self) -> list[Quantity]:
        found = [Quantity(f"{c.name}_db", c.label, self.unit, c.count_column) for c in self.courses]
        baseline = f"{self.title} in the baseline"
        return [
            *found,
            Quantity(f"{self.name}_baseline_db", baseline, self.unit, self.count_column),
        ]

    @property
    def courses(self) -> list[Course]:
        totals = [Course(self.name, self.title, self.locked_to, self.window_s, self.count_column)]
        if self.side_column:
            return totals
        if self.has_response_window and self.response_s:
            name, label = f"{self.name}_response", f"{self.title} at the response"
            totals.append(Course(name, label, RESPONSE, self.response_s, "n_responses"))
        induced = [
            each._replace(name=f"{each.name}_induced", label=f"{each.label}, induced")
            for each in totals
        ]
        return [each for pair in zip(totals, induced, strict=True) for each in pair]

    def describe(self, event: str, channels: tuple[str, ...] | None = None) -> str:
        band = f"at {span(self.band_hz)} Hz"
        if self.around_peak_hz:
            low, high = (f"{hz:+g}" if hz else "0" for hz in self.around_peak_hz)
            band = f"from {low} to {high} Hz around each recording's alpha peak,"
        return f"power {band} {super().describe(event, channels)}"


@dataclass(frozen=True, kw_only=True)
class Potential(Measure):
    """Mean voltage, against the trial's own baseline. In `response_s`, its slope is measured."""

    unit, suffix = "µV", "uv"
    directions = "more negative", "more positive"

    peak: Literal["negative", "positive"] | None = None
    step_s: float = 1 / 1024
    """The spacing of the times that are averaged."""

    @property
    def subject(self) -> str:
        return f"the voltage in the {self.label} window"

    @property
    def slope_column(self) -> str:
        return f"{self.name}_slope_uv_per_s"

    @property
    def peak_column(self) -> str:
        return f"{self.name}_peak_s"

    @property
    def quantities(self) -> list[Quantity]:
        found = [Quantity(self.column, self.title, self.unit, self.count_column)]
        if self.has_response_window:
            label = f"{self.title}, slope at the response"
            found.append(Quantity(self.slope_column, label, "µV/s", "n_responses"))
        if self.peak:
            found.append(
                Quantity(self.peak_column, f"{self.title}, peak latency", "s", self.count_column)
            )
        return found

    @property
    def courses(self) -> list[Course]:
        found = [Course(self.name, self.title, self.locked_to, self.window_s, self.count_column)]
        if self.has_response_window and self.response_s:
            name, label = f"{self.name}_response", f"{self.title} at the response"
            found.append(Course(name, label, RESPONSE, self.response_s, "n_responses"))
        return found

    def find_peak(self, wave: pd.Series) -> tuple[float, float]:
        """Return the time and size of a wave's most extreme turning point in the window.

        Both are NaN if the wave only rises or falls there. With no `peak`, the sign is that of the
        window's mean.
        """
        from scipy.interpolate import CubicSpline

        if len(wave := wave.dropna()) < 4:
            return np.nan, np.nan
        curve = CubicSpline(wave.index.to_numpy(float), wave.to_numpy(float))
        is_low = self.peak == "negative" if self.peak else curve.integrate(*self.window_s) < 0
        sign = -1 if is_low else 1
        turns = curve.derivative().roots(extrapolate=False)
        is_inside = (turns >= self.window_s[0]) & (turns <= self.window_s[1])
        if not len(turns := turns[is_inside & (sign * curve(turns, 2) < 0)]):
            return np.nan, np.nan
        time_s = turns[np.argmax(sign * curve(turns))]
        return float(time_s), float(curve(time_s))

    def describe(self, event: str, channels: tuple[str, ...] | None = None) -> str:
        before = f" around the {event}" if is_response(self.locked_to) else ""
        baseline = f"against a baseline of {span(self.baseline_s)} s{before}"
        peak = f", with the latency of the average's most {self.peak} peak" if self.peak else ""
        return f"the mean voltage {super().describe(event, channels)}, {baseline}{peak}"


def is_response(locked_to: str | None) -> bool:
    """Say whether a measure's `locked_to` names a response, and not an event."""
    return (locked_to or "").partition(":")[0] == RESPONSE


def event_name(locked_to: str | None, event: str) -> str:
    """Return what to call the time that a measure counts from.

    >>> [event_name(each, "cue") for each in (None, "target", "response:confidence")]
    ['cue', 'target', 'confidence response']
    """
    if is_response(locked_to):
        return f"{str(locked_to).partition(':')[2]} {RESPONSE}".strip()
    return locked_to or event


def _as_side(value: object) -> str:
    """Spell a side alike, whether a table holds it as 1, 1.0 or "1", or as "Left"."""
    return f"{value:g}" if isinstance(value, float) else str(value).strip().lower()


def _is_pair(left: str, right: str) -> bool:
    """Check the order of two channels, where their 10-20 names tell it."""
    one, other = _PLACE.fullmatch(left), _PLACE.fullmatch(right)
    if not (one and other):
        return left != right
    return int(one[2]) % 2 == 1 and int(other[2]) % 2 == 0
