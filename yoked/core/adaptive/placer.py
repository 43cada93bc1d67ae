"""What all placers share: which trials count, interleaved tracks, and not redoing old work."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from yoked.core.table import PHASES
from yoked.core.task import Task
from yoked.core.trials import Trial, recorded
from yoked.support.errors import YokedError
from yoked.support.names import unknown_name

State = TypeVar("State")

_N_REMEMBERED = 64
_remembered: dict[Hashable, tuple[tuple[Trial, ...], dict[tuple[Any, ...], Any]]] = {}
"""The latest history of some sessions, with the state of each track after it.

It is kept outside the placers, so that a task can make one anew on every trial, and so that a
task's hash never depends on what it has run.
"""


@dataclass(frozen=True, kw_only=True)
class Placer(ABC, Generic[State]):
    """Chooses stimuli as a pure function of the history, so that a session resumes exactly."""

    by: str | tuple[str, ...] = ()
    """Columns whose levels are interleaved. Each combination has a track of its own."""
    phases: str | tuple[str, ...] = ("staircase", "main")
    """Trials of other phases stay as scheduled, and move nothing."""

    def __post_init__(self) -> None:
        for name in ("by", "phases"):
            object.__setattr__(self, name, as_names(getattr(self, name)))
        for phase in self.phases:
            if phase not in PHASES:
                raise unknown_name("phase", phase, PHASES)

    def place(self, task: Task, scheduled: Trial, history: Sequence[Trial]) -> Mapping[str, Any]:
        """Return the values of the next trial, as `Task.next_trial` does."""
        if not self._counts(scheduled):
            return {}
        state = self._states(task, history).get(self._track(scheduled))
        return self._choose(task, self._start(scheduled) if state is None else state, scheduled)

    def _state(self, task: Task, history: Sequence[Trial], levels: Mapping[str, Any]) -> State:
        """Return the state of the track that has these levels of `by`."""
        if set(levels) != set(self.by):
            needed = ", ".join(f"{name}=..." for name in self.by) or "no levels"
            raise YokedError(f"Name one track of this {type(self).__name__}: it takes {needed}.")
        if len({(trial.get("participant"), trial.get("session")) for trial in history}) > 1:
            raise YokedError("A history is the trials of one session. Split the table first.")
        states = self._states(task, history)
        if (track := self._track(levels)) not in states:
            which = "".join(f", with {name} = {value!r}" for name, value in levels.items())
            raise YokedError(f"No trial of the phase {' or '.join(self.phases)} was done{which}.")
        return states[track]

    def _states(self, task: Task, history: Sequence[Trial]) -> dict[tuple[Any, ...], State]:
        """Return each track's state, going on from the last call where the history extends it."""
        if not isinstance(history, Sequence):
            raise YokedError('A history is a list of trials, such as table.to_dict("records").')
        history = tuple(history)
        if not history:
            return {}
        key = (self._key(task), id(history[0]))
        done, known = _remembered.pop(key, ((), {}))
        # Tuples compare by identity first, so this does not read the trials again.
        if history[: len(done)] != done:
            done, known = (), {}
        states, name = dict(known), next(iter(task.all_responses))
        for trial in filter(self._counts, history[len(done) :]):
            if (track := self._track(trial)) not in states:
                states[track] = self._start(trial)
            if (response := recorded(trial, name, task.withheld)) is not None:
                states[track] = self._update(task, states[track], trial, response)
        _remembered[key] = history, states
        if len(_remembered) > _N_REMEMBERED:
            del _remembered[next(iter(_remembered))]
        return states

    def _counts(self, trial: Trial) -> bool:
        return trial.get("phase", "main") in self.phases

    def _track(self, trial: Trial) -> tuple[Any, ...]:
        for name in self.by:
            require_column(trial, name)
        return tuple(recorded(trial, name, None) for name in self.by)

    @abstractmethod
    def _key(self, task: Task) -> Hashable:
        """Return all that the states depend on, but for the history."""

    @abstractmethod
    def _start(self, first: Trial) -> State:
        """Return the state of a track before its first trial."""

    @abstractmethod
    def _update(self, task: Task, state: State, trial: Trial, response: Any) -> State:
        """Return a new state, after an answered trial."""

    @abstractmethod
    def _choose(self, task: Task, state: State, scheduled: Trial) -> Mapping[str, Any]:
        """Return the next trial's values."""


def as_names(names: str | Sequence[str]) -> tuple[str, ...]:
    """Read one name as a tuple of one."""
    return (names,) if isinstance(names, str) else tuple(names)


def require_column(trial: Trial, name: str) -> None:
    """Refuse a column that the trials lack."""
    if name not in trial:
        raise unknown_name("column of the trials", name, trial)
