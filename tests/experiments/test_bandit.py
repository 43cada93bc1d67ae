"""The bandit, its Q-learners and their twins."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.analysis.tiny_rnn.inputs import network_inputs
from yoked.core.outcomes import to_answer
from yoked.core.predictions import numeric_gradient
from yoked.experiments import Bandit, ColorWheel
from yoked.models import Guessing, Mixture, QLearning, TwoRateQLearning

TASK = Bandit()
LEARNER = QLearning(alpha=0.7, beta=8)
TWO_RATES = TwoRateQLearning(alpha_positive=0.7, alpha_negative=0.3, beta=6, q_start=0.4)
SCHEDULE = ["p_reward_a", "p_reward_b", "p_reward_c"]
REAL = Path(__file__).resolve().parents[3] / "shared/data/behaviour/zorowitz2023_bandit.csv"


@pytest.fixture(scope="module")
def people():
    return yk.simulate(TASK, LEARNER, n_participants=20, seed=1)


def as_imported(trials):
    return trials.drop(columns=[*SCHEDULE, "stimulus_seed"])


def is_best(trials):
    return trials["choice"] == trials["answer"]


def test_the_best_arm_changes_on_time_and_pays_as_designed(people):
    changes = people["answer"] != people.groupby("participant")["answer"].shift()
    assert (changes == (people["trial"] % 15 == 1)).all()
    assert (people["trial_since_change"] == (people["trial"] - 1) % 15 + 1).all()
    paid = people.groupby(is_best(people))["reward"].mean()
    assert paid.tolist() == pytest.approx([0.2, 0.8], abs=0.04)


def test_a_comparison_shows_every_step_of_the_learning_curve(people):
    table = yk.compare(TASK, people, yk.replay(TASK, LEARNER, people)).table
    curve = table.query("measure == 'accuracy' and condition == 'trial_since_change'")
    assert curve["level"].unique().tolist() == [str(n) for n in range(1, 16)]


def test_values_are_as_worked_out_by_hand():
    choices, rewards = np.array(["a", "", "a", "b", "b"]), np.array([1, np.nan, 0, np.nan, 1])
    trials = yk.Trials({"choice": choices, "reward": rewards}, ("a", "b"))
    values = TWO_RATES.values(trials)
    np.testing.assert_allclose(values.T, [[0.4, 0.82, 0.82, 0.574, 0.574], [0.4] * 5])
    assert TWO_RATES.predict(trials)[1, 0] == pytest.approx(1 / (1 + np.exp(-6 * 0.42)))
    errors = TWO_RATES.latents(trials)["prediction_error"]
    np.testing.assert_allclose(errors, [0.6, np.nan, -0.82, np.nan, 0.6])


def test_each_set_of_options_is_learned_as_if_it_were_alone(people):
    table = people[:90].assign(pair=np.resize(["x", "y", "x", "z"], 90))
    apart = TWO_RATES.with_options(by="pair").values(TASK.as_trials(table))
    for rows in table.groupby("pair").indices.values():
        np.testing.assert_allclose(apart[rows], TWO_RATES.values(TASK.as_trials(table.iloc[rows])))


@pytest.mark.parametrize(
    ("by", "message"), [("pairs", "Did you mean 'pair'"), ("pair", "blank on 30 of the answered")]
)
def test_sets_of_options_must_be_named_on_every_trial(people, by, message):
    table = people[:90].assign(pair=["x", "y", None] * 30)
    with pytest.raises(yk.YokedError, match=message):
        yk.fit(TASK, [LEARNER.with_options(by=by)], table)


@pytest.mark.parametrize("observer", [LEARNER, TWO_RATES, TWO_RATES.with_options(by="answer")])
def test_the_gradient_is_exact_with_misses_and_lost_rewards(people, observer):
    table = people[:90].copy()
    table.loc[[3, 40], "choice"] = table.loc[[3, 40, 50], "reward"] = np.nan
    session, names = TASK.as_trials(table), list(observer.parameters())
    weights = np.random.default_rng(0).integers(3, size=90).astype(float)
    total, exact = observer.gradient(session, names, weights)
    expected, numeric = numeric_gradient(observer, session, names, weights)
    assert total == pytest.approx(expected)
    np.testing.assert_allclose(exact, numeric, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("observer", [LEARNER, TWO_RATES])
def test_the_fast_draw_equals_the_general_one(people, observer):
    session = to_answer(TASK, TASK.as_trials(people[:90]))
    fast = observer.draw(TASK, session, np.random.default_rng(3))
    general = yk.Observer.draw(observer, TASK, session, np.random.default_rng(3))
    np.testing.assert_array_equal(fast.choice_index, general.choice_index)
    np.testing.assert_array_equal(fast.columns["reward"], general.columns["reward"])


def test_twins_earn_their_own_rewards_and_do_as_well_as_their_makers(people):
    twins = yk.replay(TASK, [LEARNER, Guessing()], people, n_repeats=3)
    assert "one_step_ahead" not in twins
    paid = twins.groupby(["source", is_best(twins)])["reward"].mean()
    assert paid.tolist() == pytest.approx([0.2, 0.8] * 2, abs=0.04)
    learners = twins[twins["source"] == LEARNER.name]
    assert is_best(learners).mean() == pytest.approx(is_best(people).mean(), abs=0.03)
    both = twins.merge(people, on=["participant", "trial", "choice"])
    assert (both["reward_x"] == both["reward_y"]).all()


def test_without_the_schedule_twins_are_one_step_ahead_and_earn_nothing(people):
    run, imported = people[:90], as_imported(people[90:180])
    mixed = pd.concat([run, imported], ignore_index=True)
    twins = yk.replay(TASK, [LEARNER, Guessing()], mixed)
    is_imported = twins["participant"] == "sim002"
    assert (twins["reward"].isna() == is_imported).all()
    is_helped = is_imported & (twins["source"] == LEARNER.name)
    assert ((twins["one_step_ahead"] == "reward") == is_helped).all()
    expected = LEARNER.predict(TASK.prepare(imported))[:, 0]
    np.testing.assert_allclose(twins.loc[is_helped, "p_choose_a"], expected, atol=1e-6)
    assert yk.compare(TASK, mixed, twins).one_step_ahead == {LEARNER.name: "reward"}


def test_a_rule_that_contradicts_the_recorded_rewards_is_not_used(people):
    @dataclass(frozen=True)
    class Certain(Bandit):
        def outcome(self, trial, rng):
            return {"reward": int(trial["choice"] == trial["answer"])}

    imported = as_imported(people[:90])
    assert "one_step_ahead" in yk.replay(Certain(), LEARNER, imported)
    twins = yk.replay(Certain(), LEARNER, imported.assign(reward=1 * is_best(imported)))
    assert (twins["reward"] == is_best(twins)).all()


def test_a_rule_that_needs_a_response_time_leaves_a_twin_without_a_clock_one_step_ahead(people):
    @dataclass(frozen=True)
    class Speeded(Bandit):
        def outcome(self, trial, rng):
            return {"reward": int(trial["response_time"] < 0.5)}

    timed = people[:90].assign(response_time=0.7 - 0.4 * people["reward"])
    twins = yk.replay(Speeded(), [LEARNER, Guessing()], timed)
    assert twins["reward"].isna().all()
    assert twins.groupby("source")["one_step_ahead"].count().tolist() == [0, 90]


@pytest.mark.parametrize(("reward", "cause"), [("win", "finite number"), (np.nan, "blank")])
def test_rewards_that_are_not_numbers_are_refused(people, reward, cause):
    with pytest.raises(yk.YokedError, match=cause):
        yk.fit(TASK, LEARNER, people[:90].assign(reward=reward))


def test_tiny_rnn_sees_earlier_rewards_and_never_the_best_arm(people):
    def inputs(table, columns=None):
        return network_inputs(TASK, table, (table["trial"] == 1).to_numpy(), columns)

    table = TASK.prepare(people[:180])
    given, seen = inputs(table)
    assert seen == ((), ("choice", "reward"))
    np.testing.assert_array_equal(given, inputs(table.assign(answer="a", p_reward_a=0.5))[0])
    # Swapping two rewards keeps the column's mean and SD.
    rows = [int(table["reward"].idxmin()), int(table["reward"].idxmax())]
    table.loc[rows, "reward"] = [1, 0]
    changed = np.flatnonzero((inputs(table)[0] != given).any(axis=0))
    assert changed.tolist() == sorted(row + 1 for row in rows)
    for name in ("reward", "answer"):
        with pytest.raises(yk.YokedError, match=f"cannot be shown '{name}'"):
            inputs(table, [name])


def test_tiny_rnn_refuses_a_task_with_no_choice():
    with pytest.raises(yk.YokedError, match="predicts choices, and 'color-wheel' has none"):
        yk.fit_tiny_rnn(ColorWheel(), yk.simulate(ColorWheel(), Mixture(), n_trials=10))


@pytest.mark.skipif(not REAL.is_file(), reason="the real bandit does not lie beside the project")
def test_real_people_have_the_reference_likelihoods():
    table = TASK.prepare(pd.read_csv(REAL))
    total = QLearning(alpha=0.5, beta=5).log_likelihood(table).sum()
    assert total == pytest.approx(-30259.810, abs=0.001)
    reference = pd.read_csv(REAL.with_name("zorowitz2023_reference.csv"))[:30]
    some = table[table["participant"].isin(reference["participant"].astype(str))]
    fits = yk.fit(TASK, [LEARNER, TwoRateQLearning()], some, interval=None, n_folds=0, warn=False)
    totals = fits.table.groupby("model")["log_likelihood"].sum()
    assert (totals.to_numpy() > reference[["loglik", "loglik2"]].sum() - 0.1 * 30).all()


def test_the_learning_curve_has_all_its_levels_and_an_anova():
    trials = yk.simulate(Bandit(), QLearning(), n_participants=3, seed=1)
    behaviour = yk.analyze_behaviour(Bandit(), trials)
    assert sorted(set(behaviour.conditions["level"])) == list(range(1, 16))
    assert "accuracy" in set(behaviour.anovas["measure"])
