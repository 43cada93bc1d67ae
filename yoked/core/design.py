"""What an observer may need to know of a task's design, read off one drawn session."""

import math

from yoked.core.schedule import draw_schedule
from yoked.core.task import Task
from yoked.core.trials import Trials

# By repr, since a user's task may hold a list and so have no hash.
_examples: dict[tuple[type, str], Trials] = {}


def example_session(task: Task) -> Trials:
    """Return a session of this design, always the same one."""
    key = (type(task), repr(task))
    if not task.has_display and not getattr(task, "has_trials", True):
        return Trials({}, task.choices, task.responses)
    if key not in _examples:
        schedule = draw_schedule(task, seed=0, participant="example")
        _examples[key] = task.as_trials(schedule)
    return _examples[key]


def response_window_s(task: Task) -> float:
    """Return the time allowed for the first response, which is infinite for a table that sets none.

    >>> from yoked.experiments import Flicker
    >>> response_window_s(Flicker())
    1.44
    """
    if not task.has_display:
        return getattr(task, "deadline_s", None) or math.inf
    events = task.timeline(example_session(task).row(-1))
    opens = [index for index, event in enumerate(events) if event.opens_response] or [0]
    closes = opens[1] if len(opens) > 1 else len(events)
    return round(sum(event.duration for event in events[opens[0] : closes]), 9)
