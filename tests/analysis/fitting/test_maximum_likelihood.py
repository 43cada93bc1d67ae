from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import brentq, minimize_scalar
from scipy.stats import binom, chi2

from yoked import Observer, YokedError, YokedWarning, fit, parameter, replay, simulate
from yoked.analysis.simulation.population import draw_observers
from yoked.experiments import Orientation, Tones
from yoked.models import (
    FixedCriterion,
    LearnedPrior,
    Probabilistic,
    Psychometric,
    RandomChoice,
    Signal,
)

TASK, TONES = Orientation(n_trials=400), Tones(sessions=("unbiased",))
QUICK = {"interval": None, "n_folds": 0, "warn": False}


@pytest.fixture(scope="module")
def trials():
    return simulate(TASK, LearnedPrior(sigma=8), n_participants=3, seed=1)


@pytest.fixture(scope="module")
def tone_trials():
    return simulate(TONES, Probabilistic(p_low=0.6), seed=1)


def test_a_coin_has_its_closed_forms(tone_trials):
    row = fit(TONES, RandomChoice(), tone_trials, interval=0.9, n_folds=600).table.iloc[0]
    n_low = (tone_trials.query("phase == 'main'")["choice"] == "low").sum()
    counts = np.array([n_low, 600 - n_low])
    best = counts @ np.log(counts / 600)
    assert (row["p_low"], row["log_likelihood"]) == pytest.approx((n_low / 600, best), abs=1e-4)
    assert (row["bic"], row["aic"]) == pytest.approx((np.log(600) - 2 * best, 2 - 2 * best))
    assert row["held_out_log_likelihood"] == pytest.approx(
        counts @ np.log((counts - 1) / 599), abs=0.02
    )

    def excess(p):
        return 2 * (binom.logpmf(n_low, 600, n_low / 600) - binom.logpmf(n_low, 600, p)) - chi2.ppf(
            0.9, 1
        )

    limits = [brentq(excess, *ends) for ends in ((0.01, row["p_low"]), (row["p_low"], 0.99))]
    assert [row["p_low_lower"], row["p_low_upper"]] == pytest.approx(limits, abs=2e-4)


def test_a_probit_matches_statsmodels(trials):
    one = trials.query("participant == 'sim001' and phase == 'main'")
    row = fit(TASK, Psychometric().fixing(p_lapse=0), one).table.iloc[0]
    probit = sm.Probit(one["choice"] == "B", sm.add_constant(one["evidence"])).fit(disp=False)
    intercept, slope = probit.params
    assert row["log_likelihood"] == pytest.approx(probit.llf, abs=1e-4)
    assert (row["threshold"], row["spread"]) == pytest.approx(
        (-intercept / slope, 1 / slope), abs=0.01
    )


def test_intervals_refit_the_other_parameters(trials):
    one = trials.query("participant == 'sim001'")
    row = fit(TASK, LearnedPrior(), one).table.iloc[0]
    for alpha in row[["alpha_lower", "alpha_upper"]]:
        held = fit(TASK, LearnedPrior().fixing(alpha=alpha), one, **QUICK).table.iloc[0]
        assert 2 * (row["log_likelihood"] - held["log_likelihood"]) == pytest.approx(3.84, abs=0.05)


def test_listeners_are_recovered_and_intervals_cover():
    listeners = draw_observers(Probabilistic(), 20, seed=1)
    rivals = [Probabilistic(), Signal(), RandomChoice()]
    fits = fit(
        TONES, rivals, simulate(TONES, listeners, seed=1), interval=0.9, n_folds=0, warn=False
    )
    table, covered = fits.table.query("model == 'probabilistic'"), []
    for name, least in (("sigma_sensory", 0.9), ("p_distractor", 0.3), ("p_low", 0.7)):
        truth = np.array([getattr(listener, name) for listener in listeners])
        assert np.corrcoef(truth, table[name])[0, 1] > least
        covered += [(table[f"{name}_lower"] <= truth) & (truth <= table[f"{name}_upper"])]
    assert 0.78 < np.mean(covered) < 1
    assert fits.ranking()["n_best"][0] >= 18
    assert fits.ranking()["model"].tolist() == ["probabilistic", "signal", "random-choice"]


def test_bic_counts_identifiable_parameters(tone_trials):
    beliefs = ("mu_low", "mu_high", "sigma")
    nothing = Signal().fixing(sigma_sensory=0.3, p_low=0.5).named("nothing")
    rivals = [
        Probabilistic().freeing(*beliefs),
        Signal().freeing(*beliefs),
        RandomChoice(),
        nothing,
    ]
    fits = fit(TONES, rivals, tone_trials, **QUICK)
    assert fits.table["n_parameters"].tolist() == [6, 2, 1, 0]
    assert "not separable" in fits.table["warnings"][1]
    assert fit(TONES, nothing, tone_trials).table["aic"][0] == fits.table["aic"][3]


