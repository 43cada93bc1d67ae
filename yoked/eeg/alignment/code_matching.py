"""Matching trials with triggers where the table has no times, and only codes can tell."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from yoked.eeg.alignment.time_matching import SMALLEST_SHARE
from yoked.eeg.arrays import Indices
from yoked.support.errors import YokedError

_LARGEST_CHANCE = 1e-3
_REMEDY = "Import the trials with their onset times, as the column onset_s."


def match_codes(rows: Indices, triggers: Indices) -> tuple[Indices, Indices]:
    """Return the indices of paired trials and triggers, if only one reading of the codes fits.

    Either one sequence is an unbroken stretch of the other, at one offset only, or a few triggers
    were lost from a whole session. A trial is then paired only if every reading agrees on it.

    >>> trials = np.array([0, 1, 2, 3, 1, 0, 3, 2, 2, 1, 0, 0])
    >>> match_codes(trials, trials[2:10])[0].tolist()
    [2, 3, 4, 5, 6, 7, 8, 9]
    """
    n_shared, n_spare = min(len(rows), len(triggers)), abs(len(rows) - len(triggers))
    shorter, longer = (triggers, rows) if len(triggers) <= len(rows) else (rows, triggers)
    log_chance = np.log(
        np.bincount(longer, minlength=shorter.max() + 1)[shorter].clip(1) / len(longer)
    ).sum()
    if log_chance + np.log(n_spare + 1) > np.log(_LARGEST_CHANCE):
        raise YokedError(
            f"The {len(triggers)} trial triggers are too few or too alike to show which of the "
            f"{len(rows)} trials each belongs to. {_REMEDY}"
        )
    offsets = np.flatnonzero((sliding_window_view(longer, n_shared) == shorter).all(axis=1))
    is_nearly_complete = n_shared >= SMALLEST_SHARE * len(longer)
    if is_nearly_complete and (earliest := _earliest(shorter, longer)) is not None:
        latest = _earliest(shorter[::-1], longer[::-1])
        assert latest is not None
        agreed = np.flatnonzero(earliest == len(longer) - 1 - latest[::-1])
        if len(agreed) >= SMALLEST_SHARE * n_shared:
            return (earliest[agreed], agreed) if longer is rows else (agreed, earliest[agreed])
        if len(offsets) == 0:
            raise YokedError(
                f"There are {len(triggers)} trial triggers for {len(rows)} trials, and the codes "
                f"leave open where the difference lies. {_REMEDY}"
            )
    if len(offsets) == 1:
        indices = np.arange(n_shared)
        return (
            (indices + offsets[0], indices) if longer is rows else (indices, indices + offsets[0])
        )
    fit = f"fit in {len(offsets)} places" if len(offsets) else "do not fit at any offset"
    raise YokedError(
        f"The codes of the {len(triggers)} trial triggers and the {len(rows)} trials {fit}. Check "
        f"that the recording is this session's. {_REMEDY}"
    )


def _earliest(shorter: Indices, longer: Indices) -> Indices | None:
    """Return the first indices at which one sequence can be found in another, gaps allowed."""
    remaining = enumerate(longer.tolist())
    indices = [next((i for i, code in remaining if code == wanted), -1) for wanted in shorter]
    return None if indices[-1] < 0 else np.array(indices)
