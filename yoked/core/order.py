"""Trials that were made from counts have no order, so no model may read one."""

from typing import Any

import numpy as np

from yoked.core.model import Predictor
from yoked.core.trials import Trials
from yoked.support.errors import YokedError

FROM_COUNTS = "from_counts"
"""The column that is 1 on such trials."""
NO_ORDER = "these trials were made from counts, and have no order"
_MOST_TRIALS = 200


def is_from_counts(columns: Any) -> bool:
    """Say whether any trial of a table, or of `Trials`, was made from a count."""
    return FROM_COUNTS in columns and bool((columns[FROM_COUNTS] == 1).any())


def require_order(observer: Predictor, trials: Trials) -> None:
    """Refuse an observer that reads the order of trials which have none.

    No declaration says so, so it is asked about one session twice, in two orders.
    """
    if not is_from_counts(trials):
        return
    counted = trials.take(trials[FROM_COUNTS] == 1)
    session = counted.take(max(counted.session_rows(), key=len)[:_MOST_TRIALS])
    if "choice" not in session or not session.scored.any():
        labels = np.random.default_rng(0).choice(session.choices, len(session))
        session = session.with_columns(choice=labels)
    if "response_time" not in session:
        session = session.with_columns(response_time=np.full(len(session), np.nan))
    # A default of 0 can switch a history term off, so values inside the ranges are tried too.
    plausible = {name: p.plausible for name, p in observer.parameters().items() if p.free}
    moved = {name: low + 0.618 * (high - low) for name, (low, high) in plausible.items()}
    order = np.random.default_rng(0).permutation(len(session))
    shuffled = session.take(order).with_columns(trial=session["trial"])
    for each in (observer, observer.with_values(moved)):
        as_stored, as_shuffled = each.log_likelihood(session)[order], each.log_likelihood(shuffled)
        if not np.allclose(as_stored, as_shuffled, atol=1e-6, equal_nan=True):
            raise YokedError(f"'{observer.name}' reads the order of trials, but {NO_ORDER}.")
