"""What follows from any observer's predictions: choices drawn from them, and gradients."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from yoked.core.contracts.results import NAN_FAULT, refuse_trial
from yoked.core.model import Predictor
from yoked.core.trials import Responses, Trials
from yoked.support.errors import YokedError


def draw_choices(
    observer: Predictor, trials: Trials, rng: np.random.Generator, *, n_done: int = 0
) -> Responses:
    """Draw a choice for each trial after the first `n_done`, whose responses it may read."""
    draws = rng.random((len(trials) - n_done, 1))
    if "choice" in observer.requires:
        choices = _choose_in_turn(observer, trials, draws)
    else:
        choices = _choose(observer, trials, draws)
    return Responses(choices, np.full(len(draws), np.nan))


def _choose(observer: Predictor, trials: Trials, draws: NDArray[np.float64]) -> NDArray[np.intp]:
    """Turn uniform draws into choices on as many of the last trials."""
    probabilities = observer.predict(trials)
    if np.isnan(probabilities).any():  # or it would pass for the first choice
        row = int(np.isnan(probabilities).any(axis=1).argmax())
        refuse_trial(observer, trials, row, NAN_FAULT)
    return choose(probabilities[len(trials) - len(draws) :], draws)


def choose(probabilities: NDArray[np.float64], draws: NDArray[np.float64]) -> NDArray[np.intp]:
    """Turn a column of uniform draws into choices with these probabilities."""
    return (draws >= probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)


def _choose_in_turn(
    observer: Predictor, trials: Trials, draws: NDArray[np.float64]
) -> NDArray[np.intp]:
    """Choose as if trial by trial, for an observer that reads its own earlier choices.

    This is a fixed-point iteration. It guesses every choice, predicts the whole session, and
    chooses again with the same draws. A prediction rests only on earlier trials, so the choices
    are final up to and including the first one that changed. The number of passes depends on how
    long one choice goes on affecting others, and hardly on the length of the session.
    """
    n_done = len(trials) - len(draws)
    guesses = (draws[:, 0] * len(trials.choices)).astype(np.intp)
    responses = Responses(np.zeros(len(trials), np.intp), np.full(len(trials), np.nan))
    choices = responses.choice_index
    choices[n_done:] = guesses
    if n_done:
        choices[:n_done] = trials.choice_index[:n_done]
        responses.times[:n_done] = trials["response_time"][:n_done]
    start, n_ahead = n_done, len(draws)
    while start < len(trials):
        stop = min(start + n_ahead, len(trials))
        guessed = trials.with_responses(responses).take(slice(stop))
        try:
            chosen = _choose(observer, guessed, draws[start - n_done : stop - n_done])
        except YokedError:
            if n_ahead == 1:
                raise
            n_ahead = 1  # the fault may lie in guesses that it would never have made itself
            continue
        changed = np.flatnonzero(chosen != choices[start:stop])
        choices[start:stop] = chosen
        start = start + changed[0] + 1 if len(changed) else stop
    return choices[n_done:]


def numeric_gradient(
    observer: Predictor, trials: Trials, names: Sequence[str], weights: NDArray[np.float64]
) -> tuple[float, NDArray[np.float64]]:
    """Return the weighted log likelihood, and its gradient by forward differences."""
    total = float(weights @ observer.log_likelihood(trials))
    gradient = np.empty(len(names))
    for position, name in enumerate(names):
        value, declared = getattr(observer, name), observer.parameters()[name]
        step = 1e-6 * (declared.plausible[1] - declared.plausible[0])
        if value + step > declared.bounds[1]:
            step = -step
        moved = observer.with_values({name: value + step})
        gradient[position] = (weights @ moved.log_likelihood(trials) - total) / step
    return total, gradient
