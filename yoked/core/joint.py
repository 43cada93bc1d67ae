"""Predictions of other responses than one choice, and of sessions with outcomes.

An observer's `fitted_to` names the responses that it predicts, and `predict` returns one of:

- joint probabilities, with an axis for the trials and one for each choice or rating;
- a `Density`, for one report;
- a dict with a prediction for each response, which may read the trial's earlier responses.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoked.core.contracts.results import NAN_FAULT, refuse_trial
from yoked.core.model import Predictor, predicted_responses
from yoked.core.outcomes import Earnings
from yoked.core.responses.discrete import Discrete
from yoked.core.responses.kind import Floats, Response
from yoked.core.trials import Responses, Trials
from yoked.support.errors import YokedError

TOTAL_TOLERANCE = 0.01
"""How far from 1 a density may sum over its bins."""


def predicted_kinds(observer: Predictor, trials: Trials) -> dict[str, Response]:
    """Return the responses that an observer predicts."""
    names, kinds = predicted_responses(observer), trials.all_responses
    if not kinds:
        raise YokedError(f"'{observer.name}' needs the task's responses: pass task.prepare(table).")
    if list(names[:1]) != list(kinds)[:1] or list(names) != [x for x in kinds if x in names]:
        raise YokedError(
            f"'{observer.name}' is fitted to {observer.fitted_to}, but the task's responses are "
            f"{', '.join(kinds)}. fitted_to must name the first and then any others, in order, "
            f'as in "{"+".join(kinds)}".'
        )
    return {name: kinds[name] for name in names}


def predictions(observer: Predictor, trials: Trials) -> dict[str, Any]:
    """Return the prediction of each response, given those before it in the trial."""
    kinds, predicted = predicted_kinds(observer, trials), observer.predict(trials)
    if isinstance(predicted, Mapping):
        if predicted.keys() != kinds.keys():
            raise YokedError(f"predict of '{observer.name}' must give each of {', '.join(kinds)}.")
        return {name: predicted[name] for name in kinds}
    if len(kinds) == 1:
        return dict.fromkeys(kinds, predicted)
    discrete = {name: kind for name, kind in kinds.items() if isinstance(kind, Discrete)}
    if len(discrete) < len(kinds):
        raise YokedError(f"predict of '{observer.name}' must give a dict of {', '.join(kinds)}.")
    shape = (len(trials), *(len(kind.levels) for kind in discrete.values()))
    if np.shape(predicted) != shape:
        raise YokedError(
            f"predict of '{observer.name}' must give the joint probabilities of "
            f"{' and '.join(kinds)}, of shape {shape}, not {np.shape(predicted)}."
        )
    found, joint, rows = {}, np.asarray(predicted, float), np.arange(len(trials))
    for name, kind in discrete.items():
        found[name] = joint.sum(axis=tuple(range(2, joint.ndim)))
        if joint.ndim > 2:
            index = kind.index(trials[name])
            given, summed = joint[rows, index], joint.sum(axis=1)
            given[index < 0] = summed[index < 0]
            given = given + np.finfo(float).tiny  # after an impossible response, any can follow
            joint = given / given.sum(axis=tuple(range(1, given.ndim)), keepdims=True)
    return found


def log_likelihoods(observer: Predictor, trials: Trials) -> dict[str, Floats]:
    """Return each response's part of the log-likelihood of each trial."""
    kinds = trials.all_responses
    return {
        name: kinds[name].log_likelihood(prediction, trials[name])
        for name, prediction in predictions(observer, trials).items()
    }


def distribution(observer: Predictor, trials: Trials, name: str, start: int = 0) -> Floats:
    """Return the probabilities of a response's levels or bins from row `start`, once checked."""
    kind = trials.all_responses[name]
    found = kind.distribution(predictions(observer, trials)[name], len(trials))[start:]
    totals = found.sum(axis=1)
    for is_faulty, fault in (
        (np.isnan(totals), NAN_FAULT),
        ((found < -1e-9).any(axis=1), "predict gives a negative probability"),
        (
            np.abs(totals - 1) > TOTAL_TOLERANCE,
            "its prediction of {} sums to {:.4g}, not 1 (a circular density is per radian, and "
            "any must be wider than a thousandth of the range),",
        ),
    ):
        if is_faulty.any():
            row = int(is_faulty.argmax())
            refuse_trial(observer, trials, start + row, fault.format(name, totals[row]))
    return found


def draw_responses(
    observer: Predictor,
    trials: Trials,
    rng: np.random.Generator,
    *,
    earnings: Earnings | None = None,
    n_done: int = 0,
) -> Responses:
    """Draw each predicted response, with its outcomes, on the trials after the first `n_done`.

    An observer that reads its own past is iterated to a fixed point, as in `draw_choices`.
    """
    kinds = predicted_kinds(observer, trials)
    draws = {name: rng.random(len(trials) - n_done) for name in kinds}
    own = [*kinds, *(earnings.blanks if earnings else ())]

    def settle(so_far: Trials, start: int) -> Trials:
        return so_far.with_columns(**earnings.columns(so_far, start)) if earnings else so_far

    def redraw(so_far: Trials, start: int) -> Trials:
        for name, kind in kinds.items():
            uniform = draws[name][start - n_done : len(so_far) - n_done]
            drawn = kind.sample(distribution(observer, so_far, name, start), uniform)
            so_far = so_far.with_columns(**{name: np.concatenate([so_far[name][:start], drawn])})
        return settle(so_far, start)

    for name, kind in kinds.items():
        guesses = np.take(kind.examples, (draws[name] * len(kind.examples)).astype(np.intp))
        done = trials[name][:n_done] if n_done else kind.blank(0)
        trials = trials.with_columns(**{name: np.concatenate([done, guesses])})
    if set(own).isdisjoint(observer.requires):
        trials = redraw(trials, n_done)
    else:
        trials, start, n_ahead = settle(trials, n_done), n_done, len(trials)
        while start < len(trials):
            stop = min(start + n_ahead, len(trials))
            try:
                new = redraw(trials.take(slice(stop)), start)
            except YokedError:
                if n_ahead == 1:
                    raise
                n_ahead = 1  # the fault may lie in guesses that it would never have made itself
                continue
            is_changed = np.any([new[x][start:] != trials[x][start:stop] for x in kinds], axis=0)
            trials = trials.with_columns(
                **{name: np.concatenate([new[name], trials[name][stop:]]) for name in own}
            )
            start = start + int(is_changed.argmax()) + 1 if is_changed.any() else stop
    latest = trials.take(slice(n_done, None))
    columns: dict[str, NDArray[Any]] = {name: latest[name] for name in own if name != "choice"}
    blank = Responses.blank(len(latest))
    return Responses(latest.choice_index if trials.choices else blank[0], blank.times, columns)
