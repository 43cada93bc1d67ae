"""The 3-down-1-up staircase, which settles where 79% of answers are right."""

from collections.abc import Sequence
from statistics import fmean

N_DOWN = 3
N_REVERSALS_AVERAGED = 6


def staircase_level(
    correct: Sequence[bool], *, start: float, step: float, limits: tuple[float, float], final: bool
) -> float:
    """Return the next level or, if `final`, the mean of the last reversals.

    A run with fewer than two reversals ends at the level that it reached.

    >>> staircase_level([True] * 3, start=0.7, step=0.04, limits=(0, 1), final=False)
    0.66
    """
    level, streak, last_direction = start, 0, 0
    reversals = []
    for is_correct in correct:
        streak = streak + 1 if is_correct else 0
        if is_correct and streak % N_DOWN:
            continue
        direction = -1 if is_correct else 1
        if direction == -last_direction:
            reversals.append(level)
        last_direction = direction
        level = min(max(level + direction * step, limits[0]), limits[1])
    # Peaks and troughs in equal number, so that the mean leans to neither.
    n_averaged = min(len(reversals) // 2 * 2, N_REVERSALS_AVERAGED)
    return round(fmean(reversals[-n_averaged:]) if final and n_averaged else level, 6)
