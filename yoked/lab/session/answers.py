"""One trial's response windows, and what is given in each."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from yoked.core.events import Event
from yoked.core.outcomes import as_finished
from yoked.core.responses.controls import Action, Control
from yoked.core.stimuli.marks import FIXATION, Text
from yoked.core.task import Task, response_code
from yoked.core.trials import Trial
from yoked.lab.controls import opened_by
from yoked.lab.journal import LOST_FOCUS

Timed = tuple[Action, float]
"""A key press or a click, and when it came."""


class Answer(NamedTuple):
    """A response, and its time from the opening of its window."""

    value: Any
    seconds: float


Script = Mapping[str, Answer]
"""What an autopilot is to answer, by response."""


class Answers:
    """Sorts presses and clicks into windows by their own time, however late they are read."""

    def __init__(
        self,
        task: Task,
        trial: Trial,
        controls: Mapping[str, Control],
        *,
        anticipation_s: float,
        script: Script | None = None,
    ) -> None:
        self.task, self.trial, self.controls = task, trial, controls
        self.given: dict[str, Answer] = {}
        self.current: str | None = None
        """The response whose window opened last."""
        self.actions: list[Timed] = []
        """Those of the task's own keys and controls. Other keys could be anybody's typing."""
        self._anticipation_s, self._script = anticipation_s, None if script is None else {**script}
        self._opened: dict[str, float] = {}
        self._began = self._shown = self._closed = math.inf
        self._was_deaf = False

    @property
    def is_given(self) -> bool:
        """Whether the latest window has its response."""
        return self.current in self.given

    @property
    def choice(self) -> str | None:
        """The choice, which no response is too in a go/no-go task."""
        return self.given["choice"].value if "choice" in self.given else self.task.withheld

    def begin(self, event: Event, now: float) -> None:
        """Note an event's onset."""
        self._began = min(self._began, now)
        if not self._opened and _shows_a_stimulus(event):
            self._shown = now
        if (name := opened_by(self.task, event)) and name not in self._opened:
            self._opened[name], self.current = now, name

    def close(self, now: float) -> None:
        """Take nothing that comes later."""
        self._closed = now

    def take(self, actions: Sequence[Timed], now: float) -> Iterator[int]:
        """Keep what belongs to this trial, and yield the trigger code of each new response."""
        for action, time in actions if self._script is None else self._scripted(now):
            values = {name: each.read(action, self.trial) for name, each in self.controls.items()}
            is_ours = any(value is not None for value in values.values())
            if not is_ours or not self._began <= time < self._closed:
                continue
            self.actions.append((action, time))
            name = next((x for x, at in reversed(self._opened.items()) if at <= time), None)
            if name is None or name in self.given or values[name] is None or self._repeats(time):
                continue
            self.given[name] = Answer(values[name], time - self._opened[name])
            yield response_code(self.task, name, values[name])

    def note_lost_focus(self) -> None:
        """Note that the keyboard does not count at the moment, so a response may go unheard."""
        is_open = self._began < math.inf and self._closed == math.inf
        self._was_deaf |= is_open and len(self.given) < len(self.controls)

    def finished(self) -> dict[str, Any]:
        """Return the trial with its responses, their times, and what they have earned."""
        excluded = "anticipation" if self._is_anticipation() else None
        if self._was_deaf:
            excluded = LOST_FOCUS
        return {**with_answers(self.task, self.trial, self.given), "excluded": excluded}

    def _scripted(self, now: float) -> Iterator[Timed]:
        assert self._script is not None
        for name, opened in self._opened.items():
            if name in self._script and opened + self._script[name].seconds <= now:
                value, seconds = self._script.pop(name)
                if (action := self.controls[name].action(value, self.trial)) is not None:
                    yield action, opened + seconds

    def _repeats(self, time: float) -> bool:
        """Catch a double press or click, which would answer the next question unread."""
        times = (self._opened[name] + answer.seconds for name, answer in self.given.items())
        return any(time - earlier < self._anticipation_s for earlier in times)

    def _is_anticipation(self) -> bool:
        if (first := next(iter(self.controls))) not in self.given:
            return False
        # Where the window opens only after the stimulus, a quick answer is no guess.
        head_start = max(self._opened[first] - self._shown, 0)
        return self.given[first].seconds + head_start < self._anticipation_s


def _shows_a_stimulus(event: Event) -> bool:
    """Say whether an event has anything to judge: more than the cross, or a question."""
    return any(
        each != FIXATION and not (isinstance(each, Text) and each.text.endswith("?"))
        for each in event.stimuli
    )


def with_answers(task: Task, trial: Trial, given: Script) -> dict[str, Any]:
    """Return a trial with these responses and their outcome, and None for what is missing."""
    columns = {}
    for name, time_column in task.time_columns.items():
        answer = given.get(name)
        columns[name] = answer.value if answer else task.withheld if name == "choice" else None
        columns[time_column] = round(answer.seconds, 6) if answer else None
    return as_finished(task, {**trial, **columns})
