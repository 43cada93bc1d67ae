"""The psychometric function, which describes responses without explaining them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from yoked.core.declarations import lapse_parameter, parameter
from yoked.core.design import example_session
from yoked.core.guards import overrides
from yoked.core.observer import Observer, Probabilities
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Trials
from yoked.models.observers.trends import PLAIN_Z, trend_z
from yoked.support.errors import YokedError
from yoked.support.names import unknown_name

_AXIS_UNIT = "the axis's unit"


class _Shape(NamedTuple):
    of_accuracy: bool
    falling: bool


_CAUSES = {
    _Shape(False, False): "the second choice grows likelier along the axis, unlike the curve",
    _Shape(False, True): "the second choice grows rarer along the axis, unlike the curve",
    _Shape(True, False): "accuracy rises along the axis, unlike the curve",
    _Shape(True, True): "accuracy falls along the axis, unlike the curve",
}


@dataclass(frozen=True)
class Psychometric(Observer):
    """Responds along a cumulative normal of one stimulus column, and sometimes guesses.

    With two choices the curve is the probability of the second. With more, or with `of_accuracy`,
    it is the probability of the right answer, and rises from chance. `threshold` is its midpoint.
    `axis` names the column; by default it is the task's psychometric axis. With `falling`, the
    curve runs down along it. Left unset, `of_accuracy` and `falling` follow the data where those
    make the shape plain, and otherwise the design's right answers.

    >>> import pandas as pd
    >>> curve = Psychometric(threshold=2, spread=1, p_lapse=0.1, axis="contrast")
    >>> curve.predict(pd.DataFrame({"contrast": [-9, 2, 9]}))[:, 1]
    array([0.05, 0.5 , 0.95])
    """

    requires = ("evidence",)
    remedies: ClassVar[Mapping[str, str]] = {
        cause: "If only some sessions do so, check whether their choices were swapped. If all do, "
        f"set psychometric.of_accuracy = {str(shape.of_accuracy).lower()} and psychometric.falling "
        f"= {str(shape.falling).lower()} under [fit.options] in study.toml, or give the "
        "same to Psychometric in Python."
        for shape, cause in _CAUSES.items()
    }
    threshold: float = parameter(
        0.0, bounds=(-1e9, 1e9), plausible=(-2, 2), unit=_AXIS_UNIT, description="midpoint"
    )
    spread: float = parameter(
        5.0, bounds=(1e-9, 1e9), plausible=(2, 16), unit=_AXIS_UNIT, description="SD of the curve"
    )
    p_lapse: float = lapse_parameter()
    axis: str = ""
    of_accuracy: bool | None = None
    falling: bool | None = None
    _inferred: tuple[str, ...] = field(default=(), repr=False)
    """Which of those two were left unset."""

    def __post_init__(self) -> None:
        super().__post_init__()
        axis = self.axis or "evidence"
        vars(self)["requires"] = (axis, "answer") if self.of_accuracy else (axis,)

    def predict(self, trials: Trials) -> Probabilities:
        rise = ndtr(self._sign * (trials[self.requires[0]] - self.threshold) / self.spread)
        if not self.of_accuracy:
            p_second = self.p_lapse / 2 + (1 - self.p_lapse) * rise
            return np.column_stack([1 - p_second, p_second])
        answer, n_choices = trials.answer_index[:, None], len(trials.choices)
        p_known = (1 - self.p_lapse) * rise[:, None] * (answer != NO_CHOICE)
        return (1 - p_known) / n_choices + p_known * (answer == np.arange(n_choices))

    def quantities(self) -> Mapping[str, float]:
        """Give the slope at the threshold, with the curve scaled to run from 0 to 1."""
        return {"slope": self._sign / (self.spread * math.sqrt(2 * math.pi))}

    def with_options(self, **options: Any) -> Self:
        inferred = tuple(name for name in self._inferred if name not in options)
        return super().with_options(**options)._replace(_inferred=inferred)

    def for_task(self, task: Task) -> Self:
        """Take the task's axis, and ranges and defaults that suit the stimuli along it."""
        if not self.axis and task.psychometric is None:
            raise YokedError(
                f"'{task.name}' declares no psychometric axis. Give it one, or name a column with "
                "Psychometric(axis=...)."
            )
        axis = self.axis or task.psychometric.column  # type: ignore[union-attr]
        example, usual = example_session(task), Psychometric.parameters()
        curve = self._replace(axis=axis)
        if len(task.choices) > 2:
            curve = curve._replace(of_accuracy=True)
        if unset := tuple(name for name in _Shape._fields if getattr(curve, name) is None):
            curve = curve._replace(_inferred=unset)._shaped(_designed_shape(example, axis))
        unscaled = [
            name
            for name in ("threshold", "spread")
            if self.parameters()[name].bounds == usual[name].bounds
        ]
        if not unscaled:
            return curve
        if axis not in example:
            raise unknown_name(f"column of the design of '{task.name}'", axis, example.columns)
        scaled = _scales(example[axis])
        for name in unscaled:
            lowest, low, typical, high, highest = scaled[name]
            declared, value = self.parameters()[name], getattr(self, name)
            is_default = value == getattr(Psychometric, name)
            if declared.free and is_default and not low <= value <= high:
                value = typical
            if "plausible" in declared.chosen or declared.plausible != usual[name].plausible:
                low, high = declared.plausible
            bounds = (min(lowest, low, value), max(highest, high, value))
            curve = curve.with_values({name: value})
            curve = curve.redeclaring(name, bounds=bounds, plausible=(low, high), unit=axis)
        return curve

    def for_data(self, task: Task, trials: Trials) -> Self:
        """Take the shape that everybody's responses together make plain, unless it was set."""
        if not self._inferred or "choice" not in trials or not trials.scored.any():
            return self
        is_set = "of_accuracy" not in self._inferred
        found = _plain_shape(trials, self.requires[0], self.of_accuracy if is_set else None)
        curve, axis = self, self.requires[0]
        if overrides(task, "next_trial") and axis in example_session(task):
            # Placed trials keep accuracy level, and only they show what the design was.
            found = found or _designed_shape(trials, axis)
            scheduled = _scales(example_session(task)[axis])
            for name, (_, low, _, high, _) in _scales(trials[axis][trials.scored]).items():
                declared = self.parameters()[name]
                is_inside = declared.bounds[0] <= low and high <= declared.bounds[1]
                if is_inside and declared.plausible == (scheduled[name][1], scheduled[name][3]):
                    curve = curve.redeclaring(name, plausible=(low, high))
        # The shape is now settled, so that a fitted curve keeps it on any one session.
        return (curve._shaped(found) if found else curve)._replace(_inferred=())

    def diagnose(self, session: Trials) -> str:
        axis, own = self.requires[0], _Shape(bool(self.of_accuracy), bool(self.falling))
        found = _plain_shape(session, axis, own.of_accuracy) or _plain_shape(session, axis, None)
        return _CAUSES[found] if found and found != own else ""

    @property
    def _sign(self) -> int:
        return -1 if self.falling else 1

    def _shaped(self, shape: _Shape) -> Self:
        inferred = {name: getattr(shape, name) for name in self._inferred}
        return self._replace(**inferred)


