"""Which starter observer suits a task's first response, and the values that fill it in."""

from typing import Any

import numpy as np

from yoked.core.design import example_session
from yoked.core.outcomes import blank_outcome
from yoked.core.responses.discrete import Discrete
from yoked.core.responses.reports import Circular, Continuous
from yoked.core.task import Task
from yoked.support.errors import YokedError

_TEMPLATES = {Discrete: "repeating", Circular: "circular", Continuous: "continuous"}


def observer_template(task: Task) -> tuple[str, dict[str, Any]]:
    """Return a template's name and values."""
    if axis := _axis(task):
        return "observer", axis
    # Whoever learns from outcomes is not told the right answer.
    if task.choices and "answer" in example_session(task) and not blank_outcome(task):
        return "observer", {"column": None}
    response, kind = next(iter(task.all_responses.items()))
    for base, template in _TEMPLATES.items():
        if isinstance(kind, base):
            return f"observer_{template}", {"response": response, "kind": kind}
    raise YokedError(
        f"There is no starter observer for '{response}', which is a {type(kind).__name__}. Begin "
        "from an example in docs/reference/responses.md."
    )


def _axis(task: Task) -> dict[str, Any]:
    """Scale the starter's parameters to the stimuli, where two choices lie along an axis."""
    if task.psychometric is None or len(task.choices) != 2:
        return {}
    values = example_session(task)[task.psychometric.column]
    if np.ptp(values) == 0:  # an adaptive task sets them only as it runs
        return {}
    sd = float(f"{np.std(values):.1g}")
    centre = round(float(np.mean(values)) / sd, 1) * sd

    def about(origin: float, *multiples: float) -> str:
        return ", ".join(f"{float(f'{origin + each * sd:.4g}')!r}" for each in multiples)

    return {"column": repr(task.psychometric.column), "centre": centre, "about": about}
