import numpy as np

from yoked import Trials, simulate
from yoked.core.folds import NO_FOLD, session_folds
from yoked.experiments import Orientation
from yoked.models import FixedCriterion


def test_scored_trials_are_dealt_evenly_whatever_was_chosen():
    task = Orientation(n_trials=104)
    table = simulate(task, FixedCriterion(), seed=1).assign(excluded=lambda t: t["trial"] % 9 == 0)
    session = Trials.from_table(task.prepare(table))
    folds = session_folds(session, 5, seed=1)
    assert np.array_equal(folds != NO_FOLD, session.scored)
    assert np.ptp(np.bincount(folds[session.scored], minlength=5)) <= 1
    other_choices = session.with_columns(choice=session["choice"][::-1])
    assert np.array_equal(session_folds(other_choices, 5, seed=1), folds)
    assert not np.array_equal(session_folds(session, 5, seed=2), folds)
    assert (session_folds(session, 0, seed=1) == NO_FOLD).all()