def _scales(levels: NDArray[Any]) -> dict[str, list[float]]:
    """Return the lowest, low, typical, high and highest value that suit these stimuli."""
    middle = float(np.mean(levels))
    # An adaptive task schedules one level, whose SD is 0 only up to rounding.
    sd = float(np.std(levels)) if np.ptp(levels) else abs(middle) / 2 or 1
    return {
        "threshold": [middle + step * sd for step in (-100, -0.3, 0, 0.3, 100)],
        "spread": [step * sd for step in (0.001, 0.4, 0.8, 1.3, 1000)],
    }


def _answer_trend(trials: Trials, axis: str) -> int | None:
    """Return the sign of the right answers' trend: 0 if they vary with none, None if unknown."""
    if "answer" not in trials or axis not in trials or len(trials.choices) != 2:
        return None
    known = trials.answer_index != NO_CHOICE
    if len(set(trials.answer_index[known])) < 2 or len(set(trials[axis][known])) < 2:
        return None
    root_n = math.sqrt(known.sum())
    correlation = trend_z(trials, axis, trials.answer_index, known) / root_n
    # Three standard errors, but a short design can show a real trend and a long one a trivial one.
    return 0 if abs(correlation) < np.clip(3 / root_n, 0.1, 0.4) else int(np.sign(correlation))


def _designed_shape(example: Trials, axis: str) -> _Shape:
    """An axis that says nothing of the answer, as with two intervals, can only set accuracy."""
    trend = _answer_trend(example, axis)
    return _Shape(of_accuracy=trend == 0, falling=trend == -1)


def _plain_shape(trials: Trials, axis: str, of_accuracy: bool | None) -> _Shape | None:
    """Return the shape that the responses plainly have, if any, of the kind that is asked for."""
    z_choice, z_accuracy = trend_z(trials, axis, trials.choice_index, trials.scored), 0.0
    if "answer" in trials:
        known = trials.scored & (trials.answer_index != NO_CHOICE)
        z_accuracy = trend_z(trials, axis, trials.choice_index == trials.answer_index, known)
    if of_accuracy is None:
        # A preference for one interval fades along the axis, and so gives choices a trend too.
        is_accuracy_plain = abs(z_accuracy) > max(PLAIN_Z, abs(z_choice) / 2)
        of_accuracy = len(trials.choices) > 2 or (
            is_accuracy_plain and _answer_trend(trials, axis) == 0
        )
    z = z_accuracy if of_accuracy else z_choice
    return _Shape(of_accuracy, falling=z < 0) if abs(z) > PLAIN_Z else None
