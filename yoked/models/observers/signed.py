"""Which column of a table says how far each trial's stimulus favours the second choice."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoked.core.observer import Observer
from yoked.core.trials import NO_CHOICE, Trials
from yoked.support.errors import YokedError

Floats = NDArray[np.float64]
EVIDENCE, ANSWER, NONE = "evidence", "answer", "none"
_UNRELATED, _TELLING = 0.25, 0.7
"""Correlations with the right side. The ranks of a signed stimulus reach about 0.87."""


def usual_column(trials: Trials) -> str:
    """Name `evidence` if the trials have it, or else the right answer if that is known."""
    if EVIDENCE in trials:
        return EVIDENCE
    return ANSWER if ANSWER in trials and (trials.answer_index != NO_CHOICE).any() else NONE


def signed_values(trials: Trials, column: str) -> Floats:
    """Return a column's numbers. An answer or a choice is -1 or 1, and 0 where it is unknown."""
    if column == NONE:
        return np.ones(len(trials))
    if column in (ANSWER, "choice"):
        index = trials.answer_index if column == ANSWER else trials.choice_index
        return np.array([-1.0, 1.0, 0.0])[index]
    return np.asarray(trials[column], float)


def is_numeric(trials: Trials, column: str) -> bool:
    """Say whether `signed_values` can read this column."""
    if column not in trials:
        return column == NONE
    return column in (ANSWER, "choice") or trials[column].dtype.kind in "fiub"


def size_of(trials: Trials, column: str, *, centred: bool = False) -> float:
    """Return the root mean square of a column, or its SD if `centred`; 1 if it has none."""
    if column in (ANSWER, "choice") or not is_numeric(trials, column):
        return 1.0
    values = signed_values(trials, column)
    values = values[np.isfinite(values)]
    if centred and len(values) and np.ptp(values):
        return float(values.std())
    return math.sqrt(np.mean(values**2)) if values.any() else 1.0


def gives_the_sign(
    observer: Observer, predictors: Sequence[str], column: str, trials: Trials
) -> bool:
    """Say whether a formula's predictors carry the column's sign, which must then not count twice.

    Predictors that carry it in part could be meant either way, and are refused.
    """
    if column in predictors:
        return True
    if column == NONE or not is_numeric(trials, column):
        return False
    signs = np.sign(signed_values(trials, column))
    known = np.abs(signs) == 1
    related = {p: _relation(trials[p][known], signs[known]) for p in predictors if p in trials}
    closest = max(related, key=related.__getitem__, default=None)
    if closest is None or related[closest] < max(_UNRELATED, 4 / math.sqrt(known.sum() + 32)):
        return False
    if related[closest] < _TELLING:
        raise YokedError(
            f"'{closest}' goes partly with the sign of '{column}', so '{observer.name}' cannot "
            f'tell whether its formula has the sign in it. Set its option evidence = "{column}" '
            f'to keep that column, or evidence = "{NONE}" if the formula stands for it.'
        )
    return True


def require_values(observer: Observer, column: str, trials: Trials) -> None:
    """Refuse evidence that is not a number on every answered trial."""
    if not is_numeric(trials, column):
        raise YokedError(
            f"The evidence of '{observer.name}' must be numbers, but '{column}' holds text. To "
            f'give each of its levels a value, use a formula such as "0 + {column}".'
        )
    values = signed_values(trials, column)
    is_gap = values == 0 if column == ANSWER else ~np.isfinite(values)
    if "choice" in trials and (n_gaps := (is_gap & trials.scored).sum()):
        raise YokedError(
            f"'{observer.name}' takes its evidence from '{column}', which is blank on {n_gaps} of "
            "the answered trials. Exclude those, or set its option evidence to a signed column or "
            f'to "{NONE}".'
        )
    is_unsigned = column != NONE and has_both_answers(trials) and not (values < 0).any()
    if is_unsigned and not points_to_answer(trials, column):
        raise YokedError(
            f"The evidence of '{observer.name}' must say which choice is right, but '{column}' "
            f'has no sign. Set its option evidence = "{ANSWER}", and put the strength in a '
            f'formula, such as "0 + {column}".'
        )


def has_both_answers(trials: Trials) -> bool:
    """Say whether each of two choices is the right answer on some trial."""
    return ANSWER in trials and bool(np.isin([0, 1], trials.answer_index).all())


def points_to_answer(trials: Trials, column: str) -> bool:
    """Say whether a column's values go with which answer is right."""
    return (
        column in trials and _relation(trials[column], signed_values(trials, ANSWER)) > _UNRELATED
    )


def _relation(predictor: NDArray[Any], signs: Floats) -> float:
    """Return the size of the correlation of signs with a predictor's levels, or with its ranks."""
    _, level = np.unique(predictor, return_inverse=True)
    if not level.any() or not np.ptp(signs):
        return 0.0
    scores = level.astype(float)
    if predictor.dtype.kind == "U":
        scores = (np.bincount(level, signs) / np.bincount(level))[level]
    return abs(float(np.corrcoef(scores, signs)[0, 1])) if np.ptp(scores) else 0.0
