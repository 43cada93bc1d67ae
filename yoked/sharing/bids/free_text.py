"""Keeping what people typed, which may name somebody, out of an export's trials."""

from collections.abc import Collection

import pandas as pd

from yoked.core.design import example_session
from yoked.core.task import Task
from yoked.sharing.bids.dataset import TRIAL_COLUMNS
from yoked.support.names import listed
from yoked.support.progress import console

OTHER_REASON = "other reason"
_OWN_REASONS = ("anticipation",)


def without_free_text(trials: pd.DataFrame, task: Task, keep: Collection[str]) -> pd.DataFrame:
    """Return people's trials with no typed reasons, and no imported text but labels.

    Labels are single words that participants share, such as a group or a hand. Any other column
    of text that the task does not define may hold a comment, a name or a file's name.
    """
    if "excluded" in trials and "excluded" not in keep:
        is_typed = trials["excluded"].notna() & ~trials["excluded"].isin(_OWN_REASONS)
        trials = trials.assign(excluded=trials["excluded"].mask(is_typed, OTHER_REASON))
    known = {*TRIAL_COLUMNS, *example_session(task).columns, *task.derive(trials)}
    known |= {*task.conditions, *keep}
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
