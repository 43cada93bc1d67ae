"""Going through whole sessions as the lab would, and rendering each distinct trial once."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.contracts.promises import located, require
from yoked.core.contracts.timelines import render_rest, render_trial
from yoked.core.fingerprints import Fingerprint, combine, project
from yoked.core.guards import is_built_in, overrides
from yoked.core.outcomes import as_ended
from yoked.core.schedule import draw_schedule
from yoked.core.session import Stretch, run_session
from yoked.core.stimuli.kind import require_color
from yoked.core.task import Task, rests_of
from yoked.core.trials import Trial
from yoked.support.progress import track

_N_BUILT_IN_TRIALS = 2
_N_THOROUGH = 8
_MOST_FURTHER_DRAWS = 40
_N_DRAWS_WITH_NO_NEW_ITEM = 5
_MOST_ITEM_NUMBER = 10_000


def probe_schedules(task: Task, n_trials: int | None = None) -> dict[tuple[int, int], pd.DataFrame]:
    """Draw every session for every counterbalancing cell, always the same ones."""
    places = itertools.product(range(1, task.n_sessions + 1), range(task.n_cells))
    return {
        (session, cell): draw_schedule(
            task, seed=0, participant="probe", session=session, cell=cell, n_trials=n_trials
        )
        for session, cell in places
    }


def extreme_trials(task: Task) -> list[Trial]:
    """Return the trials of a task that adapts, with all responses right, wrong and missing."""
    if not (overrides(task, "next_trial") or overrides(task, "adapt")):
        return []
    schedule = draw_schedule(task, seed=0, participant="probe")
    return [trial for _, trial in SessionChecker(task).staircase_extremes(schedule)]


class SessionChecker:
    """Checks that a task's trials can be presented."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self._rendered: dict[tuple[str, ...], dict[str, list[NDArray[np.float64]]]] = {}
        """Each trial's images and sounds, by the columns that it read and then by their values."""
        self._n_rendered = 0

    def check_design(self) -> Fingerprint | None:
        """Check every session of every cell, and fingerprint their images and sounds, if any."""
        task, found = self.task, []
        require_color(task.background, "background")
        # yoked's own tasks read no files and are tested whole, so a few trials test their design.
        schedules = probe_schedules(task, _N_BUILT_IN_TRIALS if is_built_in(task) else None)
        for (session, cell), schedule in schedules.items():
            name = f"session {session}" + (f" of cell {cell}" if task.n_cells > 1 else "")
            found += self.check_session(schedule, name)
        if not is_built_in(task):
            for schedule in schedules.values():
                for name, trial in self.staircase_extremes(schedule):
                    self._check_trial(trial, name)
            found += self._check_other_items(schedules) if found else []
        return combine(found) if found else None

    def check_session(
        self, schedule: pd.DataFrame, name: str, done: Sequence[Trial] = ()
    ) -> list[NDArray[np.float64]]:
        """Check the trials that follow those done."""
        trials = self._as_run(schedule, self._mostly_right, done)
        tracked = track(trials, total=len(schedule) - len(done), label=f"Checking {name}")
        found = [each for trial in tracked for each in self._check_trial(trial, name)]
        for block, rest in rests_of(self.task, schedule["block"].unique().tolist()).items():
            place = "the last rest" if block is None else f"the rest before block {block}"
            with located(f"In {name}, {place}"):
                found += [
                    project(x) for each, x in render_rest(self.task, rest) if each.is_recorded
                ]
        return found

    def _as_run(
        self, schedule: pd.DataFrame, choose: Callable[[Trial], Any], done: Sequence[Trial] = ()
    ) -> list[Trial]:
        """Return the trials after those done, with the values that a staircase gives them."""
        responder = _Scripted(self.task, lambda trial: choose(trial) or self.task.withheld, done)
        run_session(self.task, schedule, responder)
        return responder.trials[len(done) :]

    def _right(self, trial: Trial) -> str | None:
        """Where nothing is right, the first choice stands for it."""
        return trial.get("answer", next(iter(self.task.choices), None))

    def _wrong(self, trial: Trial) -> str | None:
        return next((choice for choice in self.task.choices if choice != self._right(trial)), None)

    def _mostly_right(self, trial: Trial) -> str | None:
        return self._right(trial) if trial["trial"] % 4 else self._wrong(trial)

    def staircase_extremes(self, schedule: pd.DataFrame) -> Iterator[tuple[str, Trial]]:
        """Yield the adaptive trials of the most one-sided sessions, each after a name for it."""
        is_adaptive = overrides(self.task, "next_trial")
        steps = np.flatnonzero((schedule["phase"] == "staircase") | is_adaptive)
        if not len(steps):
            return
        answers: dict[str, Callable[[Trial], Any]] = {
            "right": self._right,
            "wrong": self._wrong,
            "missing": lambda trial: None,
        }
        for how, answer in answers.items():
            name = f"a staircase in which every response is {how}"
            for trial in self._as_run(schedule, answer)[: steps[-1] + 2]:
                yield name, trial

    def _check_other_items(
        self, schedules: dict[tuple[int, int], pd.DataFrame]
    ) -> list[NDArray[np.float64]]:
        """Draw more sessions for as long as they name new items of a pool, such as files."""
        seen = set().union(*(items for each in schedules.values() for items in _items(each)))
        found, n_with_nothing_new = [], 0
        places = itertools.islice(itertools.cycle(schedules), _MOST_FURTHER_DRAWS)
        for seed, (session, cell) in enumerate(places, 1):
            schedule = draw_schedule(
                self.task, seed=seed, participant="probe", session=session, cell=cell
            )
            n_seen = len(seen)
            trials = self._as_run(schedule, self._mostly_right)
            for trial, items in zip(trials, _items(schedule), strict=True):
                if not items <= seen:
                    seen |= items
                    found += self._check_trial(trial, f"another person's session {session}")
            n_with_nothing_new = n_with_nothing_new + 1 if len(seen) == n_seen else 0
            if n_with_nothing_new == _N_DRAWS_WITH_NO_NEW_ITEM:
                break
        return found

    def _check_trial(self, trial: Trial, session: str) -> list[NDArray[np.float64]]:
        with located(f"In {session}, trial {trial['trial']}"):
            is_number = isinstance(trial["block"], int)
            require(is_number, f"block must be a whole number, not {trial['block']!r}.")
            for columns, rendered in self._rendered.items():
                if (values := _values(trial, columns)) in rendered:
                    return rendered[values]
            tracked = _ReadTracker(trial)
            found = self._render(tracked)
            columns = tuple(sorted(tracked.read))
            self._rendered.setdefault(columns, {})[_values(trial, columns)] = found
            return found

    def _render(self, trial: "_ReadTracker") -> list[NDArray[np.float64]]:
        self._n_rendered += 1
        is_thorough = self._n_rendered <= _N_THOROUGH and not is_built_in(self.task)
        # Frames drawn from a seed are all made alike, but each frame of a film can be missing.
        is_seeded = any("stimulus_seed" in columns for columns in self._rendered)
        options = {"all_images": is_thorough or not is_seeded, "all_placements": is_thorough}
        first = [(x, project(values)) for x, values in render_trial(self.task, trial, **options)]
        if is_thorough or self._n_rendered == 1:
            again = [project(values) for _, values in render_trial(self.task, trial, **options)]
            durations = [[e.duration for e in self.task.timeline(trial)] for _ in range(2)]
            require(
                np.array_equal([each for _, each in first], again) and durations[0] == durations[1],
                "It is different each time. Draw from the trial's stimulus_seed.",
            )
        return [each for stimulus, each in first if stimulus.is_recorded]


