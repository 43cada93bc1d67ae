"""Up-down staircases (Levitt, 1971), with unequal steps if wanted (Kaernbach, 1991)."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import reduce
from statistics import fmean, geometric_mean
from typing import Any, NamedTuple

import numpy as np

from yoked.core.adaptive.placer import Placer, require_column
from yoked.core.task import Task
from yoked.core.trials import Trial, recorded
from yoked.support.errors import YokedError
from yoked.support.names import unknown_name

_DIGITS = 12
"""Levels are rounded to this many, so that a level reached twice is recorded as the same."""


class Track(NamedTuple):
    """Where one staircase stands."""

    level: float
    """The level of its next trial."""
    log: bool
    reversals: tuple[float, ...] = ()
    """The levels at which it turned, in order."""
    streak: int = 0
    """Right answers in a row since the last step, or minus the wrong ones."""
    direction: int = 0

    def threshold(self, n_reversals: int = 6) -> float:
        """Return the mean of the last reversals, geometric for log steps; NaN with under two."""
        # Peaks and troughs in equal number, so that the mean leans to neither.
        n_averaged = min(len(self.reversals), n_reversals) // 2 * 2
        if n_averaged < 2:
            return math.nan
        return (geometric_mean if self.log else fmean)(self.reversals[-n_averaged:])


@dataclass(frozen=True)
class Staircase(Placer[Track]):
    """Lowers a column after `n_down` right answers in a row, and raises it after `n_up` wrong.

    Parameters
    ----------
    column
        What it sets.
    step
        The size of a step. Of several, each reversal moves on to the next, and the last stays.
    limits
        The lowest and the highest level.
    start
        The first level. By default, each track starts at its first trial's scheduled value.
    log
        Whether steps are in log10 units, so that 0.3 about halves or doubles the level.
    up_ratio
        How many times larger a step up is than a step down.
    harder
        ``"higher"`` turns the staircase over, for a column such as noise.
    down_on
        A choice that counts as right, such as ``"seen"``, where there is no `answer`.
    by, phases
        Columns whose levels each get a track of their own, and the phases in which it runs.

    Examples
    --------
    >>> staircase = Staircase("coherence", start=0.5, step=0.1, limits=(0, 1))
    >>> track = staircase.after([True, True, True, False])
    >>> track.level, track.reversals
    (0.5, (0.4,))
    """

    column: str
    _: KW_ONLY
    step: float | Sequence[float]
    limits: tuple[float, float]
    start: float | None = None
    n_down: int = 3
    n_up: int = 1
    log: bool = False
    up_ratio: float = 1.0
    harder: str = "lower"
    down_on: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        steps, counts = self._steps, (self.n_down, self.n_up)
        if len(self.limits) != 2 or not self.limits[0] <= self.limits[1]:
            raise YokedError(f"A staircase's limits are the lowest and highest, not {self.limits}.")
        rules = {
            "each step must be above 0": steps and all(0 < step < math.inf for step in steps),
            "up_ratio must be above 0": 0 < self.up_ratio < math.inf,
            "n_down and n_up must be whole and above 0": all(n >= 1 and n % 1 == 0 for n in counts),
            "log steps need limits above 0": not self.log or self.limits[0] > 0,
            'harder must be "lower" or "higher"': self.harder in ("lower", "higher"),
        }
        if broken := [rule for rule, holds in rules.items() if not holds]:
            raise YokedError(f"In the staircase of '{self.column}', {broken[0]}.")

    def track(self, task: Task, history: Sequence[Trial], **levels: Any) -> Track:
        """Return where it stands after a session's trials. Name a track by its levels of `by`."""
        return self._state(task, history, levels)

    def after(self, correct: Iterable[bool]) -> Track:
        """Return where it stands after these right and wrong answers, from `start`."""
        if self.start is None:
            raise YokedError("With no trials to start from, a staircase needs a start.")
        return reduce(self._stepped, correct, Track(self.start, self.log))

    @property
    def _steps(self) -> list[float]:
        return np.ravel(self.step).tolist()

    def _key(self, task: Task) -> Hashable:
        return repr(self), type(task), repr(task)

    def _start(self, first: Trial) -> Track:
        require_column(first, self.column)
        level = recorded(first, self.column, math.nan) if self.start is None else self.start
        if not self.limits[0] <= level <= self.limits[1]:
            raise YokedError(
                f"The staircase of '{self.column}' starts at {level:g}, outside its limits "
                f"{self.limits}."
            )
        return Track(float(level), self.log)

    def _update(self, task: Task, state: Track, trial: Trial, response: Any) -> Track:
        return self._stepped(state, response == self._right_response(task, trial))

    def _choose(self, task: Task, state: Track, scheduled: Trial) -> Mapping[str, Any]:
        self._right_response(task, scheduled)  # refused before the first trial, and not after it
        return {self.column: state.level}

    def _right_response(self, task: Task, trial: Trial) -> Any:
        if not task.choices:
            raise YokedError(f"A staircase follows choices, and '{task.name}' has none.")
        if self.down_on is not None:
            if self.down_on not in task.choices:
                raise unknown_name(f"choice of '{task.name}'", self.down_on, task.choices)
            return self.down_on
        if (answer := recorded(trial, "answer", None)) is None:
            raise YokedError(
                f"The staircase of '{self.column}' needs each trial's answer. Where none is right, "
                f'name the choice that makes it harder, as in down_on="{task.choices[-1]}".'
            )
        return answer

    def _stepped(self, track: Track, is_right: bool) -> Track:
        streak = max(track.streak, 0) + 1 if is_right else min(track.streak, 0) - 1
        if -self.n_up < streak < self.n_down:
            return track._replace(streak=streak)
        direction = -1 if is_right == (self.harder == "lower") else 1
        reversals, steps = track.reversals, self._steps
        if direction == -track.direction:
            reversals += (track.level,)
        step = steps[min(len(reversals), len(steps) - 1)] * (1 if is_right else self.up_ratio)
        level = (
            track.level * 10 ** (direction * step) if self.log else track.level + direction * step
        )
        level = float(f"{level:.{_DIGITS}g}") if self.log else round(level, _DIGITS)
        level = float(min(max(level, self.limits[0]), self.limits[1]))
        return Track(level, self.log, reversals, 0, direction)
