"""The prior that a network tracks from the answers of earlier trials."""

import numpy as np
from numpy.typing import NDArray

from yoked.core.encoding import FloatArray
from yoked.core.trials import NO_CHOICE, Trials

EVEN_SHARE = 0.3
"""Every prior in training holds this much of the even one: with two choices, 0.15 to 0.85."""


def tracked_priors(answers: NDArray[np.intp], n_choices: int, rate: float) -> NDArray[np.float64]:
    """Return the belief before each trial: even at first, then moved towards each known answer.

    >>> tracked_priors(np.array([0, NO_CHOICE, 1]), 2, 0.5).tolist()
    [[0.5, 0.5], [0.75, 0.25], [0.75, 0.25]]
    """
    from scipy.signal import lfilter

    is_known, even = answers != NO_CHOICE, 1 / n_choices
    outcomes = (np.arange(n_choices)[:, None] == answers[is_known]) - even
    beliefs = np.full((n_choices, outcomes.shape[1] + 1), even)
    beliefs[:, 1:] += lfilter([rate], [1, rate - 1], outcomes)
    return beliefs.take(is_known.cumsum() - is_known, axis=1).T


def as_log_priors(priors: NDArray[np.float64]) -> FloatArray:
    """Return priors as a network gets them: logs about their mean, within the trained range."""
    logs = np.log(np.maximum(priors, EVEN_SHARE / priors.shape[1]), dtype=np.float32)
    return logs - logs.mean(axis=1, keepdims=True)


def session_log_priors(session: Trials, rate: float) -> FloatArray:
    """Return the prior input on each trial of a session. With no answers, it stays even."""
    answers = session.answer_index if "answer" in session else np.full(len(session), NO_CHOICE)
    return as_log_priors(tracked_priors(answers, len(session.choices), rate))