class _Scripted:
    """A responder that chooses by a rule."""

    def __init__(self, task: Task, choose: Callable[[Trial], Any], done: Sequence[Trial]) -> None:
        self.task, self.choose, self.done, self.trials = task, choose, done, list(done)

    @property
    def n_done(self) -> int:
        return len(self.trials)

    def respond(self, stretch: Stretch) -> None:
        self.trials += stretch.trials()

    def answered(self, row: int) -> Trial:
        if row < len(self.done):
            return self.done[row]
        choice = self.choose(self.trials[row])
        first = {"choice": choice, "response_time": 0.5 if choice else None}
        return as_ended(self.task, {**self.trials[row], **first}, choice)


def _values(trial: Trial, columns: Sequence[str]) -> str:
    return repr([trial.get(name) for name in columns])


def _items(schedule: pd.DataFrame) -> list[set[tuple[str, Any]]]:
    """Return each trial's labels and small whole numbers, any of which could name a file."""
    names = [
        name
        for name, values in schedule.drop(columns="trial").items()
        if values.dtype == "str" or (values.dtype.kind == "i" and values.max() < _MOST_ITEM_NUMBER)
    ]
    return [set(row.items()) for row in schedule[names].fillna("").to_dict("records")]


class _ReadTracker(dict[str, Any]):
    """A trial that notes which columns are read. Trials that agree in those look the same."""

    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        self.read: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        self.read.add(name)
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[str]:
        # With this overridden, dict(trial), **trial and copy() go through __getitem__.
        return super().__iter__()

    def get(self, name: str, default: Any = None) -> Any:
        self.read.add(name)
        return super().get(name, default)

    def items(self) -> Any:
        self.read.update(self)
        return super().items()

    def values(self) -> Any:
        self.read.update(self)
        return super().values()
