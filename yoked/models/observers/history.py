"""What an observer has gathered from the feedback of earlier trials."""

import numpy as np
from numpy.typing import NDArray

from yoked.core.trials import NO_CHOICE, Trials


def earlier_answers(trials: Trials, retained: float) -> NDArray[np.float64]:
    """Sum the answers before each trial, as -1 for the first choice and +1 for the second.

    The latest counts in full, and each earlier one `retained` times as much as the one after it. A
    trial whose answer is unknown teaches nothing, and makes nothing fade.

    >>> trials = Trials({"answer": np.array(["B", "", "A", "B"])}, ("A", "B"))
    >>> earlier_answers(trials, 0.5)
    array([ 0. ,  1. ,  1. , -0.5])
    """
    from scipy.signal import lfilter  # slow to import, and opening a study imports this module

    known = trials.answer_index != NO_CHOICE
    sums = lfilter([1.0], [1.0, -retained], np.append(0.0, 2.0 * trials.answer_index[known] - 1))
    return sums[known.cumsum() - known]


def expectations(trials: Trials, p_second: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
    """Return the latent `prior` of the second choice, and each answer's `surprise` in bits."""
    if "answer" not in trials:
        return {"prior": p_second}
    answer = trials.answer_index
    p_answer = np.where(answer == NO_CHOICE, np.nan, np.where(answer, p_second, 1 - p_second))
    return {"prior": p_second, "surprise": -np.log2(p_answer)}
