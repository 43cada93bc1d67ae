"""Running a set of checks, and the session that they share."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from yoked.core.guards import describe_error
from yoked.core.outcomes import to_answer
from yoked.core.schedule import draw_schedule
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.support.errors import YokedError
from yoked.support.results import shows

N_SHORT_TRIALS = 60
MOST_STANDARD_ERRORS = 5


@shows()
class Outcome(NamedTuple):
    """One promise, and what broke it, if anything did."""

    promise: str
    problem: str | None


class _BrokenError(Exception):
    pass


Checks = Mapping[str, Callable[[], object]]
"""By the promise that each one tests."""


def outcomes(name: str, checks: Checks) -> list[Outcome]:
    """Run each check, whatever became of the others."""
    found = []
    for promise, check in checks.items():
        problem = None
        try:
            _run(check)
        except (_BrokenError, YokedError) as broken:
            problem = str(broken)
        found.append(Outcome(f"{name}: {promise}", problem))
    return found


def require_all(subject: str, checks: Checks) -> None:
    """Refuse a task or observer for the first promise that it breaks."""
    for promise, check in checks.items():
        try:
            _run(check)
        except _BrokenError as broken:
            raise YokedError(
                f"{subject} breaks the promise that {promise}. {broken}"
            ) from broken.__cause__


def _run(check: Callable[[], object]) -> None:
    try:
        with np.errstate(all="ignore"):  # what comes of an overflow at a bound is checked
            check()
    except (_BrokenError, YokedError):
        raise
    except Exception as error:  # whatever a user's code raises is a finding, not a crash
        raise _BrokenError(f"It raised {describe_error(error)}.") from error


def require(holds: object, problem: str) -> None:
    """End a check with this problem unless the promise holds."""
    if not holds:
        raise _BrokenError(problem)


@contextmanager
def located(where: str) -> Iterator[None]:
    """Say where in a session the problem of a check arose."""
    try:
        yield
    except (_BrokenError, YokedError) as broken:
        raise _BrokenError(f"{where}: {broken}") from broken.__cause__
    except Exception as error:
        raise _BrokenError(f"{where}: It raised {describe_error(error)}.") from error


def short_session(task: Task, seed: int = 0) -> Trials:
    """Draw a short, unanswered session."""
    schedule = draw_schedule(task, seed=seed, participant="check", n_trials=N_SHORT_TRIALS)
    return to_answer(task, task.as_trials(schedule))
