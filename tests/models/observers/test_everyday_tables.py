"""The diffusion model, psychometric functions and the regression, on tables with no task."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import yoked as yk
from yoked.core.table_reading import task_of
from yoked.experiments import Orientation
from yoked.models import Diffusion, LogisticRegression, Psychometric, Weibull

QUICK = {"interval": None, "n_folds": 0, "warn": False}


def fitted(observer, table):
    task, trials = task_of(table)
    return yk.fit(task, observer, trials, **QUICK)


def row_of(observer, table):
    return fitted(observer, table).table.iloc[0]


def walks(drift, **values):
    """Simulated trials with these signed drift rates."""
    observer = Diffusion(drift=1, alpha=0, w=0, **values)
    trials = yk.Trials({"evidence": np.asarray(drift, float)}, "ab")
    choice, times = observer.sample(trials, np.random.default_rng(1))
    return pd.DataFrame({"choice": choice, "response_time": times})


def test_with_only_responses_the_drift_is_signed_and_start_and_its_sd_can_be_freed():
    true = {"boundary": 2.0, "non_decision_s": 0.3, "start": 0.62, "drift_sd": 1.0}
    fits = fitted(Diffusion().freeing("start", "drift_sd"), walks(np.full(3000, -1.2), **true))
    row, observer = fits.table.iloc[0], fits.observers["diffusion"]
    assert row[["drift", *true]].tolist() == pytest.approx([-1.2, *true.values()], rel=0.2)
    assert (row["n_parameters"], row["warnings"]) == (5, "")
    assert (observer.evidence, observer.deadline) == ("none", np.inf)


def test_diffusion_keeps_its_promises_with_no_answer_and_no_deadline():
    task, table = task_of(walks(np.full(30, 0.8)))
    trials = task.as_trials(table)
    outcomes = yk.check_observer(Diffusion(), task, trials)
    assert not [each for each in outcomes if each.problem]


def test_slow_responses_change_only_the_scale_of_the_estimates():
    table, observer = walks(np.full(300, 0.8), p_lapse=0), Diffusion().fixing(p_lapse=0)
    quick = row_of(observer, table)
    slow = row_of(observer, table.assign(response_time=25 * table["response_time"]))
    names = ["drift", "boundary", "non_decision_s"]
    assert slow[names].tolist() == pytest.approx(quick[names] * [1 / 5, 5, 25], rel=0.005)
    assert slow["warnings"] == ""
    suited = fitted(Diffusion(), table).observers["diffusion"]
    again = fitted(suited, table.assign(response_time=table["response_time"] + 9))
    assert (suited.lapse_window, again.observers["diffusion"].lapse_window) == (5, 20)


def test_the_drift_follows_a_named_column_in_any_unit_or_else_the_right_answer():
    side = np.resize([-1.0, 1.0], 400)
    table = walks(1.5 * side)
    usual = row_of(Diffusion(), table.assign(answer=(side > 0).astype(int)))
    assert (usual["drift"], usual["n_parameters"]) == (pytest.approx(1.5, rel=0.15), 3)
    for unit in (800, -1e-4):
        row = row_of(Diffusion(evidence="lead"), table.assign(lead=unit * side))
        assert row["drift"] * unit == pytest.approx(usual["drift"], rel=0.005)


@pytest.mark.parametrize(
    ("observer", "message"),
    [
        (Diffusion(evidence="strength"), "'strength' has no sign"),
        (Diffusion(evidence="colour"), "'colour' holds text"),
        (Diffusion(evidence="gaps"), "blank on 20 of"),
        (Diffusion(lapse_window_s=0.2), "Raise its option lapse_window_s"),
        (Psychometric(), 'psychometric.axis = "level"'),
        (Psychometric(axis="colour"), "'colour' holds text"),
        (Psychometric(axis="gaps"), "blank on 20 of"),
        (Weibull(axis="signed"), "goes down to -1"),
        (LogisticRegression(history="colour"), "'colour' holds text"),
        (LogisticRegression(history="answer + signed"), "cannot estimate"),
    ],
)
def test_columns_that_cannot_serve_are_refused(observer, message):
    side = np.random.default_rng(0).choice([-1, 1], 40)
    table = walks(side).assign(
        answer=(side > 0).astype(int),
        signed=side,
        strength=2,
        colour=np.resize(["red", "blue"], 40),
        gaps=side * np.resize([1, np.nan], 40),
    )
    with pytest.raises(yk.YokedError, match=message):
        fitted(observer, table)


def shares(levels, p, n=200):
    """Exactly the share `p` of second choices at each level."""
    choice = np.arange(n) < np.round(n * np.asarray(p))[:, None]
    return pd.DataFrame({"level": np.repeat(levels, n), "choice": choice.ravel().astype(int)})


@pytest.mark.parametrize("falls", [False, True])
@pytest.mark.parametrize("chance", [None, 0.25])
@pytest.mark.parametrize(
    ("kind", "options", "truth"),
    [
        (Psychometric, {}, stats.norm(-3000, 400)),
        (Psychometric, {"distribution": "logistic"}, stats.logistic(0.002, 1e-4)),
        (Weibull, {}, stats.weibull_min(2.5, scale=4000)),
    ],
)
def test_curves_give_the_median_and_the_quartiles(kind, options, truth, chance, falls):
    levels = truth.ppf(np.linspace(0.02, 0.98, 9))
    p = truth.sf(levels) if falls else truth.cdf(levels)
    table = shares(levels, (chance or 0) + (1 - (chance or 0)) * p)
    row = row_of(kind(axis="level", chance=chance, **options).fixing(p_lapse=0), table)
    jnd = (truth.ppf(0.75) - truth.ppf(0.25)) / 2
    assert (row["jnd"], row["warnings"]) == (pytest.approx(jnd, rel=0.02), "")
    if chance is None:
        assert row["pse"] == pytest.approx(truth.median(), abs=0.02 * jnd)
    else:
        midpoint = 4000 if kind is Weibull else truth.median()
        assert row["threshold"] == pytest.approx(midpoint, abs=0.02 * jnd)
        assert "pse" not in row


def test_right_answers_fitted_with_no_floor_get_a_warning_that_names_it():
    levels = np.arange(1.0, 10)
    table = shares(levels, 0.5 + stats.norm.cdf(levels, 5, 1.5) / 2)
    (warning,) = fitted(Psychometric(axis="level"), table).warnings
    assert "psychometric.chance" in warning
    named = table.assign(choice=np.where(table["choice"], "correct", "a miss"))
    with pytest.raises(yk.YokedError, match="share that guessing gets right"):
        fitted(Psychometric(axis="level"), named)
    row = row_of(Psychometric(axis="level", chance=0.5), named)
    assert row["threshold"] == pytest.approx(5, abs=0.05)


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (5000, 300)])
def test_the_regression_agrees_with_statsmodels(offset, unit):
    import statsmodels.api as sm

    rng = np.random.default_rng(2)
    x, reward, choice = rng.normal(size=600), rng.integers(2, size=600), np.ones(600)
    for t in range(1, 600):
        log_odds = 0.3 + 1.2 * x[t] + choice[t - 1] * (reward[t - 1] - 0.4)
        choice[t] = 1 if rng.logistic() < log_odds else -1
    choice[::50] = np.nan
    table = pd.DataFrame({"choice": choice, "level": offset + unit * x, "reward": reward})
    observer = LogisticRegression(evidence="level", history="choice + reward + level", n_lags=2)
    row = row_of(observer, table)

    past = table.assign(reward=table["reward"] * table["choice"])
    lagged = {f"{name}_{lag}": past[name].shift(lag) for name in past for lag in (1, 2)}
    design = pd.DataFrame({"bias": 1.0, "slope": table["level"], **lagged}).fillna(0)
    answered = table["choice"].notna()
    theirs = sm.Logit(table["choice"][answered] > 0, design[answered]).fit(disp=False)
    assert row["log_likelihood"] == pytest.approx(theirs.llf, abs=0.001)
    assert (abs(row[design.columns] - theirs.params) < 0.05 * theirs.bse).all()


def test_the_regression_reads_its_own_simulated_choices_and_keeps_its_promises():
    task = Orientation(n_practice=0)
    true = LogisticRegression(slope=0.1).for_task(task).with_values({"choice_1": 0.8})
    row = yk.fit(task, LogisticRegression(), yk.simulate(task, true, seed=1), **QUICK).table.iloc[0]
    assert row[["choice_1", "answer_1"]].tolist() == pytest.approx([0.8, 0], abs=0.25)
    assert not [each for each in yk.check_observer(true, task) if each.problem]


def test_a_formula_gets_the_stimulus_sign_exactly_once():
    rng = np.random.default_rng(3)
    motion = rng.choice([-0.4, -0.1, 0.1, 0.4], 500)
    table = walks(5 * motion).assign(motion=motion, size=abs(motion), answer=(motion > 0) * 1)
    unsigned = row_of(Diffusion().varying(drift="0 + size"), table)["drift[size]"]
    assert unsigned == pytest.approx(5, rel=0.15)
    for name in ("motion", "evidence"):
        renamed = table.rename(columns={"motion": name})
        row = row_of(Diffusion().varying(drift=f"0 + {name}"), renamed)
        assert row[f"drift[{name}]"] == pytest.approx(unsigned, rel=0.005)
    cued = table.assign(cue=np.where((rng.random(500) < 0.75) == (motion > 0), "up", "down"))
    with pytest.raises(yk.YokedError, match="goes partly with the sign of 'answer'"):
        fitted(Diffusion().varying(drift="cue"), cued)


def shared(name):
    path = Path(__file__).resolve().parents[4] / "shared/data/behaviour" / f"{name}.csv"
    if not path.is_file():
        pytest.skip(f"There is no {path}.")
    return pd.read_csv(path)


def test_the_boundary_follows_theta_as_in_the_reference():
    rows = "participant < 3 and dbs == 0"
    observer = Diffusion().fixing(p_lapse=0.05).varying(drift="0 + stim", boundary="theta:conf")
    ours = fitted(observer, shared("cavanagh2011_theta").query(rows)).table
    theirs = shared("cavanagh2011_reference_theta").query(rows)
    assert ours["log_likelihood"].tolist() == pytest.approx(theirs["loglik"].tolist(), abs=0.01)
    slopes = ours["boundary[theta:conf=HC]"].tolist()
    assert slopes == pytest.approx(theirs["b_HC"].tolist(), abs=0.005)


def test_vibration_raises_the_tactile_jnd():
    formulas = dict.fromkeys(["threshold", "spread"], "C(vibration_hz)")
    observer = Psychometric().fixing(p_lapse=0).varying(**formulas)
    jnds = fitted(observer, shared("dallmann2015_counts")).table.filter(like="jnd[")
    assert jnds.mean().tolist() == pytest.approx([2.926, 3.619], abs=0.001)
    assert stats.ttest_rel(*jnds.to_numpy().T).statistic == pytest.approx(-3.60, abs=0.01)
