"""Keeping what people typed, which may name somebody, out of results and exports."""

from collections.abc import Collection, Iterable

import pandas as pd

from yoked.analysis.behaviour.scores import named_contrasts
from yoked.core.design import example_session
from yoked.core.outcomes import blank_outcome
from yoked.core.table import KEY, RESERVED_COLUMNS, RESPONSE_COLUMNS
from yoked.core.task import Task
from yoked.core.variants import DESIGN_COLUMN
from yoked.lab.journal import LOST_FOCUS
from yoked.support.names import listed
from yoked.support.progress import console

MARKED_IN_THE_DATA = "marked in the imported data"
_GIVEN_BY_THE_LAB = ("anticipation", LOST_FOCUS)
_OWN_COLUMNS = (*KEY, *RESPONSE_COLUMNS, *RESERVED_COLUMNS)


def without_typed_reasons(trials: pd.DataFrame, reason: str = MARKED_IN_THE_DATA) -> pd.DataFrame:
    """Give every trial that came excluded the same `reason`, unless yoked itself excluded it."""
    if "excluded" not in trials:
        return trials
    reasons = trials["excluded"]
    is_typed = reasons.notna() & ~reasons.isin(_GIVEN_BY_THE_LAB)
    return trials.assign(excluded=reasons.mask(is_typed, reason))


def without_foreign_text(
    task: Task, trials: pd.DataFrame, keep: Iterable[str] = ()
) -> pd.DataFrame:
    """Drop the columns of text that the task knows nothing of, such as an imported comment."""
    contrasts = [*named_contrasts(task).values(), *filter(None, [task.eeg_contrast])]
    known = {*_OWN_COLUMNS, DESIGN_COLUMN, *task.responses, *blank_outcome(task), *keep}
    known.update(example_session(task).columns, task.conditions, *task.anovas)
    known.update(contrast.column for contrast in contrasts)
    is_text = {name: kind.kind == "O" for name, kind in trials.dtypes.items()}
    return trials[[name for name in trials if name in known or not is_text[name]]]


def without_free_text(trials: pd.DataFrame, task: Task, keep: Collection[str]) -> pd.DataFrame:
    """Return trials for an export: with no typed reasons, and no imported text but labels.

    Labels are single words that participants share, such as a group or a hand. Any other column
    of text that the task does not define may hold a comment, a name or a file's name.
    """
    if "excluded" not in keep:
        trials = without_typed_reasons(trials, "other reason")
    known = {*_OWN_COLUMNS, *example_session(task).columns, *task.derive(trials)}
    known |= {*task.conditions, *task.responses, *blank_outcome(task), *keep}
    texts = trials.select_dtypes(exclude=["number", "bool"]).dropna(axis="columns", how="all")
    imported = [name for name in texts if name not in known]
    free = [name for name in imported if not _holds_labels(texts[name], trials["participant"])]
    if free:
        console.print(
            f"These columns hold free text, and are left out: {listed(free)}. If one names "
            "nobody, export it with --keep COLUMN."
        )
    if labels := [name for name in imported if name not in free]:
        console.print(f"Check that these imported columns name nobody: {listed(labels)}.")
    return trials.drop(columns=free)


def _holds_labels(cells: pd.Series, participants: pd.Series) -> bool:
    n_users = participants.groupby(cells.astype("str")).nunique()
    # A date or a file's name has more than letters and a number.
    is_word = n_users.index.str.fullmatch(r"\W?[^\W\d_]{1,20}(?:[-_]?\d{1,3})?")
    return bool(is_word.all() and (n_users > 1).all())
