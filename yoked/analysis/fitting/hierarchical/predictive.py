"""Posterior predictive checks: summaries of the responses, beside the model's own."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Trials
from yoked.stats.bins import proportion

_N_STIMULUS_BINS = 7
_MOST_LEVELS = 8


def predictive_checks(
    task: Task, trials: Trials, choices: NDArray[np.integer], times: NDArray[np.floating] | None
) -> pd.DataFrame:
    """Compare the counted trials with replicates of them, given as draws by trials.

    Each row has a `check`, its `level`, the `observed` value, and the replicates' mean with the
    range that holds 95% of them.
    """
    choices = np.vstack([trials.choice_index.astype(choices.dtype), choices])
    answered = choices != NO_CHOICE
    summaries = [
        (check, level, proportion(hit[:, rows], answered[:, rows]))
        for check, hit, labels in _proportions(task, trials, choices)
        for level, rows in pd.Series(labels).groupby(labels, observed=True).indices.items()
    ]
    if times is not None:
        times = np.vstack([trials["response_time"], times])
        quantiles = (0.1, 0.3, 0.5, 0.7, 0.9)
        for quantile, values in zip(quantiles, np.nanquantile(times, quantiles, 1), strict=True):
            summaries.append(("Response time (s), by quantile", quantile, values))
    table = pd.DataFrame(
        [(check, _label(level), x[0], *_mean_and_range(x[1:])) for check, level, x in summaries],
        columns=["check", "level", "observed", "predicted", "lower", "upper"],
    )
    return table.assign(inside=table["observed"].between(table["lower"], table["upper"]))


def _mean_and_range(replicates: NDArray[np.floating]) -> tuple[float, ...]:
    """Leave out the replicates that answered no trial of the cell, as they give it no value."""
    known = replicates[np.isfinite(replicates)]
    return (known.mean(), *np.quantile(known, [0.025, 0.975])) if len(known) else (np.nan,) * 3


def _proportions(
    task: Task, trials: Trials, choices: NDArray[np.integer]
) -> Iterator[tuple[str, NDArray[np.bool_], NDArray]]:
    """Yield each check's name, what it counts, and each trial's level; NaN leaves a trial out."""
    last = task.choices[-1]
    is_last = choices == len(task.choices) - 1
    if task.psychometric and task.psychometric.column in trials:
        stimulus = pd.Series(trials[task.psychometric.column])
        bins = stimulus.groupby(np.ceil(stimulus.rank(pct=True) * _N_STIMULUS_BINS))
        yield (
            f"P({last}), by {task.psychometric.column}",
            is_last,
            bins.transform("mean").to_numpy(),
        )
    if "previous_answer" in trials:
        yield f"P({last}), by previous answer", is_last, _blank_as_nan(trials["previous_answer"])
    if "answer" in trials:
        for name in task.conditions:
            if name in trials and 1 < len(np.unique(trials[name])) <= _MOST_LEVELS:
                levels = pd.Series(_blank_as_nan(trials[name])).mask(trials["answer"] == "")
                yield f"Accuracy, by {name}", choices == trials.answer_index, levels.to_numpy()
    yield f"P({last}), overall", is_last, np.full(len(trials), "all")


def _blank_as_nan(values: NDArray) -> NDArray:
    return pd.Series(values).replace("", np.nan).to_numpy()


def _label(level: object) -> str:
    return f"{level:.3g}" if isinstance(level, float) else str(level)
