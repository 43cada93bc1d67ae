"""Posterior predictive checks: summaries of the responses, beside the model's own."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.joint import distribution, predicted_kinds
from yoked.core.model import is_timed, predicted_responses
from yoked.core.observer import Observer
from yoked.core.outcomes import blank_outcome
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Trials
from yoked.stats.bins import proportion

_N_STIMULUS_BINS = 7
_MOST_LEVELS = 8
_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)

Summary = tuple[str, Any, NDArray[np.floating]]
"""A check, its level, and its value in the data and then in each replicate."""


def is_one_step_ahead(task: Task, observer: Observer) -> bool:
    """Say whether replicates follow the person's own history, as a learner's do with outcomes.

    What other responses would have earned is not always known, as with imported trials.
    """
    outcomes = blank_outcome(task)
    return bool(outcomes) and not {*outcomes, *task.all_responses}.isdisjoint(observer.requires)


def with_previous(task: Task, session: Trials) -> Trials:
    """Add the columns of the trial before that the checks read."""
    outcomes = blank_outcome(task)
    names = [name for name in ("answer", *outcomes) if name in session]
    for name in [*names, "choice"] if outcomes and task.choices else names:
        blank = "" if session[name].dtype.kind == "U" else np.nan
        session = session.with_columns(**{f"previous_{name}": np.append(blank, session[name][:-1])})
    return session


def replicate(
    task: Task, observers: Sequence[Observer], session: Trials, rng: np.random.Generator
) -> dict[str, NDArray[Any]]:
    """Return what each observer predicts, drawn once for a session, as observers by trials."""
    first = observers[0]
    names = [*predicted_responses(first)]
    if is_one_step_ahead(task, first):
        drawn = [_one_step_ahead(each, session, rng) for each in observers]
    else:
        blank = session.unanswered()
        drawn = [blank.with_responses(each.sample(blank, rng)) for each in observers]
        names += ["response_time"] if is_timed(first) else []
    return {
        name: np.array(
            [as_numbers(each, name) for each in drawn], np.int16 if name == "choice" else np.float32
        )
        for name in names
    }


def _one_step_ahead(observer: Observer, session: Trials, rng: np.random.Generator) -> Trials:
    for_each = {
        name: kind.sample(distribution(observer, session, name), rng.random(len(session)))
        for name, kind in predicted_kinds(observer, session).items()
    }
    return session.with_columns(**for_each)


def as_numbers(trials: Trials, name: str) -> NDArray[Any]:
    """Return a column of responses, with labels as their places in order, or `NO_CHOICE`."""
    if trials[name].dtype.kind != "U":
        return trials[name]
    matches = trials[name][:, None] == np.array(trials.all_responses[name].examples)
    return np.where(matches.any(axis=1), matches.argmax(axis=1), NO_CHOICE)


def predictive_checks(
    task: Task, trials: Trials, replicates: Mapping[str, NDArray[Any]]
) -> pd.DataFrame:
    """Compare the counted trials with `replicate`s of them.

    Each row has a `check`, its `level`, the `observed` value, and the replicates' mean with the
    range that holds 95% of them.
    """
    stacked = {
        name: np.vstack([as_numbers(trials, name).astype(values.dtype), values])
        for name, values in replicates.items()
    }
    summaries: list[Summary] = []
    if (choices := stacked.get("choice")) is not None:
        answered = choices != NO_CHOICE
        summaries += [
            (check, level, proportion(hit[:, rows], answered[:, rows]))
            for check, hit, labels in _proportions(task, trials, choices)
            for level, rows in _rows_by_level(labels)
        ]
    for name in (name for name in task.responses if name in stacked):
        summaries += _further_summaries(task, trials, name, stacked)
    if (times := stacked.get("response_time")) is not None:
        for quantile, values in zip(_QUANTILES, np.nanquantile(times, _QUANTILES, 1), strict=True):
            summaries.append(("Response time (s), by quantile", quantile, values))
    table = pd.DataFrame(
        [(check, _label(level), x[0], *_mean_and_range(x[1:])) for check, level, x in summaries],
        columns=["check", "level", "observed", "predicted", "lower", "upper"],
    )
    return table.assign(inside=table["observed"].between(table["lower"], table["upper"]))


def _further_summaries(
    task: Task, trials: Trials, name: str, stacked: Mapping[str, NDArray[Any]]
) -> Iterator[Summary]:
    """Yield the distribution and the means of a response, or of its error where it has a target."""
    kind, values, measure = task.responses[name], stacked[name], name
    # Only the trials on which the person gave it.
    is_known = np.isfinite(values) & kind.is_answered(trials[name])
    if not is_known[0].any():
        return
    if trials[name].dtype.kind == "U":
        for place, label in enumerate(kind.examples):
            yield f"Share of trials, by {name}", label, proportion(values == place, is_known)
        return
    if kind.target in trials:
        values, measure = (
            np.abs(kind.error(values, trials[str(kind.target)])),
            f"absolute error of {name}",
        )
        is_known &= np.isfinite(values)
    given = values[0, is_known[0]]
    limits = np.unique(given)
    if len(limits) > _MOST_LEVELS:
        limits = np.unique([float(f"{x:.2g}") for x in np.quantile(given, (*_QUANTILES, 0.97))])
    for limit in limits[limits < given.max()].tolist():
        yield f"Cumulative share, by {measure}", limit, proportion(values <= limit, is_known)

    def mean(is_in: NDArray[np.bool_]) -> NDArray[np.floating]:
        cell = is_known & is_in
        with np.errstate(invalid="ignore"):
            return np.sum(values, axis=1, where=cell, dtype=float) / cell.sum(axis=1)

    for column in _conditions(task, trials):
        for level, _ in _rows_by_level(_blank_as_nan(trials[column])):
            yield f"Mean {measure}, by {column}", level, mean(trials[column] == level)
    if "choice" in stacked and "answer" in trials:
        is_right = stacked["choice"] == trials.answer_index
        for level, is_in in (("wrong", ~is_right & (trials["answer"] != "")), ("right", is_right)):
            yield f"Mean {measure}, by choice", level, mean(is_in)


def _conditions(task: Task, trials: Trials) -> list[str]:
    present = (name for name in task.conditions if name in trials)
    return [name for name in present if 1 < len(np.unique(trials[name])) <= _MOST_LEVELS]


def _rows_by_level(labels: NDArray) -> Iterable[tuple[Any, Any]]:
    return pd.Series(labels).groupby(labels, observed=True).indices.items()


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
    for name in blank_outcome(task) if "previous_choice" in trials else ():
        outcomes = _blank_as_nan(trials.columns.get(f"previous_{name}", np.empty(0)))
        if 1 < pd.Series(outcomes).nunique() <= _MOST_LEVELS:
            before = as_numbers(trials.with_columns(choice=trials["previous_choice"]), "choice")
            yield f"P(repeat), by previous {name}", choices == before, outcomes
    if "answer" in trials:
        for name in _conditions(task, trials):
            levels = pd.Series(_blank_as_nan(trials[name])).mask(trials["answer"] == "")
            yield f"Accuracy, by {name}", choices == trials.answer_index, levels.to_numpy()
    yield f"P({last}), overall", is_last, np.full(len(trials), "all")


def _blank_as_nan(values: NDArray) -> NDArray:
    return pd.Series(values).replace("", np.nan).to_numpy()


def _label(level: object) -> str:
    return f"{level:.3g}" if isinstance(level, float) else str(level)
