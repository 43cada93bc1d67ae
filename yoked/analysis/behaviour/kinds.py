"""The measures of each kind of response and of outcomes. Nothing else asks which kind it has.

They read a table of scored trials whose `accuracy` is 1, 0, or NaN where no answer is right.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from yoked.analysis.behaviour.measure import (
    Distribution,
    Measure,
    Summary,
    Values,
    circular_mean_of,
    mean_of,
)
from yoked.analysis.behaviour.metacognition import meta_d_prime, rating_counts
from yoked.core.contracts.analyses import MOST_LEVELS
from yoked.core.labels import capitalised, column_label
from yoked.core.responses.discrete import Choice, Rating
from yoked.core.responses.reports import Circular, Continuous
from yoked.core.task import Task
from yoked.report.wording import first_of
from yoked.support.columns import as_numbers

_N_BINS = 25
SMALLEST_SHARE = 0.01
"""Of the range that a measure can take: the least by which a twin is said to differ."""


@dataclass(frozen=True)
class Kind:
    """One column of some trials. A kind that has no subclass here is not measured."""

    task: Task
    column: str
    response: Any
    trials: pd.DataFrame

    def described(self) -> str:
        return type(self.response).__name__

    def measures(self) -> Iterator[Measure]:
        return iter(())

    def distributions(self) -> Iterator[Distribution]:
        return iter(())

    def omissions(self) -> Iterator[str]:
        if not any(self.measures()) and not any(self.distributions()):
            yield f"'{self.column}' was not summarised: yoked has no measure of such a column."
        elif self.response is not None and self.response.target and not self.has_target:
            yield (
                f"Errors in '{self.column}' were not measured: the trials have no values of "
                f"'{self.response.target}'."
            )

    @property
    def has_target(self) -> bool:
        return self.response is not None and has_values(self.trials, self.response.target)

    @property
    def words(self) -> str:
        """The column's label, to go inside a sentence."""
        words = re.sub(r" \(.*\)$", "", column_label(self.task, self.column))
        return words.lower() if words[1:].islower() else words

    @property
    def unit(self) -> str:
        found = re.search(r" \((.*)\)$", column_label(self.task, self.column))
        # The unit % would mark a share, which is multiplied by 100.
        return found[1].replace("%", "percent") if found else ""

    def values(self, trials: pd.DataFrame) -> pd.Series:
        return trials[self.column]

    def errors(self, trials: pd.DataFrame) -> pd.Series:
        given, targets = (trials[name].to_numpy() for name in (self.column, self.response.target))
        return pd.Series(self.response.error(given, targets), trials.index)

    def measure(self, name: str, noun: str, of: Summary, span: float, **more: Any) -> Measure:
        unit = more.pop("unit", self.unit)
        return Measure(name, noun, unit, self.column, of, SMALLEST_SHARE * span, **more)


class Labels(Kind):
    """A choice, or an outcome in words: its accuracy, or else how often each label occurs."""

    def described(self) -> str:
        return f"one of {first_of(self.levels, MOST_LEVELS)}"

    def measures(self) -> Iterator[Measure]:
        share = partial(self.measure, span=1, unit="%", is_tested=True)
        if self.has_target:
            is_right = mean_of(lambda trials: 1 - self.errors(trials))
            noun = f"accuracy of {self.words}"
            yield share(f"accuracy_{self.column}", noun, is_right, is_headline=True)
            return
        levels = self.levels[1:] if len(self.levels) == 2 else self.levels
        for level in levels if len(levels) <= MOST_LEVELS else ():
            noun = f"share of trials with the {self.words} '{level}'"
            of = mean_of(partial(self._is_level, level))
            yield share(f"p_{self.column}_{level}", noun, of, is_headline=level == levels[0])

    @property
    def levels(self) -> list[str]:
        if self.response is None:
            return sorted(self.trials[self.column].dropna().unique())
        return list(self.response.choices)

    def _is_level(self, level: str, trials: pd.DataFrame) -> pd.Series:
        labels = self.values(trials)
        return (labels == level).astype(float).where(labels.notna())


