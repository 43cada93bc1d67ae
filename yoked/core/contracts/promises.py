"""Running a set of checks, and the session that they share."""

from collections.abc import Callable
from typing import NamedTuple

from yoked.core.schedule import draw_schedule
from yoked.core.task import Task
from yoked.core.trials import Trials

_N_TRIALS = 60
MOST_STANDARD_ERRORS = 5


class Outcome(NamedTuple):
    """One promise, and what broke it, if anything did."""

    promise: str
    problem: str | None


class _BrokenError(Exception):
    pass


def outcomes(name: str, checks: dict[str, Callable[[], None]]) -> list[Outcome]:
    """Run each check, whatever became of the others."""
    found = []
    for promise, check in checks.items():
        problem = None
        try:
            check()
        except _BrokenError as broken:
            problem = str(broken)
        except Exception as error:  # whatever a user's code raises is a finding, not a crash
            problem = f"It raised {type(error).__name__}: {error}"
        found.append(Outcome(f"{name}: {promise}", problem))
    return found


def require(holds: object, problem: str) -> None:
    """End a check with this problem unless the promise holds."""
    if not holds:
        raise _BrokenError(problem)


def short_session(task: Task, seed: int = 0) -> Trials:
    """Draw a short, unanswered session."""
    schedule = draw_schedule(task, seed=seed, participant="check", n_trials=_N_TRIALS)
    return Trials.from_table(schedule, task.choices).unanswered()
