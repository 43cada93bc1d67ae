"""The psychometric function, which describes responses without explaining them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from yoked.core.declarations import lapse_parameter, parameter
from yoked.core.design import example_session
from yoked.core.observer import Observer, Probabilities
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Trials
from yoked.support.errors import YokedError
from yoked.support.names import unknown_name

_AXIS_UNIT = "the axis's unit"


@dataclass(frozen=True)
class Psychometric(Observer):
    """Responds along a cumulative normal of one stimulus column, and sometimes guesses.

    With two choices the curve is the probability of the second. With more, or with `of_accuracy`,
    it is the probability of the right answer, and rises from chance. `threshold` is its midpoint.
    `axis` names the column; by default it is the task's psychometric axis.

    >>> import pandas as pd
    >>> curve = Psychometric(threshold=2, spread=1, p_lapse=0.1, axis="contrast")
    >>> curve.predict(pd.DataFrame({"contrast": [-9, 2, 9]}))[:, 1]
    array([0.05, 0.5 , 0.95])
    """

    requires = ("evidence",)
    threshold: float = parameter(
        0.0, bounds=(-1e9, 1e9), plausible=(-2, 2), unit=_AXIS_UNIT, description="midpoint"
    )
    spread: float = parameter(
        5.0, bounds=(1e-9, 1e9), plausible=(2, 16), unit=_AXIS_UNIT, description="SD of the curve"
    )
    p_lapse: float = lapse_parameter()
    axis: str = ""
    of_accuracy: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        axis = self.axis or "evidence"
        vars(self)["requires"] = (axis, "answer") if self.of_accuracy else (axis,)

    def predict(self, trials: Trials) -> Probabilities:
        rise = ndtr((trials[self.requires[0]] - self.threshold) / self.spread)
        if not self.of_accuracy:
            p_second = self.p_lapse / 2 + (1 - self.p_lapse) * rise
            return np.column_stack([1 - p_second, p_second])
        answer, n_choices = trials.answer_index[:, None], len(trials.choices)
        p_known = (1 - self.p_lapse) * rise[:, None] * (answer != NO_CHOICE)
        return (1 - p_known) / n_choices + p_known * (answer == np.arange(n_choices))

    def quantities(self) -> Mapping[str, float]:
        """Give the slope at the threshold, with the curve scaled to run from 0 to 1."""
        return {"slope": 1 / (self.spread * math.sqrt(2 * math.pi))}

    def for_task(self, task: Task) -> Self:
        """Take the task's axis, and ranges and defaults that suit the stimuli along it."""
        if not self.axis and task.psychometric is None:
            raise YokedError(
                f"'{task.name}' declares no psychometric axis. Give it one, or name a column with "
                "Psychometric(axis=...)."
            )
        axis = self.axis or task.psychometric.column  # type: ignore[union-attr]
        curve = self._replace(axis=axis, of_accuracy=self.of_accuracy or len(task.choices) > 2)
        example, usual = example_session(task), Psychometric.parameters()
        unscaled = [
            name
            for name in ("threshold", "spread")
            if self.parameters()[name].bounds == usual[name].bounds
        ]
        if not unscaled:
            return curve
        if axis not in example:
            raise unknown_name(f"column of the design of '{task.name}'", axis, example.columns)
        middle = float(np.mean(example[axis]))
        sd = float(np.std(example[axis])) or abs(middle) / 2 or 1
        scaled = {
            "threshold": [middle + step * sd for step in (-100, -0.3, 0, 0.3, 100)],
            "spread": [step * sd for step in (0.001, 0.4, 0.8, 1.3, 1000)],
        }
        for name in unscaled:
            lowest, low, typical, high, highest = scaled[name]
            declared, value = self.parameters()[name], getattr(self, name)
            is_default = value == getattr(Psychometric, name)
            if declared.free and is_default and not low <= value <= high:
                value = typical
            if declared.plausible != usual[name].plausible:
                low, high = declared.plausible
            bounds = (min(lowest, low, value), max(highest, high, value))
            curve = curve.with_values({name: value})
            curve = curve.redeclaring(name, bounds=bounds, plausible=(low, high), unit=axis)
        return curve