class Preference(Labels):
    """A task's own choice, where no answer is known to be right or the plan is about a bias."""

    @property
    def has_target(self) -> bool:
        return False

    def omissions(self) -> Iterator[str]:
        if not any(self.measures()):  # `answer` is optional, so its absence is no omission
            yield f"The choices were not summarised: there are over {MOST_LEVELS} of them."

    def _is_level(self, level: str, trials: pd.DataFrame) -> pd.Series:
        if (probability := f"p_choose_{level}") in trials:  # a twin's
            return trials[probability]
        return super()._is_level(level, trials)


class Number(Kind):
    """An outcome such as a reward: what was earned on the average trial."""

    def values(self, trials: pd.DataFrame) -> pd.Series:
        return as_numbers(trials, self.column).astype(float)

    def measures(self) -> Iterator[Measure]:
        values = self.values(self.trials)
        yield self.measure(
            f"mean_{self.column}",
            f"mean {self.words} per trial",
            mean_of(self.values),
            values.max() - values.min(),
            is_tested=True,
            is_headline=True,
            definition=f"The outcome '{self.column}' was averaged over answered trials.",
        )


class Scale(Kind):
    """A report on a line: its error if it has a target, and otherwise its mean."""

    def described(self) -> str:
        return f"a number from {self.limits[0]:g} to {self.limits[1]:g}"

    @property
    def limits(self) -> tuple[float, float]:
        return self.response.span

    @property
    def width(self) -> float:
        return self.limits[1] - self.limits[0]

    @property
    def error_noun(self) -> str:
        return f"error in {self.words}" if len(self.task.all_responses) > 1 else "error"

    def measures(self) -> Iterator[Measure]:
        if self.has_target:
            yield self.absolute_error(self.width)
            yield self.bias(mean_of(self.errors), self.width)
        else:
            yield self.mean(is_headline=True)

    def mean(self, *, is_headline: bool) -> Measure:
        name, noun, of = f"mean_{self.column}", f"mean {self.words}", mean_of(self.values)
        return self.measure(name, noun, of, self.width, is_tested=True, is_headline=is_headline)

    def absolute_error(self, span: float, *, how: str = "", caution: str = "") -> Measure:
        return self.measure(
            f"abs_error_{self.column}",
            f"mean absolute {self.error_noun}",
            mean_of(lambda trials: self.errors(trials).abs()),
            span,
            is_tested=True,
            is_headline=True,
            definition=f"An error was '{self.column}' minus '{self.response.target}'{how}.",
            caution=caution,
        )

    def bias(self, of: Summary, span: float) -> Measure:
        return self.measure(f"bias_{self.column}", f"mean signed {self.error_noun}", of, span)

    def distributions(self) -> Iterator[Distribution]:
        if self.has_target:
            yield self.histogram("error", self.error_noun, self.errors, self.error_edges())
        else:
            yield self.histogram("all", self.words, self.values, self.edges())

    def histogram(self, part: str, noun: str, values: Values, edges: Any) -> Distribution:
        label = capitalised(f"{noun} ({self.unit})" if self.unit else noun)
        name = f"distribution_{self.column}_{part}"
        return Distribution(name, noun, label, self.column, values, edges)

    def edges(self) -> Any:
        return np.linspace(*self.limits, _N_BINS + 1)

    def error_edges(self) -> Any:
        reach = self.errors(self.trials).abs().max()
        return np.linspace(-1, 1, _N_BINS + 1) * (reach if reach > 0 else self.width)


class Wheel(Scale):
    """A report on a circle, whose errors go the shorter way round."""

    def described(self) -> str:
        return f"an angle from 0 to {self.width:g} degrees"

    @property
    def unit(self) -> str:
        return "degrees"

    def measures(self) -> Iterator[Measure]:
        if self.has_target:
            how = ", the shorter way round the circle, and signed errors had a circular mean"
            caution = f"Guessing would give {self.width / 4:g} degrees."
            yield self.absolute_error(self.width / 2, how=how, caution=caution)
            yield self.bias(circular_mean_of(self.errors, self.width), self.width)

    def omissions(self) -> Iterator[str]:
        yield from super().omissions()
        if not self.response.target:
            yield (
                f"'{self.column}' was not averaged or tested: it is an angle with no target. "
                "Only its distribution is shown."
            )

    def values(self, trials: pd.DataFrame) -> pd.Series:
        return trials[self.column] % self.width

    def error_edges(self) -> Any:
        return np.linspace(-0.5, 0.5, _N_BINS + 1) * self.width


