import numpy as np
import pytest

from yoked import Trials, simulate
from yoked.analysis.fitting.hierarchical.predictive import predictive_checks
from yoked.analysis.fitting.hierarchical.results import HierarchicalFit
from yoked.analysis.fitting.hierarchical.section import checks_finding
from yoked.core.trials import NO_CHOICE
from yoked.experiments import Orientation
from yoked.models import FixedCriterion, LearnedPrior

TASK = Orientation(n_trials=2000)


@pytest.fixture(scope="module")
def session():
    every = Trials.from_table(TASK.prepare(simulate(TASK, LearnedPrior(sigma=6), seed=1)))
    return every.take(every.scored)


def test_a_replicate_that_answered_nothing_in_a_cell_is_left_out(session):
    replicates = np.ones((10, len(session)), int)
    replicates[:5] = NO_CHOICE
    overall = predictive_checks(TASK, session, {"choice": replicates}).iloc[-1]
    assert overall[["predicted", "lower", "upper"]].tolist() == [1, 1, 1]
    silent = predictive_checks(TASK, session, {"choice": replicates[:5]})
    assert silent["predicted"].isna().all()
    assert not silent["inside"].any()


def test_the_true_observer_passes_the_checks_that_a_wrong_one_fails(session):
    rng, shares = np.random.default_rng(1), []
    for observer in (LearnedPrior(sigma=6), FixedCriterion(sigma=30)):
        replicates = (rng.random((200, len(session))) < observer.predict(session)[:, 1]).astype(int)
        checks = predictive_checks(TASK, session, {"choice": replicates})
        finding = checks_finding("it", HierarchicalFit(None, None, None, checks, {}, []))
        assert f"{checks['inside'].sum()} of {len(checks)} summaries" in finding.text
        shares.append(checks["inside"].mean())
    assert shares[0] > 0.8 > 0.4 > shares[1]
    doubtful = HierarchicalFit(None, None, None, checks, {}, ["R-hat is too high."])
    assert "warnings" in checks_finding("it", doubtful).caution
