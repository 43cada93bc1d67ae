"""Each participant's accuracy, response time, sensitivity and bias."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from yoked.core.contracts.analyses import MOST_DECLARED_LEVELS
from yoked.core.table import is_scored
from yoked.core.task import Contrast, Task

PLANNED = "planned"
DETECTION_MEASURES = ["d_prime", "criterion", "model_free_bias"]


def named_contrasts(task: Task) -> dict[str, Contrast]:
    """Return a task's contrasts by name, the planned one first."""
    return ({PLANNED: task.contrast} if task.contrast else {}) | dict(task.further_contrasts)


def score_trials(task: Task, table: pd.DataFrame) -> pd.DataFrame:
    """Keep the trials that count, and add the numbers that every measure is a summary of.

    `accuracy` is 1, 0, or missing where the answer is not known. Response times of errors are
    blanked.
    """
    scored = table[is_scored(table)].reset_index(drop=True)
    answer = scored.get("answer", pd.Series(index=scored.index, dtype="str"))
    choice = scored.get("choice", pd.Series(index=scored.index, dtype="str"))
    accuracy = (choice == answer).astype(float).where(answer.notna())
    times = scored.get("response_time", pd.Series(np.nan, scored.index))
    return scored.assign(
        answer=answer,
        accuracy=accuracy,
        response_time=times.where(accuracy != 0),
        chose_second=choice.isin(task.choices[-1:]).astype(float),
    )


def is_condition(scored: pd.DataFrame, column: str) -> bool:
    """Say whether the table has this column, with a few different values in it."""
    return column in scored and 1 < scored[column].nunique() <= MOST_DECLARED_LEVELS


def prior_strata(task: Task, scored: pd.DataFrame) -> list[str]:
    """Return the column of the task's prior, if the prior took several levels in these trials."""
    return [task.prior.column] if task.prior and is_condition(scored, task.prior.column) else []


def performance(scored: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Return accuracy and median response time, indexed by participant and the `by` columns."""
    cells = scored.groupby(["participant", *by])
    return pd.DataFrame(
        {
            "n_trials": cells.size(),
            "accuracy": cells["accuracy"].mean(),
            "response_time": cells["response_time"].median(),
        }
    )


def detection(task: Task, scored: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Return d', criterion and model-free bias, indexed by participant and the `by` columns.

    The second choice counts as the signal. Each measure is worked out within each level of the
    task's prior and then averaged, weighted by trials: pooling across priors would pair hits at
    one criterion with false alarms at another, and pass a shift of criterion off as sensitivity.
    """
    from scipy.special import ndtri  # slow to import, and opening a study imports this module

    keys = ["participant", *by]
    strata = [scored[name] for name in dict.fromkeys([*keys, *prior_strata(task, scored)])]
    chose_second = pd.DataFrame(
        {
            "hits": scored["chose_second"].where(scored["answer"] == task.choices[-1]),
            "false_alarms": scored["chose_second"].where(scored["answer"] == task.choices[0]),
        }
    ).groupby(strata)
    n_second, n_trials = chose_second.sum(), chose_second.count()
    # Half a trial added to each outcome keeps perfect scores finite (the log-linear rule).
    z, rates = ndtri((n_second + 0.5) / (n_trials + 1)), chose_second.mean()
    measures = pd.DataFrame(
        {
            "d_prime": z["hits"] - z["false_alarms"],
            "criterion": -z.sum(axis=1) / 2,
            # The mean over all balanced subsamples of the share of second choices is the mean
            # of the two rates, so none need be drawn. It keeps its sign: folded, noise alone
            # would pass for a bias.
            "model_free_bias": rates.sum(axis=1) - 1,
        }
    )
    weights = n_trials.sum(axis=1).where((n_trials > 0).all(axis=1) & (len(task.choices) == 2))
    weighted = measures.mul(weights, axis=0).groupby(keys).sum(min_count=1)
    return weighted.div(weights.groupby(keys).sum(min_count=1), axis=0)
