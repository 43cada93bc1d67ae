"""Fitting a twin's input noise, so that it is right as often as its person."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from yoked.core.jobs import Record
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Trials
from yoked.support.seeds import derive_rng

if TYPE_CHECKING:
    from yoked.models.networks.participants import Member

FEWEST_TRIALS = 20
MOST_NOISE = 16.0
_TRIALS_AN_ESTIMATE = 1500
_MOST_REPEATS = 8
_NEAR_ENOUGH_SE = 0.5
"""A closer match would only fit the chance in one run, and the twin's next run has its own."""
_OWN_NOISE = 0.4
"""A first guess at the noise that a network has besides its input's."""
_FINEST_STEP = 0.01
_MOST_GUIDED_STEPS = 3


def match_noise(task: Task, member: "Member", session: Trials) -> Record:
    """Find the noise at which a network equals the person's accuracy on their scored trials.

    Every level is tried with the same random numbers, so accuracy falls steadily with noise. Where
    no level from 0 to `MOST_NOISE` will do, the nearest is kept and `matched` is false; so it is
    with too few trials, which leave the noise as it was.
    """
    who = {"participant": session.key.participant, "session": session.key.session}
    fit: Record = who | {"network": member.number, "input_noise": member.input_noise}
    counted = np.zeros(len(session), bool)
    if "answer" in session and "choice" in session:
        counted = session.scored & (session.answer_index != NO_CHOICE)
    if counted.sum() < FEWEST_TRIALS:
        return fit | {"person_accuracy": math.nan, "twin_accuracy": math.nan, "matched": False}
    answers, unanswered = session.answer_index[counted], session.unanswered()
    wanted = float(np.mean(session.choice_index[counted] == answers))
    n_repeats = min(max(round(_TRIALS_AN_ESTIMATE / len(answers)), 1), _MOST_REPEATS)

    def accuracy(noise: float) -> float:
        twin, rng = member.with_noise(noise), derive_rng(member.number, *who.values(), "matching")
        runs = [twin.respond(task, unanswered, rng).choice_index[counted] for _ in range(n_repeats)]
        return float(np.mean(runs == answers))

    tolerance = _NEAR_ENOUGH_SE * math.sqrt(wanted * (1 - wanted) / (n_repeats * len(answers)))
    noise, reached, matched = _search(accuracy, wanted, tolerance, 1 / len(task.choices))
    accuracies = {"person_accuracy": wanted, "twin_accuracy": reached}
    return fit | {"input_noise": noise} | accuracies | {"matched": matched}


def _search(
    accuracy: Callable[[float], float], wanted: float, tolerance: float, chance: float
) -> tuple[float, float, bool]:
    """Return a noise, the accuracy there, and whether that is the one wanted.

    Each try costs a whole session, so the steps lean on detection theory: 1 / d'^2 grows in a
    straight line with the noise's variance. Where steps go astray or crawl, the bracket is halved.
    """

    def blur(p_right: float) -> float:
        return float(np.clip(ndtri(p_right) - ndtri(chance), 0.01, 10)) ** -2

    noise, too_little, too_much = 1.0, -math.inf, math.inf
    last_variance, last_blur, n_steps = -(_OWN_NOISE**2), 0.0, 0
    while abs((reached := accuracy(noise)) - wanted) > tolerance:
        if noise == (MOST_NOISE if reached > wanted else 0):
            return noise, reached, False
        too_little, too_much = (noise, too_much) if reached > wanted else (too_little, noise)
        if too_much - too_little < _FINEST_STEP:
            break
        slope = (blur(reached) - last_blur) / (noise**2 - last_variance)
        last_variance, last_blur = noise**2, blur(reached)
        variance = last_variance + (blur(wanted) - last_blur) / slope if slope > 0 else math.nan
        noise = float(np.sqrt(np.clip(variance, 0, MOST_NOISE**2)))
        is_inside = too_little + _FINEST_STEP / 2 < noise < too_much - _FINEST_STEP / 2
        if (n_steps := n_steps + 1) > _MOST_GUIDED_STEPS or not is_inside:
            noise = float(np.clip((too_little + too_much) / 2, 0, MOST_NOISE))
    return noise, reached, True
