"""Fitting a twin's noise and lapses to a person's reports, and scoring it on held-out ones."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from yoked.core.jobs import Record
from yoked.core.responses.kind import Floats, Values
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.models.networks.responses import first_response, taught
from yoked.models.networks.twins.reports import Reports, Scatter
from yoked.models.networks.twins.twin import Network, mean_outputs

_GUESSER = Scatter(noise=1.0, p_lapse=1.0)


def fit_first_report(
    task: Task,
    network: Network,
    sessions: Sequence[Trials],
    parts: Sequence[NDArray[np.intp]],
    folds: NDArray[np.intp] | None,
) -> Record:
    """Fit the scored trials of a task with no choice. `parts` has each session's rows of them."""
    name, kind = first_response(task)
    outputs, values = _scored(task, network, sessions, name)
    reports = Reports(kind, outputs)
    tested = [] if folds is None else [folds == fold for fold in np.unique(folds)]
    best, *others = reports.fit(values, [np.ones(len(values), bool), *(~own for own in tested)])
    held_out = np.zeros(len(values))
    for own, scatter in zip(tested, others, strict=True):
        held_out[own] = Reports(kind, outputs[own]).log_likelihood(values[own], scatter)
    targets = _column(task, sessions, name, str(kind.target))
    person, guessing = np.abs(kind.error(values, targets)), reports.mean_errors(_GUESSER, targets)
    twin = reports.mean_errors(best, targets)
    is_known, measures = ~np.isnan(person), []
    for rows in parts:
        measured = {}
        if len(known := rows[is_known[rows]]):
            measured["person_error"] = float(person[known].mean())
            measured["twin_error"] = float(twin[known].mean())
        if tested:
            measured["held_out_log_likelihood"] = float(held_out[rows].sum())
        measures.append(measured)
    is_deaf = _is_deaf(person[is_known], twin[is_known], guessing[is_known])
    return {"parameters": best._asdict(), "sessions": measures, "is_deaf": is_deaf}


def fit_later_reports(
    task: Task, network: Network, sessions: Sequence[Trials], fewest: int
) -> dict[str, float]:
    """Return the noise and lapses of each later response with a target, if given often enough."""
    parameters: dict[str, float] = {}
    for name, kind in taught(task).items():
        if name == first_response(task)[0]:
            continue
        outputs, values = _scored(task, network, sessions, name)
        if (is_given := kind.is_answered(values)).sum() >= fewest:
            reports = Reports(kind, outputs[is_given])
            [best] = reports.fit(values[is_given], [is_given[is_given]])
            parameters |= {f"{name}_{key}": value for key, value in best._asdict().items()}
    return parameters


def _scored(
    task: Task, network: Network, sessions: Sequence[Trials], name: str
) -> tuple[Floats, Values]:
    """Return the network's outputs for a response, and the person's values."""
    # All trials are run, as in a replay, so that a stimulus drawn at random is the same.
    outputs = [mean_outputs(network, task, s.unanswered())[name][s.scored] for s in sessions]
    return np.concatenate(outputs), _column(task, sessions, name, name)


def _column(task: Task, sessions: Sequence[Trials], name: str, column: str) -> Values:
    blank = task.responses[name].blank
    return np.concatenate([s.columns.get(column, blank(len(s)))[s.scored] for s in sessions])


def _is_deaf(person: Floats, twin: Floats, guessing: Floats) -> bool:
    """Say from the errors whether a twin clearly has under half its person's lead over guesses."""
    if len(person) < 2:
        return False
    gaps = twin - person
    margin = 3 * gaps.std() / np.sqrt(len(gaps))
    return bool(gaps.mean() > max(margin, (guessing - person).mean() / 2))
