"""Formulas: how they are read, what observers make of them, and what a fit gives."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from scipy.special import expit
from statsmodels.genmod.families import Binomial

import yoked as yk
from yoked.core.formulas.varying import set_up
from yoked.core.predictions import numeric_gradient
from yoked.core.table_reading import task_of
from yoked.experiments import Bandit, Orientation
from yoked.models import Diffusion, Psychometric, QLearning
from yoked.support.errors import YokedError

QUICK = {"interval": None, "n_folds": 0, "n_starts": 1, "warn": False}


@dataclass(frozen=True)
class Logit(yk.Observer):
    requires = ("level",)
    bias: float = yk.parameter(0.0, bounds=(-9, 9), plausible=(-1, 1))
    gain: float = yk.parameter(1.0, bounds=(0, 9), plausible=(0.5, 2))

    def predict(self, trials):
        p = expit(self.bias + self.gain * trials["level"])
        return np.column_stack([1 - p, p])


@dataclass(frozen=True)
class Averaging(Logit):
    """Given an array, it is wrong without a word."""

    def predict(self, trials):
        p = expit(np.mean(self.bias) + self.gain * trials["level"])
        return np.column_stack([1 - p, p])


@dataclass(frozen=True)
class Learner(yk.Observer):
    requires = ("level",)
    rate: float = yk.parameter(0.0, bounds=(0, 1), plausible=(0.1, 0.6))
    gain: float = yk.parameter(1.0, bounds=(0, 9), plausible=(0.5, 2))

    def predict(self, trials):
        rates, mean, means = np.broadcast_to(self.rate, len(trials)), 0.0, []
        for level, rate in zip(trials["level"], rates, strict=True):
            means.append(mean)
            mean += rate * (level - mean)
        p = expit(self.gain * (trials["level"] - means))
        return np.column_stack([1 - p, p])


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(1), 480
    person = np.repeat(np.arange(6), n // 6)
    made = pd.DataFrame(
        {
            "participant": person,
            "group": np.where(person % 2, "old", "young"),
            "cue": rng.choice(["a", "b"], n),
            "level": rng.normal(size=n),
            "pupil size": rng.normal(5 + person / 3),
        }
    )
    p_yes = expit(made["level"] + 1.5 * (made["cue"] == "b") - 0.7)
    return made.assign(choice=np.where(rng.random(n) < p_yes, "yes", "no"))


def first_session(observer, table):
    task, trials = task_of(table)
    every = task.as_trials(task.prepare(trials))
    return set_up(observer, task, every), every.sessions()[0]


def test_coefficients_are_those_of_a_logistic_regression(table):
    observer = Logit().varying(bias="C(cue, reference='b') + scale(`pupil size`)")
    fits = yk.fit(observer, table, **QUICK | {"interval": 0.95})
    pupil = table["pupil size"]
    own = table.assign(y=1 * (table["choice"] == "yes"), z=(pupil - pupil.mean()) / pupil.std())
    own = own[own["participant"] == 5].assign(is_a=lambda rows: 1 * (rows["cue"] == "a"))
    peer = smf.glm("y ~ is_a + z + level", own, family=Binomial()).fit()
    rows = fits.coefficients().query("participant == '5'")
    assert rows["term"].tolist() == ["intercept", "cue=a vs b", "scale(pupil size)"]
    np.testing.assert_allclose(rows["estimate"], peer.params[:3], atol=0.002)
    np.testing.assert_allclose(rows["upper"] - rows["lower"], 3.92 * peer.bse[:3], rtol=0.06)


def test_tests_across_people_are_paired_and_two_sample_t_tests(table):
    fits = yk.fit(Logit().varying(bias="0 + cue + cue:group"), table, **QUICK)
    a, b = (fits.table[f"bias[cue={level}]"] for level in "ab")
    t = fits.coefficient_tests().set_index("term")["t"]
    assert t["(cue=a) - (cue=b)"] == pytest.approx(stats.ttest_rel(a, b).statistic)
    welch = stats.ttest_ind(a[::2], a[1::2], equal_var=False)
    assert t["cue=a:group=young vs old"] == pytest.approx(welch.statistic)


@pytest.mark.parametrize(
    "formula",
    [
        "open('{}', 'w')",
        "I(open('{}', 'w'))",
        "{{open('{}', 'w')}}",
        "log(open('{}', 'w'))",
        "C(cue, reference=open('{}', 'w'))",
        "`open('{}', 'w')`",
    ],
)
def test_a_formula_is_never_run(table, tmp_path, formula):
    with pytest.raises(YokedError, match=r"cannot be used|needs a column"):
        yk.fit(Logit().varying(bias=formula.format(tmp_path / "ran")), table, **QUICK)
    assert not (tmp_path / "ran").exists()


def test_names_and_levels_that_look_like_code_are_text(table):
    odd = table.assign(**{"1/0": table["cue"].map({"a": "exit()", "b": "{1/0}"})})
    observer, _ = first_session(Logit().varying(bias="0 + C(`1/0`)"), odd)
    assert list(observer.parameters()) == ["bias[1/0=exit()]", "bias[1/0={1/0}]", "gain"]


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("cues", "Did you mean 'cue'"),
        ("C(cue, reference='c')", "level of 'cue'"),
        ("cue + copy", "cannot be told apart"),
        ("rare", "to 0. For 0, there is nothing to estimate rare=y vs x"),
        ("lone", "Only one has lone = y"),
        ("log(level)", "is not a number where level is -"),
        ("center(cue)", "holds text"),
        ("choice", "follows from the very response"),
        ("level**2", "no powers"),
        ("bias ~ cue", "right of ~"),
    ],
)
def test_refusals_name_the_cause(table, formula, cause):
    is_first = table["participant"] == 0
    more = table.assign(
        copy=table["cue"],
        rare=np.where(is_first | (table["level"] > 0), "x", "y"),
        lone=np.where(is_first, "y", "x"),
    )
    with pytest.raises(YokedError, match=cause):
        yk.fit(Logit().varying(bias=formula), more, **QUICK)


def test_an_observer_that_mishandles_arrays_is_given_numbers(table):
    values = {"bias[cue=a]": -1, "bias[cue=b]": 2}
    observer, session = first_session(
        Averaging().varying(bias="0 + cue").with_values(values), table
    )
    expected = expit(np.where(session["cue"] == "a", -1, 2) + session["level"])
    np.testing.assert_allclose(observer.predict(session)[:, 1], expected)


def test_what_may_drive_learning_varies_only_if_declared(table):
    with pytest.raises(YokedError, match="may drive its learning"):
        yk.fit(Learner().varying(rate="cue"), table, **QUICK)
    assert first_session(Learner().varying(gain="cue"), table)[0].evaluation.as_arrays == ("gain",)

    @dataclass(frozen=True)
    class Declared(Learner):
        per_trial = ("rate",)

    values = {"rate[cue=a]": 0, "rate[cue=b]": 1}
    observer, session = first_session(Declared().varying(rate="0 + cue").with_values(values), table)
    last_b = pd.Series(session["level"]).where(session["cue"] == "b").ffill().shift().fillna(0)
    np.testing.assert_allclose(observer.predict(session)[:, 1], expit(session["level"] - last_b))


def test_rivals_score_the_same_trials_and_learn_from_all(table):
    gaps = table.assign(pupil=table["pupil size"].mask(table.index % 10 == 0))
    plain = Learner().fixing(rate=0.3)
    fits = yk.fit([plain, plain.varying(gain="center(pupil)").named("pupil")], gaps, **QUICK)
    assert set(fits.table["n_trials"]) == {72}
    assert "48 answered trials" in fits.warnings[0]
    _, session = first_session(plain.varying(gain="1"), gaps)
    by_trial = fits.observer("0", 1, "learner").log_likelihood(session)
    assert fits.table["log_likelihood"][0] == pytest.approx(by_trial[np.arange(80) % 10 > 0].sum())


def test_a_coefficient_goes_no_further_than_takes_its_parameter_to_a_bound(table):
    is_yes = (table["level"] > 0) == (table["cue"] == "a")
    is_yes ^= table.index % 4 == 0
    turned = table.assign(choice=np.where(is_yes, "yes", "no")).query("participant < 2")
    fits = yk.fit(Logit().varying(gain="cue"), turned, **QUICK)
    in_b = fits.table["gain[intercept]"] + fits.table["gain[cue=b vs a]"]
    np.testing.assert_allclose(in_b, 0, atol=0.01)
    assert fits.table["warnings"].str.contains("on a bound: gain").all()


def test_the_exact_gradient_holds_at_bounds_too(table):
    timed = table.assign(response_time=0.5 + table["level"].abs()).drop(columns="level")
    varying = Diffusion().varying(drift="0 + cue", boundary="center(`pupil size`)")
    steep = varying.with_values({"boundary[center(pupil size)]": 0.6})
    observer, session = first_session(steep, timed)
    assert observer.evaluation.is_exact
    assert observer.values(session)["boundary"].min() == 0.2
    names = [name for name, each in observer.parameters().items() if each.free]
    arguments = (session, names, np.ones(len(session)))
    exact, numeric = observer.gradient(*arguments), numeric_gradient(observer, *arguments)
    np.testing.assert_allclose(np.hstack(exact), np.hstack(numeric), rtol=0.005, atol=0.005)


def test_given_coefficients_are_simulated_and_found_again():
    task, name = Orientation(n_trials=400), "threshold[center(p_a)]"
    observer = Psychometric().fixing(p_lapse=0).varying(threshold="center(p_a)")
    trials = yk.simulate(task, observer.with_values({name: 30}), n_participants=4, seed=1)
    test = yk.fit(task, observer, trials, **QUICK).coefficient_tests().iloc[1]
    assert 10 < test["low"] < 30 < test["high"]
    with pytest.raises(YokedError, match="Did you mean"):
        yk.simulate(task, observer.with_values({"threshold[center(p_b)]": 30}))


def test_a_learner_is_simulated_on_its_own_outcomes():
    task, rates = Bandit(), {"alpha[intercept]": 0.4, "alpha[scale(trial)]": 0}
    varying = QLearning().varying(alpha="scale(trial)").with_values(rates)
    trials = yk.simulate(task, varying, seed=1)
    expected = QLearning(alpha=0.4).log_likelihood(trials)
    np.testing.assert_allclose(set_up(varying, task).log_likelihood(trials), expected)


def test_one_lapse_does_not_sink_a_held_out_score():
    level = np.resize(np.linspace(-3, 3, 21), 210)
    is_yes = level + np.random.default_rng(1).normal(0, 0.3, 210) > 0
    is_yes[0] = True
    trials = pd.DataFrame({"participant": 1, "level": level, "choice": np.where(is_yes, "y", "n")})
    row = yk.fit(Psychometric(axis="level"), trials, interval=None, warn=False).table.iloc[0]
    assert row["held_out_log_likelihood"] > row["log_likelihood"] - 4


def test_the_figure_of_coefficients_sets_groups_apart(table):
    fits = yk.fit(Logit().varying(bias="group"), table, **QUICK)
    (axes,) = fits.plot_coefficients().axes
    assert [x.get_text() for x in axes.get_yticklabels()] == ["group=young", "group=old"]
    young, old = fits.coefficients()["estimate"][::2], fits.coefficients()["estimate"][1::2]
    diamonds = [line.get_xdata()[0] for line in axes.lines if line.get_marker() == "D"]
    assert diamonds == pytest.approx([young.mean(), old.mean()])
