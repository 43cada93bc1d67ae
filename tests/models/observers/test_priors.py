import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from scipy.stats import norm

from yoked import Observer, Trials, fit, simulate
from yoked.experiments import Flicker, Orientation
from yoked.models import ConservativePrior, FixedCriterion, LearnedPrior

OBSERVERS = [FixedCriterion(), LearnedPrior(), ConservativePrior()]


def session_of(task):
    table = simulate(task, ConservativePrior(), seed=1, n_trials=150)
    table.loc[::11, "choice"] = table.loc[5::13, "answer"] = None
    return Trials.from_table(table, task.choices)


def test_predictions_follow_the_equation():
    session, average, expected = session_of(Orientation()), 0.5, []
    for trial in session.rows():
        criterion = (100 + 8**2) * logit(0.7 * average + 0.15) / 16
        expected.append(0.00005 + 0.9999 * norm.cdf((criterion - trial["stimulus_deg"]) / 8))
        if trial["answer"]:
            average += 0.2 * ((trial["answer"] == "A") - average)
    assert ConservativePrior(8, 0.2, 0.7).predict(session)[:, 0] == pytest.approx(expected)


@pytest.mark.parametrize("task", [Orientation(), Flicker(n_staircase=0)])
@pytest.mark.parametrize("observer", OBSERVERS)
def test_the_kernel_equals_the_definition(task, observer):
    session = session_of(task)
    arguments = (session, list(observer.parameters()), np.linspace(0, 1, len(session)))
    total, slopes = observer.gradient(*arguments)
    expected_total, expected = Observer.gradient(observer, *arguments)
    assert total == pytest.approx(expected_total)
    assert slopes == pytest.approx(expected, rel=1e-3, abs=1e-4)


def test_plausible_noise_suits_the_task():
    ranges = [
        LearnedPrior().for_task(task).parameters()["sigma"].plausible
        for task in (Flicker(), Orientation())
    ]
    assert np.ravel(ranges) == pytest.approx([2, 5.5, 6.5, 17], rel=0.1)


def test_real_people_reach_the_reference_fits(real_data):
    table = pd.read_csv(real_data / "behaviour" / "norton2019_changing_priors.csv")
    table = table.query("task == 'covert'").rename(
        columns={"response": "choice", "category": "answer"}
    )
    reference = pd.read_csv(real_data / "behaviour" / "norton2019_reference_fits.csv")
    fits = fit(Orientation(), OBSERVERS, table, warn=False)
    expected = reference[["fixed_loglik", "exp_loglik", "expbias_loglik"]].to_numpy().ravel()
    assert fits.table["log_likelihood"].to_numpy() == pytest.approx(expected, abs=0.01)
    assert fits.ranking()["bic"].tolist() == pytest.approx([6285.4, 6642.8, 7544.4], abs=0.1)
    assert fits.ranking()["model"][0] == "conservative-prior"
    (warning,) = fits.warnings
    assert "alpha ended on a bound in 1 of 11 fits (p06" in warning