class RatingScale(Scale):
    """A rating. After a choice that has a right answer, it is read as confidence."""

    def described(self) -> str:
        return f"a rating from 1 to {self.response.n_levels}"

    @property
    def limits(self) -> tuple[float, float]:
        return 1, self.response.n_levels

    @property
    def is_confidence(self) -> bool:
        return not self.response.target and has_values(self.trials, "accuracy")

    def measures(self) -> Iterator[Measure]:
        if not self.is_confidence:
            yield from super().measures()
            return
        yield self.mean(is_headline=False)
        right, wrong = (
            self.measure(
                f"mean_{self.column}_{side}",
                f"mean {self.words} on {side} answers",
                mean_of(partial(self._on, side)),
                self.width,
            )
            for side in ("right", "wrong")
        )
        yield from (right, wrong)
        yield self.measure(
            f"gap_{self.column}",
            f"gap in {self.words} between right and wrong answers",
            lambda trials, groups: right.of(trials, groups) - wrong.of(trials, groups),
            self.width,
            is_headline=True,
            sides=(right.name, wrong.name),
            definition=f"Mean {self.words} on right and on wrong answers was compared by a "
            "paired t test, which was not planned.",
            caution="Trials of every difficulty are pooled, so knowing which trials are hard is "
            "enough for a gap.",
        )
        if len(self.task.choices) == 2:
            yield from self._metacognition()

    def _metacognition(self) -> Iterator[Measure]:
        ratings = [
            name for name, each in self.task.responses.items() if kind_of(each) is RatingScale
        ]
        is_first = self.column == ratings[0]
        suffix, of = ("", "") if is_first else (f"_{self.column}", f" of {self.words}")
        yield Measure(
            f"meta_d_prime{suffix}",
            f"meta-d'{of}",
            "",
            self.column,
            partial(self._fitted, "meta_d_prime"),
            smallest_miss=0.05,
            is_headline=True,
            definition="Meta-d' (Maniscalco and Lau, 2012) was fitted by maximum likelihood to "
            f"each participant's counts of '{self.column}', with 1/{2 * self.response.n_levels} "
            "added to each.",
            caution="It reads the rating as confidence, and would equal d' if the rating used "
            "all the evidence behind the choice. Pooling difficulties or priors distorts it.",
        )
        noun, fitted = f"M-ratio{of}", partial(self._fitted, "m_ratio")
        yield Measure(f"m_ratio{suffix}", noun, "", self.column, fitted, is_compared=False)

    def _fitted(self, field: str, trials: pd.DataFrame, groups: Any) -> pd.Series:
        choices = pd.Index(self.task.choices)
        indices = [choices.get_indexer(trials[name]) for name in ("answer", "choice")]
        cells = np.array([*indices, trials[self.column]], float)

        def fit(rows: pd.Series) -> float:
            answer, choice, rating = cells[:, rows.to_numpy()]
            counts = rating_counts(answer, choice, rating, self.response.n_levels)
            return getattr(meta_d_prime(counts), field)

        return pd.Series(np.arange(len(trials)), trials.index).groupby(groups).apply(fit)

    def _on(self, side: str, trials: pd.DataFrame) -> pd.Series:
        return self.values(trials).where(trials["accuracy"] == int(side == "right"))

    def distributions(self) -> Iterator[Distribution]:
        if not self.is_confidence:
            yield from super().distributions()
            return
        for side in ("right", "wrong"):
            noun = f"{self.words} on {side} answers"
            yield self.histogram(side, noun, partial(self._on, side), self.edges())

    def edges(self) -> Any:
        return np.arange(0.5, self.response.n_levels + 1)

    def error_edges(self) -> Any:
        return np.arange(0.5 - self.response.n_levels, self.response.n_levels)


_KINDS = {Choice: Labels, Rating: RatingScale, Continuous: Scale, Circular: Wheel}


def kind_of(response: object) -> type[Kind]:
    """Return the class that measures a response."""
    return next((_KINDS[each] for each in type(response).__mro__ if each in _KINDS), Kind)


def has_values(trials: pd.DataFrame, column: str | None) -> bool:
    """Say whether any trial has a value in a column."""
    return column in trials and bool(trials[column].notna().any())
