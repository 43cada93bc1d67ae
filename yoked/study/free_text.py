"""Keeping what people typed, which may name somebody, out of results."""

from collections.abc import Iterable

import pandas as pd

from yoked.analysis.behaviour.scores import named_contrasts
from yoked.core.design import example_session
from yoked.core.table import KEY, RESERVED_COLUMNS, RESPONSE_COLUMNS
from yoked.core.task import Task
from yoked.core.variants import DESIGN_COLUMN

MARKED_IN_THE_DATA = "marked in the imported data"
_GIVEN_BY_THE_LAB = "anticipation"


def without_typed_reasons(trials: pd.DataFrame) -> pd.DataFrame:
    """Give every trial that came excluded the same reason, unless yoked itself excluded it."""
    if "excluded" not in trials:
        return trials
    reasons = trials["excluded"]
    is_typed = reasons.notna() & (reasons != _GIVEN_BY_THE_LAB)
    return trials.assign(excluded=reasons.mask(is_typed, MARKED_IN_THE_DATA))


def without_foreign_text(
    task: Task, trials: pd.DataFrame, keep: Iterable[str] = ()
) -> pd.DataFrame:
    """Drop the columns of text that the task knows nothing of, such as an imported comment."""
    contrasts = [*named_contrasts(task).values(), *filter(None, [task.eeg_contrast])]
    known = {*KEY, *RESPONSE_COLUMNS, *RESERVED_COLUMNS, DESIGN_COLUMN, *keep}
    known.update(example_session(task).columns, task.conditions, *task.anovas)
    known.update(contrast.column for contrast in contrasts)
    is_text = {name: kind.kind == "O" for name, kind in trials.dtypes.items()}
    return trials[[name for name in trials if name in known or not is_text[name]]]