def test_a_shared_parameter_is_fitted_and_charged_once():
    task = Tones(n_unbiased_trials=200, n_biased_trials=300)
    trials = simulate(task, Signal(), seed=1)
    table = fit(task, Signal().sharing("sigma_sensory"), trials).table

    def cost(noise):
        held = fit(task, Signal().fixing(sigma_sensory=noise), trials, **QUICK)
        return -held.table["log_likelihood"].sum()

    best = minimize_scalar(cost, bounds=(0.1, 0.4), options={"xatol": 1e-4})
    assert table["sigma_sensory"].tolist() == pytest.approx([best.x] * 3, abs=1e-3)
    assert table["p_low"].nunique() == 3
    assert table["n_parameters"].sum() == pytest.approx(4)
    assert table["bic"].sum() == pytest.approx(2 * best.fun + np.log([200, 300, 300, 800]).sum())


def test_unscored_trials_teach_but_do_not_count(trials):
    one = trials.query("participant == 'sim001'").assign(excluded=lambda t: t["trial"] % 3 == 0)
    one.loc[one["trial"] % 7 == 0, "choice"] = None
    fits = fit(TASK, LearnedPrior(), one)
    counts = (one["phase"] == "main") & ~one["excluded"] & one["choice"].notna()
    by_trial = fits.observer("sim001", 1, "learned-prior").log_likelihood(TASK.prepare(one))
    assert fits.table["n_trials"][0] == counts.sum()
    assert fits.table["log_likelihood"][0] == pytest.approx(by_trial[counts].sum())
    one.loc[one["excluded"], "choice"] = "A"
    pd.testing.assert_frame_equal(fit(TASK, LearnedPrior(), one).table, fits.table)


def test_a_fit_depends_on_nobody_else_nor_on_order_or_workers(trials):
    together = fit(TASK, LearnedPrior(), trials.sample(frac=1, random_state=1), jobs=2).table
    alone = fit(TASK, LearnedPrior(), trials.query("participant == 'sim003'")).table
    pd.testing.assert_frame_equal(together[2:].reset_index(drop=True), alone, check_exact=True)


def test_a_session_with_nothing_to_score_is_reported(trials):
    is_second = trials["participant"] == "sim002"
    assert not fit(TASK, FixedCriterion(), trials.assign(excluded=is_second)).warnings
    trials = trials.assign(choice=trials["choice"].mask(is_second))
    with pytest.warns(YokedWarning, match="Not fitted to choice: sim002 session 1"):
        fits = fit(TASK, FixedCriterion(), trials)
    assert set(replay(TASK, fits, trials)["participant"]) == {"sim001", "sim003"}
    with pytest.raises(YokedError, match="0 fits of 'fixed-criterion'"):
        fits.observer("sim002", 1, "fixed-criterion")
    with pytest.raises(YokedError, match="nothing to fit"):
        fit(TASK, FixedCriterion(), trials.assign(excluded="all"))


@dataclass(frozen=True)
class Awkward(Observer):
    """Has a rugged likelihood, a parameter that does nothing, and a blind spot."""

    x: float = parameter(0.5, bounds=(0, 1))
    idle: float = parameter(0.5, bounds=(0, 1))

    def predict(self, trials):
        skill = self.x * (1 - self.x) * np.sin(300 * self.x) ** 2
        p = 0.5 + 0.5 * skill * np.sign(trials["evidence"])
        p[::10] = 0
        return np.column_stack([1 - p, p])


def test_warnings_name_the_problem_and_a_remedy(trials):
    text = " ".join(fit(TASK, Awkward(), trials, warn=False).warnings)
    assert "do not constrain idle in 3 of 3 fits (sim001 session 1, sim002" in text
    assert "no two starts agreed" in text
    assert "add lapses" in text


@dataclass(frozen=True)
class Broken(Observer):
    x: float = parameter(0.5, bounds=(0, 1))

    def predict(self, trials):
        return np.full((len(trials), 2), np.nan)


@pytest.mark.parametrize(
    ("observers", "options", "message"),
    [
        (FixedCriterion, {}, "Give an observer such as"),
        ([], {}, "Give an observer such as"),
        ([FixedCriterion(), FixedCriterion()], {}, "given twice"),
        (Signal(), {}, "chooses between low, high"),
        (Broken(), {}, "not a number for participant sim001"),
        (FixedCriterion(), {"interval": 95}, "such as 0.95"),
        (FixedCriterion(), {"n_folds": 1}, "at least 2"),
        (FixedCriterion(), {"n_starts": 0}, "at least 1"),
    ],
)
def test_bad_input_is_refused(trials, observers, options, message):
    with pytest.raises(YokedError, match=message):
        fit(TASK, observers, trials, **options)
