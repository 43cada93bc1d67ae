"""Fitting a twin's input noise, so that it is right as often as its person."""

import math
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import brentq

from yoked.core.jobs import Record
from yoked.core.seeds import derive_rng
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Trials

if TYPE_CHECKING:
    from yoked.models.networks.participants import TrainedNetwork

FEWEST_TRIALS = 20
MOST_NOISE = 16.0
_LEVELS = (0.0, 0.4, 0.7, 1.0, 1.4, 2.0, 4.0, 8.0, MOST_NOISE)
_TRIALS_AN_ESTIMATE = 1500
_MOST_REPEATS = 8


def match_noise(task: Task, member: "TrainedNetwork", session: Trials) -> Record:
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

    @cache
    def surplus(noise: float) -> float:
        twin, rng = member.with_noise(noise), derive_rng(member.number, *who.values(), "matching")
        runs = [twin.respond(task, unanswered, rng).choice_index[counted] for _ in range(n_repeats)]
        return float(np.mean(runs == answers)) - wanted

    # Most people lie near the noise of training, so the search widens from there.
    levels, place = np.array(_LEVELS), _LEVELS.index(1.0)
    step = 1 if surplus(1.0) > 0 else -1
    while 0 < place + step < len(levels) - 1 and step * surplus(levels[place + step]) > 0:
        place += step
    low, high = sorted(levels[[place, place + step]].tolist())
    matched = surplus(low) >= 0 >= surplus(high)
    if matched:
        noise = brentq(surplus, low, high, xtol=0.02, rtol=0.02)
    else:
        noise = low if surplus(low) < 0 else high
    accuracies = {"person_accuracy": wanted, "twin_accuracy": wanted + surplus(noise)}
    return fit | {"input_noise": noise} | accuracies | {"matched": matched}
