"""What every task promises."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from yoked.core.contracts.analyses import check_analyses
from yoked.core.contracts.promises import (
    MOST_STANDARD_ERRORS,
    Checks,
    Outcome,
    outcomes,
    require,
    require_all,
    short_session,
)
from yoked.core.contracts.sessions import SessionChecker
from yoked.core.fingerprints import Fingerprint
from yoked.core.guards import is_built_in, overrides
from yoked.core.schedule import draw_schedule
from yoked.core.task import Task
from yoked.core.trials import Trial
from yoked.core.triggers import RESPONSE_CODES, TASK_CODES
from yoked.support.errors import warn_user

_DECLARATIONS = "its declarations fit together"
_SEEDED = "a seed fixes the schedule"
_PROPORTIONS = "proportions are as declared"
_TRIGGERS = "trigger codes are unique"
_KEYS = "each choice has a key and a code"
_TIMELINES = "timelines can be presented"
ANALYSES = "its tests can be run"
_ENCODING = "trials can be encoded for a network"
_N_SCHEDULES = 8


def check_task(task: Task) -> list[Outcome]:
    """Check a task's promises.

    >>> from yoked.experiments import Tones
    >>> [outcome for outcome in check_task(Tones()) if outcome.problem]
    []
    """
    return outcomes(task.name, _TaskChecks(task).all())


_drawable: set[tuple[type, str]] = set()


def require_drawable(task: Task) -> None:
    """Refuse a user's task whose schedule cannot be simulated from. Each version is tried once."""
    if not is_built_in(task) and (version := (type(task), repr(task))) not in _drawable:
        _TaskChecks(task).require(_DECLARATIONS, _SEEDED, _PROPORTIONS)
        _drawable.add(version)


def require_presentable(
    task: Task, schedule: pd.DataFrame, done: Sequence[Trial] = ()
) -> Fingerprint | None:
    """Refuse a task that would stop or spoil a session, and fingerprint its images and sounds.

    It goes through the design and then this person's own trials, each time, since files can go
    missing while the code stays the same. A test that cannot be run spoils no data, and only warns.
    """
    checks, sessions = _TaskChecks(task), SessionChecker(task)
    require_drawable(task)
    checks.require(_KEYS, _TRIGGERS)
    found: list[Fingerprint | None] = [None]

    def present() -> None:
        found.append(sessions.check_design())
        sessions.check_session(schedule, "this session", done)

    if not is_built_in(task):
        require_all(f"The task '{task.name}'", {_TIMELINES: present})
        for promise, problem in outcomes(task.name, {ANALYSES: checks.all()[ANALYSES]}):
            if problem:
                warn_user(f"Broken promise: {promise}. {problem}")
    return found[-1]


