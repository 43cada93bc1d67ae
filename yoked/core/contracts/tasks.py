"""What every task promises."""

import dataclasses
import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd

from yoked.core.contracts.promises import (
    MOST_STANDARD_ERRORS,
    Outcome,
    outcomes,
    require,
    short_session,
)
from yoked.core.events import Elements, Event, Image, Sound
from yoked.core.schedule import draw_schedule
from yoked.core.task import Task
from yoked.core.triggers import TASK_CODES

_N_SCHEDULES = 8


def check_task(task: Task) -> list[Outcome]:
    """Check a task's promises.

    >>> from yoked.experiments import Tones
    >>> [outcome for outcome in check_task(Tones()) if outcome.problem]
    []
    """
    checks = _TaskChecks(task)
    return outcomes(
        task.name,
        {
            "its declarations fit together": checks.declarations,
            "a seed fixes the schedule": checks.seeded,
            "proportions are as declared": checks.proportions,
            "trigger codes are unique": checks.triggers,
            "timelines can be presented": checks.timelines,
            "trials can be encoded for a network": checks.encoding,
        },
    )


@dataclasses.dataclass(frozen=True)
class _TaskChecks:
    task: Task

    def declarations(self) -> None:
        task = self.task
        is_frozen = getattr(getattr(task, "__dataclass_params__", None), "frozen", False)
        require(is_frozen, "Put @dataclass(frozen=True) above the class.")
        require(len(set(task.choices)) == len(task.choices) > 1, "It needs two or more choices.")
        require(task.withheld in (None, *task.choices), "withheld must be one of the choices.")
        n_pressed = len(task.choices) - (task.withheld is not None)
        require(len(set(task.keys)) == n_pressed, "Each choice needs a key of its own.")
        table = pd.concat(self._schedules(1))
        contrasts = [task.contrast, task.eeg_contrast, *task.further_contrasts.values()]
        declared = [each.column for each in (*contrasts, task.prior, task.psychometric) if each]
        for name in ("answer", *task.stimulus_columns, *task.conditions, *declared):
            require(name in table, f"The schedule has no column '{name}'.")
        require(table["answer"].notna().all(), "Every trial needs an answer.")

    def seeded(self) -> None:
        first, again, other = (draw_schedule(self.task, seed=s, participant="") for s in (1, 1, 2))
        require(first.equals(again), "One seed gave two schedules. Draw only from rng.")
        require(not first.equals(other), "Two seeds gave one schedule.")

    def proportions(self) -> None:
        """The column named as `prior` must be the true share of one of the answers."""
        if self.task.prior is None:
            return
        table = pd.concat(self._schedules(_N_SCHEDULES))
        levels = table.groupby(self.task.prior.column)["answer"]
        p, n = levels.size().index.to_numpy(float), levels.size().to_numpy()
        shares = levels.value_counts(normalize=True).unstack(fill_value=0).to_numpy()
        margin = MOST_STANDARD_ERRORS * np.sqrt(p * (1 - p) / n) + 1e-9
        is_close = np.abs(shares - p[:, None]) <= margin[:, None]
        require(
            is_close.all(axis=0).any(),
            f"No answer occurs as often as {self.task.prior.column} says.",
        )

    def triggers(self) -> None:
        codes = list(self.task.triggers.values())
        require(len(set(codes)) == len(codes), "Two meanings share one code in triggers.")
        require(set(codes) <= set(TASK_CODES), "Codes must be from 1 to 99.")
        for event in itertools.chain.from_iterable(self._timelines()):
            is_declared = event.trigger is None or event.trigger in codes
            require(is_declared, f"'{event.name}' sends {event.trigger}, which triggers lacks.")

    def timelines(self) -> None:
        timelines = list(self._timelines())
        for events in timelines:
            require(sum(e.opens_response for e in events) == 1, "One event must open the response.")
            locks = [event for event in events if event.locks_eeg]
            require(len(locks) <= 1, "At most one event may lock EEG.")
            require(all(e.trigger for e in locks), "The event that locks EEG needs a trigger.")
            require(all(e.duration > 0 for e in events), "Durations must be above 0.")
        for event, again in zip(timelines[0], next(self._timelines()), strict=True):
            for first, second in zip(_rendered(event), _rendered(again), strict=True):
                require(np.isfinite(first).all(), f"'{event.name}' has values that are not finite.")
                require(
                    np.array_equal(first, second),
                    f"'{event.name}' looks different each time. Draw from the stimulus_seed.",
                )

    def encoding(self) -> None:
        if type(self.task).encode is Task.encode:
            return
        trials = short_session(self.task)
        first, again = (
            self.task.encode(trials, dt=0.02, noise=1, rng=np.random.default_rng(0)) for _ in "12"
        )
        require(not (problem := first.problem(len(trials))), f"encode {problem}.")
        require(np.array_equal(first.inputs, again.inputs), "Noise must come from rng alone.")

    def _schedules(self, n_participants: int) -> Iterator[pd.DataFrame]:
        for cell, session in itertools.product(range(n_participants), range(self.task.n_sessions)):
            yield draw_schedule(
                self.task,
                seed=cell,
                participant="",
                session=session + 1,
                cell=cell % self.task.n_cells,
            )

    def _timelines(self) -> Iterator[list[Event]]:
        responses = itertools.cycle([*self.task.choices, None])
        for trial, choice in zip(short_session(self.task).rows(), responses, strict=False):
            yield [*self.task.timeline(trial), *self.task.feedback(trial, choice)]


def _rendered(event: Event) -> Iterator[np.ndarray]:
    for stimulus in event.stimuli:
        if isinstance(stimulus, Sound):
            samples = stimulus.render(48_000)
            require(np.abs(samples).max() <= 1, f"The sound of '{event.name}' would clip.")
            yield samples
        elif isinstance(stimulus, Elements | Image):
            last = max(round(event.duration / (stimulus.period or np.inf)) - 1, 0)
            for update in (0, last):
                if isinstance(stimulus, Image):
                    yield stimulus.render(update)
                else:
                    yield from stimulus.place(update)[:2]
