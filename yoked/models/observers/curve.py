"""What psychometric functions share: an axis, a floor, lapses, and which way they run."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from yoked.core.declarations import setting
from yoked.core.design import example_session
from yoked.core.guards import overrides
from yoked.core.observer import Observer, Probabilities
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Trials
from yoked.models.observers.trends import PLAIN_Z, trend_z
from yoked.support.errors import YokedError
from yoked.support.names import unknown_name

Floats = NDArray[np.float64]
AXIS_UNIT = "the axis's unit"
_NO_FLOOR = "the second choice is never rare, although the curve starts from 0"


class Scale(NamedTuple):
    """The values of a parameter that suit some stimuli."""

    lowest: float
    low: float
    typical: float
    high: float
    highest: float


class _Shape(NamedTuple):
    of_accuracy: bool
    falling: bool


_CAUSES = {
    _Shape(False, False): "the second choice grows likelier along the axis, unlike the curve",
    _Shape(False, True): "the second choice grows rarer along the axis, unlike the curve",
    _Shape(True, False): "accuracy rises along the axis, unlike the curve",
    _Shape(True, True): "accuracy falls along the axis, unlike the curve",
}


def shape_remedies(name: str) -> dict[str, str]:
    """Return what to do about each cause that the curve of this name can diagnose."""
    where = "under [fit.options] in study.toml, or give the same as an argument in Python."
    remedies = {
        cause: "If only some sessions do so, check whether their choices were swapped. If all do, "
        f"set {name}.of_accuracy = {str(shape.of_accuracy).lower()} and {name}.falling "
        f"= {str(shape.falling).lower()} {where}"
        for shape, cause in _CAUSES.items()
    }
    remedies[_NO_FLOOR] = (
        "The threshold then lies at the edge of the stimuli. If the second choice means a right "
        f"answer, set {name}.chance to the share that guessing gets right, such as 0.5, {where}"
    )
    return remedies


@dataclass(frozen=True, kw_only=True)
class Curve(Observer):
    """A psychometric function of the column `axis`, by default the task's psychometric axis.

    With two choices it is the probability of the second. With more, or with `of_accuracy`, it is
    the probability of the right answer, and starts from one over the number of choices. `chance`
    gives either kind another floor. With `falling`, it runs down along the axis. Left unset,
    `of_accuracy` and `falling` follow the data where those make the shape plain, and otherwise the
    design's right answers.
    """

    usual_axis: ClassVar[str]
    """The column that it reads until it knows a task."""
    axis: str = setting("", "What the curve runs along.")
    of_accuracy: bool | None = setting(None, "A curve of accuracy.")
    falling: bool | None = setting(None, "A falling curve.")
    chance: float | None = setting(None, "The curve's floor.")
    _inferred: tuple[str, ...] = field(default=(), repr=False)
    """Which of `of_accuracy` and `falling` were left unset."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.chance is not None and not 0 <= self.chance < 1:
            raise YokedError(f"chance must be a share from 0 to below 1, not {self.chance}.")
        axis = self.axis or self.usual_axis
        vars(self)["requires"] = (axis, "answer") if self._is_of_accuracy else (axis,)

    @abstractmethod
    def _rise(self, levels: Floats) -> Floats:
        """Return the curve at these levels, on a scale from 0 to 1."""

    @abstractmethod
    def _level(self, share: float) -> float:
        """Return the level at which the curve would have this height if it rose."""

    @abstractmethod
    def _scales(self, levels: Floats) -> dict[str, Scale]:
        """Return the ranges that suit these stimuli, for each parameter in the axis's unit."""

    def predict(self, trials: Trials) -> Probabilities:
        p_lapse = self.p_lapse  # type: ignore[attr-defined]
        p_known = (1 - p_lapse) * self._rise(trials[self.requires[0]])
        if not self._is_of_accuracy:
            floor = p_lapse / 2 if self.chance is None else self.chance * (1 - p_known)
            return np.column_stack([1 - floor - p_known, floor + p_known])
        answer, n_choices = trials.answer_index[:, None], len(trials.choices)
        chance = 1 / n_choices if self.chance is None else self.chance
        p_right = (chance + (1 - chance) * p_known)[:, None]
        known = np.where(answer == np.arange(n_choices), p_right, (1 - p_right) / (n_choices - 1))
        return np.where(answer == NO_CHOICE, 1 / n_choices, known)

    def quantities(self) -> Mapping[str, float]:
        """Give the `jnd`, half the distance between the quartiles, and with no floor the `pse`."""
        jnd = {"jnd": (self._level(0.75) - self._level(0.25)) / 2}
        return jnd if self._has_floor else {"pse": self._level(0.5), **jnd}

    def with_options(self, **options: Any) -> Self:
        inferred = tuple(name for name in self._inferred if name not in options)
        return super().with_options(**options)._replace(_inferred=inferred)

    def for_task(self, task: Task) -> Self:
        """Take the task's axis, and ranges and defaults that suit the stimuli along it."""
        if not self.axis and task.psychometric is None:
            raise YokedError(
                f"'{task.name}' declares no psychometric axis. Name the column of stimulus levels, "
                f'with {self.name}.axis = "level" under [fit.options] in study.toml, or with '
                f'{type(self).__name__}(axis="level").'
            )
        axis = self.axis or task.psychometric.column  # type: ignore[union-attr]
        example, curve = example_session(task), self._replace(axis=axis)
        if len(task.choices) > 2:
            curve = curve._replace(of_accuracy=True)
        if unset := tuple(name for name in _Shape._fields if getattr(curve, name) is None):
            curve = curve._replace(_inferred=unset)._as_designed(example)
        return curve._scaled(example, f"the design of '{task.name}'")

    def for_data(self, task: Task, trials: Trials) -> Self:
        """Take the shape that everybody's responses together make plain, unless it was set."""
        if not self.axis:
            return self.for_task(task).for_data(task, trials)
        example, curve = example_session(task), self
        if not self._inferred or "choice" not in trials or not trials.scored.any():
            return curve
        if overrides(task, "next_trial") and self.axis in example:
            # Placed trials keep accuracy level, and only they show what the design was.
            curve = curve._as_designed(trials)
            scheduled = self._scales(example[self.axis])
            for name, placed in self._scales(trials[self.axis][trials.scored]).items():
                declared = self.parameters()[name]
                is_inside = declared.bounds[0] <= placed.low and placed.high <= declared.bounds[1]
                if is_inside and declared.plausible == (scheduled[name].low, scheduled[name].high):
                    curve = curve.redeclaring(name, plausible=(placed.low, placed.high))
        kind = None if "of_accuracy" in self._inferred else self.of_accuracy
        found = _plain_shape(trials, self.axis, kind)
        if not found and not task.has_display and "answer" not in trials:
            # Nothing but the responses says which way it runs, however weak their trend is.
            z = trend_z(trials, self.axis, trials.choice_index, trials.scored)
            found = _Shape(of_accuracy=False, falling=z < 0)
        # The shape is now settled, so that a fitted curve keeps it on any one session.
        return (curve._shaped(found) if found else curve)._replace(_inferred=())

    def check_fits(self, task: Task, trials: Trials) -> None:
        super().check_fits(task, trials)
        labels = [choice.lower() for choice in task.choices]
        if "correct" in labels and not self._is_of_accuracy:
            if labels[0] == "correct":
                raise YokedError(
                    f"'{self.name}' is the curve of the second choice, which should be "
                    f"'{task.choices[0]}'. Give the design's choices in the other order."
                )
            if self.chance is None:
                raise YokedError(
                    f"A curve of correct answers needs the share that guessing gets right. Set "
                    f"{self.name}.chance, to 0.5 for two alternatives, under [fit.options] in "
                    f"study.toml, or give chance to {type(self).__name__} in Python."
                )
        levels = self._levels(trials, "the trials")
        if "choice" in trials and (gaps := ~np.isfinite(levels) & trials.scored).any():
            raise YokedError(
                f"'{self.requires[0]}' is blank on {gaps.sum()} of the answered trials, but "
                f"'{self.name}' needs each one's level. Fill them in, or exclude those trials."
            )

    def diagnose(self, session: Trials) -> str:
        axis, own = self.requires[0], _Shape(self._is_of_accuracy, bool(self.falling))
        found = _plain_shape(session, axis, own.of_accuracy) or _plain_shape(session, axis, None)
        if found and found != own:
            return _CAUSES[found]
        if found and self.chance is None and not own.of_accuracy:
            p_second = self.predict(session)[session.scored, 1]
            return _NO_FLOOR if p_second.min() > 0.35 else ""
        return ""

    @property
    def _is_of_accuracy(self) -> bool:
        return bool(self.of_accuracy)

    @property
    def _has_floor(self) -> bool:
        return self._is_of_accuracy if self.chance is None else self.chance > 0

    def _shaped(self, shape: _Shape) -> Self:
        return self._replace(**{name: getattr(shape, name) for name in self._inferred})

    def _as_designed(self, trials: Trials) -> Self:
        """An axis that says nothing of the answer, as with two intervals, can only set accuracy."""
        trend = _answer_trend(trials, self.axis)
        of_accuracy = trend == 0 if "of_accuracy" in self._inferred else bool(self.of_accuracy)
        return self._shaped(_Shape(of_accuracy, falling=trend == -1 and not of_accuracy))

    def _levels(self, trials: Trials, source: str) -> Floats:
        axis = self.requires[0]
        if axis not in trials:
            raise unknown_name(f"column of {source}", axis, trials.columns)
        if trials[axis].dtype.kind not in "fiub":
            raise YokedError(f"The axis of '{self.name}' must be numbers, but '{axis}' holds text.")
        return trials[axis].astype(float)

    def _scaled(self, trials: Trials, source: str) -> Self:
        """Suit the ranges and defaults to these stimuli, except those that a user chose."""
        usual, curve = type(self).parameters(), self
        unscaled = [
            name
            for name, declared in self.parameters().items()
            if name in usual
            and declared.unit == AXIS_UNIT
            and declared.bounds == usual[name].bounds
        ]
        if not unscaled:
            return self
        levels = self._levels(trials, source)
        if not np.isfinite(levels).any():
            raise YokedError(f"'{self.name}' reads '{self.axis}', which is blank throughout.")
        scales = self._scales(levels[np.isfinite(levels)])
        for name in unscaled:
            lowest, low, typical, high, highest = scales[name]
            declared, value = self.parameters()[name], getattr(self, name)
            is_default = value == getattr(type(self), name)
            if declared.free and is_default and not low <= value <= high:
                value = typical
            if "plausible" in declared.chosen or declared.plausible != usual[name].plausible:
                low, high = declared.plausible
            bounds = (min(lowest, low, value), max(highest, high, value))
            curve = curve.redeclaring(name, bounds=bounds, plausible=(low, high), unit=self.axis)
            curve = curve.with_values({name: value})
        return curve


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