@dataclasses.dataclass(frozen=True)
class _TaskChecks:
    task: Task

    def all(self) -> Checks:
        return {
            _DECLARATIONS: self.declarations,
            _KEYS: self.keys,
            _SEEDED: self.seeded,
            "people get schedules of their own": self.varied,
            _PROPORTIONS: self.proportions,
            _TRIGGERS: self.triggers,
            _TIMELINES: self.timelines,
            ANALYSES: partial(check_analyses, self.task),
            _ENCODING: self.encoding,
        }

    def require(self, *promises: str) -> None:
        require_all(f"The task '{self.task.name}'", {each: self.all()[each] for each in promises})

    def declarations(self) -> None:
        task = self.task
        is_frozen = getattr(getattr(task, "__dataclass_params__", None), "frozen", False)
        has_fields = any(isinstance(each, dataclasses.Field) for each in vars(type(task)).values())
        require(is_frozen and not has_fields, "Put @dataclass(frozen=True) above the class.")
        for name in ("choices", "stimulus_columns", "conditions", "observers"):
            names = getattr(task, name)
            is_tuple = not isinstance(names, str) and all(isinstance(x, str) for x in names)
            require(is_tuple, f'{name} must be a tuple of strings, such as ("a",) or ("1", "2").')
        if task.choices or not task.responses:
            is_choice = len(set(task.choices)) == len(task.choices) > 1
            require(is_choice, "It needs two or more choices.")
        require(task.withheld in (None, *task.choices), "withheld must be one of the choices.")
        require(min(task.n_sessions, task.n_cells) >= 1, "n_sessions and n_cells start at 1.")
        for table in self._schedules(task.n_cells):
            require(len(table), "The schedule has no trials.")
            # These rest on accuracy, except where there is no choice.
            is_of_accuracy = getattr(task.contrast, "is_of_accuracy", bool(task.further_contrasts))
            has_answers = "answer" in table
            require(has_answers or not task.prior, "The schedule has no column 'answer'.")
            if task.choices and is_of_accuracy:
                require(
                    has_answers,
                    "The schedule has no column 'answer', which a contrast of accuracy needs. If "
                    "no choice is right, plan a test of how often one is made: add "
                    f'measure="p_choice_{task.choices[-1]}" to the contrast.',
                )
            if has_answers:
                require(table["answer"].notna().all(), "Every trial needs an answer.")

    def keys(self) -> None:
        task = self.task
        pressed = [choice for choice in task.choices if choice != task.withheld]
        for kind in task.responses.values():
            require(kind.control, "Each response needs keys or the mouse.")
        n_codes = sum(kind.n_codes for kind in task.all_responses.values())
        require(
            not task.responses or n_codes <= len(RESPONSE_CODES),
            f"Its responses need {n_codes} trigger codes, and the lab has {len(RESPONSE_CODES)}.",
        )
        if not task.choices:
            return
        require(
            task.choices.index(pressed[-1]) < len(RESPONSE_CODES),
            f"It has {len(task.choices)} choices, and the lab has trigger codes for "
            f"{len(RESPONSE_CODES)}.",
        )
        if not task.keys:  # they are buttons to click
            return
        require(len(set(task.keys)) == len(pressed), "Each choice needs a key of its own.")
        for cell in range(task.n_cells):
            key_map = task.key_map(cell)
            require(
                set(key_map.values()) == set(pressed),
                f"key_map({cell}) must give a choice for each key, and leave no choice out.",
            )
            for key in key_map:
                is_name = isinstance(key, str) and key == key.lower().strip() != ""
                require(is_name, f'Keys are named in lower case, as "f" or "space", not {key!r}.')

    def seeded(self) -> None:
        first, again = (draw_schedule(self.task, seed=1, participant="") for _ in range(2))
        require(first.equals(again), "One seed gave two schedules. Draw only from rng.")

    def varied(self) -> None:
        first, other = (draw_schedule(self.task, seed=seed, participant="") for seed in (1, 2))
        require(not first.equals(other), "Two seeds gave one schedule.")

    def proportions(self) -> None:
        """The column named as `prior` must be the true share of one of the answers."""
        if self.task.prior is None:
            return
        table = pd.concat(self._schedules(_N_SCHEDULES))
        require(self.task.prior.column in table, f"No column is called {self.task.prior.column}.")
        levels = table.groupby(self.task.prior.column)["answer"]
        p, n = levels.size().index.to_numpy(float), levels.size().to_numpy()
        shares = levels.value_counts(normalize=True).unstack(fill_value=0).to_numpy()
        margin = MOST_STANDARD_ERRORS * np.sqrt(p * (1 - p) / n) + 1 / n
        is_close = np.abs(shares - p[:, None]) <= margin[:, None]
        require(
            is_close.all(axis=0).any(),
            f"No answer occurs as often as {self.task.prior.column} says.",
        )

    def triggers(self) -> None:
        codes = list(self.task.triggers.values())
        require(len(set(codes)) == len(codes), "Two meanings share one code in triggers.")
        require(set(codes) <= set(TASK_CODES), "Codes must be from 1 to 99.")

    def timelines(self) -> None:
        SessionChecker(self.task).check_design()

    def encoding(self) -> None:
        if not overrides(self.task, "encode"):
            return
        trials = short_session(self.task)
        first, again = (
            self.task.encode(trials, dt=0.02, noise=1, rng=np.random.default_rng(0))
            for _ in range(2)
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
