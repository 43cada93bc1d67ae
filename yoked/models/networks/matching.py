"""Fitting a twin's input noise, so that it is right as often as its person."""

import math
from collections.abc import Callable

import numpy as np

from yoked.core.jobs import Record
from yoked.core.model import Model
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Trials
from yoked.support.seeds import derive_rng

FEWEST_TRIALS = 20
MOST_NOISE = 16.0
_TRIALS_AN_ESTIMATE = 1500
_MOST_REPEATS = 8
_NEAR_ENOUGH_SE = 0.5
"""A closer match would only fit the chance in one run, and the twin's next run has its own."""
_OWN_NOISE = 0.4
"""A first guess at the noise that a network has besides its input's."""
_FINEST_STEP = 0.01
_MOST_SECANT_STEPS = 3


def without_timing(session: Trials) -> Trials:
    """Leave out what a replay leaves out, so that it and a report share one cached fit."""
    names = sorted(session.columns.keys() - {"onset_s", "dropped_frames"})
    return Trials({name: session[name] for name in names}, session.choices)


def match_noise(
    task: Task, session: Trials, with_noise: Callable[[float], Model], number: int
) -> Record:
    """Find the noise at which a network equals the person's accuracy on their scored trials.

    Every level is tried with the same random numbers, so accuracy falls steadily with noise. Where
    no level from 0 to `MOST_NOISE` will do, the nearest is kept and `matched` is false. With too
    few trials it is false too, and no `input_noise` is returned.
    """
    counted = np.zeros(len(session), bool)
    if "answer" in session and "choice" in session:
        counted = session.scored & (session.answer_index != NO_CHOICE)
    if counted.sum() < FEWEST_TRIALS:
        return {"person_accuracy": math.nan, "twin_accuracy": math.nan, "matched": False}
    who, answers, unanswered = session.key, session.answer_index[counted], session.unanswered()
    wanted = float(np.mean(session.choice_index[counted] == answers))
    n_repeats = min(max(round(_TRIALS_AN_ESTIMATE / len(answers)), 1), _MOST_REPEATS)

    def accuracy(noise: float) -> float:
        twin, rng = with_noise(noise), derive_rng(number, who.participant, who.session, "matching")
        runs = [twin.respond(task, unanswered, rng).choice_index[counted] for _ in range(n_repeats)]
        return float(np.mean(runs == answers))

    tolerance = _NEAR_ENOUGH_SE * math.sqrt(wanted * (1 - wanted) / (n_repeats * len(answers)))
    noise, reached, matched = _search(accuracy, wanted, tolerance, 1 / len(task.choices))
    accuracies = {"person_accuracy": wanted, "twin_accuracy": reached}
    return {"input_noise": noise, **accuracies, "matched": matched}


def _search(
    accuracy: Callable[[float], float], wanted: float, tolerance: float, chance: float
) -> tuple[float, float, bool]:
    """Return a noise, the accuracy there, and whether that is the one wanted.

    Each try costs a whole session, so the first few are secant steps: by detection theory, 1 / d'^2
    is linear in the noise's variance. Later ones, and any that would leave the bracket, bisect it.
    """
    from scipy.special import ndtri

    def inverse_d2(p_right: float) -> float:
        return float(np.clip(ndtri(p_right) - ndtri(chance), 0.01, 10)) ** -2

    noise, too_little, too_much = 1.0, -math.inf, math.inf
    last_variance, last_inverse_d2, n_steps = -(_OWN_NOISE**2), 0.0, 0
    while abs((reached := accuracy(noise)) - wanted) > tolerance:
        if noise == (MOST_NOISE if reached > wanted else 0):
            return noise, reached, False
        too_little, too_much = (noise, too_much) if reached > wanted else (too_little, noise)
        if too_much - too_little < _FINEST_STEP:
            break
        slope = (inverse_d2(reached) - last_inverse_d2) / (noise**2 - last_variance)
        last_variance, last_inverse_d2 = noise**2, inverse_d2(reached)
        shortfall = inverse_d2(wanted) - last_inverse_d2
        variance = last_variance + shortfall / slope if slope > 0 else math.nan
        noise = float(np.sqrt(np.clip(variance, 0, MOST_NOISE**2)))
        is_inside = too_little + _FINEST_STEP / 2 < noise < too_much - _FINEST_STEP / 2
        if (n_steps := n_steps + 1) > _MOST_SECANT_STEPS or not is_inside:
            noise = float(np.clip((too_little + too_much) / 2, 0, MOST_NOISE))
    return noise, reached, True
