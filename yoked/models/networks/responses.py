"""Which of a task's responses a network gives, and how well it gives the first.

It is taught the choice and every response that has a `target`. It is never taught `confidence`,
which follows from how far its choice leads.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoked.core.responses.kind import Response
from yoked.core.task import Task
from yoked.core.trials import Responses, Trials

CONFIDENCE = "confidence"
ACCURACY, ERROR = "accuracy", "error"


def taught(task: Task) -> dict[str, Response]:
    """Return the responses, other than the choice, that have a right answer to learn from."""
    return {name: kind for name, kind in task.responses.items() if kind.target}


def rates_confidence(task: Task) -> bool:
    """Say whether the task asks, on a scale of numbers, how sure one is of a choice."""
    kind = task.responses.get(CONFIDENCE)
    return bool(task.choices and kind and not kind.target and isinstance(kind.missing, float))


def left_blank(task: Task) -> list[str]:
    """Return the responses that networks cannot give."""
    given = {*taught(task), *([CONFIDENCE] if rates_confidence(task) else [])}
    return [name for name in task.responses if name not in given]


def first_response(task: Task) -> tuple[str, Response]:
    """Return the column and kind of the response that training and twins are scored on."""
    return next(iter(task.all_responses.items()))


def why_untrainable(task: Task) -> str:
    """Say why no network can learn a task; empty if one can."""
    if not task.has_display:
        return "Networks need stimuli, and a study that was made from a table has none."
    if type(task).encode is Task.encode:
        return f"Networks cannot do '{task.name}' until it has an encode method."
    name, kind = first_response(task)
    if not kind.target:
        return f"Networks cannot learn '{task.name}', since '{name}' has no target column."
    return ""


def measure_of(task: Task) -> str:
    """Name what `performance` returns."""
    return ACCURACY if task.choices else ERROR


def answers_of(task: Task, trials: Trials) -> NDArray[Any]:
    """Return the right first responses: places in the choices, or else the targets."""
    return trials.answer_index if task.choices else trials[str(first_response(task)[1].target)]


def performance(task: Task, responses: Responses, answers: NDArray[Any]) -> float:
    """Return the accuracy of choices or, with none, the mean size of a report's error."""
    if task.choices:
        return float(np.mean(responses.choice_index == answers))
    return float(_errors(task, responses.columns, answers).mean())


def share_nearer(task: Task, responses: Responses, answers: NDArray[Any]) -> float:
    """Return how often a report is nearer its own target than another trial's. Guesses get 0.5."""
    own = _errors(task, responses.columns, answers)
    other = _errors(task, responses.columns, np.roll(answers, 1))
    is_telling = own != other
    return float(np.mean((own < other)[is_telling])) if is_telling.any() else 0.5


def _errors(
    task: Task, columns: Mapping[str, NDArray[Any]], answers: NDArray[Any]
) -> NDArray[np.float64]:
    name, kind = first_response(task)
    return np.abs(kind.error(columns[name], answers))
