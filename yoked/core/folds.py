"""The folds of cross-validation, which are the same for every model."""

import numpy as np
from numpy.typing import NDArray

from yoked.core.trials import Trials
from yoked.support.seeds import derive_rng

NO_FOLD = -1


def session_folds(session: Trials, n_folds: int, seed: int) -> NDArray[np.intp]:
    """Deal a session's scored trials into folds at random; any other trial gets `NO_FOLD`.

    The deal follows from the seed, the participant and the session's number. With no folds,
    no trial has one.
    """
    folds = np.full(len(session), NO_FOLD, np.intp)
    if n_folds:
        rng = derive_rng(seed, session.key.participant, session.key.session, "folds")
        folds[session.scored] = rng.permutation(int(session.scored.sum())) % n_folds
    return folds
